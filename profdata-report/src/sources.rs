//! Finds a profile's source files by the end of their paths, only ever under the given folders.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use hashbrown::HashMap;
use profdata_core::raw::SEPARATORS;
use profdata_core::{FileCoverage, Mode, ProfileData};
use walkdir::WalkDir;

use crate::Error;
use crate::group::ends_with_path;

/// A search of the folders ends after this many entries.
const MOST_ENTRIES: usize = 500_000;
/// Only this many last parts of a path are tried.
const MOST_PARTS: usize = 64;

pub struct Sources<'a> {
    folders: Vec<PathBuf>,
    /// The profiles' paths, by file name.
    paths: HashMap<&'a str, Vec<&'a str>>,
    /// The folders' files by name, listed only if a path is not found directly.
    listing: OnceCell<HashMap<OsString, Vec<PathBuf>>>,
    /// For each path prefix, how many of the profiles' paths are found in the folders once it is
    /// stripped.
    roots: OnceCell<HashMap<&'a str, usize>>,
}

pub struct Text {
    pub file: PathBuf,
    pub bytes: u64,
    pub lines: Vec<String>,
}

fn file_name(path: &str) -> &str {
    path.rsplit(SEPARATORS).next().unwrap_or_default()
}

fn paths_of(profile: &ProfileData) -> Vec<&str> {
    if let Some(coverage) = profile.as_coverage() {
        return coverage.files().map(|file| file.path()).collect();
    }
    let keys = &*profile.raw().keys;
    let statements = keys.rows.table.iter().filter(|_| profile.mode() == Mode::Statement);
    let ids = keys.frames.iter().map(|frame| frame.file).chain(statements.map(|key| key[0]));
    let mut ids = Vec::from_iter(ids);
    ids.dedup();
    ids.sort_unstable();
    ids.dedup();
    ids.into_iter().map(|id| &keys.strings[id]).collect()
}

impl<'a> Sources<'a> {
    pub fn new(folders: &[PathBuf], profiles: &[&'a ProfileData]) -> Result<Sources<'a>, Error> {
        let resolve = |path: &PathBuf| {
            let resolved = path.read_dir().and_then(|_| path.canonicalize());
            resolved.map_err(|cause| Error::SourceFolder { path: path.clone(), cause })
        };
        let mut paths: HashMap<&str, Vec<&str>> = HashMap::new();
        for path in profiles.iter().filter(|_| !folders.is_empty()).flat_map(|it| paths_of(it)) {
            paths.entry(file_name(path)).or_default().push(path);
        }
        let folders = folders.iter().map(resolve).collect::<Result<_, _>>()?;
        Ok(Sources { folders, paths, listing: OnceCell::new(), roots: OnceCell::new() })
    }

    pub fn has_folders(&self) -> bool {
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

    /// Whether another of the profiles' paths has a better claim to the file: a library's
    /// `util.py` must not be shown with the text of the project's.
    fn is_taken(&self, path: &str, root: &str, file: &Path) -> bool {
        let others = self.paths.get(file_name(path)).into_iter().flatten();
        let rivals = others.filter(|other| **other != path).filter_map(|it| self.by_ending(it));
        let votes = |root: &str| {
            let roots = self.roots.get_or_init(|| {
                let mut roots = HashMap::new();
                for (root, _) in self.paths.values().flatten().filter_map(|it| self.by_ending(it)) {
                    *roots.entry(root).or_default() += 1;
                }
                roots
            });
            (root.is_empty(), roots.get(root).copied())
        };
        rivals.filter(|rival| rival.1 == file).any(|rival| votes(rival.0) > votes(root))
    }

    fn find(&self, path: &str) -> Result<PathBuf, String> {
        const ABSENT: &str = "it is not in the source folder";
        let direct = self.by_ending(path);
        if let Some(("" | "/" | "./", file)) = &direct {
            return Ok(file.clone());
        }
        let listing = || {
            let walks = self.folders.iter().flat_map(|folder| {
                let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
                let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
                walk.filter_entry(move |entry| entry.depth() == 0 || !is_hidden(entry.file_name()))
            });
            let mut by_name: HashMap<OsString, Vec<PathBuf>> = HashMap::new();
            for entry in walks.flatten().take(MOST_ENTRIES) {
                by_name.entry(entry.file_name().into()).or_default().push(entry.into_path());
            }
            by_name
        };
        // A relative path may begin further down, as a Java package does in `src/main/java`.
        let mut below = Vec::new();
        if !path.starts_with(SEPARATORS) {
            let named = self.listing.get_or_init(listing).get(&OsString::from(file_name(path)));
            let is_it = |file: &&PathBuf| ends_with_path(&file.to_string_lossy(), path);
            below.extend(named.into_iter().flatten().filter(is_it));
            below.sort_unstable();
            below.dedup();
        }
        match (&below[..], direct) {
            ([only], _) => Ok(only.to_path_buf()),
            ([_, _, ..], _) => {
                Err(format!("{} files in the source folder end in that path", below.len()))
            }
            ([], Some((root, file))) if !self.is_taken(path, root, &file) => Ok(file),
            ([], _) => Err(ABSENT.into()),
        }
    }

    /// A covered file's path with its root, if the folders hold some of that root too.
    pub fn under_root(&self, file: &FileCoverage) -> String {
        let rooted = file.roots().map(|root| format!("{root}/{}", file.path()));
        let found = rooted.filter_map(|path| {
            let length = path.len() - self.by_ending(&path)?.0.len();
            (length > file.path().len()).then_some((length, path))
        });
        found.max().map_or_else(|| file.path().to_owned(), |(_, path)| path)
    }

    /// The text of the file that `path` stands for, or the reason why there is none.
    pub fn read(&self, path: &str, most_bytes: u64) -> Result<Text, String> {
        if !self.has_folders() {
            return Err("no --source folder was given".into());
        }
        let failed = |error: io::Error| error.kind().to_string();
        // Canonicalize first, so that a symbolic link cannot lead outside the folders.
        let file = self.find(path)?.canonicalize().map_err(failed)?;
        let size = match file.metadata().map_err(failed)? {
            _ if !self.folders.iter().any(|folder| file.starts_with(folder)) => {
                return Err("it is outside the source folder".into());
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
        let lines = text.lines().map(str::to_owned).collect();
        Ok(Text { file, bytes: size, lines })
    }
}
