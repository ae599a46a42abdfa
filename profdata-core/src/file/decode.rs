//! Reads a record's body into a merge.

use std::collections::BTreeMap;

use super::list::{List, from_zigzag};
use super::sections::Sections;
use super::{codec, decode_keys, malformed, migrate, wire};
use crate::keys::{Listing, RowId};
use crate::limits::{MAX_DECIMALS, MAX_LISTED_RANGES, MAX_METRIC_TEXT_BYTES};
use crate::merge::{Input, Tally};
use crate::metadata::{Origin, SharedOrigin};
use crate::{Damage, MergeError, MergeRule, Metadata, Metric, Mode, Period, Ratio, Unit};

#[derive(thiserror::Error, Debug)]
pub enum RecordError {
    #[error(transparent)]
    Damage(#[from] Damage),
    #[error(transparent)]
    Merge(#[from] MergeError),
}

/// What decoding keeps from one record to the next.
#[derive(Debug, Default)]
pub(super) struct ValueBuffers {
    /// Our id for each row of the record.
    record_rows: Vec<RowId>,
    run: RunValues,
    /// What the last record of each mode declared, which the next most likely repeats.
    declared: BTreeMap<Mode, Declared>,
}

#[derive(Debug, Default)]
struct Declared {
    payload: Vec<u8>,
    /// Each with its rank.
    metrics: Vec<(Metric, u32)>,
    ratios: Vec<Ratio>,
    origin: SharedOrigin,
}

impl Declared {
    fn update(&mut self, mode: Mode, payload: &[u8]) -> Result<(), Damage> {
        if self.payload != payload || payload.is_empty() {
            let stored: wire::Metrics = codec::whole(payload)?;
            self.metrics = metrics(mode, &stored.metrics)?;
            self.ratios = stored.ratios.into_iter().map(ratio).collect();
            self.payload = payload.to_vec();
        }
        Ok(())
    }
}

#[derive(Debug, Default)]
struct RunValues {
    rows: Vec<RowId>,
    columns: Vec<Vec<i64>>,
}

pub(super) fn add_record(
    mode: Mode,
    sections: &Sections,
    buffers: &mut ValueBuffers,
    input: &mut Input,
) -> Result<(), RecordError> {
    match sections.version {
        1 => add_runs::<Vec<u64>>(mode, sections, buffers, input),
        _ => add_runs::<wire::Packed>(mode, sections, buffers, input),
    }
}

fn add_runs<'a, L: List<'a>>(
    mode: Mode,
    sections: &Sections<'a>,
    ValueBuffers { record_rows: rows, run: values, declared }: &mut ValueBuffers,
    input: &mut Input,
) -> Result<(), RecordError> {
    let declared = declared.entry(mode).or_default();
    declared.update(mode, sections.payload(wire::METRICS)?)?;
    let Declared { metrics, ratios, origin, .. } = declared;
    let all_rows = decode_keys::rows::<L>(mode, sections, input.dictionary(mode), rows)?;
    let lacks_time = sections.version == 1 && migrate::lacks_time(mode, metrics);
    let is_java =
        || decode_keys::tree::<L>(sections).is_ok_and(|it| migrate::are_java_frames(&it.frames));
    let mut any_selected = false;
    let are_estimated = estimates(sections)?;
    let (mut listings, listing) = listings(mode, sections, rows, all_rows)?;
    // The pack's runs that are added up and not yet ended: the first one's source and its columns.
    let mut open: Option<(Option<&str>, Vec<u32>)> = None;
    for (at, (payload, is_estimated)) in sections.runs.iter().zip(are_estimated).enumerate() {
        let run: wire::Run<L> = codec::whole(payload)?;
        let columns = Vec::from_iter(run.columns.iter().map(|column| column.metric));
        let may_join = run.source.is_some() && !input.tells_runs_apart();
        let joins =
            |(source, ours): &(Option<_>, _)| may_join && source.is_some() && *ours == columns;
        if let Some((source, _)) = open.take_if(|open| !joins(open)) {
            any_selected |= input.end_run_from(mode, source)?;
        }
        let metadata = metadata(&run.metadata, is_estimated, origin);
        // An input's first such run decides for all, since they must have the same metrics.
        let own = migrate::period(&run.metadata);
        let first = lacks_time
            .then(|| *input.migrated_period.get_or_insert_with(|| own.filter(|_| is_java())));
        let period = first.flatten().map(|first| own.unwrap_or(first));
        let tally = input.adopted_run(mode, open.is_none());
        match listing.get(at).map(|&number| &mut listings[number as usize]) {
            Some(listed) if listing.len() == 1 => std::mem::swap(&mut tally.listed, listed),
            Some(listed) if open.is_none() => tally.listed.append(listed),
            Some(listed) if listing[at] != listing[at - 1] => tally.add_zeros(listed),
            _ => {}
        }
        if open.is_some() {
            tally.metadata.absorb(&metadata);
        } else {
            (tally.metadata, open) = (metadata, Some((run.source, columns)));
        }
        declare_columns(mode, &run.columns, metrics, tally)?;
        values.decode(&run, rows)?;
        let samples = period.map(|period| (values.rows.clone(), values.columns[0].clone(), period));
        tally.add_stored(mode, &mut values.rows, &mut values.columns[..run.columns.len()]);
        if let Some((rows, samples, period)) = samples {
            migrate::add_time(tally, &rows, &samples, period);
        }
    }
    if let Some((source, _)) = open {
        any_selected |= input.end_run_from(mode, source)?;
    }
    if any_selected {
        input.add_ratios(mode, ratios.iter().cloned());
    }
    Ok(())
}

/// For each run, whether its stacks are estimated.
fn estimates(sections: &Sections) -> Result<Vec<bool>, Damage> {
    let mut are_estimated = vec![false; sections.runs.len()];
    if sections.has(wire::ESTIMATES) {
        let mut rest = are_estimated.iter_mut();
        for gap in sections.get::<wire::Estimates>(wire::ESTIMATES)?.run_gaps {
            let run = rest.nth(gap as usize);
            *run.ok_or_else(|| malformed("an estimate is of a run that the record lacks"))? = true;
        }
    }
    Ok(are_estimated)
}

/// The record's listings by our ids of their rows, and the number of each run's.
fn listings(
    mode: Mode,
    sections: &Sections,
    rows: &[RowId],
    mut all_rows: Option<Listing>,
) -> Result<(Vec<Listing>, Vec<u32>), Damage> {
    if !sections.has(wire::LISTINGS) {
        return Ok(Default::default());
    }
    let wire::Listings { listings, listing } = sections.get(wire::LISTINGS)?;
    let mismatch = || malformed("a listing does not match the rows or the runs");
    let are_known = listing.iter().all(|&number| (number as usize) < listings.len());
    if mode != Mode::Coverage || listing.len() != sections.runs.len() || !are_known {
        return Err(mismatch());
    }
    let (mut ours, mut ranges_left) = (Vec::new(), MAX_LISTED_RANGES);
    for lengths in &listings {
        let listed = all_rows.take_if(|_| *lengths == [0, rows.len() as u32]);
        let listed = listed.or_else(|| picked(rows, lengths)).ok_or_else(mismatch)?;
        let too_many = Damage::TooLarge { what: "ranges of rows", limit: MAX_LISTED_RANGES as u64 };
        ranges_left = ranges_left.checked_sub(listed.entries()).ok_or(too_many)?;
        ours.push(listed);
    }
    Ok((ours, listing))
}

/// `lengths` say, by turns, how many of the rows are passed over and how many are listed.
fn picked(mut rows: &[RowId], lengths: &[u32]) -> Option<Listing> {
    let mut listed = Listing::default();
    for &[passed, taken] in lengths.as_chunks().0 {
        rows.split_off(..passed as usize)?;
        listed.extend(rows.split_off(..taken as usize)?);
    }
    Some(listed)
}

fn ratio(wire::Ratio { name, numerator, denominator, percent }: wire::Ratio) -> Ratio {
    Ratio { percent, ..Ratio::new(name, numerator, denominator) }
}

/// Each metric with its rank.
pub fn metrics(mode: Mode, declared: &[wire::Metric]) -> Result<Vec<(Metric, u32)>, Damage> {
    let mut names = hashbrown::HashSet::new();
    let mut metrics = Vec::with_capacity(declared.len());
    for metric in declared {
        if !names.insert(metric.name) || metric.scale > MAX_DECIMALS {
            return Err(malformed(format!("metric {:?} is repeated or too fine", metric.name)));
        }
        let unit = Unit { base: metric.base_unit.to_owned().into(), scale: metric.scale };
        let rule = match metric.rule {
            wire::Rule::Sum => MergeRule::Sum,
            wire::Rule::Max => MergeRule::Max,
            wire::Rule::Min => MergeRule::Min,
        };
        let known = Metric::new(metric.name, unit).with_rule(rule).with_group(metric.group);
        if known.is_too_long() {
            return Err(Damage::TooLarge {
                what: "bytes in a metric's name",
                limit: MAX_METRIC_TEXT_BYTES as u64,
            });
        }
        metrics.push((known, metric.rank));
    }
    let suits_mode = match (mode, &metrics[..]) {
        _ if mode.metrics_are_rows() => true,
        (Mode::None, []) => true,
        (Mode::Coverage, [(only, _)]) => only.unit == Unit::COUNT && only.rule == MergeRule::Sum,
        (Mode::None | Mode::Coverage, _) | (_, []) => false,
        _ => true,
    };
    if suits_mode { Ok(metrics) } else { Err(malformed(format!("its metrics do not suit {mode}"))) }
}

fn column_mismatch() -> Damage {
    malformed("a run's column does not match its metric or its rows")
}

fn declare_columns<L>(
    mode: Mode,
    columns: &[wire::Column<L>],
    metrics: &[(Metric, u32)],
    tally: &mut Tally,
) -> Result<(), Damage> {
    for (position, column) in columns.iter().enumerate() {
        let metric = metrics.get(column.metric as usize);
        if metric.is_none_or(|(metric, rank)| tally.ranked_column(metric, *rank) != position) {
            return Err(column_mismatch());
        }
    }
    let is_whole = mode.metrics_are_rows() || columns.len() == metrics.len();
    if is_whole { Ok(()) } else { Err(malformed("a run lacks a metric")) }
}

impl RunValues {
    fn decode<'a>(
        &mut self,
        run: &wire::Run<impl List<'a>>,
        record_rows: &[RowId],
    ) -> Result<(), Damage> {
        let unknown_row = || malformed("a run has a row that the record lacks");
        if run.row_gaps.is_all_zero() {
            self.rows.clear();
            self.rows.extend(record_rows.get(..run.row_gaps.count()).ok_or_else(unknown_row)?);
        } else {
            run.row_gaps.decode_into(&mut self.rows, RowId).ok_or_else(unknown_row)?;
            let mut position = u64::MAX;
            for row in &mut self.rows {
                position = position.wrapping_add(u64::from(row.0) + 1);
                *row = *usize::try_from(position)
                    .ok()
                    .and_then(|at| record_rows.get(at))
                    .ok_or_else(unknown_row)?;
            }
        }
        self.columns.resize_with(self.columns.len().max(run.columns.len()), Vec::new);
        for (stored, values) in run.columns.iter().zip(&mut self.columns) {
            let decoded = stored.values.decode_into(values, from_zigzag);
            decoded.filter(|()| values.len() == self.rows.len()).ok_or_else(column_mismatch)?;
            for value in values.iter_mut().take_while(|_| stored.factor != 1) {
                *value = value.checked_mul(stored.factor).ok_or_else(column_mismatch)?;
            }
        }
        Ok(())
    }
}

/// `last` is the origin of the run before, which this one shares if it can.
pub fn metadata(
    stored: &wire::Metadata,
    has_estimated_paths: bool,
    last: &mut SharedOrigin,
) -> Metadata {
    let period = stored.period.as_ref().map(|it| (it.value, it.kind, it.unit));
    let is_same = last.producers.iter().eq(&stored.producers)
        && last.default_metric.as_deref() == stored.default_metric
        && last.period.as_ref().map(|it| (it.value, it.kind(), it.unit())) == period
        && last.has_estimated_paths == has_estimated_paths;
    if !is_same {
        *last = SharedOrigin::from(Origin {
            producers: stored.producers.iter().map(|&producer| producer.to_owned()).collect(),
            default_metric: stored.default_metric.map(str::to_owned),
            period: period.map(|(value, kind, unit)| Period::new(value, kind, unit)),
            has_estimated_paths,
            ..Origin::default()
        });
    }
    Metadata {
        runs: stored.runs,
        labels: stored.labels.iter().copied().collect(),
        start: stored.start,
        duration: stored.duration,
        origin: last.clone(),
    }
}
