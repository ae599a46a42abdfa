// A total or a function over commits, with the changes that `history` found.

const MOST_POINTS = 400;

/**
 * A series' values in the runs at each value of the label.
 * @param {Timeline} timeline
 * @param {PickedSeries} picked
 */
function valuesByPlace({ values, places }, picked) {
  /** @type {number[][]} */
  const byPlace = values.map(() => []);
  places.forEach((place, run) => place !== null && byPlace[place].push(picked.values[run]));
  return byPlace;
}

/**
 * @param {Runs} runs
 * @param {Timeline} timeline
 * @param {number} metric
 * @param {string | null} searched The metric that the changes are in, if another is shown.
 */
function historyView(runs, timeline, metric, searched) {
  const [picked, changes] = [pickSeries(runs, metric), changesOf(runs)];
  const values = valuesByPlace(timeline, picked).map(meanOf);
  const means = { ...picked, heading: `mean ${picked.heading}`, values };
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
    historyChart(runs, timeline, picked),
    element("h2", "", timeline.headline),
    note(searched && `Changes were looked for in ${searched}.`),
    changes.length > 0 && changesTable(changes),
    ...timeline.notes.map(note),
    note(runs.note),
    element("h2", "", `By ${timeline.key}`),
    seriesTable(timeline.key, timeline.values, means, "level"),
  );
}

/** @param {Runs} runs */
const changesOf = (runs) =>
  page.changes.filter(({ section }) => page.sections[section].runs === runs);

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
 * @param {Runs} runs
 * @param {Timeline} timeline
 * @param {PickedSeries} picked
 */
function historyChart(runs, timeline, picked) {
  const [{ key, values: labels }, { name, measure, heading }] = [timeline, picked];
  const byPlace = valuesByPlace(timeline, picked);
  const changes = changesOf(runs)
    .map((change) => ({
      change,
      name: change.name,
      place: labels.indexOf(change.values?.[1] ?? ""),
    }))
    .filter(({ place }) => place >= 0)
    .sort((a, b) => a.place - b.place);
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

  // The total is marked wherever anything changed.
  const own = changes.filter((change) => name === null || change.name === name);
  const marks = new Map(own.toReversed().map((it) => [it.place, it]));
  /** Marks go from right to left, and each tag ends at the mark after it. */
  let next = Infinity;
  for (const [place, { change }] of marks) {
    const kind = `mark ${change.verdict}`;
    addShape(svg, "line", kind, { x1: x(place), x2: x(place), y1: 0, y2: 100 });
    const tag = plot.appendChild(
      button(`mark-${place}`, shortValue(labels[place]), () => openChange(change)),
    );
    tag.className = kind;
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

  axis.append(...[labels[0], key, labels[labels.length - 1]].map(shortValue));
  const chart = Object.assign(element("div", "timeline", scale, plot, axis), {
    role: "group",
    ariaLabel: `${heading} over ${key}, from ${spell(measure, least)} to ${spell(measure, most)}`,
  });
  return element(
    "div",
    "",
    chart,
    note("A dot is a mean, a stroke spans its runs, and a line is the level between changes."),
  );
}
