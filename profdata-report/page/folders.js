// Covered files by folder, worst first.

const FIRST_FILES = 300;
const FIRST_RANGES = 6;

/** @param {Covered} coverage */
function foldersView({ kinds, files, patchTotals, notes }) {
  const matches = searchPattern();
  const found = files.filter((file) => matches?.(file.source.path) ?? true);
  const order = coverageOrder(kinds);

  // Where the files are too many to list, the folders begin closed.
  const toggled = new Set(state.get("toggled")?.split("\n"));
  /** @type {(() => HTMLElement)[]} */
  const rows = [];
  const root = folderTree(found, kinds);
  /** @type {(folder: Folder, depth: number) => [Folder | FileRow, number][]} */
  const partsOf = ({ folders, files: own }, depth) =>
    [...folders.sort(order.compare), ...own.sort(order.compare)]
      .map((part) => /** @type {[Folder | FileRow, number]} */ ([part, depth]))
      .reverse();
  for (const waiting = partsOf(root, 0); waiting.length; ) {
    const [part, depth] = waiting.pop() ?? [root, 0];
    if ("file" in part) {
      rows.push(() => fileRow(part, kinds, depth));
      continue;
    }
    const isOpen =
      (found.length <= FIRST_FILES || part.all.length === found.length) !== toggled.has(part.path);
    const toggle = () => {
      if (!toggled.delete(part.path)) toggled.add(part.path);
      go({ toggled: [...toggled].join("\n") }, true);
    };
    rows.push(() => folderRow(part, kinds, depth, isOpen, toggle));
    // A file that never ran matters too much to hide.
    const unrun = () =>
      part.all
        .filter((file) => hasNeverRun(file, kinds))
        .map((file) => ({
          name: file.source.path.slice(part.path.length),
          shares: file.shares,
          file,
        }));
    partsOf(isOpen ? part : { ...part, folders: [], files: unrun() }, depth + 1).forEach((each) =>
      waiting.push(each),
    );
  }

  const shown = Math.max(2 * FIRST_FILES, Number(state.get("rows")) || 0);
  const body = element("tbody");
  rows.slice(0, shown).forEach((draw) => body.append(draw()));
  const more = `Show more (${(rows.length - shown).toLocaleString("en")} left)`;
  const headings = ["file", ...kinds, "missed"].map(order.heading);
  const head = element("tr", "", ...headings, element("th", "ranges", "missed lines"));
  const textless = files.filter((file) => !file.source.text.length && file.source.missing).length;
  return element(
    "div",
    "",
    patchTotals && patchSummary(patchTotals),
    ...notes.map((text) => element("p", "missing", text)),
    element(
      "div",
      "table",
      oneTabStop(element("table", "folders", element("thead", "", head), body)),
    ),
    rows.length === 0 && note(matches ? "No file matches." : "There are no files."),
    rows.length > shown && button("more-files", more, () => go({ rows: shown * 4 }, true)),
    note(textless ? `No source text for ${textless} of ${files.length} files.` : null),
  );
}

/** @param {[string, string][]} totals */
function patchSummary(totals) {
  const figures = totals.map(([kind, share]) =>
    element("div", "", element("dt", "", `added ${kind}`), element("dd", "", share)),
  );
  return element(
    "div",
    "summary patch",
    element("h2", "", "The patch"),
    figures.length ? element("dl", "", ...figures) : note("It adds no line that holds code."),
    note("The totals above are of all the code. The figures below are of the added lines."),
  );
}

/**
 * @param {{ shares: Record<string, Share> }} row
 * @param {string[]} kinds
 */
const hasNeverRun = ({ shares }, kinds) => ratioOf(shares[kinds[0]]) === 0;

/**
 * The folders inside each other, each with the totals of all below it. One that holds only another
 * folder is joined with it.
 * @param {CoveredFile[]} files
 * @param {string[]} kinds
 */
function folderTree(files, kinds) {
  /** @type {(name: string, path: string, all: CoveredFile[]) => Folder} */
  const folder = (name, path, all) => {
    const sum = (/** @type {string} */ kind) =>
      all
        .map((each) => each.shares[kind])
        .reduce(
          (a, b) => ({
            found: a.found + b.found,
            hit: a.hit + b.hit,
            lists_only_hits: a.lists_only_hits || b.lists_only_hits,
          }),
          { found: 0, hit: 0 },
        );
    const shares = Object.fromEntries(kinds.map((kind) => [kind, sum(kind)]));
    return { name, path, shares, all, folders: [], files: [] };
  };
  /** @type {(file: CoveredFile, path: string) => string} */
  const nextFolder = ({ source }, path) =>
    /^[^/\\]*[/\\]/.exec(source.path.slice(path.length))?.[0] ?? "";
  const folders = [folder("", "", files)];
  for (const outer of folders) {
    for (const [first, inside] of gathered(
      outer.all.map((file) => [nextFolder(file, outer.path), file]),
    )) {
      if (!first) {
        outer.files = inside.map((file) => ({
          name: file.source.path.slice(outer.path.length),
          shares: file.shares,
          file,
        }));
        continue;
      }
      let path = outer.path;
      for (
        let next = first;
        next && inside.every((file) => nextFolder(file, path) === next);
        next = nextFolder(inside[0], path)
      )
        path += next;
      const inner = folder(path.slice(outer.path.length), path, inside);
      outer.folders.push(inner);
      folders.push(inner);
    }
  }
  return folders[0];
}

