//! Pairs covered files with the paths that a patch, a user or another report gives.

use profdata_core::FileCoverage;
use profdata_core::raw::{Fact, Reported};

use crate::matching::{Claimants, Extent, claimants, resolve};

/// For each of the `paths`, the covered files that it may be.
pub(crate) fn find(files: &[FileCoverage], paths: &[&str], extent: Extent) -> Vec<Claimants> {
    let reported = Vec::from_iter(files.iter().map(|file| Reported {
        path: file.path(),
        roots: file.roots().collect(),
        modules: file.facts(Fact::Module).map(|fact| fact.1).collect(),
    }));
    claimants(&resolve(&reported, paths, extent), paths.len())
}

pub(crate) fn paths_of(files: &[FileCoverage], claimants: &Claimants) -> Vec<String> {
    claimants.paths.iter().map(|&at| files[at].path().to_owned()).collect()
}
