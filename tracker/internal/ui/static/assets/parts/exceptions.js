// Errors of the topology's code, and its lost containers.

import { address } from '../api.js';
import { h } from '../lib/dom.js';
import { HELD } from '../lib/feeds.js';
import { counted, moment } from '../lib/format.js';
import { badge, terms, verbatim } from './basics.js';
import { icon } from './icons.js';
import { containerName } from './placement.js';
import { hasEnded, hasMaster, linkTo } from './work.js';

/**
 * @import { Exception, Topology } from '../api.js'
 * @import { Feed } from '../lib/feeds.js'
 * @import { Page } from '../page.js'
 * @import { Verdict } from './basics.js'
 */

/** @type {Record<string, Verdict | undefined>} */
const KINDS = {
  retried: { text: 'Retried', icon: 'undo', tone: 'quiet' },
  dead_letter: { text: 'Dead letter', icon: 'warning', tone: 'warning' },
};

/**
 * Keeps the exceptions of a topology, or of one instance, fresh. Without a master, what was last fetched stays.
 * @param {Page} page @param {Topology} top @param {string} [instance] @returns {Feed<Exception[]>}
 */
export function exceptionsOf(page, top, instance) {
  const known = hasMaster(top) || hasEnded(top.status.state);
  const feed = page.json(address(top, ['exceptions'], { instance }), known ? 3000 : HELD);
  return known ? feed : { ...feed, error: new Error(`${feed.value ? 'newer ' : ''}exceptions are not known without the master`) };
}

/** @param {Page} page @param {Topology} top @param {Exception[]} list */
export function exceptions({ now }, top, list) {
  return h('ol.timeline.exceptions', {}, list.map((e) => {
    const source = e.instance || containerName(e.container);
    return h('li', { key: `${source} ${e.kind} ${e.first}` }, h('details', {},
      h('summary', {},
        h('span.what', {}, h('strong', {}, e.message),
          h('span.muted', {}, moment(Date.parse(e.last), now), ' · ', source, e.count > 1 && ` · ${counted(e.count, 'time')}`)),
        badge(KINDS[e.kind] ?? { text: 'Failure', icon: 'bad', tone: 'bad' }),
        icon('chevron')),
      h('div.explanation', {}, terms('steps', [
        ['Error', e.message],
        ['Where', h('a', { href: linkTo(top, e.instance ? ['instances', e.instance] : ['containers', e.container]) }, source)],
        ['First seen', moment(Date.parse(e.first), now)],
        ['Position', e.position],
        ['Stack', e.stack && verbatim('Stack', e.stack)],
      ]))));
  }));
}
