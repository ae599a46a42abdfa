// The data that `src/render/page/runs/` writes.

interface Runs {
  titles: string[];
  series: Series[];
  history: Timeline | null;
  /** Each key in which the runs differ, with each run's value as a name. */
  labels: [string, number[]][];
  note: string | null;
}

interface Series {
  /** `null` for the total. */
  name: number | null;
  /** For each metric. A counter has only itself. */
  metrics: { measure: Measure; values: Numbers; isInclusive: boolean; own: Numbers | null }[];
}

interface Timeline {
  key: string;
  headline: string;
  values: string[];
  /** For each run, the position of its value. */
  places: (number | null)[];
  notes: string[];
}

/** The series that the state asks for, in one metric. */
interface PickedSeries {
  name: number | null;
  measure: Measure;
  /** As in "inclusive cpu". */
  heading: string;
  /** For each run. */
  values: number[];
  controls: Child[];
  /** Says so if the chosen function has no series. */
  absence: Child;
}
