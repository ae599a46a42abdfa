//! Carries keys from an old dictionary into a new one, with names rewritten and paths mapped.

use hashbrown::HashMap;
use profdata_core::raw::{
    Dictionary, Fact, FrameId, FrameKey, Item, Keys, LabelKey, LabelsId, Module, StrId, split_tag,
    without_dots,
};

use profdata_core::{FilterEffect, Mode};

use super::paths::Mapper;
use super::{Rename, Shaping, names};

pub struct Renamer<'a, 'm> {
    pub old: &'a Keys,
    pub new: Dictionary,
    shaping: &'a Shaping,
    /// For each renaming, whether it has matched a name.
    matched: Vec<bool>,
    renamed: usize,
    mapper: &'a mut Mapper<'m>,
    /// Caches, indexed by old string id, of the new id of the string unchanged, renamed, and mapped
    /// as a path. Many keys may share one long string.
    texts: Vec<Option<StrId>>,
    names: Vec<Option<StrId>>,
    paths: Vec<Option<StrId>>,
    roots: HashMap<StrId, StrId>,
}

impl<'a, 'm> Renamer<'a, 'm> {
    pub fn new(old: &'a Keys, shaping: &'a Shaping, mapper: &'a mut Mapper<'m>) -> Self {
        let [texts, names, paths] = [(); 3].map(|()| vec![None; old.strings.count()]);
        let (new, matched) = (Dictionary::default(), vec![false; shaping.renames.len()]);
        Renamer {
            old,
            new,
            shaping,
            matched,
            renamed: 0,
            mapper,
            texts,
            names,
            paths,
            roots: HashMap::new(),
        }
    }

    /// The renamings that matched a name.
    pub fn matched(&self) -> impl Iterator<Item = String> {
        let renames = self.shaping.renames.iter().zip(&self.matched);
        renames.filter(|(_, matched)| **matched).map(|(rename, _)| rename.flag())
    }

    pub fn effect(&self, mode: Mode) -> Option<FilterEffect> {
        let flags = Vec::from_iter(self.shaping.renames.iter().map(Rename::flag));
        let effect = FilterEffect::new(mode, flags.join(" "), (self.renamed, "name"));
        (!flags.is_empty()).then(|| effect.did("changed"))
    }

    fn text(&mut self, id: StrId) -> StrId {
        *self.texts[id.index()].get_or_insert_with(|| self.new.string(&self.old.strings[id]))
    }

    pub fn name(&mut self, id: StrId) -> StrId {
        *self.names[id.index()].get_or_insert_with(|| {
            let name = &self.old.strings[id];
            let demangled = self.shaping.demangle.then(|| names::demangle(name)).flatten();
            let name = demangled.as_deref().unwrap_or(name);
            let mut renamed: Option<String> = None;
            for (rename, matched) in self.shaping.renames.iter().zip(&mut self.matched) {
                if let Some(next) = rename.apply(renamed.as_deref().unwrap_or(name)) {
                    (renamed, *matched) = (Some(next), true);
                }
            }
            self.renamed += usize::from(renamed.as_ref().is_some_and(|new| new != name));
            self.new.string(renamed.as_deref().unwrap_or(name))
        })
    }

    pub fn path(&mut self, id: StrId) -> StrId {
        *self.paths[id.index()].get_or_insert_with(|| {
            let path = &self.old.strings[id];
            self.new.string(self.mapper.map(path).as_deref().unwrap_or(path))
        })
    }

    /// A source file of coverage: its stored path, and the spellings that a pattern may match.
    pub fn source_file(&mut self, id: StrId, in_checkout: Option<&str>) -> (StrId, [StrId; 2]) {
        let (name, tag) = split_tag(&self.old.strings[id]);
        let mapped = self.mapper.map(name).or_else(|| self.mapper.map(&without_dots(name)));
        let name = in_checkout.or(mapped.as_deref()).unwrap_or(name);
        let spellings = [self.new.string(name), self.new.string(&*without_dots(name))];
        (self.new.string([name, tag].concat()), spellings)
    }

    /// Maps a list of source roots, one on each line. A root that becomes empty is written as `.`.
    fn roots(&mut self, id: StrId) -> StrId {
        *self.roots.entry(id).or_insert_with(|| {
            let mapped = self.old.strings[id].lines().map(|root| match self.mapper.map(root) {
                Some(new) if new.is_empty() => ".".to_owned(),
                new => new.unwrap_or_else(|| root.to_owned()),
            });
            self.new.string(Vec::from_iter(mapped).join("\n"))
        })
    }

    pub fn item(&mut self, mut item: Item) -> Item {
        match &mut item {
            Item::Line { .. } | Item::Span(_) => {}
            Item::Function { name } | Item::FunctionLines { name, .. } => *name = self.name(*name),
            Item::Branch { block, branch, .. } => {
                (*block, *branch) = (self.text(*block), self.text(*branch))
            }
            Item::Fact { fact: Fact::Root, text, .. } => *text = self.roots(*text),
            Item::Fact { text, .. } => *text = self.text(*text),
        }
        item
    }

    pub fn frame(&mut self, old: FrameKey) -> FrameId {
        let module = self.old.modules[old.module.index()];
        let module =
            Module { path: self.text(module.path), build_id: self.text(module.build_id), ..module };
        let frame = FrameKey {
            name: self.name(old.name),
            system_name: self.text(old.system_name),
            file: self.path(old.file),
            module: self.new.module(module),
            ..old
        };
        self.new.frame(frame)
    }

    pub fn labels(&mut self, id: LabelsId) -> LabelsId {
        let old = self.old.label_sets[id.index()].iter();
        let mut labels = Vec::from_iter(old.map(|label| LabelKey {
            key: self.text(label.key),
            text: self.text(label.text),
            ..*label
        }));
        self.new.label_set(&mut labels)
    }
}
