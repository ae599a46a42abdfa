//! Tells from the paths alone which are one project in several folders, as on CI's runners.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use super::identity::DisjointSets;
use super::paths::SEPARATORS;

/// Folders whose children are different projects, however alike they are.
const WORKSPACES: [&str; 8] =
    ["packages", "apps", "crates", "libs", "modules", "services", "plugins", "node_modules"];
/// Two folders that are not named like runners need this many files alike.
const FEWEST_ALIKE: usize = 3;
/// One file in this many may differ between two checkouts.
const ONE_IN: usize = 4;

/// A file with an absolute path.
pub struct Absolute<'a> {
    /// Its position in the sets.
    pub item: usize,
    pub path: &'a str,
    /// A hash of the code that it lists.
    pub code: u64,
    /// Whether no run listed another file of its name, so that none holds two checkouts of it.
    pub is_only_of_its_name: bool,
}

/// Joins the files that have one path from the roots of two checkouts.
pub fn join(files: &[Absolute], sets: &mut DisjointSets) {
    let paths = Vec::from_iter(files.iter().map(|it| Vec::from_iter(it.path.split(SEPARATORS))));
    let (mut firsts, mut alike) = (HashMap::new(), BTreeMap::<[&[&str]; 2], usize>::new());
    for (file, path) in files.iter().zip(&paths).filter(|it| it.0.is_only_of_its_name) {
        let first: &Vec<&str> = firsts.entry((path.last(), file.code)).or_insert(path);
        let shared = first.iter().rev().zip(path.iter().rev()).take_while(|(a, b)| a == b).count();
        if shared < first.len().min(path.len()) {
            *alike.entry([first, path].map(|it| &it[..it.len() - shared])).or_default() += 1;
        }
    }
    alike.retain(|roots, count| are_checkouts(*roots, *count));
    if alike.is_empty() {
        return;
    }
    let roots = HashSet::<&[&str]>::from_iter(alike.keys().flatten().copied());
    let numbers = HashMap::<_, _>::from_iter(roots.into_iter().zip(0..));
    let mut projects = DisjointSets::new(numbers.len());
    alike.keys().for_each(|[a, b]| projects.join(numbers[a], numbers[b]));

    let mut same_paths = HashMap::<_, Vec<&Absolute>>::new();
    for (file, path) in files.iter().zip(&paths) {
        let root = (1..path.len()).rev().find_map(|end| Some((numbers.get(&path[..end])?, end)));
        if let Some((&root, end)) = root {
            same_paths.entry((projects.find(root), &path[end..])).or_default().push(file);
        }
    }
    same_paths.retain(|_, same| same.len() > 1);
    let mut tallies = vec![(0, 0); numbers.len()];
    for (&(project, _), same) in &same_paths {
        tallies[project].0 += 1;
        tallies[project].1 += usize::from(same.iter().any(|file| file.code != same[0].code));
    }
    for ((project, _), same) in same_paths {
        let (all, unlike) = tallies[project];
        same.iter()
            .filter(|_| unlike * ONE_IN <= all)
            .for_each(|it| sets.join(same[0].item, it.item));
    }
}

fn are_checkouts(roots: [&[&str]; 2], alike: usize) -> bool {
    let shared = roots[0].iter().zip(roots[1]).take_while(|(a, b)| a == b).count();
    let is_numbered = |root: &&[&str]| {
        root[shared..].iter().any(|name| name.contains(char::is_numeric) && !name.starts_with('v'))
    };
    let is_in_workspace = roots[0][..shared].last().is_some_and(|name| WORKSPACES.contains(name));
    // An absolute path's first part is empty, or a drive.
    !is_in_workspace
        && roots.iter().all(|root| root.len() > shared)
        && (shared <= 1 || roots.iter().any(is_numbered) || alike >= FEWEST_ALIKE)
}
