// A section's summary, and the overview of a page that has several.

const FIRST_FACTS = 8;
const PREVIEW_ROWS = 5;

/**
 * A section's name in the URL and on its tab. Those of one mode differ in their metrics.
 * @param {Section} section
 */
function sectionName(section) {
  const same = page.sections.filter((each) => each.mode === section.mode);
  if (same.length === 1) return section.mode;
  const metricOf = (/** @type {Section} */ each) => each.metrics[each.defaultMetric]?.name;
  const isTelling = new Set(same.map(metricOf)).size === same.length;
  return `${section.mode} (${(isTelling && metricOf(section)) || same.indexOf(section) + 1})`;
}

/** @param {Section} section */
function openSection(section) {
  go({ mode: sectionName(section), view: "", metric: "", fn: "" });
}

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
 * The leading rows of a section's first table.
 * @param {Section} section
 */
function sectionPreview({ tables: [table], defaultMetric }) {
  if (!table?.keys.length) return null;
  const column =
    table.columns.find((each) => each.metric === defaultMetric || each.bar === "change") ??
    table.columns[0];
  if (!column) return null;
  const rows = table.keys[0][1].map((_, row) => row);
  if (column.metric !== null) rows.sort((a, b) => column.values[1][b] - column.values[1][a]);
  const lines = rows.slice(0, PREVIEW_ROWS).map((row) => {
    const name = table.keys.map(([, names]) => page.names[names[row]]).slice(0, 2);
    const key = element("td", "name", element("bdi", "", name.join(" ").trim()));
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
  const cards = page.sections.map((section) => {
    const name = sectionName(section);
    const open = button(`open-${name}`, name, () => openSection(section));
    return element(
      "div",
      "",
      element("h2", "", open),
      summaryCard(section),
      sectionPreview(section),
    );
  });
  return element("div", "groups", ...cards);
}
