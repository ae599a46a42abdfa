// The state of the page, which lives in the URL, and moving through its history.

let state = new URLSearchParams(location.hash.slice(1));

/** Every other key belongs to one view. */
const SHARED_KEYS = ["mode", "change", "view", "metric", "fn", "theme", "where", "q", "pattern"];
/** In a notebook the page is inside a frame that has no address of its own. */
const hasHistory = location.protocol !== "about:";
/** What sticks to the top and the bottom of the window may cover this much. */
const COVERED_PIXELS = 60;

/**
 * How far each entry of the history was scrolled when it was left.
 * @type {Map<number, number>}
 */
const scrolls = new Map();
let entry = 0;
/** The keys that the last change set, if it was a keystroke. */
let typedKeys = "";

/**
 * Changes the view. An empty value removes its key.
 * @param {Changes} changes
 * @param {boolean} isTyping A series of keystrokes is one step in the history.
 */
function go(changes, isTyping = false) {
  const before = String(state);
  const leavesView = ["mode", "change", "view"].some(
    (key) => key in changes && String(changes[key]) !== (state.get(key) ?? ""),
  );
  if (leavesView)
    state = new URLSearchParams([...state].filter(([key]) => SHARED_KEYS.includes(key)));
  for (const [key, value] of Object.entries(changes)) {
    if (value === "") state.delete(key);
    else state.set(key, String(value));
  }
  if (hasHistory && String(state) !== before) {
    const keys = isTyping ? Object.keys(changes).join() : "";
    if (keys && keys === typedKeys) {
      history.replaceState(entry, "", `#${state}`);
    } else {
      scrolls.set(entry, scrollY);
      history.pushState((entry = Math.random()), "", `#${state}`);
    }
    typedKeys = keys;
  }
  render();
  if (leavesView) scrollTo(0, 0);
  if (!("q" in changes && isTyping)) showTarget();
}

/** Scrolls to what the state points at, unless that is in view. */
function showTarget() {
  const target = document.querySelector(".target");
  if (!target) return;
  const { top, bottom } = target.getBoundingClientRect();
  // On a phone, a sheet covers the lower part.
  const sheet = parseFloat(getComputedStyle(document.documentElement).scrollPaddingBottom) || 0;
  if (top < COVERED_PIXELS || bottom > innerHeight - Math.max(sheet, COVERED_PIXELS))
    target.scrollIntoView({ block: "center" });
}

/** Shows what the URL says: at the start, and after Back, Forward or a link. */
function arrive() {
  if (hasHistory) {
    history.scrollRestoration = "manual";
    scrolls.set(entry, scrollY);
    history.replaceState((entry = history.state ?? Math.random()), "");
  }
  state = new URLSearchParams(location.hash.slice(1));
  typedKeys = "";
  render();
  const scroll = scrolls.get(entry);
  if (scroll === undefined) showTarget();
  else scrollTo(0, scroll);
}

function isDark() {
  const theme = state.get("theme");
  return theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
}
