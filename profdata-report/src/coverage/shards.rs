//! The merge of some of a pack's runs of coverage.

use profdata_core::build::Draft;
use profdata_core::{Mode, Pack, ProfileData, Run};

pub(crate) fn merge(pack: &Pack, runs: &[&Run]) -> ProfileData {
    let (keys, mut draft) = (&pack.merged().raw().keys, Draft::new(Mode::Coverage));
    let mut merge = draft.run().into_coverage();
    let zeros = runs.iter().flat_map(|run| run.listed()).map(|row| (row, 0));
    for (row, count) in zeros.chain(runs.iter().flat_map(|run| run.cells(0))) {
        let site = keys.rows.coverage.get(row);
        let mut intern = |id| merge.string(keys.strings[id].as_bytes());
        let (file, item) = (intern(site.file), site.item.renumber(&mut intern));
        merge.add(file, item, count.cast_unsigned());
    }
    drop(merge);
    draft.build().expect("coverage counts saturate")
}
