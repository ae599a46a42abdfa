//! Runs a command once under its profiler, and keeps each finished run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use profdata_convert::{Loader, Source};
use profdata_core::{CountersBuilder, MergeRule, Metric, Mode, ProfileData, Unit};
use tempfile::TempDir;

use super::perf::Perf;
use super::process::{Failure, Held, Usage, check_interrupt};
use super::profilers::{PERF, SUPPORT};
use super::{Invocation, Profiler};
use crate::messages::{refuse, say, warning};

/// Marks our runs, so that a later command knows its own earlier output.
pub const PRODUCER: &str = "profdata run";

/// A command to measure, and the labels of its runs.
#[derive(Clone)]
pub struct Subject {
    pub name: String,
    pub command: Invocation,
    pub folder: PathBuf,
    pub labels: Vec<(String, String)>,
}

/// All the modes of one run.
pub struct Recorded {
    pub subject: String,
    pub name: String,
    pub profiles: Vec<ProfileData>,
}

pub struct Recorder {
    /// The user's choice, or else that for the first command.
    profiler: Option<Profiler>,
    loader: Loader,
    labels: Vec<(String, String)>,
    support: TempDir,
    pub runs: Vec<Recorded>,
    pub progress: ProgressBar,
    /// The kinds of warning that were given, since each run would repeat them.
    warned: BTreeSet<String>,
}

impl Recorder {
    pub fn new(
        profiler: Option<Profiler>,
        loader: Loader,
        labels: Vec<(String, String)>,
    ) -> Result<Recorder> {
        check_interrupt()?;
        let support = tempfile::Builder::new().prefix("profdata-").tempdir()?;
        SUPPORT
            .iter()
            .try_for_each(|(name, text)| std::fs::write(support.path().join(name), text))?;
        let style = ProgressStyle::with_template("{spinner} {prefix}{msg}, {elapsed}")?;
        let progress = ProgressBar::new_spinner().with_style(style);
        // A faster tick would disturb what is measured.
        progress.enable_steady_tick(Duration::from_millis(500));
        let (runs, warned) = Default::default();
        Ok(Recorder { profiler, loader, labels, support, runs, progress, warned })
    }

    /// The runs of a subject so far.
    pub fn runs_of<'a>(&'a self, subject: &'a Subject) -> impl Iterator<Item = &'a Recorded> {
        self.runs.iter().filter(|run| run.subject == subject.name)
    }

    pub fn record(&mut self, subject: &Subject) -> Result<()> {
        let name = format!("{} {}", subject.name, self.runs_of(subject).count() + 1);
        let profiles = self.measure(subject)?;
        self.runs.push(Recorded { subject: subject.name.clone(), name, profiles });
        Ok(())
    }

    /// Runs it and keeps nothing, as for a warm-up.
    pub fn measure(&mut self, subject: &Subject) -> Result<Vec<ProfileData>> {
        let (command, folder) = (&subject.command, tempfile::tempdir_in(self.support.path())?);
        let program = find(command, &subject.folder)?;
        let profiler = self.profiler.get_or_insert_with(|| Profiler::of(command, &program)).clone();
        if let Some((needed, cure)) = profiler.needs
            && Invocation::new([needed])?.program(&subject.folder).is_none()
        {
            return refuse(
                format!("{needed} is not installed, and is the profiler for {command}"),
                cure,
            );
        }
        let wrapped = profiler.wrap(command, &program, [self.support.path(), folder.path()])?;
        find(&wrapped, &subject.folder)?;

        let (held, start) = (Held::new(&wrapped, &subject.folder)?, SystemTime::now());
        let perf =
            (profiler.name == PERF).then(|| Perf::attach(held.id, &folder.path().join("profile")));
        let (perf, usage) = (perf.transpose()?, held.run()?);
        let usage = usage.or_else(|failure| self.fail(command, &failure))?;
        perf.map(Perf::finish).transpose()?;
        if folder.path().read_dir()?.next().is_none() {
            return refuse(
                format!("{command} left no profile for {}", profiler.name),
                profiler.if_empty,
            );
        }

        let mut profiles = self.load(folder.path())?;
        let counted = profiles.extract_if(.., |it| it.mode() == Mode::Counters);
        let counters = ProfileData::merge(Vec::from_iter(counted.chain([counters(&usage)?])))?;
        profiles.push(counters);
        let nanos = start.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos();
        for metadata in profiles.iter_mut().map(ProfileData::metadata_mut) {
            // However many processes and threads wrote files, this was one run.
            metadata.set_runs(1).add_producer(PRODUCER).set_duration(usage.wall);
            metadata.set_start_nanos(nanos.try_into().unwrap_or(i64::MAX));
            subject
                .labels
                .iter()
                .chain(&self.labels)
                .for_each(|(key, value)| _ = metadata.set_label(key, value));
        }
        Ok(profiles)
    }

    fn load(&mut self, folder: &Path) -> Result<Vec<ProfileData>> {
        let loaded = self.loader.load(&Source::expand(folder)?)?;
        for message in loaded.notes().warnings() {
            let message = message
                .strip_prefix(&*folder.to_string_lossy())
                .and_then(|it| it.split_once(": "))
                .map_or(&**message, |it| it.1);
            if self.warned.insert(message.replace(|it: char| it.is_ascii_digit(), "")) {
                self.progress.suspend(|| warning(message));
            }
        }
        Ok(loaded.into_profiles())
    }

    /// Shows what a command that failed printed.
    pub fn fail<T>(&self, command: &Invocation, Failure { status, output }: &Failure) -> Result<T> {
        self.progress.finish_and_clear();
        output.lines().for_each(|line| say("", line));
        refuse(format!("{command} ended with {status}"), "it must succeed to be measured")
    }
}

pub fn find(command: &Invocation, folder: &Path) -> Result<PathBuf> {
    match command.program(folder) {
        Some(program) => Ok(program),
        None => refuse(
            format!("there is no program {}", command.words[0].display()),
            "check its path, and that it may be executed",
        ),
    }
}

fn counters(usage: &Usage) -> Result<ProfileData> {
    let mut counters = CountersBuilder::new();
    for (name, time) in [("wall_time", usage.wall), ("cpu_time", usage.cpu)] {
        counters.add(&Metric::new(name, Unit::NANOSECONDS), time.as_nanos().try_into()?)?;
    }
    counters.add(
        &Metric::new("peak_memory", Unit::BYTES).with_rule(MergeRule::Max),
        usage.peak_bytes.try_into()?,
    )?;
    Ok(counters.build()?)
}
