// The data that `src/render/page/files/` writes, where each field is described.

type Files = { coverage: Covered } | { costs: Costs };

/** The first and the last of some lines. */
type LineRange = [number, number];

interface Source {
  path: string;
  text: [first: number, lines: string][];
  syntax: string;
  missing: string | null;
  commit: string | null;
  edited: number[];
}

interface Costs {
  sources: Source[];
  subjects: [name: number, source: number, startLine: number, lines: number][];
  lines: number[];
  metrics: { subjects: Numbers; lines: Numbers[]; whole: number }[];
  base: Costs["metrics"][0] | null;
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
  /** What is marked beside the scrollbar. A later mark covers an earlier one. */
  landmarks: Landmark[];
  /** Whether it is one part of a view, which then does not scroll to its line. */
  isInset?: boolean;
}

type Landmark = [line: number, className: string];

/** A folder or a file in the list of covered files. */
interface CoverageRow {
  name: string;
  shares: Record<string, Share>;
}

interface FileRow extends CoverageRow {
  file: CoveredFile;
}

interface Folder extends CoverageRow {
  path: string;
  folders: Folder[];
  files: FileRow[];
  /** Those of its subfolders too. */
  all: CoveredFile[];
}
