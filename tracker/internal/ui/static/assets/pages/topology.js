// What all pages of a topology share: its heading, its tabs, and the warnings about what does not answer.

import { address, Refusal } from '../api.js';
import { h } from '../lib/dom.js';
import { ago, counted, duration, moment } from '../lib/format.js';
import { badge, empty, loaded, notice, sentence } from '../parts/basics.js';
import { isCutOff } from '../parts/shell.js';
import { hasEnded, healthVerdict, instancesOf, linkTo } from '../parts/work.js';
import { autopilotPage } from './autopilot.js';
import { checkpointsPage } from './checkpoints.js';
import { containerPage } from './container.js';
import { instancePage } from './instance.js';
import { instancesPage } from './instances.js';
import { overviewPage } from './overview.js';
import { queryPage } from './query.js';

/**
 * @import { Decision, Topology } from '../api.js'
 * @import { Child } from '../lib/dom.js'
 * @import { Feed } from '../lib/feeds.js'
 * @import { Page } from '../page.js'
 * @import { Content } from '../parts/shell.js'
 */

const TABS = [['', 'Overview'], ['autopilot', 'Autopilot'], ['instances', 'Instances'], ['checkpoints', 'Checkpoints'], ['query', 'Query']];

/** @param {Page} page @returns {Content} */
export function topologyPage(page) {
  const [cluster, role, env, name, tab = '', item] = page.route.path;
  if (!name) return { title: 'No such page', trail: [], feed: { at: 0 }, body: missing('No such page', 'This link is incomplete.') };
  const id = { cluster, role, env, name };
  /** @type {Feed<Topology>} */
  const feed = page.json(address(id), 500);
  page.keepTime(feed);
  const trail = [h('span.place', {}, `${cluster} / ${role} / ${env}`), h('a', { href: linkTo(id) }, name)];
  if (feed.error instanceof Refusal && feed.error.status === 404) {
    return { title: name, trail, feed: { at: 0 }, body: missing('No such topology', sentence(feed.error.message)) };
  }
  if (!feed.value) return { title: name, trail, feed, body: loaded(feed, () => false) };

  /** @type {Topology} With the tracker away, nothing is known of the present. */
  const top = isCutOff(feed) ? { ...feed.value, health: 'unknown', stale: true, problems: ['The tracker does not answer.'] } : feed.value;
  const verdict = healthVerdict(top.health, top.status.state);
  const current = tab === 'containers' ? 'instances' : tab;
  const { range, end } = page.route.params;
  return {
    title: name, verdict: verdict.text, trail, feed, stale: top.stale,
    body: [
      h('header.heading', {},
        h('div', {}, h('div.title', {}, h('h1', {}, name), badge(verdict)), h('p.muted', {}, facts(page, top))),
        h('nav.tabs', { 'aria-label': 'Pages of the topology' }, TABS.map(([path, text]) =>
          h('a', { href: linkTo(top, path ? [path] : [], { range, end }), 'aria-current': path === current && 'page' }, text)))),
      !isCutOff(feed) && absences(page, top),
      h('div.stack', { key: page.route.path.join('/'), 'data-health': top.health }, content(page, top, tab, item)),
    ],
  };
}

/** @param {Page} page @param {Topology} top @param {string} tab @param {string} [item] @returns {Child} */
function content(page, top, tab, item) {
  /** @type {() => Feed<Decision[]>} */
  const journal = () => page.json(address(top, ['journal']), 500);
  switch (tab) {
    case '': return overviewPage(page, top, journal());
    case 'autopilot': return autopilotPage(page, top, journal());
    case 'instances': return item ? instancePage(page, top, journal(), item) : instancesPage(page, top);
    case 'containers': return containerPage(page, top, journal(), Number(item));
    case 'checkpoints': return checkpointsPage(page, top, journal());
    case 'query': return queryPage(page, top, journal());
    default: return empty(`A topology has no page “${tab}”.`);
  }
}

/** @param {string} title @param {string} text */
function missing(title, text) {
  return [h('header.heading', {}, h('h1', {}, title)), h('section.card', {}, empty(text, ' ', h('a', { href: '#/' }, 'See all topologies'), '.'))];
}

/** @param {Page} page @param {Topology} top */
function facts({ now }, top) {
  const { guarantee, submitted, restores } = top.status;
  const workers = top.containers.filter((c) => c.id !== 0);
  const size = counted(instancesOf(top).length, 'instance');
  return [
    workers.length > 0 ? `${size} in ${counted(workers.length, 'container')}` : size,
    guarantee,
    `submitted ${ago(Date.parse(submitted), now)}`,
    restores > 0 && counted(restores, 'restore'),
  ].filter(Boolean).join(' · ');
}

/** @param {Page} page @param {Topology} top */
function absences({ now }, { stale, measured, status }) {
  const { master, ...others } = status.away ?? {};
  const since = Date.parse(measured ?? '');
  // Until the tracker has given a silent master up, the status is as old as the figures.
  const unpublished = !hasEnded(status.state) && (master || !stale) && ` Nothing has been published for ${duration(Math.round(status.unpublished_seconds))}.`;
  return h('div.notices', {},
    (master || (stale && measured)) && notice('warning', 'The master is away.',
      measured ? `All figures are those of ${moment(since, now)}, ${ago(since, now)}.` : 'No figures are known.', unpublished,
      master && h('span.sub', {}, master)),
    Object.entries(others).map(([part, error]) => notice('warning', `The ${part} is away.`, unpublished, h('span.sub', {}, error))));
}
