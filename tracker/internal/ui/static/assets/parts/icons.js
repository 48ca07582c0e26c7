// Each meaning has a shape of its own, so that none rests on colour.

import { h } from '../lib/dom.js';

const RING = 'M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5z';

const PATHS = {
  good: `${RING}M5.3 8.2l1.9 1.9l3.5-3.9`,
  warning: 'M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01',
  bad: 'M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65h-5.2l-3.65-3.65v-5.2zM5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4',
  unknown: `${RING}M6.2 6.4a1.8 1.8 0 1 1 2.7 1.5q-.9.5-.9 1.3M8 11.3v.01`,
  waiting: `${RING}M8 4.7v3.5l2.2 1.4`,
  paused: `${RING}M6.5 5.8v4.4M9.5 5.8v4.4`,
  level: `${RING}M5.3 8h5.4`,
  note: `${RING}M8 7.5v3.5M8 5.1v.01`,
  bottleneck: 'M1.5 3h3l3.5 3.5h6.5M1.5 13h3l3.5-3.5h6.5',
  flowing: 'M1.5 4.5h13M1.5 11.5h13M6 8h4',
  up: 'M8 13.5v-11M3.5 7l4.5-4.5l4.5 4.5',
  down: 'M8 2.5v11M3.5 9l4.5 4.5l4.5-4.5',
  move: 'M2.5 5h11l-3-3M13.5 11h-11l3 3',
  undo: 'M5.5 2.5l-3 3l3 3M2.5 5.5h7a4 4 0 0 1 0 8h-4',
  person: 'M8 2a2.75 2.75 0 1 0 0 5.5a2.75 2.75 0 0 0 0-5.5zM2.75 14a5.25 4.25 0 0 1 10.5 0',
  chevron: 'M6 3.5l4.5 4.5l-4.5 4.5',
  theme: `${RING}M8 1.75v12.5M8 5h5.4M8 8h6.2M8 11h5.4`,
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export const icon = (name) => h('svg.icon', { class: `icon-${name}`, viewBox: '0 0 16 16', 'aria-hidden': 'true' }, h('path', { d: PATHS[name] }));
