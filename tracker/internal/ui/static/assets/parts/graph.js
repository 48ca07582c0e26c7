// The topology as a graph: its components are links, laid over a drawing of its streams.

import { h } from '../lib/dom.js';
import { counted, percent, rate } from '../lib/format.js';
import { layer, place } from '../lib/layout.js';
import { describeWork, heat, ifMeasured, linkTo, meter, pressureBadge } from './work.js';

/**
 * @import { Component, Edge, Topology } from '../api.js'
 * @import { Slot } from '../lib/layout.js'
 * @import { Page } from '../page.js'
 *
 * @typedef {{down: boolean, compact: boolean, width: number, height: number, leastStride: number, gap: number}} Shape
 * @typedef {[x: number, y: number]} Point
 * @typedef {Shape & {size: Point, point: (slot: Slot, side: number) => Point}} Frame `point` gives where edges
 *   enter a slot, for side 0, or leave it, for side 1
 */

/** @type {Shape[]} The ways to draw it, from the best. A stride is the room between layers. */
const SHAPES = [
  { down: false, compact: false, width: 184, height: 92, leastStride: 76, gap: 30 },
  { down: false, compact: true, width: 132, height: 58, leastStride: 34, gap: 26 },
  { down: true, compact: false, width: 184, height: 92, leastStride: 60, gap: 24 },
  { down: true, compact: true, width: 200, height: 58, leastStride: 44, gap: 28 },
  { down: true, compact: true, width: 132, height: 58, leastStride: 44, gap: 14 },
];
const MOST_STRIDE = 170;
const ROOMY_COMPONENTS = 12;
/** Names the sink of dead letters and its streams. Every component has one, so to draw them would only hide the others. */
const DEAD_LETTERS = 'dead-letters';

/** @param {Page} page @param {Topology} top */
export function graph(page, top) {
  const edges = merge(top.edges.filter(({ to, stream }) => to !== DEAD_LETTERS || stream !== DEAD_LETTERS));
  const { layers, paths } = layer(top.components.map((c) => c.name), edges);
  const frame = fit(layers, page.width('graph'), top.components.length > ROOMY_COMPONENTS);
  const components = Object.fromEntries(top.components.map((c) => [c.name, c]));
  const slots = Object.fromEntries(layers.flat().map((slot) => [slot.name ?? '', slot]));
  const fastest = Math.max(1, ...edges.map((edge) => edge.rate));
  const [width, height] = frame.size;

  const streams = [...paths].map(([edge, path]) => {
    const [from, to] = [components[edge.from], components[edge.to]];
    const traced = page.notes.traced === edge.from || page.notes.traced === edge.to;
    const text = rate(ifMeasured(from, edge.rate));
    // Of the two ends, the one with fewer edges has the room for a label.
    const atEnd = path[path.length - 1].before.length < path[0].after.length;
    return h('g.stream', { key: `${edge.from} ${edge.to}`, class: [from.pressure === 'victim' && to.pressure && 'blocked', traced && 'traced'] },
      h('title', {}, `${edge.from} to ${edge.to}: ${text}, ${edge.grouping} grouping of ${edge.stream}`),
      h('path', { d: curve(frame, path), 'stroke-width': (1.25 + 1.75 * Math.sqrt(edge.rate / fastest)).toFixed(1) }),
      h('path.arrow', { d: arrow(frame, path[path.length - 1]) }),
      !frame.compact && label(frame, atEnd ? path.slice(-2) : path, text, edge.grouping));
  });
  return h('div.graph', { 'data-measure': 'graph' },
    h('div.canvas', { class: [frame.compact && 'compact', frame.down && 'down'], style: { width: `${width}px`, height: `${height}px` } },
      h('svg', { width, height, 'aria-hidden': 'true' }, streams),
      top.components.map((c) => node(page, top, c, frame, slots[c.name]))));
}

/** Makes one edge of all the streams between two components. @param {Edge[]} edges */
function merge(edges) {
  /** @type {Edge[]} */
  const merged = [];
  for (const edge of edges) {
    const twin = merged.find(({ from, to }) => from === edge.from && to === edge.to);
    if (!twin) {
      merged.push({ ...edge });
      continue;
    }
    twin.rate += edge.rate;
    twin.stream += `, ${edge.stream}`;
    if (twin.grouping !== edge.grouping) twin.grouping = 'mixed';
  }
  return merged;
}

/**
 * Places the layers in the best shape that fits a width, or else in the narrowest, which then scrolls.
 * @param {Slot[][]} layers @param {number} room @param {boolean} crowded @returns {Frame}
 */
