// How a total or a function spreads over the runs of a pack.

const MOST_BARS = 400;

/**
 * @param {Runs} runs
 * @param {number} metric
 * @param {string} wanted The function, or "" for the total.
 * @returns {PickedSeries}
 */
function pickSeries(
  runs,
  metric,
  wanted = state.get("fn") ?? "",
  isSelf = state.get("values") === "self",
) {
  const labelOf = (/** @type {Series} */ { name }) => (name === null ? "" : page.names[name]);
  const series = runs.series.find((each) => labelOf(each) === wanted) ?? runs.series[0];
  const { measure, values, isInclusive, own } = series.metrics[metric] ?? series.metrics[0];
  const isOwn = own !== null && isSelf;

  const option = (/** @type {Series} */ each) =>
    new Option(labelOf(each) || "total", labelOf(each), false, each === series);
  const select = element("select", "", ...runs.series.map(option));
  Object.assign(select, {
    id: "series",
    ariaLabel: "What to show",
    onchange: () => go({ fn: select.value }),
  });
  const kinds =
    own &&
    element(
      "div",
      "segments",
      button("values-inclusive", "inclusive", () => go({ values: "" }), !isOwn),
      button("values-self", "self", () => go({ values: "self" }), isOwn),
    );
  const kind = isOwn
    ? "self "
    : isInclusive && !/^inclusive/.test(measure.name)
      ? "inclusive "
      : "";
  const isAbsent = wanted !== "" && wanted !== labelOf(series);
  return {
    name: series.name,
    measure,
    heading: kind + measure.name,
    values: runs.titles.map((_, run) => at(isOwn ? own : values, run)),
    controls: [select, kinds],
    absence: isAbsent && element("p", "missing", `The page has no values by run for ${wanted}.`),
  };
}

/**
 * A table of one value for each title.
 * @param {string} key
 * @param {string[]} titles
 * @param {PickedSeries} picked
 * @param {Column["bar"]} kind
 */
function seriesTable(key, titles, { heading, measure, values }, kind) {
  const sizes = values.map(Math.abs);
  /** @type {Column} */
  const column = {
    heading,
    metric: kind === "share" ? 0 : null,
    values: [1, values],
    texts: values.map((value) => spell(measure, value)),
    bar: kind,
    whole: sizes.reduce((a, b) => (kind === "share" ? a + b : Math.max(a, b)), 0),
  };
  const names = titles.map(titleName);
  return tableView({ title: key, keys: [[key, names]], columns: [column], note: null }, 0);
}

/**
 * @param {Runs} runs
 * @param {number} metric
 */
function runsView(runs, metric) {
  const picked = pickSeries(runs, metric);
  const { measure, heading } = picked;
  const label = runs.labels.find(([key]) => key === state.get("by"));
  const groups = label && [...gathered(label[1].map((name, run) => [name, picked.values[run]]))];
  const values = groups?.map(([, all]) => meanOf(all)) ?? picked.values;
  const titles =
    groups?.map(
      ([name, all]) =>
        `${page.names[name] || "(none)"} (${all.length} run${all.length > 1 ? "s" : ""})`,
    ) ?? runs.titles;
  const option = (/** @type {string} */ key) =>
    new Option(key ? `By ${key}` : "Each run", key, false, key === (label?.[0] ?? ""));
  const grouping = element("select", "", ...["", ...runs.labels.map(([key]) => key)].map(option));
  Object.assign(grouping, {
    id: "by",
    ariaLabel: "Group the runs",
    onchange: () => go({ by: grouping.value }),
  });
  const sorted = values.toSorted((a, b) => a - b);
  const [least, most] = [sorted[0], sorted[sorted.length - 1]];
  const median = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  const tallest = Math.max(most, -least);

  // With many runs, a bar is the largest of its neighbours, so that no outlier is lost.
  const chart = element("div", "chart");
  const each = Math.ceil(values.length / MOST_BARS);
  for (let first = 0; first < values.length; first += each) {
    const near = values.slice(first, first + each).map(Math.abs);
    const run = first + near.indexOf(Math.max(...near));
    const column = chart.appendChild(element("span", values[run] < 0 ? "better" : ""));
    column.style.height = `${(100 * Math.abs(values[run])) / tallest || 0}%`;
    column.title = `${titles[run]}: ${spell(measure, values[run])}`;
  }

  const figures = Object.entries({ least, median, most })
    .map(([name, value]) => `${name} ${spell(measure, value)}`)
    .join(" · ");
  Object.assign(chart, { role: "img", ariaLabel: `${heading} in each run: ${figures}` });
  return element(
    "div",
    "",
    picked.absence,
    element(
      "div",
      "series-tools",
      ...picked.controls,
      runs.labels.length > 0 && grouping,
      element("p", "", figures),
    ),
    chart,
    note(
      `${label ? `The mean of each ${label[0]}` : "The runs in order"}${each > 1 ? `; each bar is the largest of ${each}` : ""}.`,
    ),
    note(runs.note),
    label
      ? seriesTable(label[0], titles, { ...picked, heading: `mean ${heading}`, values }, "level")
      : seriesTable("run", titles, picked, "share"),
  );
}

/** @type {Map<string, number>} */
const titleNames = new Map();

/**
 * A run's title as a position among the page's names.
 * @param {string} title
 */
function titleName(title) {
  const name = titleNames.get(title) ?? page.names.push(title) - 1;
  titleNames.set(title, name);
  return name;
}

/**
 * @param {Views} views
 * @param {Section} section
 * @param {number} metric
 */
function addRunViews(views, { runs, metrics, defaultMetric }, metric) {
  if (!runs) return;
  views.set("runs", ["Runs", () => runsView(runs, metric)]);
  const timeline = runs.history;
  if (!timeline) return;
  const searched = metric === defaultMetric ? null : metrics[defaultMetric].name;
  views.set("history", ["History", () => historyView(runs, timeline, metric, searched)]);
}

/**
 * The views that show a function over the runs, each as its label and the change of state.
 * @param {Section} section
 * @param {number} name
 * @returns {[string, Record<string, string | number>][]}
 */
function runLinksOf({ runs }, name) {
  if (!runs?.series.some((each) => each.name === name)) return [];
  const fn = page.names[name];
  /** @type {[string, Record<string, string>][]} */
  const links = [["Spread over the runs", { view: "runs", fn }]];
  if (runs.history) links.push([`History by ${runs.history.key}`, { view: "history", fn }]);
  return links;
}
