use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use profdata_cli::jobs::{Side, in_checkout};
use profdata_convert::{Loader, Notes, Source};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::errors::{Raised, Result};
use crate::options::Given;
use crate::profiles::Profiles;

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

pub fn add_remarks((skipped, warnings): &mut Remarks, notes: &Notes) {
    skipped.extend(notes.skipped().iter().map(ToString::to_string));
    warnings.extend_from_slice(notes.warnings());
}

fn load_with(py: Python, inputs: Vec<Input>, loader: Loader) -> Result<(Profiles, Remarks)> {
    py.detach(|| {
        let mut remarks = Remarks::default();
        let side =
            Side::load(loader, &sources(inputs)?, false, |it| add_remarks(&mut remarks, it))?;
        Ok((Profiles(side), remarks))
    })
}

#[pyfunction]
pub fn load(py: Python, inputs: Vec<Input>, options: Given) -> Result<(Profiles, Remarks)> {
    load_with(py, inputs, in_checkout(options.parse()?.loader()?))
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
