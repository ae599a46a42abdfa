// Ranges of line numbers.

/** @type {(line: number) => LineRange} */
const singleLine = (line) => [line, line];

/** @type {(run: [number, number, string]) => LineRange} */
const toRange = ([first, last]) => [first, last];

/**
 * Sorts ranges, and joins those that touch.
 * @param {LineRange[]} ranges
 */
function joinRanges(ranges) {
  /** @type {LineRange[]} */
  const joined = [];
  for (const [first, last] of ranges.toSorted((a, b) => a[0] - b[0])) {
    const before = joined.at(-1);
    if (before && first <= before[1] + 1) before[1] = Math.max(before[1], last);
    else joined.push([first, last]);
  }
  return joined;
}

/**
 * The position of the first of some ranges in order that does not end before a line.
 * @param {[number, number, ...unknown[]][]} ranges
 * @param {number} line
 */
function firstReaching(ranges, line) {
  let [low, high] = [0, ranges.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (ranges[middle][1] < line) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * @template {[number, number, ...unknown[]]} Range
 * @param {Range[]} ranges
 * @param {number} line
 */
function rangeAt(ranges, line) {
  const range = ranges.at(firstReaching(ranges, line));
  return range && range[0] <= line ? range : undefined;
}

/**
 * The values of each key.
 * @template Key, Value
 * @param {[Key, Value][]} entries
 */
function gathered(entries) {
  /** @type {Map<Key, Value[]>} */
  const values = new Map();
  for (const [key, value] of entries) values.get(key)?.push(value) ?? values.set(key, [value]);
  return values;
}
