// The function table, and the callers and callees of the chosen function.

const MOST_NEIGHBOURS = 25;

/**
 * @param {Section} section
 * @param {Flame} flame
 * @param {number} metric
 */
function functionsView(section, flame, metric) {
  const names = section.tables[0].keys[0]?.[1] ?? [];
  const chosen = page.names.indexOf(state.get("fn") ?? "\0");
  const choose = (/** @type {number} */ row) => go({ fn: page.names[names[row]] });
  const table = tableView(section.tables[0], metric, {
    onlyMetric: true,
    choose,
    chosen: names.indexOf(chosen),
  });
  const view = flame.views[metric];
  if (chosen < 0 || !view) return table;

  const [{ callers, callees, columns, note: leftOut }, measure] = [
    flame.calls,
    section.metrics[metric],
  ];
  /** @type {(title: string, own: number[], other: number[]) => HTMLElement} */
  const list = (title, own, other) => {
    const widths = columns[view[0]][1];
    const calls = own.flatMap((name, call) => (name === chosen && widths[call] ? [call] : []));
    calls.sort((a, b) => widths[b] - widths[a]);
    const rows = calls.slice(0, MOST_NEIGHBOURS).map((call) => {
      const name = page.names[other[call]];
      const values = [view[2], view[1]].flatMap((column) =>
        column === null ? [] : at(columns[column], call),
      );
      const text = element(
        "span",
        "value",
        values.map((value) => spell(measure, value)).join(" → "),
      );
      const link = button(`${title}-${call}`, element("bdi", "", name), () => go({ fn: name }));
      return element(
        "tr",
        "",
        element("td", "name", link),
        element("td", "", text, bar(widths[call] / widths[calls[0]])),
      );
    });
    const rest = calls.length > rows.length ? `and ${calls.length - rows.length} more` : null;
    return element(
      "div",
      title.toLowerCase(),
      element("h3", "", title),
      element("table", "", ...rows),
      note(rows.length ? rest : "none"),
    );
  };
  const hasRuns = section.runs?.series.some((series) => series.name === chosen);
  const panel = element(
    "aside",
    "",
    element("h2", "", element("bdi", "", page.names[chosen])),
    !!hasRuns && button("spread", "Spread over the runs", () => go({ view: "runs" })),
    button("close", "Close", () => go({ fn: "" })),
    list("Callers", callees, callers),
    list("Callees", callers, callees),
    note(leftOut),
  );
  return element("div", "split", table, panel);
}
