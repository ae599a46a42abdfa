// The frame of the page: the summary, the tabs and the switches.

/**
 * The views of a mode by id, each with its label.
 * @param {Section} section
 * @param {number} metric
 */
function viewsOf(section, metric) {
  const { flame, tables, mode } = section;
  /** @type {Views} */
  const views = new Map();
  if (flame) {
    views.set("flame", ["Flame graph", () => flameView(section, metric, flame.topDown)]);
    views.set("bottom-up", ["Bottom-up", () => flameView(section, metric, flame.bottomUp)]);
    views.set("table", ["Functions", () => functionsView(section, flame, metric)]);
    addSourceViews(views, section, metric);
  } else if (mode === "counters") {
    const group = (/** @type {Table} */ table) =>
      element("div", "", element("h2", "", table.title), tableView(table, metric));
    views.set("table", [
      "Counters",
      () => element("div", tables.length > 1 ? "groups" : "", ...tables.map(group)),
    ]);
  } else {
    addSourceViews(views, section, metric);
    if (mode === "bytecode-pairs" && section.metrics.length) {
      views.set("heat-map", ["Heat map", () => heatMapView(tables[0], metric)]);
    }
    tables.forEach((table, index) =>
      views.set(`table${index || ""}`, [table.title, () => tableView(table, metric)]),
    );
  }
  addRunViews(views, section, metric);
  return views;
}

const VIEW_STATE = { zoom: "", sort: "", rows: "", file: "" };
const MODE_STATE = { ...VIEW_STATE, view: "", metric: "", fn: "", q: "" };

/** @param {Section} section */
function summaryCard(section) {
  const totals = section.totals.map(([name, value]) =>
    element("div", "", element("dt", "", name), element("dd", "", value)),
  );
  return element(
    "div",
    "summary",
    element("dl", "", ...totals),
    element("p", "facts", ...section.facts.map((fact) => element("bdi", "", fact))),
    ...section.notes.map((text) => element("p", "filter", text)),
  );
}

// The box outlives each drawing, so that typing and input methods are not disturbed.
const searchBox = Object.assign(element("input"), {
  id: "search",
  type: "search",
  placeholder: "Search  ( / )",
  ariaLabel: "Search",
});
searchBox.oninput = () => go({ q: searchBox.value, rows: "" }, true);
const [header, summary, switches, content] = [
  element("header"),
  element("div"),
  element("div", "switches"),
  element("main"),
];
const tools = element("div", "toolbar", switches, searchBox);

/** @param {Section} section */
function renderMode(section) {
  const named = section.metrics.findIndex((each) => each.name === state.get("metric"));
  const metric = named < 0 ? section.defaultMetric : named;
  const views = viewsOf(section, metric);
  const current = [state.get("view") ?? "", ...views.keys()].find((id) => views.has(id));
  const viewButtons = [...views].map(([id, [label]]) =>
    button(`view-${id}`, label, () => go({ ...VIEW_STATE, view: id }), id === current),
  );
  const metricButtons = section.metrics.map(({ name }, index) =>
    button(`metric-${index}`, name, () => go({ metric: name, sort: "" }), index === metric),
  );
  switches.replaceChildren(element("div", "segments", ...viewButtons));
  if (metricButtons.length > 1 && current !== "runs")
    switches.append(element("div", "segments", ...metricButtons));
  summary.replaceChildren(summaryCard(section));
  content.replaceChildren(views.get(current ?? "")?.[1]() || "Nothing was profiled.");
}

function renderOverview() {
  const card = (/** @type {Section} */ section) => {
    const open = button(`open-${section.mode}`, section.mode, () =>
      go({ ...MODE_STATE, mode: section.mode }),
    );
    return element("div", "", element("h2", "", open), summaryCard(section));
  };
  summary.replaceChildren();
  content.replaceChildren(element("div", "groups", ...page.sections.map(card)));
}

function render() {
  const focused = document.activeElement?.id;
  const isOnly = page.sections.length === 1;
  const section = page.sections.find((each) => isOnly || each.mode === state.get("mode"));
  const tab = (/** @type {string} */ mode) =>
    button(
      `mode-${mode}`,
      mode || "summary",
      () => go({ ...MODE_STATE, mode }),
      mode === (section?.mode ?? ""),
    );

  const theme = state.get("theme") ?? "";
  const isDark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  document.documentElement.style.colorScheme = isDark ? "dark" : "light";
  header.replaceChildren(
    element("h1", "", page.title),
    button("theme", isDark ? "Light" : "Dark", () => go({ theme: isDark ? "light" : "dark" })),
    element("nav", "", !isOnly && tab(""), ...page.sections.map(({ mode }) => tab(mode))),
  );
  tools.hidden = !section;
  if (searchBox.value !== (state.get("q") ?? "")) searchBox.value = state.get("q") ?? "";
  if (section) renderMode(section);
  else renderOverview();
  if (focused && focused !== searchBox.id)
    document.getElementById(focused)?.focus({ preventScroll: true });
}

addEventListener("popstate", () => {
  state = new URLSearchParams(location.hash.slice(1));
  render();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === searchBox) return;
  event.preventDefault();
  searchBox.focus();
});
matchMedia("(prefers-color-scheme: dark)").onchange = render;
document.title = page.title;
document.body.append(header, summary, tools, content);
render();
