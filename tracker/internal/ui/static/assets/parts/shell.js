// What surrounds every page: where one is, and whether what is shown is live.

import { Refusal } from '../api.js';
import { h } from '../lib/dom.js';
import { ago, moment } from '../lib/format.js';
import { otherTheme, switchTheme } from '../lib/theme.js';
import { badge, notice, sentence } from './basics.js';
import { icon } from './icons.js';

/**
 * @import { Child } from '../lib/dom.js'
 * @import { Feed } from '../lib/feeds.js'
 * @import { Page } from '../page.js'
 *
 * @typedef {object} Content
 * @property {string} title
 * @property {string} [verdict] joins the title while the page is kept fresh
 * @property {Child[]} trail from the list of topologies to this page
 * @property {Feed<{time: string}>} feed that the page stands on
 * @property {boolean} [stale] the tracker answers, but with old figures
 * @property {Child} body
 */

/** Milliseconds without an answer, after which a page no longer passes for live. */
const PATIENCE = 8000;

/** Reports whether a feed has a value that cannot be taken for the present. @param {Feed<unknown>} feed */
export const isCutOff = ({ value, error, at }) => value !== undefined && (error !== undefined || Date.now() - at > PATIENCE);

/** @param {Page} page @param {Content} content */
export function shell(page, { trail, feed, stale, body }) {
  const old = stale || isCutOff(feed);
  const zone = new Intl.DateTimeFormat().resolvedOptions().timeZone;
  return [
    h('button.skip', { onclick: () => document.querySelector('main')?.focus() }, 'Skip to the content'),
    h('header.masthead', {},
      h('nav.trail', { 'aria-label': 'Breadcrumbs' },
        h('a.brand', { href: '#/' }, h('img', { src: 'assets/egret.svg', alt: '', width: 24, height: 24 }), 'Egret'),
        trail),
      old ? badge({ text: 'Stale', icon: 'warning', tone: 'warning' }) : feed.value && h('span.live', {}, 'Live'),
      h('button.plain', {
        title: `Switch to the ${otherTheme()} theme`, 'aria-label': `Switch to the ${otherTheme()} theme`,
        onclick: () => {
          switchTheme();
          page.redraw();
        },
      }, icon('theme'))),
    h('main', { tabindex: -1, class: old ? 'stale' : undefined }, cutOffNotice(page, feed), body),
    h('footer', {}, `Read-only. Times are in ${zone}.`),
  ];
}

/** @param {Page} page @param {Feed<{time: string}>} feed */
function cutOffNotice({ now }, feed) {
  if (!feed.value || !isCutOff(feed)) return false;
  const since = Date.parse(feed.value.time);
  const cause = feed.error instanceof Refusal ? feed.error.message : 'the tracker does not answer';
  return notice('warning', 'This page is not live:', sentence(cause),
    ` It shows how things stood at ${moment(since, now)}, ${ago(since, now)}, and keeps trying.`);
}
