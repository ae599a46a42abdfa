// Tables that sort and filter.

const FIRST_ROWS = 100;

/**
 * A row's name as the terminal prints it.
 * @param {Table} table
 * @param {number} row
 */
function rowName({ keys, separator }, row) {
  const named = keys.slice(0, separator === "" ? 1 : 2).map(([, names]) => page.names[names[row]]);
  return named.filter(Boolean).join(separator);
}

/** @param {Column} column */
const isChange = (column) => column.bar === "change" || column.bar === "gain";

/**
 * What the terms in some headings mean.
 * @param {string[]} headings
 */
function explanation(headings) {
  if (!headings.some((heading) => heading.startsWith("inclusive"))) return null;
  return "Self is the cost of the code itself. Inclusive adds all that it calls.";
}

/**
 * A heading that sorts by its column, or reverses the order if it does already.
 * @param {string} id
 * @param {string} text
 * @param {string} className
 * @param {[column: string, sort: string]} order A sort is a column, after `-` if it descends.
 * @param {boolean} beginsDescending
 * @param {string} key Where the state keeps the sort.
 */
function sortHeading(id, text, className, [column, sort], beginsDescending, key = "sort") {
  const descends = sort === column || (beginsDescending && sort !== `-${column}`);
  const cell = element(
    "th",
    className,
    button(id, text, () => go({ [key]: (descends ? "-" : "") + column })),
  );
  if (sort === column) cell.ariaSort = "ascending";
  if (sort === `-${column}`) cell.ariaSort = "descending";
  return cell;
}

/**
 * @param {Table} table
 * @param {number} metric
 * @param {TableOptions} options
 */
function tableView(
  table,
  metric,
  { onlyMetric = false, choose, chosen, keeps, beside, place, extra } = {},
) {
  const columns = table.columns.filter(
    (column) => !onlyMetric || (column.metric ?? metric) === metric,
  );
  const leading = columns.findIndex((column) => column.metric === metric);
  /** A column's position or, after the columns, a key's; with `-` for descending. */
  const sort = state.get("sort") ?? (leading < 0 ? "" : `-${leading}`);
  const [sortedBy, direction] = [
    sort ? parseInt(sort.replace("-", "")) : -1,
    sort[0] === "-" ? -1 : 1,
  ];

  const matches = searchPattern();
  const nameOf = (/** @type {number[]} */ names, /** @type {number} */ row) =>
    page.names[names[row]];
  let rows = Array.from(table.keys[0]?.[1] ?? [], (_, row) => row);
  if (keeps) rows = rows.filter(keeps);
  if (matches) {
    const parts = (/** @type {number} */ row) => table.keys.map(([, names]) => nameOf(names, row));
    rows = rows.filter((row) => matches(rowName(table, row), ...parts(row), place?.(row) ?? ""));
  }
  const [values, names] = [
    columns[sortedBy]?.values[1],
    table.keys[sortedBy - columns.length]?.[1],
  ];
  if (values) rows.sort((a, b) => direction * (values[a] - values[b]));
  if (names) {
    // Line 9 comes before line 10.
    const { compare } = new Intl.Collator("en", { numeric: true });
    rows.sort((a, b) => direction * compare(nameOf(names, a), nameOf(names, b)));
  }

  /** @type {(text: string, index: number, className: string) => HTMLElement} */
  const heading = (text, index, className) =>
    sortHeading(
      `sort-${table.title}-${index}`,
      text,
      className,
      [String(index), sort],
      index < columns.length,
    );
  const line = (/** @type {number} */ row) => {
    const keys = table.keys.map(([, names], part) => {
      const name = element("bdi", "", nameOf(names, row));
      return element(
        "td",
        "name",
        choose && part === 0 ? button(`row-${row}`, name, () => choose(row)) : name,
        part === 0 && !!beside && beside(row),
      );
    });
    const cells = columns.map((column) =>
      valueCell(column, row, (column.metric ?? metric) === metric),
    );
    return element(
      "tr",
      row === chosen ? "chosen target" : "",
      ...keys,
      ...cells,
      !!extra && extra.cell(row),
    );
  };

  const shown = Math.max(FIRST_ROWS, Number(state.get("rows")) || 0);
  const headings = [
    ...table.keys.map(([text], part) => heading(text, columns.length + part, "name")),
    ...columns.map((column, index) => heading(column.heading, index, "")),
    !!extra && element("th", "name", extra.heading),
  ];
  const body = element("tbody");
  for (const row of rows.slice(0, shown)) body.append(line(row));
  const more = `Show more (${(rows.length - shown).toLocaleString("en")} left)`;
  return element(
    "div",
    "table",
    note(explanation(columns.map((column) => column.heading))),
    oneTabStop(element("table", "", element("thead", "", element("tr", "", ...headings)), body)),
    rows.length === 0 && note(matches || keeps ? "No row matches." : "There are no rows."),
    rows.length > shown && button(`more-${table.title}`, more, () => go({ rows: shown * 4 }, true)),
    note(table.note),
  );
}

/**
 * @param {Column} column
 * @param {number} row
 * @param {boolean} isLeading Only the chosen metric gets bars.
 */
function valueCell(column, row, isLeading) {
  const value = at(column.values, row);
  const cell = element("td", "", element("span", "value", column.texts[row]));
  if (column.bar === "none" || !isLeading) return cell;
  if (column.bar === "share") cell.append(element("span", "share", percent(value, column.whole)));
  const isWorse = value > 0 === (column.bar === "change");
  const color = isChange(column) ? (isWorse ? "worse" : "better") : value < 0 ? "better" : "";
  cell.append(bar(value / column.whole, color));
  return cell;
}
