// Source text, with each line's cost or coverage beside it.

const CONTEXT_LINES = 3;
/** A shorter stretch is not worth folding. */
const SHORTEST_FOLD = 6;
/** Rows are drawn in batches. Those of a long file wait until they are near the screen. */
const [BATCH_ROWS, EAGER_BATCHES, LINE_PIXELS] = [200, 5, 20];
const MOST_HOT_LINES = 2000;
/** Where the profile knows only a function's first line, this many are shown. */
const OPENING_LINES = 25;
const NO_PLACE = { file: "", line: "", unfold: "", q: "" };

/**
 * @param {Views} views
 * @param {Section} section
 * @param {number} metric
 */
function addSourceViews(views, section, metric) {
  const { files } = section;
  if (!files) return;
  if ("coverage" in files) {
    const { coverage } = files;
    const chosen = coverage.files.find((file) => file.source.path === state.get("file"));
    const draw = () => (chosen ? coveredFileView(coverage, chosen) : foldersView(coverage));
    views.set("files", [coverage.patchTotals ? "Changed files" : "Files", draw]);
    return;
  }
  const { costs } = files;
  const { table } = costs;
  if (table) {
    const choose = (/** @type {number} */ row) =>
      go(sourceOf(section, table.keys[0][1][row]) ?? {});
    views.set("files", ["Files", () => tableView(table, metric, { choose })]);
  }
  if (costs.subjects.length)
    views.set("source", ["Source", () => costsView(section, costs, metric)]);
}

/**
 * The change of state that opens a function's source, if its lines are known.
 * @param {Section} section
 * @param {number} name
 * @returns {Record<string, string | number> | null}
 */
function sourceOf({ files }, name) {
  if (!files || !("costs" in files) || !subjectsByName(files.costs).has(name)) return null;
  return { ...NO_PLACE, view: "source", fn: page.names[name] };
}

/** @type {WeakMap<Costs, Map<number, [subject: number, line: number]>>} */
const subjectIndexes = new WeakMap();

/** @param {Costs} costs */
function subjectsByName(costs) {
  const index = subjectIndexes.get(costs) ?? new Map();
  if (index.size) return index;
  costs.subjects.forEach(([name], subject) => index.set(name, [subject, 0]));
  costs.aliases.forEach(([name, subject, line]) => index.set(name, [subject, line]));
  subjectIndexes.set(costs, index);
  return index;
}

/**
 * Every line that has a cost, with its subject and its self and inclusive value.
 * @param {Costs} costs
 * @param {number} metric
 */
function costedLines(costs, metric) {
  const owners = costs.subjects.flatMap((each, subject) => Array(each[3]).fill(subject));
  return costs.lines
    .map((line, index) => {
      const values = costs.metrics[metric].lines.map((numbers) => at(numbers, index));
      return { subject: owners[index], line, values };
    })
    .filter(({ values }) => values.some(Boolean));
}

/**
 * @param {Section} section
 * @param {Costs} costs
 * @param {number} metric
 */
function costsView(section, costs, metric) {
  const name = state.get("fn");
  const chosen = subjectsByName(costs).get(page.names.indexOf(name ?? "\0"));
  if (chosen) return subjectView(section, costs, metric, chosen);
  const absent = name && element("p", "missing", `This page has no lines for ${name}.`);
  return element("div", "", absent, hotLinesView(section, costs, metric), note(costs.note));
}

/**
 * The lines that cost most, of all functions.
 * @param {Section} section
 * @param {Costs} costs
 * @param {number} metric
 */
