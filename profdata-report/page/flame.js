// Flame graphs, drawn from the top down so that the root is in view.

const ROW_PIXELS = 20;
const NARROWEST_PIXELS = 3;
const NARROW_MATCHES = "(matches in smaller frames)";

const childrenOf = memoized((/** @type {Tree} */ { parents }) => {
  const lists = parents.map(() => /** @type {number[]} */ ([]));
  for (let node = 1; node < parents.length; node++) lists[parents[node]].push(node);
  return lists;
});
const restsOf = memoized((/** @type {Tree} */ { rests }) => new Set(rests));

/**
 * The nodes from the root to this one.
 * @param {Tree} tree
 * @param {number} node
 */
function pathTo(tree, node) {
  const path = [node];
  while (node) path.push((node = tree.parents[node]));
  return path.reverse();
}

/**
 * The boxes under a zoomed node. Children that are too narrow or left out share one box, and so
 * does what the root has beside its children. The matches among them get a box of their own.
 * @param {Tree} tree
 * @param {number[]} widths
 * @param {number[]} marked
 * @param {number} zoom
 * @param {boolean} widestFirst
 */
function layOut(tree, widths, marked, zoom, widestFirst) {
  const [children, rests, least] = [
    childrenOf(tree),
    restsOf(tree),
    (NARROWEST_PIXELS * widths[zoom]) / innerWidth,
  ];
  /** @type {Box[]} */
  const boxes = [{ node: zoom, depth: 0, left: 0, width: widths[zoom] }];
  for (const { node, depth, left, width, rest } of boxes) {
    if (rest) continue;
    const wide = children[node].filter((child) => widths[child] >= least && !rests.has(child));
    if (widestFirst) wide.sort((a, b) => widths[b] - widths[a]);
    let next = left;
    const add = (
      /** @type {number} */ node,
      /** @type {number} */ width,
      /** @type {string} */ rest = "",
    ) => {
      boxes.push({ node, depth: depth + 1, left: next, width, rest });
      next += width;
    };
    wide.forEach((child) => add(child, widths[child]));
    const all = children[node].reduce((sum, child) => sum + widths[child], 0);
    const markedOf = (/** @type {number[]} */ nodes) =>
      nodes.reduce((sum, child) => sum + (marked[child] ?? 0), 0);
    const matches = markedOf(children[node]) - markedOf(wide);
    if (matches > width * 1e-9) add(node, matches, NARROW_MATCHES);
    const [narrow, own] = [all - (next - left), width - all];
    if (narrow >= (node ? least : width * 1e-9)) add(node, narrow, "(smaller frames)");
    if (!node && own > width * 1e-9) add(node, own, "(no stack)");
  }
  return boxes;
}

/**
 * @param {Section} section
 * @param {number} metric
 * @param {Tree} tree
 * @param {number} focus In the picture of a change, the topmost node.
 */
