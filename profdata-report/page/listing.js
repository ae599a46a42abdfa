// Lines of source as a table, with folds and links.

const CONTEXT_LINES = 3;
/** A shorter stretch is not worth folding. */
const SHORTEST_FOLD = 6;
/** Rows are drawn in batches. Those of a long file wait until they are near the screen. */
const [BATCH_ROWS, EAGER_BATCHES, LINE_PIXELS] = [200, 5, 20];

/**
 * @param {Child} back
 * @param {string} name
 * @param {string[][]} totals
 */
function listingHeading(back, name, totals) {
  const figures = totals.map(([what, value]) =>
    element("span", "figure", `${what} `, element("b", "", value)),
  );
  const title = element("h2", "", element("bdi", "", name));
  return element("div", "listing-heading", back, title, ...figures);
}

/**
 * @param {string} path
 * @param {string | null} reason
 */
function whyMissing(path, reason) {
  return (
    reason && element("p", "missing", "No source for ", element("bdi", "", path), `: ${reason}.`)
  );
}

/**
 * The table of a file's lines. Those that match the search are marked, and never folded.
 * @param {Listing} listing
 */
function sourceLines({ text, marked, focus, opensAt, headings, draw, landmarks, isInset }) {
  const matches = searchPattern();
  const found = matches ? [...text].filter((each) => matches(each[1])).map((each) => each[0]) : [];
  const target = Number(state.get("line")) || (opensAt ?? 0);
  const wanted = focus && [...focus, ...[...found, target].filter(Boolean).map(singleLine)];
  const rows = listedRows(text, marked, wanted);
  const showLine = (/** @type {number} */ line) => go({ line }, true);
  if (!isInset)
    offerMatches(found.length, found.indexOf(target), (match) => showLine(found[match]));

  const drawRow = (/** @type {(typeof rows)[0]} */ [first, last, isFolded]) => {
    if (isFolded) return foldRow(first, last, headings.length + 2);
    const [kind, ...cells] = draw(first);
    const number = element("th", "", lineLink([first, last], {}));
    const row = element("tr", kind, number, ...cells);
    row.classList.toggle(
      isInset && !state.has("line") ? "pointed" : "target",
      first <= target && target <= last,
    );
    row.classList.toggle("found", matches?.(text.get(first) ?? "") ?? false);
    return row;
  };
  const titles = ["line", ...headings, "source"].map((title) =>
    element("th", `of-${title}`, title),
  );
  const table = element("table", "source", element("thead", "", element("tr", "", ...titles)));
  const targetRow = rows.findIndex(([, last]) => last >= target);
  for (let start = 0; start < rows.length; start += BATCH_ROWS) {
    const batch = rows.slice(start, start + BATCH_ROWS);
    const isEager =
      rows.length <= EAGER_BATCHES * BATCH_ROWS ||
      Math.abs(start + BATCH_ROWS / 2 - targetRow) < BATCH_ROWS;
    table.append(batchOfRows(() => batch.map(drawRow), isEager ? 0 : batch.length));
  }
  const isLong = !isInset && rows.length * LINE_PIXELS > innerHeight;
  const marks = [...landmarks, ...found.map((line) => /** @type {Landmark} */ ([line, "found"]))];
  return element("div", "", table, isLong && scrollMarks(rows, marks, showLine));
}

/**
 * A strip beside the scrollbar that shows where the notable lines are. The keyboard has Next.
 * @param {[number, number, ...unknown[]][]} rows
 * @param {Landmark[]} marks
 * @param {(line: number) => void} show
 */
function scrollMarks(rows, marks, show) {
  const STEPS = 250;
  const stepOf = (/** @type {number} */ line) =>
    Math.floor((STEPS * firstReaching(rows, line)) / rows.length);
  const ticks = [...new Map(marks.map((mark) => [stepOf(mark[0]), mark]))].map(
    ([step, [line, kind]]) => {
      const tick = Object.assign(element("i", kind), {
        title: `line ${line}`,
        onclick: () => show(line),
      });
      tick.style.top = `${(100 * step) / STEPS}%`;
      return tick;
    },
  );
  return Object.assign(element("div", "scroll-marks", ...ticks), { ariaHidden: "true" });
}

/**
 * A row for each line of text that is near a wanted one, for each fold between them, and for each
 * marked range that has no text.
 * @param {Map<number, string>} text
 * @param {LineRange[]} marked
 * @param {LineRange[] | null} wanted
 */
function listedRows(text, marked, wanted) {
  const near = joinRanges((wanted ?? []).map(([a, b]) => [a - CONTEXT_LINES, b + CONTEXT_LINES]));
  const unfolded = (state.get("unfold") ?? "")
    .split(",")
    .map((each) => each.split("-").map(Number));
  const isShown = (/** @type {number} */ line) =>
    !wanted || rangeAt(near, line) || unfolded.some(([a, b]) => a <= line && line <= b);
  const numbers = [...text.keys()];
  const folds = joinRanges(numbers.filter((line) => !isShown(line)).map(singleLine)).filter(
    ([first, last]) => last - first + 1 >= SHORTEST_FOLD,
  );
  const bare = marked.filter(([, last]) => !text.has(last));
  const lines = numbers.filter((line) => !rangeAt(folds, line)).map(singleLine);
  /** @type {[first: number, last: number, isFolded?: boolean][]} */
  const rows = [...lines, ...bare];
  folds.forEach((fold) => rows.push([...fold, true]));
  return rows.sort((a, b) => a[0] - b[0]);
}

/**
 * @param {number} first
 * @param {number} last
 * @param {number} columns
 */
function foldRow(first, last, columns) {
  const unfold = [state.get("unfold"), `${first}-${last}`].filter(Boolean).join();
  const open = button(`unfold-${first}`, `Show lines ${first}–${last}`, () => {
    // The reader is here, wherever the target line is.
    const scrolled = scrollY;
    go({ unfold }, true);
    scrollTo(0, scrolled);
  });
  return element("tr", "fold", Object.assign(element("td", "", open), { colSpan: columns }));
}

/**
 * @param {() => HTMLElement[]} drawRows
 * @param {number} waiting How many rows to leave room for, or 0 to draw them now.
 */
function batchOfRows(drawRows, waiting) {
  if (!waiting) return element("tbody", "", ...drawRows());
  const body = element("tbody", "", element("tr", "", element("td")));
  body.rows[0].style.height = `${waiting * LINE_PIXELS}px`;
  const observer = new IntersectionObserver(
    (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      observer.disconnect();
      body.replaceChildren(...drawRows());
    },
    { rootMargin: "100%" },
  );
  observer.observe(body);
  return body;
}

/**
 * A link that can be copied, and that also works in a frame with no address of its own.
 * @param {LineRange} range
 * @param {Record<string, string>} changes
 */
function lineLink([first, last], changes) {
  const there = { ...changes, line: String(first) };
  const kept = Object.entries({ ...Object.fromEntries(state), ...there }).filter((each) => each[1]);
  const link = element("a", "", first === last ? `${first}` : `${first}–${last}`);
  link.href = `#${new URLSearchParams(kept)}`;
  // Thousands of stops would trap the keyboard, which has `n` and `p` instead.
  link.tabIndex = -1;
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    go(there, !changes.file);
  };
  return link;
}
