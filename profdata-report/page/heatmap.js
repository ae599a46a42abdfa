// Opcode pairs as a grid.

const MOST_OPCODES = 48;

/**
 * @param {Table} table
 * @param {number} metric
 */
function heatMapView(table, metric) {
  const [firsts, nexts] = [table.keys[0]?.[1], table.keys[1]?.[1]];
  const column = table.columns.find((each) => each.metric === metric);
  if (!firsts?.length || !nexts || !column?.whole) return note("No pair of opcodes was counted.");
  const counts = column.values[1];
  /** @type {Map<number, number>} */
  const weights = new Map();
  counts.forEach((count, row) => {
    for (const name of [firsts[row], nexts[row]])
      weights.set(name, (weights.get(name) ?? 0) + count);
  });
  const opcodes = [...weights]
    .sort((a, b) => b[1] - a[1])
    .slice(0, MOST_OPCODES)
    .map(([name]) => name);
  const rows = new Map(firsts.map((first, row) => [`${first} ${nexts[row]}`, row]));
  const largest = counts.reduce((a, b) => Math.max(a, b), 1);

  /** @type {(first: number, next: number) => HTMLElement} */
  const cell = (first, next) => {
    const row = rows.get(`${first} ${next}`);
    if (row === undefined) return element("td");
    const share = (100 * at(column.values, row)) / column.whole;
    const made = element("td", "hot", share >= 0.05 ? share.toFixed(share < 9.95 ? 1 : 0) : "·");
    made.title = `${page.names[first]} → ${page.names[next]}: ${column.texts[row]}`;
    made.style.setProperty(
      "--strength",
      `${8 + 92 * Math.sqrt(Math.max(0, counts[row]) / largest)}%`,
    );
    return made;
  };
  const label = (/** @type {number} */ name) =>
    element("th", "", element("bdi", "", page.names[name]));
  const matches = searchPattern() ?? (() => true);
  const lines = opcodes.filter((first) =>
    opcodes.some((next) => {
      const row = rows.get(`${first} ${next}`);
      return matches(page.names[first]) || (row !== undefined && matches(rowName(table, row)));
    }),
  );
  if (!lines.length) return note("No opcode matches.");
  const grid = element(
    "table",
    "heat",
    element("thead", "", element("tr", "", element("td"), ...opcodes.map(label))),
    element(
      "tbody",
      "",
      ...lines.map((first) =>
        element("tr", "", label(first), ...opcodes.map((next) => cell(first, next))),
      ),
    ),
  );
  const rest = weights.size - opcodes.length;
  const scroller = Object.assign(element("section", "table", grid), {
    tabIndex: 0,
    ariaLabel: "Opcode pairs",
  });
  return element(
    "div",
    "",
    scroller,
    note(
      "Each cell is the percentage of all pairs in which its row's opcode is followed by its column's.",
    ),
    note(rest ? `Left out: the ${rest} least used opcodes, which are in the table.` : null),
  );
}
