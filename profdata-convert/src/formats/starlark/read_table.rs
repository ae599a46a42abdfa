use profdata_core::raw::{Dictionary, RowId, Tally, unguard_cell};
use profdata_core::{Metric, Mode, Unit};

use super::sheet::{Header, Role, csv_reader};
use crate::error::Fault;
use crate::load::Reading;
use crate::text::{Decimal, DecimalColumn, quote};

/// Times are milliseconds, and may go down to nanoseconds.
const MAX_TIME_DECIMALS: u32 = 6;

pub fn read(text: &[u8], header: &Header, reading: &mut Reading) -> Result<(), Fault> {
    let mode = match (header.layout.modes, reading.selection.mode) {
        (&[only], _) => only,
        (modes, Some(named)) if modes.contains(&named) => named,
        (modes, _) => return Err(Fault::ModeNeeded(modes)),
    };
    let (dictionary, tally) = reading.input.begin_run(mode);
    let mut table = Table::new(mode, header, dictionary, tally);

    let text = &text[header.offset..];
    let mut reader = csv_reader(text, header.delimiter);
    let mut cells = csv::ByteRecord::new();
    let mut total_is_due = false;
    while reader.read_byte_record(&mut cells).map_err(std::io::Error::from)? {
        // Files that were joined end to end repeat the header and the total.
        if cells == header.cells {
            total_is_due = true;
        } else if cells.iter().any(|cell| !cell.is_empty()) {
            table.add(&cells, &mut total_is_due).map_err(|reason| {
                // The position of a record is the end of the one before, ahead of blank lines.
                let (line, byte) = cells.position().map_or((1, 0), |at| (at.line(), at.byte()));
                let blank = text[byte as usize..].iter().take_while(|c| b"\r\n".contains(c));
                let skipped = blank.filter(|&&c| c == b'\n').count() as u64;
                Fault::at_line(header.line + line - 1 + skipped, reason)
            })?;
        }
    }

    let Table { stated, counted, slack, .. } = table;
    match stated {
        Some(stated) if stated.abs_diff(counted) > slack => {
            reading.warn(format_args!(
                "its rows add up to {counted}, but its total row says {stated}"
            ));
        }
        None if header.layout.total.is_some() => reading.warn("it has no total row"),
        _ => {}
    }
    for (name, role) in header.cells.iter().zip(&header.roles) {
        if role.is_none() && !name.is_empty() && !header.layout.has_type_columns() {
            reading.warn(format_args!("the column {} is not read", quote(name)));
        }
    }
    reading.lose_if(header.layout.has_type_columns(), "the columns about callers");
    Ok(reading.input.end_run(mode)?)
}

struct Table<'a> {
    header: &'a Header,
    dictionary: &'a mut Dictionary,
    tally: &'a mut Tally,
    /// By name, in the order of the profile's metrics.
    columns: Vec<(&'static str, DecimalColumn)>,
    /// The sum of the counts, or else of the milliseconds, by the total row and by the others.
    stated: Option<i128>,
    counted: i128,
    /// How far rounding may have set those two apart.
    slack: u128,
}

impl<'a> Table<'a> {
    fn new(
        mode: Mode,
        header: &'a Header,
        dictionary: &'a mut Dictionary,
        tally: &'a mut Tally,
    ) -> Table<'a> {
        let mut metrics: Vec<(&'static str, Unit)> = (header.layout.columns.iter())
            .filter_map(|(_, role)| match *role {
                Role::Seconds(name) => Some((name, Unit::MILLISECONDS)),
                Role::Count(name) => Some((name, Unit::COUNT)),
                Role::Bytes(name) => Some((name, Unit::BYTES)),
                Role::Objects => Some(("objects", Unit::COUNT)),
                _ => None,
            })
            .collect();
        let standard = mode.standard_metrics();
        metrics.sort_by_key(|(name, _)| {
            standard.iter().take_while(|each| each.name() != *name).count()
        });
        let columns = metrics.into_iter().map(|(name, unit)| {
            (name, DecimalColumn::new(tally, &Metric::new(name, unit), MAX_TIME_DECIMALS))
        });
        Table {
            header,
            dictionary,
            columns: columns.collect(),
            tally,
            stated: None,
            counted: 0,
            slack: 0,
        }
    }

