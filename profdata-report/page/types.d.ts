// The data that `src/render/page/data.rs` writes into the page. A name is a position in `Page.names`.

/** A factor, and the numbers to multiply by it. */
type Numbers = [number, number[]];

interface Page {
  title: string;
  sections: Section[];
  finding: { outcome: string | null; headline: string; lines: string[]; notes: string[] } | null;
  changes: Found[];
  names: string[];
  /** Three numbers for each name, for `fitted`. */
  tails: number[];
  palette: { origins: Swatch[]; grew: Swatch; shrank: Swatch; neutral: Swatch };
}

/** Red, green and blue. */
type Color = number[];

interface Swatch {
  name: string;
  color: Color;
}

/** A change that a check or a history found. `page/changes.rs` describes each field. */
interface Found {
  section: number;
  comparison: number | null;
  values: [before: string, after: string] | null;
  name: number | null;
  row: number | null;
  text: string;
  isInclusive: boolean;
  verdict: string;
  figures: string[];
  numbers: number[];
  path: string | null;
}

interface Section {
  mode: string;
  facts: string[];
  totals: [string, string][];
  notes: string[];
  metrics: Measure[];
  defaultMetric: number;
  tables: Table[];
  flame: Flame | null;
  files: Files | null;
  runs: Runs | null;
  /** For each of `functions` a path, and a line or 0. `types` are the names of value types. */
  places: {
    functions: number[];
    paths: number[];
    lines: number[];
    types: number[];
    origins: number[][];
  };
  slices: Slices | null;
  /** In a diff. If shares are compared, the graphs' base values are multiplied by `baseScale`. */
  comparison: { baseScale: number | null; isPerRun: boolean; isOfChange: boolean } | null;
}

interface Slices {
  list: Slice[];
  note: string | null;
}

/** The part of a section that has one label. */
interface Slice {
  key: string;
  value: string;
  section: Pick<Section, "facts" | "totals" | "tables" | "flame">;
}

interface Measure {
  name: string;
  base: "seconds" | "bytes" | "";
  step: number;
}

interface Table {
  title: string;
  keys: [string, number[]][];
  /** What the terminal prints between the parts of a key. */
  separator?: string;
  columns: Column[];
  /** In a diff: the rows that are new, and those that are gone. */
  only?: [number[], number[]] | null;
  note: string | null;
}

interface Column {
  heading: string;
  metric: number | null;
  values: Numbers;
  texts: string[];
  bar: "none" | "share" | "level" | "change" | "gain";
  whole: number;
}

/** The columns of widths, of values and, in a diff, of base values. */
type FlameColumns = [number, number, number | null];

interface Flame {
  views: (FlameColumns | null)[];
  topDown: Tree;
  bottomUp: Tree;
  calls: { callers: number[]; callees: number[]; columns: Numbers[]; note: string | null };
}

interface Tree {
  parents: number[];
  names: number[];
  columns: Numbers[];
  /** The nodes that stand for their parent's children that are left out. */
  rests: number[];
  note: string | null;
}

/** A frame to draw, in the units of the widths. With `rest`, it stands for what `node` has left. */
interface Box {
  node: number;
  depth: number;
  left: number;
  width: number;
  rest?: string;
}

type Child = Node | string | null | false;

/** By id, a view's label and what draws it. */
type Views = Map<string, [string, () => Child]>;

/** New values for keys of the state. */
type Changes = Record<string, string | number>;

interface TableOptions {
  /** Hides the columns of the other metrics. */
  onlyMetric?: boolean;
  choose?: (row: number) => void;
  chosen?: number;
  keeps?: (row: number) => boolean;
  /** What follows a row's name. */
  beside?: (row: number) => Child;
  /** More text by which a search finds the row. */
  place?: (row: number) => string;
  /** A last column, which does not sort. */
  extra?: { heading: string; cell: (row: number) => HTMLElement };
}
