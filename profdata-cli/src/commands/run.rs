//! The flags and outputs of `profdata run`. The module `run` does its work.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use profdata_convert::Options;

use super::ask::Printing;
use crate::inputs::key_and_value;
use crate::jobs::RunChecks;
use crate::output::Replacing;

/// Record a command, compare two, or find the commit that made one slower
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true).args(["command", "base"]), after_help = "\
The profiler is the language's own: cProfile for Python, --cpu-prof for Node, JFR for Java, the
recorder of a runtime that embeds profdata, and perf for the rest. A comparison ends as check does.

Examples:
  profdata run -- python app.py                  record, save to run.bin, and show
  profdata run --base './old bench' --head './new bench'
  profdata run --commits v1.2..HEAD --build make -- ./bench")]
#[cfg_attr(not(unix), allow(dead_code))]
pub struct Run {
    /// The program and its arguments
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,

    /// The command to compare with
    #[arg(long, value_name = "COMMAND", requires = "head")]
    base: Option<String>,

    /// The command that must be no slower
    #[arg(long, value_name = "COMMAND", requires = "base", conflicts_with = "command")]
    head: Option<String>,

    /// Find the commit in this range that made COMMAND slower
    #[arg(long, value_name = "A..B", conflicts_with = "base")]
    commits: Option<String>,

    /// What builds each commit, from its root; may be repeated
    #[arg(long, value_name = "COMMAND", requires = "commits")]
    build: Vec<String>,

    /// The profiler: cprofile, py-spy, node, jfr, native, perf, or a template with {output} and {command}
    #[arg(long, value_name = "PROFILER")]
    with: Option<String>,

    /// Run each command this often [default: 1, or until there is a verdict]
    #[arg(long, value_name = "N")]
    runs: Option<NonZeroUsize>,

    /// Run each command this often first, and keep nothing of that [default: 0, or 1 to compare]
    #[arg(long, value_name = "N")]
    warmup: Option<u32>,

    /// Begin no round of a comparison that would end later than this, as in 90s or 10m
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = duration)]
    max_time: Duration,

    /// Keep the runs as a pack [default: run.bin, or none for a comparison]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Label the runs; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    label: Vec<(String, String)>,

    /// Show this many rows or changes [default: 20 rows, or 6 changes]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// Also write a page that opens on the verdict or the hottest code
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    #[command(flatten)]
    checks: RunChecks,
    #[command(flatten)]
    printing: Printing,
    #[command(flatten)]
    replacing: Replacing,
    #[command(flatten)]
    options: Options,
}

