//! Finds a profile's source files by the end of their paths, only ever under the given folders.
//!
//! Pages are passed on, so a file is shown only if it is the profiled one. A namesake, such as the
//! project's `secrets.py` for Python's, is not.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use hashbrown::{HashMap, HashSet};
use profdata_core::raw::{SEPARATORS, is_absolute};
use profdata_core::{FileCoverage, Mode, ProfileData};
use walkdir::WalkDir;

use crate::Error;
use crate::matching::is_library;

/// A search of the folders ends after this many entries.
const MOST_ENTRIES: usize = 500_000;
/// Only this many last parts of a path are tried.
const MOST_PARTS: usize = 64;
const ABSENT: &str = "it is not in the source folder";

pub(crate) struct Sources<'a> {
    folders: Vec<PathBuf>,
    /// The profiles' paths, each with the names of its functions.
    paths: HashMap<&'a str, HashSet<&'a str>>,
    /// The folders' files by each ending of their paths, with how many have that ending. They are
    /// listed only if a path is not found directly.
    endings: OnceCell<HashMap<PathBuf, (PathBuf, usize)>>,
    roots: OnceCell<Roots<'a>>,
}

/// What stripping prefixes off the profiles' paths shows.
#[derive(Default)]
struct Roots<'a> {
    /// For each prefix: how many paths it leads to files, and how many paths have it.
    counts: HashMap<&'a str, (usize, usize)>,
    /// The strongest [`Roots::claim`] to each file.
    best_claims: HashMap<PathBuf, (bool, usize)>,
}

/// How sure it is that a file is the one that a path names.
enum Match {
    Sure,
    /// Unless it defines none of the profiled functions.
    Likely,
    /// Only if it defines most of them.
    Doubtful,
}

pub(crate) struct Text {
    pub file: PathBuf,
    pub bytes: u64,
    pub lines: Vec<String>,
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Whether a function's name can be expected in its source, unlike `<module>` or a mangled one.
fn is_spelled_in_source(name: &str) -> bool {
    name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && !["_Z", "_R", "0x"].iter().any(|prefix| name.starts_with(prefix))
        && !name.contains(' ')
}

impl<'a> Sources<'a> {
    pub(crate) fn new(
        folders: &[PathBuf],
        profiles: &[&'a ProfileData],
    ) -> Result<Sources<'a>, Error> {
        let resolve = |path: &PathBuf| {
            let resolved = path.read_dir().and_then(|_| path.canonicalize());
            resolved.map_err(|cause| Error::SourceFolder { path: path.clone(), cause })
        };
        let mut paths: HashMap<&str, HashSet<&str>> = HashMap::new();
        for profile in profiles.iter().filter(|_| !folders.is_empty()) {
            let keys = &*profile.raw().keys;
            let covered = profile.as_coverage().into_iter().flat_map(|all| all.files());
            let statements = keys.rows.table.iter().filter(|_| profile.mode() == Mode::Statement);
            for path in
                covered.map(|it| it.path()).chain(statements.map(|key| &keys.strings[key[0]]))
            {
                paths.entry(path).or_default();
            }
            for frame in keys.frames.iter().filter(|frame| frame.file.0 != 0) {
                paths
                    .entry(&keys.strings[frame.file])
                    .or_default()
                    .insert(&keys.strings[frame.name]);
            }
        }
        let folders = folders.iter().map(resolve).collect::<Result<_, _>>()?;
        Ok(Sources { folders, paths, endings: OnceCell::new(), roots: OnceCell::new() })
    }

    pub(crate) fn has_folders(&self) -> bool {
        !self.folders.is_empty()
    }

    /// Finds the longest suffix of `path` that exists in a folder. Returns the stripped prefix and
    /// the file.
    fn by_ending<'p>(&self, path: &'p str) -> Option<(&'p str, PathBuf)> {
        let starts = path.rmatch_indices(SEPARATORS).map(|(at, _)| at + 1).chain([0]);
        let is_inside = |start: &usize| path[*start..].split(SEPARATORS).next() != Some("..");
        let starts = Vec::from_iter(starts.take(MOST_PARTS).take_while(is_inside));
        starts.into_iter().rev().find_map(|start| {
            let ending = PathBuf::from_iter(path[start..].split(SEPARATORS));
            let mut files = self.folders.iter().map(|folder| folder.join(&ending));
            Some((&path[..start], files.find(|file| file.exists())?))
        })
    }

