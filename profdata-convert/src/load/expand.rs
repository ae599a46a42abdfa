//! From command-line arguments to files: folders, lists and links.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hashbrown::HashMap;
use walkdir::{DirEntry, WalkDir};

use super::Source;
use super::open::decode;
use crate::Error;
use crate::formats::firefox::SYMBOLS_SUFFIX;

/// A file, and how an argument led to it.
struct Reached {
    source: Source,
    /// The folder argument under which it was found.
    folder: Option<Rc<Path>>,
}

impl Source {
    /// What a command-line argument stands for: `-` is standard input; a folder is the files
    /// under it in order of name, except hidden ones; `@list` is the files and folders on the
    /// lines of the file `list`; anything else is a file.
    ///
    /// # Errors
    /// [`Error::Read`] if a list cannot be read, and [`Error::NoFiles`] if a list or folder is empty.
    pub fn expand(argument: impl AsRef<Path>) -> Result<Vec<Source>, Error> {
        Source::expand_all([argument])
    }

    /// Like [`Source::expand`], for several arguments. A file that is reached in two ways, as
    /// through a link, is one input. One that is named twice in the same way is two.
    ///
    /// # Errors
    /// As for [`Source::expand`].
    pub fn expand_all(
        arguments: impl IntoIterator<Item: AsRef<Path>>,
    ) -> Result<Vec<Source>, Error> {
        let mut reached = Vec::new();
        for argument in arguments {
            let (argument, before) = (argument.as_ref(), reached.len());
            match Source::list_named_by(argument) {
                Some(list) => {
                    let mut text = String::new();
                    let read = list.open().and_then(|file| decode(file).read_to_string(&mut text));
                    read.map_err(|cause| Error::Read { input: list.name().to_owned(), cause })?;
                    let lines = text.split(['\n', '\r']).map(str::trim);
                    for line in lines.filter(|line| !line.is_empty()) {
                        add_files(Path::new(line), &mut reached);
                    }
                }
                None if argument == Path::new("-") => {
                    reached.push(Reached { source: Source::stdin(), folder: None });
                }
                None => add_files(argument, &mut reached),
            }
            if reached.len() == before {
                return Err(Error::NoFiles { input: argument.to_string_lossy().into_owned() });
            }
        }
        Ok(without_aliases(reached))
    }

    /// The list that an argument of the form `@list` names.
    pub fn list_named_by(argument: &Path) -> Option<Source> {
        let list = argument.to_str()?.strip_prefix('@').filter(|_| !argument.exists())?;
        Some(if list == "-" { Source::stdin() } else { Source::file(list) })
    }
}

fn add_files(path: &Path, reached: &mut Vec<Reached>) {
    let kind = path.symlink_metadata().map(|found| found.file_type()).ok();
    let is_link = kind.is_some_and(|kind| kind.is_symlink());
    if !(kind.is_some_and(|kind| kind.is_dir()) || (is_link && path.is_dir())) {
        return reached.push(Reached { source: Source::file(path).linked(is_link), folder: None });
    }
    let folder = Rc::<Path>::from(path);
    let mut add = |source: Source, is_link| {
        reached
            .push(Reached { source: source.found().linked(is_link), folder: Some(folder.clone()) });
    };
    // Within a folder this is the order of the names, and no path is parsed to find them.
    let by_name = |a: &DirEntry, b: &DirEntry| a.path().as_os_str().cmp(b.path().as_os_str());
    let walk = WalkDir::new(path).follow_links(true).sort_by(by_name).into_iter();
    let is_hidden = |name: &OsStr| name.as_encoded_bytes().starts_with(b".");
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name())) {
        match entry {
            // samply's symbols are read with the profile that they are beside.
            Ok(entry)
                if entry.file_name().as_encoded_bytes().ends_with(SYMBOLS_SUFFIX.as_bytes()) => {}
            Ok(entry) if entry.file_type().is_file() => {
                add(Source::file(entry.path()), entry.path_is_symlink());
            }
            Ok(_) => {}
            Err(error) => {
                let file = error.path().unwrap_or(path);
                // The walk fails on a dangling link before its name is filtered.
                if error.depth() == 0 || !is_hidden(file.file_name().unwrap_or_default()) {
                    let looped = || io::Error::other("it links to a folder that holds it");
                    let cause =
                        error.io_error().map(|it| io::Error::new(it.kind(), it.to_string()));
                    add(Source::unlisted(file, &cause.unwrap_or_else(looped)), false);
                }
            }
        }
    }
}

/// A file by the number of its real folder, and its name there.
type RealFile<'a> = (usize, Cow<'a, OsStr>);

/// Resolving a path takes a system call for each of its parts, so folders are resolved once.
#[derive(Default)]
struct Folders<'a> {
    /// With whether the spelling passes a link.
    by_spelling: HashMap<&'a OsStr, Option<(usize, bool)>>,
    numbers: HashMap<PathBuf, usize>,
}

impl<'a> Folders<'a> {
    /// With whether the way to it passes a link.
    fn resolve(&mut self, source: &'a Source) -> Option<(RealFile<'a>, bool)> {
        let Folders { by_spelling, numbers } = self;
        let mut number = |real: PathBuf| {
            let next = numbers.len();
            *numbers.entry(real).or_insert(next)
        };
        let path = source.path()?;
        if source.may_be_link {
            let real = path.canonicalize().ok().filter(|file| file.is_file())?;
            let name = real.file_name()?.to_owned().into();
            return Some(((number(real.parent()?.to_owned()), name), true));
        }
        let folder = by_spelling.entry(path.parent()?.as_os_str()).or_insert_with_key(|folder| {
            let spelled = std::path::absolute(Path::new(".").join(folder)).ok()?;
            let real = spelled.canonicalize().ok()?;
            let passes_link = real != spelled;
            Some((number(real), passes_link))
        });
        let (folder, passes_link) = (*folder)?;
        Some(((folder, path.file_name()?.into()), passes_link))
    }
}

/// Keeps one way to each file: the first that passes no link, or else the first.
fn without_aliases(reached: Vec<Reached>) -> Vec<Source> {
    let mut folders = Folders::default();
    let resolved = Vec::from_iter(reached.iter().map(|each| folders.resolve(&each.source)));
    let mut chosen = HashMap::with_capacity(resolved.len());
    for (at, (file, passes_link)) in
        (0..).zip(&resolved).filter_map(|(at, it)| Some((at, it.as_ref()?)))
    {
        let best: &mut (bool, usize) = chosen.entry(file).or_insert((*passes_link, at));
        *best = (*passes_link, at).min(*best);
    }
    let way = |each: &Reached| {
        [each.source.path(), each.folder.as_deref()].map(|path| std::path::absolute(path?).ok())
    };
    let is_kept = Vec::from_iter((0..reached.len()).map(|at| {
        let Some((file, _)) = &resolved[at] else { return true };
        let (_, best) = chosen[&file];
        best == at || way(&reached[best]) == way(&reached[at])
    }));
    drop(chosen);
    drop((resolved, folders));
    let kept = reached.into_iter().zip(is_kept).filter_map(|(each, is)| is.then_some(each.source));
    let mut sources = Vec::from_iter(kept);
    sources.shrink_to_fit();
    sources
}
