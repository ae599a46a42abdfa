use crate::Frame;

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
    /// Adds a frame that the one before it called.
    pub fn push(&mut self, frame: Frame<'_>) {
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
        let Copied { bounds, without_texts } = &self.frames[position];
        without_texts.with_texts(std::array::from_fn(|at| &self.text[bounds[at]..bounds[at + 1]]))
    }
}
