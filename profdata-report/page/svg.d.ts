/** The globals of inferno's script that `svg.js` uses. */
interface Inferno {
  search: (term: string | RegExp) => void;
  searching: number;
  known_font_width: number;
  g_to_text: (frame: Element) => string;
  g_to_func: (frame: Element) => string;
  update_text_for_elements: (frames: Iterable<Element>) => void;
}
