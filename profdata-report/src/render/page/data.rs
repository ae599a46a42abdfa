//! What the page's script gets. `page/types.d.ts` describes the same shapes.

use std::borrow::Cow;

use hashbrown::HashMap;
use profdata_core::raw::common_factor;
use profdata_core::{Metric, Mode, printable};
use serde::{Serialize, Serializer};

use super::changes::{Finding, Found};
use super::files::Files;
use super::runs::Runs;
use crate::names::shortened;
use crate::quantity::heading;
use crate::render::origin::{GREW, NEUTRAL, SHRANK, SWATCHES, Swatch};

/// Interns the page's strings, which its data refers to by index.
#[derive(Default)]
pub(super) struct Names(HashMap<String, u32>);

impl Names {
    pub(super) fn id(&mut self, name: &str) -> u32 {
        self.id_of_whole(&Names::bounded(name))
    }

    /// For a text that is never cut, such as a list of lines.
    pub(super) fn id_of_whole(&mut self, text: &str) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry_ref(text).or_insert(next)
    }

    pub(super) fn find(&self, name: &str) -> Option<u32> {
        self.0.get(&*Names::bounded(name)).copied()
    }

    /// Shortens a huge name, which would otherwise be hashed in full for each of its frames.
    fn bounded(name: &str) -> Cow<'_, str> {
        if name.len() <= 1 << 16 { name.into() } else { shortened(name) }
    }

    pub(super) fn into_list(self) -> Vec<String> {
        let mut list = vec![String::new(); self.0.len()];
        self.0.into_iter().for_each(|(name, id)| list[id as usize] = printable(&name).into_owned());
        list
    }
}

/// The fraction of the page's size limits that some tables and graphs may use.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Budget {
    divisor: usize,
    /// A slice has the keys of the whole, and shows only the rows in which it has a value.
    pub is_slice: bool,
}

impl Budget {
    pub(super) const WHOLE: Budget = Budget { divisor: 1, is_slice: false };

    /// All slices together get at most four times the budget of the whole.
    pub(super) fn of_slice(slices: usize) -> Budget {
        Budget { divisor: slices.div_ceil(4).max(1), is_slice: true }
    }

    /// All of a history's comparisons together get at most twice the budget of the whole.
    pub(super) fn of_comparison(comparisons: usize) -> Budget {
        Budget { divisor: comparisons.max(4) / 2, is_slice: false }
    }

    pub(super) fn part_of(self, most: usize) -> usize {
        most / self.divisor
    }
}

/// Numbers for sorting and drawing. They are written as multiples of their common factor, since
/// sampled times end in many zeros.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Numbers(pub Vec<f64>);

impl FromIterator<f64> for Numbers {
    fn from_iter<I: IntoIterator<Item = f64>>(numbers: I) -> Numbers {
        Numbers(numbers.into_iter().collect())
    }
}

impl Serialize for Numbers {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.iter().any(|number| number.fract() != 0.0 || number.abs() > 1e18) {
            return (1, &self.0).serialize(serializer);
        }
        let factor = common_factor(self.0.iter().map(|&number| number as i64));
        (factor, Vec::from_iter(self.0.iter().map(|&number| number as i64 / factor)))
            .serialize(serializer)
    }
}

#[derive(Default, Serialize)]
pub(super) struct Page {
    pub title: String,
    /// One for each profile, and then the comparisons that a history's changes lead to.
    pub sections: Vec<Section>,
    /// What the page opens on, if it answers a check or a history.
    pub finding: Option<Finding>,
    pub changes: Vec<Found>,
    pub names: Vec<String>,
    /// Three numbers for each name: the parts of it that a narrow frame shows.
    pub tails: Vec<usize>,
    pub palette: Palette,
}

#[derive(Serialize)]
pub(super) struct Palette {
    origins: [Swatch; 5],
    grew: Swatch,
    shrank: Swatch,
    neutral: Swatch,
}

impl Default for Palette {
    fn default() -> Palette {
        Palette { origins: SWATCHES, grew: GREW, shrank: SHRANK, neutral: NEUTRAL }
    }
}