function hotLinesView(section, costs, metric) {
  const [measure, matches] = [section.metrics[metric], searchPattern()];
  const nameOf = (/** @type {number} */ subject) => costs.subjects[subject][0];
  const all = costedLines(costs, metric)
    .filter(({ subject, line }) => line && (matches?.(page.names[nameOf(subject)]) ?? true))
    .sort(({ values: a }, { values: b }) => {
      return Math.abs(b[0]) - Math.abs(a[0]) || Math.abs(b[1]) - Math.abs(a[1]);
    });
  if (!all.length && !matches)
    return note("No line has a cost of its own. Open a function's source from its frame or row.");
  const rows = all.slice(0, MOST_HOT_LINES);
  const { whole } = costs.metrics[metric];
  /** @type {Column[]} */
  const columns = costHeadings(costs).map((heading, kind) => {
    const values = rows.map((row) => row.values[kind]);
    const texts = values.map((value) => spell(measure, value));
    return { heading, metric, values: [1, values], texts, bar: "share", whole };
  });
  const lines = rows.map((row) => row.line);
  const texts = lines.map(String);
  columns.unshift({ heading: "line", metric: null, values: [1, lines], texts, bar: "none", whole });
  const names = rows.map((row) => nameOf(row.subject));
  const left = (all.length - rows.length).toLocaleString("en");
  /** @type {Table} */
  const table = {
    title: "Lines",
    keys: [[costs.table ? "file" : "function", names]],
    columns,
    note: all.length > rows.length ? `Search to reach the ${left} lines that cost less.` : null,
  };
  const choose = (/** @type {number} */ row) =>
    go({ ...NO_PLACE, fn: page.names[names[row]], line: lines[row] });
  return tableView(table, metric, { choose });
}

/**
 * A statement calls nothing, so it has no inclusive value.
 * @param {Costs} costs
 */
function costHeadings(costs) {
  return costs.table ? ["self"] : ["self", "inclusive"];
}

/**
 * One function, or one file of statements.
 * @param {Section} section
 * @param {Costs} costs
 * @param {number} metric
 * @param {[subject: number, line: number]} chosen
 */
function subjectView(section, costs, metric, [subject, line]) {
  const [name, file, start] = costs.subjects[subject];
  const [source, measure, headings] = [
    costs.sources[file],
    section.metrics[metric],
    costHeadings(costs),
  ];
  const { subjects, whole } = costs.metrics[metric];
  const own = costedLines(costs, metric).filter((each) => each.subject === subject);
  const values = new Map(own.filter((each) => each.line).map((each) => [each.line, each.values]));
  const unplaced = own.find((each) => !each.line)?.values[0];
  const marked = [...values.keys()].map((each) => /** @type {LineRange} */ ([each, each]));

  let [text, missing] = [textOf(source), source.missing];
  const last = marked.at(-1)?.[0] ?? start;
  if (!missing && last > text.size)
    [text, missing] = [new Map(), `it has no line ${last}, so it is another version`];

  const weight = (/** @type {number} */ each) => Math.abs(values.get(each)?.[1] ?? 0);
  const hottest = [...values.keys()].reduce((a, b) => (weight(b) > weight(a) ? b : a), start);
  /** @type {Listing["draw"]} */
  const draw = (each) => {
    const cells = headings.map((_, kind) => {
      const value = values.get(each)?.[kind] ?? 0;
      const cell = element("td", "cost", value !== 0 && spell(measure, value));
      cell.style.setProperty("--strength", `${(100 * Math.abs(value)) / (weight(hottest) || 1)}%`);
      return cell;
    });
    const code = element("td", "code", text.get(each) ?? "");
    return [values.has(each) ? "costly" : "", ...cells, code];
  };
  /** @type {LineRange[]} */
  const opening = start ? [[start, marked.length ? start : start + OPENING_LINES]] : [];
  const focus = costs.table ? null : [...opening, ...marked];

  const sums = [own.reduce((sum, each) => sum + each.values[0], 0), at(subjects, subject)];
  const totals = headings.map((heading, kind) => {
    const value = sums[kind];
    return [heading, `${spell(measure, value)} (${percent(value, whole)})`];
  });
  const place = !costs.table && source.path && source.path + (start ? `:${start}` : "");
  return element(
    "div",
    "listing",
    listingHeading(
      button("all-lines", "← Hottest lines", () => go({ ...NO_PLACE, fn: "" })),
      page.names[name],
      totals,
    ),
    place && element("p", "note", element("bdi", "", place)),
    whyMissing(source.path || page.names[name], missing),
    note(unplaced ? `${spell(measure, unplaced)} of its self value has no line here.` : null),
    sourceLines({ text, marked, focus, headings, draw, opensAt: line || hottest }),
  );
}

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
    const code = element("td", "code", ...withMarks(text.get(line) ?? "", parts.get(line) ?? []));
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
  heading.append(missedLineButtons(stops));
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
    sourceLines({ text, marked: added ?? marked, focus: added, headings, draw }),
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
 * @param {string} code
 * @param {[from: number, to: number][]} parts
 */
