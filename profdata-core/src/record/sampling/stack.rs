use crate::Frame;

/// Takes the frames of one sample, outermost first. It copies their text.
#[derive(Debug, Default)]
pub struct SampledStack {
    text: String,
    frames: Vec<Copied>,
}

#[derive(Debug)]
struct Copied {
    /// Where the name, the file and the module begin, and where the module ends.
    bounds: [usize; 4],
    line: u32,
    start_line: u32,
    is_inlined: bool,
    is_value_type: bool,
}

impl SampledStack {
    /// Adds a frame that the one before it called.
    pub fn push(&mut self, frame: Frame<'_>) {
        let parts = [None, Some(frame.name()), frame.file(), frame.module()];
        let bounds = parts.map(|part| {
            self.text.push_str(part.unwrap_or_default());
            self.text.len()
        });
        self.frames.push(Copied {
            bounds,
            line: frame.line().unwrap_or(0),
            start_line: frame.start_line().unwrap_or(0),
            is_inlined: frame.is_inlined(),
            is_value_type: frame.is_value_type(),
        });
    }

    /// Turns the frames round, for a VM that pushed the innermost first.
    pub fn reverse(&mut self) {
        self.frames.reverse();
    }

    pub(super) fn refill(&mut self, walk: impl FnOnce(&mut SampledStack)) {
        self.text.clear();
        self.frames.clear();
        walk(self);
        if self.frames.is_empty() {
            self.push(Frame::new("(no stack)"));
        }
    }

    pub(super) fn len(&self) -> usize {
        self.frames.len()
    }

    pub(super) fn get(&self, position: usize) -> Frame<'_> {
        let Copied { bounds, line, start_line, is_inlined, is_value_type } = self.frames[position];
        let [name, file, module] = [0, 1, 2].map(|at| &self.text[bounds[at]..bounds[at + 1]]);
        let frame = if is_value_type { Frame::value_type(name) } else { Frame::new(name) };
        let frame = frame.at(file, line).starting_at(start_line).in_module(module);
        if is_inlined { frame.inlined() } else { frame }
    }
}
