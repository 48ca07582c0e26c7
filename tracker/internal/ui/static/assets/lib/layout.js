// Lays out a directed acyclic graph in layers, by Sugiyama's method: rank, order, place. It knows only the direction
// along the edges and the one across them, so its caller can draw it rightwards or downwards.

/**
 * @typedef {object} Slot a place in a layer, for a node or for an edge that passes through
 * @property {string} [name] of the node
 * @property {number} rank its layer
 * @property {number} at across the layer: first its index, and then its centre
 * @property {Slot[]} before
 * @property {Slot[]} after
 */

const SWEEPS = 8;

/**
 * @template {{from: string, to: string}} Edge
 * @param {string[]} names each after all that lead to it
 * @param {Edge[]} edges
 * @returns {{layers: Slot[][], paths: Map<Edge, Slot[]>}}
 */
export function layer(names, edges) {
  const ranks = rank(names, edges);
  /** @type {Slot[][]} */
  const layers = [];
  /** @param {number} rank @param {string} [name] */
  const addSlot = (rank, name) => {
    /** @type {Slot} */
    const slot = { name, rank, at: (layers[rank] ??= []).length, before: [], after: [] };
    layers[rank].push(slot);
    return slot;
  };
  const nodes = Object.fromEntries(names.map((name) => [name, addSlot(ranks[name], name)]));
  const paths = new Map(edges.map((edge) => {
    const path = [nodes[edge.from]];
    for (let r = ranks[edge.from] + 1; r <= ranks[edge.to]; r++) {
      const [last, next] = [path[path.length - 1], r < ranks[edge.to] ? addSlot(r) : nodes[edge.to]];
      last.after.push(next);
      next.before.push(last);
      path.push(next);
    }
    return [edge, path];
  }));
  return { layers: untangle(layers), paths };
}

/**
 * Ranks each node after all that lead to it, a source just before the first that it leads to, and one with no
 * edge after all others.
 * @param {string[]} names @param {{from: string, to: string}[]} edges
 */
function rank(names, edges) {
  const ranks = Object.fromEntries(names.map((name) => [name, 0]));
  for (const name of names) {
    for (const { from, to } of edges) {
      if (to === name) ranks[to] = Math.max(ranks[to], ranks[from] + 1);
    }
  }
  const end = edges.length > 0 ? Math.max(...Object.values(ranks)) + 1 : 0;
  for (const name of names.filter((name) => ranks[name] === 0)) {
    const next = edges.filter(({ from }) => from === name).map(({ to }) => ranks[to]);
    ranks[name] = next.length > 0 ? Math.min(...next) - 1 : end;
  }
  return ranks;
}

/** @param {Slot} slot @param {Slot[]} neighbours */
function pull(slot, neighbours) {
  return neighbours.length > 0 ? neighbours.reduce((sum, n) => sum + n.at, 0) / neighbours.length : slot.at;
}

/**
 * Sorts each layer by where its neighbours are, forth and back, and gives the order with the fewest crossings.
 * @param {Slot[][]} layers
 */
function untangle(layers) {
  let best = { layers, crossings: Infinity };
  for (let sweep = 0; sweep < SWEEPS && best.crossings > 0; sweep++) {
    const side = sweep % 2 ? 'after' : 'before';
    for (const slots of sweep % 2 ? layers.toReversed() : layers) {
      slots.sort((a, b) => pull(a, a[side]) - pull(b, b[side])).forEach((slot, i) => (slot.at = i));
    }
    const crossings = layers.reduce((sum, slots) => sum + countCrossings(slots), 0);
    if (crossings < best.crossings) best = { layers: layers.map((slots) => [...slots]), crossings };
  }
  return best.layers;
}

/** @param {Slot[]} slots */
function countCrossings(slots) {
  const links = slots.flatMap((slot) => slot.after.map((next) => [slot.at, next.at]));
  return links.reduce((sum, [a, b]) => sum + links.filter(([c, d]) => a < c && b > d).length, 0);
}

/**
 * Sets each slot's centre, near those of its neighbours and within the breadth of the fullest layer, which it gives.
 * @param {Slot[][]} layers
 * @param {number} size of a node, across
 * @param {number} gap between slots
 */
export function place(layers, size, gap) {
  /** @param {Slot} slot */
  const room = (slot) => (slot.name === undefined ? 0 : size) + gap;
  const breadth = Math.max(gap, ...layers.map((slots) => slots.reduce((sum, slot) => sum + room(slot), 0))) - gap;
  for (const slots of layers) settle(slots, () => breadth / 2, room, gap, breadth);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const slots of sweep % 2 ? layers.toReversed() : layers) {
      settle(slots, (slot) => pull(slot, [...slot.before, ...slot.after]), room, gap, breadth);
    }
  }
  return breadth;
}

/**
 * Moves a layer's slots as near to their wishes as their order allows. Slots that would overlap become one block,
 * which goes to the mean of their wishes.
 * @param {Slot[]} slots @param {(slot: Slot) => number} wish @param {(slot: Slot) => number} room
 * @param {number} gap @param {number} breadth
 */
function settle(slots, wish, room, gap, breadth) {
  /** @type {{slots: Slot[], shift: number}[]} A shift is from where a slot would be if the layer were packed tight. */
  const blocks = [];
  let packed = -gap / 2;
  for (const slot of slots) {
    const tight = packed + room(slot) / 2;
    let block = { slots: [slot], shift: wish(slot) - tight };
    slot.at = tight;
    packed += room(slot);
    for (let last; (last = blocks.at(-1)) && last.shift > block.shift; blocks.pop()) {
      const joined = [...last.slots, ...block.slots];
      block = { slots: joined, shift: (last.shift * last.slots.length + block.shift * block.slots.length) / joined.length };
    }
    blocks.push(block);
  }
  const slack = breadth + gap / 2 - packed;
  for (const block of blocks) {
    for (const slot of block.slots) slot.at += Math.min(Math.max(block.shift, 0), slack);
  }
}
