// Keeps fresh whatever the page last asked for, and forgets the rest.

/**
 * @template T
 * @typedef {object} Feed
 * @property {T} [value] the last that came, which stays when a later load fails
 * @property {Error} [error] of the last load
 * @property {number} at when value came, by Date.now
 */

/**
 * @typedef {object} Subscription
 * @property {Feed<any>} feed
 * @property {(signal: AbortSignal) => Promise<unknown>} load
 * @property {number} every
 * @property {number} [loadedAt]
 * @property {AbortController} [loading]
 */

/** Periods for a feed that is loaded once, and for one that keeps what it has and is not loaded at all. */
export const ONCE = Number.MAX_VALUE;
export const HELD = Infinity;

export class Feeds {
  /** @type {Map<string, Subscription>} */
  #subscriptions = new Map();
  /** @type {Set<string>} */
  #asked = new Set();
  #changed;

  /** @param {() => void} changed is called when a load has ended */
  constructor(changed) {
    this.#changed = changed;
  }

  /**
   * Gives what is known under a key, and asks for it to be kept fresh.
   * @template T
   * @param {string} key
   * @param {number} every milliseconds from the end of one load to the next
   * @param {(signal: AbortSignal) => Promise<T>} load
   * @returns {Feed<T>}
   */
  get(key, every, load) {
    const subscription = this.#subscriptions.get(key) ?? { feed: { at: 0 }, every, load };
    this.#subscriptions.set(key, Object.assign(subscription, { every, load }));
    this.#asked.add(key);
    return subscription.feed;
  }

  /** Drops the feeds that nobody has asked for since the last call. */
  sweep() {
    for (const [key, { loading }] of this.#subscriptions) {
      if (this.#asked.has(key)) continue;
      loading?.abort();
      this.#subscriptions.delete(key);
    }
    this.#asked.clear();
  }

  /** Starts the loads that are due. */
  refresh() {
    for (const s of this.#subscriptions.values()) {
      const due = s.loadedAt === undefined || performance.now() - s.loadedAt >= s.every;
      if (due && s.every !== HELD && !s.loading) this.#load(s);
    }
  }

  /** @param {Subscription} s */
  async #load(s) {
    s.loading = new AbortController();
    try {
      s.feed = { value: await s.load(s.loading.signal), at: Date.now() };
    } catch (error) {
      s.feed = { ...s.feed, error: /** @type {Error} */ (error) };
    }
    s.loading = undefined;
    s.loadedAt = performance.now();
    this.#changed();
  }
}
