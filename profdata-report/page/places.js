// Where a function is, and the ways from it to other views.

const placesByName = memoized(
  (/** @type {Section["places"]} */ { functions }) =>
    new Map(functions.map((name, index) => [name, index])),
);

/**
 * A function's path and line as text, or "" if they are not known.
 * @param {Section} section
 * @param {number} name
 */
function placeTextOf({ places }, name) {
  const index = placesByName(places).get(name);
  if (index === undefined) return "";
  return page.names[places.paths[index]] + (places.lines[index] ? `:${places.lines[index]}` : "");
}

/**
 * The end of a function's place, as a link to its source if the page has that.
 * @param {Section} section
 * @param {number} name
 * @param {string} id
 */
function placeLink(section, name, id) {
  const [place, source] = [placeTextOf(section, name), sourceOf(section, name)];
  if (!place && !source) return null;
  const text = element(
    "bdi",
    "",
    /(?:[^/\\]*[/\\])?[^/\\]*$/.exec(place.slice(-200))?.[0] || "source",
  );
  const link = source ? button(id, text, () => go(source)) : text;
  return Object.assign(element("span", "place", link), { title: place });
}

/**
 * Buttons that open a function's source and its runs.
 * @param {Section} section
 * @param {number} name
 */
function functionLinks(section, name) {
  const source = sourceOf(section, name);
  const ofRuns = runLinksOf(section, name).map(([label, changes], index) =>
    button(`runs-link-${index}`, label, () => go({ fn: page.names[name], ...changes })),
  );
  return [source && button("open-source", "Source", () => go(source)), ...ofRuns];
}
