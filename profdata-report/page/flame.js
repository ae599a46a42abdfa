// Flame graphs, drawn from the top down so that the root is in view.

const ROW_PIXELS = 20;
const CHARACTER_PIXELS = 7.5;
const NARROWEST_PIXELS = 1.5;
const HUES = 32;

// A class for each hue is far quicker than a colour on each frame.
for (let index = 0; index < HUES; index++) {
  const hue = 28 + (64 * index) / HUES;
  const color = `light-dark(oklch(86% 0.11 ${hue}), oklch(48% 0.12 ${hue * 0.6 + 12}))`;
  document.styleSheets[0].insertRule(`.hue-${index} { background-color: ${color} }`);
}

/** @type {WeakMap<Tree, number[][]>} */
const childLists = new WeakMap();

/** @param {Tree} tree */
function childrenOf(tree) {
  let lists = childLists.get(tree);
  if (!lists) {
    lists = tree.parents.map(() => /** @type {number[]} */ ([]));
    for (let node = 1; node < tree.parents.length; node++) lists[tree.parents[node]].push(node);
    childLists.set(tree, lists);
  }
  return lists;
}

/**
 * A hue that depends on the name alone, or in a diff the strength of the change.
 * @param {HTMLElement} frame
 * @param {string} name
 * @param {number} value
 * @param {number | null} base
 */
function paint(frame, name, value, base) {
  if (base !== null) {
    frame.classList.add(value > base ? "grew" : "shrank");
    const change = value === base ? 0 : Math.min(1, Math.abs((value - base) / base));
    frame.style.setProperty("--strength", `${100 * Math.sqrt(change)}%`);
  } else if (value < 0) {
    frame.classList.add("shrank");
  } else {
    let hash = 0;
    for (let index = 0; index < name.length; index++)
      hash = (hash * 31 + name.charCodeAt(index)) % 9973;
    frame.classList.add(`hue-${hash % HUES}`);
  }
}

/**
 * The start of a long name is mostly a path that its neighbours share, so that goes first.
 * @param {string} name
 * @param {number} pixels
 */
function fitted(name, pixels) {
  const fits = name.length * CHARACTER_PIXELS <= pixels;
  if (fits) return name;
  const start = name.slice(0, 1000);
  const path = /^(?:[\w.@-]+(?:\/|::))+(?=\w+(?:\.|::))/;
  const javaPackage = /^(?:[a-z]\w*\.){2,}(?=[A-Z])/;
  return start.replace(path.test(start) ? path : javaPackage, "");
}

/**
 * The share of the stacks that hold a function which matches the search.
 * @param {Section} section
 * @param {number} metric
 * @param {(name: string) => boolean} matches
 */
function matchedShare({ flame, tables }, metric, matches) {
  const [tree, view] = [flame?.topDown, flame?.views[metric]];
  if (!tree || !view) return "";
  const [widths, isUnder] = [tree.columns[view[0]][1], [false]];
  let matched = 0;
  for (let node = 1; node < widths.length; node++) {
    const isCounted = isUnder[tree.parents[node]];
    isUnder.push(isCounted || matches(page.names[tree.names[node]]));
    if (!isCounted && isUnder[node]) matched += widths[node];
  }
  if (!tree.note) return `${percent(matched, widths[0])} matched`;
  // Frames are missing from the graph, but the table knows each function's own share.
  const inclusive = tables[0].columns.findLast((column) => column.metric === metric);
  const rows = tables[0].keys[0][1].flatMap((name, row) =>
    matches(page.names[name]) ? [row] : [],
  );
  const shareOf = (/** @type {number} */ row) =>
    inclusive ? at(inclusive.values, row) / inclusive.whole : 0;
  const share = rows.reduce((largest, row) => Math.max(largest, shareOf(row)), matched / widths[0]);
  return `${rows.length === 1 && inclusive ? "" : "at least "}${percent(share, 1)} matched`;
}

/**
 * @param {Section} section
 * @param {number} metric
 * @param {Tree} tree
 */
