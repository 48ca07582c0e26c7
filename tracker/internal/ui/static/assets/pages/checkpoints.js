// The checkpoints that are retained, how checkpointing has gone, and the cause of the last restore.

import { h } from '../lib/dom.js';
import { ago, bytes, duration, moment, number, UNKNOWN } from '../lib/format.js';
import { card, empty, terms, verbatim } from '../parts/basics.js';
import { charts, lineOf } from '../parts/charts.js';
import { historyOf, spanOf, spanPicker } from '../parts/history.js';
import { table } from '../parts/table.js';
import { linkTo } from '../parts/work.js';

/**
 * @import { Decision, Failure, Topology } from '../api.js'
 * @import { Feed } from '../lib/feeds.js'
 * @import { Page } from '../page.js'
 */

/** @param {Page} page @param {Topology} top @param {Feed<Decision[]>} journal */
export function checkpointsPage(page, top, journal) {
  const last = top.checkpoints.at(-1);
  const [took, since, size] = ['max(egret_checkpoint_duration_seconds)', 'max(egret_checkpoint_age_seconds)', 'sum(egret_state_bytes)']
    .map((query) => historyOf(page, top, query));
  return [
    h('section.card', {}, terms('stats', [
      ['Last checkpoint', last?.id ?? 'None'],
      ['Committed', last ? ago(Date.parse(last.time), page.now) : UNKNOWN],
      ['It took', duration(last?.seconds)],
      ['Restores', number(top.status.restores)],
      ['Guarantee', top.status.guarantee],
    ])),
    h('div.columns', {},
      card('History', spanPicker(page, spanOf(page, top)), charts(page, top, journal.value ?? [], [
        { title: 'Duration', feed: took, lines: lineOf('from marker to commit', took), format: duration, floor: 0.03, stepped: true },
        { title: 'Age', feed: since, lines: lineOf('since the last commit', since), format: duration, floor: 1 },
        { title: 'State', feed: size, lines: lineOf('of all components', size), format: bytes, floor: 3072, base: 1024, stepped: true },
      ])),
      h('div.stack', {},
        card('Retained', 'A restore starts from the newest', last
          ? table(page, [
            { name: 'Checkpoint', cell: (c) => [c.id, c.final && h('span.muted', {}, ' final')] },
            { name: 'Committed', kind: 'number', cell: (c) => moment(Date.parse(c.time), page.now) },
            { name: 'Took', kind: 'number', cell: (c) => duration(c.seconds) },
          ], top.checkpoints.toReversed(), (c) => c.id)
          : empty('None has been committed.')),
        card('Last failure', false, top.status.failure ? failure(page, top, top.status.failure) : empty('There has been none.')))),
  ];
}

/** @param {Page} page @param {Topology} top @param {Failure} f */
function failure({ now }, top, f) {
  return terms('steps', [
    ['When', `${moment(Date.parse(f.time), now)}, ${ago(Date.parse(f.time), now)}`],
    ['Error', f.message],
    ['Instance', f.instance && h('a', { href: linkTo(top, ['instances', f.instance]) }, f.instance)],
    ['Exit', f.exit],
    ['Position', f.position],
    ['Stack', f.stack && verbatim('Stack', f.stack)],
  ]);
}
