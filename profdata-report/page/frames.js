// How a frame looks: its colour, its label, and the legend.

const CHARACTER_PIXELS = 7.3;

/** @param {number} name */
const tailOf = (name) => page.tails.slice(3 * name, 3 * name + 3);

/** For each name that is not the project's own code, its position in the palette. */
const originsByName = memoized(
  (/** @type {Section["places"]} */ { origins }) =>
    new Map(origins.flatMap((names, index) => names.map((name) => [name, index + 1]))),
);

/**
 * @param {Color} from
 * @param {Color} to
 * @param {number} part
 */
function mixed(from, to, part) {
  return from.map((value, index) => Math.round(value + (to[index] - value) * part));
}

/** The colour of what is neither a function nor a change. */
function neutralColor() {
  return isDark() ? [200, 207, 216] : page.palette.neutral.color;
}

/**
 * By the strength of the change in a diff, and otherwise by whose code it is.
 * @param {Section} section
 * @param {number} name
 * @param {number} value
 * @param {number | null} base
 */
function frameColor(section, name, value, base) {
  const { origins, grew, shrank } = page.palette;
  if (base !== null) {
    const change = value === base ? 0 : Math.min(1, Math.abs((value - base) / base));
    return mixed(neutralColor(), (value > base ? grew : shrank).color, Math.sqrt(change));
  }
  if (value < 0) return shrank.color;
  // Three shades keep neighbours apart.
  const { color } = origins[originsByName(section.places).get(name) ?? 0];
  return mixed(color, [255, 255, 255], 0.14 * (page.names[name].length % 3));
}

/**
 * The colours of a graph's frames, each with its meaning.
 * @param {Section} section
 * @param {Tree} tree
 */
function legend(section, tree) {
  const { origins, grew, shrank } = page.palette;
  const byName = originsByName(section.places);
  const used = new Set(tree.names.map((name) => byName.get(name) ?? (page.names[name] ? 0 : -1)));
  const swatches = section.comparison
    ? [grew, shrank]
    : origins.filter((_, index) => used.has(index));
  const keys = swatches.map(({ name, color }) => {
    const square = element("i");
    square.style.backgroundColor = `rgb(${color})`;
    return element("span", "key", square, name);
  });
  return element("span", "legend", ...keys);
}
