//! A trace's own `samples` and `stackFrames`, which are all that Hermes writes.

use serde::Deserialize;

use super::ids::Ids;
use super::sampled::Sampled;
use crate::formats::cpuprofile::call_frame::{Function, Position};
use crate::reader::{Fault, RunBuilder};
use crate::text::json::{Json, Number, Raw, Text};
use crate::text::whole_number;

#[derive(Deserialize)]
struct Sample<'a> {
    #[serde(borrow)]
    pid: Option<Raw<'a>>,
    tid: Option<Raw<'a>>,
    ts: Number,
    sf: Option<Raw<'a>>,
    weight: Option<Number>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StackFrame<'a> {
    #[serde(borrow)]
    name: Option<Text<'a>>,
    parent: Option<Raw<'a>>,
    func_line: Option<Raw<'a>>,
    func_column: Option<Raw<'a>>,
}

#[derive(Default)]
pub struct StackSamples {
    pub sampled: Sampled,
}

impl StackSamples {
    pub fn read_samples(&mut self, json: &mut Json, ids: &mut Ids) -> Result<(), Fault> {
        json.each(|json| {
            let line = json.line();
            self.add_sample(json.value()?, ids).map_err(|reason| Fault::at_line(line, reason))
        })
    }

    fn add_sample(&mut self, sample: Sample, ids: &mut Ids) -> Result<(), String> {
        let weight = sample.weight.map_or(Some(1), |it| i64::try_from(it.0.rounded()?).ok());
        let thread = self.sampled.threads.entry(ids.scoped(sample.pid, sample.tid));
        let timeline = thread.or_default();
        timeline.nodes.push(ids.numbered(&sample.sf.map(Raw::id).unwrap_or_default()));
        timeline.weights.push(weight.ok_or("the weight is too large")?);
        timeline.deltas.push_time(sample.ts.micros_as_nanos()?);
        Ok(())
    }

    pub fn read_frames(
        &mut self,
        json: &mut Json,
        ids: &mut Ids,
        run: &mut RunBuilder,
    ) -> Result<(), Fault> {
        json.members(|json, id| {
            let line = json.line();
            let frame: StackFrame = json.value()?;
            let parent = frame.parent.map(|parent| ids.numbered(&parent.id()));
            let added = self.sampled.nodes.add(
                ids.numbered(id.as_bytes()),
                frame.intern(run),
                parent,
                line,
            );
            added.map_err(|reason| Fault::at_line(line, reason))
        })
    }
}

impl StackFrame<'_> {
    /// With debug information, Hermes' names are `function(file:line:column)`.
    fn intern(self, run: &mut RunBuilder) -> Function {
        let text = self.name.unwrap_or_default();
        let text = text.lossy();
        let call = text.strip_suffix(')').and_then(|rest| rest.split_once('('));
        let call = call.and_then(|(name, place)| Some((name.trim_end(), Position::parse(place)?)));
        let (name, running) = call.unwrap_or((&text, Position::default()));
        let [line, column] = [self.func_line, self.func_column]
            .map(|raw| raw.and_then(|raw| whole_number(&raw.id())).unwrap_or(0));
        let frame = Position { line, column, ..running }.function(name, running.line);
        Function { frame: run.frame(frame), is_root: name == "[root]" }
    }
}
