// The data that `src/html/files.rs` writes.

interface Files {
  table: Table;
  sources: Source[];
}

interface Source {
  lines: string[];
  missing: string | null;
  /** For each metric: first line, last line, value and text. */
  marks: [number, number, number, string][][];
}
