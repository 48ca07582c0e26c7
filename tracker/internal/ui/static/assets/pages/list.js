// All topologies, with those that need attention first.

import { FLEET, pathOf } from '../api.js';
import { h } from '../lib/dom.js';
import { age, counted, duration, few, number, rate, UNKNOWN } from '../lib/format.js';
import { badge, empty, filterBox, loaded, notice, passesFilter, sentence } from '../parts/basics.js';
import { modeBadge } from '../parts/decisions.js';
import { isCutOff } from '../parts/shell.js';
import { table } from '../parts/table.js';
import { hasEnded, healthVerdict, linkTo } from '../parts/work.js';

/**
 * @import { Fleet, Summary } from '../api.js'
 * @import { Feed } from '../lib/feeds.js'
 * @import { Page } from '../page.js'
 * @import { Content } from '../parts/shell.js'
 */

const URGENCY = ['down', 'unknown', 'degraded', 'healthy'];

/** @param {Page} page @returns {Content} */
export function listPage(page) {
  /** @type {Feed<Fleet>} */
  const feed = page.json(FLEET, 1500);
  page.keepTime(feed);
  const fleet = feed.value;
  return {
    title: 'Topologies', trail: [], feed,
    body: [
      h('header.heading', {},
        h('div', {}, h('h1', {}, 'Topologies'), h('p.muted', {}, fleet && !isCutOff(feed) && summary(fleet))),
        filterBox(page, 'Filter topologies')),
      fleet?.clusters.map(({ name, error }) => error && notice('warning', `The cluster ${name} cannot be read:`, sentence(error))),
      h('section.card', { key: 'list' }, fleet ? list(page, fleet, isCutOff(feed)) : loaded(feed, () => false)),
    ],
  };
}

/** @param {Fleet} fleet */
function summary({ topologies, clusters }) {
  const troubled = topologies.filter((t) => t.health !== 'healthy').length;
  const total = `${topologies.length} on ${few(clusters.map((c) => c.name), 4)}.`;
  if (troubled > 0) return `${total} ${troubled} ${troubled === 1 ? 'needs' : 'need'} attention.`;
  return topologies.length > 0 && !clusters.some((c) => c.error) ? `${total} None needs attention.` : total;
}

/** @param {Page} page @param {Fleet} fleet @param {boolean} cutOff */
function list(page, { topologies }, cutOff) {
  if (topologies.length === 0) {
    return empty('No topology has been found. Start one with ', h('code', {}, 'egret submit'), ', or try ', h('code', {}, 'egret demo'), '.');
  }
  const rows = topologies
    .filter((t) => passesFilter(page, [...pathOf(t), t.health, t.state].join(' ')))
    .sort((a, b) => URGENCY.indexOf(a.health) - URGENCY.indexOf(b.health) || a.name.localeCompare(b.name));
  if (rows.length === 0) return empty('No topology passes the filter.');
  /** @param {Summary} t @param {string} text */
  const figure = (t, text) => (t.measured === null || hasEnded(t.state) ? UNKNOWN : h('span', { class: t.stale && 'old' }, text));
  return table(page, [
    { name: 'Topology', cell: (t) => [h('a.name', { href: linkTo(t) }, t.name), h('span.sub', {}, `${t.cluster} / ${t.role} / ${t.env}`)] },
    { name: 'Health', kind: 'wide', cell: (t) => [badge(healthVerdict(cutOff ? 'unknown' : t.health, t.state)), h('span.sub', {}, remark(page, t))] },
    { name: 'Input', kind: 'number minor', cell: (t) => figure(t, rate(t.rate)), rank: (t) => t.rate ?? -1 },
    { name: 'Lag', kind: 'number', cell: (t) => figure(t, duration(t.lag_seconds)), rank: (t) => t.lag_seconds ?? -1 },
    { name: 'Instances', kind: 'number minor', cell: (t) => [number(t.instances), h('span.sub', {}, counted(t.containers, 'container'))], rank: (t) => t.instances },
    { name: 'Restores', kind: 'number minor', cell: (t) => number(t.restores), rank: (t) => t.restores },
    { name: 'Autopilot', kind: 'minor', cell: (t) => (!t.stale && modeBadge(t.autopilot)) || UNKNOWN },
    { name: 'Age', kind: 'number minor', cell: (t) => age(Date.parse(t.submitted), page.now), rank: (t) => -Date.parse(t.submitted) },
  ], rows, (t) => pathOf(t).join('/'));
}

/** @param {Page} page @param {Summary} t */
function remark({ now }, t) {
  return [
    ...t.problems,
    t.culprits.length > 0 && `the bottleneck ${t.stale ? 'was' : 'is'} ${few(t.culprits, 3)}`,
    t.stale && t.measured && `figures are ${age(Date.parse(t.measured), now)} old`,
  ].filter(Boolean).join('; ');
}
