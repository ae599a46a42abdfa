use super::Tally;
use crate::keys::{Dictionary, RowId};
use crate::{MergeError, Pack, ProfileData, Run};

impl Pack {
    /// The merge of some of this pack's runs.
    ///
    /// # Errors
    ///
    /// [`MergeError::Empty`] for no runs, or [`MergeError::Overflow`].
    #[doc(hidden)]
    pub fn merge_of(&self, runs: &[&Run]) -> Result<ProfileData, MergeError> {
        let (whole, mut tally) = (self.merged.raw(), Tally::default());
        // Only stated edges are laid out differently while they are merged.
        let (keys, ids) = if whole.keys.rows.edges.is_empty() {
            ((*whole.keys).clone(), Vec::new())
        } else {
            let mut dictionary = Dictionary::default();
            let ids = dictionary.import(&whole.keys);
            (dictionary.into_keys(), ids)
        };
        let (first, others) = runs.split_first().ok_or(MergeError::Empty)?;
        tally.metadata = first.metadata.clone();
        others.iter().for_each(|run| tally.metadata.absorb(&run.metadata));
        for run in runs {
            run.listed.iter().for_each(|listed| tally.add_zeros(listed));
            for &at in &*run.metrics {
                let column = tally.ranked_column(&whole.metrics[at], whole.ranks[at]);
                for (row, value) in run.cells(at) {
                    let row = ids.get(row).copied().unwrap_or(RowId(row as u32));
                    tally.add(row, column, whole.widen(value));
                }
            }
        }
        Ok(tally.finish(whole.mode, keys)?.0.into())
    }
}
