// The frame of the page: the tabs, the switches and the choice of view.

/**
 * The views of a section by id, each with its label, and the ids of those that ignore `where`.
 * @param {Section} section
 * @param {number} metric
 */
function viewsOf(section, metric) {
  const { flame, tables, mode } = section;
  /** @type {Views[]} */
  const [own, ofSource, ofRuns] = [new Map(), new Map(), new Map()];
  const plain = (/** @type {Table} */ table) => {
    const open = (/** @type {number} */ row) =>
      go({ ...NO_PLACE, view: "source", fn: rowName(table, row) });
    const choose = mode === "statement" && section.files ? open : undefined;
    return tableView(table, metric, { keeps: rowFilter(table), choose });
  };
  if (flame) {
    own.set("flame", ["Flame graph", () => flameView(section, metric, flame.topDown)]);
    own.set("bottom-up", ["Bottom-up", () => flameView(section, metric, flame.bottomUp)]);
    own.set("table", ["Functions", () => functionsView(section, tables[0], metric)]);
    if (tables[1]) own.set("types", ["Types", () => functionsView(section, tables[1], metric)]);
  } else if (mode === "counters") {
    const group = (/** @type {Table} */ table) =>
      element("div", "", element("h2", "", table.title), plain(table));
    own.set("table", [
      "Counters",
      () => element("div", tables.length > 1 ? "groups" : "", ...tables.map(group)),
    ]);
  } else {
    if (mode === "bytecode-pairs" && section.metrics.length) {
      own.set("heat-map", ["Heat map", () => heatMapView(tables[0], metric)]);
    }
    tables.forEach((table, index) =>
      own.set(`table${index || ""}`, [table.title, () => plain(table)]),
    );
  }
  addSourceViews(ofSource, section, metric);
  addRunViews(ofRuns, section, metric);
  const { files, comparison } = section;
  // A file's lines come first where they are the answer.
  const isPatch = files && "coverage" in files && files.coverage.patchTotals;
  const views = new Map(
    flame || (comparison && !isPatch)
      ? [...own, ...ofSource, ...ofRuns]
      : [...ofSource, ...own, ...ofRuns],
  );
  return { views, unfiltered: [...ofSource.keys(), ...ofRuns.keys()] };
}

const [header, summary, switches, content] = [
  element("header"),
  Object.assign(element("section"), { ariaLabel: "Totals" }),
  element("div", "switches"),
  element("main"),
];
const tools = element("section", "toolbar", switches, searchTools);
tools.ariaLabel = "View and search";

/**
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
function fill(parent, ...children) {
  parent.replaceChildren(...element("div", "", ...children).childNodes);
}

/**
 * @param {Section} whole
 * @param {Found} [change] The change that led here.
 */
function renderSection(whole, change) {
  const section = selectedPart(whole);
  const named = section.metrics.findIndex((each) => each.name === state.get("metric"));
  const metric = named < 0 ? section.defaultMetric : named;
  const { views: others, unfiltered } = viewsOf(section, metric);
  /** @type {Views} */
  const views = new Map(change && [["change", ["This change", () => changeView(change, section)]]]);
  others.forEach((view, id) => views.set(id, view));
  const current = [state.get("view") ?? "", ...views.keys()].find((id) => views.has(id)) ?? "";
  const only = state.get("only") ?? "";
  const viewButtons = [...views].map(([id, [label]]) =>
    button(`view-${id}`, label, () => go({ view: id, only }), id === current),
  );
  const metricButtons = section.metrics.map(({ name }, index) =>
    button(
      `metric-${index}`,
      name,
      () => go({ metric: name, sort: "", match: "" }),
      index === metric,
    ),
  );
  fill(
    switches,
    !change && partSwitch(whole),
    viewButtons.length > 1 && segments("View", viewButtons),
    metricButtons.length > 1 && segments("Metric", metricButtons),
    !!section.comparison && current !== "change" && !unfiltered.includes(current) && changeSwitch(),
    !!section.slices && labelChooser(section.slices),
    note(section.slices?.note ?? null),
  );
  fill(
    summary,
    ...(change ? [changeHeading(change)] : [summaryCard(section), lead(section, metric)]),
  );
  fill(
    content,
    (section === whole || unfiltered.includes(current)) && unfilteredNotice(),
    views.get(current)?.[1]() || "Nothing was profiled.",
    ...(hasChangesTab ? [] : (page.finding?.notes ?? []).map(note)),
  );
}

function render() {
  const [focused, opened, tab] = [document.activeElement?.id, openedChange(), openedTab()];
  document.documentElement.style.colorScheme = isDark() ? "dark" : "light";
  fill(
    header,
    Object.assign(element("h1", "", page.title), { title: page.title }),
    button("theme", isDark() ? "Light" : "Dark", () => go({ theme: isDark() ? "light" : "dark" })),
    !opened && verdictBanner(),
    tabs(opened ? "changes" : tab),
  );
  renderSearch();
  tools.hidden = tab === "summary" && !opened;
  summary.hidden = typeof tab === "string" && !opened;
  if (opened) renderSection(opened.section, opened.change);
  else if (typeof tab !== "string") renderSection(tab);
  else if (tab === "summary") fill(content, overview());
  else {
    fill(switches);
    fill(content, unfilteredNotice(), findingView());
  }
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

// A phone changes the height whenever its keyboard or address bar moves, and no view depends on it.
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth === drawnWidth) return;
  drawnWidth = innerWidth;
  render();
});
addEventListener("popstate", arrive);
matchMedia("(prefers-color-scheme: dark)").onchange = render;
document.body.append(header, summary, tools, content);
arrive();
