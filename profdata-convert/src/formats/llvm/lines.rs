//! Which regions give each line of a file its count, as llvm-cov decides it. That depends only on
//! where the regions lie, so it is worked out once for all runs.

use super::mapping::{Kind, Position};

/// A region of a file, for all the functions that have it.
#[derive(Clone, Copy)]
pub struct Area {
    pub start: Position,
    pub end: Position,
    pub kind: Kind,
}

/// From here to the next segment, the text has the count of one area, or none.
#[derive(Clone, Copy)]
struct Segment {
    start: Position,
    area: Option<usize>,
    /// Whether a region other than a gap begins here.
    is_entry: bool,
}

/// Calls `visit` with each line that has a count, which is the highest among some areas. Each comes
/// with the column from which it holds, or 0 for the one that the line begins in.
///
/// The `areas` are distinct, and sorted by their start with the outer one first.
pub fn each_line<E>(
    areas: &[Area],
    mut visit: impl FnMut(u32, &[(u32, usize)]) -> Result<(), E>,
) -> Result<(), E> {
    let (mut wrapped, mut next_line, mut counted) = (None, 0, Vec::new());
    for on_line in segments(areas).chunk_by(|a, b| a.start.0 == b.start.0) {
        let line = on_line[0].start.0;
        if let Some(area) = wrapped {
            (next_line..line).try_for_each(|line| visit(line, &[(0, area)]))?;
        }
        let entries = on_line.iter().filter(|it| it.is_entry);
        let entries = entries.filter_map(|it| Some((it.start.1, it.area?)));
        let begins_skipped = on_line[0].is_entry && on_line[0].area.is_none();
        if entries.clone().next().is_some() || wrapped.is_some() && !begins_skipped {
            counted.clear();
            counted.extend(wrapped.map(|area| (0, area)));
            counted.extend(entries.filter(|it| areas[it.1].kind != Kind::Gap));
            visit(line, &counted)?;
        }
        (wrapped, next_line) = (on_line[on_line.len() - 1].area, line.saturating_add(1));
    }
    Ok(())
}

fn segments(areas: &[Area]) -> Vec<Segment> {
    let mut sweep = Sweep { areas, open: Vec::new(), ended: Vec::new(), segments: Vec::new() };
    for (at, area) in areas.iter().enumerate() {
        sweep.close_before(Some(area.start));
        let (next, is_entry) = (areas.get(at + 1), area.kind != Kind::Gap);
        if area.start < area.end {
            if next.is_none_or(|next| next.start != area.start) {
                sweep.add(area.start, Some(at), is_entry);
            }
            sweep.open.push(at);
            continue;
        }
        // An empty region marks its place, and leaves the count to the one around it.
        let around = sweep.open.last().copied();
        if next.is_none() || area.kind == Kind::Skipped {
            sweep.add(area.start, None, is_entry);
            around.into_iter().for_each(|around| sweep.add(area.start, Some(around), false));
        } else {
            sweep.add(area.start, around.or(Some(at)), is_entry);
        }
    }
    sweep.close_before(None);
    sweep.segments
}

struct Sweep<'a> {
    areas: &'a [Area],
    /// The areas that have begun and not ended, the latest last.
    open: Vec<usize>,
    ended: Vec<usize>,
    segments: Vec<Segment>,
}

impl Sweep<'_> {
    fn add(&mut self, start: Position, area: Option<usize>, is_entry: bool) {
        let area = area.filter(|&area| self.areas[area].kind != Kind::Skipped);
        self.segments.push(Segment { start, area, is_entry });
    }

    /// Where an area ends, the one that ends next takes over, and at last the innermost open one.
    fn close_before(&mut self, next: Option<Position>) {
        let (areas, mut ended) = (self.areas, std::mem::take(&mut self.ended));
        ended.extend(self.open.extract_if(.., |at| next.is_none_or(|it| areas[*at].end <= it)));
        ended.sort_by_key(|&at| areas[at].end);
        let mut by_end = ended.chunk_by(|&a, &b| areas[a].end == areas[b].end).peekable();
        while let Some(end) = by_end.next().map(|same| areas[same[0]].end) {
            if Some(end) != next {
                let heirs = by_end.peek().copied().unwrap_or(&self.open);
                self.add(end, heirs.last().copied(), false);
            }
        }
        ended.clear();
        self.ended = ended;
    }
}
