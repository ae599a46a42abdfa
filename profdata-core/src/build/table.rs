use super::Draft;
use crate::{BuildError, Metric, Mode, ProfileData};

/// Builds a profile of a table mode other than `counters`.
///
/// ```
/// # use profdata_core::{Mode, TableBuilder};
/// let mut opcodes = TableBuilder::new(Mode::Bytecode)?;
/// opcodes.add(["Add"], [120])?;
/// opcodes.add(["Call", "main"], [7])?;
/// assert_eq!(opcodes.build()?.total("count"), Some(127));
/// # Ok::<(), profdata_core::Error>(())
/// ```
#[derive(Debug)]
pub struct TableBuilder(Draft);

impl TableBuilder {
    /// A builder with the mode's [standard metrics](Mode::standard_metrics).
    ///
    /// # Errors
    ///
    /// [`BuildError::WrongShape`] if the mode has no key columns.
    pub fn new(mode: Mode) -> Result<TableBuilder, BuildError> {
        TableBuilder::with_metrics(mode, mode.standard_metrics())
    }

    /// A builder with these metrics, the default first.
    ///
    /// # Errors
    ///
    /// [`BuildError::WrongShape`] if the mode has no key columns, [`BuildError::NoMetrics`] or
    /// [`BuildError::DuplicateMetric`].
    pub fn with_metrics(
        mode: Mode,
        metrics: impl IntoIterator<Item = Metric>,
    ) -> Result<TableBuilder, BuildError> {
        if mode.key_columns().is_empty() {
            return Err(BuildError::WrongShape { mode, builder: "TableBuilder" });
        }
        Draft::with_metrics(mode, metrics).map(TableBuilder)
    }

    /// Merges one value for each metric into the row of `key`, whose parts follow
    /// [`Mode::key_columns`]. A part that is `""` or left off the end is absent, except that
    /// a heap summary's row with no function goes under `(no function)`, so that totals count it.
    /// A statement's span is its line, or a [`Span`](crate::Span) as that displays.
    ///
    /// # Errors
    ///
    /// [`BuildError::KeyLength`], [`BuildError::NotASpan`] or [`BuildError::ValueCount`].
    pub fn add(
        &mut self,
        key: impl IntoIterator<Item: AsRef<str>>,
        values: impl AsRef<[i64]>,
    ) -> Result<(), BuildError> {
        let (mode, mut run) = (self.0.mode, self.0.run());
        let (mut parts, mut found) = ([Default::default(); 2], 0);
        for part in key {
            let part = part.as_ref();
            if (mode, found) == (Mode::Statement, 1) && !is_span(part) {
                return Err(BuildError::NotASpan { text: part.to_owned() });
            }
            if let Some(slot) = parts.get_mut(found) {
                *slot = run.string(part);
            }
            found += 1;
        }
        if found > mode.key_columns().len() {
            return Err(BuildError::KeyLength { mode, found });
        }
        if mode.is_heap_summary() && parts[0] == Default::default() {
            parts[0] = run.string("(no function)");
        }
        let row = run.keyed_table_row(parts);
        self.0.add_values(row, values.as_ref())
    }

    /// The profile of what was added so far.
    ///
    /// # Errors
    ///
    /// [`BuildError::Overflow`] if a sum does not fit in an `i64`.
    pub fn build(&self) -> Result<ProfileData, BuildError> {
        self.0.build()
    }
}

/// Whether it is `2`, `2-4`, `2:5`, `2:5-9` or `2:5-4:1`, or absent.
fn is_span(text: &str) -> bool {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    text.is_empty() || text.splitn(2, '-').all(|place| place.splitn(2, ':').all(is_number))
}
