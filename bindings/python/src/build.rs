use profdata_core::{
    CallTreeBuilder, CountersBuilder, CoverageBuilder, MergeRule, Metric, Mode, Ratio, Span,
    TableBuilder, Unit,
};
use pyo3::prelude::*;

use crate::errors::{Raised, Result};
use crate::profiles::{Profiles, parse};

/// Name, unit, rule and group.
type Declared = (String, String, String, String);
type Rows = Vec<(Vec<String>, Vec<i64>)>;
/// Line and column.
type Place = (u32, u32);

fn metric((name, unit, rule, group): Declared) -> Result<Metric> {
    let known = [MergeRule::Sum, MergeRule::Max, MergeRule::Min];
    let unknown = || Raised::usage(format!("the rule {rule:?} is not sum, max or min"));
    let rule = known.into_iter().find(|known| known.name() == rule).ok_or_else(unknown)?;
    Ok(Metric::new(name, Unit::new(&unit)).with_rule(rule).with_group(group))
}

fn metrics(mode: Mode, declared: Option<Vec<Declared>>) -> Result<Vec<Metric>> {
    declared.map_or(Ok(mode.standard_metrics()), |all| all.into_iter().map(metric).collect())
}

#[pyfunction]
pub fn rows(
    py: Python,
    is_tree: bool,
    mode: &str,
    declared: Option<Vec<Declared>>,
    rows: Rows,
) -> Result<Profiles> {
    py.detach(|| {
        let (mode, mut rows) = (parse(mode)?, rows.into_iter());
        if is_tree {
            let mut builder = CallTreeBuilder::with_metrics(mode, metrics(mode, declared)?)?;
            rows.try_for_each(|(stack, values)| builder.add(stack, values))?;
            return Ok(builder.build()?.into());
        }
        let mut builder = TableBuilder::with_metrics(mode, metrics(mode, declared)?)?;
        rows.try_for_each(|(key, values)| builder.add(key, values))?;
        Ok(builder.build()?.into())
    })
}

#[pyfunction]
pub fn counters(
    values: Vec<(Declared, i64)>,
    ratios: Vec<(String, Vec<String>, Vec<String>, bool)>,
) -> Result<Profiles> {
    let mut builder = CountersBuilder::new();
    for (declared, value) in values {
        builder.add(&metric(declared)?, value)?;
    }
    for (name, numerator, denominator, is_percent) in ratios {
        let ratio = Ratio::new(name, numerator, denominator);
        builder.add_ratio(if is_percent { ratio.in_percent() } else { ratio });
    }
    Ok(builder.build()?.into())
}

#[pyfunction]
pub fn coverage(
    py: Python,
    lines: Vec<(String, u32, u64)>,
    functions: Vec<(String, String, u32, u64)>,
    branches: Vec<(String, u32, String, String, Option<u64>)>,
    spans: Vec<(String, Place, Place, u64)>,
) -> Profiles {
    py.detach(|| {
        let mut builder = CoverageBuilder::new();
        lines.iter().for_each(|(file, line, count)| builder.add_line(file, *line, *count));
        functions.iter().for_each(|(file, name, line, count)| {
            builder.add_function(file, name, (*line, 0), *count)
        });
        for (file, line, block, branch, count) in &branches {
            builder.add_branch(file, *line, (block, branch), *count);
        }
        spans.iter().for_each(|(file, start, end, count)| {
            builder.add_span(file, Span::new(*start, *end), *count)
        });
        builder.build().into()
    })
}
