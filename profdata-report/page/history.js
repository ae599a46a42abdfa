// A total or a function over commits, with the changes that `history` found.

const MOST_POINTS = 400;

/**
 * @param {Runs} runs
 * @param {Timeline} timeline
 * @param {number} metric
 * @param {string | null} searched The metric that the changes are in, if another is shown.
 */
function historyView(runs, timeline, metric, searched) {
  const picked = pickSeries(runs, metric);
  /** @type {number[][]} */
  const byPlace = timeline.values.map(() => []);
  timeline.places.forEach(
    (place, run) => place !== null && byPlace[place].push(picked.values[run]),
  );
  const means = { ...picked, heading: `mean ${picked.heading}`, values: byPlace.map(meanOf) };
  return element(
    "div",
    "history",
    picked.absence,
    element(
      "div",
      "series-tools",
      ...picked.controls,
      element("p", "", `${picked.heading} per run`),
    ),
    historyChart(timeline, picked, byPlace),
    note("A dot is a mean, a stroke spans its runs, and a line is the level between changes."),
    element("h2", "", timeline.headline),
    note(searched && `Changes were looked for in ${searched}.`),
    timeline.changes.length > 0 && changesTable(runs, timeline, picked),
    ...timeline.notes.map(note),
    note(runs.note),
    element("h2", "", `By ${timeline.key}`),
    seriesTable(timeline.key, timeline.values, means, "level"),
  );
}

/** @param {number[]} values */
function meanOf(values) {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/**
 * A part of a chart. Positions are percentages, so the chart fits any width as it is.
 * @param {Element} parent
 * @param {"line" | "circle" | "title" | "svg"} tag
 * @param {string} className
 * @param {Record<string, number>} percentages
 */
function addShape(parent, tag, className, percentages = {}) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  made.setAttribute("class", className);
  for (const [name, value] of Object.entries(percentages)) made.setAttribute(name, `${value}%`);
  return parent.appendChild(made);
}

/**
 * @param {Timeline} timeline
 * @param {PickedSeries} picked
 * @param {number[][]} byPlace The values of the runs at each value of the label.
 */
function historyChart({ key, values: labels, changes }, { name, measure, heading }, byPlace) {
  const all = byPlace.flat();
  const [least, most] = [Math.min(...all), Math.max(...all)];
  const x = (/** @type {number} */ place) => (100 * place) / labels.length;
  const y = (/** @type {number} */ value) =>
    most > least ? 94 - (88 * (value - least)) / (most - least) : 50;
  const [scale, plot, axis] = ["scale", "plot", "axis"].map((part) => element("div", part));
  const svg = addShape(plot, "svg", "");

  for (const value of new Set([most, (least + most) / 2, least])) {
    addShape(svg, "line", "rule", { x1: 0, x2: 100, y1: y(value), y2: y(value) });
    scale.appendChild(element("span", "", spell(measure, value))).style.top = `${y(value)}%`;
  }

  // The total is marked wherever anything changed, but has new levels only where it did.
  const own = changes.filter((change) => change.name === name);
  const marks = new Map((name === null ? changes : own).toReversed().map((it) => [it.place, it]));
  /** Marks go from right to left, and each tag ends at the mark after it. */
  let next = Infinity;
  for (const [place, { isWorse }] of marks) {
    const kind = `mark ${isWorse ? "worse" : "better"}`;
    addShape(svg, "line", kind, { x1: x(place), x2: x(place), y1: 0, y2: 100 });
    const tag = plot.appendChild(element("bdi", kind, labels[place]));
    tag.title = labels[place];
    tag.style.left = `min(${x(place)}%, 100% - ${Math.min(labels[place].length + 1, 12)}ch)`;
    tag.style.maxWidth = `min(12ch, ${Math.min(x(next - place), 100)}%)`;
    next = place;
  }

  const each = Math.ceil(labels.length / MOST_POINTS);
  for (let first = 0; first < labels.length; first += each) {
    const end = Math.min(first + each, labels.length);
    const [near, middle] = [byPlace.slice(first, end).flat(), x((first + end) / 2)];
    const [y1, y2] = [y(Math.min(...near)), y(Math.max(...near))];
    addShape(svg, "line", "spread", { x1: middle, x2: middle, y1, y2 });
    const dot = addShape(svg, "circle", "", { cx: middle, cy: y(meanOf(near)) });
    dot.setAttribute("r", labels.length > 100 ? "2" : "3.5");
    const span = end - first > 1 ? `${labels[first]} to ${labels[end - 1]}` : labels[first];
    addShape(dot, "title", "").textContent = `${key} ${span}: ${spell(measure, meanOf(near))}`;
  }

  const edges = [...new Set([0, ...own.map((change) => change.place), labels.length])];
  edges.slice(1).forEach((end, index) => {
    const level = y(meanOf(byPlace.slice(edges[index], end).flat()));
    addShape(svg, "line", "level", { x1: x(edges[index]), x2: x(end), y1: level, y2: level });
  });

  axis.append(...[labels[0], key, labels[labels.length - 1]].map((it) => element("bdi", "", it)));
  return Object.assign(element("div", "timeline", scale, plot, axis), {
    role: "img",
    ariaLabel: `${heading} over ${key}, from ${spell(measure, least)} to ${spell(measure, most)}`,
  });
}

/**
 * The changes, latest first. Each leads to its chart.
 * @param {Runs} runs
 * @param {Timeline} timeline
 * @param {PickedSeries} picked
 */
function changesTable(runs, { key, values, changes }, picked) {
  const matches = searchPattern();
  const line = (/** @type {FoundChange} */ change) => {
    const { place, name, text, isInclusive, isWorse, figures, path } = change;
    const show = () => {
      const fn = name === null ? "" : page.names[name];
      go({ fn, metric: "", values: isInclusive ? "" : "self" });
      document.querySelector(".timeline")?.scrollIntoView({ block: "nearest" });
    };
    const label = element("bdi", "", text);
    const hasChart = runs.series.some((each) => each.name === name);
    const what = hasChart ? button(`change-${changes.indexOf(change)}`, label, show) : label;
    const [base, head, relative, interval] = figures;
    const verdict = element(
      "span",
      isWorse ? "verdict worse" : "verdict better",
      isWorse ? "worse" : "better",
    );
    return element(
      "tr",
      name === picked.name ? "chosen" : "",
      element("td", "place", element("bdi", "", values[place])),
      element("td", "name", what, note(path)),
      element("td", "", element("span", "value", relative), verdict),
      ...[base, head, interval].map((figure) =>
        element("td", "", element("span", "value", figure)),
      ),
    );
  };
  const headings = [key, "what", "change", "before", "after", "95% interval"].map((text, index) =>
    element("th", ["place", "name"][index], text),
  );
  const shown = changes
    .filter(({ text, place }) => !matches || matches(text) || matches(values[place]))
    .sort((a, b) => b.place - a.place);
  const [head, body] = [element("tr", "", ...headings), element("tbody", "", ...shown.map(line))];
  return element(
    "div",
    "table changes",
    element("table", "", element("thead", "", head), body),
    shown.length === 0 && note("No change matches."),
    note("Before and after are as measured. A function's change leaves out the machine's speed."),
  );
}
