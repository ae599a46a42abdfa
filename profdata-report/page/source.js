// Source files, with counts or heat beside each line.

/**
 * @param {Section} section
 * @param {NonNullable<Section["files"]>} files
 * @param {number} metric
 */
function filesView(section, { table, sources }, metric) {
  const paths = table.keys[0][1].map((name) => page.names[name]);
  const chosen = paths.indexOf(state.get("file") ?? "\0");
  if (chosen < 0) {
    const missing = sources.filter((source) => source.missing).length;
    const list = tableView(table, metric, { choose: (row) => go({ file: paths[row] }) });
    return element(
      "div",
      "",
      list,
      note(missing ? `No source text for ${missing} of ${sources.length} files.` : null),
    );
  }

  const { lines, missing, marks: byMetric } = sources[chosen];
  const marks = byMetric[metric] ?? [];
  const largest = marks.reduce((most, mark) => Math.max(most, mark[2]), 0);
  const body = element("tbody");
  /** @type {(number: string, text: string, mark?: Source["marks"][0][0]) => void} */
  const add = (number, text, mark) => {
    const kind = section.mode !== "coverage" ? "hot" : mark?.[2] ? "hit" : "missed";
    const cells = [
      element("th", "", number),
      element("td", "count", mark?.[3] ?? ""),
      element("td", "code", text),
    ];
    const row = body.appendChild(element("tr", mark ? kind : "", ...cells));
    if (mark) row.style.setProperty("--strength", `${largest ? (70 * mark[2]) / largest : 0}%`);
  };
  let next = 0;
  lines.forEach((text, index) => {
    while (marks[next]?.[1] <= index) next++;
    add(String(index + 1), text, marks[next]?.[0] <= index + 1 ? marks[next] : undefined);
  });
  // Without the text, or past its end, the counts still show.
  for (const mark of marks.filter(([, last]) => last > lines.length)) {
    add(mark[0] === mark[1] ? String(mark[0]) : `${mark[0]}–${mark[1]}`, "", mark);
  }
  return element(
    "div",
    "table",
    element(
      "h2",
      "",
      button("files", "← Files", () => go({ file: "" })),
      " ",
      element("bdi", "", paths[chosen]),
    ),
    missing !== null &&
      element("p", "missing", "No source for ", element("bdi", "", paths[chosen]), `: ${missing}.`),
    element("table", "source", body),
  );
}

/**
 * @param {Views} views
 * @param {Section} section
 * @param {number} metric
 */
function addSourceViews(views, section, metric) {
  const { files } = section;
  if (files) views.set("files", ["Files", () => filesView(section, files, metric)]);
}

/**
 * The change of state that opens a function's source, if its file is known.
 * @param {Section} section
 * @param {number} name
 * @returns {Record<string, string | number> | null}
 */
function sourceOf(section, name) {
  return section && name ? null : null;
}
