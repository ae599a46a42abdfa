// How a total or a function spreads over the runs of a pack.

const MOST_BARS = 400;

/** @param {Runs} runs */
function runsView(runs) {
  const series =
    runs.series.find((each) => page.names[each.name] === state.get("fn")) ?? runs.series[0];
  const values = runs.titles.map((_, run) => at(series.values, run));
  const sorted = values.toSorted((a, b) => a - b);
  const [least, most] = [sorted[0], sorted[sorted.length - 1]];
  const median = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  const tallest = Math.max(most, -least);

  const select = element(
    "select",
    "",
    ...runs.series.map(
      (each) => new Option(page.names[each.name], page.names[each.name], false, each === series),
    ),
  );
  Object.assign(select, {
    id: "series",
    ariaLabel: "What to show",
    onchange: () => go({ fn: select.value }),
  });

  // With many runs, a bar is the largest of its neighbours, so that no outlier is lost.
  const chart = element("div", "chart");
  const each = Math.ceil(values.length / MOST_BARS);
  for (let first = 0; first < values.length; first += each) {
    const near = values.slice(first, first + each).map(Math.abs);
    const run = first + near.indexOf(Math.max(...near));
    const column = chart.appendChild(element("span", values[run] < 0 ? "shrank" : ""));
    column.style.height = `${(100 * Math.abs(values[run])) / tallest || 0}%`;
    column.title = `${runs.titles[run]}: ${spell(series.measure, values[run])}`;
  }

  const names = runs.titles.map((title) => titleName(title));
  const texts = values.map((value) => spell(series.measure, value));
  const whole = values.reduce((sum, value) => sum + Math.abs(value), 0);
  /** @type {Column} */
  const column = {
    heading: series.measure.name,
    metric: 0,
    values: series.values,
    texts,
    bar: "share",
    whole,
  };
  const figures = Object.entries({ least, median, most }).map(
    ([name, value]) => `${name} ${spell(series.measure, value)}`,
  );
  return element(
    "div",
    "",
    element("div", "flame-tools", select, element("p", "detail", figures.join(" · "))),
    chart,
    note(
      `The runs in order${each > 1 ? `; each bar is the largest of ${each}` : ""}. A function's value is inclusive.`,
    ),
    note(runs.note),
    tableView({ title: "runs", keys: [["run", names]], columns: [column], note: null }, 0),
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
function addRunViews(views, { runs }, metric) {
  if (runs) views.set("runs", ["Runs", () => runsView(runs, metric)]);
}

/**
 * The views that show a function over the runs, each as its label and the change of state.
 * @param {Section} section
 * @param {number} name
 * @returns {[string, Record<string, string | number>][]}
 */
function runLinksOf({ runs }, name) {
  return runs?.series.some((each) => each.name === name)
    ? [["Spread over the runs", { view: "runs" }]]
    : [];
}
