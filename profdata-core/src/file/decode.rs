//! Reads a record's body into a merge.

use serde::Deserialize;

use super::{codec, decode_keys, malformed, migrate, newer, wire};
use crate::keys::{Listing, RowId};
use crate::limits::{MAX_DECIMALS, MAX_LISTED_RANGES, MAX_METRIC_TEXT_BYTES};
use crate::merge::{Input, Tally};
use crate::metadata::Origin;
use crate::model::widen;
use crate::{Damage, MergeError, MergeRule, Metadata, Metric, Mode, Period, Ratio, Unit};

#[derive(thiserror::Error, Debug)]
pub enum RecordError {
    #[error(transparent)]
    Damage(#[from] Damage),
    #[error(transparent)]
    Merge(#[from] MergeError),
}

/// The payloads of a body's sections, by tag.
#[derive(Default)]
pub struct Sections<'a> {
    single: [Option<&'a [u8]>; wire::LISTINGS as usize + 1],
    pub runs: Vec<&'a [u8]>,
    /// The tags of skippable sections that later releases added.
    pub unknown: Vec<u32>,
}

impl<'a> Sections<'a> {
    pub fn split(mut body: &'a [u8]) -> Result<Sections<'a>, Damage> {
        let mut sections = Sections::default();
        while !body.is_empty() {
            let wire::Section { tag, required, payload } = codec::take(&mut body)?;
            match tag {
                0 => return Err(malformed("there is no section 0")),
                wire::RUN => sections.runs.push(payload),
                wire::STRINGS..=wire::LISTINGS => {
                    let earlier = sections.single[tag as usize].replace(payload);
                    if earlier.is_some() {
                        return Err(malformed(format!("section {tag} is there twice")));
                    }
                }
                _ if required => return Err(newer(format!("section {tag}"))),
                _ => sections.unknown.push(tag),
            }
        }
        if sections.runs.is_empty() { Err(malformed("it holds no run")) } else { Ok(sections) }
    }

    pub fn has(&self, tag: u32) -> bool {
        self.single[tag as usize].is_some()
    }

    pub fn get<T: Deserialize<'a>>(&self, tag: u32) -> Result<T, Damage> {
        let payload = self.single[tag as usize];
        codec::whole(payload.ok_or_else(|| malformed(format!("section {tag} is missing")))?)
    }
}

pub fn add_record(mode: Mode, sections: Sections, input: &mut Input) -> Result<(), RecordError> {
    let declared: wire::Metrics = sections.get(wire::METRICS)?;
    let metrics = metrics(mode, &declared.metrics)?;
    let keys = decode_keys::keys(mode, &sections)?;
    let lacks_time = migrate::lacks_time(mode, &metrics);
    let is_java = lacks_time && migrate::has_java_frames(&keys);
    let rows = input.adopt(mode, keys);
    let mut any_selected = false;
    let are_estimated = estimates(&sections)?;
    let (listings, listing) = listings(mode, &sections, &rows)?;
    // The pack's runs that are added up and not yet ended: the first one's source and its columns.
    let mut open: Option<(Option<&str>, Vec<u32>)> = None;
    for (at, (payload, is_estimated)) in sections.runs.into_iter().zip(are_estimated).enumerate() {
        let run: wire::Run = codec::whole(payload)?;
        let columns = Vec::from_iter(run.columns.iter().map(|column| column.metric));
        let may_join = run.source.is_some() && !input.tells_runs_apart();
        let joins =
            |(source, ours): &(Option<_>, _)| may_join && source.is_some() && *ours == columns;
        if let Some((source, _)) = open.take_if(|open| !joins(open)) {
            any_selected |= input.end_run_from(mode, source)?;
        }
        let metadata = metadata(&run.metadata, is_estimated);
        // An input's first such run decides for all, since they must have the same metrics.
        let own = migrate::period(&run.metadata);
        let first =
            lacks_time.then(|| *input.migrated_period.get_or_insert(own.filter(|_| is_java)));
        let period = first.flatten().map(|first| own.unwrap_or(first));
        let tally = input.adopted_run(mode, open.is_none());
        match listing.get(at).map(|&number| &listings[number as usize]) {
            Some(listed) if open.is_none() => tally.listed.clone_from(listed),
            Some(listed) if listing[at] != listing[at - 1] => tally.add_zeros(listed),
            _ => {}
        }
        if open.is_some() {
            tally.metadata.absorb(&metadata);
        } else {
            (tally.metadata, open) = (metadata, Some((run.source, columns)));
        }
        let own_rows = add_values(mode, &run, &metrics, &rows, tally)?;
        if let Some(period) = period {
            migrate::add_time(tally, &own_rows, &run.columns[0], period);
        }
    }
    if let Some((source, _)) = open {
        any_selected |= input.end_run_from(mode, source)?;
    }
    if any_selected {
        input.add_ratios(mode, declared.ratios.into_iter().map(ratio));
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
    // Our ids mostly follow each other as the record's do, so whole stretches map at once.
    let mut stretch_ends = vec![rows.len(); rows.len()];
    for at in (1..rows.len()).rev() {
        stretch_ends[at - 1] = if rows[at].0 == rows[at - 1].0 + 1 { stretch_ends[at] } else { at };
    }
    let (mut ours, mut ranges_left) = (Vec::new(), MAX_LISTED_RANGES);
    for lengths in &listings {
        let (mut listed, mut next) = (Listing::default(), 0);
        for &[passed, taken] in lengths.as_chunks().0 {
            next += passed as usize;
            let end = Some(next + taken as usize)
                .filter(|&end| end <= rows.len())
                .ok_or_else(mismatch)?;
            while next < end {
                let (first, length) = (rows[next].0, stretch_ends[next].min(end) - next);
                listed.push_range(first..first + length as u32);
                next += length;
            }
        }
        let too_many = Damage::TooLarge { what: "ranges of rows", limit: MAX_LISTED_RANGES as u64 };
        ranges_left = ranges_left.checked_sub(listed.0.len()).ok_or(too_many)?;
        ours.push(listed);
    }
    Ok((ours, listing))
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

/// Returns the rows that the run has.
fn add_values(
    mode: Mode,
    run: &wire::Run,
    metrics: &[(Metric, u32)],
    rows: &[RowId],
    tally: &mut Tally,
) -> Result<Vec<RowId>, Damage> {
    for (position, column) in run.columns.iter().enumerate() {
        let metric = metrics.get(column.metric as usize);
        let is_new =
            metric.is_some_and(|(metric, rank)| tally.ranked_column(metric, *rank) == position);
        let fits = |value: &i64| value.checked_mul(column.factor).is_some();
        if !is_new || column.values.len() != run.row_gaps.len() || !column.values.iter().all(fits) {
            return Err(malformed("a run's column does not match its metric or its rows"));
        }
    }
    if !mode.metrics_are_rows() && run.columns.len() != metrics.len() {
        return Err(malformed("a run lacks a metric"));
    }
    let (mut rest, mut own_rows) = (rows, Vec::with_capacity(run.row_gaps.len()));
    for &gap in &run.row_gaps {
        let Some((&row, later)) = rest.get(gap as usize..).and_then(<[_]>::split_first) else {
            return Err(malformed("a run has a row that the record lacks"));
        };
        rest = later;
        own_rows.push(row);
    }
    tally.add_rows(&own_rows, |at| {
        let (values, factor) =
            run.columns.get(at).map_or((&[][..], 1), |it| (&it.values, it.factor));
        values.iter().map(move |value| widen(mode, value * factor))
    });
    Ok(own_rows)
}

pub fn metadata(stored: &wire::Metadata, has_estimated_paths: bool) -> Metadata {
    let origin = Origin {
        producers: stored.producers.iter().map(|&producer| producer.to_owned()).collect(),
        default_metric: stored.default_metric.map(str::to_owned),
        period: stored.period.as_ref().map(|each| Period::new(each.value, each.kind, each.unit)),
        has_estimated_paths,
        ..Origin::default()
    };
    Metadata {
        runs: stored.runs,
        labels: stored.labels.iter().copied().collect(),
        start: stored.start,
        duration: stored.duration,
        origin: origin.into(),
    }
}
