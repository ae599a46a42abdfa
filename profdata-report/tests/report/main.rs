//! Tests of `profdata-report` through its public API.

mod causes;
mod comparing;
mod flame;
mod grouping;
mod history;
mod intervals;
mod judging;
mod measures;
mod tables;

use std::path::Path;

use profdata_core::{CallTreeBuilder, Metric, Mode, ProfileData, Unit};
use profdata_report::{Diff, DiffOptions, Error, Form, Report, Show, SortBy, Style};

fn golden(mode: Mode) -> ProfileData {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/golden/v1");
    ProfileData::read(folder.join(format!("{mode}.bin"))).unwrap()
}

/// A call tree of stacks with `|` between their frames.
fn tree(metric: &str, stacks: &[(&str, i64)]) -> ProfileData {
    let mut builder =
        CallTreeBuilder::with_metrics(Mode::Stacks, [Metric::new(metric, Unit::COUNT)]).unwrap();
    for (stack, value) in stacks {
        builder.add(stack.split('|').filter(|name| !name.is_empty()), [*value]).unwrap();
    }
    builder.build().unwrap()
}

fn stacks(stacks: &[(&str, i64)]) -> ProfileData {
    tree("samples", stacks)
}

/// Stacks with counts that have no noise.
fn exact(stacks: &[(&str, i64)]) -> ProfileData {
    tree("instructions", stacks)
}

fn try_write(answer: &dyn Report, form: Form) -> Result<String, Error> {
    let mut bytes = Vec::new();
    answer.write(form, Style::default(), &mut bytes)?;
    Ok(String::from_utf8(bytes).unwrap())
}

fn written(answer: &dyn Report, form: Form) -> String {
    try_write(answer, form).unwrap()
}

fn show<'a>(profile: &'a ProfileData, by: &str) -> Result<Show<'a>, Error> {
    Show::new([profile], &by.to_owned().into(), SortBy::Own, &[])
}

fn diff<'a>(base: &'a ProfileData, head: &'a ProfileData, normalize: bool) -> Diff<'a> {
    Diff::new([base], [head], &DiffOptions { normalize, ..DiffOptions::default() }).unwrap()
}

fn json(answer: &dyn Report) -> serde_json::Value {
    serde_json::from_str(&written(answer, Form::Json)).unwrap()
}
