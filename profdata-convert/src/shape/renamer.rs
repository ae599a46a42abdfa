//! Carries keys from an old dictionary into a new one, with names demangled and paths mapped.

use profdata_core::raw::{
    Dictionary, FrameId, FrameKey, Item, Keys, LabelKey, LabelsId, Module, StrId,
};

use super::names;
use super::paths::Mapper;

pub struct Renamer<'a, 'm> {
    pub old: &'a Keys,
    pub new: Dictionary,
    demangle: bool,
    mapper: &'a mut Mapper<'m>,
    /// By old string: what it becomes as it is, as a name and as a path. Many keys may share a
    /// long string, so each is worked out once.
    texts: Vec<Option<StrId>>,
    names: Vec<Option<StrId>>,
    paths: Vec<Option<StrId>>,
}

impl<'a, 'm> Renamer<'a, 'm> {
    pub fn new(old: &'a Keys, demangle: bool, mapper: &'a mut Mapper<'m>) -> Self {
        let [texts, names, paths] = [(); 3].map(|()| vec![None; old.strings.count()]);
        Renamer { old, new: Dictionary::default(), demangle, mapper, texts, names, paths }
    }

    fn text(&mut self, id: StrId) -> StrId {
        *self.texts[id.index()].get_or_insert_with(|| self.new.string(&self.old.strings[id]))
    }

    pub fn name(&mut self, id: StrId) -> StrId {
        *self.names[id.index()].get_or_insert_with(|| {
            let name = &self.old.strings[id];
            let demangled = self.demangle.then(|| names::demangle(name)).flatten();
            self.new.string(demangled.as_deref().unwrap_or(name))
        })
    }

    pub fn path(&mut self, id: StrId) -> StrId {
        *self.paths[id.index()].get_or_insert_with(|| {
            let path = &self.old.strings[id];
            self.new.string(self.mapper.map(path).as_deref().unwrap_or(path))
        })
    }

    pub fn item(&mut self, mut item: Item) -> Item {
        match &mut item {
            Item::Line { .. } | Item::Span(_) => {}
            Item::Function { name } | Item::FunctionLines { name, .. } => *name = self.name(*name),
            Item::Branch { block, branch, .. } => {
                (*block, *branch) = (self.text(*block), self.text(*branch))
            }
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
