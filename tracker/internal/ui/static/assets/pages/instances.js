// All instances, or those of one component.

import { h } from '../lib/dom.js';
import { counted, duration, percent, rate, UNKNOWN } from '../lib/format.js';
import { badge, card, empty, filterBox, passesFilter } from '../parts/basics.js';
import { table } from '../parts/table.js';
import { ifMeasured, instancesOf, linkTo, meter, pressureBadge } from '../parts/work.js';

/**
 * @import { Instance, Topology } from '../api.js'
 * @import { Page } from '../page.js'
 * @import { Column } from '../parts/table.js'
 */

/** @param {Page} page @param {Topology} top */
export function instancesPage(page, top) {
  const { component = '' } = page.route.params;
  const nodes = nodesOf(top);
  const shown = top.components.filter((c) => !component || c.name === component).flatMap((c) => c.instances)
    .filter((i) => passesFilter(page, [i.name, nodes.get(i.container), ...i.hot_keys.map(({ key }) => key)].join(' ')));
  const total = instancesOf(top).length;
  const picker = h('select', {
    name: 'component', 'aria-label': 'Component',
    onchange: (/** @type {{target: HTMLSelectElement}} */ { target }) => page.amend({ component: target.value }),
  }, ['', ...top.components.map((c) => c.name)].map((name) =>
    // The key replaces an option when it becomes the chosen one, since its attribute counts only until it is touched.
    h('option', { key: `${name} ${name === component}`, value: name, selected: name === component }, name || 'All components')));
  return card(shown.length < total ? `${shown.length} of ${counted(total, 'instance')}` : counted(total, 'instance'),
    [picker, filterBox(page, 'Filter by name, node or key')],
    shown.length > 0 ? instanceTable(page, top, shown) : empty('No instance passes the filter.'));
}

/** @param {Topology} top */
const nodesOf = (top) => new Map(top.containers.map((c) => [c.id, c.node]));

/** @param {Page} page @param {Topology} top @param {Instance[]} instances */
export function instanceTable(page, top, instances) {
  const nodes = nodesOf(top);
  /**
   * @param {string} name @param {(i: Instance) => number} value @param {(n?: number) => string} format @param {string} [kind]
   * @returns {Column<Instance>}
   */
  const figure = (name, value, format, kind = 'minor') => ({
    name, kind: `number ${kind}`, rank: (i) => ifMeasured(i, value(i)) ?? -1,
    cell: (i) => h('span', { class: format(value(i)) === format(0) && 'muted' }, format(ifMeasured(i, value(i)))),
  });
  return table(page, [
    { name: 'Instance', cell: (i) => [h('a.name', { href: linkTo(top, ['instances', i.name]) }, i.name), h('span.notes.narrow', {}, remarks(i))] },
    { name: 'Container', kind: 'minor', cell: (i) => (nodes.has(i.container)
      ? [h('a.quiet', { href: linkTo(top, ['containers', i.container]), tabindex: -1 }, i.container), h('span.muted', {}, ` on ${nodes.get(i.container)}`)]
      : UNKNOWN) },
    figure('Rate', (i) => i.rate, rate, ''),
    { ...figure('Busy', (i) => i.utilization, percent, ''), cell: (i) => h('span.gauge', {}, meter(i), h('span', {}, percent(ifMeasured(i, i.utilization)))) },
    figure('Blocked', (i) => i.backpressure, percent),
    figure('Queue', (i) => i.queue_seconds, duration),
    figure('Errors', (i) => i.errors, rate),
    { name: 'Notes', kind: 'wide minor', cell: (i) => h('span.notes', {}, remarks(i)) },
  ], instances, (i) => i.name);
}

/** Says what stands out about an instance. @param {Instance} i */
export function remarks(i) {
  return [
    pressureBadge(i.pressure),
    (i.stuck_seconds ?? 0) >= 5 && badge({ text: `At one tuple for ${duration(i.stuck_seconds)}`, icon: 'warning', tone: 'warning' }),
    i.hot_keys.slice(0, 1).map(({ key, share }) => h('span.hot', {}, 'Hot key ', h('code', {}, key), ` ${percent(share)}`)),
  ];
}
