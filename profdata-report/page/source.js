// The views of source, and the hottest lines.

const MOST_HOT_LINES = 2000;
const NO_PLACE = { file: "", line: "", unfold: "" };

/**
 * @param {Views} views
 * @param {Section} section
 * @param {number} metric
 */
function addSourceViews(views, section, metric) {
  const { files } = section;
  if (!files) return;
  if ("coverage" in files) {
    const { coverage } = files;
    const chosen = coverage.files.find((file) => file.source.path === state.get("file"));
    const draw = () => (chosen ? coveredFileView(coverage, chosen) : foldersView(coverage));
    views.set("files", [coverage.patchTotals ? "Changed files" : "Files", draw]);
    return;
  }
  const { costs } = files;
  const { table } = costs;
  if (costs.subjects.length)
    views.set("source", ["Source", () => costsView(section, costs, metric)]);
  if (table) {
    const choose = (/** @type {number} */ row) =>
      go(sourceOf(section, table.keys[0][1][row]) ?? {});
    views.set("files", ["Files", () => tableView(table, metric, { choose })]);
  }
}

/**
 * The change of state that opens the source of a function or a statement, if its lines are known.
 * @param {Section} section
 * @param {number} name
 * @returns {Changes | null}
 */
function sourceOf({ files }, name) {
  if (!files || !("costs" in files) || !subjectOf(files.costs, page.names[name])) return null;
  return { ...NO_PLACE, view: "source", fn: page.names[name] };
}

const subjectsByName = memoized((/** @type {Costs} */ { subjects, aliases }) => {
  /** @type {Map<string, [subject: number, line: number]>} */
  const index = new Map(subjects.map(([name], subject) => [page.names[name], [subject, 0]]));
  aliases.forEach(([name, subject, line]) => index.set(page.names[name], [subject, line]));
  return index;
});

/**
 * The subject that a name leads to, and its line or 0. A statement's name is its file and its span.
 * @param {Costs} costs
 * @param {string} name
 * @returns {[subject: number, line: number] | undefined}
 */
function subjectOf(costs, name) {
  const [index, statement] = [
    subjectsByName(costs),
    /^(.*?):(\d+)[\d:-]*$/.exec(name.slice(0, 4096)),
  ];
  const file = statement && index.get(statement[1]);
  return index.get(name) ?? (file ? [file[0], Number(statement[2])] : undefined);
}

/**
 * Every line that has a cost, with its subject and a value for each of `costHeadings`.
 * @param {Costs} costs
 * @param {number} metric
 */
function costedLines(costs, metric) {
  const owners = costs.subjects.flatMap((each, subject) => Array(each[3]).fill(subject));
  const kinds = costHeadings(costs).length;
  return costs.lines
    .map((line, index) => {
      const [own, inclusive] = costs.metrics[metric].lines.map((numbers) => at(numbers, index));
      const [ownBefore, before] = costs.base?.lines.map((numbers) => at(numbers, index)) ?? [0, 0];
      const values = costs.base
        ? [before, inclusive, inclusive - before]
        : [own, inclusive].slice(0, kinds);
      return { subject: owners[index], line, values, own: own - ownBefore };
    })
    .filter(({ values }) => values.some(Boolean));
}

/** Statements call nothing, and some profilers, such as V8's, do not know the line of a call. */
const hasCallLines = memoized((/** @type {Costs} */ { lines, metrics }) =>
  metrics.some(({ lines: [own, all] }) =>
    lines.some((line, index) => line && at(own, index) !== at(all, index)),
  ),
);

/** @param {Costs} costs */
function costHeadings(costs) {
  if (costs.base) return ["before", "after", "change"];
  return hasCallLines(costs) ? ["self", "inclusive"] : ["self"];
}

/**
 * @param {Measure} measure
 * @param {string} heading
 * @param {number} value
 */
function spellCost(measure, heading, value) {
  return (heading === "change" && value > 0 ? "+" : "") + spell(measure, value);
}

/**
 * @param {Section} section
 * @param {Costs} costs
 * @param {number} metric
 */
function costsView(section, costs, metric) {
  const name = state.get("fn");
  const chosen = name && subjectOf(costs, name);
  if (chosen) return subjectView(section, costs, metric, chosen);
  const absent = name && element("p", "missing", `This page has no lines for ${name}.`);
  return element("div", "", absent, hotLinesView(section, costs, metric), note(costs.note));
}

/**
 * The lines that cost or changed most, of all functions.
 * @param {Section} section
 * @param {Costs} costs
 * @param {number} metric
 */
function hotLinesView(section, costs, metric) {
  const [measure, matches] = [section.metrics[metric], searchPattern()];
  /** @typedef {{ subject: number, line: number }} Line */
  const nameOf = (/** @type {Line} */ { subject }) => costs.subjects[subject][0];
  const fileOf = (/** @type {Line} */ { subject }) => costs.sources[costs.subjects[subject][1]];
  const describe = (/** @type {Line} */ each) =>
    `${fileOf(each).path}:${each.line}\n${textOf(fileOf(each)).get(each.line) ?? ""}`;
  const size = (/** @type {number[]} */ values) => Math.abs(values[values.length - 1]);
  const all = costedLines(costs, metric)
    .filter((each) => each.line && (matches?.(page.names[nameOf(each)], describe(each)) ?? true))
    .sort((a, b) => Math.abs(b.own) - Math.abs(a.own) || size(b.values) - size(a.values));
  if (!all.length && !matches)
    return note("No line has a cost of its own. Open a function's source from its frame or row.");
  const rows = all.slice(0, MOST_HOT_LINES);
  const { whole } = costs.metrics[metric];
  /** @type {Column[]} */
  const columns = costHeadings(costs).map((heading, kind) => {
    const values = rows.map((row) => row.values[kind]);
    const texts = values.map((value) => spellCost(measure, heading, value));
    const column = { heading, values: /** @type {Numbers} */ ([1, values]), texts, whole };
    if (!costs.base) return { ...column, metric, bar: "share" };
    const largest = Math.max(...values.map(Math.abs));
    return {
      ...column,
      metric: null,
      whole: largest,
      bar: heading === "change" ? "change" : "none",
    };
  });
  const lines = rows.map((row) => row.line);
  const texts = lines.map(String);
  columns.unshift({ heading: "line", metric: null, values: [1, lines], texts, bar: "none", whole });
  const left = (all.length - rows.length).toLocaleString("en");
  /** @type {Table} */
  const table = {
    title: "Lines",
    keys: [[section.flame ? "function" : "file", rows.map(nameOf)]],
    columns,
    note: all.length > rows.length ? `Search to reach the ${left} lines that cost less.` : null,
  };
  const choose = (/** @type {number} */ row) =>
    go({ ...NO_PLACE, view: "source", fn: page.names[nameOf(rows[row])], line: lines[row] });
  const cell = (/** @type {number} */ row) =>
    element("td", "code", trimmedLine(fileOf(rows[row]), lines[row]));
  const extra = costs.sources.some((source) => source.text.length)
    ? { heading: "code", cell }
    : undefined;
  return element(
    "div",
    "hot-lines",
    tableView(table, metric, { choose, place: (row) => describe(rows[row]), extra }),
  );
}

/**
 * @param {Source} source
 * @param {number} line
 */
function trimmedLine(source, line) {
  const start = Math.max(0, textOf(source).get(line)?.search(/\S/) ?? 0);
  return element("code", "", ...colored(source, line, start, start + 200));
}
