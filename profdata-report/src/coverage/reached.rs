//! The runs that reached a line of covered source.

use profdata_core::raw::{PointKind, Points};
use profdata_core::{Pack, Run};

use crate::Error;
use crate::coverage::files;
use crate::matching::Extent;

pub(crate) struct Reached<'a> {
    /// As `FILE:LINE`, with the path that the coverage has.
    pub place: String,
    /// Each with how often it ran the line.
    pub runs: Vec<(&'a Run, u64)>,
}

/// `None` unless the pack is coverage and `name` is `FILE:LINE` for one of its files.
pub(crate) fn find<'a>(pack: &'a Pack, name: &str) -> Result<Option<Reached<'a>>, Error> {
    let place = name.rsplit_once(':').and_then(|(path, line)| Some((path, line.parse().ok()?)));
    let Some(((path, line), coverage)) = place.zip(pack.merged().as_coverage()) else {
        return Ok(None);
    };
    let files = Vec::from_iter(coverage.files());
    let found = files::find(&files, &[path], Extent::Part).remove(0);
    let file = match found.paths[..] {
        [] => return Ok(None),
        [file] => file,
        _ => {
            let candidates = files::paths_of(&files, &found);
            return Err(Error::AmbiguousPath { path: path.into(), candidates });
        }
    };
    let (points, place) = (Points::new(coverage), format!("{}:{line}", files[file].path()));

    let here = points.all().iter().enumerate();
    let here =
        here.filter(|(_, point)| line > 0 && point.file == file && point.lines.contains(&line));
    let mut here = Vec::from_iter(here.map(|(at, point)| (at, point.kind)));
    // Use the line's own count if it has one, or else those of the functions, branches and
    // statements on it.
    if here.iter().any(|each| each.1 == PointKind::Line) {
        here.retain(|each| each.1 == PointKind::Line);
    }
    if here.is_empty() && !files[file].lists_only_hits() {
        return Err(Error::NoCode { place });
    }
    let runs = pack.runs().iter().filter_map(|run| {
        let is_here = |hit: &(usize, u64)| here.binary_search_by_key(&hit.0, |it| it.0).is_ok();
        Some((run, points.hit_by(run).into_iter().filter(is_here).map(|hit| hit.1).max()?))
    });
    Ok(Some(Reached { place, runs: runs.collect() }))
}
