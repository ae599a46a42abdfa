//! Finds the binaries that wrote a profile, and keeps their plans for the profiles that follow.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use hashbrown::HashSet;

use super::mapping::Sections;
use super::plan::Plan;
use super::profile::Part;
use crate::binaries::{Binaries, Listed, map};
use crate::formats::bytes::hex;

/// Plans are dropped, the least recently used first, once they take more than this.
const MOST_KEPT_BYTES: usize = 1 << 30;

type Planned = Arc<OnceLock<Result<Arc<Plan>, String>>>;

#[derive(Debug, Default)]
pub struct Plans {
    /// By the positions of their binaries in the listing, the most recently used last.
    kept: Mutex<Vec<(Vec<usize>, Planned)>>,
    /// Read only for profiles that have no build id, and to explain a failure.
    candidates: OnceLock<Vec<Candidate>>,
}

/// A binary with a coverage mapping.
#[derive(Debug)]
struct Candidate {
    position: usize,
    /// Each name and hash, sorted.
    functions: Vec<(u64, u64)>,
}

impl Candidate {
    fn has_name(&self, name: u64) -> bool {
        self.functions.binary_search_by_key(&name, |function| function.0).is_ok()
    }
}

impl Plans {
    /// The error says why no binary fits.
    pub fn of(&self, parts: &[Part], binaries: &Binaries) -> Result<Arc<Plan>, String> {
        if !binaries.are_named() {
            return Err("name the program that wrote it, or its folder, with --binary".into());
        }
        let (listed, mut positions) = (binaries.listed(), Vec::new());
        for part in parts {
            positions.extend(self.find(part, listed).ok_or_else(|| self.explain(part, listed))?);
        }
        positions.sort_unstable();
        positions.dedup();
        self.planned(&positions).get_or_init(|| plan(&positions, listed)).clone()
    }

    fn planned(&self, positions: &[usize]) -> Planned {
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let known = kept.extract_if(.., |it| it.0 == positions).next();
        let planned = known.map(|it| it.1).unwrap_or_default();
        let size = |it: &Planned| it.get().and_then(|it| it.as_ref().ok()).map_or(0, |it| it.bytes);
        while kept.iter().map(|it| size(&it.1)).sum::<usize>() > MOST_KEPT_BYTES {
            kept.remove(0);
        }
        kept.push((positions.to_vec(), planned.clone()));
        planned
    }

    fn candidates(&self, listed: &[Listed]) -> &[Candidate] {
        self.candidates.get_or_init(|| {
            let each = listed.iter().enumerate().filter_map(|(position, binary)| {
                let bytes = map(&binary.path).ok()?;
                let mut functions = Vec::from_iter(Sections::of(&bytes)?.instrumented());
                functions.sort_unstable();
                functions.dedup();
                Some(Candidate { position, functions })
            });
            each.collect()
        })
    }

    fn find(&self, part: &Part, listed: &[Listed]) -> Option<Vec<usize>> {
        if !part.build_ids.is_empty() {
            let find =
                |id: &&[u8]| listed.iter().position(|it| it.build_id == *id && it.has_coverage);
            return part.build_ids.iter().map(find).collect();
        }
        let mut functions = Vec::from_iter(part.records.iter().map(|it| (it.name, it.hash)));
        functions.sort_unstable();
        functions.dedup();
        let has = |function: &(u64, u64)| functions.binary_search(function).is_ok();
        let has_name = |name: u64| functions.binary_search_by_key(&name, |it| it.0).is_ok();
        let explaining = |fits: &dyn Fn(&Candidate) -> bool| {
            let fitting = Vec::from_iter(self.candidates(listed).iter().filter(|it| fits(it)));
            let is_known = |it| fitting.iter().any(|each| each.functions.binary_search(it).is_ok());
            let explains = !fitting.is_empty() && functions.iter().all(is_known);
            explains.then(|| fitting.iter().map(|it| it.position).collect())
        };
        if !part.is_indexed {
            return explaining(&|binary| binary.functions == functions);
        }
        // A merge may be of several binaries, and a sparse one lacks the functions that never ran.
        explaining(&|binary| binary.functions.iter().all(has)).or_else(|| {
            explaining(&|Candidate { functions: own, .. }| {
                own.iter().any(has) && own.iter().all(|it| has(it) || !has_name(it.0))
            })
        })
    }

    fn explain(&self, part: &Part, listed: &[Listed]) -> String {
        let with_id = |id: &[u8]| listed.iter().find(|it| it.build_id == id);
        let is_mapped = |id: &[u8]| listed.iter().any(|it| it.build_id == id && it.has_coverage);
        let missing = part.build_ids.iter().find(|id| !is_mapped(id));
        if let Some(binary) = missing.and_then(|id| with_id(id)) {
            let path = binary.path.display();
            return format!("{path} has no coverage mapping; compile with -fcoverage-mapping");
        }
        let names = HashSet::<u64>::from_iter(part.records.iter().map(|it| it.name));
        let others = self.candidates(listed).iter();
        let others = others.filter(|it| !part.build_ids.contains(&&*listed[it.position].build_id));
        let likeness = others.map(|binary| {
            let shared = names.iter().filter(|&&name| binary.has_name(name)).count();
            (200 * shared / (names.len() + binary.functions.len()).max(1), binary.position)
        });
        let wanted =
            missing.map_or("its functions".into(), |id| format!("the build id {}", hex(id)));
        match likeness.max_by_key(|it| it.0).filter(|it| it.0 > 50 || listed.len() == 1) {
            Some((_, closest)) => format!(
                "{} is the closest, and lacks {wanted}; if it was rebuilt, run it again",
                listed[closest].path.display()
            ),
            None => format!("none of the {} that --binary names has {wanted}", listed.len()),
        }
    }
}

fn plan(positions: &[usize], listed: &[Listed]) -> Result<Arc<Plan>, String> {
    let files = positions.iter().map(|&at| {
        let name = listed[at].path.display().to_string();
        let bytes =
            map(&listed[at].path).map_err(|cause| format!("cannot read {name}: {cause}"))?;
        Ok((name, bytes))
    });
    let files = files.collect::<Result<Vec<_>, String>>()?;
    let binaries = files.iter().map(|(name, bytes)| match Sections::of(bytes) {
        Some(sections) => Ok((name.clone(), sections)),
        None => Err(format!("the coverage mapping of {name} is damaged")),
    });
    Plan::new(&binaries.collect::<Result<Vec<_>, _>>()?).map(Arc::new)
}
