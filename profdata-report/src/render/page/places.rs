//! Where the functions of a call tree are, whose code they are, and which names are value types.

use hashbrown::HashMap;

use super::data::{Names, Places};
use crate::render::origin::Origin;
use crate::rows::Groups;
use crate::sources::Sources;

/// Only for the names that the page already has.
pub(super) fn of(groups: &Groups, sources: &Sources, names: &mut Names) -> Places {
    let (mut places, mut are_held) = (Places::default(), HashMap::new());
    let mut origins = Vec::new();
    for group in (0..groups.count() as u32).filter(|_| groups.is_tree()) {
        let (label, place) = (groups.label(group), groups.place(group));
        let Some(name) = names.find(&label) else { continue };
        let is_held = place.file.map(|it| *are_held.entry(it).or_insert_with(|| sources.holds(it)));
        origins.push((name, Origin::of(&label, place), is_held));
        if groups.is_value_type(group) {
            places.types.push(name);
        } else if let Some(path) = place.file.or(place.module) {
            let line = place.file.and(place.line.or(place.start_line));
            places.functions.push(name);
            places.paths.push(names.id(path));
            places.lines.push(line.unwrap_or(0));
        }
    }
    // Source folders that hold some of the profile's files settle which are the project's.
    let are_settled = are_held.values().any(|&is_held| is_held);
    for (name, guess, is_held) in origins {
        let origin = match (guess, is_held) {
            (_, Some(true)) => continue,
            (Origin::Own, Some(false)) if are_settled => Origin::Library,
            (Origin::Own, _) => continue,
            _ => guess,
        };
        places.origins[origin as usize - 1].push(name);
    }
    places
}
