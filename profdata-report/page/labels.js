// The filter by label, such as thread or host.

/** @param {Slice} slice */
function labelOf({ key, value }) {
  return `${key}=${value}`;
}

/**
 * The part of a section that has the chosen label. Its files and runs stay those of the whole.
 * @param {Section} whole
 * @returns {Section}
 */
function selectedPart(whole) {
  const slice = whole.slices?.list.find((each) => labelOf(each) === state.get("where"));
  if (!slice) return whole;
  const { facts, totals, tables, flame } = slice.section;
  return { ...whole, facts, totals, tables, flame };
}

/** @param {Slices} slices */
function labelChooser({ list }) {
  const select = element("select", "", new Option("All labels", ""));
  for (const key of new Set(list.map((slice) => slice.key))) {
    const labels = list.filter((slice) => slice.key === key).map(labelOf);
    const options = labels.map(
      (text) => new Option(text, text, false, text === state.get("where")),
    );
    select.append(Object.assign(element("optgroup", "", ...options), { label: key }));
  }
  // Each slice numbers its own frames.
  const onchange = () => go({ where: select.value, zoom: "" });
  return Object.assign(select, { id: "where", ariaLabel: "Filter by label", onchange });
}

/** Says so where the chosen label does not apply. */
function unfilteredNotice() {
  const text = `This view shows the whole profile, not only ${state.get("where")}.`;
  return state.has("where") && element("p", "filter", text);
}
