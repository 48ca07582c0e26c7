// One instance: its metrics, exceptions and log, and on request its stack and a profile.

import { address, getJSON } from '../api.js';
import { h } from '../lib/dom.js';
import { ONCE } from '../lib/feeds.js';
import { clock, counted, duration, number, percent, rate } from '../lib/format.js';
import { card, choices, empty, loaded, terms, verbatim } from '../parts/basics.js';
import { charts, lineOf } from '../parts/charts.js';
import { exceptions, exceptionsOf } from '../parts/exceptions.js';
import { anyOf, growth, historyOf, spanOf, spanPicker } from '../parts/history.js';
import { logCard } from '../parts/log.js';
import { table } from '../parts/table.js';
import { hasEnded, ifMeasured, instancesOf, linkTo } from '../parts/work.js';
import { remarks } from './instances.js';

/**
 * @import { Decision, Instance, Profile, Topology } from '../api.js'
 * @import { Feed } from '../lib/feeds.js'
 * @import { Page } from '../page.js'
 */

const PROFILE_SECONDS = 5;

/** @param {Page} page @param {Topology} top @param {Feed<Decision[]>} journal @param {string} name */
export function instancePage(page, top, journal, name) {
  const instance = instancesOf(top).find((i) => i.name === name);
  const container = top.containers.find((c) => c.id === instance?.container);
  const errors = exceptionsOf(page, top, name);
  const none = hasEnded(top.status.state) ? 'Only the last failure outlasts a topology, and this instance has no part in one.' : `${name} has had none.`;
  const views = new Map([
    ['', () => metrics(page, top, journal.value ?? [], name)],
    ['exceptions', () => card('Exceptions', false, loaded(errors, (list) => (list.length > 0 ? exceptions(page, top, list) : !errors.error && empty(none))))],
    ['log', () => logCard(page, top, { instance: name })],
    ['stack', () => stack(page, top, name)],
    ['profile', () => profile(page, top, name)],
  ]);
  const view = page.route.params.view ?? '';
  if (view !== 'profile') delete page.notes.profiling; // or to come back would start another
  return [
    h('section.card', {},
      h('header', {},
        h('div.title', {}, h('h2.subject', {}, name), instance && h('span.notes', {}, remarks(instance))),
        container && h('div.aside', {}, h('span', {}, 'In ', h('a', { href: linkTo(top, ['containers', container.id]) }, `container ${container.id}`), ` on ${container.node}`))),
      instance ? figures(instance) : empty(`${name} is not in the present plan. Its history may still be there.`)),
    choices(page, 'view', [
      ['', 'Metrics'], ['exceptions', errors.value?.length ? `Exceptions (${errors.value.length})` : 'Exceptions'],
      ['log', 'Log'], ['stack', 'Stack'], ['profile', 'CPU profile'],
    ], view),
    h('div', { key: view }, views.get(view)?.() ?? empty(`An instance has no view “${view}”.`)),
  ];
}

/** @param {Instance} i */
function figures(i) {
  return terms('stats', [
    ['Rate', rate(ifMeasured(i, i.rate))],
    ['Busy', percent(ifMeasured(i, i.utilization))],
    ['Blocked on output', percent(ifMeasured(i, i.backpressure))],
    ['Queued work', duration(ifMeasured(i, i.queue_seconds))],
    ['Queued tuples', number(ifMeasured(i, i.queue_tuples))],
    ['Errors', rate(ifMeasured(i, i.errors))],
    ['Lag', i.lag_seconds !== undefined && duration(i.lag_seconds)],
  ]);
}

/** @param {Page} page @param {Topology} top @param {Decision[]} journal @param {string} name */
function metrics(page, top, journal, name) {
  const task = `{${anyOf('task', [name])}}`;
  const [taken, emitted, failed, busy, blocked] = ['tuples_in', 'tuples_out', 'errors', 'busy_seconds', 'backpressure_seconds']
    .map((metric) => historyOf(page, top, growth(`egret_${metric}_total${task}`)));
  const waiting = historyOf(page, top, `max(egret_stmgr_queue_seconds${task} or egret_source_lag_seconds${task})`);
  /** @param {ReturnType<typeof lineOf>} lines @returns {ReturnType<typeof lineOf>} A counter's steps can add up to a little over all of the time. */
  const capped = (lines) => lines.map(({ name, points }) => ({ name, points: points.map(([time, share]) => [time, Math.min(share, 1)]) }));
  return card('Metrics', spanPicker(page, spanOf(page, top)), charts(page, top, journal, [
    { title: 'Tuples', feed: taken, lines: [...lineOf('in', taken), ...lineOf('out', emitted), ...lineOf('errors', failed)], format: rate, floor: 3 },
    { title: 'Time', feed: busy, lines: capped([...lineOf('busy', busy), ...lineOf('blocked', blocked)]), format: percent, floor: 1 },
    { title: 'Waiting input', feed: waiting, lines: lineOf('work or lag', waiting), format: duration, floor: 0.1 },
  ]));
}