function flameView(section, metric, tree, focus = -1) {
  const view = section.flame?.views[metric];
  if (!view) return note("This metric's values do not add up, so they have no flame graph.");
  const [widths, measure] = [filteredWidths(section, tree, view), section.metrics[metric]];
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

  const [isInset, isBottomUp] = [focus >= 0, tree === section.flame?.bottomUp];
  const asked = Number(state.get("zoom") ?? focus);
  const top = Math.max(focus, 0);
  const zoom = widths[asked] && asked > top ? asked : top;
  const zoomTo = (/** @type {number} */ node) => ({ zoom: node || "", match: "" });
  const isMarked = frameMarker(section);
  const current = isMarked ? stepThroughFrames(tree, widths, zoom, isMarked) : 0;
  const types = new Set(section.places.types);
  const graph = element("div", "flame");
  const callers = pathTo(tree, zoom).slice(top, -1);
  const marked = isMarked ? markedWidths(tree, widths, isMarked) : [];
  const boxes = layOut(tree, widths, marked, zoom, isBottomUp);
  /** @type {(box: Box, isCaller: boolean) => void} */
  const draw = ({ node, depth, left, width, rest }, isCaller) => {
    const [name, pixels] = [rest || nameOf(node), (width / widths[zoom]) * innerWidth];
    const tail = node && !rest ? tailOf(tree.names[node]) : [0, 0, 0];
    const frame = element(
      "div",
      "",
      pixels > 24 && fitted(name, tail, (pixels - 8) / CHARACTER_PIXELS),
    );
    const { style, classList } = frame;
    style.left = `${((100 * left) / widths[zoom]).toFixed(3)}%`;
    style.width = `${((100 * width) / widths[zoom]).toFixed(3)}%`;
    style.top = `${(depth + callers.length) * ROW_PIXELS}px`;
    graph.append(frame);
    if (rest) {
      const size = view[2] === null ? `${spell(measure, width * tree.columns[view[0]][0])}, ` : "";
      Object.assign(frame, {
        className: rest === NARROW_MATCHES ? "rest match" : "rest",
        title: `${rest}: ${size}${percent(width, widths[0])}`,
      });
      return;
    }
    Object.assign(frame, { id: `frame-${node}`, role: "button", tabIndex: node === zoom ? 0 : -1 });
    if (!frame.firstChild) frame.ariaLabel = name.slice(0, 1000) || "unnamed";
    if (node && types.has(tree.names[node])) classList.add("type");
    if (node && node === zoom) classList.add("zoomed");
    if (node && node === (current || zoom) && !isInset) classList.add("target");
    if (node && isMarked?.(tree.names[node])) return classList.add("match");
    const color =
      node || section.comparison
        ? frameColor(section, tree.names[node], valueOf(node), baseOf(node))
        : neutralColor();
    if (isCaller || isMarked) classList.add(isCaller ? "caller" : "faded");
    style.backgroundColor = isCaller || isMarked ? `rgba(${color},0.28)` : `rgb(${color})`;
  };
  callers.forEach((node, index) =>
    draw({ node, depth: index - callers.length, left: 0, width: widths[zoom] }, true),
  );
  boxes.forEach((box) => draw(box, false));
  graph.style.height = `${(callers.length + boxes[boxes.length - 1].depth + 1) * ROW_PIXELS}px`;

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
    if (frameOf(event).classList.contains("rest")) return go({ view: "table" });
    const node = nodeOf(event);
    const source =
      node > 0 && (event.ctrlKey || event.metaKey) && sourceOf(section, tree.names[node]);
    go(source || zoomTo(node));
  };
  tell(current || zoom);
  graph.onmouseover = (event) => {
    if (frameOf(event).id) frameOf(event).title = tell(nodeOf(event));
    else if (event.target !== graph) detail.textContent = frameOf(event).title;
  };
  graph.addEventListener("focusin", (event) => (frameOf(event).ariaLabel = tell(nodeOf(event))));
  graph.onclick = activate;
  graph.onkeydown = (event) => moveInFlame(event, nodeOf(event), tree, activate);

  const showCalls = () =>
    go({ view: types.has(tree.names[zoom]) ? "types" : "table", fn: nameOf(zoom) });
  const links = () => [
    ...functionLinks(section, tree.names[zoom]),
    button("calls", "Callers and callees", showCalls),
    zoom > top && button("unzoom", "Zoom out", () => go(zoomTo(0))),
  ];
  const hint =
    (isBottomUp
      ? "The first row is each function's own cost, and its callers are below it."
      : "A frame is a function with all that it calls, which is below it.") +
    ` Click to zoom${section.files ? ", or Ctrl-click (⌘) for the source" : ""}.`;
  const matched = (/** @type {(name: number) => boolean} */ test) => {
    const ofAll = markedShare(section, metric, test);
    return zoom
      ? `${percent(marked[zoom], widths[zoom])} of this frame matched, and ${ofAll} of all`
      : `${ofAll} matched`;
  };
  const tools = element(
    "div",
    "flame-tools",
    zoom ? element("div", "links", ...links()) : note(hint),
    isMarked && element("b", "matched", matched(isMarked)),
    legend(section, tree),
  );
  // The buttons are for the zoomed frame, whichever the pointer crossed on its way to them.
  tools.onmouseenter = () => tell(zoom);
  const picture = [
    tools,
    isInset ? element("div", "inset", graph) : graph,
    element("div", "flame-detail", detail),
  ];
  if (isInset) return element("div", "picture", ...picture);
  return element(
    "div",
    "",
    ...picture,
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
  const frameOf = (/** @type {number | undefined} */ each) =>
    document.getElementById(`frame-${each}`);
  const drawn = (/** @type {number[]} */ nodes) =>
    nodes
      .filter(frameOf)
      .sort((a, b) => (frameOf(a)?.offsetLeft ?? 0) - (frameOf(b)?.offsetLeft ?? 0));
  const siblings = node ? drawn(childrenOf(tree)[tree.parents[node]]) : [];
  /** @type {Record<string, number | undefined>} */
  const targets = {
    ArrowUp: tree.parents[node],
    ArrowDown: drawn(childrenOf(tree)[node])[0],
    ArrowLeft: siblings[siblings.indexOf(node) - 1],
    ArrowRight: siblings[siblings.indexOf(node) + 1],
  };
  if (event.key in targets) frameOf(targets[event.key])?.focus();
  else if (event.key === "Enter" || event.key === " ") activate(event);
  else if (event.key === "Escape") go({ zoom: "" });
  else return;
  event.preventDefault();
}
