//! A thread and its samples.

use hashbrown::HashMap;
use profdata_core::{Label, Metric, Mode, Unit};

use super::stacks::Tables;
use super::table::{Cell, MILLION, Table};
use crate::formats::THREAD;
use crate::reader::{Counted, Fault, Interner, RunBuilder, StackId, StrId};
use crate::text::json::{Json, Raw, Text};

/// The label of a thread's process, since every Firefox process has a `GeckoMain`.
const PROCESS: &str = "process";

const SAMPLE_COLUMNS: &[&str] = &["stack", "weight", "threadCPUDelta", "time", "timeDeltas"];

/// What the weights of the samples measure.
#[derive(Clone, Copy, Default)]
pub enum Weight {
    #[default]
    Samples,
    Milliseconds,
    Bytes,
}

impl Weight {
    /// Bytes may be allocations or parts of a file, so they get no heap mode.
    pub fn mode(self) -> Mode {
        match self {
            Weight::Samples | Weight::Milliseconds => Mode::TimeFlame,
            Weight::Bytes => Mode::Stacks,
        }
    }
}

#[derive(Default)]
pub struct Thread {
    name: StrId,
    id: StrId,
    process: StrId,
    process_id: StrId,
    pub tables: Tables,
    pub samples: Table,
    pub weight: Weight,
    pub has_allocations: bool,
}

impl Thread {
    pub fn read(json: &mut Json, texts: &mut Interner) -> Result<Thread, Fault> {
        let mut thread = Thread::default();
        json.members(|json, key| {
            let mut text = |json: &mut Json| {
                json.value::<Option<Text>>().map(|text| texts.string(text.unwrap_or_default().0))
            };
            match key {
                "name" => thread.name = text(json)?,
                "processName" => thread.process = text(json)?,
                "tid" | "pid" => {
                    let id =
                        texts.string(json.value::<Option<_>>()?.map(Raw::id).unwrap_or_default());
                    *(if key == "tid" { &mut thread.id } else { &mut thread.process_id }) = id;
                }
                "samples" => thread.samples = Table::read(json, SAMPLE_COLUMNS)?,
                "jsAllocations" | "nativeAllocations" => {
                    thread.has_allocations |= Table::read(json, &["stack"])?.has_rows;
                }
                _ => thread.tables.read_member(key, json, texts)?,
            }
            Ok(())
        })?;
        thread.weight = match thread.samples.weight_type.as_deref() {
            None | Some("samples") => Weight::Samples,
            Some("tracing-ms") => Weight::Milliseconds,
            Some("bytes") => Weight::Bytes,
            Some(other) => return Err(json.fault(format!("unknown `weightType` {other:?}"))),
        };
        Ok(thread)
    }

    /// samply's `--per-cpu-threads` copies each sample to a track for its core and to one for all.
    pub fn is_cpu_track(&self, texts: &Interner) -> bool {
        (&texts[self.process], &texts[self.process_id]) == ("CPU", "0")
    }

    pub fn has_cpu_use(&self) -> bool {
        self.samples.cells("threadCPUDelta").any(|cell| cell.millionths().is_some_and(|it| it > 0))
    }

    /// The nanoseconds between one sample and the next.
    pub fn gaps(&self) -> impl Iterator<Item = i64> {
        let nanos = |name| self.samples.cells(name).filter_map(Cell::millionths);
        let between = nanos("time").skip(1).zip(nanos("time")).map(|(next, last)| next - last);
        let gaps = between.chain(nanos("timeDeltas").skip(1));
        gaps.filter_map(|gap| i64::try_from(gap).ok().filter(|&gap| gap > 0))
    }

    /// Adds the samples, of which each stands for `interval` nanoseconds. Says whether a sum of
    /// weights had to be rounded.
    pub fn add_samples(
        &self,
        stacks: &[(StackId, bool)],
        interval: Option<i64>,
        knows_cpu: bool,
        texts: &Interner,
        run: &mut RunBuilder,
    ) -> Result<bool, Fault> {
        let (mut sums, mut is_first) = (Counted::<HashMap<(StackId, bool), i128>>::default(), true);
        self.samples.for_each(["stack", "weight", "threadCPUDelta"], |[stack, weight, cpu]| {
            let (stack, in_idle) = stack.lookup(stacks, "stack")?.unwrap_or_default();
            // CPU use is that since the sample before, so the first has none.
            let used_none = !std::mem::take(&mut is_first) && knows_cpu && cpu == Cell::Whole(0);
            let weight = if weight == Cell::Null { Some(MILLION) } else { weight.millionths() };
            *sums.entry((stack, in_idle || used_none)).or_default() +=
                weight.ok_or("the weight is not a number in range")?;
            run.check_memory()
        })?;

        let text = |id| &texts[id];
        let name = if text(self.name).is_empty() { self.id } else { self.name };
        let labels = [(THREAD, text(name)), (PROCESS, text(self.process))].into_iter();
        let labels = labels.filter(|(_, value)| !value.is_empty());
        let labels = Vec::from_iter(labels.map(|(key, value)| Label::new(key, value)));
        let labels = [run.labels(&labels), run.labels(&[&labels[..], &[Label::IDLE]].concat())];
        let (nanos_each, counted) = match self.weight {
            Weight::Samples => (interval.map(i128::from), Some(("samples", Unit::COUNT))),
            Weight::Milliseconds => (Some(MILLION), None),
            Weight::Bytes => (None, Some(("space", Unit::BYTES))),
        };
        let time =
            nanos_each.map(|each| (run.metric(&Metric::new("time", Unit::NANOSECONDS)), each));
        let count = counted.map(|(name, unit)| (run.metric(&Metric::new(name, unit)), 1));
        for (&(stack, is_idle), &sum) in &*sums {
            let row = run.stack_row(stack, labels[usize::from(is_idle)]);
            for (metric, each) in time.into_iter().chain(count) {
                // A saturated product is still past 64 bits, so the merge reports the overflow.
                let millionths = sum.saturating_mul(each);
                run.add(row, metric, millionths / MILLION + millionths % MILLION / (MILLION / 2));
            }
        }
        Ok(count.is_some() && sums.values().any(|sum| sum % MILLION != 0))
    }
}
