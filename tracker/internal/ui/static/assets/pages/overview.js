// A topology on one page.

import { h } from '../lib/dom.js';
import { counted, duration, number, rate } from '../lib/format.js';
import { answers } from '../parts/answers.js';
import { card, empty, loaded } from '../parts/basics.js';
import { charts, lineOf } from '../parts/charts.js';
import { modeBadge, timeline, waitingFor } from '../parts/decisions.js';
import { exceptions, exceptionsOf } from '../parts/exceptions.js';
import { graph } from '../parts/graph.js';
import { anyOf, growth, historyOf, spanOf, spanPicker } from '../parts/history.js';
import { placement } from '../parts/placement.js';
import { heatLegend, linkTo, spoutsOf } from '../parts/work.js';

/**
 * @import { Decision, Series, Topology } from '../api.js'
 * @import { Feed } from '../lib/feeds.js'
 * @import { Page } from '../page.js'
 * @import { Chart } from '../parts/charts.js'
 */

const RECENT = 5;

/** @param {Page} page @param {Topology} top @param {Feed<Decision[]>} journal */
export function overviewPage(page, top, journal) {
  const errors = exceptionsOf(page, top);
  const count = errors.value?.length ?? 0;
  return [
    answers(page, top, journal),
    card('Flow', heatLegend(), top.components.length > 0 ? graph(page, top) : empty('The plan cannot be read.')),
    h('div.columns', {},
      card('History', spanPicker(page, spanOf(page, top)), charts(page, top, journal.value ?? [], history(page, top))),
      card('Autopilot', !top.stale && modeBadge(top.status.autopilot?.mode),
        h('p.now', {}, h('strong', {}, 'Now: '), waitingFor(top).join('; ')),
        loaded(journal, (all) => [
          timeline(page, top, recent(page, all)),
          all.length > RECENT && h('p.caption', {}, h('a', { href: linkTo(top, ['autopilot']) }, `All ${counted(all.length, 'decision')}`)),
        ]))),
    (count > 0 || errors.error) && card('Exceptions', count > 20 && `The latest 20 of ${count}`,
      loaded(errors, (list) => count > 0 && exceptions(page, top, list.slice(0, 20)))),
    card('Containers on their nodes', 'A bar for each instance', placement(top)),
  ];
}

/**
 * Gives the last few decisions. While the user is at the list, or has one open, none drops off its end.
 * @param {Page} page @param {Decision[]} journal
 */
function recent({ notes }, journal) {
  if (!document.querySelector('.decision[open], .decision:focus-within')) notes.oldestShown = journal.at(-RECENT)?.id;
  return journal.filter((d) => d.id >= (notes.oldestShown ?? 0));
}

/** @param {Page} page @param {Topology} top @returns {Chart[]} */
function history(page, top) {
  const reading = growth(`egret_tuples_in_total{${anyOf('component', spoutsOf(top).map((c) => c.name))}}`);
  const read = historyOf(page, top, reading);
  const arriving = historyOf(page, top, `clamp_min(${reading} + ${growth('egret_source_backlog_tuples', 'gauge')}, 0)`);
  const lag = historyOf(page, top, 'max(egret_source_lag_seconds)');
  const sizes = historyOf(page, top, 'max by (component) (egret_parallelism)');
  return [
    { title: 'Load', feed: read, lines: [...lineOf('read', read), ...lineOf('arriving', arriving)], format: rate, floor: 3 },
    { title: 'Lag', feed: lag, lines: lineOf('oldest unread input', lag), format: duration, floor: 2, absent: 'No source has told its lag' },
    { title: 'Parallelism', feed: sizes, lines: parallelism(sizes.value ?? []), format: number, floor: 4, stepped: true },
  ];
}

/** Gives the sum of all components' sizes, and then the few that have changed most. @param {Series[]} sizes */
function parallelism(sizes) {
  /** @type {Map<number, number>} */
  const total = new Map();
  for (const [time, n] of sizes.flatMap(({ points }) => points)) total.set(time, (total.get(time) ?? 0) + n);
  const lines = sizes.map(({ labels, points }) => {
    const values = points.map(([, n]) => n);
    return { name: labels.component, points, change: Math.max(...values) - Math.min(...values) };
  });
  const changed = lines.filter(({ change }) => change > 0).sort((a, b) => b.change - a.change).slice(0, 3);
  return sizes.length > 0 ? [{ name: 'all', points: [...total].sort(([a], [b]) => a - b) }, ...lines.filter((line) => changed.includes(line))] : [];
}
