//! What goes to standard error. Messages quote input, so each is made printable.

use std::fmt::Display;
use std::io::{self, Write};

use profdata_convert::{Error as Load, Format, Loss};
use profdata_core::{Damage, MergeError, Metric, Mode, list, printable};
use profdata_report::Error as Report;

/// An error of the command line itself, with what to do about it.
#[derive(Debug)]
pub struct Refusal {
    pub reason: String,
    pub hint: String,
}

impl Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for Refusal {}

pub fn refuse<T>(reason: impl Into<String>, hint: impl Into<String>) -> anyhow::Result<T> {
    Err(Refusal { reason: reason.into(), hint: hint.into() }.into())
}

pub fn say(kind: &str, message: impl Display) {
    // With standard error closed there is nobody to tell.
    _ = writeln!(io::stderr(), "{kind}{}", printable(&message.to_string()));
}

pub fn note(message: impl Display) {
    say("note: ", message);
}

pub fn warning(message: impl Display) {
    say("warning: ", message);
}

pub fn failure(error: &anyhow::Error) {
    if let Some(Load::Unrecognised { input, advice: Some(advice), .. }) = error.downcast_ref()
        && let Some((what, remedy)) = advice.split_once("; ")
    {
        say("error: ", format_args!("{input} is {what}, which profdata does not read"));
        return say("hint: ", remedy);
    }
    say("error: ", format_args!("{error:#}"));
    let hint = None
        .or_else(|| error.downcast_ref::<Refusal>().map(|refusal| refusal.hint.clone()))
        .or_else(|| error.downcast_ref().and_then(load_hint))
        .or_else(|| error.downcast_ref().and_then(report_hint));
    if let Some(hint) = hint {
        say("hint: ", hint);
    }
}

fn load_hint(error: &Load) -> Option<String> {
    const SKIP: &str = "--keep-going skips bad inputs";
    Some(match error {
        Load::Read { cause, .. } if cause.kind() == io::ErrorKind::NotFound => {
            format!("check the path; {SKIP}")
        }
        Load::Read { .. } => format!("replace the file; {SKIP}"),
        Load::Empty { .. } => {
            format!("if it is an empty profile, name its format with --from; {SKIP}")
        }
        Load::Unrecognised { .. } => {
            format!("--from names the format: {}; {SKIP}", list(Format::ALL))
        }
        Load::Invalid { .. } => {
            format!("mend the file, or name another format with --from; {SKIP}")
        }
        Load::CutShort { .. } => "record it again; --keep-going reads what there is".to_owned(),
        Load::Overlap { input, .. } => {
            format!("move {input} elsewhere, or name the inputs to count")
        }
        Load::WouldLose { output, loss, .. } => {
            let remedy = match loss {
                Loss::Runs(_) => format!("`profdata pack INPUT --append {output}` adds to it"),
                Loss::Input => {
                    "name another output; a running total is named as an input and with -o"
                        .to_owned()
                }
                _ => "name another output".to_owned(),
            };
            format!("{remedy}; --force replaces it")
        }
        Load::ModeNeeded { modes, .. } => format!("name it, as in --mode {}", modes.first()?),
        Load::OneModeOnly { modes, .. } => format!("choose one, as in --mode {}", modes.first()?),
        Load::Native(profdata_core::Error::Damaged { damage, .. }) => match damage {
            Damage::Newer { .. } => "upgrade profdata".to_owned(),
            Damage::LlvmProfile => "this build lacks the feature llvm".to_owned(),
            _ => {
                "get the file again; --keep-going uses its whole records, if it has any".to_owned()
            }
        },
        Load::BadPattern { .. } => {
            "put \\ before a character such as ( or * to match it".to_owned()
        }
        Load::TooLargeToInvert => "narrow them with --focus, --ignore or --hide".to_owned(),
        Load::Merge(error) => merge_hint(error)?,
        Load::NewerRecords { .. } => "upgrade profdata, or write to another file".to_owned(),
        Load::NotUpdated { input, cause, .. } => match &**cause {
            Load::Merge(error @ MergeError::DifferentModes { .. }) => merge_hint(error)?,
            Load::Merge(_) => format!(
                "options act on the new inputs alone; to change {input} itself, \
                 make it the only input, as in `profdata merge {input} --metric NAME -o {input} --force`"
            ),
            Load::Native(profdata_core::Error::Damaged { damage, .. })
                if !matches!(damage, Damage::Newer { .. } | Damage::Empty) =>
            {
                format!(
                    "to keep any whole records, make {input} the only input, with --keep-going; \
                     `profdata pack` also keeps a pack's runs apart"
                )
            }
            Load::Empty { .. } | Load::Read { .. } => {
                "with --keep-going, a file that is missing or empty starts a new total".to_owned()
            }
            Load::Native(_) => load_hint(cause)?,
            _ => "mend it, or write to another file".to_owned(),
        },
        _ => return None,
    })
}

