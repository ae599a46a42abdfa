//! A frame as Valgrind's tools print it: `0x1091E8: name (place)`.

use profdata_core::Frame;

use crate::reader::{FrameId, RunBuilder};

const UNKNOWN: &str = "???";

/// Interns a frame of Massif, DHAT, dhat-rs or heaptrack.
pub fn intern(text: &str, run: &mut RunBuilder) -> FrameId {
    let (address, call) = split_address(text).unwrap_or(("", text));
    let (name, place) = split_place(call).unwrap_or((call, Frame::default()));
    // The file does not say where a module was loaded, so the address can only serve as a name.
    let hexadecimal;
    let name = if (name == UNKNOWN || name.is_empty()) && !address.is_empty() {
        hexadecimal = format!("0x{}", address.to_ascii_lowercase());
        &hexadecimal
    } else {
        name
    };
    let frame = Frame::new(name).in_module(place.module().unwrap_or_default());
    run.frame(frame.at(place.file().unwrap_or_default(), place.line().unwrap_or(0)))
}

fn split_address(text: &str) -> Option<(&str, &str)> {
    let (address, call) = text.strip_prefix("0x")?.split_once(':')?;
    address.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| (address, call.trim_start()))
}

/// The name, and the place as a frame with no name. Both may hold parentheses.
fn split_place(call: &str) -> Option<(&str, Frame<'_>)> {
    let inside = call.strip_suffix(')')?;
    let mut depth = 1usize;
    let open = inside.bytes().rposition(|byte| {
        depth = depth + usize::from(byte == b')') - usize::from(byte == b'(');
        depth == 0
    })?;
    Some((inside[..open].strip_suffix(' ')?, place(&inside[open + 1..])?))
}

fn place(text: &str) -> Option<Frame<'_>> {
    let nowhere = Frame::default();
    if let Some(module) = text.strip_prefix("in ") {
        return Some(nowhere.in_module(module));
    }
    match split_number(text) {
        Some((rest, last)) => {
            // dhat-rs adds a column.
            let (file, line) = split_number(rest).unwrap_or((rest, last));
            Some(if file == UNKNOWN { nowhere } else { nowhere.at(file, line) })
        }
        None if text == UNKNOWN => Some(nowhere),
        // heaptrack gives a module's path alone.
        None => text.contains(['/', '.']).then(|| nowhere.in_module(text)),
    }
}

fn split_number(text: &str) -> Option<(&str, u32)> {
    let (rest, number) = text.rsplit_once(':')?;
    Some((rest, number.parse().ok()?))
}
