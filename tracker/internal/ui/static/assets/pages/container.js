// One container, or the master: what it uses, what runs in it, and its log.

import { h } from '../lib/dom.js';
import { bytes, cores } from '../lib/format.js';
import { card, empty, terms } from '../parts/basics.js';
import { charts, lineOf } from '../parts/charts.js';
import { growth, historyOf, spanOf, spanPicker } from '../parts/history.js';
import { logCard } from '../parts/log.js';
import { containerName } from '../parts/placement.js';
import { instancesOf } from '../parts/work.js';
import { instanceTable } from './instances.js';

/**
 * @import { Container, Decision, Topology } from '../api.js'
 * @import { Feed } from '../lib/feeds.js'
 * @import { Page } from '../page.js'
 */

/** @param {Page} page @param {Topology} top @param {Feed<Decision[]>} journal @param {number} id */
export function containerPage(page, top, journal, id) {
  if (!Number.isInteger(id) || id < 0) return empty('This link names no container.');
  const container = top.containers.find((c) => c.id === id);
  const instances = container ? instancesOf(top).filter((i) => i.container === id) : [];
  return [
    h('section.card', {},
      h('header', {}, h('h2.subject', {}, containerName(id))),
      container ? figures(container) : empty('It is not running. Its history and its log may still be there.'),
      instances.length > 0 && instanceTable(page, top, instances)),
    id !== 0 && usage(page, top, journal.value ?? [], id),
    logCard(page, top, { container: id }),
  ];
}

/** @param {Container} c */
function figures(c) {
  /** @param {number} reserved @param {(n: number) => string} format */
  const outOf = (reserved, format) => reserved > 0 && h('small', {}, ` of ${format(reserved)}`);
  return terms('stats', [
    ['Node', c.node],
    ['Process', c.pid],
    ['Cores used', c.measured && [cores(c.cpu), outOf(c.reserved.cpu, cores)]],
    ['Cores waited for', c.measured && cores(c.cpu_wait)],
    ['Memory', c.measured && [bytes(c.memory), outOf(c.reserved.memory, bytes)]],
  ]);
}

/** @param {Page} page @param {Topology} top @param {Decision[]} journal @param {number} id */
function usage(page, top, journal, id) {
  const self = `{container="${id}"}`;
  const [used, waited] = ['cpu', 'cpu_wait'].map((metric) => historyOf(page, top, growth(`egret_container_${metric}_seconds_total${self}`)));
  const memory = historyOf(page, top, `max(egret_container_memory_bytes${self})`);
  return card('Resources', spanPicker(page, spanOf(page, top)), charts(page, top, journal, [
    { title: 'Cores', feed: used, lines: [...lineOf('used', used), ...lineOf('waited for', waited)], format: cores, floor: 0.1 },
    { title: 'Memory', feed: memory, lines: lineOf('held', memory), format: bytes, base: 1024 },
  ]));
}
