//! The CSV layouts, and finding one in a file that a spreadsheet may have saved again.

use std::io::Read;

use profdata_core::limits::MAX_HEADER_BYTES;
use profdata_core::{Mode, Unit};

use super::coverage;
use crate::reader::Fault;
use crate::text::{Decimal, head_lines};

/// What a column holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// This part of the key.
    Key(usize),
    /// The metric of this name, in seconds.
    Seconds(&'static str),
    Count(&'static str),
    Bytes(&'static str),
    /// The row's share of the total count.
    Share,
    /// The sum of the columns for each value type, which follow the fixed ones.
    Objects,
    /// Facts about callers, which cannot be merged. This is what is written in their place.
    Callers(&'static str),
}

impl Role {
    /// The name and unit of the metric that the column becomes.
    pub fn metric(self) -> Option<(&'static str, Unit)> {
        match self {
            Role::Seconds(name) => Some((name, Unit::MILLISECONDS)),
            Role::Count(name) => Some((name, Unit::COUNT)),
            Role::Bytes(name) => Some((name, Unit::BYTES)),
            Role::Objects => Some(("objects", Unit::COUNT)),
            Role::Key(_) | Role::Share | Role::Callers(_) => None,
        }
    }
}

pub struct Layout {
    pub modes: &'static [Mode],
    pub columns: &'static [(&'static str, Role)],
    /// The name in the first row, which holds the totals.
    pub total: Option<&'static str>,
}

const LAYOUTS: &[Layout] = &[
    Layout {
        modes: &[Mode::Bytecode],
        columns: &[
            ("Opcode", Role::Key(0)),
            ("Count", Role::Count("count")),
            ("Count / Total", Role::Share),
        ],
        total: Some("TOTAL"),
    },
    Layout {
        modes: &[Mode::BytecodePairs],
        columns: &[
            ("Opcode[0]", Role::Key(0)),
            ("Opcode[1]", Role::Key(1)),
            ("Count", Role::Count("count")),
            ("Count / Total", Role::Share),
        ],
        total: None,
    },
    Layout {
        modes: &[Mode::Statement],
        columns: &[
            ("File", Role::Key(0)),
            ("Span", Role::Key(1)),
            ("Duration(s)", Role::Seconds("time")),
            ("Count", Role::Count("count")),
        ],
        total: Some("TOTAL"),
    },
    Layout {
        modes: &[Mode::HeapSummaryAllocated, Mode::HeapSummaryRetained],
        columns: &[
            ("Function", Role::Key(0)),
            ("Time(s)", Role::Seconds("time")),
            ("TimeRec(s)", Role::Seconds("inclusive_time")),
            ("Calls", Role::Count("calls_made")),
            ("Callers", Role::Callers("0")),
            ("TopCaller", Role::Callers("\"\"")),
            ("TopCallerCount", Role::Callers("0")),
            ("Allocs", Role::Objects),
            ("AllocBytes", Role::Bytes("space")),
        ],
        total: Some("TOTALS"),
    },
    Layout {
        modes: &[Mode::Typecheck],
        columns: &[("Function", Role::Key(0)), ("Time (s)", Role::Seconds("time"))],
        total: Some("TOTAL"),
    },
];

impl Layout {
    pub fn of(mode: Mode) -> Option<&'static Layout> {
        LAYOUTS.iter().find(|layout| layout.modes.contains(&mode))
    }

    pub fn roles(&self) -> impl Iterator<Item = Role> {
        self.columns.iter().map(|(_, role)| *role)
    }

    pub fn has_type_columns(&self) -> bool {
        self.roles().any(|role| role == Role::Objects)
    }

    /// The role of each cell, if the cells are this layout's header in any order.
    fn roles_of(&self, cells: &csv::ByteRecord) -> Option<Vec<Option<Role>>> {
        let mut roles = vec![None; cells.len()];
        let exactly = |name: &str| cells.iter().position(|cell| cell == name.as_bytes());
        // A heap summary has both the column `Function` and the value type `function`.
        let value_type = exactly("Allocs").and(exactly("function"));
        for (name, role) in self.columns {
            let alike = || (0..cells.len()).find(|&at| is_named(&cells[at], name));
            match exactly(name).or_else(|| alike().filter(|&at| Some(at) != value_type)) {
                Some(at) => roles[at] = Some(*role),
                // Early versions of starlark-rust count no bytes.
                None if matches!(role, Role::Share | Role::Callers(_) | Role::Bytes(_)) => {}
                None => return None,
            }
        }
        // With many unknown columns it is another table that shares some names.
        let unknown =
            cells.iter().zip(&roles).filter(|(cell, role)| role.is_none() && !cell.is_empty());
        (self.has_type_columns() || unknown.count() <= self.columns.len()).then_some(roles)
    }
}

