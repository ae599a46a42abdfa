//! The one table of profilers, and which of them suits a command.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::Result;

use super::invocation::{Invocation, split};
use crate::messages::refuse;

/// A way to run a command so that it leaves profiles in `{folder}`.
#[derive(Clone, Debug)]
pub struct Profiler {
    pub name: &'static str,
    /// How the names of the interpreters that it is for begin.
    interpreters: &'static [&'static str],
    /// `{command}` is `{program} {arguments}`, `{output}` a file in the folder, and `{support}` the
    /// folder of [`SUPPORT`].
    template: Cow<'static, str>,
    /// A program that it needs, and how to get that.
    pub needs: Option<(&'static str, &'static str)>,
    /// Why it may have written nothing.
    pub if_empty: &'static str,
}

pub const PERF: &str = "perf";
const NATIVE: &str = "native";

/// The files that some of the profilers read.
pub const SUPPORT: [(&str, &str); 2] = [
    ("sitecustomize.py", include_str!("sitecustomize.py")),
    ("samples.jfc", include_str!("samples.jfc")),
];

const PYTHON_HOOK: &str =
    "Python must load sitecustomize, which -I, -E and -S prevent, and must not end by os._exit";

const TABLE: [Profiler; 6] = [
    Profiler {
        name: "cprofile",
        interpreters: &["python", "pypy"],
        template: Cow::Borrowed(
            "PYTHONPATH={support}{python-path} PROFDATA_CPROFILE={folder} {command}",
        ),
        needs: None,
        if_empty: PYTHON_HOOK,
    },
    Profiler {
        name: "py-spy",
        interpreters: &[],
        template: Cow::Borrowed(
            "PYTHONPATH={support}{python-path} PROFDATA_PY_SPY={output} {command}",
        ),
        needs: Some(("py-spy", "run `pip install py-spy`")),
        if_empty: PYTHON_HOOK,
    },
    Profiler {
        name: "node",
        interpreters: &["node"],
        template: Cow::Borrowed(
            "{program} --cpu-prof --cpu-prof-interval=250 --cpu-prof-dir={folder} {arguments}",
        ),
        needs: None,
        if_empty: "Node writes its profile only if it exits by itself",
    },
    Profiler {
        name: "jfr",
        interpreters: &["java"],
        template: Cow::Borrowed(
            "{program} -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints \
             -XX:FlightRecorderOptions=stackdepth=1024 \
             -XX:StartFlightRecording=settings={support}/samples.jfc,filename={output} {arguments}",
        ),
        needs: None,
        if_empty: "the JVM needs Flight Recorder, and must not end by Runtime.halt",
    },
    Profiler {
        name: NATIVE,
        interpreters: &[],
        template: Cow::Borrowed("PROFDATA_FILE={output} {command}"),
        needs: None,
        if_empty: "the runtime must call save_at_exit; to profile the runtime itself, add --with perf",
    },
    // It attaches to the command, whose time and memory are then measured without perf's own.
    Profiler {
        name: PERF,
        interpreters: &[],
        template: Cow::Borrowed("{command}"),
        needs: Some((
            PERF,
            "install it (Debian: linux-perf), or name another profiler with --with",
        )),
        if_empty: "perf recorded nothing",
    },
];

impl Profiler {
    /// By its name, or from a template.
    pub fn parse(text: &str) -> Result<Profiler> {
        if let Some(known) = TABLE.iter().find(|it| it.name.eq_ignore_ascii_case(text)) {
            return Ok(known.clone());
        }
        if !text.contains("{output}") && !text.contains("{folder}") {
            let names = Vec::from_iter(TABLE.iter().map(|it| it.name)).join(", ");
            return refuse(
                format!("there is no profiler {text:?}"),
                format!(
                    "name one of {names}, or give a template such as 'tool -o {{output}} {{command}}'"
                ),
            );
        }
        split(text)?;
        let has_command = text.contains("{command}") || text.contains("{program}");
        Ok(Profiler {
            name: "the profiler",
            interpreters: &[],
            template: if has_command { text.into() } else { format!("{text} {{command}}") }.into(),
            needs: None,
            if_empty: "it must write to {output}, or to files in {folder}",
        })
    }

    /// The one for the command's language. `program` is the command's file.
    pub fn of(command: &Invocation, program: &Path) -> Profiler {
        let interpreter = interpreter(program).unwrap_or_default();
        let name = Path::new(interpreter.first().unwrap_or(&command.words[0])).file_name();
        let name = name.unwrap_or_default().to_string_lossy();
        let is_meant = |start: &&str| {
            let version = name.strip_prefix(start).map(|it| it.trim_start_matches("js"));
            version.is_some_and(|it| it.chars().all(|it| it.is_ascii_digit() || ".t".contains(it)))
        };
        let fallback = if name != "profdata" && embeds_us(program) { NATIVE } else { PERF };
        let by_name = TABLE.iter().find(|it| it.interpreters.iter().any(is_meant));
        by_name.or(TABLE.iter().find(|it| it.name == fallback)).expect("it is a row").clone()
    }

    /// The command under this profiler. Only the template is split, and before anything is put in.
    pub fn wrap(
        &self,
        command: &Invocation,
        program: &Path,
        [support, folder]: [&Path; 2],
    ) -> Result<Invocation> {
        // A script's interpreter takes the profiler's flags.
        let mut words = interpreter(program)
            .filter(|_| self.template.contains("{arguments}"))
            .unwrap_or_default();
        let first = if words.is_empty() { command.words[0].clone() } else { program.into() };
        words.extend([first].into_iter().chain(command.words[1..].iter().cloned()));

        let python_path = command.variable("PYTHONPATH").filter(|it| !it.is_empty());
        let python_path = python_path.map_or(String::new(), |it| format!(":{}", it.display()));
        let template = split(&self.template)?;
        let filled = template.iter().flat_map(|word| match word.as_str() {
            "{command}" => words.clone(),
            "{program}" => words[..1].to_vec(),
            "{arguments}" => words[1..].to_vec(),
            _ => {
                let word = word.replace("{output}", "{folder}/profile");
                let word = word.replace("{folder}", &folder.to_string_lossy());
                let word = word.replace("{support}", &support.to_string_lossy());
                vec![word.replace("{python-path}", &python_path).into()]
            }
        });
        let mut wrapped = Invocation::new(filled)?;
        wrapped.environment.splice(..0, command.environment.iter().cloned());
        Ok(wrapped)
    }
}

/// The words of a script's `#!` line, without `env`.
fn interpreter(program: &Path) -> Option<Vec<OsString>> {
    let mut line = String::new();
    BufReader::new(File::open(program).ok()?.take(256)).read_line(&mut line).ok()?;
    let words = line.strip_prefix("#!")?.split_whitespace();
    let is_env =
        |word: &&str| Path::new(word).file_name() == Some(OsStr::new("env")) || *word == "-S";
    Some(Vec::from_iter(words.skip_while(is_env).map(Into::into))).filter(|it| !it.is_empty())
}

/// A program that records with profdata names its variable, or links its library.
fn embeds_us(program: &Path) -> bool {
    let bytes = std::fs::read(program).unwrap_or_default();
    ["PROFDATA_FILE", "profdata_save_at_exit"]
        .iter()
        .any(|it| memchr::memmem::find(&bytes, it.as_bytes()).is_some())
}
