//! Makes a new dictionary from an old one, and says where each old row goes.

use profdata_core::limits::MAX_INVERTED_FRAMES;
use profdata_core::raw::{
    Dictionary, FrameId, FrameKey, Item, Keys, LabelKey, Module, NodeId, RowId, Shape, Site, StrId,
    Tally,
};
use profdata_core::{FilterEffect, MergeRule, Mode};
use regex::Regex;

use super::paths::Mapper;
use super::{Shaping, names};
use crate::Error;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Kept,
    Unfocused,
    /// A stack's cost goes to a caller; any other row is dropped.
    Hidden,
}

pub struct Shaper<'a, 'm> {
    shaping: &'a Shaping,
    mapper: &'a mut Mapper<'m>,
    mode: Mode,
    old: &'a Keys,
    new: Dictionary,
    /// By old string: what it becomes as a name, and as a path.
    names: Vec<Option<StrId>>,
    paths: Vec<Option<StrId>>,
    /// By new string: whether the focus matches it, and whether it is hidden.
    matches: Vec<Option<[bool; 2]>>,
    /// By old row.
    fates: Vec<Fate>,
    /// How many things the focus removed, and how many were hidden.
    removed: [usize; 2],
}

impl<'a, 'm> Shaper<'a, 'm> {
    pub fn new(
        shaping: &'a Shaping,
        mapper: &'a mut Mapper<'m>,
        mode: Mode,
        old: &'a Keys,
    ) -> Self {
        let unknown = vec![None; old.strings.count()];
        Shaper {
            shaping,
            mapper,
            mode,
            old,
            new: Dictionary::default(),
            names: unknown.clone(),
            paths: unknown,
            matches: Vec::new(),
            fates: vec![Fate::Kept; old.rows.len()],
            removed: [0; 2],
        }
    }

    pub fn into_dictionary(self) -> Dictionary {
        self.new
    }

    fn text(&mut self, id: StrId) -> StrId {
        self.new.string(&self.old.strings[id])
    }

    fn name(&mut self, id: StrId) -> StrId {
        *self.names[id.index()].get_or_insert_with(|| {
            let name = &self.old.strings[id];
            let demangled = self.shaping.demangle.then(|| names::demangle(name)).flatten();
            self.new.string(demangled.as_deref().unwrap_or(name))
        })
    }

    fn path(&mut self, id: StrId) -> StrId {
        *self.paths[id.index()].get_or_insert_with(|| {
            let path = &self.old.strings[id];
            self.new.string(self.mapper.map(path).as_deref().unwrap_or(path))
        })
    }

    /// Whether the focus matches a new string, and whether it is hidden.
    fn test(&mut self, id: StrId) -> [bool; 2] {
        self.matches.resize(self.new.keys().strings.count(), None);
        *self.matches[id.index()].get_or_insert_with(|| {
            let is_match =
                |pattern: &Regex| id.0 != 0 && pattern.is_match(&self.new.keys().strings[id]);
            [&self.shaping.focus, &self.shaping.hide].map(|patterns| patterns.iter().any(is_match))
        })
    }

    fn fate(&mut self, texts: &[StrId]) -> Fate {
        let mut any = |test: usize| texts.iter().any(|&id| self.test(id)[test]);
        match (any(0), any(1)) {
            (false, _) if !self.shaping.focus.is_empty() => Fate::Unfocused,
            (_, true) => Fate::Hidden,
            _ => Fate::Kept,
        }
    }

    fn count(&mut self, fate: Fate) {
        self.removed[0] += usize::from(fate == Fate::Unfocused);
        self.removed[1] += usize::from(fate == Fate::Hidden);
    }

    /// The new id of each old row that `total` has and that stays.
    pub fn rows(&mut self, total: &mut Tally) -> Result<Vec<Option<RowId>>, Error> {
        if self.mode == Mode::Counters {
            total.retain_columns(|metric| {
                let texts = [metric.name(), metric.group()].map(|text| self.new.string(text));
                let fate = self.fate(&texts);
                self.count(fate);
                fate == Fate::Kept
            });
            return Ok(vec![Some(self.new.named_row("", "")); self.old.rows.len()]);
        }
        let mut rows = vec![None; self.old.rows.len()];
        match self.mode.shape() {
            Shape::Table => {
                total.rows().iter().for_each(|&row| rows[row.index()] = self.table_row(row))
            }
            Shape::Coverage => self.coverage_rows(total.rows(), &mut rows),
            Shape::Tree => self.tree_rows(total.rows(), &mut rows)?,
        }
        Ok(rows)
    }

    fn table_row(&mut self, row: RowId) -> Option<RowId> {
        let [first, second] = self.old.rows.table[row.index()];
        let first = if self.mode == Mode::Statement { self.path(first) } else { self.name(first) };
        let key = [first, self.name(second)];
        let fate = self.fate(&key);
        self.fates[row.index()] = fate;
        self.count(fate);
        (fate == Fate::Kept).then(|| self.new.table_row(key))
    }

