// Fetches a topology's metrics over the span of time that the parameters `range` and `end` name.

import { address, queryRange } from '../api.js';
import { h } from '../lib/dom.js';
import { HELD } from '../lib/feeds.js';
import { moment } from '../lib/format.js';
import { choices } from './basics.js';
import { hasMaster } from './work.js';

/**
 * @import { Series, Topology } from '../api.js'
 * @import { Feed } from '../lib/feeds.js'
 * @import { Page } from '../page.js'
 *
 * @typedef {{from: number, to: number, step: number, range: string, fixed: boolean}} Span in milliseconds
 */

const MINUTE = 60_000;
const RANGES = new Map([['5m', 5 * MINUTE], ['15m', 15 * MINUTE], ['1h', 60 * MINUTE], ['3h', 180 * MINUTE]]);
const MOST_POINTS = 240;

/** Gives the span to chart, which begins no earlier than the topology. @param {Page} page @param {Topology} top @returns {Span} */
export function spanOf({ route: { params }, now }, top) {
  const range = params.range && RANGES.has(params.range) ? params.range : '15m';
  const end = Number(params.end) * 1000;
  const fixed = end > 0 && end < now;
  const last = fixed ? end : now;
  const from = Math.max(last - Number(RANGES.get(range)), Math.min(Date.parse(top.status.submitted), last - MINUTE / 2));
  return { from, to: last, step: Math.ceil((last - from) / MOST_POINTS / 1000) * 1000, range, fixed };
}

/** Lets the user choose the span, and hold it still for a link to show the same. @param {Page} page @param {Span} span */
export function spanPicker(page, span) {
  return [
    span.fixed && h('span', {}, `Until ${moment(span.to, page.now)}`),
    h('a.button', { href: page.route.with({ end: span.fixed ? '' : Math.floor(page.now / 1000) - 1 }) }, span.fixed ? 'Go live' : 'Freeze'),
    choices(page, 'range', [...RANGES.keys()].map((range) => [range, range]), span.range),
  ];
}

/** Keeps the result of a query fresh. Without a master, what was last fetched stays. @param {Page} page @param {Topology} top @param {string} query @returns {Feed<Series[]>} */
export function historyOf(page, top, query) {
  const span = spanOf(page, top);
  const key = address(top, ['history'], { query, range: span.range, end: page.route.params.end });
  const every = span.fixed ? MINUTE : Math.max(span.step, 1500);
  const feed = page.feeds.get(key, hasMaster(top) ? every : HELD, (signal) => queryRange(top, query, span, signal));
  return feed.value || hasMaster(top) ? feed : { at: 0, error: new Error('metrics are kept by the master, and there is none to ask') };
}

/** Gives a PromQL matcher for any of some values of a label. @param {string} label @param {string[]} values */
export function anyOf(label, values) {
  return `${label}=~${JSON.stringify(values.map((value) => value.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|'))}`;
}

/**
 * Gives PromQL for how fast some series grow in all. The master keeps a sample a second for 3 minutes, and one in
 * 20 s before that, so no one window suits a whole chart: this takes a short one wherever that is full.
 * @param {string} selector @param {'counter' | 'gauge'} [kind]
 */
export function growth(selector, kind = 'counter') {
  const [dense, sparse] = kind === 'counter' ? ['rate', 'irate'] : ['deriv', 'deriv'];
  return `sum(${dense}(${selector}[5s]) and count_over_time(${selector}[5s]) > 4 or ${sparse}(${selector}[45s]) and ${selector})`;
}
