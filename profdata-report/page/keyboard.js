// Groups of buttons that the Tab key passes in one step.

/**
 * Makes a table, or a row of buttons, one tab stop within which the arrow keys move.
 * @template {HTMLElement} Group
 * @param {Group} group
 */
function oneTabStop(group) {
  const buttonsIn = (/** @type {Element} */ part) => [...part.querySelectorAll("button")];
  const all = buttonsIn(group);
  let stop = all.find((each) => each.matches(".chosen *, [aria-pressed=true]")) ?? all[0];
  for (const each of all) each.tabIndex = each === stop ? 0 : -1;
  group.addEventListener("focusin", ({ target }) => {
    if (!(target instanceof HTMLButtonElement)) return;
    stop.tabIndex = -1;
    (stop = target).tabIndex = 0;
  });
  group.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const parts = group instanceof HTMLTableElement ? [...group.rows] : [group];
    const rows = parts.map(buttonsIn).filter((buttons) => buttons.length);
    const row = rows.findIndex((buttons) => buttons.includes(stop));
    const column = rows[row].indexOf(stop);
    const inRow = (/** @type {number} */ index) => rows[index]?.[column] ?? rows[index]?.[0];
    /** @type {Record<string, HTMLElement | undefined>} */
    const targets = {
      ArrowLeft: rows[row][column - 1],
      ArrowRight: rows[row][column + 1],
      ArrowUp: inRow(row - 1),
      ArrowDown: inRow(row + 1),
      Home: all[0],
      End: all.at(-1),
    };
    if (!targets[event.key]) return;
    targets[event.key]?.focus();
    event.preventDefault();
  });
  return group;
}

/**
 * Buttons of which one is pressed.
 * @param {string} label
 * @param {HTMLElement[]} buttons
 */
function segments(label, buttons) {
  const group = element("div", "segments", ...buttons);
  return oneTabStop(Object.assign(group, { role: "toolbar", ariaLabel: label }));
}
