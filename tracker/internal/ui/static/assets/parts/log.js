// The end of a log, which follows new lines unless the user has scrolled away from them.

import { address } from '../api.js';
import { h } from '../lib/dom.js';
import { HELD } from '../lib/feeds.js';
import { counted } from '../lib/format.js';
import { card, choices, empty, filterBox, loaded, passesFilter } from './basics.js';
import { instancesOf } from './work.js';

/**
 * @import { Log, Topology } from '../api.js'
 * @import { Feed } from '../lib/feeds.js'
 * @import { Page } from '../page.js'
 */

const LENGTHS = ['200', '1000', '5000'];

/** @param {Page} page @param {Topology} top @param {{instance: string} | {container: number}} source */
export function logCard(page, top, source) {
  const lines = LENGTHS.find((n) => n === page.route.params.lines) ?? LENGTHS[0];
  const url = address(top, ['logs'], { ...source, lines });
  const reading = page.notes.readingLog === url;
  // An instance that has been removed writes no more, and its lines are sought in every container.
  const every = 'instance' in source && !instancesOf(top).some((i) => i.name === source.instance) ? 60_000 : 2000;
  /** @type {Feed<Log>} */
  const feed = page.json(url, reading ? HELD : every);
  if (reading && !feed.value) page.note({ readingLog: undefined }); // it was dropped meanwhile, and its box with it
  return card('Log', [filterBox(page, 'Filter lines'), choices(page, 'lines', LENGTHS.map((n) => [n, n]), lines)], loaded(feed, (log) => {
    const shown = log.lines.filter(({ text }) => passesFilter(page, text));
    return [
      // The box lays its content out from the bottom, where its scroll position is 0, and so stays at the end by itself.
      h('div.log', {
        key: url, tabindex: 0, role: 'group', 'aria-label': 'Log',
        onscroll: (/** @type {{target: Element}} */ { target }) => page.note({ readingLog: target.scrollTop < -8 ? url : undefined }),
      }, shown.length > 0
        ? h('pre', {}, shown.map(({ text }) => h('span', { class: /\blevel=(ERROR|WARN)\b/.exec(text)?.[1].toLowerCase() }, text)))
        : empty(log.lines.length > 0 ? 'No line passes the filter.' : 'Nothing has been logged.')),
      h('p.caption', {},
        `${log.truncated ? 'The last ' : ''}${counted(log.lines.length, 'line')}. `,
        reading ? 'Held while you read; scroll to the end to follow.' : 'Following.',
        log.gone.length > 0 && ` No log is left of container ${log.gone.join(', ')}.`),
    ];
  }));
}
