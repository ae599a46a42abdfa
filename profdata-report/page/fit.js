// What a narrow frame shows of its name. The page and the SVG share this.

/**
 * The longest of the name, the name without its arguments and place, and its last parts, that fits.
 * If none does it is the function's own name, which the caller cuts short.
 * @param {string} name
 * @param {number[]} tail Where those parts begin and end, from `render/tail.rs`.
 * @param {number} characters
 */
function fitted(name, [outer, own, end], characters) {
  if (name.length <= characters) return name;
  const last = end || Math.min(name.length, 1000);
  return name.slice([0, outer].find((start) => last - start <= characters) ?? own, last);
}