function withMarks(code, parts) {
  let done = 0;
  const pieces = joinRanges(parts).flatMap(([from, to]) => {
    const before = code.slice(done, from);
    done = to;
    return [before, from < code.length && element("mark", "", code.slice(from, to))];
  });
  return [...pieces, code.slice(done)];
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

/**
 * @param {HTMLElement} back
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

/** @param {Source} source */
function textOf(source) {
  /** @type {Map<number, string>} */
  const text = new Map();
  for (const [first, lines] of source.text)
    lines.split("\n").forEach((line, index) => text.set(first + index, line));
  return text;
}

/**
 * The table of a file's lines. A search folds all but the lines that match.
 * @param {Listing} listing
 */
function sourceLines({ text, marked, focus, opensAt, headings, draw }) {
  const matches = text.size ? searchPattern() : null;
  const found = matches && [...text].filter((each) => matches(each[1])).map((each) => each[0]);
  const named = Number(state.get("line"));
  const target = named || (found ? 0 : (opensAt ?? 0));
  const wanted = found?.map(singleLine) ?? focus;
  const rows = listedRows(
    text,
    marked,
    wanted && target ? [...wanted, singleLine(target)] : wanted,
  );

  const drawRow = (/** @type {(typeof rows)[0]} */ [first, last, isFolded]) => {
    if (isFolded) return foldRow(first, last, headings.length + 2);
    const [kind, ...cells] = draw(first);
    const number = element("th", "", lineLink([first, last], {}));
    const row = element("tr", kind, number, ...cells);
    row.classList.toggle("target", first <= target && target <= last);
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
  return element("div", "", found?.length === 0 && note("No line matches."), table);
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

/** @type {(line: number) => LineRange} */
const singleLine = (line) => [line, line];

/** @type {(run: [number, number, string]) => LineRange} */
const toRange = ([first, last]) => [first, last];

/**
 * Sorts ranges, and joins those that touch.
 * @param {LineRange[]} ranges
 */
function joinRanges(ranges) {
  /** @type {LineRange[]} */
  const joined = [];
  for (const [first, last] of ranges.toSorted((a, b) => a[0] - b[0])) {
    const before = joined.at(-1);
    if (before && first <= before[1] + 1) before[1] = Math.max(before[1], last);
    else joined.push([first, last]);
  }
  return joined;
}

/**
 * The position of the first of some ranges in order that does not end before a line.
 * @param {[number, number, ...unknown[]][]} ranges
 * @param {number} line
 */
function firstReaching(ranges, line) {
  let [low, high] = [0, ranges.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (ranges[middle][1] < line) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * @template {[number, number, ...unknown[]]} Range
 * @param {Range[]} ranges
 * @param {number} line
 */
function rangeAt(ranges, line) {
  const range = ranges.at(firstReaching(ranges, line));
  return range && range[0] <= line ? range : undefined;
}

/**
 * The values of each key.
 * @template Key, Value
 * @param {[Key, Value][]} entries
 */
function gathered(entries) {
  /** @type {Map<Key, Value[]>} */
  const values = new Map();
  for (const [key, value] of entries) values.get(key)?.push(value) ?? values.set(key, [value]);
  return values;
}
