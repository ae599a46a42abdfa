//! Patches, and the questions about coverage.

use profdata_convert::KeepOfRuns;
use profdata_report::{Blame, Check, GroupBy, SelectOptions, Selection, describe_filter};
use pyo3::prelude::*;

use crate::errors::Result;
use crate::load::{Input, Remarks, remarks, sources};
use crate::options::Given;
use crate::profiles::{Profiles, forms};

#[derive(Clone)]
#[pyclass(frozen, from_py_object, module = "profdata._native")]
pub struct Patch(pub profdata_report::Patch);

#[pymethods]
impl Patch {
    #[new]
    fn new(py: Python, input: Input) -> Result<Patch> {
        let patch = py.detach(|| match input {
            Input::Path(path) => profdata_report::Patch::read(path),
            Input::Named(name, bytes) => profdata_report::Patch::parse(&name, &bytes[..]),
        });
        Ok(Patch(patch?))
    }
}

/// The settings of `check` that are about coverage.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Gating {
    min: Option<f64>,
    kind: Option<String>,
    patch: Option<Patch>,
    allow_empty: bool,
}

impl Gating {
    pub fn apply(self, check: Check) -> Result<Check> {
        let kind = self.kind.map(|kind| kind.parse()).transpose()?;
        let check = kind.into_iter().fold(check.allow_empty(self.allow_empty), Check::kind);
        let check = self.min.into_iter().fold(check, Check::min);
        Ok(self.patch.into_iter().fold(check, |check, patch| check.patch(patch.0)))
    }
}

/// The verdict of a check with no base.
#[pyfunction]
pub fn gate(py: Python, head: &Profiles, gating: Gating) -> Result<[String; 3]> {
    py.detach(|| {
        let mut verdict = gating.apply(Check::new())?.gate(&head.profiles)?;
        head.filters.iter().for_each(|it| verdict.add_note(describe_filter(it)));
        Ok(forms!(verdict))
    })
}

#[pyfunction]
pub fn blame(
    py: Python,
    name: &str,
    inputs: Vec<Input>,
    options: Given,
    by: Option<&str>,
) -> Result<([String; 3], Remarks)> {
    let loader = options.parse()?.loader()?.keep_of_runs(KeepOfRuns::Hits);
    py.detach(|| {
        let loaded = loader.load_packs(&sources(inputs)?)?;
        let blame = Blame::grouped(loaded.packs(), name, &GroupBy::Auto)?;
        let blame = by.into_iter().try_fold(blame, Blame::by)?;
        Ok((forms!(blame), remarks(&[loaded.notes()])))
    })
}

#[pyfunction]
pub fn select(
    py: Python,
    inputs: Vec<Input>,
    options: Given,
    kind: Option<&str>,
    patch: Option<Patch>,
) -> Result<([String; 3], Remarks)> {
    let loader = options.parse()?.loader()?.keep_of_runs(KeepOfRuns::Reached);
    let kind = kind.map(str::parse).transpose()?;
    let asked = kind.into_iter().fold(SelectOptions::new(), SelectOptions::kind);
    let asked = patch.into_iter().fold(asked, |asked, patch| asked.patch(patch.0));
    py.detach(|| {
        let loaded = loader.load_packs(&sources(inputs)?)?;
        let mut selection = Selection::new(loaded.packs(), &asked)?;
        loaded.notes().filters().iter().for_each(|it| selection.add_note(describe_filter(it)));
        Ok((forms!(selection), remarks(&[loaded.notes()])))
    })
}
