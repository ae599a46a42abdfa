//! Gives an answer a page, which needs more than the answer holds: its runs, and source text.

use std::io::Write;
use std::path::{Path, PathBuf};

use profdata_convert::Source;
use profdata_report::{
    Diff, DiffOptions, Error, Form, GroupBy, Outcome, Overview, Report, Style, Verdict,
};

use super::{Answer, Side};

type Written = Result<Vec<String>, Error>;

/// An answer, and what writes its page.
pub(super) struct Paged<A, F>(A, F);

impl<A: Report, F: Fn(&A, Style, &mut dyn Write) -> Written> Paged<A, F> {
    pub(super) fn boxed<'a>(answer: A, page: F) -> Answer<'a>
    where
        Self: 'a,
    {
        Box::new(Paged(answer, page))
    }
}

impl<A: Report, F: Fn(&A, Style, &mut dyn Write) -> Written> Report for Paged<A, F> {
    fn write(&self, form: Form, style: Style, out: &mut dyn Write) -> Written {
        match form {
            Form::Page => self.1(&self.0, style, out),
            _ => self.0.write(form, style, out),
        }
    }

    fn truncate(&mut self, rows: usize) {
        self.0.truncate(rows);
    }

    fn outcome(&self) -> Outcome {
        self.0.outcome()
    }
}

/// A verdict whose page is `head`, compared with the base if there is one.
pub(super) fn of_verdict<'a>(
    verdict: Verdict,
    base: Option<&'a Side>,
    head: Overview<'a>,
    normalize: bool,
) -> Answer<'a> {
    Paged::boxed(verdict, move |verdict, style, out| {
        let (group_by, patch) = (head.group_by.clone(), head.patch.as_ref());
        let diff = base.map(|base| {
            let filters = [&base.filters[..], head.filters];
            let options = DiffOptions { normalize, group_by, filters, patch };
            Diff::new(base.profiles(), head.profiles.clone(), &options)
        });
        let diff = diff.transpose()?;
        let page = Overview { diff: diff.as_ref(), verdict: Some(verdict), ..head.clone() };
        page.write(Form::Page, style, out)
    })
}

/// What a page calls these inputs. Pages are passed on, so that is never a whole path.
pub(super) fn subject(sources: &[Source]) -> Option<String> {
    let paths: Vec<&Path> = sources.iter().map(Source::path).collect::<Option<_>>()?;
    let name = |path: &Path| Some(path.file_name()?.to_string_lossy().into_owned());
    let parent = paths.first()?.parent().filter(|it| paths.iter().all(|path| path.starts_with(it)));
    match (&paths[..], parent.and_then(name)) {
        ([only], _) => name(only),
        (_, Some(folder)) => Some(format!("{} files in {folder}", paths.len())),
        ([first, second], _) => Some(format!("{} and {}", name(first)?, name(second)?)),
        _ => Some(format!("{} and {} more", name(paths[0])?, paths.len() - 1)),
    }
}

/// A page of the head, whose subject names both sides if there are two.
pub(super) fn overview<'a>(
    base: Option<&Side>,
    head: &'a Side,
    group_by: GroupBy,
    sources: &[PathBuf],
) -> Overview<'a> {
    let subject = match (base.and_then(|base| base.subject.as_ref()), &head.subject) {
        (Some(base), Some(head)) if base != head => Some(format!("{base} → {head}")),
        (_, head) => head.clone(),
    };
    let Side { packs, filters, .. } = head;
    // Only the runs of one side would mislead.
    let packs = if base.is_some() { &[] } else { &packs[..] };
    Overview {
        packs,
        filters,
        subject,
        group_by,
        sources: sources.to_vec(),
        ..Overview::new(head.profiles())
    }
}
