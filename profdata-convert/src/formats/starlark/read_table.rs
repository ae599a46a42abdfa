use profdata_core::limits::MAX_HEAP_ROWS;
use profdata_core::{Metric, Mode, unguard_cell};

use super::sheet::{Header, Role, csv_reader};
use crate::reader::{DecimalMetric, Fault, Reading, RowId, RunBuilder, StrId};
use crate::text::{Decimal, quote};

/// Times are milliseconds, and may go down to nanoseconds.
const MAX_TIME_DECIMALS: u32 = 6;
/// What people call a row of sums that they add in a spreadsheet.
const SUM_NAMES: [&str; 5] = ["", "total", "totals", "grand total", "sum"];

pub fn read(text: &[u8], header: &Header, reading: &mut Reading) -> Result<(), Fault> {
    let mode = match (header.layout.modes, reading.named_mode()) {
        (&[only], _) => only,
        (modes, Some(named)) if modes.contains(&named) => named,
        (modes, _) => return Err(Fault::ModeNeeded(modes)),
    };
    let budget = reading.budget();
    let mut table = Table::new(mode, header, reading.run(mode));

    let text = &text[header.offset..];
    // A byte may be a cell, whose place is kept twice while the row is trimmed.
    let mut reader = csv_reader(budget.watch(text, 16), header.delimiter);
    let mut cells = csv::ByteRecord::new();
    while reader.read_byte_record(&mut cells).map_err(std::io::Error::from)? {
        reader.get_mut().release();
        // Files that were joined end to end repeat the header and the total.
        if cells == header.cells {
            table.total_is_due = true;
        } else if cells.iter().any(|cell| !cell.is_empty()) {
            table.add(&cells).map_err(|reason| {
                // The position of a record is the end of the one before, ahead of blank lines.
                let (line, byte) = cells.position().map_or((1, 0), |at| (at.line(), at.byte()));
                let blank = text[byte as usize..].iter().take_while(|c| b"\r\n".contains(c));
                let skipped = blank.filter(|&&c| c == b'\n').count() as u64;
                Fault::at_line(header.line + line - 1 + skipped, reason)
            })?;
        }
    }

    let Table { stated, counted, slack, added_sum, .. } = table;
    if let Some(name) = added_sum {
        reading.warn(format_args!("the row {name} is not counted, since it sums the rows above"));
    }
    match stated {
        Some(stated) if stated.abs_diff(counted) > slack => {
            let mismatch = format!("its rows add up to {counted}, but its total row says {stated}");
            if counted < stated { reading.cut_short(mismatch)? } else { reading.warn(mismatch) }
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
    Ok(())
}

struct Table<'a> {
    header: &'a Header,
    run: RunBuilder<'a>,
    /// By name, in the order of the profile's metrics.
    columns: Vec<(&'static str, DecimalMetric)>,
    /// By cell of the header: the value type that it names. Types and functions are paired by
    /// id, since hashing a long name again for each pair would take quadratic time.
    types: Vec<Option<StrId>>,
    /// The number of cells up to the header's last name.
    width: usize,
    /// A function may be called TOTAL too, so only the first such row after a header is the total.
    total_is_due: bool,
    /// The sum of the counts, or else of the milliseconds, by the total row and by the others.
    stated: Option<i128>,
    counted: i128,
    /// How far rounding may have set those two apart.
    slack: u128,
    /// The quoted name of a row that [`Table::is_added_sum`].
    added_sum: Option<String>,
}

impl<'a> Table<'a> {
    fn new(mode: Mode, header: &'a Header, mut run: RunBuilder<'a>) -> Table<'a> {
        let mut metrics = Vec::from_iter(header.layout.roles().filter_map(Role::metric));
        metrics.retain(|(name, _)| header.has_metric(name));
        let standard = mode.standard_metrics();
        metrics.sort_by_key(|(name, _)| {
            standard.iter().take_while(|each| each.name() != *name).count()
        });
        let columns = Vec::from_iter(metrics.into_iter().map(|(name, unit)| {
            (name, run.decimal_metric(&Metric::new(name, unit), MAX_TIME_DECIMALS))
        }));
        let types = header.cells.iter().zip(&header.roles).map(|(name, role)| {
            let is_type = role.is_none() && !name.is_empty() && header.layout.has_type_columns();
            is_type.then(|| run.string(name_in(name)))
        });
        Table {
            header,
            columns,
            types: types.collect(),
            run,
            width: width(&header.cells),
            total_is_due: false,
            stated: None,
            counted: 0,
            slack: 0,
            added_sum: None,
        }
    }

    fn add(&mut self, cells: &csv::ByteRecord) -> Result<(), String> {
        let header = self.header;
        if cells.len() < self.width || width(cells) > self.width {
            let (found, expected) = (cells.len(), header.cells.len());
            return Err(format!("the row has {found} cells, and the header {expected}"));
        }
        let row = || cells.iter().zip(&header.cells).zip(&header.roles);
        let (mut key, mut count) = (<[String; 2]>::default(), 0);
        for ((cell, name), role) in row() {
            match *role {
                Some(Role::Key(part)) => key[part] = name_in(cell),
                Some(Role::Count("count") | Role::Objects) => count = whole(cell, name)?,
                Some(Role::Seconds(_)) if self.columns.len() == 1 => {
                    count = milliseconds(cell, name)?.rounded().unwrap_or(0);
                    self.slack += 1;
                }
                _ => {}
            }
        }
        let is_total = header.layout.total.is_some_and(|name| key[0].eq_ignore_ascii_case(name));
        if is_total && key[1].is_empty() && std::mem::take(&mut self.total_is_due) {
            self.stated = Some(self.stated.unwrap_or(0).saturating_add(count));
            return Ok(());
        }
        if key[1].is_empty() && self.is_added_sum(&key[0], count) {
            self.added_sum = Some(quote(key[0].as_bytes()));
            return Ok(());
        }
        self.counted = self.counted.saturating_add(count);

        let own_row = self.run.table_row(&key[0], &key[1]);
        let function = self.run.string(&key[0]);
        let mut untyped = count;
        for (at, ((cell, name), role)) in row().enumerate() {
            match (*role, self.types[at]) {
                (Some(Role::Seconds(metric)), _) => {
                    self.put(own_row, metric, milliseconds(cell, name)?)?;
                }
                (Some(Role::Count(metric) | Role::Bytes(metric)), _) => {
                    self.put(own_row, metric, whole(cell, name)?.into())?;
                }
                (_, Some(value_type)) => {
                    let objects = whole(cell, name)?;
                    untyped = untyped.saturating_sub(objects);
                    self.put_objects([function, value_type], objects)?;
                }
                _ => {}
            }
        }
        self.put(own_row, "objects", untyped.into())
    }

    /// Whether a row is the sum of the column above it, with or without the producer's total.
    /// A function may have such a name and count, but then the producer's total includes it.
    fn is_added_sum(&self, name: &str, count: i128) -> bool {
        let Table { stated, counted, .. } = *self;
        let is_sum = count == counted || count == counted.saturating_add(stated.unwrap_or(0));
        let is_extra = stated.map_or(self.header.layout.total.is_none(), |stated| {
            stated.abs_diff(counted) < stated.abs_diff(counted.saturating_add(count))
        });
        let name = name.trim_end_matches(':');
        count != 0 && is_sum && is_extra && SUM_NAMES.iter().any(|it| it.eq_ignore_ascii_case(name))
    }

    fn put_objects(&mut self, key: [StrId; 2], objects: i128) -> Result<(), String> {
        if objects == 0 {
            return Ok(());
        }
        if self.run.row_count() > MAX_HEAP_ROWS {
            return Err(format!(
                "its functions and types are past the limit of {MAX_HEAP_ROWS} pairs"
            ));
        }
        let row = self.run.keyed_table_row(key);
        self.put(row, "objects", objects.into())
    }

    /// Does nothing for a metric that the layout lacks.
    fn put(&mut self, row: RowId, metric: &str, value: Decimal) -> Result<(), String> {
        let Some((_, column)) = self.columns.iter_mut().find(|(name, _)| *name == metric) else {
            return Ok(());
        };
        self.run
            .add_decimal(row, column, value, 1)
            .ok_or_else(|| format!("the {metric} is too large"))
    }
}

/// Spreadsheets pad rows with empty cells, which do not count.
fn width(cells: &csv::ByteRecord) -> usize {
    (0..cells.len()).rfind(|&at| !cells[at].is_empty()).map_or(0, |last| last + 1)
}

fn name_in(cell: &[u8]) -> String {
    unguard_cell(&String::from_utf8_lossy(cell)).to_owned()
}

/// `1.000` may be one or a thousand, and `1E+12` has lost digits, so neither is taken.
fn whole(cell: &[u8], column: &[u8]) -> Result<i128, String> {
    let digits = cell.strip_suffix(b".0").unwrap_or(cell);
    let number = std::str::from_utf8(digits).ok().and_then(|text| text.parse::<i128>().ok());
    number.ok_or_else(|| {
        format!("{} under {} is not a whole number in plain digits", quote(cell), quote(column))
    })
}

/// The cell is in seconds. They always have a fraction, so a comma in them is a decimal comma.
fn milliseconds(cell: &[u8], column: &[u8]) -> Result<Decimal, String> {
    let with_point: Vec<u8> = cell.iter().map(|&c| if c == b',' { b'.' } else { c }).collect();
    Decimal::parse(&with_point).map(|seconds| seconds.shifted(3)).ok_or_else(|| {
        format!("{} under {} is not a number of seconds", quote(cell), quote(column))
    })
}
