// Draws the page that the URL names, again whenever anything changes, and looks after focus and scrolling.

import { patch } from './lib/dom.js';
import { Route } from './lib/route.js';
import { restoreTheme } from './lib/theme.js';
import { Page } from './page.js';
import { listPage } from './pages/list.js';
import { topologyPage } from './pages/topology.js';
import { shell } from './parts/shell.js';

const root = /** @type {HTMLElement} */ (document.getElementById('app'));
const page = new Page(redraw);
let scheduled = false;
/** The title without its verdict, which a hidden tab could not keep true. */
let lastingTitle = document.title;
/** Whether the element that the URL points at, marked `data-target`, has yet to be shown. It may wait for its data. */
let seeking = true;

function redraw() {
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    draw();
    if (page.measure(root)) draw(); // before the browser paints, so that no figure is seen at the wrong size
    if (seeking) seek();
    page.feeds.sweep();
    page.feeds.refresh();
  });
}

function draw() {
  const content = page.route.path.length === 0 ? listPage(page) : topologyPage(page);
  lastingTitle = `${content.title} · Egret`;
  document.title = content.verdict ? `${content.title}: ${content.verdict} · Egret` : lastingTitle;
  patch(root, shell(page, content));
}

function seek() {
  const target = root.querySelector('[data-target]');
  if (!(target instanceof HTMLElement)) return;
  seeking = false;
  target.scrollIntoView({ block: 'center' });
  target.focus({ preventScroll: true });
}

addEventListener('hashchange', () => {
  const before = page.route;
  page.route = new Route(location.hash);
  const moved = before.path.join('/') !== page.route.path.join('/');
  seeking = moved || before.params.decision !== page.route.params.decision;
  if (moved) {
    page.notes = {};
    scrollTo(0, 0);
    // The link that was followed is about to go, unless it is a tab.
    if (!document.activeElement?.closest('.tabs')) root.querySelector('main')?.focus({ preventScroll: true });
  }
  redraw();
});

addEventListener('keydown', (event) => {
  const search = root.querySelector('[data-search]');
  if (event.key === '/' && search instanceof HTMLElement && event.target !== search && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
  }
});

document.addEventListener('visibilitychange', () => {
  if (document.hidden) document.title = lastingTitle;
});

addEventListener('resize', redraw);
restoreTheme();
// A hidden tab gets no animation frames, so it neither draws nor loads.
setInterval(redraw, 1000);
redraw();