    fn coverage_rows(&mut self, present: &[RowId], rows: &mut [Option<RowId>]) {
        let mut files = hashbrown::HashSet::new();
        for row in present {
            let Site { file, mut item } = self.old.rows.coverage.get(row.index());
            let file = self.path(file);
            let fate = self.fate(&[file]);
            if files.insert(file) {
                self.count(fate);
            }
            match &mut item {
                Item::Line { .. } | Item::Span(_) => {}
                Item::Function { name } | Item::FunctionLines { name, .. } => {
                    *name = self.name(*name)
                }
                Item::Branch { block, branch, .. } => {
                    (*block, *branch) = (self.text(*block), self.text(*branch))
                }
            }
            rows[row.index()] =
                (fate == Fate::Kept).then(|| self.new.coverage_row(Site { file, item }));
        }
    }

    fn frame(&mut self, old: FrameKey) -> FrameId {
        let module = self.old.modules[old.module.index()];
        let module =
            Module { path: self.text(module.path), build_id: self.text(module.build_id), ..module };
        let (name, system_name) = (self.name(old.name), self.text(old.system_name));
        let frame = FrameKey {
            name,
            system_name,
            file: self.path(old.file),
            module: self.new.module(module),
            ..old
        };
        self.new.frame(frame)
    }

    fn tree_rows(&mut self, present: &[RowId], rows: &mut [Option<RowId>]) -> Result<(), Error> {
        let old = self.old;
        let frames: Vec<FrameId> = old.frames.iter().map(|frame| self.frame(frame)).collect();
        let tests: Vec<[bool; 2]> =
            frames.iter().map(|&id| self.test(self.new.keys().frames.get(id).name)).collect();

        // For each old stack: the new one, and whether the focus matches any of its frames.
        let mut stacks = vec![(NodeId::ROOT, self.shaping.focus.is_empty())];
        for node in &old.nodes[1..] {
            let (parent, is_focused) = stacks[node.parent.index()];
            let [matches, is_hidden] = tests[node.frame.index()];
            let stack =
                if is_hidden { parent } else { self.new.child(parent, frames[node.frame.index()]) };
            stacks.push((stack, is_focused || matches));
        }

        let mut budget = MAX_INVERTED_FRAMES;
        let mut in_use = vec![false; old.nodes.len()];
        for row in present {
            let (node, labels) = old.rows.tree[row.index()];
            let (mut stack, is_focused) = stacks[node.index()];
            if !is_focused {
                self.fates[row.index()] = Fate::Unfocused;
                self.removed[0] += 1;
                continue;
            }
            in_use[node.index()] = true;
            if tests[old.nodes[node.index()].frame.index()][1] {
                self.fates[row.index()] = Fate::Hidden;
            }
            if self.shaping.invert {
                let leaf_first = Vec::from_iter(self.new.keys().frames_of(stack));
                budget = budget.checked_sub(leaf_first.len()).ok_or(Error::TooLargeToInvert)?;
                stack = leaf_first
                    .into_iter()
                    .fold(NodeId::ROOT, |node, frame| self.new.child(node, frame));
            }
            let relabel = |label: &LabelKey| LabelKey {
                key: self.text(label.key),
                text: self.text(label.text),
                ..*label
            };
            let mut labels = Vec::from_iter(old.label_sets[labels.index()].iter().map(relabel));
            let labels = self.new.label_set(&mut labels);
            rows[row.index()] = Some(self.new.tree_row(stack, labels));
        }

        let mut hidden = hashbrown::HashSet::new();
        for (id, node) in old.nodes.iter().enumerate().rev() {
            in_use[node.parent.index()] |= in_use[id];
            if in_use[id] && tests[node.frame.index()][1] {
                hidden.insert(self.new.keys().frames.get(frames[node.frame.index()]).name);
            }
        }
        self.removed[1] = hidden.len();
        Ok(())
    }

    pub fn effects(&self, total: &Tally) -> Vec<FilterEffect> {
        let filters = [
            ("--focus", &self.shaping.focus, Fate::Unfocused),
            ("--hide", &self.shaping.hide, Fate::Hidden),
        ];
        let given = filters
            .into_iter()
            .zip(self.removed)
            .filter(|((_, patterns, _), _)| !patterns.is_empty());
        let effects = given.map(|((flag, patterns, fate), removed)| {
            let goes_to_callers = self.mode.shape() == Shape::Tree && fate == Fate::Hidden;
            let noun = match self.mode.shape() {
                _ if self.mode == Mode::Counters => "counter",
                Shape::Tree if goes_to_callers => "function",
                Shape::Tree => "stack",
                Shape::Table => "row",
                Shape::Coverage => "file",
            };
            let filter =
                Vec::from_iter(patterns.iter().map(|pattern| format!("{flag} '{pattern}'")))
                    .join(" ");
            let mut effect = FilterEffect::new(self.mode, filter, (removed, noun));
            let leading = total.default_column().filter(|_| !["counter", "file"].contains(&noun));
            effect.amount = leading.filter(|(metric, _)| metric.rule() == MergeRule::Sum).map(
                |(metric, values)| {
                    let cells = total.rows().iter().zip(values);
                    let cells = cells.filter(|(row, _)| {
                        self.fates[row.index()] == fate && !self.is_second_view(**row)
                    });
                    (
                        metric.clone(),
                        cells.fold(0, |sum, (_, value)| value.saturating_add(sum)),
                        goes_to_callers,
                    )
                },
            );
            effect
        });
        effects.collect()
    }

    fn is_second_view(&self, row: RowId) -> bool {
        self.mode.is_heap_summary() && self.old.rows.table[row.index()][0].0 == 0
    }
}
