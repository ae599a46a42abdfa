//! Reads the paths and counts of coverage as producers write them.

use std::ops::{Deref, DerefMut};

use hashbrown::HashMap;
use profdata_core::Mode;
use profdata_core::raw::{Locator, SEPARATORS, is_absolute};

use super::tests::{TestId, Tests};
use crate::reader::{Counted, CoverageRun, Fact, Fault, MemoryBudget, Reading, StrId};
use crate::text::{Decimal, quote, whole_number};

/// A [`CoverageRun`], with the kinds of unusual count that its input has had.
pub struct Sites<'a> {
    run: CoverageRun<'a>,
    pub budget: &'a MemoryBudget,
    /// The checkout, and its folders around the report.
    checkout: Option<(&'a dyn Locator, Vec<String>)>,
    absolute: Counted<Vec<StrId>>,
    pub tests: Tests,
    /// Whose counts are being added.
    test: TestId,
    has_negative: bool,
    has_fraction: bool,
    has_nan: bool,
}

impl<'a> Deref for Sites<'a> {
    type Target = CoverageRun<'a>;

    fn deref(&self) -> &CoverageRun<'a> {
        &self.run
    }
}

impl DerefMut for Sites<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.run
    }
}

impl Sites<'_> {
    /// Adds the runs that `fill` describes to the input.
    pub fn read<T>(
        reading: &mut Reading,
        fill: impl FnOnce(&mut Sites) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let around = |it: &dyn Locator| reading.path.map(|path| it.folders_around(path));
        let checkout = reading.locator.map(|it| (it, around(it).unwrap_or_default()));
        let (budget, run) = (reading.budget(), reading.run(Mode::Coverage).into_coverage());
        let (absolute, tests, test, has_negative, has_fraction, has_nan) = Default::default();
        let mut sites = Sites {
            run,
            budget,
            checkout,
            absolute,
            tests,
            test,
            has_negative,
            has_fraction,
            has_nan,
        };
        let result = fill(&mut sites)?;
        sites.note_names();
        let Sites { tests, test, has_negative, has_fraction, has_nan, .. } = { sites };
        if has_nan {
            reading.warn("counts that are not a number are read as 0");
        }
        if has_negative {
            reading.warn("negative counts are read as 0");
        }
        if has_fraction {
            reading.warn("counts are rounded to whole numbers");
        }
        tests.end(test, reading)?;
        Ok(result)
    }

    /// Says which test the counts that follow are of. With no name, they are of none.
    pub fn begin_test(&mut self, name: &str) {
        let test = self.tests.id(name);
        if test != self.test {
            self.tests.take(std::mem::replace(&mut self.test, test), &mut self.run);
        }
    }

    pub fn has_checkout(&self) -> bool {
        self.checkout.is_some()
    }

    /// The file of the checkout that a relative path means, if the report's own folder tells.
    pub fn beside(&self, path: &[u8]) -> Option<String> {
        let (locator, folders) = self.checkout.as_ref().filter(|it| !it.1.is_empty())?;
        locator.beside(folders, str::from_utf8(path).ok().filter(|path| !is_absolute(path))?)
    }

    /// Interns the path of the source file whose rows come next.
    pub fn source_file(&mut self, path: &[u8]) -> StrId {
        let located = self.beside(path);
        self.compiled_file(located.as_ref().map_or(path, String::as_bytes))
    }

    /// Like [`Sites::source_file`], for a path that has nothing to do with where the input lies.
    pub fn compiled_file(&mut self, path: impl AsRef<[u8]>) -> StrId {
        let file = self.file(path.as_ref());
        if is_absolute(self.text(file)) {
            self.absolute.push(file);
        }
        file
    }

    /// Notes which absolute paths have a namesake in this run. No others can be one file in two
    /// checkouts.
    pub fn note_names(&mut self) {
        let files = std::mem::take(&mut self.absolute);
        let name = |file: &StrId| self.run.text(*file).rsplit(SEPARATORS).next();
        let mut only = HashMap::with_capacity(files.len());
        for file in files.iter() {
            only.entry(name(file))
                .and_modify(|it: &mut Option<StrId>| _ = it.take_if(|it| it != file))
                .or_insert(Some(*file));
        }
        let texts =
            files.iter().map(|file| if only[&name(file)].is_some() { "" } else { Fact::SHARED });
        let texts = Vec::from_iter(texts);
        drop(only);
        for (&file, text) in files.iter().zip(texts) {
            self.run.add_fact(file, Fact::OnlyOfItsName, 0, text.as_bytes());
        }
    }

    /// The count in a field, or why there is none.
    #[inline]
    pub fn count(&mut self, text: &[u8]) -> Result<u64, String> {
        whole_number(text).map_or_else(|| self.unusual_count(text), Ok)
    }

    /// Data races make counters negative, and scripts print large ones as `1.2e+21`.
    /// JavaScript's sums may be `NaN`, which JSON has as `null`.
    #[cold]
    fn unusual_count(&mut self, text: &[u8]) -> Result<u64, String> {
        let text = text.trim_ascii();
        if text.eq_ignore_ascii_case(b"NaN") || matches!(text, b"null" | b"undefined") {
            self.has_nan = true;
            return Ok(0);
        }
        let Some(number) = Decimal::parse(text) else {
            let is_huge = !text.is_empty() && text.iter().all(u8::is_ascii_digit);
            return is_huge.then_some(u64::MAX).ok_or(format!("{} is not a count", quote(text)));
        };
        if text.starts_with(b"-") {
            self.has_negative = true;
            return Ok(0);
        }
        self.has_fraction |= number.decimals() > 0;
        Ok(number.rounded().and_then(|count| count.try_into().ok()).unwrap_or(u64::MAX))
    }
}
