// How health, utilization and backpressure look, wherever they are shown.

import { pathOf } from '../api.js';
import { h } from '../lib/dom.js';
import { percent, words } from '../lib/format.js';
import { link } from '../lib/route.js';
import { badge } from './basics.js';

/**
 * @import { Health, ID, Pressure, Topology, Work } from '../api.js'
 * @import { Params } from '../lib/route.js'
 * @import { Verdict } from './basics.js'
 */

/** Links to a page of a topology. @param {ID} id @param {(string | number)[]} [path] @param {Params} [params] */
export const linkTo = (id, path = [], params = {}) => link([...pathOf(id), ...path], params);

/** @param {string} state */
export const hasEnded = (state) => state === 'finished' || state === 'failed';

/** Reports whether there is a master to ask. @param {Topology} top */
export const hasMaster = (top) => !top.stale && top.measured !== null && !hasEnded(top.status.state);

/** @param {Topology} top */
export const instancesOf = (top) => top.components.flatMap((c) => c.instances);

/** @param {Topology} top */
export const spoutsOf = (top) => top.components.filter((c) => c.kind.endsWith('spout'));

/** @param {Health} health @param {string} state @returns {Verdict} */
export function healthVerdict(health, state) {
  if (health === 'unknown') return { text: 'Unknown', icon: 'unknown', tone: 'warning' };
  if (health === 'down') return { text: words(state), icon: 'bad', tone: 'bad' };
  if (health === 'degraded') return { text: 'Degraded', icon: 'warning', tone: 'warning' };
  if (state === 'starting') return { text: 'Starting', icon: 'waiting', tone: 'active' };
  if (state === 'paused') return { text: 'Paused', icon: 'paused', tone: 'quiet' };
  if (state === 'finished') return { text: 'Finished', icon: 'good', tone: 'quiet' };
  return { text: 'Healthy', icon: 'good', tone: 'good' };
}

/** @param {Pressure} pressure */
export function pressureBadge(pressure) {
  if (pressure === 'culprit') return badge({ text: 'Bottleneck', icon: 'bottleneck', tone: 'pressed' });
  return pressure === 'victim' && badge({ text: 'Held back', icon: 'paused', tone: 'quiet' });
}

/** Gives one of the figures of a component or an instance, if it is known. @param {Work} work @param {number} value */
export const ifMeasured = (work, value) => (work.measured ? value : undefined);

/** Gives the class that colours by utilization. The autopilot aims for 80%, so that is no warning. @param {Work} work */
export function heat({ measured, utilization }) {
  if (!measured) return 'heat-unknown';
  if (utilization >= 0.95) return 'heat-full';
  if (utilization >= 0.88) return 'heat-high';
  return utilization >= 0.3 ? 'heat-fine' : 'heat-low';
}

/** Gives the style that sizes a bar: solid for the time busy, and hatched for the time blocked. @param {Work} work */
export const shares = (work) => (work.measured ? { '--busy': percent(work.utilization), '--blocked': percent(work.backpressure) } : {});

/** @param {Work} work */
export const meter = (work) => h('span.meter', { class: heat(work), style: shares(work), 'aria-hidden': 'true' });

/** @param {Work} work */
export function describeWork(work) {
  return work.measured ? `${percent(work.utilization)} busy, ${percent(work.backpressure)} blocked` : 'not measured';
}

export function heatLegend() {
  /** @param {string} kind @param {string} text */
  const entry = (kind, text) => h('li', {}, h('span.swatch', { class: kind }), text);
  return h('ul.legend', { 'aria-label': 'Legend' },
    entry('heat-low', 'Busy under 30%'), entry('heat-fine', 'to 88%'), entry('heat-high', 'to 95%'), entry('heat-full', 'saturated'),
    entry('hatched', 'Blocked on output'));
}
