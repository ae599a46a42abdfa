// A line of source in its syntax colours, which `render/page/files/syntax.rs` worked out.

/** A file's lines by their numbers. */
const textOf = memoized((/** @type {Source} */ source) => {
  /** @type {Map<number, string>} */
  const text = new Map();
  for (const [first, lines] of source.text)
    lines.split("\n").forEach((line, index) => text.set(first + index, line));
  return text;
});

const tokensOf = memoized((/** @type {Source} */ source) => source.syntax.split("\n"));

/**
 * A line, or a part of it, as text and coloured spans.
 * @param {Source} source
 * @param {number} line
 */
function colored(source, line, from = 0, to = Infinity) {
  const code = textOf(source).get(line) ?? "";
  const tokens = tokensOf(source)[line - (source.text[0]?.[0] ?? 1)] ?? "";
  let end = 0;
  return [...`${tokens}${code.length}_`.matchAll(/(\d+)(\D)/g)].map(([, length, kind]) => {
    const text = code.slice(Math.max(from, end), Math.min(to, (end += Number(length))));
    return text && kind !== "_" ? element("span", `token-${kind}`, text) : text;
  });
}
