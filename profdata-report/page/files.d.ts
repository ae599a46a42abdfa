// The data that `src/render/page/files/` writes, where each field is described.

type Files = { coverage: Covered } | { costs: Costs };

/** The first and the last of some lines. */
type LineRange = [number, number];

interface Source {
  path: string;
  text: [first: number, lines: string][];
  missing: string | null;
}

interface Costs {
  sources: Source[];
  subjects: [name: number, source: number, startLine: number, lines: number][];
  lines: number[];
  metrics: { subjects: Numbers; lines: Numbers[]; whole: number }[];
  aliases: [name: number, subject: number, line: number][];
  table: Table | null;
  note: string | null;
}

interface Covered {
  kinds: string[];
  files: CoveredFile[];
  patchTotals: [string, string][] | null;
  notes: string[];
}

interface Share {
  found: number;
  hit: number;
  lists_only_hits?: boolean;
}

interface CoveredFile {
  source: Source;
  shares: Record<string, Share>;
  added: LineRange[] | null;
  marks: {
    counts: [first: number, last: number, count: string][];
    missed: LineRange[];
    remarks: [line: number, text: string][];
    statements: [line: number, column: number, endLine: number, endColumn: number][];
    areBlocks: boolean;
    firstColumn: number;
  };
}

/** What `sourceLines` draws. */
interface Listing {
  text: Map<number, string>;
  /** The lines that have figures, in order. They are shown even without their text. */
  marked: LineRange[];
  /** Lines far from these are folded. Without it, none is. */
  focus: LineRange[] | null;
  /** The line to scroll to, unless the state names one. */
  opensAt?: number;
  /** Of the columns between the line's number and its text. */
  headings: string[];
  /** A row's class, and its cells after the number. */
  draw: (line: number) => [string, ...HTMLElement[]];
}

/** A folder or a file in the list of covered files. */
interface CoverageRow {
  name: string;
  shares: Record<string, Share>;
}
