//! The one model of a report in words, which is written as text or as Markdown.

use std::io::{self, Write};

use profdata_core::printable;

use crate::names::within;
use crate::quantity::{counted, grouped};

/// GitHub refuses a comment of more than 65,536 characters. This leaves room to say so.
const MOST_MARKDOWN_BYTES: usize = 65_000;
/// A longer name or line is cut, so that one does not crowd out the others.
const MOST_CODE_CHARACTERS: usize = 1_000;

#[derive(Default)]
pub(crate) struct Document {
    /// What Markdown begins with, since a comment lacks the command that made it.
    subject: &'static str,
    blocks: Vec<Block>,
}

enum Block {
    Heading { title: String, detail: String },
    Line(String),
    Table(Table),
    Gap,
}

/// Columns of figures, aligned right, and a name at the end of each line, where its length and
/// its script cannot upset the alignment. Figures are not escaped, so they hold no input text.
pub(crate) struct Table(Vec<(Vec<String>, String)>);

impl Table {
    pub(crate) fn new(headings: impl IntoIterator<Item: Into<String>>, name: &str) -> Table {
        Table(vec![(headings.into_iter().map(Into::into).collect(), printable(name).into())])
    }

    /// Missing figures at the end are blank.
    pub(crate) fn row(&mut self, figures: impl IntoIterator<Item = String>, name: &str) {
        let figures = figures.into_iter().chain(std::iter::repeat(String::new()));
        self.0.push((figures.take(self.0[0].0.len()).collect(), printable(name).into()));
    }

    fn text(&self, color: bool, out: &mut dyn Write) -> io::Result<()> {
        let width = |column: usize| self.0.iter().map(|line| line.0[column].chars().count()).max();
        let widths = Vec::from_iter((0..self.0[0].0.len()).filter_map(width));
        for (at, (figures, name)) in self.0.iter().enumerate() {
            let cells = figures.iter().zip(&widths).map(|(it, width)| format!("  {it:>width$}"));
            let line = format!("{}  {name}", String::from_iter(cells));
            writeln!(out, "{}", bold(line.trim_end_matches(' '), color && at == 0))?;
        }
        Ok(())
    }

    fn markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        let is_plain =
            |text: &str| text.chars().all(|it| it.is_alphanumeric() || " %".contains(it));
        let heading = |text: &String| if is_plain(text) { text.clone() } else { code(text) };
        let (headings, name) = &self.0[0];
        let headings = Vec::from_iter(headings.iter().chain([name]).map(heading));
        writeln!(
            out,
            "\n| {} |\n|{}---|",
            headings.join(" | "),
            "--:|".repeat(headings.len() - 1)
        )?;
        for (figures, name) in &self.0[1..] {
            writeln!(out, "| {} | {} |", figures.join(" | "), code(name))?;
        }
        writeln!(out)
    }
}

impl Document {
    pub(crate) fn about(subject: &'static str) -> Document {
        Document { subject, blocks: Vec::new() }
    }

    /// Begins a section. The title is not escaped, so input text belongs in the detail.
    pub(crate) fn heading(&mut self, title: impl ToString, detail: impl ToString) {
        self.gap();
        self.blocks.push(Block::Heading { title: title.to_string(), detail: detail.to_string() });
    }

    /// A line that begins with two spaces belongs to the one before it.
    pub(crate) fn line(&mut self, text: impl ToString) {
        self.blocks.push(Block::Line(text.to_string()));
    }

    pub(crate) fn lines(&mut self, texts: impl IntoIterator<Item: ToString>) {
        texts.into_iter().for_each(|text| self.line(text));
    }

    /// Adds lines after a gap, if there are any.
    pub(crate) fn paragraph(&mut self, texts: impl IntoIterator<Item: ToString>) {
        let mut texts = texts.into_iter().peekable();
        if texts.peek().is_some() {
            self.gap();
        }
        self.lines(texts);
    }

    /// Adds a table, after a gap.
    pub(crate) fn table(&mut self, table: Table) {
        self.gap();
        self.blocks.push(Block::Table(table));
    }

    /// Adds a table under a line of its own.
    pub(crate) fn captioned(&mut self, caption: String, table: Table) {
        self.gap();
        self.blocks.extend([Block::Line(caption), Block::Table(table)]);
    }

    /// Says so if there are more than `top` of something.
    pub(crate) fn showing(&mut self, top: usize, all: usize, noun: &str, which: &str) {
        if top < all {
            self.line(format!("showing {} of {}{which}", grouped(top), counted(all, noun)));
        }
    }

    fn gap(&mut self) {
        self.blocks.extend((!self.blocks.is_empty()).then_some(Block::Gap));
    }

    pub(crate) fn text(&self, color: bool, out: &mut dyn Write) -> io::Result<()> {
        self.blocks.iter().try_for_each(|block| match block {
            Block::Heading { title, detail } => {
                let colon = if title.is_empty() || detail.is_empty() { "" } else { ": " };
                writeln!(out, "{}{colon}{}", bold(title, color), printable(detail))
            }
            Block::Line(text) => writeln!(out, "{}", printable(text)),
            Block::Table(table) => table.text(color, out),
            Block::Gap => writeln!(out),
        })
    }

    pub(crate) fn markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut text = Vec::new();
        self.whole_markdown(&mut text)?;
        if text.len() <= MOST_MARKDOWN_BYTES {
            return out.write_all(&text);
        }
        out.write_all(&text[..memchr::memrchr(b'\n', &text[..MOST_MARKDOWN_BYTES]).unwrap_or(0)])?;
        writeln!(out, "\n\nThe rest is left out, to fit a comment.")
    }

    fn whole_markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut subject = self.subject;
        self.blocks.iter().try_for_each(|block| match block {
            Block::Heading { title, detail } => {
                let title = format!("{} {title}", std::mem::take(&mut subject));
                writeln!(out, "### {}", title.trim())?;
                if detail.is_empty() { Ok(()) } else { writeln!(out, "- {}", code(detail)) }
            }
            Block::Line(text) => match text.strip_prefix("  ") {
                Some(nested) => writeln!(out, "  - {}", code(nested)),
                None => writeln!(out, "- {}", code(text)),
            },
            Block::Table(table) => table.markdown(out),
            Block::Gap => Ok(()),
        })
    }
}

fn bold(text: &str, is_bold: bool) -> String {
    if is_bold { format!("\x1b[1m{text}\x1b[0m") } else { text.to_owned() }
}

/// Text as a Markdown code span, in which nothing is markup, a link or a mention. Look-alikes
/// stand for the two characters that could end the span or its table cell.
fn code(text: &str) -> String {
    let inside = printable(&within(text, MOST_CODE_CHARACTERS)).replace('`', "ˋ").replace('|', "∣");
    if inside.is_empty() { inside } else { format!("`{inside}`") }
}
