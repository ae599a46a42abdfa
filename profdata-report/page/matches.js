// The frames of a graph that match the search, or that are the chosen function's.

/**
 * What tells whether a name is marked, or null if none is.
 * @param {Section} section
 * @returns {((name: number) => boolean) | null}
 */
function frameMarker(section) {
  if (state.has("frames")) return (name) => page.names[name] === state.get("fn");
  const [matches, known] = [searchPattern(), new Map()];
  const test = (/** @type {number} */ name) =>
    page.names[name] !== "" && !!matches?.(page.names[name], placeTextOf(section, name));
  return matches && ((name) => known.get(name) ?? known.set(name, test(name)).get(name));
}

/**
 * For each node, the width of its stacks that hold a marked frame, from that node down.
 * @param {Tree} tree
 * @param {number[]} widths
 * @param {(name: number) => boolean} isMarked
 */
function markedWidths({ names, parents }, widths, isMarked) {
  const sums = widths.map(() => 0);
  for (let node = widths.length - 1; node > 0; node--) {
    if (isMarked(names[node])) sums[node] = widths[node];
    sums[parents[node]] += sums[node];
  }
  return sums;
}

/**
 * The share of all stacks that hold a marked function.
 * @param {Section} section
 * @param {number} metric
 * @param {(name: number) => boolean} isMarked
 */
function markedShare({ flame, tables }, metric, isMarked) {
  const [tree, view] = [flame?.topDown, flame?.views[metric]];
  if (!tree || !view) return "";
  const widths = tree.columns[view[0]][1];
  const drawn = markedWidths(tree, widths, isMarked)[0] / widths[0];
  if (!tree.note) return percent(drawn, 1);
  // Frames are missing from the graph, but the table knows each function's own share.
  const inclusive = tables[0].columns.findLast((column) => column.metric === metric);
  const rows = tables[0].keys[0][1].flatMap((name, row) => (isMarked(name) ? [row] : []));
  const shareOf = (/** @type {number} */ row) =>
    inclusive ? at(inclusive.values, row) / inclusive.whole : 0;
  const share = rows.reduce((largest, row) => Math.max(largest, shareOf(row)), drawn);
  return `${rows.length === 1 && inclusive ? "" : "at least "}${percent(share, 1)}`;
}

/**
 * Offers the marked frames, widest first, and returns the current one or 0.
 * @param {Tree} tree
 * @param {number[]} widths
 * @param {number} zoom
 * @param {(name: number) => boolean} isMarked
 */
function stepThroughFrames(tree, widths, zoom, isMarked) {
  const nodes = tree.names.flatMap((name, node) =>
    node && widths[node] && isMarked(name) ? [node] : [],
  );
  nodes.sort((a, b) => widths[b] - widths[a]);
  const current = Number(state.get("match") ?? -1);
  offerMatches(nodes.length, current, (match) => {
    // The zoom stays if the frame can be read in it.
    const isLegible = (/** @type {number} */ top) =>
      widths[nodes[match]] * innerWidth >= 40 * widths[top];
    const tops = pathTo(tree, nodes[match]).filter(isLegible);
    go({ match, zoom: (tops.includes(zoom) ? zoom : tops[0]) || "" }, true);
  });
  return nodes[current] ?? 0;
}
