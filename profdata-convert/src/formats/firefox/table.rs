//! Tables of numbers, packed until the tables that they refer to have been read.
//!
//! A Gecko table is `{"schema": {"name": position}, "data": [row]}`, and a processed one is
//! `{"name": column}`.

use crate::reader::{Counted, Fault};
use crate::text::json::{Json, Number, Raw, Text};
use crate::text::{Series, excerpt};

/// How many cells of a Gecko row are kept when the schema comes after the data.
const WIDEST_ROW: usize = 32;
/// Fractions are fixed-point in millionths, which for milliseconds gives nanoseconds.
pub const MILLION: i128 = 1_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Cell {
    Null,
    Whole(i64),
    Millionths(i64),
    /// Not a number, or too large a one.
    Other,
}

impl Cell {
    fn parse(raw: Raw) -> Cell {
        if raw.0 == b"null" {
            return Cell::Null;
        }
        let fitted = |number: Number| match number.0.decimals() {
            0 => Some(Cell::Whole(number.0.rounded()?.try_into().ok()?)),
            _ => Some(Cell::Millionths(number.0.shifted(6).rounded()?.try_into().ok()?)),
        };
        Number::parse(raw).ok().and_then(fitted).unwrap_or(Cell::Other)
    }

    pub fn millionths(self) -> Option<i128> {
        match self {
            Cell::Whole(number) => Some(i128::from(number) * MILLION),
            Cell::Millionths(number) => Some(number.into()),
            Cell::Null | Cell::Other => None,
        }
    }

    /// A line or a column, or 0 if there is none.
    pub fn place(self) -> u32 {
        match self {
            Cell::Whole(number) => number.try_into().unwrap_or(0),
            _ => 0,
        }
    }

    /// The item at this index. Both `null` and -1 mean none.
    pub fn lookup<T: Copy>(self, items: &[T], what: &str) -> Result<Option<T>, String> {
        match self {
            Cell::Null | Cell::Whole(-1) => Ok(None),
            Cell::Whole(index) => match usize::try_from(index).ok().and_then(|at| items.get(at)) {
                Some(&item) => Ok(Some(item)),
                None => Err(format!("there is no {what} {index}")),
            },
            _ => Err(format!("the index of a {what} is not a whole number")),
        }
    }

    /// Like [`Cell::lookup`], where there must be an item.
    pub fn require<T: Copy>(self, items: &[T], what: &str) -> Result<T, String> {
        self.lookup(items, what)?.ok_or_else(|| format!("the index of a {what} is missing"))
    }
}

#[derive(Default)]
struct Column {
    kinds: Series,
    numbers: Series,
}

impl Column {
    fn push(&mut self, cell: Cell) {
        let (kind, number) = match cell {
            Cell::Whole(number) => (0, number),
            Cell::Millionths(number) => (1, number),
            Cell::Null => (2, 0),
            Cell::Other => (3, 0),
        };
        self.kinds.push(kind);
        self.numbers.push(number);
    }

    fn len(&self) -> usize {
        self.kinds.len()
    }

    fn iter(&self) -> impl Iterator<Item = Cell> {
        self.kinds.iter().zip(self.numbers.iter()).map(|(kind, number)| match kind {
            0 => Cell::Whole(number),
            1 => Cell::Millionths(number),
            2 => Cell::Null,
            _ => Cell::Other,
        })
    }
}