/**
 * The order that the state asks for, and the headings that change it.
 * @param {string[]} kinds
 */
function coverageOrder(kinds) {
  const sort = state.get("sort") ?? kinds[0] ?? "file";
  const [column, direction] = sort[0] === "-" ? [sort.slice(1), -1] : [sort, 1];
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const missed = (/** @type {CoverageRow} */ row) => missedCount(row.shares[kinds[0]]) ?? 0;
  /** @type {(a: CoverageRow, b: CoverageRow) => number} */
  const byColumn = (a, b) => {
    if (column === "file") return direction * byName(a.name, b.name);
    if (column === "missed") return direction * (missed(a) - missed(b));
    // What has no share comes last either way.
    const [first, second] = [a, b].map((row) => ratioOf(row.shares[column]) ?? 2 * direction);
    return direction * (first - second);
  };
  return {
    /** @type {typeof byColumn} */
    compare: (a, b) => byColumn(a, b) || missed(b) - missed(a) || byName(a.name, b.name),
    heading: (/** @type {string} */ name) =>
      sortHeading(
        `by-${name}`,
        name,
        name === "file" ? "name" : "",
        [name, sort],
        name === "missed",
      ),
  };
}

/**
 * @param {Folder} folder
 * @param {string[]} kinds
 * @param {number} depth
 * @param {boolean} isOpen
 * @param {() => void} toggle
 */
function folderRow(folder, kinds, depth, isOpen, toggle) {
  const opener = button(`folder-${folder.path}`, element("bdi", "", folder.name), toggle);
  opener.ariaExpanded = String(isOpen);
  const count = `${folder.all.length.toLocaleString("en")} file${folder.all[1] ? "s" : ""}`;
  const unrun = folder.all.filter((file) => hasNeverRun(file, kinds)).length;
  const remarks = [count, unrun > 0 && `, of which ${unrun} never ran`];
  return coverageRow("folder", opener, folder, kinds, depth, remarks);
}

/**
 * @param {FileRow} row
 * @param {string[]} kinds
 * @param {number} depth
 */
function fileRow(row, kinds, depth) {
  const [{ source, marks }, name] = [row.file, element("bdi", "", row.name)];
  const place = { ...NO_PLACE, file: source.path };
  const links = (/** @type {LineRange[]} */ ranges) =>
    ranges.flatMap((range) => [lineLink(range, place), " "]);
  const rest = marks.missed.slice(FIRST_RANGES);
  const more = button(`ranges-${source.path}`, `and ${rest.length} more`, () => {
    links(rest).forEach((each) => more.before(each));
    more.remove();
    open.focus({ preventScroll: true });
  });
  const open = button(`file-${source.path}`, name, () => {
    go(place);
    scrollTo(0, 0);
  });
  const ranges = [...links(marks.missed.slice(0, FIRST_RANGES)), rest.length > 0 && more];
  return coverageRow("file", open, row, kinds, depth, ranges);
}

/**
 * @param {string} className
 * @param {HTMLElement} name
 * @param {CoverageRow} row
 * @param {string[]} kinds
 * @param {number} depth
 * @param {Child[]} remarks
 */
function coverageRow(className, name, { shares }, kinds, depth, remarks) {
  const neverRan = hasNeverRun({ shares }, kinds);
  const first = element("td", "name", name, neverRan && element("strong", "", "never ran"));
  first.style.setProperty("--depth", String(Math.min(depth, 8)));
  const cells = kinds.map((kind, index) => {
    const [share, ratio] = [shares[kind], ratioOf(shares[kind])];
    if (!share.found) return element("td");
    return element(
      "td",
      "",
      element("span", "fraction", spellFraction(share)),
      element("span", "value", spellRatio(share)),
      index === 0 && ratio !== null && bar(ratio, "covered"),
    );
  });
  const missed = missedCount(shares[kinds[0]])?.toLocaleString("en") ?? "";
  return element(
    "tr",
    className + (neverRan ? " unrun" : ""),
    first,
    ...cells,
    element("td", "", element("span", "value", missed)),
    element("td", "ranges", ...remarks),
  );
}

/**
 * Where a producer lists only what ran, what was missed is unknown.
 * @param {Share | undefined} share
 */
function missedCount(share) {
  return share?.found && !share.lists_only_hits ? share.found - share.hit : null;
}

/** @param {Share | undefined} share */
function ratioOf(share) {
  return share && missedCount(share) !== null ? share.hit / share.found : null;
}

/**
 * Rounded down, as in the terminal, so that only complete coverage shows as 100%.
 * @param {Share} share
 */
function spellRatio(share) {
  if (ratioOf(share) === null) return "-";
  return `${(Math.floor((1000 * share.hit) / share.found) / 10).toFixed(1)}%`;
}

/** @param {Share} share */
function spellFraction({ hit, found, lists_only_hits }) {
  return `${hit.toLocaleString("en")}/${lists_only_hits ? "?" : found.toLocaleString("en")}`;
}

/** @param {Share} share */
function spellShare(share) {
  if (share.lists_only_hits) return `${share.hit.toLocaleString("en")} ran`;
  return `${spellRatio(share)} (${spellFraction(share)})`;
}
