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
  });
  const view = section.flame?.views[metric];
  if (chosen < 0 || !section.flame || !view) return list;
  const place = placeTextOf(section, chosen);
  const close = button("close", "Close", () => go({ fn: "", all: "" }));
  const panel = element(
    "aside",
    "",
    element("h2", "", element("bdi", "", page.names[chosen])),
    place && element("p", "place", element("bdi", "", place)),
    ...measuredValues(section, table, names.indexOf(chosen)),
    element("div", "links", ...functionLinks(section, chosen), close),
    ...callLists(section, section.flame.calls, metric, view, chosen),
  );
  panel.ariaLabel = "Callers and callees";
  return element("div", "split", list, panel);
}

/**
 * @param {Section} section
 * @param {Flame["calls"]} calls
 * @param {number} metric
 * @param {FlameColumns} view
 * @param {number} chosen
 */
function callLists(section, { callers, callees, columns, note: leftOut }, metric, view, chosen) {
  const widths = columns[view[0]][1];
  const spellCall = (/** @type {number} */ call) =>
    view[2] === null
      ? spell(section.metrics[metric], at(columns[view[1]], call))
      : spellChange(section, at(columns[view[2]], call), at(columns[view[1]], call));
  const opened = state.get("all")?.split(",") ?? [];
  const types = new Set(section.places.types);

  /** @type {(title: string, own: number[], other: number[], ofTypes?: boolean) => Child} */
  const list = (title, own, other, ofTypes = false) => {
    const id = title.toLowerCase();
    const calls = own.flatMap((name, call) =>
      name === chosen && widths[call] && types.has(other[call]) === ofTypes ? [call] : [],
    );
    if (ofTypes && !calls.length) return null;
    calls.sort((a, b) => widths[b] - widths[a]);
    const rows = calls.slice(0, opened.includes(id) ? undefined : FIRST_NEIGHBOURS).map((call) => {
      const fn = page.names[other[call]];
      const link = button(`${id}-${call}`, element("bdi", "", fn), () => go({ fn, all: "" }));
      const value = element("span", "value", spellCall(call));
      return element(
        "tr",
        "",
        element("td", "name", link, placeLink(section, other[call], `${id}-place-${call}`)),
        element("td", "", value, bar(widths[call] / widths[calls[0]])),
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
