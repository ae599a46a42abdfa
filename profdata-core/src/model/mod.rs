//! Finished profiles, and the ways to look into them.

mod coverage;
mod frame;
mod functions;
mod grid;
mod idle;
mod name_tree;
mod pack;
mod run_names;
mod table;
mod tree;

use std::sync::Arc;

pub use coverage::{
    BranchCount, Coverage, CoverageSummary, FileCoverage, FoundAndHit, FunctionCount, Located,
    Locator, Point, PointKind, Points, Reported, SEPARATORS, Span, is_absolute, split_tag, tagged,
    without_dots,
};
pub use frame::{Frame, Label};
pub use functions::{FunctionValues, sums_by_group};
pub(crate) use grid::Grid;
pub(crate) use idle::IDLE;
pub use name_tree::{NameNode, NameTree};
pub use pack::{Pack, Run};
pub use run_names::RunNames;
pub use table::{Table, TableRow};
pub use tree::{CallTree, Stack};

use crate::keys::{Edge, Keys, Kind};
use crate::{Metadata, Metric, Mode, Ratio};

/// A profile of any shape: rows, and a column of values for each metric.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Profile {
    pub mode: Mode,
    pub metadata: Metadata,
    /// Sorted by rank, then name.
    pub metrics: Vec<Metric>,
    /// The earliest position that each metric had in any input. Keeping it makes the order of
    /// the metrics independent of how a merge is grouped.
    pub ranks: Vec<u32>,
    pub ratios: Vec<Ratio>,
    pub keys: Arc<Keys>,
    /// Coverage counts are `u64`, stored here bit for bit.
    pub columns: Vec<Vec<i64>>,
}

impl Profile {
    /// A stored value as the number that it stands for.
    #[inline]
    pub fn widen(&self, stored: i64) -> i128 {
        widen(self.mode, stored)
    }

    /// Whether a row counts towards totals. A heap summary's rows without a function are a
    /// second view of the same allocations, unless they are the only view. Facts about coverage
    /// count runs, not executions, and a call tree's edges repeat what its stacks hold.
    pub fn counts_in_total(&self, row: usize) -> bool {
        if self.mode == Mode::Coverage {
            return self.keys.rows.coverage.get(row).item.kind() != Kind::Fact;
        }
        if self.mode.is_call_tree() {
            return row < self.keys.rows.tree.len();
        }
        let rows = &self.keys.rows.table;
        let has_function = |key: &[crate::keys::StrId; 2]| key[0].0 != 0;
        !self.mode.is_heap_summary()
            || has_function(&rows[row])
            || !rows.last().is_some_and(has_function)
    }

    /// The rows that state the inclusive values of functions, or else of calls, in one metric.
    /// `None` unless every run states them, since a sum over some runs would be too low.
    pub fn stated(
        &self,
        metric: usize,
        of_calls: bool,
    ) -> Option<impl Iterator<Item = (usize, Edge)>> {
        let rows = (self.keys.rows.tree.len()..).zip(self.keys.rows.edges.iter().copied());
        let rows = rows.filter(move |(_, edge)| edge.caller.is_some() == of_calls);
        let totals = rows.clone().filter(|(_, edge)| edge.callee.0 == 0);
        let total: i128 = totals.map(|(row, _)| i128::from(self.columns[metric][row])).sum();
        (total != 0 && total == self.total(metric))
            .then(|| rows.filter(|(_, edge)| edge.callee.0 != 0))
    }

    /// The total of the metric at this position.
    pub fn total(&self, metric: usize) -> i128 {
        let values = self.columns[metric].iter().enumerate();
        let counted = values.filter(|(row, _)| self.counts_in_total(*row));
        self.metrics[metric].rule.total(counted.map(|(_, &value)| self.widen(value)))
    }
}

#[inline]
pub(crate) fn widen(mode: Mode, stored: i64) -> i128 {
    if mode == Mode::Coverage { stored.cast_unsigned().into() } else { stored.into() }
}

