//! Tests names against the patterns, and counts what they remove.

use profdata_core::raw::{FrameKey, Keys, RowId, Shape, StrId, Tally};
use profdata_core::{FilterEffect, MergeRule, Mode};
use regex::Regex;

use super::Shaping;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Kept,
    Unfocused,
    Ignored,
    /// A stack's cost goes to a caller; any other row is dropped.
    Hidden,
}

/// Which patterns match a string.
#[derive(Clone, Copy, Default)]
pub struct Matches {
    pub focus: bool,
    pub ignore: bool,
    pub hide: bool,
}

impl std::ops::BitOr for Matches {
    type Output = Matches;

    fn bitor(self, other: Matches) -> Matches {
        Matches {
            focus: self.focus | other.focus,
            ignore: self.ignore | other.ignore,
            hide: self.hide | other.hide,
        }
    }
}

/// Each filter's flag and patterns, and what it does to the rows that it removes.
fn filters(shaping: &Shaping) -> [(&'static str, &[Regex], Fate); 3] {
    [
        ("--focus", &shaping.focus, Fate::Unfocused),
        ("--ignore", &shaping.ignore, Fate::Ignored),
        ("--hide", &shaping.hide, Fate::Hidden),
    ]
}

fn spelled(flag: &str, patterns: &[Regex]) -> impl Iterator<Item = String> {
    patterns.iter().map(move |pattern| format!("{flag} '{pattern}'"))
}

/// Every pattern, after its flag.
pub fn flags(shaping: &Shaping) -> impl Iterator<Item = String> {
    filters(shaping).into_iter().flat_map(|(flag, patterns, _)| spelled(flag, patterns))
}

/// Tests every pattern, to note each that matches.
fn any_matches(patterns: &[Regex], matched: &mut [bool], text: &str) -> bool {
    let mut any = false;
    for (pattern, matched) in patterns.iter().zip(matched) {
        if !text.is_empty() && pattern.is_match(text) {
            (any, *matched) = (true, true);
        }
    }
    any
}

pub struct Filter<'a> {
    shaping: &'a Shaping,
    /// A cache of the patterns' results, indexed by string id in the new dictionary.
    matches: Vec<Option<Matches>>,
    ignored_places: Vec<Option<bool>>,
    /// By pattern of the focus, of ignoring and of hiding: whether it has matched anything.
    matched: [Vec<bool>; 3],
    /// What happened to each row, indexed by its id in the old dictionary.
    pub fates: Vec<Fate>,
    /// How many stacks, functions, rows, counters or files met each [`Fate`].
    pub counts: [usize; 4],
}

impl<'a> Filter<'a> {
    pub fn new(shaping: &'a Shaping, old: &Keys) -> Filter<'a> {
        Filter {
            shaping,
            matches: Vec::new(),
            ignored_places: Vec::new(),
            matched: filters(shaping).map(|(_, patterns, _)| vec![false; patterns.len()]),
            fates: vec![Fate::Kept; old.rows.len()],
            counts: [0; 4],
        }
    }

    fn test(&mut self, new: &Keys, id: StrId) -> Matches {
        self.matches.resize(new.strings.count(), None);
        *self.matches[id.index()].get_or_insert_with(|| {
            let (text, [focus, ignore, hide]) = (&new.strings[id], &mut self.matched);
            Matches {
                focus: any_matches(&self.shaping.focus, focus, text),
                ignore: any_matches(&self.shaping.ignore, ignore, text),
                hide: any_matches(&self.shaping.hide, hide, text),
            }
        })
    }

    /// Ignoring also goes by a frame's file and module, as in pprof.
    pub fn test_frame(&mut self, new: &Keys, frame: FrameKey) -> Matches {
        let mut matches = self.test(new, frame.name);
        self.ignored_places.resize(new.strings.count(), None);
        for place in [frame.file, new.modules[frame.module.index()].path] {
            matches.ignore |= *self.ignored_places[place.index()].get_or_insert_with(|| {
                let [_, matched, _] = &mut self.matched;
                any_matches(&self.shaping.ignore, matched, &new.strings[place])
            });
        }
        matches
    }

    /// The fate of a thing that goes by any of these names.
    pub fn fate(&mut self, new: &Keys, names: &[StrId]) -> Fate {
        let all = names.iter().fold(Matches::default(), |all, &name| all | self.test(new, name));
        self.fate_of(all)
    }

    pub fn fate_of(&self, matches: Matches) -> Fate {
        match matches {
            Matches { focus: false, .. } if !self.shaping.focus.is_empty() => Fate::Unfocused,
            Matches { ignore: true, .. } => Fate::Ignored,
            Matches { hide: true, .. } => Fate::Hidden,
            _ => Fate::Kept,
        }
    }

    pub fn count(&mut self, fate: Fate) {
        self.counts[fate as usize] += 1;
    }

    /// Those of the [`flags`] that matched something.
    pub fn matched(&self) -> impl Iterator<Item = String> {
        let all = flags(self.shaping).zip(self.matched.iter().flatten());
        all.filter(|(_, matched)| **matched).map(|(flag, _)| flag)
    }

    /// What each filter that was asked for did.
    pub fn effects(&self, mode: Mode, old: &Keys, total: &Tally) -> Vec<FilterEffect> {
        let given = filters(self.shaping).into_iter().filter(|filter| !filter.1.is_empty());
        let effects = given.map(|(flag, patterns, fate)| {
            let removed = self.counts[fate as usize];
            let goes_to_callers = mode.is_call_tree() && fate == Fate::Hidden;
            let (noun, has_amount) = match mode.shape() {
                _ if mode.metrics_are_rows() => ("counter", false),
                Shape::Coverage => ("file", false),
                Shape::Table => ("row", true),
                Shape::Tree if goes_to_callers => ("function", true),
                Shape::Tree => ("stack", true),
            };
            let flags = Vec::from_iter(spelled(flag, patterns));
            let mut effect = FilterEffect::new(mode, flags.join(" "), (removed, noun));
            if let Some((metric, values)) = total.default_column()
                && has_amount
                && metric.rule() == MergeRule::Sum
            {
                let counts = |row: RowId| {
                    self.fates[row.index()] == fate && !is_by_type_alone(mode, old, row)
                };
                let cells = total.rows().iter().zip(values).filter(|(row, _)| counts(**row));
                let sum = cells.fold(0, |sum, (_, value)| value.saturating_add(sum));
                effect.amount = Some((metric.clone(), sum, goes_to_callers));
            }
            effect
        });
        effects.collect()
    }
}

/// Whether this is a heap summary's row with no function, which repeats other rows' allocations.
fn is_by_type_alone(mode: Mode, keys: &Keys, row: RowId) -> bool {
    mode.is_heap_summary() && keys.rows.table[row.index()][0] == StrId(0)
}
