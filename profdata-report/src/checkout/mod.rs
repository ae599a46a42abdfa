//! The source tree that profiles are about, and what git knows of it.

mod exclusions;
mod locate;
mod settings;

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};

use encoding_rs_io::DecodeReaderBytesBuilder;
pub(crate) use exclusions::excluded_lines;
use hashbrown::HashMap;
pub use settings::Settings;
use walkdir::WalkDir;

use crate::Error;

/// If none of this many values at each end of a list is a commit, the others are not looked up.
const PROBED: usize = 50;

/// A larger file is not source that anyone wrote, and is not read.
const MOST_SOURCE_BYTES: u64 = 16 << 20;

/// A folder that holds a project's source, usually a git work tree.
///
/// Given to a `Loader`, it names the files of coverage from its root.
#[derive(Clone, Debug)]
pub struct Checkout {
    root: PathBuf,
    /// The root with its symbolic links, as tools may have seen it.
    named: Option<PathBuf>,
    files: Arc<OnceLock<Vec<String>>>,
    settings: Arc<Settings>,
    heeds_comments: bool,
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
        let root = root.map_err(|cause| Error::SourceFolder { path: path.into(), cause })?;
        let (named, (files, settings)) = (std::path::absolute(path).ok(), Default::default());
        Ok(Checkout { root, named, files, settings, heeds_comments: false })
    }

    /// The git work tree that holds a folder.
    pub fn around(folder: impl AsRef<Path>) -> Option<Checkout> {
        let folder = folder.as_ref().canonicalize().ok()?;
        let root = folder.ancestors().find(|it| it.join(".git").exists())?;
        Checkout::new(root).ok()
    }

    /// Reads `profdata.toml` at the root, if there is one. What that excludes is then not loaded.
    ///
    /// # Errors
    ///
    /// [`Error::BadSettings`] if it cannot be read, or has an unknown key or a bad value.
    pub fn with_settings(self) -> Result<Checkout, Error> {
        Ok(Checkout { settings: Arc::new(Settings::read(&self.root)?), ..self })
    }

    /// Also leaves out the code that comments such as `LCOV_EXCL_LINE` exclude.
    #[must_use]
    pub fn with_exclusion_comments(self) -> Checkout {
        Checkout { heeds_comments: true, ..self }
    }

    /// What [`Checkout::with_settings`] read.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    fn roots(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.root].into_iter().chain(&self.named)
    }

    /// The project's files from the root, sorted: those that git does not ignore.
    pub(crate) fn files(&self) -> &[String] {
        self.files.get_or_init(|| {
            let git = |more: &[&str]| self.git(&[&["ls-files", "-z"], more].concat(), &[""; 0]);
            let mut listed = git(&["--cached", "--others", "--exclude-standard"]);
            if let Some(listed) = listed.as_mut().filter(|_| self.root.join(".gitmodules").exists())
            {
                listed.extend(git(&["--recurse-submodules"]));
            }
            // A folder that git ignores as a whole is still the checkout if it is named.
            let listed = listed.filter(|it| !it.is_empty());
            let mut files = match listed {
                Some(listed) => listed.split_terminator('\0').map(str::to_owned).collect(),
                None => self.walk(),
            };
            files.sort_unstable();
            files.dedup();
            files
        })
    }

    fn walk(&self) -> Vec<String> {
        let entries = WalkDir::new(&self.root).min_depth(1).into_iter().filter_entry(|entry| {
            let name = entry.file_name();
            !name.as_encoded_bytes().starts_with(b".") && name != "node_modules"
        });
        let files = entries.flatten().filter(|entry| entry.file_type().is_file());
        let path =
            |file: &Path| Some(file.strip_prefix(&self.root).ok()?.to_str()?.replace('\\', "/"));
        files.filter_map(|entry| path(entry.path())).collect()
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.files().binary_search_by(|file| file.as_str().cmp(path)).is_ok()
    }

    fn has_folder(&self, folder: &str) -> bool {
        let (files, start) = (self.files(), format!("{folder}/"));
        files.get(files.partition_point(|it| *it < start)).is_some_and(|it| it.starts_with(&start))
    }

    fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        let file = self.has(path).then(|| self.root.join(path))?;
        file.metadata().ok().filter(|it| it.is_file() && it.len() <= MOST_SOURCE_BYTES)?;
        std::fs::read(file).ok()
    }

    /// The text of one of the project's files.
    pub(crate) fn text(&self, path: &str) -> Option<String> {
        let (bytes, mut decoded) = (self.bytes(path)?, Vec::new());
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder
            .utf8_passthru(true)
            .strip_bom(true)
            .build(&bytes[..])
            .read_to_end(&mut decoded)
            .ok()?;
        Some(String::from_utf8_lossy(&decoded).into_owned())
    }

    /// The text that a file of the work tree had in a commit.
    pub(crate) fn text_in(&self, commit: &str, file: &Path) -> Option<String> {
        let path = file.strip_prefix(&self.root).ok()?.to_str().filter(|it| !it.contains('\n'))?;
        let hash = self.commits(&[commit])?.pop()??;
        let name = format!("{hash}:./{}", path.replace('\\', "/"));
        let printed = self.git(&["cat-file", "--batch=%(objecttype)"], &[name])?;
        let text = printed.strip_prefix("blob\n")?.strip_suffix('\n')?;
        Some(text.trim_start_matches('\u{feff}').to_owned())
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