function flameView(section, metric, tree) {
  const view = section.flame?.views[metric];
  if (!view) return note("This metric's values do not add up, so they have no flame graph.");
  const [widths, measure, children] = [
    filteredWidths(section, tree, view),
    section.metrics[metric],
    childrenOf(tree),
  ];
  if (!widths[0]) {
    const empty = changeFilter(section)
      ? `No stack is ${state.get("only")}.`
      : "The profile is empty.";
    return element("div", "", note(empty), note(tree.note));
  }
  const nameOf = (/** @type {number} */ node) => (node ? page.names[tree.names[node]] : "all");
  const valueOf = (/** @type {number} */ node) => at(tree.columns[view[1]], node);
  const baseOf = (/** @type {number} */ node) =>
    view[2] === null ? null : at(tree.columns[view[2]], node);
  const describe = (/** @type {number} */ node) => {
    const [value, base] = [valueOf(node), baseOf(node)];
    if (base === null) return `${spell(measure, value)} (${percent(widths[node], widths[0])})`;
    const shares = `, share ${percent(base, baseOf(0) ?? 0)} → ${percent(value, valueOf(0))}`;
    return spellChange(section, base, value) + (section.comparison?.baseScale ? shares : "");
  };

  const asked = Number(state.get("zoom"));
  const zoom = widths[asked] ? asked : 0;
  const matches = searchPattern();
  const types = new Set(section.places.types);
  const graph = element("div", "flame");
  /** @type {(node: number, depth: number, left: number, width: number) => void} */
  const draw = (node, depth, left, width) => {
    const name = nameOf(node);
    const frame = element(
      "div",
      matches && !(node && matches(name)) ? "dim" : "",
      width * innerWidth > 24 && fitted(name, width * innerWidth),
    );
    frame.style.left = `${(100 * left).toFixed(3)}%`;
    frame.style.width = `${(100 * width).toFixed(3)}%`;
    frame.style.top = `${depth * ROW_PIXELS}px`;
    Object.assign(frame, { id: `frame-${node}`, role: "button", tabIndex: node === zoom ? 0 : -1 });
    if (!frame.firstChild) frame.ariaLabel = name.slice(0, 1000) || "unnamed";
    if (node && types.has(tree.names[node])) frame.classList.add("type");
    if (node && node === zoom) frame.classList.add("target");
    paint(frame, name, valueOf(node), baseOf(node));
    graph.append(frame);
  };

  const path = [zoom];
  while (path[path.length - 1]) path.push(tree.parents[path[path.length - 1]]);
  path.slice(1).forEach((node, above) => draw(node, path.length - 2 - above, 0, 1));
  let deepest = 0;
  for (const waiting = [[zoom, path.length - 1, 0]]; waiting.length; ) {
    const [node, depth, start] = waiting.pop() ?? [];
    draw(node, depth, start, widths[node] / widths[zoom]);
    deepest = Math.max(deepest, depth);
    let left = start;
    for (const child of children[node]) {
      const width = widths[child] / widths[zoom];
      if (width * innerWidth >= NARROWEST_PIXELS) waiting.push([child, depth + 1, left]);
      left += width;
    }
  }
  graph.style.height = `${(deepest + 1) * ROW_PIXELS}px`;

  const detail = element("p", "detail");
  const placeOf = (/** @type {number} */ node) =>
    types.has(tree.names[node]) ? "value type" : placeTextOf(section, tree.names[node]);
  const tell = (/** @type {number} */ node) => {
    const place = node > 0 && placeOf(node);
    detail.replaceChildren(element("b", "", describe(node)), " ", element("bdi", "", nameOf(node)));
    if (place) detail.append(" ", element("bdi", "place", place));
    return detail.textContent ?? "";
  };
  const frameOf = (/** @type {Event} */ event) => /** @type {HTMLElement} */ (event.target);
  const nodeOf = (/** @type {Event} */ event) => Number(frameOf(event).id.slice(6) || zoom);
  /** Opens the frame's source with Ctrl or ⌘, and otherwise zooms. */
  const activate = (/** @type {MouseEvent | KeyboardEvent} */ event) => {
    const node = nodeOf(event);
    const source =
      node > 0 && (event.ctrlKey || event.metaKey) && sourceOf(section, tree.names[node]);
    go(source || { zoom: node || "" });
  };
  tell(zoom);
  graph.onmouseover = (event) => {
    if (event.target !== graph) frameOf(event).title = tell(nodeOf(event));
  };
  graph.addEventListener("focusin", (event) => (frameOf(event).ariaLabel = tell(nodeOf(event))));
  graph.onclick = activate;
  graph.onkeydown = (event) => moveInFlame(event, nodeOf(event), tree, activate);

  const showCalls = () =>
    go({ view: types.has(tree.names[zoom]) ? "types" : "table", fn: nameOf(zoom) });
  const links = () => [
    ...functionLinks(section, tree.names[zoom]),
    button("calls", "Callers and callees", showCalls),
    button("unzoom", "Zoom out", () => go({ zoom: "" })),
  ];
  const hint =
    "Click a frame to zoom in" + (section.files ? ", or Ctrl-click (⌘) for its source." : ".");
  const legend = [element("span", "key grew", "grew"), element("span", "key shrank", "shrank")];
  const tools = element(
    "div",
    "flame-tools",
    zoom ? element("div", "links", ...links()) : note(hint),
    matches && element("b", "matched", matchedShare(section, metric, matches)),
    ...(view[2] === null ? [] : legend),
  );
  // The buttons are for the zoomed frame, whichever the pointer crossed on its way to them.
  tools.onmouseenter = () => tell(zoom);
  return element(
    "div",
    "",
    tools,
    graph,
    element("div", "flame-detail", detail),
    !!section.comparison?.baseScale &&
      note("Widths and colours compare shares of each side's total. The values are as measured."),
    view[2] !== null &&
      note("A stack is as wide as the larger of its two sides, so what vanished shows too."),
    view[2] === null &&
      view[0] !== view[1] &&
      note("Widths are magnitudes, and blue frames are negative."),
    note("The arrow keys move, Enter acts as a click, and Escape zooms out."),
    note(tree.note),
  );
}

/**
 * @param {KeyboardEvent} event
 * @param {number} node
 * @param {Tree} tree
 * @param {(event: KeyboardEvent) => void} activate
 */
function moveInFlame(event, node, tree, activate) {
  if (event.altKey) return;
  const drawn = (/** @type {number[]} */ nodes) =>
    nodes.filter((each) => document.getElementById(`frame-${each}`));
  const siblings = node ? drawn(childrenOf(tree)[tree.parents[node]]) : [];
  /** @type {Record<string, number | undefined>} */
  const targets = {
    ArrowUp: tree.parents[node],
    ArrowDown: drawn(childrenOf(tree)[node])[0],
    ArrowLeft: siblings[siblings.indexOf(node) - 1],
    ArrowRight: siblings[siblings.indexOf(node) + 1],
  };
  if (event.key in targets) document.getElementById(`frame-${targets[event.key]}`)?.focus();
  else if (event.key === "Enter" || event.key === " ") activate(event);
  else if (event.key === "Escape") go({ zoom: "" });
  else return;
  event.preventDefault();
}
