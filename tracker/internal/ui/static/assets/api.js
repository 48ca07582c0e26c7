// The tracker's JSON routes, and the shapes of their replies. Times are RFC 3339, and shares are from 0 to 1.

import { queryString } from './lib/route.js';

/**
 * @import { Params } from './lib/route.js'
 *
 * @typedef {{cluster: string, role: string, env: string, name: string}} ID
 * @typedef {'healthy' | 'degraded' | 'down' | 'unknown'} Health
 * @typedef {'culprit' | 'victim' | ''} Pressure
 * @typedef {{cpu: number, memory: number}} Resources
 *
 * @typedef {object} Standing
 * @property {Health} health
 * @property {string[]} problems
 * @property {boolean} stale the master is away, and all figures are those of `measured`
 * @property {string | null} measured when the master last answered
 *
 * @typedef {{time: string, clusters: {name: string, error?: string}[], topologies: Summary[]}} Fleet
 * @typedef {ID & Standing & {state: string, submitted: string, lag_seconds: number | null, rate: number | null,
 *   instances: number, containers: number, restores: number, autopilot: string, culprits: string[]}} Summary
 * @typedef {ID & Standing & {time: string, status: Status, version: string, config: Record<string, string>,
 *   components: Component[], edges: Edge[], containers: Container[], checkpoints: Checkpoint[]}} Topology
 *
 * @typedef {{state: string, lag_seconds: number | null, waiting?: string, away?: Record<string, string>,
 *   failure?: Failure, restores: number, guarantee: string, submitted: string, checkpoint: number,
 *   unpublished_seconds: number, autopilot?: {mode: string, waiting: string[] | null}}} Status
 * @typedef {{time: string, message: string, instance?: string, position?: string, stack?: string, exit?: string}} Failure
 *
 * @typedef {{measured: boolean, rate: number, utilization: number, backpressure: number, queue_seconds: number,
 *   errors: number, pressure: Pressure}} Work
 * @typedef {Work & {name: string, kind: string, stateful: boolean, instances: Instance[]}} Component
 * @typedef {Work & {name: string, container: number, queue_tuples: number, lag_seconds?: number,
 *   stuck_seconds?: number, hot_keys: {key: string, share: number}[]}} Instance
 * @typedef {{from: string, to: string, stream: string, grouping: string, rate: number}} Edge
 * @typedef {{id: number, node: string, pid: number, addr: string, instances: string[], reserved: Resources,
 *   measured: boolean, cpu: number, cpu_wait: number, memory: number}} Container
 * @typedef {{id: number, time: string, seconds: number, final?: boolean}} Checkpoint
 *
 * @typedef {{id: number, time: string, diagnosis: string, action: string, outcome: string, reason: string,
 *   parallelism?: Record<string, number>, component?: string, symptoms?: string[], prediction?: string,
 *   measured?: string, by?: string}} Decision
 * @typedef {{file: string, text: string}} Policy
 * @typedef {{component: string, instance: string, container: number, kind: string, message: string, stack?: string,
 *   position?: string, count: number, first: string, last: string}} Exception
 * @typedef {{lines: {container: number, text: string}[], truncated: boolean, gone: number[]}} Log
 * @typedef {{seconds: number, cpu_seconds: number,
 *   functions: {name: string, file: string, self_seconds: number, total_seconds: number}[]}} Profile
 *
 * @typedef {{labels: Record<string, string>, points: [time: number, value: number][]}} Series
 */

export const FLEET = 'api/egret/topologies';

/** The tracker's own answer that a request has failed. Any other error means that it did not answer. */
export class Refusal extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {ID} id */
export const pathOf = (id) => [id.cluster, id.role, id.env, id.name];

/** Gives the address of one of a topology's routes. @param {ID} id @param {string[]} [path] @param {Params} [params] */
export function address(id, path = [], params = {}) {
  return [FLEET, ...[...pathOf(id), ...path].map(encodeURIComponent)].join('/') + queryString(params);
}

/** Longer than the longest profile. */
const TIMEOUT = 45_000;

/** @param {string} url @param {AbortSignal} signal @returns {Promise<any>} */
export async function getJSON(url, signal) {
  // Against the bare origin, since fetch refuses an address that has inherited a password from the page's.
  const absolute = new URL(url, location.origin + location.pathname);
  const response = await fetch(absolute, { signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT)]) }).catch(() => {
    throw new Error('the tracker does not answer');
  });
  if (response.ok) return response.json();
  const body = await response.json().catch(() => ({}));
  throw new Refusal(body.error ?? `the tracker answers with status ${response.status}`, response.status);
}

/**
 * Evaluates PromQL over a span of time, in milliseconds.
 * @param {ID} id @param {string} query @param {{from: number, to: number, step: number}} span @param {AbortSignal} signal
 * @returns {Promise<Series[]>}
 */
export async function queryRange(id, query, { from, to, step }, signal) {
  // Samples fall on whole steps, or each reload would draw the past a little differently.
  const start = Math.ceil(from / step) * step;
  const params = { query, start: start / 1000, end: Math.max(start, to) / 1000, step: step / 1000 };
  /** @type {{data: {result: {metric: Record<string, string>, values: [number, string][]}[]}}} */
  const { data } = await getJSON(address(id, ['query_range'], params), signal);
  return data.result.map(({ metric, values }) => ({
    labels: metric,
    points: values.map(([time, value]) => [time * 1000, Number(value.replace('Inf', 'Infinity'))]),
  }));
}