macro_rules! profile_data {
    ($($(#[$doc:meta])* $mode:ident { $field:ident: $shape:ident },)*) => {
        /// A profile: one run's, or the exact merge of many.
        ///
        /// Profiles come from the builders, from [`ProfileData::read`] and from merging. To treat
        /// all modes of a shape alike, use [`as_table`](Self::as_table),
        /// [`as_tree`](Self::as_tree) and [`as_coverage`](Self::as_coverage).
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum ProfileData {$(
            $(#[$doc])*
            #[non_exhaustive]
            $mode {
                /// The rows.
                $field: $shape,
            },
        )*}

        impl From<Profile> for ProfileData {
            fn from(profile: Profile) -> ProfileData {
                match profile.mode {
                    $(Mode::$mode => ProfileData::$mode { $field: $shape::new(profile) },)*
                }
            }
        }

        impl ProfileData {
            #[doc(hidden)]
            pub fn raw(&self) -> &Profile {
                match self {
                    $(ProfileData::$mode { $field } => &$field.0,)*
                }
            }

            /// The facts about the runs, for labelling a profile before it is written.
            pub fn metadata_mut(&mut self) -> &mut Metadata {
                match self {
                    $(ProfileData::$mode { $field } => &mut $field.0.metadata,)*
                }
            }
        }
    };
}

profile_data! {
    /// Nothing was profiled: a table with no rows.
    None { table: Table },
    /// Executions by opcode and, optionally, procedure.
    Bytecode { table: Table },
    /// Executions by opcode and next opcode.
    BytecodePairs { table: Table },
    /// Time and executions by file and span.
    Statement { table: Table },
    /// Type-checking time by function.
    Typecheck { table: Table },
    /// Self time, inclusive time and calls by zone.
    TimeSummary { table: Table },
    /// Everything allocated, by function and value type.
    HeapSummaryAllocated { table: Table },
    /// What is still alive, by function and value type.
    HeapSummaryRetained { table: Table },
    /// One row with no key, in which each counter is a metric.
    Counters { table: Table },
    /// Time by call stack.
    TimeFlame { tree: CallTree },
    /// Everything allocated, by call stack.
    HeapFlameAllocated { tree: CallTree },
    /// What is still alive, by call stack.
    HeapFlameRetained { tree: CallTree },
    /// Any other measure by call stack.
    Stacks { tree: CallTree },
    /// Executions by place in the source.
    Coverage { coverage: Coverage },
}

impl ProfileData {
    /// The profile of a run in which nothing was profiled.
    pub fn none() -> ProfileData {
        ProfileData::from(Profile {
            mode: Mode::None,
            metadata: Metadata::default(),
            metrics: vec![],
            ranks: vec![],
            ratios: vec![],
            keys: Arc::default(),
            columns: vec![],
        })
    }

    /// What the profile measures.
    pub fn mode(&self) -> Mode {
        self.raw().mode
    }

    /// The facts about the runs.
    pub fn metadata(&self) -> &Metadata {
        &self.raw().metadata
    }

    /// The metrics, in the order of each row's values.
    pub fn metrics(&self) -> &[Metric] {
        &self.raw().metrics
    }

    /// The position of a metric in [`ProfileData::metrics`].
    pub fn metric_index(&self, name: &str) -> Option<usize> {
        self.metrics().iter().position(|metric| metric.name == name)
    }

    /// The position of the metric that reports use unless told otherwise: the one that the
    /// metadata names, or else the first.
    pub fn default_metric_index(&self) -> Option<usize> {
        let named =
            self.metadata().origin.default_metric.as_ref().and_then(|n| self.metric_index(n));
        named.or((!self.metrics().is_empty()).then_some(0))
    }

    /// A metric's values combined over all rows, or `None` if there is no such metric.
    pub fn total(&self, metric: &str) -> Option<i128> {
        self.metric_index(metric).map(|index| self.raw().total(index))
    }

    /// The figures that are derived from the counters.
    pub fn ratios(&self) -> &[Ratio] {
        &self.raw().ratios
    }

    /// A ratio's value, with times in seconds, or `None` if its denominator is zero.
    /// A counter that the profile lacks counts as zero.
    pub fn ratio_value(&self, ratio: &Ratio) -> Option<f64> {
        let sum = |names: &[String]| -> f64 {
            let found = names.iter().filter_map(|name| self.metric_index(name));
            found.fold(0.0, |sum, at| sum + self.metrics()[at].unit.in_base(self.raw().total(at)))
        };
        Some(sum(&ratio.numerator) / sum(&ratio.denominator)).filter(|value| value.is_finite())
    }

    /// The rows of a table mode.
    pub fn as_table(&self) -> Option<&Table> {
        match self {
            ProfileData::None { table }
            | ProfileData::Bytecode { table }
            | ProfileData::BytecodePairs { table }
            | ProfileData::Statement { table }
            | ProfileData::Typecheck { table }
            | ProfileData::TimeSummary { table }
            | ProfileData::HeapSummaryAllocated { table }
            | ProfileData::HeapSummaryRetained { table }
            | ProfileData::Counters { table } => Some(table),
            _ => None,
        }
    }

    /// The stacks of a call tree mode.
    pub fn as_tree(&self) -> Option<&CallTree> {
        match self {
            ProfileData::TimeFlame { tree }
            | ProfileData::HeapFlameAllocated { tree }
            | ProfileData::HeapFlameRetained { tree }
            | ProfileData::Stacks { tree } => Some(tree),
            _ => None,
        }
    }

    /// The counts of a coverage profile.
    pub fn as_coverage(&self) -> Option<&Coverage> {
        match self {
            ProfileData::Coverage { coverage } => Some(coverage),
            _ => None,
        }
    }
}
