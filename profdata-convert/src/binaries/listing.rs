//! The binaries among the files and folders that the user named.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::Object;
use walkdir::{DirEntry, WalkDir};

use super::Binaries;

/// What a build leaves in great numbers, and is not opened.
const NO_BINARIES: [&str; 12] =
    ["o", "obj", "a", "lib", "rlib", "rmeta", "d", "bin", "json", "dwo", "profraw", "timestamp"];

#[derive(Debug)]
pub struct Listed {
    pub path: PathBuf,
    /// Empty if it has none.
    pub build_id: Vec<u8>,
    #[cfg(feature = "llvm")]
    pub has_coverage: bool,
}

/// A regular file's bytes. Binaries are large, and little of each is read.
#[allow(unsafe_code)]
pub fn map(path: &Path) -> io::Result<Mmap> {
    // Opening a pipe would wait for its writer.
    if !path.metadata()?.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"));
    }
    // SAFETY: the file must not change while it is mapped. Linkers and package managers replace a
    // binary with a new file, since the system maps running programs in the same way.
    unsafe { Mmap::map(&File::open(path)?) }
}

impl Binaries {
    #[cfg(feature = "llvm")]
    pub fn are_named(&self) -> bool {
        !self.named.is_empty()
    }

    pub fn listed(&self) -> &[Listed] {
        self.listed.get_or_init(|| {
            let walk = |path| WalkDir::new(path).follow_links(true).sort_by_file_name();
            let entries = self.named.iter().flat_map(walk).flatten();
            entries.filter(may_be_binary).filter_map(|it| describe(it.into_path())).collect()
        })
    }
}

fn may_be_binary(entry: &DirEntry) -> bool {
    let ending = entry.path().extension().and_then(|it| it.to_str()).unwrap_or_default();
    entry.file_type().is_file() && (entry.depth() == 0 || !NO_BINARIES.contains(&ending))
}

fn describe(path: PathBuf) -> Option<Listed> {
    let bytes = map(&path).ok()?;
    let file = object::File::parse(&*bytes).ok()?;
    // LLVM's profiles name a Windows program by the GUID of its debug information.
    let guid = || Some(file.pdb_info().ok()??.guid().to_vec());
    Some(Listed {
        build_id: file.build_id().ok()?.map(<[u8]>::to_vec).or_else(guid).unwrap_or_default(),
        #[cfg(feature = "llvm")]
        has_coverage: ["__llvm_covmap", ".lcovmap"].into_iter().any(|name| {
            use object::ObjectSection;
            file.section_by_name(name).and_then(|it| it.file_range()).is_some()
        }),
        path,
    })
}
