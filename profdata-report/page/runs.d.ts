// The data that `src/html/runs.rs` writes.

interface Runs {
  titles: string[];
  series: { name: number; measure: Measure; values: Numbers }[];
  note: string | null;
}
