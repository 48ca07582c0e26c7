// Errors of the topology's code, and its lost containers.

import { h } from '../lib/dom.js';
import { counted, moment } from '../lib/format.js';
import { badge, terms, verbatim } from './basics.js';
import { icon } from './icons.js';
import { containerName } from './placement.js';
import { linkTo } from './work.js';

/**
 * @import { Exception, Topology } from '../api.js'
 * @import { Page } from '../page.js'
 * @import { Verdict } from './basics.js'
 */

/** @type {Record<string, Verdict | undefined>} */
const KINDS = {
  retried: { text: 'Retried', icon: 'undo', tone: 'quiet' },
  dead_letter: { text: 'Dead letter', icon: 'warning', tone: 'warning' },
};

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