fn is_named(cell: &[u8], name: &str) -> bool {
    fn letters(text: &[u8]) -> impl Iterator<Item = u8> {
        text.iter().filter(|&&byte| byte != b' ').map(u8::to_ascii_lowercase)
    }
    letters(cell).eq(letters(name.as_bytes()))
}

/// Whether a line has the words of a header. A stack such as `opcode;count;f 12` has them too,
/// and so may a path before a span.
fn could_be_header(line: &[u8]) -> bool {
    const FIRST_NAMES: [&[u8]; 3] = [b"opcode", b"span", b"function"];
    let start = line[..line.len().min(256)].to_ascii_lowercase();
    let has = |part: &[u8]| memchr::memmem::find(&start, part).is_some();
    let last_word = line.rsplit(|&byte| byte == b' ').next();
    FIRST_NAMES.into_iter().any(has)
        && (has(b"count") || has(b"(s)"))
        && last_word.and_then(Decimal::parse).is_none()
        && coverage::split(line).is_none()
}

/// A file's header row.
pub struct Header {
    pub layout: &'static Layout,
    pub delimiter: u8,
    /// The header's offset and line number. Anything above it is a title.
    pub offset: usize,
    pub line: u64,
    pub cells: csv::ByteRecord,
    pub roles: Vec<Option<Role>>,
}

pub fn csv_reader<R: Read>(text: R, delimiter: u8) -> csv::Reader<R> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter).trim(csv::Trim::All);
    builder.from_reader(text)
}

impl Header {
    pub fn find(head: &[u8]) -> Option<Header> {
        let head = &head[..head.len().min(MAX_HEADER_BYTES)];
        let lines = head_lines(head).take(20).filter(|line| could_be_header(line));
        let mut candidates = lines.flat_map(|line| b",;\t|".map(|delimiter| (line, delimiter)));
        candidates.find_map(|(line, delimiter)| {
            let cells = csv_reader(line, delimiter).into_byte_records().next()?.ok()?;
            let mut fitting =
                LAYOUTS.iter().filter_map(|layout| Some((layout, layout.roles_of(&cells)?)));
            let (layout, roles) = fitting.next()?;
            let offset = line.as_ptr().addr() - head.as_ptr().addr();
            let line = memchr::memchr_iter(b'\n', &head[..offset]).count() as u64 + 1;
            Some(Header { layout, delimiter, offset, line, cells, roles })
        })
    }

    pub fn has_metric(&self, name: &str) -> bool {
        self.roles.iter().flatten().filter_map(|role| role.metric()).any(|(it, _)| it == name)
    }

    /// Refuses a header of which [`Header::find`] saw only the start.
    pub fn check_length(&self, text: &[u8]) -> Result<(), Fault> {
        let line = head_lines(&text[self.offset..]).next().unwrap_or_default();
        if self.offset + line.len() > MAX_HEADER_BYTES {
            let reason = format!("the header is past the limit of {MAX_HEADER_BYTES} bytes");
            return Err(Fault::at_line(self.line, reason));
        }
        Ok(())
    }
}
