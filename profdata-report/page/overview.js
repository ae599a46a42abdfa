// A section's summary, and the overview of a page that has several.

const FIRST_FACTS = 8;
const PREVIEW_ROWS = 5;
const LEADING_ROWS = 3;

/** @param {Section} section */
function summaryCard(section) {
  const totals = section.totals.map(([name, value]) =>
    element("div", "", element("dt", "", name), element("dd", "", value)),
  );
  const facts = section.facts.map((fact) => element("bdi", "", fact));
  const rest = facts.splice(FIRST_FACTS);
  const more = element("summary", "note", `and ${rest.length} more`);
  return element(
    "div",
    "summary",
    element("dl", "", ...totals),
    element("p", "facts", ...facts),
    rest.length > 0 && element("details", "", more, element("p", "facts", ...rest)),
    ...section.notes.map((text) => element("p", "filter", text)),
  );
}

/**
 * The largest rows of a section's first table, or those that changed most, and their column.
 * @param {Section} section
 * @param {number} metric
 */
function leadingRows({ tables: [table] }, metric) {
  const column =
    table?.columns.find((each) => each.metric === metric || isChange(each)) ?? table?.columns[0];
  if (!column || !table.keys.length) return null;
  const rows = table.keys[0][1].map((_, row) => row);
  if (column.metric !== null) rows.sort((a, b) => column.values[1][b] - column.values[1][a]);
  return { table, column, rows };
}

/**
 * A section's answer in one line: its hottest functions, or those that changed most.
 * @param {Section} section
 * @param {number} metric
 */
function lead(section, metric) {
  const found = section.flame && leadingRows(section, metric);
  if (!found) return null;
  const { table, column } = found;
  const rows = found.rows.slice(0, LEADING_ROWS).filter((row) => column.values[1][row]);
  const links = rows.map((row) => {
    const name = table.keys[0][1][row];
    const label = element("bdi", "", fitted(page.names[name], tailOf(name), 36));
    const open = button(`lead-${row}`, label, () => go({ view: "table", fn: page.names[name] }));
    const figure = isChange(column)
      ? column.texts[row]
      : percent(at(column.values, row), column.whole);
    return element(
      "span",
      "",
      Object.assign(open, { title: page.names[name] }),
      element("b", "", figure),
    );
  });
  const what = section.comparison ? "Changed most" : "Hottest";
  return (
    links.length > 0 &&
    element("p", "lead", element("span", "note", `${what}, by own cost`), ...links)
  );
}

/** @param {Section} section */
function sectionPreview(section) {
  const found = leadingRows(section, section.defaultMetric);
  if (!found) return null;
  const { table, column, rows } = found;
  const lines = rows.slice(0, PREVIEW_ROWS).map((row) => {
    const key = element("td", "name", element("bdi", "", rowName(table, row)));
    return element("tr", "", key, valueCell(column, row, true));
  });
  const headings = [element("th", "name", table.keys[0][0]), element("th", "", column.heading)];
  return element(
    "table",
    "preview",
    element("thead", "", element("tr", "", ...headings)),
    element("tbody", "", ...lines),
  );
}

function overview() {
  const cards = tabbed.map((whole) => {
    const [id, section] = [sectionId(whole), selectedPart(whole)];
    return element(
      "div",
      "",
      element(
        "h2",
        "",
        button(`open-${id}`, sectionName(whole), () => openTab(id)),
      ),
      section === whole && unfilteredNotice(),
      summaryCard(section),
      sectionPreview(section),
    );
  });
  return element("div", "groups", ...cards);
}