/** Loads an address once, and again each time that the page's note `asked` changes. @param {Page} page @param {string} url */
function onRequest(page, url) {
  return page.feeds.get(`${url} ${page.notes.asked}`, ONCE, (signal) => getJSON(url, signal));
}

/** @param {Page} page @param {Topology} top @param {string} name */
function stack(page, top, name) {
  /** @type {Feed<{text: string}>} */
  const feed = onRequest(page, address(top, ['instances', name, 'stack']));
  return card('Stack dump', [
    feed.value && h('span', {}, `Taken at ${clock(feed.at + page.now - Date.now())}`),
    h('button.button', { onclick: () => page.note({ asked: page.now }) }, 'Take another'),
  ], loaded(feed, ({ text }) => verbatim('Stack dump', frames(text))));
}

/** Writes a goroutine profile without its addresses, and sets files apart from functions. Any other line stays as it is. @param {string} text */
function frames(text) {
  return text.split('\n').filter((line) => !line.startsWith('# labels:')).map((line) => {
    const [, count] = /^(\d+) @( 0x\w+)+$/.exec(line) ?? [];
    if (count) return h('strong', {}, `${counted(Number(count), 'goroutine')}\n`);
    const [, name, file] = /^#\t0x\w+\t+(.+)\+0x\w+\t+(.+)$/.exec(line) ?? [];
    return name ? [`  ${name}  `, h('span.muted', {}, `${file}\n`)] : `${line}\n`;
  });
}

/** Profiles only at the press of a button, since to open a link should cost the topology nothing. @param {Page} page @param {Topology} top @param {string} name */
function profile(page, top, name) {
  /** @param {string} [format] */
  const url = (format) => address(top, ['instances', name, 'profile'], { seconds: PROFILE_SECONDS, format });
  /** @type {Feed<Profile> | false} */
  const feed = page.notes.profiling === true && onRequest(page, url());
  const running = feed && !feed.value && !feed.error;
  const start = () => running || page.note({ profiling: true, asked: page.now });
  return card('CPU profile', [
    h('a.button', { href: url('pprof'), download: `${name}.pprof` }, 'Take one for pprof'),
    h('button.button.primary', { onclick: start, 'aria-disabled': running && 'true' }, `Profile for ${PROFILE_SECONDS} s`),
  ],
  !feed && empty(`A profile samples the CPU time of ${name} while it goes on running.`),
  running && h('p.empty', { 'aria-busy': 'true' }, `Profiling ${name}…`),
  feed && !running && loaded(feed, (result) => functions(page, result)));
}

/** @param {Page} page @param {Profile} profile */
function functions(page, { functions, seconds, cpu_seconds: cpu }) {
  if (functions.length === 0) return empty(`It used no measurable CPU time in ${duration(seconds)}. If it is busy, then it is waiting, and its stack shows for what.`);
  return [
    h('p.now', {}, `${duration(cpu)} of CPU time in ${duration(seconds)}, which is ${percent(cpu / seconds)} of a core.`),
    table(page, [
      { name: 'Itself', kind: 'number', rank: (f) => f.self_seconds, cell: (f) => h('span.gauge', {},
        h('span.meter.heat-fine', { style: { '--busy': percent(f.self_seconds / cpu) } }), h('span', {}, percent(f.self_seconds / cpu))) },
      { name: 'With callees', kind: 'number', rank: (f) => f.total_seconds, cell: (f) => percent(f.total_seconds / cpu) },
      { name: 'Function', kind: 'wide', cell: (f) => h('code.plain', { title: f.file }, f.name) },
    ], functions, (f) => `${f.name} ${f.file}`),
  ];
}