    fn add(&mut self, cells: &csv::ByteRecord, total_is_due: &mut bool) -> Result<(), String> {
        let header = self.header;
        let filled = |row: &csv::ByteRecord| (0..row.len()).rfind(|&at| !row[at].is_empty());
        if Some(cells.len()) <= filled(&header.cells) || filled(cells) > filled(&header.cells) {
            let (found, expected) = (cells.len(), header.cells.len());
            return Err(format!("the row has {found} cells, and the header {expected}"));
        }
        let row = || cells.iter().zip(&header.cells).zip(&header.roles);
        let key = [0, 1].map(|part| {
            let cell = row().find(|(_, role)| **role == Some(Role::Key(part)));
            unguard_cell(&String::from_utf8_lossy(cell.map_or(&[][..], |cell| cell.0.0))).to_owned()
        });

        let mut count = 0;
        for ((cell, name), role) in row() {
            match role {
                Some(Role::Count("count") | Role::Objects) => {
                    count = whole(cell, name)?.rounded().unwrap_or(0)
                }
                Some(Role::Seconds(_)) if self.columns.len() == 1 => {
                    count = seconds(cell, name)?.shifted(3).rounded().unwrap_or(0);
                    self.slack += 1;
                }
                _ => {}
            }
        }
        // A function may be called TOTAL too, so only the first such row is the total.
        let is_total = header.layout.total.is_some_and(|name| key[0].eq_ignore_ascii_case(name));
        if is_total && key[1].is_empty() && std::mem::take(total_is_due) {
            self.stated = Some(self.stated.unwrap_or(0).saturating_add(count));
            return Ok(());
        }
        self.counted = self.counted.saturating_add(count);

        let own_row = self.dictionary.named_row(&key[0], &key[1]);
        let mut untyped = count;
        for ((cell, name), role) in row() {
            match *role {
                Some(Role::Seconds(metric)) => {
                    self.put(own_row, metric, seconds(cell, name)?.shifted(3))?
                }
                Some(Role::Count(metric) | Role::Bytes(metric)) => {
                    self.put(own_row, metric, whole(cell, name)?)?;
                }
                None if !name.is_empty() && header.layout.has_type_columns() => {
                    let objects = whole(cell, name)?;
                    if let Some(objects) = objects.rounded().filter(|&objects| objects != 0) {
                        untyped = untyped.saturating_sub(objects);
                        let name = String::from_utf8_lossy(name);
                        let typed_row = self.dictionary.named_row(&key[0], unguard_cell(&name));
                        self.put(typed_row, "objects", objects.into())?;
                    }
                }
                _ => {}
            }
        }
        self.put(own_row, "objects", untyped.into())
    }

    /// Does nothing for a metric that the layout lacks.
    fn put(&mut self, row: RowId, metric: &str, value: Decimal) -> Result<(), String> {
        let Some((_, column)) = self.columns.iter_mut().find(|(name, _)| *name == metric) else {
            return Ok(());
        };
        column.add(self.tally, row, value).ok_or_else(|| format!("the {metric} is too large"))
    }
}

/// `1.000` may be one or a thousand, and `1E+12` has lost digits, so neither is taken.
fn whole(cell: &[u8], column: &[u8]) -> Result<Decimal, String> {
    let digits = cell.strip_suffix(b".0").unwrap_or(cell);
    let number = std::str::from_utf8(digits).ok().and_then(|text| text.parse::<i128>().ok());
    number.map(Decimal::from).ok_or_else(|| {
        format!("{} under {} is not a whole number in plain digits", quote(cell), quote(column))
    })
}

/// Seconds always have a fraction, so a comma in them is a decimal comma.
fn seconds(cell: &[u8], column: &[u8]) -> Result<Decimal, String> {
    let with_point: Vec<u8> = cell.iter().map(|&c| if c == b',' { b'.' } else { c }).collect();
    Decimal::parse(&with_point).ok_or_else(|| {
        format!("{} under {} is not a number of seconds", quote(cell), quote(column))
    })
}
