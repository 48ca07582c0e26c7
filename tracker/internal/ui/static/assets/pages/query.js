// A box for PromQL over the master's cache of metrics.

import { h } from '../lib/dom.js';
import { counted, number, UNKNOWN } from '../lib/format.js';
import { card, empty, loaded } from '../parts/basics.js';
import { charts, LINE_STYLES, reading, swatch } from '../parts/charts.js';
import { historyOf, spanOf, spanPicker } from '../parts/history.js';
import { table } from '../parts/table.js';

/**
 * @import { Decision, Series, Topology } from '../api.js'
 * @import { Feed } from '../lib/feeds.js'
 * @import { Page } from '../page.js'
 */

const EXAMPLES = [
  ['Rates', 'sum by (component) (rate(egret_tuples_in_total[1m]))'],
  ['Busiest instances', 'topk(5, sum by (task) (rate(egret_busy_seconds_total[1m])))'],
  ['Backpressure', 'avg by (component) (rate(egret_backpressure_seconds_total[1m]))'],
  ['Queues', 'max by (component) (egret_stmgr_queue_seconds)'],
  ['Cores by node', 'sum by (node) (rate(egret_container_cpu_seconds_total[1m]))'],
];
const MOST_ROWS = 500;

/** @param {Page} page @param {Topology} top @param {Feed<Decision[]>} journal */
export function queryPage(page, top, journal) {
  const query = page.route.params.q ?? '';
  const form = h('form.query', {
    onsubmit: (/** @type {SubmitEvent & {target: HTMLFormElement}} */ event) => {
      event.preventDefault();
      location.hash = page.route.with({ q: String(new FormData(event.target).get('q')).trim() });
    },
  },
  h('textarea', {
    name: 'q', rows: 1, value: query, placeholder: EXAMPLES[0][1], 'aria-label': 'PromQL', 'data-search': true,
    spellcheck: 'false', autocapitalize: 'off',
    onkeydown: (/** @type {KeyboardEvent & {target: HTMLTextAreaElement}} */ event) => {
      if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      event.target.form?.requestSubmit();
    },
  }),
  h('button.button.primary', {}, 'Run'));
  const feed = query ? historyOf(page, top, query) : undefined;
  return [
    card('PromQL', 'Over the last three hours of this topology’s metrics', form,
      h('p.links', {}, h('span.muted', {}, 'Try'), EXAMPLES.map(([name, q]) => h('a', { href: page.route.with({ q }) }, name)))),
    feed && card('Result', spanPicker(page, spanOf(page, top)), loaded(feed, (series) => result(page, top, journal.value ?? [], series))),
  ];
}

/** @param {Page} page @param {Topology} top @param {Decision[]} journal @param {Series[]} series */
function result(page, top, journal, series) {
  if (series.length === 0) return empty('No series matches in this span.');
  const span = spanOf(page, top);
  const lines = series.slice(0, MOST_ROWS).map(({ labels, points }, index) => ({ name: nameOf(labels), points, index }));
  /** @param {Series['points']} points */
  const value = (points) => {
    const n = reading(page, span, points);
    if (n === undefined) return UNKNOWN;
    const decimals = Number.isInteger(n) ? 0 : 2;
    return n.toLocaleString('en', Math.abs(n) < 1 ? { maximumSignificantDigits: 4 } : { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  };
  return [
    charts(page, top, journal, [{ title: 'Result', feed: { at: 0, value: series }, lines: lines.slice(0, LINE_STYLES), format: number, height: 200, bare: true }]),
    table(page, [
      { name: 'Line', cell: ({ index }) => index < LINE_STYLES && swatch(index) },
      { name: 'Series', kind: 'wide', cell: ({ name }) => h('code.plain', {}, name) },
      { name: 'Value', kind: 'number', cell: ({ points }) => value(points), rank: ({ points }) => reading(page, span, points) || 0 },
    ], lines, ({ name }) => name),
    series.length > LINE_STYLES && h('p.caption', {},
      `Of ${counted(series.length, 'result')}, the first ${LINE_STYLES} are drawn${series.length > MOST_ROWS ? ` and ${MOST_ROWS} listed` : ''}. Narrow them with topk() or sum by ().`),
  ];
}

/** Writes a series' labels as Prometheus does, but for the topology's own. @param {Record<string, string>} labels */
function nameOf({ __name__: name = '', ...labels }) {
  const pairs = Object.entries(labels).filter(([label]) => label !== 'topology').map(([label, value]) => `${label}=${JSON.stringify(value)}`);
  return name && pairs.length === 0 ? name : `${name}{${pairs.join(', ')}}`;
}
