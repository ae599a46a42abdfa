//! The command's requests, made from Python.

use profdata_cli::jobs::{Inputs, Request, Side};
use profdata_report::{Form, Style};
use pyo3::prelude::*;

use crate::errors::{Raised, Result};
use crate::load::{Input, Remarks, add_remarks, sources};
use crate::options::{Given, from_json};
use crate::profiles::Profiles;

#[pyclass(frozen, module = "profdata._native")]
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

#[pyclass(module = "profdata._native")]
pub struct Job {
    request: Request,
    patch: Option<profdata_report::Patch>,
}

#[pymethods]
impl Job {
    /// Takes a request as JSON.
    #[new]
    fn new(request: &str, patch: Option<&Patch>) -> Result<Job> {
        let request = from_json(request).map_err(Raised::option)?;
        Ok(Job { request, patch: patch.map(|patch| patch.0.clone()) })
    }

    fn load(
        &mut self,
        py: Python,
        base: Option<Vec<Input>>,
        head: Vec<Input>,
        options: Given,
    ) -> Result<(Option<Profiles>, Profiles, Remarks)> {
        let (options, mut remarks) = (&options.parse()?, Remarks::default());
        py.detach(|| {
            let (base, head) = (base.map(sources).transpose()?, &sources(head)?);
            let inputs =
                Inputs { base: base.as_deref(), head, options, patch: self.patch.as_ref() };
            let (base, head) = self.request.load(inputs, &mut |loader, sources, keeps_runs| {
                Side::load(loader, sources, keeps_runs, |notes| add_remarks(&mut remarks, notes))
            })?;
            Ok((base.map(Profiles), Profiles(head), remarks))
        })
    }

    /// The answer in each of the forms, with at most `top` rows.
    fn answer(
        &self,
        py: Python,
        sides: (Option<PyRef<Profiles>>, PyRef<Profiles>),
        forms: Vec<String>,
        top: Option<usize>,
    ) -> Result<Vec<String>> {
        let (base, head) = (sides.0.as_ref().map(|base| &base.0), &sides.1.0);
        py.detach(|| {
            let mut answer = self.request.answer(base, head, self.patch.as_ref())?;
            let written = forms.iter().map(|form| {
                let (form, mut out) =
                    (from_json(&format!("{form:?}")).map_err(Raised::usage)?, vec![]);
                top.into_iter().filter(|_| form == Form::Json).for_each(|top| answer.truncate(top));
                answer.write(form, Style { top, color: false }, &mut out)?;
                Ok(String::from_utf8_lossy(&out).into_owned())
            });
            written.collect()
        })
    }
}
