//! Finds the commit that made a command slower. Each is built in a work tree of its own.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use profdata_report::{Bisection, Check, Outcome, Verdict};
use tempfile::TempDir;

use super::process::{Failure, Held};
use super::rounds::Rounds;
use super::{Invocation, Recorder, Schedule, Subject, compare};
use crate::messages::{note, refuse};

/// What git prints. Names go to its standard input, where none can pass for an option.
fn git(arguments: &[&str], names: &[String]) -> Result<String> {
    let mut git = Command::new("git");
    // A hook is the user's own code, and is meant for the user's own checkout.
    git.args(["-c", "core.hooksPath=/dev/null"]).args(arguments).process_group(0);
    git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut git = git.spawn().context("cannot start git")?;
    _ = git.stdin.take().expect("it is piped").write_all((names.join("\n") + "\n").as_bytes());
    let ended = git.wait_with_output()?;
    if !ended.status.success() {
        let said = String::from_utf8_lossy(&ended.stderr);
        return refuse(
            format!("git {}: {}", arguments[0], said.trim()),
            "--commits works in a git checkout",
        );
    }
    Ok(String::from_utf8_lossy(&ended.stdout).trim_end().to_owned())
}

fn hash_of(name: &str) -> Result<String> {
    match git(&["cat-file", "--batch-check=%(objectname)"], &[format!("{name}^{{commit}}")])? {
        hash if hash.bytes().all(|it| it.is_ascii_hexdigit()) => Ok(hash),
        _ => refuse(format!("{name} is no commit"), "`git log --oneline` lists them"),
    }
}

fn name_of(commit: &str) -> String {
    commit[..12].to_owned()
}

/// A commit's files, which are removed with git's record of them.
struct WorkTree {
    subject: Subject,
    _parent: TempDir,
}

impl Drop for WorkTree {
    fn drop(&mut self) {
        _ = git(
            &["worktree", "remove", "--force", "--force", &self.subject.folder.to_string_lossy()],
            &[],
        );
    }
}

struct Builder<'a> {
    steps: &'a [Invocation],
    command: &'a Invocation,
}

impl Builder<'_> {
    /// The inner error is the step that failed.
    fn build(
        &self,
        commit: &str,
        recorder: &Recorder,
    ) -> Result<Result<WorkTree, (&Invocation, Failure)>> {
        recorder.progress.set_prefix(format!("{}: ", &commit[..12]));
        recorder.progress.set_message("building");
        let parent = tempfile::Builder::new().prefix("profdata-").tempdir()?;
        let folder: PathBuf = parent.path().canonicalize()?.join("tree");
        let labels = vec![("commit".to_owned(), commit.to_owned())];
        let subject =
            Subject { name: name_of(commit), command: self.command.clone(), folder, labels };
        let tree = WorkTree { subject, _parent: parent };
        git(
            &[
                "worktree",
                "add",
                "--quiet",
                "--detach",
                &tree.subject.folder.to_string_lossy(),
                commit,
            ],
            &[],
        )?;
        for step in self.steps {
            if let Err(failure) = Held::new(step, &tree.subject.folder)?.run()? {
                return Ok(Err((step, failure)));
            }
        }
        Ok(Ok(tree))
    }

    fn build_end(&self, commit: &str, recorder: &Recorder) -> Result<WorkTree> {
        self.build(commit, recorder)?.or_else(|(step, failure)| {
            let failed = recorder.fail(step, &failure);
            failed
                .with_context(|| format!("{}, an end of the range, does not build", &commit[..12]))
        })
    }
}

/// The verdict on the ends of a range, with the commit that caused its first regression. With it
/// come the names of the first end, and of that commit or else the other end.
pub fn bisect(
    range: &str,
    (steps, command): (&[Invocation], &Invocation),
    check: &Check,
    schedule: Schedule,
    recorder: &mut Recorder,
) -> Result<(Verdict, [String; 2])> {
    let Some((first, last)) =
        range.split_once("..").filter(|it| !it.0.is_empty() && !it.1.starts_with('.'))
    else {
        return refuse(format!("{range} is no range of commits"), "write it as in v1.2..HEAD");
    };
    let (first, mut slow) =
        (hash_of(first)?, hash_of(if last.is_empty() { "HEAD" } else { last })?);
    let mut fast = vec![format!("^{first}")];
    // The commits that may be the first slow one, with those first that halve them best.
    let suspects = |slow: &str, fast: &[String]| -> Result<Vec<String>> {
        let listed =
            git(&["rev-list", "--bisect-all", "--stdin"], &[fast, &[slow.to_owned()]].concat())?;
        Ok(listed.lines().filter_map(|line| line.split(' ').next()).map(str::to_owned).collect())
    };
    if !git(&["rev-list", "--max-count=1", "--stdin"], &[first.clone(), format!("^{slow}")])?
        .is_empty()
        || first == slow
    {
        return refuse(
            format!("the start of {range} is no ancestor of its end"),
            "name the older commit first",
        );
    }

    let builder = Builder { steps, command };
    let (base, head) = (builder.build_end(&first, recorder)?, builder.build_end(&slow, recorder)?);
    recorder.progress.set_prefix("the ends: ");
    let mut verdict = compare([&base.subject, &head.subject], check, schedule, recorder)?;
    if verdict.verdict != Outcome::Failed {
        return Ok((verdict, [&first, &slow].map(|commit| name_of(commit))));
    }
    let [of_base, of_head] =
        [&base, &head].map(|it| recorder.runs_of(&it.subject).map(|run| &run.profiles[..]));
    let bisection = Bisection::new(check, &verdict, of_base.zip(of_head));
    drop(head);

    let mut skipped = Vec::new();
    while let Some(commit) =
        suspects(&slow, &fast)?.into_iter().find(|it| *it != slow && !skipped.contains(it))
    {
        let judged = match builder.build(&commit, recorder)? {
            Ok(tree) => is_slow([&base.subject, &tree.subject], &bisection, schedule, recorder)?
                .ok_or("its runs cannot tell"),
            Err(_) => Err("it does not build"),
        };
        match judged {
            Ok(true) => slow = commit,
            Ok(false) => fast.push(format!("^{commit}")),
            Err(why) => {
                recorder
                    .progress
                    .suspend(|| note(format_args!("skipped {}: {why}", &commit[..12])));
                skipped.push(commit);
            }
        }
    }
    verdict.commit_title = Some(git(
        &["log", "--no-walk", "--no-show-signature", "--format=%s", "--stdin"],
        std::slice::from_ref(&slow),
    )?);
    verdict.or_commits = suspects(&slow, &fast)?.into_iter().filter(|it| *it != slow).collect();
    verdict.commit = Some(slow.clone());
    Ok((verdict, [&first, &slow].map(|commit| name_of(commit))))
}

/// The base runs again beside the candidate, since the machine may have changed its speed.
fn is_slow(
    sides: [&Subject; 2],
    bisection: &Bisection,
    schedule: Schedule,
    recorder: &mut Recorder,
) -> Result<Option<bool>> {
    let (earlier, mut rounds) =
        (recorder.runs_of(sides[0]).count(), Rounds::new(sides, schedule, recorder)?);
    loop {
        let has_time = rounds.run(recorder)?;
        let [base, candidate] =
            sides.map(|side| recorder.runs_of(side).map(|run| &run.profiles[..]));
        match bisection.is_slow(base.skip(earlier).zip(candidate)) {
            None if has_time => {}
            known => return Ok(known),
        }
    }
}
