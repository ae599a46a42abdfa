// The source views, and a function's text with each line's cost beside it.

const MOST_HOT_LINES = 2000;
/** Where the profile knows only a function's first line, this many are shown. */
const OPENING_LINES = 25;
const NO_PLACE = { file: "", line: "", unfold: "", q: "" };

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
  if (table) {
    const choose = (/** @type {number} */ row) =>
      go(sourceOf(section, table.keys[0][1][row]) ?? {});
    views.set("files", ["Files", () => tableView(table, metric, { choose })]);
  }
  if (costs.subjects.length)
    views.set("source", ["Source", () => costsView(section, costs, metric)]);
}

/**
 * The change of state that opens a function's source, if its lines are known.
 * @param {Section} section
 * @param {number} name
 * @returns {Record<string, string | number> | null}
 */
function sourceOf({ files }, name) {
  if (!files || !("costs" in files) || !subjectsByName(files.costs).has(name)) return null;
  return { ...NO_PLACE, view: "source", fn: page.names[name] };
}

/** @type {WeakMap<Costs, Map<number, [subject: number, line: number]>>} */
const subjectIndexes = new WeakMap();

/** @param {Costs} costs */
function subjectsByName(costs) {
  const index = subjectIndexes.get(costs) ?? new Map();
  if (index.size) return index;
  costs.subjects.forEach(([name], subject) => index.set(name, [subject, 0]));
  costs.aliases.forEach(([name, subject, line]) => index.set(name, [subject, line]));
  subjectIndexes.set(costs, index);
  return index;
}

/**
 * Every line that has a cost, with its subject and its self and inclusive value.
 * @param {Costs} costs
 * @param {number} metric
 */
function costedLines(costs, metric) {
  const owners = costs.subjects.flatMap((each, subject) => Array(each[3]).fill(subject));
  return costs.lines
    .map((line, index) => {
      const values = costs.metrics[metric].lines.map((numbers) => at(numbers, index));
      return { subject: owners[index], line, values };
    })
    .filter(({ values }) => values.some(Boolean));
}

/**
 * @param {Section} section
 * @param {Costs} costs
 * @param {number} metric
 */
function costsView(section, costs, metric) {
  const name = state.get("fn");
  const chosen = subjectsByName(costs).get(page.names.indexOf(name ?? "\0"));
  if (chosen) return subjectView(section, costs, metric, chosen);
  const absent = name && element("p", "missing", `This page has no lines for ${name}.`);
  return element("div", "", absent, hotLinesView(section, costs, metric), note(costs.note));
}

/**
 * The lines that cost most, of all functions.
 * @param {Section} section
 * @param {Costs} costs
 * @param {number} metric
 */
function hotLinesView(section, costs, metric) {
  const [measure, matches] = [section.metrics[metric], searchPattern()];
  const nameOf = (/** @type {number} */ subject) => costs.subjects[subject][0];
  const all = costedLines(costs, metric)
    .filter(({ subject, line }) => line && (matches?.(page.names[nameOf(subject)]) ?? true))
    .sort(({ values: a }, { values: b }) => {
      return Math.abs(b[0]) - Math.abs(a[0]) || Math.abs(b[1]) - Math.abs(a[1]);
    });
  if (!all.length && !matches)
    return note("No line has a cost of its own. Open a function's source from its frame or row.");
  const rows = all.slice(0, MOST_HOT_LINES);
  const { whole } = costs.metrics[metric];
  /** @type {Column[]} */
  const columns = costHeadings(costs).map((heading, kind) => {
    const values = rows.map((row) => row.values[kind]);
    const texts = values.map((value) => spell(measure, value));
    return { heading, metric, values: [1, values], texts, bar: "share", whole };
  });
  const lines = rows.map((row) => row.line);
  const texts = lines.map(String);
  columns.unshift({ heading: "line", metric: null, values: [1, lines], texts, bar: "none", whole });
  const names = rows.map((row) => nameOf(row.subject));
  const left = (all.length - rows.length).toLocaleString("en");
  /** @type {Table} */
  const table = {
    title: "Lines",
    keys: [[costs.table ? "file" : "function", names]],
    columns,
    note: all.length > rows.length ? `Search to reach the ${left} lines that cost less.` : null,
  };
  const choose = (/** @type {number} */ row) =>
    go({ ...NO_PLACE, fn: page.names[names[row]], line: lines[row] });
  return tableView(table, metric, { choose });
}

/**
 * A statement calls nothing, so it has no inclusive value.
 * @param {Costs} costs
 */
function costHeadings(costs) {
  return costs.table ? ["self"] : ["self", "inclusive"];
}

/**
 * One function, or one file of statements.
 * @param {Section} section
 * @param {Costs} costs
 * @param {number} metric
 * @param {[subject: number, line: number]} chosen
 */
function subjectView(section, costs, metric, [subject, line]) {
  const [name, file, start] = costs.subjects[subject];
  const [source, measure, headings] = [
    costs.sources[file],
    section.metrics[metric],
    costHeadings(costs),
  ];
  const { subjects, whole } = costs.metrics[metric];
  const own = costedLines(costs, metric).filter((each) => each.subject === subject);
  const values = new Map(own.filter((each) => each.line).map((each) => [each.line, each.values]));
  const unplaced = own.find((each) => !each.line)?.values[0];
  const marked = [...values.keys()].map((each) => /** @type {LineRange} */ ([each, each]));

  let [text, missing] = [textOf(source), source.missing];
  const last = marked.at(-1)?.[0] ?? start;
  if (!missing && last > text.size)
    [text, missing] = [new Map(), `it has no line ${last}, so it is another version`];

  const weight = (/** @type {number} */ each) => Math.abs(values.get(each)?.[1] ?? 0);
  const hottest = [...values.keys()].reduce((a, b) => (weight(b) > weight(a) ? b : a), start);
  /** @type {Listing["draw"]} */
  const draw = (each) => {
    const cells = headings.map((_, kind) => {
      const value = values.get(each)?.[kind] ?? 0;
      const cell = element("td", "cost", value !== 0 && spell(measure, value));
      cell.style.setProperty("--strength", `${(100 * Math.abs(value)) / (weight(hottest) || 1)}%`);
      return cell;
    });
    const code = element("td", "code", text.get(each) ?? "");
    return [values.has(each) ? "costly" : "", ...cells, code];
  };
  /** @type {LineRange[]} */
  const opening = start ? [[start, marked.length ? start : start + OPENING_LINES]] : [];
  const focus = costs.table ? null : [...opening, ...marked];

  const sums = [own.reduce((sum, each) => sum + each.values[0], 0), at(subjects, subject)];
  const totals = headings.map((heading, kind) => {
    const value = sums[kind];
    return [heading, `${spell(measure, value)} (${percent(value, whole)})`];
  });
  const place = !costs.table && source.path && source.path + (start ? `:${start}` : "");
  return element(
    "div",
    "listing",
    listingHeading(
      button("all-lines", "← Hottest lines", () => go({ ...NO_PLACE, fn: "" })),
      page.names[name],
      totals,
    ),
    place && element("p", "note", element("bdi", "", place)),
    whyMissing(source.path || page.names[name], missing),
    note(unplaced ? `${spell(measure, unplaced)} of its self value has no line here.` : null),
    sourceLines({ text, marked, focus, headings, draw, opensAt: line || hottest }),
  );
}
