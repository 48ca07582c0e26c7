// Chooses round values for the axes of charts.

/**
 * Gives round values, evenly spaced, that take in low and high.
 * @param {number} low @param {number} high @param {number} [base] 1024 for bytes
 */
export function valueTicks(low, high, base = 10) {
  const rough = (high - low) / 3;
  const unit = base ** Math.floor(Math.log(rough) / Math.log(base));
  const step = unit * ([1, 2, 5, 10, 20, 50, 100, 200, 500].find((n) => n * unit >= rough) ?? base);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

/** Gives ticks for seconds that are whole in the largest unit that they reach. @param {number} low @param {number} high */
export function durationTicks(low, high) {
  const unit = [86_400, 3600, 60].find((seconds) => high > seconds);
  return unit ? valueTicks(low / unit, Math.max(high / unit, 2)).map((n) => n * unit) : valueTicks(low, high);
}

/**
 * Gives at most about count round times of the local clock between two.
 * @param {number} from @param {number} to @param {number} count
 */
export function timeTicks(from, to, count) {
  const steps = [10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600].map((seconds) => seconds * 1000);
  const step = steps.find((ms) => (to - from) / ms <= count) ?? 7_200_000;
  const offset = new Date(from).getTimezoneOffset() * 60_000;
  const first = Math.ceil((from - offset) / step) * step + offset;
  return Array.from({ length: Math.floor((to - first) / step) + 1 }, (_, i) => first + i * step);
}
