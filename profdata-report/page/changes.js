// What a check or a history found, and the way from one change to its line.

/** @param {Found} change */
function openChange(change) {
  const name = change.row ?? change.name;
  const fn = name === null ? "" : page.names[name];
  const section = page.sections[change.section];
  if (change.comparison !== null)
    return openTab("changes", { change: page.changes.indexOf(change), fn });
  openTab(sectionId(section), { view: "history", fn, values: change.isInclusive ? "" : "self" });
}

/** The change that the state names, with its comparison. */
function openedChange() {
  const change = page.changes[Number(state.get("change") ?? NaN)];
  const section = page.sections[change?.comparison ?? -1];
  return section && { change, section };
}

/** @param {Found} change */
function verdictTag({ verdict }) {
  return verdict !== "same" && element("span", `verdict ${verdict}`, verdict);
}

/** @param {Found} change */
function changeName({ text, name, section }) {
  const isAmbiguous = name === null || new Set(page.changes.map((each) => each.section)).size > 1;
  return isAmbiguous && tabbed.length > 1
    ? `${text} (${sectionName(page.sections[section])})`
    : text;
}

/**
 * A history's latest changes are first, and a verdict's largest.
 * @param {Found[]} changes
 */
function changesTable(changes) {
  const [matches, sort] = [searchPattern(), state.get("order") ?? ""];
  const timelineOf = (/** @type {Found} */ { section }) => page.sections[section].runs?.history;
  const key = changes.map(timelineOf).find(Boolean)?.key;
  const placeOf = (/** @type {Found} */ change) =>
    timelineOf(change)?.values.indexOf(change.values?.[1] ?? "") ?? 0;
  const { compare } = new Intl.Collator("en", { numeric: true });
  /** @type {[id: string, heading: string | undefined, order: (a: Found, b: Found) => number][]} */
  const columns = [
    ["place", key, (a, b) => placeOf(a) - placeOf(b)],
    ["name", "what", (a, b) => compare(a.text, b.text)],
    ["change", "change", (a, b) => a.numbers[2] - b.numbers[2]],
    ["before", "before", (a, b) => a.numbers[0] - b.numbers[0]],
    ["after", "after", (a, b) => a.numbers[1] - b.numbers[1]],
  ];
  const shown = changes
    .filter(({ text, path, values }) => matches?.(text, path ?? "", values?.[1] ?? "") ?? true)
    .sort((a, b) => placeOf(b) - placeOf(a));
  const order = columns.find(([id]) => id === sort.replace("-", ""))?.[2];
  if (order) shown.sort((a, b) => (sort[0] === "-" ? order(b, a) : order(a, b)));

  const line = (/** @type {Found} */ change) => {
    const [base, head, relative, interval] = change.figures.map((figure) =>
      element("span", "value", figure),
    );
    const id = `change-${page.changes.indexOf(change)}`;
    const open = button(id, element("bdi", "", changeName(change)), () => openChange(change));
    return element(
      "tr",
      "",
      !!key && element("td", "place", shortValue(change.values?.[1] ?? "")),
      element("td", "name", open, note(change.path)),
      element("td", "change", relative, verdictTag(change)),
      element("td", "before", base),
      element("td", "after", head),
      element("td", "interval", interval),
    );
  };
  const headings = columns.map(
    ([id, text]) =>
      !!text && sortHeading(`order-${id}`, text, id, [id, sort], id !== "name", "order"),
  );
  const head = element("tr", "", ...headings, element("th", "interval", "95% interval"));
  return element(
    "div",
    "table changes",
    oneTabStop(
      element("table", "", element("thead", "", head), element("tbody", "", ...shown.map(line))),
    ),
    shown.length === 0 && note("No change matches."),
    note("Values are per run. A function's change leaves out the machine's speed."),
  );
}

/** A verdict, which stands above every view. */
function verdictBanner() {
  const { outcome, headline = "", lines = [] } = page.finding ?? {};
  const title = element("h2", "", element("span", "outcome", outcome ?? ""), " ", headline);
  return (
    !!outcome &&
    element("div", `banner ${outcome}`, title, ...lines.map((text) => element("p", "", text)))
  );
}

/** The first screen of a check or a history. */
function findingView() {
  const { outcome, headline = "", notes = [] } = page.finding ?? {};
  const charted = page.changes.length
    ? [...new Set(page.changes.map((each) => page.sections[each.section]))]
    : tabbed;
  const charts = charted.slice(0, 1).map((section) => {
    const [runs, timeline] = [section.runs, section.runs?.history];
    if (!runs || !timeline) return null;
    const picked = pickSeries(runs, section.defaultMetric, "");
    const what = picked.name === null ? `Total ${picked.heading}` : picked.heading;
    return element(
      "div",
      "",
      element("h2", "", `${what} per run`),
      historyChart(runs, timeline, picked),
    );
  });
  return element(
    "div",
    "history",
    !outcome && element("h2", "headline", headline),
    page.changes.length > 0 && changesTable(page.changes),
    ...charts,
    ...notes.map(note),
  );
}

