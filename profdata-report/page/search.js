// The search box, which matches text or, by choice, a regular expression.

// The box outlives each drawing, so that typing and input methods are not disturbed.
const searchBox = Object.assign(element("input"), {
  id: "search",
  type: "search",
  placeholder: "Search  ( / )",
  ariaLabel: "Search",
  oninput: () => go({ q: searchBox.value, rows: "" }, true),
});
const patternSwitch = Object.assign(
  button("pattern", ".*", () => go({ pattern: state.has("pattern") ? "" : 1 })),
  { title: "Regular expression", ariaLabel: ".* (regular expression)" },
);
const searchFault = Object.assign(element("span", "note"), { role: "status" });
const searchTools = element("div", "search", searchFault, searchBox, patternSwitch);

/** The search as a regular expression, if that is chosen and it is one. */
function searchExpression() {
  try {
    return state.has("pattern") ? new RegExp(state.get("q") ?? "", "i") : null;
  } catch {
    return null;
  }
}

/**
 * What tells whether a name matches, or null if nothing is searched for.
 * @returns {((name: string) => boolean) | null}
 */
function searchPattern() {
  const [text, expression] = [state.get("q")?.toLowerCase(), searchExpression()];
  if (!text) return null;
  return expression ? (name) => expression.test(name) : (name) => name.toLowerCase().includes(text);
}

function renderSearch() {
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
