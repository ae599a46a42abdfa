//! Adds a file's samples to a run, a batch at a time.

use profdata_core::limits::{MAX_FRAMES_PER_BYTE, MAX_STACK_DEPTH};

use super::locations::{Locations, Strings};
use super::prune::Pruner;
use crate::formats::protobuf::{self, Broken, Value};
use crate::reader::{BATCH, LabelKey, LabelsId, MemoryBudget, RunBuilder, StrId, too_deep};

/// A batch of deep stacks ends early, at this many frames.
const BATCH_FRAMES: usize = 1 << 14;

/// What samples refer to.
pub struct Samples<'t, 'a> {
    pub locations: &'t Locations,
    pub pruner: Option<&'t Pruner>,
    pub strings: &'t Strings<StrId>,
    /// What multiplies each of a sample's values.
    pub factors: &'t [i64],
    pub file: &'a [u8],
    pub budget: &'t MemoryBudget,
}

/// A batch of samples, in flat arrays.
struct Batch {
    frames: Vec<u32>,
    values: Vec<i64>,
    /// Each sample's number of frames, and its labels.
    samples: Vec<(usize, LabelsId)>,
    labels: Vec<LabelKey>,
}

impl<'a> Samples<'_, 'a> {
    #[inline(never)]
    pub fn add(&self, messages: &[&'a [u8]], run: &mut RunBuilder) -> Result<(), Broken<'a>> {
        // One location can stand for many inlined frames, so their number is limited by the file's
        // size.
        let bytes = self.budget.most_inflated_bytes().min(self.file.len() as u64) as usize;
        let mut frames_left = MAX_STACK_DEPTH + MAX_FRAMES_PER_BYTE * bytes;
        let mut batch = Batch::new(messages.len().min(BATCH), self.factors.len());
        for &sample in messages {
            let depth = self.read(sample, &mut batch, run)?;
            frames_left = frames_left.checked_sub(depth).ok_or_else(|| {
                let limit = format!("{MAX_FRAMES_PER_BYTE} frames for each byte");
                Broken::at(sample, format!("its stacks are past the limit of {limit}"))
            })?;
            if batch.samples.len() == BATCH || batch.frames.len() > BATCH_FRAMES {
                batch.flush(self.factors, run);
                self.budget.check().map_err(|reason| Broken::at(sample, reason))?;
            }
        }
        batch.flush(self.factors, run);
        Ok(())
    }

    /// Returns the sample's number of frames before pruning.
    #[inline]
    fn read(
        &self,
        sample: &'a [u8],
        batch: &mut Batch,
        run: &mut RunBuilder,
    ) -> Result<usize, Broken<'a>> {
        let Batch { frames, values, samples, labels } = batch;
        let (first_frame, first_value) = (frames.len(), values.len());
        labels.clear();
        protobuf::fields(sample, |number, value| match (number, value) {
            (1, _) => protobuf::long_list(
                value,
                (sample, self.file),
                #[inline(always)]
                |id| self.locations.push_frames(id, sample, frames, first_frame + MAX_STACK_DEPTH),
            ),
            (2, _) => protobuf::repeated(value, sample, |value| {
                values.push(value.cast_signed());
                Ok(())
            }),
            (3, Value::Bytes(message)) => {
                label(message, self.strings).map(|each| labels.push(each))
            }
            (3, _) => Err(Broken::at(sample, "a sample's label is not a message")),
            _ => Ok(()),
        })?;
        let (found, types) = (values.len() - first_value, self.factors.len());
        if found != types {
            let reason = format!("a sample has {found} values for {types} sample types");
            return Err(Broken::at(sample, reason));
        }
        let depth = frames.len() - first_frame;
        if depth > MAX_STACK_DEPTH {
            return Err(Broken::at(sample, too_deep()));
        }
        if let Some(pruner) = self.pruner {
            frames.truncate(first_frame);
            self.push_pruned(pruner, sample, frames)?;
        }
        samples.push((frames.len() - first_frame, run.keyed_labels(labels)));
        Ok(depth)
    }

    /// Reads a sample's stack again, which keeps pruning out of the loop that all files run.
    #[cold]
    fn push_pruned(
        &self,
        pruner: &Pruner,
        sample: &'a [u8],
        frames: &mut Vec<u32>,
    ) -> Result<(), Broken<'a>> {
        let mut ids = Vec::new();
        protobuf::fields(sample, |number, value| match number {
            1 => protobuf::repeated(value, sample, |id| {
                ids.push(id);
                Ok(())
            }),
            _ => Ok(()),
        })?;
        let kept = &ids[pruner.dropped_locations(&ids)..];
        kept.iter().try_for_each(|&id| self.locations.push_frames(id, sample, frames, usize::MAX))
    }
}

impl Batch {
    fn new(samples: usize, metrics: usize) -> Batch {
        const USUAL_DEPTH: usize = 32;
        Batch {
            frames: Vec::with_capacity(samples * USUAL_DEPTH),
            values: Vec::with_capacity(samples * metrics),
            samples: Vec::with_capacity(samples),
            labels: Vec::new(),
        }
    }

    fn flush(&mut self, factors: &[i64], run: &mut RunBuilder) {
        let mut rest = &self.frames[..];
        let stacks = self.samples.iter().filter_map(|&(depth, _)| rest.split_off(..depth));
        let nodes = run.stacks(stacks);
        let rows = run.stack_rows(&nodes, |at| self.samples[at].1);
        run.add_rows(&rows, |metric| {
            let (values, factor) = (self.values.iter().skip(metric), i128::from(factors[metric]));
            values.step_by(factors.len()).map(move |&value| i128::from(value) * factor)
        });
        self.samples.clear();
        self.frames.clear();
        self.values.clear();
    }
}

fn label<'a>(message: &'a [u8], strings: &Strings<StrId>) -> Result<LabelKey, Broken<'a>> {
    let [key, text, number, unit] = protobuf::numbers(message)?;
    let is_number = text == 0 && (number != 0 || unit != 0);
    Ok(LabelKey {
        key: strings.get(key, message)?,
        text: strings.get(if is_number { unit } else { text }, message)?,
        number: is_number.then_some(number.cast_signed()),
    })
}
