// The four things that an operator wants to know first: is it healthy, where is the bottleneck, what did the
// autopilot do, and did that work?

import { h } from '../lib/dom.js';
import { ago, counted, duration, few, percent, rate } from '../lib/format.js';
import { badge } from './basics.js';
import { actionOf, causeOf, outcomeOf, titleOf } from './decisions.js';
import { hasEnded, healthVerdict, linkTo, spoutsOf } from './work.js';

/**
 * @import { Component, Decision, Topology } from '../api.js'
 * @import { Child } from '../lib/dom.js'
 * @import { Feed } from '../lib/feeds.js'
 * @import { Page } from '../page.js'
 * @import { Verdict } from './basics.js'
 *
 * @typedef {{verdict: Verdict, detail: string, href?: string}} Answer
 */

/** @param {Page} page @param {Topology} top @param {Feed<Decision[]>} journal */
export function answers(page, top, journal) {
  const last = journal.value?.findLast((d) => d.diagnosis !== 'manual');
  /** @type {Answer} */
  const unread = { verdict: { text: 'Unknown', icon: 'unknown', tone: 'quiet' }, detail: journal.error?.message ?? '' };
  return h('div.answers', {},
    answer('Health', health(top)),
    answer('Bottleneck', bottleneck(top)),
    answer('Last decision', journal.value ? decision(page, top, last) : unread),
    answer('Did it work?', journal.value ? outcome(top, last) : unread));
}

/** @param {string} question @param {Answer} answer @returns {Child} */
function answer(question, { verdict, detail, href }) {
  return h('section.answer', { class: verdict.tone },
    h('h2', {}, question),
    h('p.verdict', {}, href ? h('a', { href }, badge(verdict)) : badge(verdict)),
    h('p.detail', { title: detail }, detail));
}

/** @param {Topology} top @returns {Answer} */
function health(top) {
  const { state, waiting, failure, lag_seconds: lag } = top.status;
  const verdict = healthVerdict(top.health, state);
  const [away] = Object.keys(top.status.away ?? {});
  if (top.health === 'down' && failure) return { verdict, detail: [failure.instance, failure.message].filter(Boolean).join(': ') };
  if (top.health === 'degraded' && away && top.problems.length === 1) return { verdict, detail: `The ${away} is away.` };
  if (top.problems.length > 0) return { verdict, detail: top.problems.join('; ') };
  if (state === 'finished') return { verdict, detail: 'Its input has ended, and all output is published.' };
  if (state === 'paused') return { verdict, detail: 'Its spouts read nothing until it is activated.' };
  if (state !== 'running') return { verdict, detail: waiting ? `Waiting for ${waiting}.` : '' };
  const spouts = spoutsOf(top).filter((c) => c.measured);
  const reads = spouts.length > 0 ? `Reads ${rate(spouts.reduce((sum, c) => sum + c.rate, 0))}` : 'Its rate is not yet known';
  return { verdict, detail: lag === null ? `${reads}. Its sources do not tell their lag.` : `${reads}, with a lag of ${duration(lag)}.` };
}

/** @param {Topology} top @returns {Answer} */
function bottleneck(top) {
  const measured = top.components.filter((c) => c.measured);
  const culprits = measured.filter((c) => c.pressure === 'culprit');
  const victims = measured.filter((c) => c.pressure === 'victim').map((c) => c.name);
  if (hasEnded(top.status.state)) return { verdict: { text: 'None', icon: 'flowing', tone: 'quiet' }, detail: 'Nothing is running.' };
  if (top.stale || measured.length === 0) {
    const before = culprits.length > 0 ? ` It was ${few(culprits.map((c) => c.name), 3)} when last measured.` : '';
    return { verdict: { text: 'Unknown', icon: 'unknown', tone: 'quiet' }, detail: `There are no fresh measurements.${before}` };
  }
  if (culprits.length === 0 && victims.length > 0) {
    return {
      verdict: { text: 'Unclear', icon: 'unknown', tone: 'quiet' },
      detail: `Something holds back ${few(victims, 2)}, but no instance is saturated. A change or a burst can do that.`,
    };
  }
  if (culprits.length === 0) {
    const busiest = measured.reduce((a, b) => (b.utilization > a.utilization ? b : a));
    const unmeasured = top.components.length - measured.length;
    return {
      verdict: { text: unmeasured ? 'None seen' : 'None', icon: 'flowing', tone: 'quiet' },
      detail: `The busiest component is ${busiest.name}, at ${percent(busiest.utilization)}.${unmeasured ? ` No figures for ${counted(unmeasured, 'other')}.` : ''}`,
    };
  }
  return {
    verdict: { text: few(culprits.map((c) => c.name), 2), icon: 'bottleneck', tone: 'pressed' },
    detail: `${strain(culprits[0])}${victims.length > 0 ? `. Held back: ${few(victims, 2)}` : ''}.`,
    href: linkTo(top, ['instances'], { component: culprits[0].name, sort: 'busy' }),
  };
}

/** Says what is wrong with a culprit, which may be only one of its instances. @param {Component} c */
function strain(c) {
  const worst = c.instances.reduce((a, b) => (b.utilization > a.utilization ? b : a));
  if (worst.stuck_seconds && worst.stuck_seconds >= 5) return `${worst.name} has been at one tuple for ${duration(worst.stuck_seconds)}`;
  if (worst.lag_seconds) return `${worst.name} is ${percent(worst.utilization)} busy, and ${duration(worst.lag_seconds)} behind its source`;
  const [hot] = worst.hot_keys;
  if (hot?.share >= 0.5) return `${worst.name} is ${percent(worst.utilization)} busy, mostly with the key ${hot.key}`;
  const saturated = c.instances.filter((i) => i.pressure === 'culprit');
  if (saturated.length === c.instances.length) return `${c.name} is ${percent(c.utilization)} busy`;
  if (saturated.length > 1) return `${saturated.length} of the ${c.instances.length} instances of ${c.name} are up to ${percent(worst.utilization)} busy`;
  return `${worst.name} is ${percent(worst.utilization)} busy, against a mean of ${percent(c.utilization)}`;
}

/** @param {Page} page @param {Topology} top @param {Decision} [d] @returns {Answer} */
function decision({ now }, top, d) {
  if (!d) return { verdict: { text: 'None yet', icon: 'level', tone: 'quiet' }, detail: 'The autopilot has changed nothing.' };
  return {
    verdict: { text: titleOf(d), icon: actionOf(d).icon, tone: 'quiet' },
    detail: `${causeOf(d)}, ${ago(Date.parse(d.time), now)}.`,
    href: linkTo(top, ['autopilot'], { decision: d.id }),
  };
}

/** @param {Topology} top @param {Decision} [d] @returns {Answer} */
function outcome(top, d) {
  if (!d) return { verdict: { text: 'Nothing to judge', icon: 'level', tone: 'quiet' }, detail: 'Each change is measured against its prediction.' };
  const expected = d.outcome === 'pending' && d.prediction && `Predicted: ${d.prediction}`;
  return { verdict: outcomeOf(d), detail: expected || d.measured || d.reason, href: linkTo(top, ['autopilot'], { decision: d.id }) };
}
