use std::io::{self, Write};

use profdata_core::printable;

use super::code;

/// Columns of figures, aligned right, and a name at the end of each line, where its length and
/// its script cannot upset the alignment.
pub struct Grid {
    lines: Vec<(Vec<String>, String)>,
}

impl Grid {
    pub fn new(headings: Vec<String>, name: &str) -> Grid {
        Grid { lines: vec![(headings, printable(name).into_owned())] }
    }

    pub fn push(&mut self, figures: Vec<String>, name: &str) {
        self.lines.push((figures, printable(name).into_owned()));
    }

    pub fn write(&self, style: Style, out: &mut dyn Write) -> io::Result<()> {
        let width =
            |column: usize| self.lines.iter().map(|line| line.0[column].chars().count()).max();
        let widths: Vec<usize> = (0..self.lines[0].0.len()).filter_map(width).collect();
        for (at, (figures, name)) in self.lines.iter().enumerate() {
            let mut line = String::new();
            for (figure, width) in figures.iter().zip(&widths) {
                line.extend(std::iter::repeat_n(' ', 2 + width - figure.chars().count()));
                line.push_str(figure);
            }
            let line = format!("{line}  {name}");
            let line = line.trim_end_matches(' ');
            writeln!(out, "{}", if at == 0 { style.bold(line) } else { line.to_owned() })?;
        }
        Ok(())
    }

    /// Headings and names are escaped. Figures are not, so they must not contain input text.
    pub fn write_markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        let heading = |text: &String| match text.chars().all(|it| it.is_alphabetic() || it == ' ') {
            true => text.clone(),
            false => code(text),
        };
        let (headings, name) = &self.lines[0];
        let headings = Vec::from_iter(headings.iter().chain([name]).map(heading));
        writeln!(out, "| {} |\n|{}---|", headings.join(" | "), "--:|".repeat(headings.len() - 1))?;
        for (figures, name) in &self.lines[1..] {
            writeln!(out, "| {} | {} |", figures.join(" | "), code(name))?;
        }
        writeln!(out)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    pub color: bool,
}

impl Style {
    pub fn bold(self, text: &str) -> String {
        if self.color { format!("\x1b[1m{text}\x1b[0m") } else { text.to_owned() }
    }
}
