//! The profiles of starlark-rust: CSV for tables, folded text for flames, and a list of spans
//! for coverage. Only the CSV header says anything about the mode.

mod coverage;
mod read_table;
mod sheet;
mod write_table;

use std::io::{self, Read, Write};

use profdata_core::limits::MAX_HEADER_BYTES;
use profdata_core::{Metric, Mode, ProfileData, Unit};

use super::folded;
use crate::export::Losses;
use crate::format::{Codec, Writer};
use crate::reader::{Fault, Reader, Reading};
use crate::text::head_lines;

const FLAMES: &[Mode] = &[Mode::TimeFlame, Mode::HeapFlameAllocated, Mode::HeapFlameRetained];
const MAY_BE_EMPTY: &[Mode] =
    &[Mode::TimeFlame, Mode::HeapFlameAllocated, Mode::HeapFlameRetained, Mode::Coverage];

pub const CODEC: Codec = Codec {
    reader: Reader::text(
        "starlark",
        |head| sheet::Header::find(head).is_some() || coverage::recognises(head),
        read,
    ),
    writer: Some(Writer {
        holds: |mode| MAY_BE_EMPTY.contains(&mode) || sheet::Layout::of(mode).is_some(),
        write,
    }),
};

fn flame_metric(mode: Mode) -> Metric {
    match mode {
        Mode::TimeFlame => Metric::new("time", Unit::MILLISECONDS),
        _ => Metric::new("space", Unit::BYTES),
    }
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let named = reading.named_mode();
    let mut head = Vec::new();
    text.take(MAX_HEADER_BYTES as u64).read_to_end(&mut head)?;
    if let Some(header) = sheet::Header::find(&head) {
        let _counted = reading.budget().read_whole(text, &mut head)?;
        header.check_length(&head)?;
        return read_table::read(&head, &header, reading);
    }
    let text = &mut head.as_slice().chain(text);
    match named {
        _ if coverage::recognises(&head) => coverage::read(text, reading),
        Some(Mode::Coverage) => coverage::read(text, reading),
        Some(mode) if FLAMES.contains(&mode) => {
            let (metric, leaf_is_type) = (flame_metric(mode), mode != Mode::TimeFlame);
            let meaning = folded::Meaning {
                mode,
                metric,
                may_be_differential: false,
                leaf_is_type,
                has_places: false,
            };
            folded::read_stacks(text, &meaning, reading)
        }
        _ if head_lines(&head).next().is_none() => Err(Fault::ModeNeeded(MAY_BE_EMPTY)),
        _ if folded::recognises(&head) => Err(Fault::ModeNeeded(FLAMES)),
        _ => Err(Fault::at_line(1, "it has no known CSV header, no stacks and no spans")),
    }
}

fn write(profile: &ProfileData, out: &mut dyn Write, losses: &mut Losses) -> io::Result<()> {
    losses.add_runs(profile);
    if let Some(coverage) = profile.as_coverage() {
        return coverage::write(coverage, out, losses);
    }
    if let Some(layout) = sheet::Layout::of(profile.mode()) {
        return write_table::write(profile, layout, out, losses);
    }
    let wanted = flame_metric(profile.mode());
    let fits = |at: &usize| {
        let unit = profile.metrics()[*at].unit();
        if wanted.unit().is_time() { unit.is_time() } else { unit.name() == wanted.unit().name() }
    };
    let mut candidates =
        profile.default_metric_index().into_iter().chain(0..profile.metrics().len());
    let at = candidates.find(fits).ok_or_else(|| no_metric_in(profile.mode(), wanted.unit()))?;
    losses.add_metrics(profile, |metric| *metric == profile.metrics()[at]);
    let spell = |unit: &Unit, value| {
        if unit.is_time() { time_in(&Unit::MILLISECONDS, unit, value) } else { unit.exact(value) }
    };
    folded::write_stacks(profile, &[at], spell, out, losses)
}

fn no_metric_in(mode: Mode, unit: &Unit) -> io::Error {
    let message = format!("Starlark's {mode} is in {unit}, and no metric fits");
    io::Error::new(io::ErrorKind::InvalidInput, message)
}

/// A value in `unit` as an exact decimal number of `wanted`.
fn time_in(wanted: &Unit, unit: &Unit, value: i128) -> String {
    match (unit.factor_to(wanted), wanted.factor_to(unit)) {
        (Some(factor), _) => value.saturating_mul(factor).to_string(),
        (_, Some(divisor)) => {
            let fraction = Unit::COUNT.with_decimals(divisor.ilog10() as u8);
            fraction.unwrap_or(Unit::COUNT).exact(value)
        }
        _ => unit.exact(value),
    }
}
