// Writes numbers and times. What is unknown is a dash, and never zero.

/** @typedef {number | null | undefined} Amount */

export const UNKNOWN = '–';

const grouped = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const twoFigures = new Intl.NumberFormat('en', { maximumSignificantDigits: 2 });
const timeOfDay = new Intl.DateTimeFormat('en', { timeStyle: 'medium', hourCycle: 'h23' });
const dayOfYear = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric' });

/** @param {(n: number) => string} write @returns {(n: Amount) => string} */
const known = (write) => (n) => (typeof n === 'number' && Number.isFinite(n) ? write(n) : UNKNOWN);

export const number = known((n) => {
  const size = Math.abs(n);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return n.toExponential(1);
  return (size >= 10_000 ? short : size >= 10 ? grouped : twoFigures).format(n);
});

export const rate = known((n) => `${number(Math.round(n * 100) / 100)}/s`);

export const percent = known((share) => `${Math.round(share * 100)}%`);

export const cores = known((n) => n.toFixed(2));

export const bytes = known((n) => {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  return `${number(n / 1024 ** power)}\u00a0${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
});

/** Writes seconds in at most two units. */
export const duration = known((s) => {
  /** @param {number} n of the small unit @param {number} per @param {string} large @param {string} small */
  const two = (n, per, large, small) => `${Math.floor(n / per)}\u00a0${large}${n % per ? `\u00a0${n % per}\u00a0${small}` : ''}`;
  if (s < 0.0005) return '0\u00a0s';
  if (s < 0.9995) return `${Math.round(s * 1000)}\u00a0ms`;
  if (s < 59.5) return `${number(s)}\u00a0s`;
  if (s < 3600) return two(Math.round(s), 60, 'min', 's');
  if (s < 86_400) return two(Math.round(s / 60), 60, 'h', 'min');
  return two(Math.round(s / 3600), 24, 'd', 'h');
});

/** Writes the time since a moment. @param {number} time @param {number} now */
export function age(time, now) {
  const s = Math.max(0, Math.floor((now - time) / 1000));
  return duration(s < 60 ? s : s - (s % 60));
}

/** @param {number} time @param {number} now */
export const ago = (time, now) => (now - time < 1000 ? 'just now' : `${age(time, now)} ago`);

/** @param {number} time */
export const clock = (time) => timeOfDay.format(time);

/** @param {number} time */
export const day = (time) => dayOfYear.format(time);

/** Writes a time, with its day unless that is today. @param {number} time @param {number} now */
export const moment = (time, now) => (day(time) === day(now) ? clock(time) : `${day(time)}, ${clock(time)}`);

/** @param {number} n @param {string} noun */
export const counted = (n, noun) => `${grouped.format(n)} ${noun}${n === 1 ? '' : 's'}`;

/** Turns a name such as `slow_host` into "Slow host". @param {string} name */
export const words = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll('_', ' ');

/** Joins the first few of a list. @param {string[]} items @param {number} most */
export function few(items, most) {
  return items.length > most ? `${items.slice(0, most).join(', ')} and ${items.length - most} more` : items.join(', ');
}
