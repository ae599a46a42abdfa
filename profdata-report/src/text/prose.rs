//! A report that is written once, for a terminal or as Markdown.

use std::io::{self, BufWriter, Write};

use profdata_core::printable;

use super::{Grid, Style};

/// Text as a Markdown code span, in which nothing is markup, a link or a mention. Look-alikes
/// stand for the two characters that could end the span or its table cell.
pub fn code(text: &str) -> String {
    format!("`{}`", printable(text).replace('`', "ˋ").replace('|', "∣"))
}

pub struct Prose<'a> {
    out: BufWriter<&'a mut dyn Write>,
    pub is_markdown: bool,
}

impl<'a> Prose<'a> {
    pub fn text(out: &'a mut dyn Write) -> Prose<'a> {
        Prose { out: BufWriter::new(out), is_markdown: false }
    }

    pub fn markdown(out: &'a mut dyn Write) -> Prose<'a> {
        Prose { out: BufWriter::new(out), is_markdown: true }
    }

    /// Writes a heading. It is not escaped, so it must not contain input text.
    pub fn headline(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.out, "{}{text}", if self.is_markdown { "### " } else { "" })
    }

    pub fn line(&mut self, text: &str) -> io::Result<()> {
        match self.is_markdown {
            true if text.starts_with("  ") => writeln!(self.out, "  - {}", code(text.trim_start())),
            true => writeln!(self.out, "- {}", code(text)),
            false => writeln!(self.out, "{}", printable(text)),
        }
    }

    pub fn gap(&mut self) -> io::Result<()> {
        writeln!(self.out)
    }

    /// A table, after a gap.
    pub fn grid(&mut self, grid: &Grid) -> io::Result<()> {
        self.gap()?;
        match self.is_markdown {
            true => grid.write_markdown(&mut self.out),
            false => grid.write(Style::default(), &mut self.out),
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.out.flush()
    }
}