function fit(layers, room, crowded) {
  const strides = Math.max(layers.length - 1, 0);
  /** @param {Shape} shape */
  const needs = (shape) => (shape.down ? place(layers, shape.width, shape.gap) : layers.length * shape.width + strides * shape.leastStride);
  const shapes = SHAPES.filter((shape) => shape.compact || !crowded);
  const shape = shapes.find((s) => needs(s) <= room) ?? shapes.reduce((a, b) => (needs(b) < needs(a) ? b : a));

  const [along, across] = shape.down ? [shape.height, shape.width] : [shape.width, shape.height];
  const spare = shape.down ? 0 : Math.floor((room - layers.length * along) / Math.max(strides, 1));
  const stride = Math.max(shape.leastStride, Math.min(spare, MOST_STRIDE));
  /** @param {number} a along @param {number} b across @returns {Point} */
  const turn = (a, b) => (shape.down ? [Math.round(b), a] : [a, Math.round(b)]);
  return {
    ...shape,
    size: turn(layers.length * along + strides * stride, place(layers, across, shape.gap)),
    point: (slot, side) => turn(slot.rank * (along + stride) + side * along, slot.at),
  };
}

const ARROW = 8;

/** Runs through the slots of a path, up to the base of its arrow. @param {Frame} frame @param {Slot[]} path */
function curve({ down, point }, path) {
  return path.slice(1).reduce((d, slot, i) => {
    const [from, to] = [point(path[i], 1), point(slot, 0)];
    if (slot.name !== undefined) to[down ? 1 : 0] -= ARROW;
    const [x, y] = [(from[0] + to[0]) / 2, (from[1] + to[1]) / 2];
    return `${d}${i ? 'L' : 'M'}${from}C${down ? [from[0], y, to[0], y] : [x, from[1], x, to[1]]},${to}`;
  }, '');
}

/** @param {Frame} frame @param {Slot} slot */
function arrow({ down, point }, slot) {
  return `M${point(slot, 0)}${down ? `l-4.5,${-ARROW}h9z` : `l${-ARROW},-4.5v9z`}`;
}

/** Writes at the middle of a path's first stretch. @param {Frame} frame @param {Slot[]} path @param {string} text @param {string} grouping */
function label({ down, point }, path, text, grouping) {
  const [from, to] = [point(path[0], 1), point(path[1], 0)];
  const [x, y] = [(from[0] + to[0]) / 2, (from[1] + to[1]) / 2];
  const at = down ? { x: x + 10, 'text-anchor': 'start' } : { x: x - ARROW / 2, 'text-anchor': 'middle' };
  return [h('text', { ...at, y: y - (down ? 8 : 9) }, text), h('text.grouping', { ...at, y: y + (down ? 6 : 18) }, grouping.replace('-or-shuffle', ''))];
}

/** @param {Page} page @param {Topology} top @param {Component} c @param {Frame} frame @param {Slot} slot */
function node(page, top, c, frame, slot) {
  const [x, y] = frame.point(slot, 0);
  const [left, above] = frame.down ? [x - frame.width / 2, y] : [x, y - frame.height / 2];
  const [trace, untrace] = [() => page.note({ traced: c.name }), () => page.note({ traced: undefined })];
  const pace = rate(ifMeasured(c, c.rate));
  const busy = percent(ifMeasured(c, c.utilization));
  const role = { culprit: ', the bottleneck', victim: ', held back', '': '' }[c.pressure];
  const feeds = top.edges.filter(({ from }) => from === c.name).map(({ to }) => to);
  const description = `${c.name}${role}: ${counted(c.instances.length, 'instance')}, ${pace}, ${describeWork(c)}${feeds.length > 0 ? `; feeds ${feeds.join(', ')}` : ''}`;
  return h('a.component', {
    key: c.name, class: [heat(c), c.pressure], href: linkTo(top, ['instances'], { component: c.name }),
    title: description, 'aria-label': description,
    style: { left: `${left}px`, top: `${above}px`, width: `${frame.width}px`, height: `${frame.height}px` },
    onpointerenter: trace, onfocus: trace, onpointerleave: untrace, onblur: untrace,
  },
  pressureBadge(c.pressure),
  h('span.row', {}, h('span.name', {}, c.name), h('span.size', {}, `×${c.instances.length}`)),
  h('span.row.figures', {}, h('span', {}, pace), h('span', {}, frame.compact ? busy : `${busy} busy`)),
  meter(c),
  !frame.compact && h('span.row.remark', {},
    h('span', {}, c.name === DEAD_LETTERS && slot.before.length === 0 ? 'sink, fed by all' : c.kind.replace('-', ' ')),
    c.measured && c.backpressure >= 0.01 && h('span', {}, `${percent(c.backpressure)} blocked`)));
}
