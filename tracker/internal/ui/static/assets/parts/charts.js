// A stack of charts over one span of time, with the autopilot's decisions marked and one cursor through them all.

import { h } from '../lib/dom.js';
import { clock, duration, UNKNOWN } from '../lib/format.js';
import { durationTicks, timeTicks, valueTicks } from '../lib/scale.js';
import { sentence } from './basics.js';
import { outcomeOf, titleOf } from './decisions.js';
import { spanOf } from './history.js';
import { linkTo } from './work.js';

/**
 * @import { Decision, Series, Topology } from '../api.js'
 * @import { Feed } from '../lib/feeds.js'
 * @import { Page } from '../page.js'
 * @import { Span } from './history.js'
 *
 * @typedef {{name: string, points: Series['points']}} Line
 *
 * @typedef {object} Chart
 * @property {string} title
 * @property {Feed<unknown>} feed whose state explains why there are no lines
 * @property {Line[]} lines each with a colour and a dash of its own; the first is filled
 * @property {(value: number) => string} format
 * @property {number} [floor] the least that the top stands for, so that noise does not look like an event
 * @property {number} [base] 1024 for bytes
 * @property {number} [height]
 * @property {boolean} [stepped] a value holds until the next
 * @property {boolean} [bare] the caller shows the legend
 * @property {string} [absent] why there may be no data
 *
 * @typedef {Span & {width: number, x: (time: number) => number, cursor?: number, decisions: Decision[]}} Axis
 */

const LEFT = 56; // for the labels of values
const RIGHT = 12;
const PIN = 24;
export const LINE_STYLES = 6;

/** Makes a line of the one series that a feed has. @param {string} name @param {Feed<Series[]>} feed @returns {Line[]} */
export const lineOf = (name, feed) => (feed.value ?? []).slice(0, 1).map(({ points }) => ({ name, points }));

/** @param {number} index of the line */
export const swatch = (index) => h('svg.sample', { viewBox: '0 0 20 8', 'aria-hidden': 'true' }, h('path.line', { class: `line-${index}`, d: 'M0 4h20' }));

/**
 * Gives a line's value at the cursor, or else at the end of the span, if it has one near enough.
 * @param {Page} page @param {Span} span @param {Series['points']} points
 */
export function reading({ notes }, span, points) {
  const at = notes.cursor ?? span.to;
  const point = points.findLast(([time]) => time <= at);
  // The last point is as old as a step, the time between loads, and the time that a load takes.
  const reach = notes.cursor === undefined ? 2 * span.step + 5000 : 2 * span.step;
  return point && at - point[0] <= reach ? point[1] : undefined;
}

/** @param {Page} page @param {Topology} top @param {Decision[]} journal @param {Chart[]} list */
export function charts(page, top, journal, list) {
  const span = spanOf(page, top);
  const width = Math.max(page.width('charts'), 200);
  const scale = (width - LEFT - RIGHT) / (span.to - span.from);
  /** @param {number} time */
  const within = (time) => time >= span.from && time <= span.to;
  /** @type {Axis} */
  const axis = {
    ...span, width,
    x: (time) => Math.round((LEFT + (time - span.from) * scale) * 10) / 10,
    cursor: within(page.notes.cursor) ? page.notes.cursor : undefined,
    decisions: journal.filter((d) => within(Date.parse(d.time))),
  };
  /** @param {number} [time] */
  const point = (time) => page.note({ cursor: time && Math.min(Math.max(time, span.from), span.to) });
  return h('div.charts', {
    'data-measure': 'charts', tabindex: 0, role: 'group', 'aria-label': 'Charts. The left and right arrows read earlier and later values.',
    onpointermove: (/** @type {PointerEvent & {currentTarget: Element}} */ event) =>
      point(span.from + (event.clientX - event.currentTarget.getBoundingClientRect().left - LEFT) / scale),
    onpointerleave: () => point(),
    onblur: () => point(),
    onkeydown: (/** @type {KeyboardEvent} */ event) => {
      const [at, stride] = [page.notes.cursor ?? span.to, span.step * (event.shiftKey ? 10 : 1)];
      const moves = { ArrowLeft: at - stride, ArrowRight: at + stride, Home: span.from, End: span.to, Escape: undefined };
      if (!(event.key in moves) || event.altKey || event.metaKey) return;
      event.preventDefault();
      point(moves[/** @type {keyof typeof moves} */ (event.key)]);
    },
  }, list.map((chart) => figure(page, axis, chart)), times(axis), pins(top, axis));
}

