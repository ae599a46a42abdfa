use crate::Frame;

/// Gives a function that has no name, or no file, something to be told apart by.
pub fn identified(frame: Frame<'_>) -> Frame<'_> {
    let mut texts = frame.texts();
    if frame.is_value_type() || frame.address().is_some() {
        return frame;
    }
    if texts[0].is_empty() {
        texts[0] = ANONYMOUS;
    }
    let frame = frame.with_texts(texts);
    if frame.file().is_none() && frame.module().is_none() {
        frame.in_module("(native)")
    } else {
        frame
    }
}

pub const ANONYMOUS: &str = "(anonymous)";

/// Takes the frames of one sample, outermost first. It copies their text.
#[derive(Debug, Default)]
pub struct SampledStack {
    text: String,
    frames: Vec<Copied>,
}

#[derive(Debug)]
struct Copied {
    /// Where each of its texts begins, and where the last ends.
    bounds: [usize; 6],
    without_texts: Frame<'static>,
}

impl SampledStack {
    /// Adds a frame that the one before it called. One with no name is `(anonymous)`, and one with
    /// no file or module is in the module `(native)`.
    pub fn push(&mut self, frame: Frame<'_>) {
        self.copy(identified(frame));
    }

    pub(super) fn copy(&mut self, frame: Frame<'_>) {
        let mut bounds = [self.text.len(); 6];
        for (end, text) in bounds[1..].iter_mut().zip(frame.texts()) {
            self.text.push_str(text);
            *end = self.text.len();
        }
        self.frames.push(Copied { bounds, without_texts: frame.with_texts([""; 5]) });
    }

    /// Turns the frames round, for a VM that pushed the innermost first.
    pub fn reverse(&mut self) {
        self.frames.reverse();
    }

    pub(crate) fn refill(&mut self, walk: impl FnOnce(&mut SampledStack)) {
        self.text.clear();
        self.frames.clear();
        walk(self);
        if self.frames.is_empty() {
            self.copy(Frame::new("(no stack)"));
        }
    }

    pub(super) fn len(&self) -> usize {
        self.frames.len()
    }

    pub(super) fn get(&self, position: usize) -> Frame<'_> {
        let Copied { bounds, without_texts } = &self.frames[position];
        without_texts.with_texts(std::array::from_fn(|at| &self.text[bounds[at]..bounds[at + 1]]))
    }
}
