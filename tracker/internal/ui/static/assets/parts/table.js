// A table, which its headings sort by the parameter `sort`.

import { h } from '../lib/dom.js';
import { icon } from './icons.js';

/**
 * @import { Child } from '../lib/dom.js'
 * @import { Page } from '../page.js'
 */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} name
 * @property {(row: Row) => Child} cell
 * @property {string} [kind] classes: `number` aligns right, and `minor` is left out on a narrow screen
 * @property {(row: Row) => number} [rank] makes it sortable, with the greatest first
 */

/**
 * @template Row
 * @param {Page} page @param {Column<Row>[]} columns @param {Row[]} rows @param {(row: Row) => string | number} key
 */
export function table(page, columns, rows, key) {
  const sorted = columns.find(({ name, rank }) => rank && name.toLowerCase() === page.route.params.sort);
  const rank = sorted?.rank;
  /** @param {Column<Row>} column */
  const heading = (column) => h('th', { scope: 'col', class: column.kind, 'aria-sort': column === sorted && 'descending' },
    column.rank
      ? h('a', { href: page.route.with({ sort: column === sorted ? '' : column.name.toLowerCase() }) }, column.name, column === sorted && icon('down'))
      : column.name);
  return h('div.table', {}, h('table', {},
    h('thead', {}, h('tr', {}, columns.map(heading))),
    h('tbody', {}, (rank ? rows.toSorted((a, b) => rank(b) - rank(a)) : rows).map((row) =>
      h('tr', { key: key(row) }, columns.map(({ cell, kind }) => h('td', { class: kind }, cell(row))))))));
}
