// The sections under their plain names, and which of them is open.

/**
 * By mode: the tab that holds it, and its name among the others there. Tabs are in this order.
 * @type {Record<string, [topic: string, part: string]>}
 */
const TOPICS = {
  "time-flame": ["Time", "Call stacks"],
  "time-summary": ["Time", "Summary"],
  typecheck: ["Time", "Type checks"],
  stacks: ["Stacks", "Call stacks"],
  "heap-flame-allocated": ["Memory", "Allocated"],
  "heap-flame-retained": ["Memory", "Retained"],
  "heap-summary-allocated": ["Memory", "Allocated, summary"],
  "heap-summary-retained": ["Memory", "Retained, summary"],
  statement: ["Lines", "Statements"],
  coverage: ["Coverage", "Coverage"],
  bytecode: ["Opcodes", "Counts"],
  "bytecode-pairs": ["Opcodes", "Pairs"],
  counters: ["Counters", "Counters"],
  none: ["Empty", "Empty"],
};
const TOPIC_ORDER = Object.values(TOPICS).map(([topic]) => topic);
const MODE_ORDER = Object.keys(TOPICS);

/** @param {Section} section */
function topicOf({ mode, metrics, defaultMetric }) {
  const byUnit = { seconds: "Time", bytes: "Memory", "": "Stacks" };
  return mode === "stacks" ? byUnit[metrics[defaultMetric]?.base ?? ""] : TOPICS[mode][0];
}

/** Those that have a tab, in order. */
const tabbed = page.sections
  .filter(({ mode, comparison }, _, all) => !comparison?.isOfChange && (mode !== "none" || !all[1]))
  .sort(
    (a, b) =>
      TOPIC_ORDER.indexOf(topicOf(a)) - TOPIC_ORDER.indexOf(topicOf(b)) ||
      MODE_ORDER.indexOf(a.mode) - MODE_ORDER.indexOf(b.mode),
  );

/**
 * What tells a section from others of its mode, with a space before it: its metric or its number.
 * @param {Section} section
 */
function distinction(section) {
  const same = tabbed.filter((each) => each.mode === section.mode);
  if (same.length === 1) return "";
  const metricOf = (/** @type {Section} */ each) => each.metrics[each.defaultMetric]?.name;
  const isTelling = new Set(same.map(metricOf)).size === same.length;
  return ` (${(isTelling && metricOf(section)) || same.indexOf(section) + 1})`;
}

/** A section's name in the URL. @param {Section} section */
const sectionId = (section) => section.mode + distinction(section);

/** @param {Section} section */
const partName = (section) => TOPICS[section.mode][1] + distinction(section);

/** @param {Section} section */
const neighboursOf = (section) => tabbed.filter((each) => topicOf(each) === topicOf(section));

/** @param {Section} section */
function sectionName(section) {
  const topic = topicOf(section);
  return neighboursOf(section).length > 1 ? `${topic}: ${partName(section).toLowerCase()}` : topic;
}

/**
 * @param {string} mode A section's id, `changes` or `summary`.
 * @param {Changes} changes
 */
function openTab(mode, changes = {}) {
  go({ mode, change: "", view: "", metric: "", fn: "", ...changes });
}

/** Whether the page has a tab for what a check or a history found. */
const hasChangesTab = page.finding !== null && (page.changes.length > 0 || !page.finding.outcome);

/**
 * What the state asks for, or else the page's finding: its changes, a patch, or the hottest code.
 * @returns {Section | "changes" | "summary"}
 */
function openedTab() {
  const mode = state.get("mode");
  const ofPatch = tabbed.find(
    ({ files }) => files && "coverage" in files && files.coverage.patchTotals,
  );
  if (mode === "summary") return mode;
  const asked = tabbed.find((each) => sectionId(each) === mode);
  // A link that names a view and no section is to the first section.
  if (!asked && hasChangesTab && (mode || !(ofPatch || state.has("view")))) return "changes";
  return asked ?? ofPatch ?? tabbed[0] ?? "summary";
}

/** @param {Section | "changes" | "summary"} current */
function tabs(current) {
  const currentTopic = typeof current === "string" ? "" : topicOf(current);
  const topics = [...new Set(tabbed.map(topicOf))].map((topic) => {
    const first = tabbed.filter((each) => topicOf(each) === topic)[0];
    return button(`tab-${topic}`, topic, () => openTab(sectionId(first)), topic === currentTopic);
  });
  const other = (/** @type {string} */ mode, /** @type {string} */ label) =>
    button(`tab-${mode}`, label, () => openTab(mode), current === mode);
  if (hasChangesTab) topics.unshift(other("changes", "Changes"));
  if (tabbed.length > 1) topics.push(other("summary", "Overview"));
  return Object.assign(oneTabStop(element("nav", "", ...topics)), { hidden: topics.length < 2 });
}

/**
 * The other sections under the same tab.
 * @param {Section} section
 */
function partSwitch(section) {
  const parts = neighboursOf(section).map((each) =>
    button(
      `mode-${sectionId(each)}`,
      partName(each),
      () => openTab(sectionId(each)),
      each === section,
    ),
  );
  return parts.length > 1 && segments("Profile", parts);
}
