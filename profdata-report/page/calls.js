// The function table, and the callers and callees of the chosen function.

const FIRST_NEIGHBOURS = 25;

/**
 * A call tree's table of functions or of value types.
 * @param {Section} section
 * @param {Table} table
 * @param {number} metric
 */
function functionsView(section, table, metric) {
  const names = table.keys[0]?.[1] ?? [];
  const chosen = page.names.indexOf(state.get("fn") ?? "\0");
  const list = tableView(table, metric, {
    onlyMetric: true,
    choose: (row) => go({ fn: page.names[names[row]], all: "" }),
    chosen: names.indexOf(chosen),
    keeps: rowFilter(table),
    beside: (row) => placeLink(section, names[row], `place-${row}`),
    place: (row) => placeTextOf(section, names[row]),
  });
  const view = section.flame?.views[metric];
  if (chosen < 0 || !section.flame || !view) return list;
  const place = placeTextOf(section, chosen);
  const close = button("close", "Close", () => {
    go({ fn: "", all: "" });
    document.getElementById(`row-${names.indexOf(chosen)}`)?.focus();
  });
  const frames = button("frames", "In the flame graph", () =>
    go({ view: "flame", frames: 1, match: 0 }),
  );
  const panel = element(
    "aside",
    "",
    element("h2", "", element("bdi", "", page.names[chosen])),
    place && element("p", "place", element("bdi", "", place)),
    ownCosts(table, metric, names.indexOf(chosen)),
    ...measuredValues(section, table, names.indexOf(chosen)),
    element("div", "links", frames, ...functionLinks(section, chosen), close),
    ...callLists(section, metric, chosen),
  );
  panel.ariaLabel = "Callers and callees";
  return element("div", "split", list, panel);
}

/**
 * A function's self and inclusive values, or their changes.
 * @param {Table} table
 * @param {number} metric
 * @param {number} row
 */
function ownCosts({ columns }, metric, row) {
  const figures = columns
    .filter((column) => column.metric === metric || isChange(column))
    .map((column) => {
      const share =
        !isChange(column) &&
        element("span", "note", ` ${percent(at(column.values, row), column.whole)}`);
      return element(
        "div",
        "",
        element("dt", "", column.heading),
        element("dd", "", column.texts[row], share),
      );
    });
  return row >= 0 && element("dl", "", ...figures);
}

/**
 * The callers, the callees and the allocated types of a function, and a note.
 * @param {Section} section
 * @param {number} metric
 * @param {number} chosen
 */
function callLists(section, metric, chosen) {
  const view = section.flame?.views[metric];
  if (!section.flame || !view) return [];
  const { callers, callees, columns, note: leftOut } = section.flame.calls;
  const inclusive = section.tables.flatMap(({ keys, columns: all }) => {
    const [row, column] = [
      keys[0]?.[1].indexOf(chosen),
      all.findLast((each) => each.metric === metric),
    ];
    return column && row >= 0 ? [at(column.values, row)] : [];
  })[0];
  const changeOf = (/** @type {number} */ call) =>
    at(columns[view[1]], call) - at(columns[view[2] ?? view[1]], call);
  const widths = columns[view[0]][1];
  const spellCall = (/** @type {number} */ call) =>
    view[2] === null
      ? spell(section.metrics[metric], at(columns[view[1]], call))
      : spellChange(section, at(columns[view[2]], call), at(columns[view[1]], call));
  const opened = state.get("all")?.split(",") ?? [];
  const types = new Set(section.places.types);
  const listOf = (/** @type {number} */ name) => (types.has(name) ? "types" : "table");

  /** @type {(title: string, own: number[], other: number[], ofTypes?: boolean) => Child} */
  const list = (title, own, other, ofTypes = false) => {
    const id = title.toLowerCase();
    const calls = own.flatMap((name, call) =>
      name === chosen && widths[call] && types.has(other[call]) === ofTypes ? [call] : [],
    );
    if (ofTypes && !calls.length) return null;
    const size = (/** @type {number} */ call) => (view[2] === null ? widths[call] : changeOf(call));
    calls.sort((a, b) => Math.abs(size(b)) - Math.abs(size(a)));
    const rows = calls.slice(0, opened.includes(id) ? undefined : FIRST_NEIGHBOURS).map((call) => {
      const fn = page.names[other[call]];
      const link = button(`${id}-${call}`, element("bdi", "", fn), () =>
        go({ view: listOf(other[call]), fn, all: "" }),
      );
      const share =
        !!inclusive && element("span", "share", percent(at(columns[view[1]], call), inclusive));
      const tone = view[2] === null ? "" : size(call) > 0 ? "worse" : "better";
      const value = element("span", "value", spellCall(call));
      return element(
        "tr",
        "",
        element("td", "name", link, placeLink(section, other[call], `${id}-place-${call}`)),
        element("td", "", value, share, bar(size(call) / (inclusive || size(calls[0])), tone)),
      );
    });
    const openAll = () => {
      go({ all: [...opened, id].join() });
      document.getElementById(`${id}-${calls[FIRST_NEIGHBOURS]}`)?.focus();
    };
    const rest = calls.length - rows.length;
    return element(
      "div",
      id,
      element("h3", "", title),
      rows.length ? oneTabStop(element("table", "", element("tbody", "", ...rows))) : note("none"),
      rest > 0 && button(`all-${id}`, `and ${rest.toLocaleString("en")} more`, openAll),
    );
  };
  return [
    list("Callers", callees, callers),
    !types.has(chosen) && list("Callees", callers, callees),
    list("Allocates", callers, callees, true),
    note(leftOut),
  ];
}

addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && target !== searchBox) document.getElementById("close")?.click();
});
