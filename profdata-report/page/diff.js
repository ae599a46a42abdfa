// What only a diff has: two sides, and a filter for what is new or gone.

/**
 * @param {number} base
 * @param {number} head
 */
function relativeChange(base, head) {
  if (base === head) return "0%";
  if (base === 0 || head === 0) return base ? "gone" : "new";
  return (head > base ? "+" : "") + percent(head - base, Math.abs(base));
}

/**
 * Base, head and change as they were measured, from the values in a graph.
 * @param {Section} section
 * @param {number} scaledBase
 * @param {number} head
 */
function spellChange({ comparison, metrics: [measure] }, scaledBase, head) {
  // What was scaled is a whole number of steps.
  const base = comparison?.baseScale ? Math.round(scaledBase / comparison.baseScale) : scaledBase;
  const delta = base && head && base !== head ? spell(measure, head - base) + ", " : "";
  const change = `${delta && head > base ? "+" : ""}${delta}${relativeChange(base, head)}`;
  const suffix = comparison?.isPerRun ? " per run" : "";
  return `${spell(measure, base)} → ${spell(measure, head)}${suffix} (${change})`;
}

/**
 * What tells whether a base and a head pass the filter, or null if all do.
 * @param {Section} section
 * @returns {((base: number, head: number) => boolean) | null}
 */
function changeFilter(section) {
  const only = section.comparison && state.get("only");
  if (only !== "new" && only !== "gone") return null;
  return (base, head) => relativeChange(base, head) === only;
}

/**
 * The filter for a table's rows, or none if all pass.
 * @param {Table} table
 */
function rowFilter({ only }) {
  const at = ["new", "gone"].indexOf(state.get("only") ?? "");
  const rows = new Set(only?.[at]);
  return only && at >= 0 ? (/** @type {number} */ row) => rows.has(row) : undefined;
}

/**
 * A graph's widths, narrowed to the stacks that pass the filter.
 * @param {Section} section
 * @param {Tree} tree
 * @param {FlameColumns} view
 */
function filteredWidths(section, { columns, parents }, [width, head, base]) {
  const [passes, all] = [changeFilter(section), columns[width][1]];
  if (!passes || base === null) return all;
  const widths = all.map(() => 0);
  for (let node = all.length - 1; node > 0; node--) {
    if (passes(at(columns[base], node), at(columns[head], node))) widths[node] = all[node];
    widths[parents[node]] += widths[node];
  }
  return widths;
}

function changeSwitch() {
  const choices = Object.entries({ All: "", New: "new", Gone: "gone" });
  const current = state.get("only") ?? "";
  return segments(
    "Changes to show",
    choices.map(([label, only]) =>
      button(`only-${only}`, label, () => go({ only, zoom: "" }), only === current),
    ),
  );
}

/**
 * A function's values as measured, where its table has shares.
 * @param {Section} section
 * @param {Table} table
 * @param {number} row
 */
function measuredValues(section, { columns }, row) {
  const { flame, comparison } = section;
  if (!flame?.views[0] || !comparison?.baseScale || row < 0) return [];
  const total = Math.abs(at(flame.topDown.columns[flame.views[0][1]], 0));
  const value = (/** @type {number} */ column) => total * at(columns[column].values, row);
  // Self and inclusive values have three columns each: base, head and change.
  return ["self", "inclusive"].map((name, index) => {
    const change = spellChange(section, value(3 * index), Math.round(value(3 * index + 1)));
    return element("p", "measured", `${name} ${change}`);
  });
}
