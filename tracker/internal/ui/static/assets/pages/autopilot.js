// Every decision of the autopilot, what it is waiting for, and the policy that it goes by.

import { address } from '../api.js';
import { h } from '../lib/dom.js';
import { card, choices, empty, loaded, terms, verbatim } from '../parts/basics.js';
import { modeBadge, timeline, waitingFor } from '../parts/decisions.js';

/**
 * @import { Decision, Policy, Topology } from '../api.js'
 * @import { Feed } from '../lib/feeds.js'
 * @import { Page } from '../page.js'
 */

/** @type {[value: string, text: string, passes: (d: Decision) => boolean][]} */
const VIEWS = [
  ['', 'All', () => true],
  ['unhelpful', 'Did not help', (d) => ['no_effect', 'worse', 'failed'].includes(d.outcome)],
  ['holds', 'Holds', (d) => d.action === 'hold'],
  ['manual', 'By hand', (d) => d.diagnosis === 'manual'],
];

/** @param {Page} page @param {Topology} top @param {Feed<Decision[]>} journal */
export function autopilotPage(page, top, journal) {
  const { show, decision } = page.route.params;
  const [chosen, , passes] = VIEWS.find(([value]) => value === show) ?? VIEWS[0];
  /** @type {Feed<Policy>} */
  const policy = page.json(address(top, ['policy']), 5000);
  const config = Object.entries(top.config ?? {}).sort();
  return h('div.columns.even', {},
    card('Decisions', choices(page, 'show', VIEWS.map(([value, text]) => [value, text]), chosen), loaded(journal, (all) => [
      decision && !all.some((d) => String(d.id) === decision) && h('p.now', {}, `Decision ${decision} is not in the journal, which keeps the last 250.`),
      all.length > 0 && !all.some(passes) ? empty('There is no such decision.') : timeline(page, top, all.filter(passes)),
    ])),
    h('div.stack', {},
      card('What it is waiting for', !top.stale && modeBadge(top.status.autopilot?.mode),
        h('ul.reasons', {}, waitingFor(top).map((reason) => h('li', {}, reason)))),
      card('Policy in force', policy.value && (policy.value.file || 'The default'), loaded(policy, ({ text }) => verbatim('Policy', yaml(text)))),
      config.length > 0 && card('Configuration', false, terms('settings', config))));
}

/** Sets comments apart from settings. A long one wraps under its own beginning, unless that is far to the right. @param {string} text */
function yaml(text) {
  return text.trimEnd().split(/\r?\n/).map((line) => {
    const [setting, comment] = line.split(/((?:^|\s)#.*)/);
    const hang = Math.max(line.lastIndexOf(' # ') + 3, 4);
    return h('span.setting', { style: { '--hang': `min(${hang}ch, 45vw, 36ch)` } }, setting, comment && h('span.muted', {}, comment));
  });
}
