// What every view needs: the data, elements and numbers.
// The page's scripts are joined into one, so their top-level names are shared.

/** @type {Page} */
const page = JSON.parse(document.getElementById("data")?.textContent ?? "");

/**
 * Strings only ever become text nodes, so no name can be markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children) if (child) made.append(child);
  return made;
}

/**
 * A button that keeps the focus when the page is drawn again, by its id.
 * @param {string} id
 * @param {Child} label
 * @param {() => void} onClick
 * @param {boolean} [isPressed]
 */
function button(id, label, onClick, isPressed) {
  const made = Object.assign(element("button", "", label), { id, onclick: onClick });
  if (isPressed !== undefined) made.ariaPressed = String(isPressed);
  return made;
}

/** @param {string | null} text */
function note(text) {
  return text === null ? null : element("p", "note", text);
}

/**
 * @param {Numbers} numbers
 * @param {number} index
 */
function at([factor, values], index) {
  return factor * values[index];
}

/**
 * @param {number} part
 * @param {number} whole
 */
function percent(part, whole) {
  return whole ? `${((100 * part) / whole).toFixed(1)}%` : "-";
}

const THREE_DIGITS = { maximumSignificantDigits: 3 };
/** @type {Record<Measure["base"], [number, string][]>} */
const UNITS = {
  seconds: [
    [1, " s"],
    [1e-3, " ms"],
    [1e-6, " µs"],
    [1e-9, " ns"],
  ],
  bytes: [
    [2 ** 30, " GiB"],
    [2 ** 20, " MiB"],
    [2 ** 10, " KiB"],
    [1, " B"],
  ],
  "": [[1, ""]],
};

/**
 * Spells a value that the page worked out. Those in tables come already spelled.
 * @param {Measure} measure
 * @param {number} steps
 */
function spell(measure, steps) {
  const [amount, units] = [steps * measure.step, UNITS[measure.base]];
  const [size, name] =
    units.find(([size]) => Math.abs(amount) >= size * 0.9995) ?? units[units.length - 1];
  const scaled = amount / size;
  const digits = Math.abs(scaled) < 100 ? THREE_DIGITS : { maximumFractionDigits: 0 };
  return amount ? scaled.toLocaleString("en", digits) + name : "0";
}

/**
 * @param {number} fraction
 * @param {string} className
 */
function bar(fraction, className = "") {
  const filled = element("span", className);
  filled.style.width = `${100 * Math.min(1, Math.abs(fraction) || 0)}%`;
  return element("span", "bar", filled);
}

/**
 * A function of an object that is worked out once.
 * @template {object} Key
 * @template Value
 * @param {(key: Key) => Value} compute
 * @returns {(key: Key) => Value}
 */
function memoized(compute) {
  const known = new WeakMap();
  return (key) => (known.has(key) ? known : known.set(key, compute(key))).get(key);
}

/**
 * A label's value, or the start of a commit's hash.
 * @param {string} value
 */
function shortValue(value) {
  const text = element("bdi", "", /^[0-9a-f]{13,}$/.test(value) ? value.slice(0, 8) : value);
  return Object.assign(text, { title: value });
}
