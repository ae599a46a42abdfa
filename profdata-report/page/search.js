// The search box, which matches text or, by choice, a regular expression.

// The box outlives each drawing, so that typing and input methods are not disturbed.
const searchBox = Object.assign(element("input"), {
  id: "search",
  type: "search",
  placeholder: "Search  ( / )",
  ariaLabel: "Search",
  oninput: () => go({ q: searchBox.value, rows: "", match: "" }, true),
  onkeydown: (/** @type {KeyboardEvent} */ { key, shiftKey }) => {
    if (key === "Enter")
      document.getElementById(shiftKey ? "match-previous" : "match-next")?.click();
  },
});
const patternSwitch = Object.assign(
  button("pattern", ".*", () => go({ pattern: state.has("pattern") ? "" : 1 })),
  { title: "Regular expression", ariaLabel: ".* (regular expression)" },
);
const searchFault = Object.assign(element("span", "note"), { role: "status" });
const matchButtons = element("span", "steps");
const searchTools = element("div", "search", searchFault, matchButtons, searchBox, patternSwitch);

/** The search as a regular expression, if that is chosen and it is one. */
function searchExpression() {
  try {
    return state.has("pattern") ? new RegExp(state.get("q") ?? "", "i") : null;
  } catch {
    return null;
  }
}

/**
 * What tells whether some texts of one row match, or null if nothing is searched for. Each word must
 * be in one of them, so a name is found as the terminal prints it: with its place, or cut short.
 * @returns {((...texts: string[]) => boolean) | null}
 */
function searchPattern() {
  const [query, expression] = [state.get("q")?.toLowerCase(), searchExpression()];
  if (!query) return null;
  if (expression) return (...texts) => texts.some((text) => expression.test(text));
  const words = query.replace(/ and its callees$/, "").split(/[\s…]+/);
  const places = words.map((word) => word.replace(/^\((.+)\)$/, "$1"));
  return (...texts) => {
    const all = texts.join("\n").toLowerCase();
    return words.every(
      (word, index) => all.includes(word) || (index > 0 && all.includes(places[index])),
    );
  };
}

/**
 * Puts Previous and Next beside the box.
 * @param {number} count
 * @param {number} current Or -1.
 * @param {(index: number) => void} show
 */
function offerMatches(count, current, show) {
  if (!count) return;
  const step = (
    /** @type {string} */ name,
    /** @type {string} */ sign,
    /** @type {number} */ to,
  ) => {
    const label = `${name[0].toUpperCase()}${name.slice(1)} match`;
    const made = button(`match-${name}`, sign, () => show((to + count) % count));
    return Object.assign(made, { ariaLabel: label, title: label });
  };
  const all = count.toLocaleString("en");
  matchButtons.replaceChildren(
    element("span", "note", current < 0 ? `${all} found` : `${current + 1} of ${all}`),
    step("previous", "↑", Math.max(current, 0) - 1),
    step("next", "↓", current + 1),
  );
}

function renderSearch() {
  matchButtons.replaceChildren();
  if (searchBox.value !== (state.get("q") ?? "")) searchBox.value = state.get("q") ?? "";
  patternSwitch.ariaPressed = String(state.has("pattern"));
  const isFaulty = state.has("pattern") && !searchExpression();
  searchFault.textContent = isFaulty ? "Not a pattern; matched as text" : "";
}

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  searchBox.focus();
});