/** @param {Page} page @param {Axis} axis @param {Chart} chart */
function figure(page, axis, chart) {
  const height = chart.height ?? 76;
  const lines = chart.lines.map(({ name, points }) => ({
    name, points: points.filter(([time, value]) => time >= axis.from && time <= axis.to && Number.isFinite(value)),
  }));
  const values = lines.flatMap(({ points }) => points.map(([, value]) => value));
  const low = Math.min(0, ...values);
  const high = Math.max(chart.floor ?? 0, ...values);
  const top = high > low ? high : low + 1;
  const ticks = chart.format === duration ? durationTicks(low, top) : valueTicks(low, top, chart.base);
  /** @param {number} value */
  const y = (value) => Math.round((height - ((value - ticks[0]) / (ticks[ticks.length - 1] - ticks[0])) * height) * 10) / 10;
  /** @param {string} kind @param {number} time */
  const rule = (kind, time) => h('path', { class: kind, d: `M${Math.round(axis.x(time)) + 0.5},0V${height}` });
  const { error, value: fetched } = chart.feed;
  const excuse = error ? `No data: ${error.message}` : fetched ? chart.absent ?? 'No data in this span' : 'Loading';

  return h('figure', { key: chart.title },
    !chart.bare && h('figcaption', {}, h('h3', {}, chart.title), h('ul.legend', {}, lines.map(({ name, points }, i) => {
      const value = reading(page, axis, points);
      return h('li', {}, swatch(i), name, h('strong', {}, value === undefined ? UNKNOWN : chart.format(value)));
    }))),
    values.length === 0
      ? h('p.blank', { style: { height: `${height}px` }, 'aria-busy': !error && !fetched && 'true' }, sentence(excuse))
      : h('svg', { width: axis.width, height, role: 'img', 'aria-label': `${chart.title}, at most ${chart.format(Math.max(...values))}` },
        ticks.map((value) => [
          h('path.grid', { d: `M${LEFT},${Math.round(y(value)) + 0.5}H${axis.width - RIGHT}` }),
          h('text', { x: LEFT - 8, y: y(value) + 4, 'text-anchor': 'end' }, chart.format(value)),
        ]),
        axis.decisions.map((d) => rule('decided', Date.parse(d.time))),
        lines.map(({ points }, i) => stretches(points, axis.step).map((run) => {
          const d = run.map(([time, value], n) => (n && chart.stepped ? `H${axis.x(time)}V${y(value)}` : `${n ? 'L' : 'M'}${axis.x(time)},${y(value)}`)).join('');
          return [i === 0 && !chart.bare && h('path.area', { d: `${d}V${y(0)}H${axis.x(run[0][0])}z` }), h('path.line', { class: `line-${i}`, d: `${d}h0` })];
        })),
        axis.cursor !== undefined && rule('cursor', axis.cursor)));
}

/** Splits points where some are missing, so that no line is drawn through the unknown. @param {Series['points']} points @param {number} step */
function stretches(points, step) {
  /** @type {Series['points'][]} */
  const runs = [];
  points.forEach((point, i) => {
    if (i === 0 || point[0] - points[i - 1][0] > 1.5 * step) runs.push([]);
    runs[runs.length - 1].push(point);
  });
  return runs;
}

/** Labels the axis of time, and the cursor on it. @param {Axis} axis */
function times({ from, to, width, x, cursor }) {
  const ticks = timeTicks(from, to, (width - LEFT) / 84);
  const wholeMinutes = ticks.every((time) => time % 60_000 === 0);
  const at = cursor === undefined ? -Infinity : Math.min(x(cursor), width - 28);
  return h('svg.times', { width, height: 22, 'aria-hidden': 'true' },
    ticks.filter((time) => Math.abs(x(time) - at) > 56 && x(time) < width - 26).map((time) =>
      h('text', { x: x(time), y: 17 }, clock(time).slice(0, wholeMinutes ? 5 : 8))),
    cursor !== undefined && h('text.now', { x: at, y: 17 }, clock(cursor)));
}

/**
 * Links each decision's mark to its explanation. Marks that would overlap become one, for the latest of them.
 * @param {Topology} top @param {Axis} axis
 */
function pins(top, { decisions, x }) {
  /** @type {{left: number, members: Decision[]}[]} */
  const groups = [];
  for (const d of decisions.toReversed()) {
    const [left, last] = [x(Date.parse(d.time)), groups.at(-1)];
    if (last && last.left - left < PIN + 4) last.members.push(d);
    else groups.push({ left, members: [d] });
  }
  return groups.length > 0 && h('div.pins', {}, h('span.muted', {}, 'Decisions'), groups.reverse().map(({ left, members }) => {
    const description = members.map((d) => `${d.id}. ${titleOf(d)}: ${outcomeOf(d).text}`).join('\n');
    return h('a.pin', {
      key: members[0].id, class: [outcomeOf(members[0]).tone, members.length > 1 && 'several'], style: { left: `${left}px` },
      href: linkTo(top, ['autopilot'], { decision: members[0].id }), title: description, 'aria-label': description,
    }, members[0].id);
  }));
}
