// A function's text, or a file of statements, with each line's cost or change beside it.

/** Where the profile knows only a function's first line, this many are shown. */
const OPENING_LINES = 25;

/**
 * A subject's lines, and the one that matters most. In a diff that is the one that changed most in
 * the subject's own direction, among those that the commit edited if there are any.
 * @param {Costs} costs
 * @param {number} metric
 * @param {number} subject
 */
function linesOf(costs, metric, subject) {
  const [, file, start] = costs.subjects[subject];
  const own = costedLines(costs, metric).filter((each) => each.subject === subject);
  const values = new Map(own.filter((each) => each.line).map((each) => [each.line, each.values]));
  const [first, last] = [start || ([...values.keys()][0] ?? 0), [...values.keys()].at(-1) ?? 0];
  // With no costs by line, a function is taken to end where the next one begins.
  const starts = costs.subjects
    .filter((each) => each[1] === file && each[2] > start)
    .map((each) => each[2]);
  const end = last || Math.min(start + 8 * OPENING_LINES, ...starts) - 1;
  const edited = costs.sources[file].edited.filter((line) => first <= line && line <= end);

  const change =
    at(costs.metrics[metric].subjects, subject) -
    (costs.base ? at(costs.base.subjects, subject) : 0);
  const weight = (/** @type {number} */ line) => {
    const value = values.get(line)?.at(-1) ?? 0;
    return costs.base ? value * Math.sign(change) : Math.abs(value);
  };
  const heaviest = (/** @type {number[]} */ lines) =>
    lines.filter((line) => weight(line) > 0).sort((a, b) => weight(b) - weight(a))[0];
  const leading = heaviest(edited) ?? heaviest([...values.keys()]) ?? edited[0] ?? first;
  return { values, edited, leading, unplaced: own.find((each) => !each.line)?.values, own };
}

/**
 * @param {Section} section
 * @param {Costs} costs
 * @param {number} metric
 * @param {[subject: number, line: number]} chosen
 * @param {boolean} isInset Whether it is one part of the view of a change.
 */
function subjectView(section, costs, metric, [subject, line], isInset = false) {
  const [name, file, start] = costs.subjects[subject];
  const [source, measure, kinds] = [
    costs.sources[file],
    section.metrics[metric],
    costHeadings(costs),
  ];
  const { values, edited, leading, unplaced, own } = linesOf(costs, metric, subject);
  const marked = [...values.keys()].map(singleLine);

  let [text, missing] = [textOf(source), source.missing];
  const last = marked.at(-1)?.[0] ?? start;
  if (!missing && last > text.size)
    [text, missing] = [new Map(), `it has no line ${last}, so it is another version`];

  const largest = (/** @type {number[]} */ all) =>
    all.reduce((a, b) => Math.max(a, Math.abs(b)), 0);
  const widest = largest([...values.values()].flat());
  const isEdited = new Set(source.edited);
  const columns = values.size ? kinds : [];
  /** @type {Listing["draw"]} */
  const draw = (each) => {
    const cells = columns.map((heading, kind) => {
      const value = values.get(each)?.[kind] ?? 0;
      const tone = heading === "change" ? (value > 0 ? " worse" : " better") : "";
      const cell = element("td", `cost${tone}`, value !== 0 && spellCost(measure, heading, value));
      cell.style.setProperty("--strength", `${(100 * Math.abs(value)) / (widest || 1)}%`);
      return cell;
    });
    if (isEdited.size) cells.push(element("td", "added", isEdited.has(each) && "+"));
    const code = element("td", "code", ...(text.size ? colored(source, each) : []));
    return [values.has(each) ? "costly" : "", ...cells, code];
  };
  /** @type {LineRange[]} */
  const opening = start ? [[start, marked.length ? start : start + OPENING_LINES]] : [];
  const opensAt = line || leading;
  // A long function would push the rest of the view off the screen.
  const isNear = (/** @type {LineRange} */ [each]) => !isInset || Math.abs(each - opensAt) <= 8;
  const focus =
    section.flame || isInset
      ? [...opening, ...marked, ...edited.map(singleLine)].filter(isNear)
      : null;
  /** @type {Landmark[]} */
  const landmarks = [...values]
    .filter(([, all]) => largest(all) >= widest / 10)
    .map(([each]) => [each, "costly"]);

  const inclusive = (/** @type {Costs["metrics"][0]} */ { subjects }) => at(subjects, subject);
  const share = (/** @type {number} */ value) =>
    `${spell(measure, value)} (${percent(value, costs.metrics[metric].whole)})`;
  const sums = [own.reduce((sum, each) => sum + each.own, 0), inclusive(costs.metrics[metric])];
  const totals = costs.base
    ? [
        [
          section.flame ? "inclusive" : "total",
          spellChange(section, inclusive(costs.base), sums[1]),
        ],
      ]
    : (section.flame ? ["self", "inclusive"] : kinds).map((heading, kind) => [
        heading,
        share(sums[kind]),
      ]);
  const back = button("all-lines", costs.base ? "← All lines" : "← Hottest lines", () =>
    go({ ...NO_PLACE, fn: "" }),
  );
  const place = section.flame && source.path && source.path + (start ? `:${start}` : "");
  const version = source.commit && element("span", "", " as of ", shortValue(source.commit));
  const gone = `${spell(measure, unplaced?.[0] ?? 0)} ${costs.base ? "before" : "of its self value"} has no line here.`;
  const terms = costs.base
    ? hasCallLines(costs)
      ? "A line's cost includes all that it calls."
      : null
    : explanation(totals.map(([heading]) => heading));
  const listing = element(
    "div",
    "listing",
    !isInset && listingHeading(back, page.names[name], totals),
    (!!place || !!version) &&
      element(
        "p",
        "note",
        element("bdi", "", place || source.path),
        version,
        isEdited.size > 0 && "; + marks an edited line",
      ),
    whyMissing(source.path || page.names[name], missing),
    sourceLines({
      text,
      marked,
      focus,
      headings: isEdited.size ? [...columns, "edit"] : columns,
      draw,
      opensAt,
      landmarks,
      isInset,
    }),
    note(values.size ? terms : "The profile has no costs by line."),
    note(values.size && unplaced?.[0] ? gone : null),
  );
  listing.style.setProperty("--cost-digits", `${spell(measure, -widest).length}`);
  return listing;
}