/// The wanted columns of a table. A table that the profile lacks has none.
#[derive(Default)]
pub struct Table {
    columns: Counted<Vec<(&'static str, Column)>>,
    /// Whether the table has rows, even if only in columns that are not wanted.
    pub has_rows: bool,
    pub weight_type: Option<String>,
    /// Where it begins in the input.
    line: u64,
}

impl Table {
    pub fn read(json: &mut Json, wanted: &[&'static str]) -> Result<Table, Fault> {
        if json.peek()? == Some(b'n') {
            return json.skip().map(|()| Table::default());
        }
        let mut table = Table { line: json.line(), ..Table::default() };
        let (mut schema, mut by_position) = (None::<Vec<_>>, Vec::new());
        let find = |key: &str| wanted.iter().copied().find(|&name| name == key);
        json.members(|json, key| {
            match (key, find(key), json.peek()?) {
                ("schema", ..) => {
                    let schema = schema.insert(Vec::new());
                    json.members(|json, key| {
                        let Some(name) = find(key) else { return json.skip() };
                        let position = usize::try_from(json.whole()?).ok();
                        let position = position.filter(|&at| at < WIDEST_ROW).ok_or_else(|| {
                            json.fault(format!("a row is past the limit of {WIDEST_ROW} cells"))
                        })?;
                        schema.retain(|&(other, _)| other != name);
                        schema.push((name, position));
                        Ok(())
                    })?;
                }
                ("data", None, Some(b'[')) => {
                    by_position = match &schema {
                        Some(schema) => read_rows(json, schema.iter().map(|&(_, at)| at))?,
                        None => read_rows(json, 0..WIDEST_ROW)?,
                    };
                    table.has_rows |= by_position.first().is_some_and(|(_, it)| it.len() > 0);
                }
                ("weightType", ..) => {
                    table.weight_type = json.value::<Option<Text>>()?.map(|it| excerpt(&it.0));
                }
                (_, Some(name), Some(next)) if next != b'n' => {
                    let column = read_column(json)?;
                    table.has_rows |= column.len() > 0;
                    table.set(name, column);
                }
                ("length", _, Some(b'1'..=b'9')) => {
                    table.has_rows = true;
                    json.skip()?;
                }
                _ => json.skip()?,
            }
            Ok(())
        })?;
        for (name, position) in schema.unwrap_or_default() {
            if let Some(at) = by_position.iter().position(|&(at, _)| at == position) {
                table.set(name, by_position.swap_remove(at).1);
            }
        }
        Ok(table)
    }

    fn set(&mut self, name: &'static str, column: Column) {
        self.columns.retain(|&(other, _)| other != name);
        self.columns.push((name, column));
    }

    fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|&&(other, _)| other == name).map(|(_, column)| column)
    }

    pub fn has(&self, name: &str) -> bool {
        self.column(name).is_some()
    }

    pub fn cells(&self, name: &str) -> impl Iterator<Item = Cell> + use<'_> {
        self.column(name).into_iter().flat_map(Column::iter)
    }

    /// Calls `visit` with these cells of each row. A column that is absent or empty is all `null`,
    /// except the first, which sets the length.
    pub fn for_each<const N: usize>(
        &self,
        names: [&str; N],
        mut visit: impl FnMut([Cell; N]) -> Result<(), String>,
    ) -> Result<(), Fault> {
        let fault = |reason| Fault::at_line(self.line, reason);
        let columns = names.map(|name| self.column(name));
        let length = match columns[0] {
            Some(first) => first.len(),
            None if self.has_rows => return Err(fault(format!("missing column `{}`", names[0]))),
            None => 0,
        };
        for (name, other) in names.iter().zip(columns.map(|it| it.map_or(0, Column::len))) {
            if other != 0 && other != length {
                let first = names[0];
                return Err(fault(format!("`{first}` has {length} rows and `{name}` has {other}")));
            }
        }
        let mut cells = columns.map(|column| column.map(Column::iter));
        (0..length).try_for_each(|row| {
            let next = cells.each_mut().map(|cells| cells.as_mut()?.next());
            visit(next.map(|cell| cell.unwrap_or(Cell::Null))).map_err(|reason| {
                fault(format!("in row {row} of the table with `{}`: {reason}", names[0]))
            })
        })
    }
}

fn read_column(json: &mut Json) -> Result<Column, Fault> {
    let mut column = Column::default();
    json.each(|json| {
        column.push(match json.plain_item() {
            Some(number) => Cell::Whole(number),
            None => Cell::parse(json.value()?),
        });
        Ok(())
    })?;
    Ok(column)
}

/// The columns at these positions. Gecko leaves out the `null` cells at the end of a row.
fn read_rows(
    json: &mut Json,
    positions: impl Iterator<Item = usize>,
) -> Result<Vec<(usize, Column)>, Fault> {
    let mut columns = Vec::from_iter(positions.map(|at| (at, Column::default())));
    // Even with no wanted column, the number of rows is needed.
    if columns.is_empty() {
        columns.push((WIDEST_ROW, Column::default()));
    }
    json.each(|json| {
        let row: Vec<Raw> = json.value()?;
        for (at, column) in &mut columns {
            column.push(row.get(*at).map_or(Cell::Null, |&raw| Cell::parse(raw)));
        }
        Ok(())
    })?;
    Ok(columns)
}
