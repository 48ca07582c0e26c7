// What a page is drawn from: the route, live data, measurements of the last drawing, and notes of its own.

import { getJSON } from './api.js';
import { Feeds } from './lib/feeds.js';
import { Route } from './lib/route.js';

/**
 * @import { Feed } from './lib/feeds.js'
 * @import { Params } from './lib/route.js'
 */

export class Page {
  route = new Route(location.hash);
  /** The tracker's time, which is that of all that it reports, whatever this machine's clock says. */
  now = Date.now();
  /** @type {Record<string, any>} What is too fleeting for the URL, such as where the pointer is. Leaving clears it. */
  notes = {};
  /** @type {Record<string, number>} */
  #widths = {};

  /** @param {() => void} redraw */
  constructor(redraw) {
    this.redraw = redraw;
    this.feeds = new Feeds(redraw);
  }

  /** @param {string} url @param {number} every milliseconds @returns {Feed<any>} */
  json(url, every) {
    return this.feeds.get(url, every, (signal) => getJSON(url, signal));
  }

  /** Sets the clock by a reply that carries the tracker's. @param {Feed<{time: string}>} feed */
  keepTime({ value, at }) {
    this.now = Date.now() + (value ? Date.parse(value.time) - at : 0);
  }

  /** @param {Record<string, unknown>} notes */
  note(notes) {
    Object.assign(this.notes, notes);
    this.redraw();
  }

  /** Changes parameters with no step in the browser's history, as typing should. @param {Params} params */
  amend(params) {
    history.replaceState(null, '', this.route.with(params));
    this.route = new Route(location.hash);
    this.redraw();
  }

  /** Gives the width of the element whose `data-measure` is name, or 0 before it is first drawn. @param {string} name */
  width(name) {
    return this.#widths[name] ?? 0;
  }

  /** Measures those elements, and reports whether any has changed. @param {Element} root */
  measure(root) {
    const before = this.#widths;
    const elements = [...root.querySelectorAll('[data-measure]')];
    this.#widths = Object.fromEntries(elements.map((e) => [e.getAttribute('data-measure'), e.clientWidth]));
    return Object.keys(this.#widths).some((name) => this.#widths[name] !== before[name]);
  }
}
