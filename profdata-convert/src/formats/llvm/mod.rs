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
use plan::{Counts, Plan};

use super::coverage::{Sites, name_test_after_file};
use crate::Error;
use crate::format::Codec;
use crate::reader::{Fact, Fault, Listing, Reader, Reading, RowId};

pub const CODEC: Codec =
    Codec { reader: Reader::whole("llvm", profile::recognises, read), writer: None };

/// What a worker thread keeps from one profile to the next.
#[derive(Debug, Default)]
pub struct Interned {
    /// The ids that each plan's rows have in this worker's merge.
    plans: Vec<(Weak<Plan>, Ids)>,
    counts: Counts,
}

#[derive(Debug, Default)]
struct Ids {
    rows: Vec<RowId>,
    listed: Listing,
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
        self.plans.retain(|(plan, _)| plan.strong_count() > 0);
        let known = self.plans.iter().position(|it| it.0.as_ptr() == Arc::as_ptr(plan));
        let at = known.unwrap_or_else(|| {
            self.plans.push((Arc::downgrade(plan), Ids::new(plan, sites)));
            self.plans.len() - 1
        });
        let (Ids { rows, listed }, Counts { by_row, reached }) = (&self.plans[at].1, &self.counts);
        sites.list(listed);
        let hits = Vec::from_iter(reached.iter().map(|&at| (at, rows[at], by_row[at])));
        for (at, row, count) in hits {
            match plan.outcomes_with(at) {
                None => sites.add_to_listed(row, count),
                // One outcome that was taken shows that the other was evaluated too.
                Some(all) => all.for_each(|it| {
                    sites.add_to_evaluated(rows[it], if it == at { count } else { 0 })
                }),
            }
        }
    }
}

impl Ids {
    fn new(plan: &Plan, sites: &mut Sites) -> Ids {
        let texts = Vec::from_iter(plan.texts.iter().map(|it| sites.string(it.as_bytes())));
        let mut rows = Vec::new();
        for source in &plan.files {
            let file = sites.compiled_file(&source.path);
            let items = source.items.iter().map(|item| item.renumber(|id| texts[id.index()]));
            rows.extend(items.map(|item| sites.add(file, item, 0)));
            sites.add_fact(file, Fact::Instantiations, 0, b"");
        }
        sites.note_names();
        Ids { rows, listed: sites.take().unwrap_or_default().0 }
    }
}