    fn roots(&self) -> &Roots<'a> {
        self.roots.get_or_init(|| {
            let mut roots = Roots::default();
            let found = Vec::from_iter(self.paths.keys().filter_map(|path| self.by_ending(path)));
            found.iter().for_each(|(root, _)| roots.counts.entry(*root).or_default().0 += 1);
            for path in self.paths.keys().filter(|path| !is_library(path)) {
                for (at, _) in path.match_indices(SEPARATORS) {
                    roots.counts.entry(&path[..=at]).and_modify(|counts| counts.1 += 1);
                }
            }
            for (root, file) in found {
                let claim = roots.claim(root);
                let best = roots.best_claims.entry(file).or_default();
                *best = claim.max(*best);
            }
            roots
        })
    }

    fn endings(&self) -> &HashMap<PathBuf, (PathBuf, usize)> {
        self.endings.get_or_init(|| {
            let names = HashSet::<&OsStr>::from_iter(
                self.paths.keys().filter_map(|path| path.rsplit(SEPARATORS).next()).map(OsStr::new),
            );
            let walks = self.folders.iter().flat_map(|folder| {
                let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
                walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name()))
            });
            let named =
                walks.flatten().take(MOST_ENTRIES).filter(|it| names.contains(it.file_name()));
            let mut endings = HashMap::new();
            for file in HashSet::<_>::from_iter(named.map(|entry| entry.into_path())) {
                let mut parts = file.iter();
                while parts.next().is_some() {
                    endings.entry(parts.as_path().to_owned()).or_insert((file.clone(), 0)).1 += 1;
                }
            }
            endings
        })
    }

    fn find(&self, path: &str) -> Result<(PathBuf, Match), String> {
        let direct = self.by_ending(path);
        let relative = PathBuf::from_iter(path.split(SEPARATORS).filter(|part| *part != "."));
        // Some profilers name a library's file from the library's own folder.
        let by_depth = if relative.iter().nth(1).is_some() { Match::Sure } else { Match::Likely };
        match &direct {
            Some((_, file)) if Path::new(path) == file => return Ok((file.clone(), Match::Sure)),
            Some(("" | "/" | "./", file)) => return Ok((file.clone(), by_depth)),
            _ => {}
        }
        // A relative path may begin further down, as a Java package does in `src/main/java`.
        match (!is_absolute(path)).then(|| self.endings().get(&relative)).flatten() {
            Some((only, 1)) => return Ok((only.clone(), by_depth)),
            Some((_, all)) => {
                return Err(format!("{all} files in the source folder end in that path"));
            }
            None => {}
        }
        let ((root, file), roots) = (direct.ok_or(ABSENT)?, self.roots());
        if roots.best_claims.get(&file).is_some_and(|best| *best > roots.claim(root)) {
            return Err(ABSENT.into());
        }
        let (found, listed) = roots.counts.get(root).copied().unwrap_or((1, 1));
        let in_folder = |count| Path::new(&path[root.len()..]).iter().count() > count;
        let same_parent = file.parent().and_then(Path::file_name)
            == path.rsplit(SEPARATORS).nth(1).map(OsStr::new);
        Ok(match is_library(root) {
            // The project may have been installed as a package.
            true if in_folder(1) || same_parent => (file, Match::Doubtful),
            true => return Err(ABSENT.into()),
            false if 2 * found < listed => (file, Match::Doubtful),
            false if found > 1 || same_parent => (file, Match::Sure),
            false if roots.counts.len() == 1 => (file, Match::Likely),
            false => (file, Match::Doubtful),
        })
    }

    /// Whether the folders hold the file, as far as its path tells.
    pub(crate) fn holds(&self, path: &str) -> bool {
        self.has_folders() && matches!(self.find(path), Ok((_, Match::Sure | Match::Likely)))
    }

    /// Whether `text` has enough of the functions that the profiles place in `path`.
    fn confirms(&self, path: &str, text: &str, found: Match) -> bool {
        let Some(names) = self.paths.get(path).filter(|names| !names.is_empty()) else {
            return true;
        };
        let defined = OnceCell::<HashSet<&str>>::new();
        let is_defined = |name: &&&str| {
            words(name).any(|word| defined.get_or_init(|| words(text).collect()).contains(word))
        };
        let spelled = || names.iter().filter(|name| is_spelled_in_source(name));
        match found {
            Match::Sure => true,
            Match::Likely => spelled().next().is_none() || spelled().any(|name| is_defined(&name)),
            Match::Doubtful => 2 * spelled().filter(is_defined).count() > spelled().count(),
        }
    }

    /// A covered file's path with its root, if the folders hold some of that root too.
    pub(crate) fn under_root(&self, file: &FileCoverage) -> String {
        let rooted = file.roots().map(|root| format!("{root}/{}", file.path()));
        let found = rooted.filter_map(|path| {
            let length = path.len() - self.by_ending(&path)?.0.len();
            (length > file.path().len()).then_some((length, path))
        });
        found.max().map_or_else(|| file.path().to_owned(), |(_, path)| path)
    }

    /// The text of the file that `path` stands for, or the reason why there is none.
    pub(crate) fn read(&self, path: &str, most_bytes: u64) -> Result<Text, String> {
        if !self.has_folders() {
            return Err("no --source folder was given".into());
        }
        let failed = |error: io::Error| error.kind().to_string();
        let (named, found) = self.find(path)?;
        // A symbolic link must not lead outside the folders, or to a hidden file.
        let file = named.canonicalize().map_err(failed)?;
        let inside = |file: &Path| {
            let below = self.folders.iter().filter_map(|folder| file.strip_prefix(folder).ok());
            below.map(|below| below.iter().any(is_hidden)).min()
        };
        let size = match file.metadata().map_err(failed)? {
            _ if inside(&file).is_none() => return Err("it is outside the source folder".into()),
            _ if [&file, &named].iter().any(|it| inside(it) == Some(true)) => {
                return Err("it is a hidden file".into());
            }
            found if !found.is_file() => return Err("it is not a plain file".into()),
            found if found.len() > most_bytes => {
                return Err("it would make the report too large".into());
            }
            found => found.len(),
        };
        let (opened, mut bytes) = (std::fs::File::open(&file).map_err(failed)?, Vec::new());
        let mut decoder = DecodeReaderBytesBuilder::new();
        let mut decoded = decoder.utf8_passthru(true).strip_bom(true).build(opened.take(size));
        decoded.read_to_end(&mut bytes).map_err(failed)?;
        let text = String::from_utf8_lossy(&bytes);
        if !self.confirms(path, &text, found) {
            return Err("the file of that name in the source folder is another one".into());
        }
        let lines = text.lines().map(str::to_owned).collect();
        Ok(Text { file, bytes: size, lines })
    }
}

impl Roots<'_> {
    /// Where several paths end in one file, it belongs to that with the strongest prefix.
    fn claim(&self, root: &str) -> (bool, usize) {
        (root.is_empty(), self.counts.get(root).map_or(0, |counts| counts.0))
    }
}
