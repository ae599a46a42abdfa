//! What the system knows about the process, and the runtime's own figures beside it.

use std::fmt;
use std::time::Instant;

use crate::record::base::error::RecordError;
use crate::record::base::forks::Global;
use crate::record::base::switch::{self, COMPILED_IN};
use crate::record::base::system::usage;
use crate::text::printable;
use crate::{CountersBuilder, MergeRule, Metric, ProfileData, Unit};

const GROUP: &str = "process";

#[derive(Default)]
struct Shared {
    forked: Option<Instant>,
    figures: Vec<(Metric, i64)>,
    in_use: bool,
}

static SHARED: Global<Shared> = Global::new();

fn figures() -> Vec<(Metric, i64)> {
    let shared = &SHARED.lock();
    let time = |name, group| Metric::new(name, Unit::NANOSECONDS).with_group(group);
    let started = shared.forked.or(switch::start().time);
    let real = started.map(|it| it.elapsed().as_nanos().try_into().unwrap_or(i64::MAX));
    let mut figures = Vec::from_iter(real.map(|real| (time("real time", GROUP), real)));
    if let Some([user, system, peak]) = usage() {
        let memory =
            Metric::new("peak memory", Unit::BYTES).with_rule(MergeRule::Max).with_group(GROUP);
        let processor =
            [(time("user time", "processor"), user), (time("system time", "processor"), system)];
        figures.splice(..0, processor);
        figures.push((memory, peak));
    }
    figures.extend(shared.figures.iter().cloned());
    figures
}

pub fn is_in_use() -> bool {
    SHARED.lock().in_use
}

/// The system starts a forked child's figures again, so real time must follow.
pub fn follow_forks() {
    #[cfg(unix)]
    {
        static IS_REGISTERED: std::sync::atomic::AtomicBool =
            std::sync::atomic::AtomicBool::new(false);
        extern "C" fn in_child() {
            SHARED.lock().forked = Some(Instant::now());
        }
        // A child runs its handlers in the order of their registration, and this one needs a lock.
        drop(SHARED.lock());
        crate::record::base::system::around_forks(&IS_REGISTERED, [None, None, Some(in_child)]);
    }
}

pub fn profile() -> Result<ProfileData, RecordError> {
    let mut builder = CountersBuilder::new();
    figures().iter().try_for_each(|(metric, value)| builder.add(metric, *value))?;
    Ok(builder.build()?)
}

/// Reports process statistics, each time with the change since its last report. Making one also
/// puts those statistics among the saved counters.
///
/// Real time counts from the first use of recording.
#[derive(Clone, Debug)]
pub struct ProcessMonitor {
    last: Vec<(Metric, i64)>,
}

impl Default for ProcessMonitor {
    fn default() -> ProcessMonitor {
        switch::start();
        follow_forks();
        SHARED.lock().in_use = true;
        ProcessMonitor { last: Vec::new() }
    }
}

impl ProcessMonitor {
    /// A monitor whose first report covers the whole run.
    pub fn new() -> ProcessMonitor {
        ProcessMonitor::default()
    }

    /// Sets one of the runtime's own process metrics, such as its collections so far or the size of its
    /// heap. Give a size the rule `Max`, so that reports and merges do not treat it as a sum. The first
    /// call with a name fixes its unit and rule.
    pub fn set_metric(metric: &Metric, value: i64) {
        if COMPILED_IN {
            let shared = &mut SHARED.lock();
            shared.in_use = true;
            match shared.figures.iter_mut().find(|(known, _)| known.name == metric.name) {
                Some((_, old)) => *old = value,
                None => shared.figures.push((metric.clone(), value)),
            }
        }
    }

    /// The figures now.
    pub fn report(&mut self) -> ProcessReport {
        let now = if COMPILED_IN { figures() } else { Vec::new() };
        let with_change = |(metric, total): &(Metric, i64)| {
            let earlier =
                self.last.iter().find(|(known, _)| known == metric).map_or(0, |each| each.1);
            Reading { metric: metric.clone(), total: *total, change: total.saturating_sub(earlier) }
        };
        let report = ProcessReport(now.iter().map(with_change).collect());
        self.last = now;
        report
    }
}

/// Process statistics. They display on one line, as in
/// `user time 1.204s (+0.310s), peak memory 5120 KiB, collections 7 (+2)`.
#[derive(Clone, Debug)]
pub struct ProcessReport(Vec<Reading>);

#[derive(Clone, Debug)]
struct Reading {
    metric: Metric,
    total: i64,
    change: i64,
}

impl ProcessReport {
    /// A metric's value now. The system's own metrics are `user time`, `system time` and
    /// `real time` in nanoseconds, and `peak memory` in bytes.
    pub fn total(&self, metric: &str) -> Option<i64> {
        self.find(metric).map(|reading| reading.total)
    }

    /// A metric's change since the monitor's last report.
    pub fn change(&self, metric: &str) -> Option<i64> {
        self.find(metric).map(|reading| reading.change)
    }

    fn find(&self, name: &str) -> Option<&Reading> {
        self.0.iter().find(|reading| reading.metric.name == name)
    }
}

impl fmt::Display for ProcessReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, Reading { metric, total, change }) in self.0.iter().enumerate() {
            let spell = |value: i64| match &metric.unit {
                unit if unit.is_time() => format!("{:.3}s", unit.in_base(value.into())),
                unit if *unit == Unit::BYTES && value >= 10 << 10 => format!("{} KiB", value >> 10),
                unit if unit.name() == "count" => unit.exact(value.into()),
                unit => format!("{} {}", unit.exact(value.into()), printable(unit.name())),
            };
            write!(
                f,
                "{}{} {}",
                if at > 0 { ", " } else { "" },
                printable(&metric.name),
                spell(*total)
            )?;
            if metric.rule == MergeRule::Sum {
                write!(f, " ({}{})", if *change < 0 { "" } else { "+" }, spell(*change))?;
            }
        }
        Ok(())
    }
}
