//! Where the functions of a call tree are, and which of its names are value types.

use super::data::{Names, Places};
use crate::rows::Groups;

/// Only for the names that the page already has.
pub(super) fn of(groups: &Groups, names: &mut Names) -> Places {
    let mut places = Places::default();
    for group in (0..groups.count() as u32).filter(|_| groups.is_tree()) {
        let Some(name) = names.find(&groups.label(group)) else { continue };
        let place = groups.place(group);
        if groups.is_value_type(group) {
            places.types.push(name);
        } else if let Some(path) = place.file.or(place.module) {
            let line = place.file.and(place.line.or(place.start_line));
            places.functions.push(name);
            places.paths.push(names.id(path));
            places.lines.push(line.unwrap_or(0));
        }
    }
    places
}
