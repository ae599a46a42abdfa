// A file's text, marked with what ran and what did not.

/**
 * @param {Covered} coverage
 * @param {CoveredFile} file
 */
function coveredFileView({ kinds }, file) {
  const { source, shares, added, marks } = file;
  const [text, parts] = [textOf(source), missedParts(file)];
  const remarks = gathered(marks.remarks);
  /** @type {Listing["draw"]} */
  const draw = (line) => {
    const count = rangeAt(marks.counts, line)?.[2] ?? "";
    const said = [...(remarks.get(line) ?? [])];
    if (parts.has(line)) said.push("a statement did not run");
    const isContext = added && !rangeAt(added, line);
    const [kind, sign] = rangeAt(marks.missed, line)
      ? ["missed", "✗ missed"]
      : said.length
        ? ["partly", "◐ partly"]
        : [isContext ? "context" : count && "hit", ""];
    const code = element("td", "code", ...withMarks(source, line, parts.get(line) ?? []));
    code.append(...said.map((remark) => element("span", "remark", remark)));
    const cells = [element("td", "count", count), element("td", "sign", sign), code];
    if (added) cells.splice(2, 0, element("td", "added", !isContext && "+"));
    return [kind, ...cells];
  };

  const partly = [...remarks.keys(), ...parts.keys()].filter(Boolean).map(singleLine);
  // A comment or a blank line does not make two stops of one missed stretch.
  const hits = marks.counts.filter((run) => run[2] !== "0");
  const stretches = marks.missed.filter(([first], index) => {
    const before = marks.missed[index - 1]?.[1];
    return before === undefined || (hits[firstReaching(hits, before)]?.[0] ?? first) < first;
  });
  const stops = [
    ...stretches.map(([first]) => first),
    ...partly.map(([line]) => line).filter((line) => !rangeAt(marks.missed, line)),
  ].sort((a, b) => a - b);

  const totals = kinds
    .filter((kind) => shares[kind].found)
    .map((kind) => [added ? `added ${kind}` : kind, spellShare(shares[kind])]);
  const heading = listingHeading(
    button("files", "← Files", () => go(NO_PLACE)),
    source.path,
    totals,
  );
  const listsOnlyHits = kinds.some((kind) => shares[kind].lists_only_hits) && !stops.length;
  const unknown = element(
    "span",
    "note",
    "This profile lists only what ran, so what was missed is not known.",
  );
  heading.append(listsOnlyHits ? unknown : missedLineButtons(stops));
  const missed = marks.missed.flatMap(([first, last]) => [first, (first + last) >> 1, last]);
  /** @type {Landmark[]} */
  const landmarks = [];
  partly.forEach(([line]) => landmarks.push([line, "partly"]));
  missed.forEach((line) => landmarks.push([line, "missed"]));
  const uncounted = joinRanges(partly).filter(([line]) => !rangeAt(marks.counts, line));
  const marked = [...marks.counts.map(toRange), ...uncounted].sort((a, b) => a[0] - b[0]);
  const headings = ["count", "status", ...(added ? ["new"] : [])];
  return element(
    "div",
    "listing",
    heading,
    added && text.size && source.missing
      ? note(`Only the patch's own lines are shown: ${source.missing}.`)
      : whyMissing(source.path, source.missing),
    !source.missing &&
      (marks.counts.at(-1)?.[0] ?? 0) > text.size &&
      element("p", "missing", "There are counts past the end, so the text is another version."),
    note(remarks.get(0)?.join("; ") ?? null),
    sourceLines({ text, marked: added ?? marked, focus: added, headings, draw, landmarks }),
  );
}

/**
 * By line, the stretches of its text that did not run although the line did.
 * @param {CoveredFile} file
 */
function missedParts({ source, marks }) {
  const text = textOf(source);
  /** @type {[number, [from: number, to: number]][]} */
  const parts = [];
  for (const [line, column, endLine, endColumn] of marks.statements) {
    const code = text.get(line) ?? "";
    const bytes = marks.areBlocks && new TextEncoder().encode(code);
    const offset = (/** @type {number} */ each) => {
      const before = Math.max(0, each - marks.firstColumn);
      return bytes ? new TextDecoder().decode(bytes.subarray(0, before)).length : before;
    };
    const from = offset(column);
    const to = endLine === line && endColumn > column ? offset(endColumn) : code.length;
    // A block begins with the brace on its condition's line, and that line did run.
    if (marks.areBlocks && endLine > line && !/\w/.test(code.slice(from).split("//")[0])) continue;
    parts.push([line, [from, to]]);
  }
  return gathered(parts);
}

/**
 * @param {Source} source
 * @param {number} line
 * @param {[from: number, to: number][]} parts
 */
function withMarks(source, line, parts) {
  let done = 0;
  const pieces = joinRanges(parts).flatMap(([from, to]) => {
    const [before, mark] = [
      colored(source, line, done, from),
      element("mark", "", ...colored(source, line, from, to)),
    ];
    done = to;
    return [...before, mark.hasChildNodes() && mark];
  });
  return [...pieces, ...colored(source, line, done)];
}

/** @param {number[]} stops The first line of each stretch that was missed, in order. */
function missedLineButtons(stops) {
  const current = Number(state.get("line"));
  const jump = (/** @type {number | undefined} */ line) => () => go({ line: line ?? "" }, true);
  const previous = jump(stops.findLast((line) => line < current) ?? stops.at(-1));
  const next = jump(stops.find((line) => line > current) ?? stops[0]);
  if (!stops.length) return element("span", "note", "Nothing was missed.");
  const place = stops.includes(current)
    ? `gap ${stops.indexOf(current) + 1} of ${stops.length}`
    : `${stops.length} gap${stops.length > 1 ? "s" : ""}`;
  return element(
    "span",
    "jumps",
    element("span", "note", place),
    button("missed-p", "↑ Previous (p)", previous),
    button("missed-n", "↓ Next (n)", next),
  );
}

addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => {
  const isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
  if (!(isTyping || ctrlKey || metaKey || altKey))
    document.getElementById(`missed-${key}`)?.click();
});
