//! The samples of one profiler, as a call tree of bounded size for each mode.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use super::SampledStack;
use crate::build::{Draft, LabelsId, RunBuilder, StackId};
use crate::record::base::error::RecordError;
use crate::record::runtime::OTHER;
use crate::{Frame, Metric, Mode, Period, Unit};

/// A reader passes over each block of this many paths that did not change.
const BLOCK: usize = 256;

#[derive(Debug, Default)]
pub struct Samples(Vec<Tree>);

/// What one reader has seen: for each tree, its version and each path's values.
#[derive(Clone, Debug, Default)]
pub struct SamplesSeen(Vec<(u64, Vec<[i64; 2]>)>);

#[derive(Debug)]
struct Tree {
    mode: Mode,
    period: Period,
    frames: SampledStack,
    frame_index: HashTable<u32>,
    hasher: DefaultHashBuilder,
    /// Parents first. Path 0 is the empty one.
    paths: Vec<Path>,
    children: HashMap<(u32, u32), u32>,
    /// How many samples there are, and how many there were at each block's last change.
    version: u64,
    block_versions: Vec<u64>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Path {
    parent: u32,
    frame: u32,
    values: [i64; 2],
}

impl Samples {
    /// Makes `mode` a sampled one, and returns the number of its tree.
    pub fn open(&mut self, mode: Mode, period: Period) -> Result<usize, RecordError> {
        let Some(at) = self.0.iter().position(|tree| tree.mode == mode) else {
            self.0.push(Tree::new(mode, period));
            return Ok(self.0.len() - 1);
        };
        let known = &mut self.0[at].period;
        if known.kind() != period.kind() {
            let reason = "one profiler cannot mix wall and CPU time".to_owned();
            return Err(RecordError::CannotSample { reason });
        }
        *known = period.max(known.clone());
        Ok(at)
    }

    pub fn add(&mut self, tree: usize, stack: &SampledStack, values: [i64; 2], limit: usize) {
        self.0[tree].add(stack, values, limit);
    }

    pub fn is_in_use(&self) -> bool {
        !self.0.is_empty()
    }
}

impl SamplesSeen {
    /// For each sampled mode, what was added since the last call.
    pub fn advance(&mut self, samples: &Samples) -> Result<Vec<(Draft, Period)>, RecordError> {
        self.0.resize_with(samples.0.len(), Default::default);
        let trees = samples.0.iter().zip(&mut self.0);
        trees.map(|(tree, seen)| Ok((tree.draft(seen)?, tree.period.clone()))).collect()
    }

    /// Marks all samples so far as seen.
    #[cfg(unix)]
    pub fn skip(&mut self, samples: &Samples) {
        let seen = |tree: &Tree| (tree.version, tree.paths.iter().map(|it| it.values).collect());
        self.0 = samples.0.iter().map(seen).collect();
    }
}

impl Tree {
    fn new(mode: Mode, period: Period) -> Tree {
        Tree {
            mode,
            period,
            frames: SampledStack::default(),
            frame_index: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
            paths: vec![Path::default()],
            children: HashMap::new(),
            version: 0,
            block_versions: Vec::new(),
        }
    }

    fn find_frame(&self, frame: Frame) -> Option<u32> {
        let is_it = |&known: &u32| self.frames.get(known as usize) == frame;
        self.frame_index.find(self.hasher.hash_one(frame), is_it).copied()
    }

    fn add_frame(&mut self, frame: Frame) -> u32 {
        let number = self.frames.len() as u32;
        self.frames.copy(frame);
        let hash = |&known: &u32| self.hasher.hash_one(self.frames.get(known as usize));
        self.frame_index.insert_unique(hash(&number), number, hash);
        number
    }

    /// Adds the path if it is new and `may_add`.
    fn child(&mut self, parent: u32, frame: Frame, may_add: bool) -> Option<u32> {
        let known = self.find_frame(frame);
        let child = known.and_then(|frame| self.children.get(&(parent, frame)).copied());
        if child.is_some() || !may_add {
            return child;
        }
        let (frame, path) = (known.unwrap_or_else(|| self.add_frame(frame)), self.paths.len());
        self.children.insert((parent, frame), path as u32);
        self.paths.push(Path { parent, frame, values: [0; 2] });
        Some(path as u32)
    }

    fn path_of(&mut self, stack: &SampledStack, limit: usize) -> u32 {
        let mut path = 0;
        for depth in 0..stack.len() {
            match self.child(path, stack.get(depth), self.paths.len() <= limit) {
                Some(child) => path = child,
                None => return self.child(path, Frame::new(OTHER.name()), true).unwrap_or(path),
            }
        }
        path
    }

    fn add(&mut self, stack: &SampledStack, values: [i64; 2], limit: usize) {
        let path = self.path_of(stack, limit) as usize;
        let sums = &mut self.paths[path].values;
        *sums = [0, 1].map(|at| sums[at].saturating_add(values[at]));
        self.version += 1;
        self.block_versions.resize(self.paths.len().div_ceil(BLOCK), 0);
        self.block_versions[path / BLOCK] = self.version;
    }

    fn draft(&self, (version, seen): &mut (u64, Vec<[i64; 2]>)) -> Result<Draft, RecordError> {
        let mut draft = if self.mode == Mode::TimeFlame {
            let time = Metric::new("time", Unit::NANOSECONDS);
            Draft::with_metrics(self.mode, [time, Metric::new("samples", Unit::COUNT)])?
        } else {
            Draft::standard(self.mode)
        };
        seen.resize(self.paths.len(), [0; 2]);
        let (mut run, mut nodes) = (draft.run(), HashMap::new());
        for (block, _) in self.block_versions.iter().enumerate().filter(|(_, at)| **at > *version) {
            for (path, then) in seen.iter_mut().enumerate().skip(block * BLOCK).take(BLOCK) {
                let now = self.paths[path].values;
                let then = std::mem::replace(then, now);
                if now != then {
                    let node = self.node(path as u32, &mut nodes, &mut run);
                    let row = run.stack_row(node, LabelsId::NONE);
                    run.add_all(row, [0, 1].map(|at| now[at] - then[at]));
                }
            }
        }
        *version = self.version;
        Ok(draft)
    }

    fn node(
        &self,
        mut path: u32,
        nodes: &mut HashMap<u32, StackId>,
        run: &mut RunBuilder,
    ) -> StackId {
        let mut missing = Vec::new();
        while path != 0 && !nodes.contains_key(&path) {
            missing.push(path);
            path = self.paths[path as usize].parent;
        }
        let mut node = nodes.get(&path).copied().unwrap_or(StackId::ROOT);
        for path in missing.into_iter().rev() {
            let frame = run.frame(self.frames.get(self.paths[path as usize].frame as usize));
            node = run.call(node, frame);
            nodes.insert(path, node);
        }
        node
    }
}
