// The small pieces that all pages are made of.

import { h } from '../lib/dom.js';
import { icon } from './icons.js';

/**
 * @import { Child, Children } from '../lib/dom.js'
 * @import { Feed } from '../lib/feeds.js'
 * @import { Page } from '../page.js'
 * @import { IconName } from './icons.js'
 *
 * @typedef {{text: string, icon: IconName, tone: 'good' | 'warning' | 'bad' | 'pressed' | 'active' | 'quiet'}} Verdict
 */

/** @param {Verdict} verdict */
export const badge = (verdict) => h('span.badge', { class: verdict.tone }, icon(verdict.icon), h('span', {}, verdict.text));

/** @param {Child} title @param {Child} aside goes opposite the title @param {Children} children */
export function card(title, aside, ...children) {
  return h('section.card', {}, h('header', {}, h('h2', {}, title), aside && h('div.aside', {}, aside)), children);
}

/** Says why there is nothing to show. @param {Children} children */
export const empty = (...children) => h('p.empty', {}, children);

/** @param {'warning' | 'bad'} tone @param {string} lead @param {Children} children */
export function notice(tone, lead, ...children) {
  return h('div.notice', { class: tone }, icon(tone), h('p', {}, h('strong', { role: 'alert' }, lead), ' ', children));
}

/** Ends text as a sentence. Its first letter stays as it is, since that may begin a name. @param {string} text */
export const sentence = (text) => (/[.?!]$/.test(text) ? text : `${text}.`);

/**
 * Shows a feed's value, and its error if it has one.
 * @template T
 * @param {Feed<T>} feed @param {(value: T) => Child} show @returns {Child}
 */
export function loaded({ value, error }, show) {
  return [
    error && notice('warning', value === undefined ? 'Not available:' : 'Not up to date:', sentence(error.message)),
    value === undefined ? !error && h('p.empty', { 'aria-busy': 'true' }, 'Loading…') : show(value),
  ];
}

/** Lists names with their values, leaving out those without one. @param {string} kind @param {[string, Child][]} pairs */
export function terms(kind, pairs) {
  const given = pairs.filter(([, value]) => value || value === 0);
  return h('dl', { class: kind }, given.map(([name, value]) => h('div', { key: name }, h('dt', {}, name), h('dd', {}, value))));
}

/** Shows text as it is, in a box that the keyboard can scroll. @param {string} label @param {Children} children */
export const verbatim = (label, ...children) => h('pre', { tabindex: 0, role: 'group', 'aria-label': label }, children);

/**
 * Links to this page with each value of one parameter.
 * @param {Page} page @param {string} param @param {[value: string, text: Child][]} options @param {string} chosen
 */
export function choices(page, param, options, chosen) {
  return h('nav.choices', { 'aria-label': param }, options.map(([value, text]) =>
    h('a', { href: page.route.with({ [param]: value }), 'aria-current': value === chosen && 'true' }, text)));
}

/** A box for the parameter `filter`. @param {Page} page @param {string} label */
export function filterBox(page, label) {
  return h('label.filter', {},
    h('input', {
      type: 'search', name: 'filter', placeholder: label, 'aria-label': label, 'data-search': true,
      autocomplete: 'off', spellcheck: 'false', value: page.route.params.filter ?? '',
      oninput: (/** @type {{target: HTMLInputElement}} */ { target }) => page.amend({ filter: target.value }),
    }),
    h('kbd', { 'aria-hidden': 'true' }, '/'));
}

/** Reports whether a text has each word of the parameter `filter`. @param {Page} page @param {string} text */
export function passesFilter(page, text) {
  return (page.route.params.filter ?? '').toLowerCase().split(/\s+/).every((word) => text.toLowerCase().includes(word));
}
