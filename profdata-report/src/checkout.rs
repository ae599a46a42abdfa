//! The source tree that profiles are about, and what git knows of it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hashbrown::HashMap;

use crate::Error;

/// If none of this many values at each end of a list is a commit, the others are not looked up.
const PROBED: usize = 50;

/// A folder that holds a project's source, usually a git work tree.
#[derive(Clone, Debug)]
pub struct Checkout {
    root: PathBuf,
}

impl Checkout {
    /// The checkout with this root.
    ///
    /// # Errors
    ///
    /// [`Error::SourceFolder`] if that is no folder.
    pub fn new(root: impl AsRef<Path>) -> Result<Checkout, Error> {
        let path = root.as_ref();
        let root = path.read_dir().and_then(|_| path.canonicalize());
        Ok(Checkout {
            root: root.map_err(|cause| Error::SourceFolder { path: path.into(), cause })?,
        })
    }

    /// The git work tree that holds a folder.
    pub fn around(folder: impl AsRef<Path>) -> Option<Checkout> {
        let folder = folder.as_ref().canonicalize().ok()?;
        let root = folder.ancestors().find(|it| it.join(".git").exists())?;
        Some(Checkout { root: root.into() })
    }

    /// What a git command prints, given lines on its standard input. `None` if it fails.
    fn git(&self, arguments: &[&str], lines: &[impl AsRef<str> + Sync]) -> Option<String> {
        let mut command = Command::new("git");
        command.current_dir(&self.root).args(arguments).env("GIT_NO_LAZY_FETCH", "1");
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = piped.spawn().ok()?;
        let mut input = std::io::BufWriter::new(child.stdin.take()?);
        let output = std::thread::scope(|scope| {
            scope.spawn(move || lines.iter().try_for_each(|it| writeln!(input, "{}", it.as_ref())));
            child.wait_with_output().ok()
        })?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// The full hash of each name that is a commit, a tag or a branch.
    fn commits(&self, names: &[&str]) -> Option<Vec<Option<String>>> {
        // A short hexadecimal word is more likely a number, and other marks are git's operators.
        let is_name = |name: &str| {
            let is_short_hash = name.len() < 7 && name.bytes().all(|it| it.is_ascii_hexdigit());
            !is_short_hash && name.chars().all(|it| it.is_alphanumeric() || "._-+/".contains(it))
        };
        let asked = names
            .iter()
            .map(|&name| format!("{}^{{commit}}", if is_name(name) { name } else { "" }));
        let found =
            self.git(&["cat-file", "--batch-check=%(objectname)"], &Vec::from_iter(asked))?;
        Some(found.lines().map(|line| (!line.contains(' ')).then(|| line.to_owned())).collect())
    }

    /// For each name that is a commit, a number that is higher than its ancestors'. `None` unless
    /// most of them are commits.
    pub(crate) fn ancestry(&self, names: &[&str]) -> Option<Vec<Option<usize>>> {
        let ends = names.iter().take(PROBED).chain(names.iter().rev().take(PROBED));
        self.commits(&Vec::from_iter(ends.copied()))?.into_iter().flatten().next()?;
        let commits = self.commits(names)?;
        let known = Vec::from_iter(commits.iter().flatten());
        (2 * known.len() > names.len()).then_some(())?;
        let listed = self.git(&["rev-list", "--date-order", "--reverse", "--stdin"], &known)?;
        let ranks = HashMap::<&str, usize>::from_iter(listed.lines().zip(0..));
        Some(commits.iter().map(|commit| ranks.get(commit.as_deref()?).copied()).collect())
    }
}
