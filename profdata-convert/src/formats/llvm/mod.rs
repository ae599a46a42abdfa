//! LLVM's source-based coverage, from Clang and rustc. A profile holds only counters. The binary
//! that wrote it says which regions of the source they count.

mod lines;
mod mapping;
mod matching;
mod plan;
mod profile;
mod rows;

use std::sync::{Arc, Weak};

pub use matching::Plans;
use plan::Plan;

use super::coverage::{Sites, name_test_after_file};
use crate::Error;
use crate::format::Codec;
use crate::reader::{Fact, Fault, Reader, Reading, RowId};

pub const CODEC: Codec =
    Codec { reader: Reader::whole("llvm", profile::recognises, read), writer: None };

/// What a worker thread keeps from one profile to the next.
#[derive(Debug, Default)]
pub struct Interned {
    /// The ids that each plan's rows have in this worker's merge.
    rows: Vec<(Weak<Plan>, Vec<RowId>)>,
    counts: Vec<u64>,
}

fn read(file: &[u8], reading: &mut Reading) -> Result<(), Fault> {
    let parts = profile::parse(file)?;
    let input = reading.input.name().to_owned();
    let unmatched =
        |reason| Fault::Other(Box::new(Error::NoBinary { input: input.clone(), reason }));
    let plan = reading.binaries.plans.of(&parts, reading.binaries).map_err(unmatched)?;
    // The rows come from the binary, so their memory is no measure of this input.
    reading.budget().lift();

    let mut interned = std::mem::take(&mut reading.kept.llvm);
    let records = parts.iter().flat_map(|part| &part.records);
    let added = plan.evaluate(records, &mut interned.counts).map_err(unmatched).and_then(|()| {
        name_test_after_file(reading);
        Sites::read(reading, |sites| {
            interned.add(&plan, sites);
            Ok(())
        })
    });
    reading.kept.llvm = interned;
    reading.lose_if(plan.has_decisions, "MC/DC coverage");
    added
}

impl Interned {
    fn add(&mut self, plan: &Arc<Plan>, sites: &mut Sites) {
        let files = Vec::from_iter(plan.files.iter().map(|it| sites.compiled_file(&it.path)));
        self.rows.retain(|(plan, _)| plan.strong_count() > 0);
        let known = self.rows.iter().position(|it| it.0.as_ptr() == Arc::as_ptr(plan));
        let at = known.unwrap_or_else(|| {
            let texts = Vec::from_iter(plan.texts.iter().map(|it| sites.string(it.as_bytes())));
            let mut rows = Vec::with_capacity(self.counts.len());
            for (source, &file) in plan.files.iter().zip(&files) {
                let items = source.items.iter().map(|item| item.renumber(|id| texts[id.index()]));
                rows.extend(items.map(|item| sites.add(file, item, 0)));
            }
            self.rows.push((Arc::downgrade(plan), rows));
            self.rows.len() - 1
        });
        let rows = &self.rows[at].1;
        for outcomes in &plan.conditions {
            if self.counts[outcomes.clone()].iter().any(|&count| count > 0) {
                for at in outcomes.clone() {
                    sites.add_to_evaluated(rows[at], std::mem::take(&mut self.counts[at]));
                }
            }
        }
        rows.iter().zip(&self.counts).for_each(|(&row, &count)| sites.add_to_row(row, count));
        files.into_iter().for_each(|file| sites.add_fact(file, Fact::Instantiations, 0, b""));
    }
}
