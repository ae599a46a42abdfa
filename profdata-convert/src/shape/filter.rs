//! Tests names against the patterns, and keeps account of what they remove.

use profdata_core::raw::{Keys, RowId, Shape, StrId, Tally};
use profdata_core::{FilterEffect, MergeRule, Mode};
use regex::Regex;

use super::Shaping;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Kept,
    Unfocused,
    /// A stack's cost goes to a caller; any other row is dropped.
    Hidden,
}

/// Which patterns match a string.
#[derive(Clone, Copy)]
pub struct Matches {
    pub focus: bool,
    pub hide: bool,
}

pub struct Filter<'a> {
    shaping: &'a Shaping,
    /// By new string.
    matches: Vec<Option<Matches>>,
    /// By old row.
    pub fates: Vec<Fate>,
    /// How many stacks, functions, rows, counters or files met each fate.
    pub unfocused: usize,
    pub hidden: usize,
}

impl<'a> Filter<'a> {
    pub fn new(shaping: &'a Shaping, old: &Keys) -> Filter<'a> {
        let fates = vec![Fate::Kept; old.rows.len()];
        Filter { shaping, matches: Vec::new(), fates, unfocused: 0, hidden: 0 }
    }

    pub fn test(&mut self, new: &Keys, id: StrId) -> Matches {
        self.matches.resize(new.strings.count(), None);
        *self.matches[id.index()].get_or_insert_with(|| {
            let text = &new.strings[id];
            let any = |patterns: &[Regex]| {
                !text.is_empty() && patterns.iter().any(|pattern| pattern.is_match(text))
            };
            Matches { focus: any(&self.shaping.focus), hide: any(&self.shaping.hide) }
        })
    }

    /// The fate of a thing that goes by any of these names.
    pub fn fate(&mut self, new: &Keys, names: &[StrId]) -> Fate {
        let has_focus = !self.shaping.focus.is_empty();
        if has_focus && !names.iter().any(|&name| self.test(new, name).focus) {
            Fate::Unfocused
        } else if names.iter().any(|&name| self.test(new, name).hide) {
            Fate::Hidden
        } else {
            Fate::Kept
        }
    }

    pub fn count(&mut self, fate: Fate) {
        self.unfocused += usize::from(fate == Fate::Unfocused);
        self.hidden += usize::from(fate == Fate::Hidden);
    }

    /// What the focus and the hiding did, for each of them that was asked for.
    pub fn effects(&self, mode: Mode, old: &Keys, total: &Tally) -> Vec<FilterEffect> {
        let filters = [
            ("--focus", &self.shaping.focus, Fate::Unfocused, self.unfocused),
            ("--hide", &self.shaping.hide, Fate::Hidden, self.hidden),
        ];
        let given = filters.into_iter().filter(|(_, patterns, ..)| !patterns.is_empty());
        let effects = given.map(|(flag, patterns, fate, removed)| {
            let goes_to_callers = mode.shape() == Shape::Tree && fate == Fate::Hidden;
            let (noun, has_amount) = match mode.shape() {
                _ if mode == Mode::Counters => ("counter", false),
                Shape::Coverage => ("file", false),
                Shape::Table => ("row", true),
                Shape::Tree if goes_to_callers => ("function", true),
                Shape::Tree => ("stack", true),
            };
            let flags = Vec::from_iter(patterns.iter().map(|each| format!("{flag} '{each}'")));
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

/// Such a row repeats allocations that the rows by function hold.
fn is_by_type_alone(mode: Mode, keys: &Keys, row: RowId) -> bool {
    mode.is_heap_summary() && keys.rows.table[row.index()][0] == StrId(0)
}
