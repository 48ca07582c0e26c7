// The containers on their nodes, with a bar for each instance.

import { h } from '../lib/dom.js';
import { bytes, cores, counted } from '../lib/format.js';
import { empty } from './basics.js';
import { describeWork, hasEnded, heat, instancesOf, linkTo, shares } from './work.js';

/** @import { Container, Instance, Topology } from '../api.js' */

const natural = new Intl.Collator('en', { numeric: true });

/** @param {number} id */
export const containerName = (id) => (id === 0 ? 'Master' : `Container ${id}`);

/** @param {Topology} top */
export function placement(top) {
  if (top.containers.length === 0 || hasEnded(top.status.state)) return empty('No container is running.');
  const instances = new Map(instancesOf(top).map((instance) => [instance.name, instance]));
  const nodes = [...new Set(top.containers.map((c) => c.node))].sort(natural.compare);
  return h('div.nodes', {}, nodes.map((node) => {
    const containers = top.containers.filter((c) => c.node === node);
    return h('section.node', { key: node },
      h('header', {}, h('h3', {}, node || 'Not yet placed'), h('span.muted', {}, counted(containers.flatMap((c) => c.instances).length, 'instance'))),
      containers.map((c) => container(top, c, c.instances.flatMap((name) => instances.get(name) ?? []))));
  }));
}

/** @param {Topology} top @param {Container} c @param {Instance[]} instances */
function container(top, c, instances) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const name of c.instances) {
    const component = name.slice(0, name.lastIndexOf('-'));
    counts.set(component, (counts.get(component) ?? 0) + 1);
  }
  const contents = [...counts].map(([name, n]) => (n > 1 ? `${name}\u00a0×${n}` : name)).join(', ');
  return h('div.container', { key: c.id },
    h('div.row', {},
      h('a', { href: linkTo(top, ['containers', c.id]) }, containerName(c.id)),
      c.measured && h('span.muted', {}, `${cores(c.cpu)} cores · ${bytes(c.memory)}`)),
    instances.length > 0 && h('div.row', {},
      h('span.contents', { title: contents }, contents),
      // The bars are for the eye and the pointer. The keyboard reaches the same through the container's page.
      h('span.bars', { 'aria-hidden': 'true' }, instances.map((instance) => h('a.bar', {
        key: instance.name, class: heat(instance), style: shares(instance), tabindex: -1,
        href: linkTo(top, ['instances', instance.name]), title: `${instance.name}: ${describeWork(instance)}`,
      })))));
}
