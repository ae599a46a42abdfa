// Runs after inferno's script in a flame graph that is an SVG, and replaces its labels and search.

/** @type {Inferno} */
const inferno = /** @type {any} */ (window);
const searchByPattern = inferno.search;

inferno.g_to_func = (frame) => inferno.g_to_text(frame).replace(/ \([^(]*\)$/, "");

inferno.update_text_for_elements = (frames) => {
  const whole = Number(document.getElementById("frames")?.getAttribute("width"));
  for (const frame of frames) {
    const [box, label] = [frame.querySelector("rect"), frame.querySelector("text")];
    if (!box || !label) continue;
    const [left, width] = ["x", "width"].map((name) => parseFloat(box.getAttribute(name) ?? ""));
    const characters = Math.floor(((width * whole) / 100 - 4) / (inferno.known_font_width || 7.3));
    const tail = (label.dataset.tail ?? "").split(" ").map(Number);
    const text = characters < 3 ? "" : fitted(inferno.g_to_func(frame), tail, characters);
    label.setAttribute("x", `${left + 300 / whole}%`);
    label.textContent =
      text && text.length > characters ? `${text.slice(0, characters - 1)}…` : text;
  }
};

/** Text in any case; or, if no name holds that text, a regular expression. */
inferno.search = (text) => {
  const names = [...document.querySelectorAll("#frames > g")].map(inferno.g_to_func);
  let pattern = new RegExp(String(text).replace(/[^\w\s]/g, "\\$&"), "i");
  try {
    if (!names.some((name) => pattern.test(name))) pattern = new RegExp(text);
  } catch {
    // It is no pattern either, and matches nothing.
  }
  // The address keeps the text as it was typed.
  searchByPattern(Object.assign(pattern, { toString: () => String(text) }));
  const result = document.getElementById("matched")?.firstChild;
  if (!result) return;
  result.parentElement?.classList.remove("hide");
  if (!inferno.searching) result.nodeValue = "No match";
  else if (document.querySelector("#unzoom:not(.hide)")) result.nodeValue += " of the zoomed frame";
};
