use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use profdata_convert::{Loader, Notes, Source};
use profdata_report::Check;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::coverage::Gating;
use crate::errors::{Raised, Result};
use crate::options::Given;
use crate::profiles::{Profiles, forms};

#[derive(FromPyObject)]
pub enum Input {
    Path(PathBuf),
    Named(String, PyBackedBytes),
}

impl Input {
    fn path(&self) -> Option<&PathBuf> {
        if let Input::Path(path) = self { Some(path) } else { None }
    }
}

pub fn sources(inputs: Vec<Input>) -> Result<Vec<Source>> {
    // Neighbouring paths are expanded together, so that a link to one of them counts once.
    let mut sources = Vec::new();
    for batch in inputs.chunk_by(|a, b| matches!((a, b), (Input::Path(_), Input::Path(_)))) {
        match batch {
            [Input::Named(name, bytes)] => sources.push(Source::bytes(name, bytes.to_vec())),
            paths => sources.extend(Source::expand_all(paths.iter().filter_map(Input::path))?),
        }
    }
    Ok(sources)
}

/// The files that the command would read for these arguments.
#[pyfunction]
pub fn expand(py: Python, arguments: Vec<PathBuf>) -> Result<Vec<OsString>> {
    py.detach(|| {
        let found = sources(arguments.into_iter().map(Input::Path).collect())?;
        let paths = found.iter().map(|source| source.path().map(OsString::from));
        paths.collect::<Option<_>>().ok_or_else(|| Raised::usage("standard input is not a file"))
    })
}

/// What was skipped, and the warnings.
pub type Remarks = (Vec<String>, Vec<String>);

pub fn remarks(notes: &[&Notes]) -> Remarks {
    let skipped = notes.iter().flat_map(|notes| notes.skipped()).map(ToString::to_string);
    (skipped.collect(), notes.iter().flat_map(|notes| notes.warnings()).cloned().collect())
}

fn load_with(py: Python, inputs: Vec<Input>, loader: Loader) -> Result<(Profiles, Remarks)> {
    py.detach(|| {
        let loaded = loader.load(&sources(inputs)?)?;
        let (remarks, filters) = (remarks(&[loaded.notes()]), loaded.notes().filters().to_vec());
        Ok((Profiles { profiles: loaded.into_profiles(), filters }, remarks))
    })
}

#[pyfunction]
pub fn load(py: Python, inputs: Vec<Input>, options: Given) -> Result<(Profiles, Remarks)> {
    load_with(py, inputs, options.parse()?.loader()?)
}

/// Reads part of a merge's inputs, with further conditions on their labels.
#[pyfunction]
pub fn load_part(
    py: Python,
    inputs: Vec<Input>,
    options: Given,
    conditions: Vec<String>,
) -> Result<(Profiles, Remarks)> {
    load_with(py, inputs, options.parse()?.with_conditions(conditions)?.loaders_in_parts()?.0)
}

/// Shapes the merge of the parts.
#[pyfunction]
pub fn load_whole(py: Python, merged: Input, options: Given) -> Result<(Profiles, Remarks)> {
    load_with(py, vec![merged], options.parse()?.loaders_in_parts()?.1)
}

/// The settings that `check` and `history` share.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Judging {
    threshold: Option<f64>,
    floor: Option<f64>,
    normalize: bool,
    better: Vec<String>,
    group_by: Option<String>,
}

impl Judging {
    fn check(self) -> Result<Check> {
        let mut fractions = self.threshold.into_iter().chain(self.floor);
        if fractions.any(|fraction| !(0.0..f64::INFINITY).contains(&fraction)) {
            return Err(Raised::usage("the threshold and the floor are fractions, such as 0.05"));
        }
        let check = Check::new().normalize(self.normalize);
        let check = self.threshold.into_iter().fold(check, Check::threshold);
        let check = self.floor.into_iter().fold(check, Check::floor);
        let check = self.better.into_iter().fold(check, Check::better);
        Ok(check.group_by(crate::profiles::grouping(self.group_by.as_deref())))
    }
}

/// The verdict as JSON, text and Markdown.
#[pyfunction]
pub fn check(
    py: Python,
    sides: [(Vec<Input>, Given); 2],
    judging: Judging,
    gating: Gating,
) -> Result<([String; 3], Remarks)> {
    let check = judging.check()?;
    py.detach(|| {
        let check = gating.apply(check)?;
        let [base, head] = sides.map(|(inputs, options)| {
            Ok::<_, Raised>(options.parse()?.loader()?.load_packs(&sources(inputs)?)?)
        });
        let (base, head) = (base?, head?);
        let verdict = check.run(base.packs(), head.packs())?;
        Ok((forms!(verdict), remarks(&[base.notes(), head.notes()])))
    })
}

/// The history as JSON, text and Markdown.
#[pyfunction]
pub fn history(
    py: Python,
    inputs: Vec<Input>,
    options: Given,
    by: &str,
    judging: Judging,
) -> Result<([String; 3], Remarks)> {
    let (check, loader) = (judging.check()?, options.parse()?.loader()?);
    py.detach(|| {
        let loaded = loader.load_packs(&sources(inputs)?)?;
        let history = check.history(loaded.packs(), by)?;
        Ok((forms!(history), remarks(&[loaded.notes()])))
    })
}

/// The values that a label has on runs or on samples.
#[pyfunction]
pub fn label_values(
    py: Python,
    inputs: Vec<Input>,
    options: Given,
    key: &str,
) -> Result<BTreeSet<String>> {
    py.detach(|| {
        let mut values = BTreeSet::new();
        for pack in options.parse()?.loaders_in_parts()?.0.load_packs(&sources(inputs)?)?.packs() {
            values.extend(
                pack.runs().iter().filter_map(|run| run.metadata().label(key)).map(str::to_owned),
            );
            let stacks = pack.merged().as_tree().into_iter().flat_map(|tree| tree.stacks());
            let labels = stacks.flat_map(|stack| stack.labels()).filter(|label| label.key() == key);
            values.extend(labels.map(|label| label.to_string()));
        }
        Ok(values)
    })
}
