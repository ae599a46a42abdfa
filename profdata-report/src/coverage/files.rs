//! Pairs covered files with the paths that a patch, a user or another report gives.

use profdata_core::FileCoverage;
use profdata_core::raw::{Fact, Reported};

use crate::Checkout;
use crate::matching::{Claimants, Extent, Match, claimants, resolve};

fn matches(files: &[FileCoverage], paths: &[&str], extent: Extent) -> Vec<Match> {
    let reported = Vec::from_iter(files.iter().map(|file| Reported {
        path: file.path(),
        roots: file.roots().collect(),
        modules: file.facts(Fact::Module).map(|fact| fact.1).collect(),
    }));
    resolve(&reported, paths, extent)
}

/// For each of the `paths`, the covered files that it may be.
pub(crate) fn find(files: &[FileCoverage], paths: &[&str], extent: Extent) -> Vec<Claimants> {
    claimants(&matches(files, paths, extent), paths.len())
}

/// For each covered file, whether it may be any of several in the checkout.
pub(crate) fn ambiguous(files: &[FileCoverage], checkout: &Checkout) -> Vec<bool> {
    let own = Vec::from_iter(checkout.files().iter().map(String::as_str));
    matches(files, &own, Extent::Whole).iter().map(|it| matches!(it, Match::Unsure(_))).collect()
}

pub(crate) fn paths_of(files: &[FileCoverage], claimants: &Claimants) -> Vec<String> {
    claimants.paths.iter().map(|&at| files[at].path().to_owned()).collect()
}
