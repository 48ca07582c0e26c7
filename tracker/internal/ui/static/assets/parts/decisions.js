// The autopilot's journal, in words.

import { h } from '../lib/dom.js';
import { clock, day, duration, few, number, percent, words } from '../lib/format.js';
import { badge, empty, terms } from './basics.js';
import { icon } from './icons.js';
import { hasEnded, linkTo } from './work.js';

/**
 * @import { Decision, Topology } from '../api.js'
 * @import { Page } from '../page.js'
 * @import { Verdict } from './basics.js'
 * @import { IconName } from './icons.js'
 */

/** @type {Record<string, Verdict | undefined>} */
const OUTCOMES = {
  pending: { text: 'Being judged', icon: 'waiting', tone: 'active' },
  helped: { text: 'Helped', icon: 'good', tone: 'good' },
  no_effect: { text: 'No effect', icon: 'level', tone: 'warning' },
  worse: { text: 'Made it worse', icon: 'bad', tone: 'bad' },
  failed: { text: 'Failed', icon: 'bad', tone: 'bad' },
  advised: { text: 'Advice only', icon: 'note', tone: 'quiet' },
};

/** @param {Decision} d @returns {Verdict} */
export function outcomeOf(d) {
  if (d.action === 'hold') return { text: 'No change', icon: 'warning', tone: 'warning' };
  return OUTCOMES[d.outcome] ?? { text: words(d.outcome), icon: 'note', tone: 'quiet' };
}

/** @param {Decision} d */
const sizesOf = (d) => Object.entries(d.parallelism ?? {})
  .sort(([a], [b]) => Number(b === d.component) - Number(a === d.component))
  .map(([name, size]) => `${name} to ${size}`);

/** @param {Decision} d @returns {{verb: string, icon: IconName}} */
export function actionOf(d) {
  if (d.diagnosis === 'manual') return { verb: d.action === 'apply' ? 'Apply a policy' : words(d.action), icon: 'person' };
  if (d.action === 'scale' && d.diagnosis === 'under_provisioned') return { verb: 'Scale up', icon: 'up' };
  if (d.action === 'scale' && d.diagnosis === 'over_provisioned') return { verb: 'Scale down', icon: 'down' };
  if (d.action === 'undo' || d.action === 'restart') return { verb: words(d.action), icon: 'undo' };
  return { verb: words(d.action), icon: d.action === 'hold' ? 'paused' : 'move' };
}

/** Says what was done, as in "Scale up count to 8, split to 3". @param {Decision} d */
export function titleOf(d) {
  return `${actionOf(d).verb} ${few(sizesOf(d), 2) || (d.component ?? '')}`.trim();
}

/** Says why, as in "Slow host at count". @param {Decision} d */
export function causeOf(d) {
  if (d.diagnosis === 'manual') return d.by ? `By ${d.by}` : 'By hand';
  return words(d.diagnosis).replace(' provisioned', '-provisioned') + (d.component ? ` at ${d.component}` : '');
}

/** @type {Record<string, ((value: number) => string) | undefined>} What the value of each built-in symptom means. */
const SYMPTOMS = {
  backpressure: (v) => `blocked ${percent(v)} of the time`,
  queue_depth: (v) => `${duration(v)} of work queued`,
  queue_growth: (v) => `${duration(v)} more work each second`,
  lag: (v) => `${percent(v)} of max_lag`,
  utilization: (v) => `busy ${percent(v)} of the time`,
  shortfall: (v) => `must do ${number(v)}× what it can`,
  overload: (v) => `input is ${number(v)}× what it can do`,
  rate_skew: (v) => `one instance has ${number(v)}× the mean`,
  time_skew: (v) => `a tuple takes ${number(v)}× as long`,
  cpu: (v) => `${percent(v)} of the reserved cores`,
  memory: (v) => `${percent(v)} of the reserved memory`,
  no_progress: (v) => `nothing finished in ${duration(v)}`,
  errors: (v) => `${percent(v)} of tuples fail`,
  crashes: (v) => `${number(v)} restores since the last commit`,
  commit_age: (v) => `${duration(v)} overdue`,
  watermark_age: (v) => `event time held for ${duration(v)}`,
  missing_metrics: (v) => `none for ${duration(v)}`,
};

/** Spells out a symptom such as `backpressure at split (0.8, for 4s)`. Any other stays as it is. @param {string} text */
function symptom(text) {
  const [, name, where, value, lasted] = /^(\w+)(.*) \(([\d,.]+), for (\w+)\)$/.exec(text) ?? [];
  const meaning = Object.hasOwn(SYMPTOMS, name) && SYMPTOMS[name]?.(Number(value.replaceAll(',', '')));
  if (!meaning) return h('li', {}, text);
  return h('li', {}, words(name), where, h('span.muted', {}, `: ${meaning}`, lasted !== '0s' && `, for\u00a0${lasted}`));
}

/** Lists decisions, newest first, each of which opens to its explanation. @param {Page} page @param {Topology} top @param {Decision[]} journal */
export function timeline(page, top, journal) {
  if (journal.length === 0) return empty('The autopilot has made no decision yet.');
  return h('ol.timeline', {}, journal.toReversed().map((d) => {
    const [time, outcome, target] = [Date.parse(d.time), outcomeOf(d), page.route.params.decision === String(d.id)];
    return h('li', { key: d.id }, h('details.decision', { open: target },
      h('summary', { 'data-target': target },
        h('span.pin', { class: outcome.tone }, d.id),
        h('span.what', {}, h('span.row', {}, h('strong', {}, titleOf(d)), badge(outcome)),
          h('span.muted', {}, h('time', { datetime: d.time }, day(time) !== day(page.now) && `${day(time)}, `, clock(time)), ' · ', causeOf(d)),
          h('span.evidence.muted', {}, d.reason)),
        icon('chevron')),
      explanation(top, d)));
  }));
}

/** @param {Topology} top @param {Decision} d */
function explanation(top, d) {
  const sizes = sizesOf(d);
  const unjudged = d.outcome === 'pending' && 'Still being measured.';
  return h('div.explanation', {},
    terms('steps', [
      ['Symptoms', d.symptoms && h('ul', {}, d.symptoms.map(symptom))],
      [d.diagnosis === 'manual' ? 'Reason' : 'Diagnosis', d.reason],
      ['New sizes', sizes.length > 2 && sizes.join(', ')],
      ['Prediction', d.prediction],
      ['Measured', d.measured || unjudged],
    ]),
    h('p.links', {},
      h('a', { href: linkTo(top, [], { range: '5m', end: Math.round(Date.parse(d.time) / 1000) + 150 }) }, 'Charts at that time'),
      h('a', { href: linkTo(top, ['autopilot'], { decision: d.id }) }, 'Link to this decision')));
}

/** Says why the autopilot is doing nothing, or nothing more. @param {Topology} top */
export function waitingFor({ status, stale }) {
  if (hasEnded(status.state)) return [`the topology has ${status.state}, so there is nothing to do`];
  if (stale) return ['not known, since it runs in the master, which is out of reach'];
  if (!status.autopilot) return [`it has nothing to go by while the topology is ${status.state}`];
  return status.autopilot.waiting?.length ? status.autopilot.waiting : ['nothing holds it back'];
}

/** @param {string | undefined} mode */
export function modeBadge(mode) {
  if (mode === 'auto') return h('span.muted', {}, 'Automatic');
  if (mode === 'advise') return badge({ text: 'Advises only', icon: 'note', tone: 'quiet' });
  return mode && badge({ text: words(mode), icon: 'paused', tone: 'warning' });
}