/**
 * What stands above the views of a change.
 * @param {Found} change
 */
function changeHeading(change) {
  const [base, head, relative] = change.figures;
  const where =
    change.values &&
    element(
      "span",
      "note",
      "at ",
      shortValue(change.values[1]),
      ", after ",
      shortValue(change.values[0]),
    );
  return element(
    "div",
    "change-heading",
    hasChangesTab && button("all-changes", "← Changes", () => openTab("changes")),
    element("h2", "", element("bdi", "", changeName(change))),
    element("span", "", element("b", "", relative), verdictTag(change)),
    element("span", "", `${base} → ${head}`),
    where,
  );
}

/**
 * All frames of one function as a single child of the root, with their callees merged below it.
 * @param {Tree} tree
 * @param {number} name
 */
function calleeTree({ parents, names, columns, rests }, name) {
  /** @type {Tree} */
  const merged = {
    parents: [0],
    names: [names[0]],
    columns: columns.map(([step, values]) => [step, [values[0]]]),
    rests: [],
    note: null,
  };
  const [targets, children, isRest] = [[0], new Map(), new Set(rests)];
  for (let node = 1; node < names.length; node++) {
    const parent = targets[parents[node]];
    targets[node] = 0;
    if (!parent && names[node] !== name) continue;
    const key = `${parent} ${names[node]}`;
    if (!children.has(key)) {
      children.set(key, merged.names.length);
      if (isRest.has(node)) merged.rests.push(merged.names.length);
      merged.parents.push(parent);
      merged.names.push(names[node]);
    }
    const target = (targets[node] = children.get(key));
    merged.columns.forEach(
      ([, sums], at) => (sums[target] = (sums[target] ?? 0) + columns[at][1][node]),
    );
  }
  return merged;
}

/**
 * The before and after of one change: its line, its frame, its source and its callees.
 * @param {Found} change
 * @param {Section} section Its comparison.
 */
function changeView(change, section) {
  const { flame, files, tables } = section;
  const costs = files && "costs" in files && files.costs;
  const chosen = costs && change.row !== null && subjectOf(costs, page.names[change.row]);
  const part = (/** @type {string} */ title, /** @type {Child[]} */ ...children) =>
    element("div", "", element("h3", "", title), ...children);

  const pointer = () => {
    if (!costs || !chosen) return null;
    const [source, { leading, values, edited }] = [
      costs.sources[costs.subjects[chosen[0]][1]],
      linesOf(costs, 0, chosen[0]),
    ];
    const line = chosen[1] || leading;
    const what = chosen[1]
      ? "The statement"
      : values.has(line)
        ? "Changed most"
        : edited.length
          ? "Edited"
          : "Defined at";
    const label = element("bdi", "", `${source.path.split(/[/\\]/).at(-1)}:${line}`);
    const open = button("changed-line", label, () =>
      go({ ...sourceOf(section, change.row ?? 0), line }),
    );
    return element(
      "p",
      "lead pointer",
      element("span", "note", what),
      open,
      trimmedLine(source, line),
    );
  };
  const picture = () => {
    if (!flame?.views[0]) return null;
    const tree = change.row !== null && calleeTree(flame.topDown, change.row);
    return tree && tree.names[1] !== undefined
      ? flameView(section, 0, tree, 1)
      : flameView(section, 0, flame.topDown, 0);
  };
  const [callers, ...callees] = change.row === null ? [] : callLists(section, 0, change.row);
  const keeps = (/** @type {number} */ row) =>
    change.row === null || rowName(tables[0], row) === page.names[change.row];
  const ownLines =
    change.values && `Lines compare the runs of these two values alone, since lines move.`;
  const { runs, defaultMetric } = page.sections[change.section];
  const hasSeries = runs?.series.some(({ name }) => name === change.name);
  const picked =
    runs &&
    hasSeries &&
    pickSeries(runs, defaultMetric, page.names[change.name ?? -1] ?? "", !change.isInclusive);
  return element(
    "div",
    "change-view history",
    pointer(),
    picture(),
    !!costs &&
      !!chosen &&
      part("Source", subjectView(section, costs, 0, chosen, true), note(ownLines)),
    callers
      ? element("div", "neighbours", ...callees, callers)
      : tableView(tables[0], 0, { keeps }),
    !!runs?.history &&
      !!picked &&
      part(`${picked.heading} per run`, historyChart(runs, runs.history, picked)),
  );
}
