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
  const plain = (/** @type {Table} */ table) =>
    tableView(table, metric, { keeps: rowFilter(table) });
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
  const views = new Map(
    flame ? [...own, ...ofSource, ...ofRuns] : [...ofSource, ...own, ...ofRuns],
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

/** @param {Section} whole */
function renderSection(whole) {
  const section = selectedPart(whole);
  const named = section.metrics.findIndex((each) => each.name === state.get("metric"));
  const metric = named < 0 ? section.defaultMetric : named;
  const { views, unfiltered } = viewsOf(section, metric);
  const asked = state.get("view") ?? (section.runs?.history?.isFirst ? "history" : "");
  const current = [asked, ...views.keys()].find((id) => views.has(id)) ?? "";
  const only = state.get("only") ?? "";
  const viewButtons = [...views].map(([id, [label]]) =>
    button(`view-${id}`, label, () => go({ view: id, only }), id === current),
  );
  const metricButtons = section.metrics.map(({ name }, index) =>
    button(`metric-${index}`, name, () => go({ metric: name, sort: "" }), index === metric),
  );
  switches.replaceChildren(segments("View", viewButtons));
  if (metricButtons.length > 1) switches.append(segments("Metric", metricButtons));
  if (section.comparison) switches.append(changeSwitch());
  if (section.slices)
    switches.append(labelChooser(section.slices), note(section.slices.note) ?? "");
  summary.replaceChildren(summaryCard(section));
  content.replaceChildren(views.get(current)?.[1]() || "Nothing was profiled.");
  if (section !== whole && unfiltered.includes(current)) {
    const text = `This view shows the whole profile, not only ${state.get("where")}.`;
    content.prepend(element("p", "filter", text));
  }
}

/** @param {Section | undefined} current */
function renderHeader(current) {
  const theme = state.get("theme") ?? "";
  const isDark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  document.documentElement.style.colorScheme = isDark ? "dark" : "light";
  const tabs = page.sections.map((section) => {
    const name = sectionName(section);
    return button(`mode-${name}`, name, () => openSection(section), section === current);
  });
  if (tabs.length > 1) tabs.unshift(button("mode-", "summary", () => go({ mode: "" }), !current));
  const nav = element("nav", "", ...tabs);
  nav.hidden = tabs.length === 1 && page.title.includes(page.sections[0].mode);
  header.replaceChildren(
    element("h1", "", page.title),
    button("theme", isDark ? "Light" : "Dark", () => go({ theme: isDark ? "light" : "dark" })),
    oneTabStop(nav),
  );
}

function render() {
  const focused = document.activeElement?.id;
  const isOnly = page.sections.length === 1;
  const section = page.sections.find((each) => isOnly || sectionName(each) === state.get("mode"));
  renderHeader(section);
  renderSearch();
  tools.hidden = summary.hidden = !section;
  if (section) renderSection(section);
  else content.replaceChildren(overview());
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
