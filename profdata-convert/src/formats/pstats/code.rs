//! Passes over a code object, which `python -m profile` uses as the outermost function's name.
//! Later objects refer to the strings in it, so it must be read.

use super::marshal::{Object, Parsed, Parser};

/// Python nests objects at most 2,000 deep.
const MOST_STEPS: usize = 10_000;

enum Step {
    Objects(usize),
    /// The fifth object of a code object, which is bytes from Python 3.11 on, and a tuple before.
    Fifth,
    Line,
}

impl Parser<'_, '_> {
    /// Begins after the object's type.
    pub fn skip_code(&mut self) -> Parsed<()> {
        // By version, four to six numbers come before the bytecode.
        let is_bytecode = |at: &usize| match self.rest.get(*at..) {
            Some([b's' | 0xf3, a, b, c, d, rest @ ..]) => {
                (1..=rest.len()).contains(&(u32::from_le_bytes([*a, *b, *c, *d]) as usize))
            }
            _ => false,
        };
        let header =
            [16, 20, 24].into_iter().find(is_bytecode).ok_or("a code object has no code")?;
        self.bytes(header)?;
        let mut steps = vec![Step::Fifth, Step::Objects(4)];
        while let Some(step) = steps.pop() {
            match step {
                Step::Objects(0) => {}
                Step::Objects(count) => {
                    steps.push(Step::Objects(count - 1));
                    self.begin_object(header, &mut steps)?;
                }
                Step::Fifth => {
                    let at = steps.len();
                    let is_new = matches!(self.begin_object(header, &mut steps)?, Object::Text(_));
                    let rest =
                        [Step::Objects(1 + usize::from(is_new)), Step::Line, Step::Objects(3)];
                    steps.splice(at..at, rest);
                }
                Step::Line => _ = self.bytes(4)?,
            }
            if steps.len() > MOST_STEPS || self.run.check_memory().is_err() {
                return Err("a code object is too large or too deep");
            }
        }
        Ok(())
    }

    /// Reads a scalar, or leaves the parts of another object in `steps`.
    fn begin_object(&mut self, header: usize, steps: &mut Vec<Step>) -> Parsed<Object<'_>> {
        let (kind, slot) = self.kind()?;
        match kind {
            b'c' => {
                self.bytes(header)?;
                steps.extend([Step::Fifth, Step::Objects(4)]);
            }
            b')' => steps.push(Step::Objects(self.bytes(1)?[0].into())),
            b'(' | b'[' | b'<' | b'>' => steps.push(Step::Objects(self.length()?)),
            // A slice, a complex number, and a whole number of any size.
            b':' => steps.push(Step::Objects(3)),
            b'y' => _ = self.bytes(16)?,
            b'l' => {
                let digits = (self.length()? as i32).unsigned_abs() as usize;
                self.bytes(digits.saturating_mul(2))?;
            }
            _ => return self.scalar_of(kind, slot),
        }
        Ok(Object::Other)
    }
}