fn merge_hint(error: &MergeError) -> Option<String> {
    Some(match error {
        MergeError::DifferentModes { found, expected, .. } => mode_hint(expected, found),
        MergeError::DifferentMetrics { found, expected, .. } => metric_hint(expected, found),
        MergeError::Overflow { .. } => {
            "check those inputs, merge fewer, or keep another metric with --metric".to_owned()
        }
        MergeError::Relabelled { .. } => "add that pack on its own, without --label".to_owned(),
        MergeError::MissingMode { .. } => "leave that input out, or change --mode".to_owned(),
        MergeError::MissingMetric { .. } => {
            "--metric takes other names of the same metric, as in --metric time,cpu".to_owned()
        }
        MergeError::NothingSelected { .. } => {
            "a merged file keeps only the labels that all its runs share".to_owned()
        }
        _ => return None,
    })
}

fn mode_hint(ours: &[Mode], theirs: &[Mode]) -> String {
    match (ours.iter().find(|mode| theirs.contains(mode)), ours, theirs) {
        (Some(shared), ..) => format!("choose one with --mode {shared}"),
        (_, [Mode::Stacks], [other]) | (_, [other], [Mode::Stacks]) if other.is_call_tree() => {
            format!("if the plain stacks mean the same, say so with --mode {other} and --metric")
        }
        _ => "they measure different things, so take each mode on its own".to_owned(),
    }
}

fn metric_hint(ours: &[Metric], theirs: &[Metric]) -> String {
    let pairs = ours.iter().flat_map(|a| theirs.iter().map(move |b| (a, b)));
    let alike = pairs.filter(|(a, b)| {
        a.rule() == b.rule()
            && a.unit().factor_to(b.unit()).or(b.unit().factor_to(a.unit())).is_some()
    });
    let best = alike.min_by_key(|(a, b)| (!a.unit().is_time(), a.name() != b.name()));
    match best.map(|(a, b)| (a.name(), b.name())) {
        Some((a, b)) if a == b => format!("keep a metric that both have, as in --metric {a}"),
        Some((a, b)) => format!("if {a} and {b} mean the same, say so with --metric {a},{b}"),
        None => "they measure different things, so take each kind on its own".to_owned(),
    }
}

fn report_hint(error: &Report) -> Option<String> {
    match error {
        Report::NoFlameGraph { .. } | Report::NotAdditive { .. } => {
            Some("use `profdata show`, or `profdata render --csv`".to_owned())
        }
        Report::SeveralModes { modes, .. } => {
            Some(format!("choose one, as in --mode {}", modes[0]))
        }
        Report::DifferentModes { base, head, .. } => Some(mode_hint(base, head)),
        Report::DifferentMetrics { base, head, .. } => Some(metric_hint(base, head)),
        Report::EmptySide { .. } => {
            Some("check that it was recorded, and what the filters keep".to_owned())
        }
        Report::UnknownName { near, .. } | Report::NoMatch { near, .. } if !near.is_empty() => {
            Some(format!("near names: {}", list(near)))
        }
        Report::UnknownName { .. } | Report::NoMatch { .. } => {
            Some("`profdata show` lists the names".to_owned())
        }
        Report::UnknownMetric { known, .. } => Some(format!("there are {}", list(known))),
        Report::DifferentPeriods { .. } => Some("record both sides in the same way".to_owned()),
        Report::ShortHistory { .. } => {
            Some("add runs with `profdata pack --append`, or compare two with `check`".to_owned())
        }
        Report::PatchUnmatched { sources, covered: Some(covered), .. } if !sources.is_empty() => {
            Some(format!(
                "covered paths are like {covered}; --map-path OLD=NEW changes their start"
            ))
        }
        Report::PatchUnmatched { .. } | Report::NothingToMeasure { .. } => {
            Some("if that is as it should be, `check --allow-empty` passes it".to_owned())
        }
        Report::AmbiguousPath { .. } => Some(
            "give more of the path, or make the covered paths the project's with --map-path".into(),
        ),
        Report::UnknownLabel { .. } => Some("`profdata show --labels` lists the labels".to_owned()),
        _ => None,
    }
}
