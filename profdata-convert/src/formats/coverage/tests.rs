//! One run for each test that an input names.

use hashbrown::HashMap;
use profdata_core::Mode;

use crate::reader::{Counted, CoverageRun, Fault, Listing, Reading, RowId};

/// The label of a test's run.
const TEST: &str = "test";

/// A test, by the order in which an input names them.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestId(usize);

#[derive(Default)]
struct Held {
    listed: Vec<Listing>,
    counts: Counted<Vec<(RowId, u64)>>,
}

/// What each test ran, held until the input ends, since its tests come by turns.
#[derive(Default)]
pub struct Tests {
    /// The first is for what ran outside any test, and has no name.
    held: Counted<Vec<Option<Held>>>,
    ids: Counted<HashMap<Counted<String>, TestId>>,
    /// The rows that the input lists once for all its tests.
    pub shared: Listing,
}

impl Tests {
    pub fn id(&mut self, name: &str) -> TestId {
        if name.is_empty() {
            return TestId::default();
        }
        self.ids.get(name).copied().unwrap_or_else(|| {
            let id = TestId(self.ids.len() + 1);
            self.ids.insert(name.to_owned().into(), id);
            id
        })
    }

    fn held(&mut self, test: TestId) -> &mut Held {
        while self.held.len() <= test.0 {
            self.held.push(None);
        }
        self.held[test.0].get_or_insert_default()
    }

    pub fn add(&mut self, test: TestId, row: RowId, count: u64) {
        self.held(test).counts.push((row, count));
    }

    /// Moves what the open run has to a test.
    pub fn take(&mut self, test: TestId, run: &mut CoverageRun) {
        if let Some((listed, counts)) = run.take() {
            let held = self.held(test);
            held.listed.push(listed);
            held.counts.extend(counts);
        }
    }

    /// Ends the input's runs. The open one is that of the test `last`.
    pub fn end(mut self, last: TestId, reading: &mut Reading) -> Result<(), Fault> {
        let mut names = vec![""; self.ids.len() + 1];
        let ids = std::mem::take(&mut self.ids);
        ids.iter().for_each(|(name, id)| names[id.0] = name);
        if self.held.is_empty() {
            label(names[last.0], reading);
            return reading.end_run(Mode::Coverage);
        }
        self.take(last, &mut reading.run(Mode::Coverage).into_coverage());
        for (name, held) in names.into_iter().zip(self.held.iter()) {
            let Some(Held { listed, counts }) = held else { continue };
            let mut run = reading.run(Mode::Coverage).into_coverage();
            listed.iter().chain([&self.shared]).for_each(|rows| run.list(rows));
            counts.iter().for_each(|&(row, count)| run.add_to_listed(row, count));
            drop(run);
            label(name, reading);
            reading.end_separate_run(Mode::Coverage)?;
        }
        Ok(())
    }
}

fn label(test: &str, reading: &mut Reading) {
    if !test.is_empty() {
        reading.run(Mode::Coverage).metadata().set_label(TEST, test);
    }
}

/// For a format with a file for each test. A plain merge has no use for the label.
pub fn name_test_after_file(reading: &mut Reading) {
    let Some(path) = reading.path().filter(|_| reading.input.tells_runs_apart()) else { return };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // gcov names its own files after the objects, so only their folder tells the test.
    let folder =
        path.parent().and_then(|it| it.file_name()).filter(|_| name.ends_with(".gcov.json.gz"));
    let endings = [".gz", ".zst", ".json", ".gcov", ".profraw", ".profdata"];
    let stem = endings.iter().fold(&*name, |name, it| name.strip_suffix(it).unwrap_or(name));
    label(&folder.map_or(stem.into(), |it| it.to_string_lossy()), reading);
}
