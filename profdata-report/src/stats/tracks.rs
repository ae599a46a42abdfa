//! Follows the rows that only a line tells apart, such as closures, as edits shift them from build
//! to build. One may land on another's old line, so a frame alone does not say which row it is.

use hashbrown::HashMap;

use crate::rows::{Groups, Member, NO_GROUP, align_costs};

/// A line with this share of a run, and this many samples, is seen in every run of its build.
const HOT_SHARE: f64 = 0.005;
const HOT_SAMPLES: f64 = 5.0;
/// Lines with less of a run take no part in the alignment, and move with their neighbours.
const COLD_SHARE: f64 = 0.001;
/// A hot line's square root may differ by this fraction, or by counting noise, if nothing moved.
const STEADY: f64 = 0.1;

/// A line of a family on one side.
#[derive(Clone, Copy)]
struct Slot {
    family: u32,
    line: u32,
    member: Member,
}

pub(super) struct Slots {
    all: Vec<Slot>,
    /// For each side and member, its slot or `NO_GROUP`.
    of_members: Vec<Vec<u32>>,
}

impl Slots {
    pub(super) fn new(groups: &Groups, sides: usize) -> Slots {
        let (mut families, mut ids, mut all) = (HashMap::new(), HashMap::new(), Vec::new());
        let mut slot_of = |member: Member| {
            (groups.of_member(member) != NO_GROUP).then_some(())?;
            let position = groups.view_of(member).position()?;
            let next = families.len() as u32;
            let (family, line) = (*families.entry(position.family).or_insert(next), position.line);
            Some(*ids.entry((member.side, family, line)).or_insert_with(|| {
                all.push(Slot { family, line, member });
                all.len() as u32 - 1
            }))
        };
        let of_side =
            |side| groups.members(side).map(|it| slot_of(it).unwrap_or(NO_GROUP)).collect();
        Slots { of_members: (0..sides).map(of_side).collect(), all }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub(super) fn of(&self, member: Member) -> Option<u32> {
        Some(self.of_members[member.side as usize][member.at as usize]).filter(|&it| it != NO_GROUP)
    }
}

/// One row, where it was last.
#[derive(Clone, Copy)]
struct Track {
    row: u32,
    line: u32,
    share: f64,
}

pub(super) struct Tracks<'s> {
    slots: &'s Slots,
    /// By family, in order of line.
    families: HashMap<u32, Vec<Track>>,
    /// By slot: each observation from which it is another row, and that row.
    rows: HashMap<u32, Vec<(usize, u32)>>,
    pub next_row: u32,
}

impl<'s> Tracks<'s> {
    pub(super) fn new(slots: &'s Slots, first_row: u32) -> Tracks<'s> {
        Tracks { slots, families: HashMap::new(), rows: HashMap::new(), next_row: first_row }
    }

    pub(super) fn row(&self, slot: u32, observation: usize) -> Option<u32> {
        let rows = self.rows.get(&slot)?;
        Some(rows[rows.partition_point(|it| it.0 <= observation).saturating_sub(1)].1)
    }

    /// What a row was in an observation, or when it was first seen.
    pub(super) fn member(&self, row: u32, observation: usize) -> Option<Member> {
        let all = self.rows.iter().flat_map(|(&slot, rows)| rows.iter().map(move |it| (slot, *it)));
        let nearness = |since: usize| (since > observation, since.abs_diff(observation));
        let own = all.filter(|it| it.1.1 == row).min_by_key(|it| (nearness(it.1.0), it.0));
        own.map(|it| self.slots.all[it.0 as usize].member)
    }

    /// Takes the next observation's slots with their shares of its total, of which one sample is
    /// `quantum`. Returns whether a known slot is now another row.
    pub(super) fn advance(&mut self, at: usize, mut seen: Vec<(u32, f64)>, quantum: f64) -> bool {
        let (slots, mut has_moved) = (self.slots, false);
        let slot = |each: &(u32, f64)| slots.all[each.0 as usize];
        seen.sort_unstable_by_key(|each| (slot(each).family, slot(each).line));
        for same in seen.chunk_by(|a, b| slot(a).family == slot(b).family) {
            let tracks = self.families.entry(slot(&same[0]).family).or_default();
            let lines = Vec::from_iter(same.iter().map(|each| (slot(each).line, each.1)));
            // A cost alone may change. Samples miss some lines in each run, and exact data do not.
            let has_same_lines = lines.iter().all(|line| find(tracks, line.0).is_some())
                && (quantum > 0.0 || lines.len() == tracks.len());
            if !has_same_lines && lines.iter().any(|&line| is_surprise(tracks, line, quantum)) {
                shift(tracks, &lines);
            }
            let known = tracks.len();
            for (&(id, share), &(line, _)) in same.iter().zip(&lines) {
                let track = find(&tracks[..known], line).unwrap_or_else(|| {
                    tracks.push(Track { row: self.next_row, line, share });
                    self.next_row += 1;
                    tracks.len() - 1
                });
                tracks[track].share = share;
                let (rows, row) = (self.rows.entry(id).or_default(), tracks[track].row);
                if rows.last().is_none_or(|last| last.1 != row) {
                    has_moved |= !rows.is_empty();
                    rows.push((at, row));
                }
            }
            tracks.sort_by_key(|track| track.line);
        }
        has_moved
    }
}

fn find(tracks: &[Track], line: u32) -> Option<usize> {
    let first = tracks.partition_point(|track| track.line < line);
    tracks.get(first).filter(|track| track.line == line).map(|_| first)
}

/// Whether a hot line is new, or costs something else than it did.
fn is_surprise(tracks: &[Track], (line, share): (u32, f64), quantum: f64) -> bool {
    let known = find(tracks, line).map_or(0.0, |at| tracks[at].share);
    let noise = (STEADY * share.sqrt()).max(2.0 * quantum.sqrt());
    share.max(known) >= HOT_SHARE.max(HOT_SAMPLES * quantum)
        && (share.sqrt() - known.sqrt()).abs() > noise
}

/// Moves the tracks to the lines that they align with, and the others as the nearest before them.
fn shift(tracks: &mut Vec<Track>, lines: &[(u32, f64)]) {
    let warm = Vec::from_iter(lines.iter().copied().filter(|line| line.1 >= COLD_SHARE));
    let is_warm = |at: &usize| {
        let Track { line, share, .. } = tracks[*at];
        share >= COLD_SHARE || warm.binary_search_by_key(&line, |it| it.0).is_ok()
    };
    let old = Vec::from_iter((0..tracks.len()).filter(is_warm));
    let costs = Vec::from_iter(old.iter().map(|&at| (tracks[at].line, tracks[at].share)));
    let mut targets = vec![None; tracks.len()];
    for (line, matched) in warm.iter().zip(align_costs(&costs, &warm)) {
        matched.iter().for_each(|&at| targets[old[at]] = Some(line.0));
    }
    let offset = |at: usize| targets[at].map(|line| i64::from(line) - i64::from(tracks[at].line));
    let mut by = (0..tracks.len()).find_map(offset).unwrap_or(0);
    let mut moved = Vec::from_iter(tracks.iter().enumerate().map(|(at, track)| {
        by = offset(at).unwrap_or(by);
        let line = u32::try_from(i64::from(track.line) + by).unwrap_or(0);
        (Track { line, ..*track }, targets[at].is_none())
    }));
    // A track that another lands on is gone.
    moved.sort_by_key(|(track, is_unmatched)| (track.line, *is_unmatched));
    moved.dedup_by_key(|(track, _)| track.line);
    *tracks = moved.into_iter().map(|each| each.0).collect();
}