/// One mode.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Section {
    pub mode: &'static str,
    pub facts: Vec<String>,
    pub totals: Vec<(String, String)>,
    pub notes: Vec<String>,
    pub metrics: Vec<PageMetric>,
    pub default_metric: usize,
    pub tables: Vec<Table>,
    pub flame: Option<Flame>,
    pub files: Option<Files>,
    pub runs: Option<Runs>,
    pub places: Places,
    pub slices: Option<Slices>,
    pub comparison: Option<Comparison>,
}

impl Section {
    pub(super) fn new(mode: Mode, facts: &[String], notes: &[String]) -> Section {
        let [facts, notes] =
            [facts, notes].map(|all| all.iter().map(|it| printable(it).into()).collect());
        Section { mode: mode.name(), facts, notes, ..Section::default() }
    }
}

#[derive(Default, Serialize)]
pub(super) struct Places {
    pub functions: Vec<u32>,
    /// For each function: its file, or else its module.
    pub paths: Vec<u32>,
    /// For each function: its line, or 0.
    pub lines: Vec<u32>,
    /// The names that are value types.
    pub types: Vec<u32>,
    /// For each origin but the project's own, the names that have it.
    pub origins: [Vec<u32>; 4],
}

#[derive(Serialize)]
pub(super) struct Slices {
    pub list: Vec<Slice>,
    pub note: Option<String>,
}

/// The facts, totals, tables and graphs of what has one label.
#[derive(Serialize)]
pub(super) struct Slice {
    pub key: String,
    pub value: String,
    pub section: Section,
}

/// How a diff's graphs relate to what was measured.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Comparison {
    /// If shares are compared, the graphs' base values are those measured times this.
    pub base_scale: Option<f64>,
    pub is_per_run: bool,
    /// Whether only a change leads here.
    pub is_of_change: bool,
}

#[derive(Serialize)]
pub(super) struct PageMetric {
    name: String,
    /// `seconds`, `bytes`, or `""` for a plain number.
    base: &'static str,
    /// One step of a value, in the base unit.
    step: f64,
}

impl PageMetric {
    pub(super) fn of(metric: &Metric) -> PageMetric {
        let unit = metric.unit();
        let base = if unit.is_time() {
            "seconds"
        } else if unit.name() == "bytes" {
            "bytes"
        } else {
            ""
        };
        PageMetric { name: heading(metric), base, step: unit.in_base(1) }
    }
}

#[derive(Default, Serialize)]
pub(super) struct Table {
    pub title: String,
    /// For each part of the key: its heading, and each row's name.
    pub keys: Vec<(String, Vec<u32>)>,
    /// What the terminal prints between the parts of a key.
    pub separator: String,
    pub columns: Vec<Column>,
    /// In a diff: the rows that are new, and those that are gone.
    pub only: Option<[Vec<usize>; 2]>,
    /// What is left out.
    pub note: Option<String>,
}

impl Table {
    pub(super) fn new(title: &str, keys: Vec<(String, Vec<u32>)>, columns: Vec<Column>) -> Table {
        Table { title: printable(title).into_owned(), keys, columns, ..Table::default() }
    }
}

#[derive(Default, Serialize)]
pub(super) struct Column {
    pub heading: String,
    /// The metric that the column is of. It leads when that metric is chosen.
    pub metric: Option<usize>,
    pub values: Numbers,
    /// As the terminal shows them.
    pub texts: Vec<String>,
    pub bar: Bar,
    /// The value of a full bar.
    pub whole: f64,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Bar {
    #[default]
    None,
    /// A bar and a percentage.
    Share,
    /// One colour for growth and another for shrinking.
    Change,
    /// The same, where growth is good.
    Gain,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Flame {
    /// For each metric that adds up: its column of widths, of values, and in a diff of base values.
    pub views: Vec<Option<(usize, usize, Option<usize>)>>,
    pub top_down: Tree,
    pub bottom_up: Tree,
    pub calls: CallEdges,
}

/// Parents come before their children, and node 0 is the root.
#[derive(Default, Serialize)]
pub(super) struct Tree {
    pub parents: Vec<u32>,
    pub names: Vec<u32>,
    /// Inclusive values.
    pub columns: Vec<Numbers>,
    /// The nodes that stand for their parent's children that are left out.
    pub rests: Vec<u32>,
    pub note: Option<String>,
}

#[derive(Default, Serialize)]
pub(super) struct CallEdges {
    pub callers: Vec<u32>,
    pub callees: Vec<u32>,
    pub columns: Vec<Numbers>,
    pub note: Option<String>,
}
