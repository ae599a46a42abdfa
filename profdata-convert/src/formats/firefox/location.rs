//! The text in which a Gecko profile says all that it knows of a frame.

use profdata_core::Frame;

use crate::formats::cpuprofile::call_frame::Position;

/// The address in `0x7f01`, which is the name of a frame without a symbol.
pub fn address(location: &str) -> Option<u64> {
    u64::from_str_radix(location.strip_prefix("0x")?, 16).ok()
}

/// The frame at a location. `line` is the one that was running.
pub fn parse(location: &str, line: u32) -> Frame<'_> {
    if let Some(frame) = native(location, line) {
        return frame;
    }
    let location = without_source_index(location);
    match script(location) {
        Some((name, start)) => start.function(name, line),
        // A label. Its line is in a file that it does not name.
        None => Frame::new(location),
    }
}

/// `name (in library)`, perhaps followed by ` + offset` or ` (file:line)`.
fn native(location: &str, line: u32) -> Option<Frame<'_>> {
    let (name, rest) = location.rsplit_once(" (in ")?;
    let frame = Frame::new(name);
    if let Some((library, place)) = rest.strip_suffix(')').and_then(|rest| rest.split_once(") ("))
        && let Some(place) = Position::parse(place)
    {
        return Some(frame.in_module(library).at(place.file, place.line));
    }
    let library = rest.strip_suffix(')').or_else(|| Some(rest.rsplit_once(") + ")?.0))?;
    Some(frame.in_module(library).at("", line))
}

/// A script's location may end in `[3]`, its index in `sources`, which differs from run to run.
fn without_source_index(location: &str) -> &str {
    let indexed = location.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
    let indexed = indexed.filter(|(rest, index)| {
        index.parse::<u32>().is_ok() && (rest.contains(":/") || script(rest).is_some())
    });
    indexed.map_or(location, |(rest, _)| rest)
}

/// `name (file:line:column)`, or only the place.
fn script(location: &str) -> Option<(&str, Position<'_>)> {
    let (name, place) = match location.strip_suffix(')') {
        Some(call) => call.split_once(" (")?,
        // A label may end in a URL with a port, but has a space before it.
        None if location.split(" line ").next()?.contains(' ') => return None,
        None => ("", location),
    };
    Some((name, Position::parse(place)?))
}