/// A number alone is seconds.
fn duration(text: &str) -> Result<Duration, &'static str> {
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let units = [("ms", 0.001), ("", 1.0), ("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0)];
    let seconds = units.iter().find(|it| it.0 == unit).zip(number.trim().parse::<f64>().ok());
    let time = seconds.and_then(|(unit, number)| Duration::try_from_secs_f64(unit.1 * number).ok());
    time.ok_or("expected a time, as in 90s, 10m or 1h")
}

#[cfg(not(unix))]
impl Run {
    pub fn run(self) -> Result<u8> {
        crate::messages::refuse(
            "`run` needs Linux or macOS",
            "record the runs yourself, and use `check`",
        )
    }
}

#[cfg(unix)]
mod unix {
    use std::collections::HashSet;
    use std::path::Path;

    use profdata_convert::{Content, Loader, Output, Source, Target};
    use profdata_report::{Form, Verdict};

    use super::{Result, Run};
    use crate::commands::ask::Plan;
    use crate::commands::questions::{DEFAULT_CHANGES, DEFAULT_ROWS};
    use crate::jobs::Side;
    use crate::messages::{refuse, say};
    use crate::output::{cannot_write, explain, is_stdout};
    use crate::run::{
        self, Interrupted, Invocation, PRODUCER, Profiler, Recorder, Schedule, Subject,
    };

    const DEFAULT_OUTPUT: &str = "run.bin";
    /// That of a process that SIGINT ended.
    const INTERRUPTED: u8 = 130;

    impl Run {
        pub fn run(mut self) -> Result<u8> {
            let compares = self.base.is_some() || self.commits.is_some();
            let default_top = if compares { DEFAULT_CHANGES } else { DEFAULT_ROWS };
            let printing = Some(std::mem::take(&mut self.printing));
            let files = vec![(Form::Page, self.html.clone())];
            let mut plan = Plan { files, printing, top: self.top, default_top, ..Plan::default() };
            plan.prepare([&mut Vec::new(), &mut Vec::new()], self.replacing.force)?;
            // A refusal must come before the minutes of work.
            let keeps_runs = self.output.is_some() || !compares;
            keeps_runs.then(|| self.output()).transpose()?;

            let profiler = self.with.as_deref().map(Profiler::parse).transpose()?;
            let mut recorder = Recorder::new(profiler, self.options.loader()?, self.label.clone())?;
            let verdict = self.measure(compares, &mut recorder);
            recorder.progress.finish_and_clear();
            let runs = recorder.runs.drain(..);
            let (subjects, runs): (Vec<_>, Vec<_>) =
                runs.map(|run| (run.subject, Source::profiles(run.name, run.profiles))).unzip();
            let is_interrupted = verdict.as_ref().is_err_and(|error| error.is::<Interrupted>());
            if !runs.is_empty() && (keeps_runs && verdict.is_ok() || is_interrupted) {
                self.save(&runs)?;
            }
            let side = |name: &str, command: Option<&str>| -> Result<Side> {
                let own =
                    subjects.iter().zip(&runs).filter(|it| it.0 == name).map(|it| it.1.clone());
                let mut side = Side::load(Loader::new(), &Vec::from_iter(own), !compares, |_| {})?;
                let command =
                    command.map_or_else(|| Invocation::new(&self.command), Invocation::parse);
                side.subject = Some(command?.program_name());
                Ok(side)
            };
            match verdict {
                Err(_) if is_interrupted => Ok(INTERRUPTED),
                Err(error) => Err(error),
                Ok(Some((mut verdict, _))) if self.html.is_none() => plan.answer(&mut verdict),
                Ok(Some((verdict, names))) => {
                    let sides = [
                        side(&names[0], self.base.as_deref())?,
                        side(&names[1], self.head.as_deref())?,
                    ];
                    let commits = self.commits.is_some().then_some(names);
                    plan.answer(&mut *self.checks.verdict(verdict, &sides, commits))
                }
                Ok(None) => plan.answer(&mut *self.checks.show(&side("run", None)?)?),
            }
        }

        /// With a verdict come the names of the two subjects that show it best.
        fn measure(
            &self,
            compares: bool,
            recorder: &mut Recorder,
        ) -> Result<Option<(Verdict, [String; 2])>> {
            let (rounds, warm_ups) =
                (self.runs.map(Into::into), self.warmup.unwrap_or(compares.into()));
            let schedule = Schedule { warm_ups, rounds, max_time: self.max_time };
            let subject = |name: &str, command| {
                let labels = Vec::from_iter(compares.then(|| ("side".to_owned(), name.to_owned())));
                Subject { name: name.to_owned(), command, folder: ".".into(), labels }
            };
            if let (Some(base), Some(head)) = (&self.base, &self.head) {
                let sides = [
                    &subject("base", Invocation::parse(base)?),
                    &subject("head", Invocation::parse(head)?),
                ];
                let verdict = run::compare(sides, &self.checks.check()?, schedule, recorder)?;
                return Ok(Some((verdict, sides.map(|side| side.name.clone()))));
            }
            let command = Invocation::new(&self.command)?;
            if let Some(range) = &self.commits {
                let steps = self
                    .build
                    .iter()
                    .map(|it| Invocation::parse(it))
                    .collect::<Result<Vec<_>>>()?;
                return run::bisect(
                    range,
                    (&steps, &command),
                    &self.checks.check()?,
                    schedule,
                    recorder,
                )
                .map(Some);
            }
            let (subject, all) = (subject("run", command), rounds.unwrap_or(1));
            recorder.progress.set_message("warming up");
            (0..warm_ups).try_for_each(|_| recorder.measure(&subject).map(drop))?;
            for number in 1..=all {
                recorder.progress.set_message(format!("run {number} of {all}"));
                recorder.record(&subject)?;
            }
            Ok(None)
        }

        /// One earlier `run` is replaced, however many rounds it took, and no other runs are.
        fn output(&self) -> Result<Output> {
            let path = self.output.as_deref().unwrap_or(Path::new(DEFAULT_OUTPUT));
            if is_stdout(path) {
                return refuse("standard output has the report", "name a file with -o");
            }
            let earlier = path.is_file().then(|| Source::file(path).packed_runs().ok()).flatten();
            let mut names = HashSet::new();
            let is_own = earlier.filter(|runs| !runs.is_empty()).is_some_and(|runs| {
                runs.into_iter().all(|run| {
                    let has = |(key, value): (&str, &str)| {
                        ["side", "commit"].contains(&key)
                            && run.source.split(' ').next().is_some_and(|it| value.starts_with(it))
                            || self.label.iter().any(|it| (&*it.0, &*it.1) == (key, value))
                    };
                    run.metadata.producers().any(|it| it == PRODUCER)
                        && run.metadata.labels().all(has)
                        && names.insert((run.mode, run.source.clone()))
                })
            });
            let output = Output::new(path).force(self.replacing.force || is_own);
            let begun = output.create(Content::Pack(&[]), &[]);
            begun.map(|_| output).map_err(|error| explain(error.into(), cannot_write(path)))
        }

        fn save(&self, runs: &[Source]) -> Result<()> {
            let output = self.output()?;
            let written = Loader::new().write(runs, &output, Target::Pack);
            written.map_err(|error| explain(error.into(), cannot_write(output.path())))?;
            if self.output.is_none() {
                say("", format_args!("wrote {DEFAULT_OUTPUT}"));
            }
            Ok(())
        }
    }
}
