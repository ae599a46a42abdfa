//! Finds the very file that a profiled process had mapped, and the files with its debug information.

use std::env;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use hashbrown::HashMap;
use memmap2::{Mmap, MmapMut};
use object::Object;

use super::{Binaries, Binary, SymbolTable, map};
use crate::formats::bytes::hex;

const SYSTEM_DEBUG_FOLDER: &str = "/usr/lib/debug";

/// What an input says of a binary.
pub struct Wanted<'a> {
    pub path: &'a str,
    /// In hexadecimal, or empty.
    pub build_id: &'a str,
    /// 0 if it is unknown.
    pub inode: u64,
    /// When the input was written.
    pub recorded: SystemTime,
}

type Once<K, V> = Mutex<HashMap<K, Arc<OnceLock<V>>>>;

#[derive(Debug, Default)]
pub struct Opened {
    /// By the path that was found, and the build id.
    binaries: Once<(PathBuf, String), Option<Arc<Binary>>>,
    kernels: Once<PathBuf, Option<Arc<SymbolTable>>>,
}

/// Other threads wait only for the key that they need.
fn once<K: Eq + std::hash::Hash, V: Clone>(
    all: &Once<K, V>,
    key: K,
    make: impl FnOnce() -> V,
) -> V {
    let cell = all.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
    cell.get_or_init(make).clone()
}

impl Binaries {
    /// The error says why no file can be trusted to be the one.
    pub fn find(&self, wanted: &Wanted) -> Result<Arc<Binary>, &'static str> {
        // Any other path would be relative to an unknown folder, or name a host.
        let is_local = wanted.path.starts_with('/') && !wanted.path[1..].starts_with(['/', '\\']);
        let own = Some(Path::new(wanted.path)).filter(|path| is_local && path.is_file());
        let id = wanted.build_id.to_ascii_lowercase();
        if !id.is_empty() {
            let open = || self.open(own.into_iter().map(Path::to_owned).collect(), &id);
            let found = once(&self.opened.binaries, (wanted.path.into(), id.clone()), open);
            return found.ok_or(if own.is_some() { "has another build id" } else { "is not here" });
        }
        let name = wanted.path.rsplit(['/', '\\']).next().map(std::ffi::OsStr::new);
        let named = Vec::from_iter(self.listed().iter().filter(|it| it.path.file_name() == name));
        let path = match (own, named.first()) {
            (Some(own), _) if is_unchanged(own, wanted) => own,
            (_, Some(first)) if named.iter().all(|it| it.build_id == first.build_id) => &first.path,
            (_, Some(_)) => {
                return Err("has no recorded build id, and several files have its name");
            }
            (Some(_), None) => return Err("has no recorded build id, and may have changed"),
            (None, None) => return Err("is not here"),
        };
        let open = || self.open(vec![path.to_owned()], &build_id(&map(path).ok()?)?);
        once(&self.opened.binaries, (path.to_owned(), id), open).ok_or("is no binary that is known")
    }

    /// The binary with this build id, from `paths` and wherever else such files are kept.
    fn open(&self, mut paths: Vec<PathBuf>, id: &str) -> Option<Arc<Binary>> {
        let linked = paths.first().map(|path| debug_links(path)).unwrap_or_default();
        paths.extend(linked);
        let mut files = self.with_id(paths, id);
        // dwz moves what several debug files share into one more.
        let shared = files.iter().find_map(|(path, bytes)| {
            let (name, id) = object::File::parse(&**bytes).ok()?.gnu_debugaltlink().ok()??;
            let beside = path.canonicalize().ok()?.with_file_name(str::from_utf8(name).ok()?);
            self.with_id(vec![beside], &hex(id)).into_iter().next()
        });
        Binary::new(files.drain(..).map(|it| it.1).collect(), shared.map(|it| it.1)).map(Arc::new)
    }

    fn with_id(&self, mut paths: Vec<PathBuf>, id: &str) -> Vec<(PathBuf, Mmap)> {
        if let Some(entry) = entry_of(id) {
            let named = self.listed().iter().filter(|it| hex(&it.build_id) == id);
            paths.extend(named.map(|it| it.path.clone()));
            let cached = perf_cache().map(|cache| cache.join(&entry));
            paths.extend(
                cached.iter().flat_map(|it| ["elf", "vdso", "debug"].map(|name| it.join(name))),
            );
            paths.push(Path::new(SYSTEM_DEBUG_FOLDER).join(entry + ".debug"));
        }
        let files = paths.into_iter().filter_map(|path| map(&path).ok().map(|bytes| (path, bytes)));
        let files = files.chain(running_vdso().map(|bytes| (PathBuf::new(), bytes)));
        files.filter(|(_, bytes)| build_id(bytes).is_some_and(|own| own == id)).collect()
    }

    /// The kernel's symbols as it listed them, and whether that list is of the running kernel.
    /// Without a build id it can only be that.
    pub fn kernel(&self, id: &str) -> Option<(Arc<SymbolTable>, bool)> {
        let notes = std::fs::read("/sys/kernel/notes").unwrap_or_default();
        let is_ours = id.is_empty() || hex(&notes).contains(id);
        let cached = || Some(perf_cache()?.join(entry_of(id)?).join("kallsyms"));
        let path = if is_ours { "/proc/kallsyms".into() } else { cached()? };
        let read = || SymbolTable::of_kernel(&std::fs::read(&path).ok()?).map(Arc::new);
        Some((once(&self.opened.kernels, path.clone(), read)?, is_ours))
    }
}

/// The library that the running kernel maps into every process, and which is no file.
fn running_vdso() -> Option<Mmap> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    let (start, end) =
        maps.lines().find(|it| it.ends_with("[vdso]"))?.split(' ').next()?.split_once('-')?;
    let (start, end) = (u64::from_str_radix(start, 16).ok()?, u64::from_str_radix(end, 16).ok()?);
    let (mut memory, mut copy) =
        (File::open("/proc/self/mem").ok()?, MmapMut::map_anon((end - start) as usize).ok()?);
    memory.seek(SeekFrom::Start(start)).and_then(|_| memory.read_exact(&mut copy)).ok()?;
    copy.make_read_only().ok()
}

/// Whether the running kernel is of this release.
pub fn is_running(release: &[u8]) -> bool {
    std::fs::read("/proc/sys/kernel/osrelease").is_ok_and(|own| own.trim_ascii() == release)
}

pub fn vdso_build_id() -> Option<String> {
    build_id(&running_vdso()?)
}

/// Empty if it has none, and `None` if it is no binary.
fn build_id(bytes: &[u8]) -> Option<String> {
    Some(hex(object::File::parse(bytes).ok()?.build_id().ok()?.unwrap_or_default()))
}

/// Where a folder of debug files keeps those of a build id.
fn entry_of(id: &str) -> Option<String> {
    let is_id = id.len() > 2 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_id.then(|| format!(".build-id/{}/{}", &id[..2], &id[2..]))
}

fn perf_cache() -> Option<PathBuf> {
    let default = || Some(env::home_dir()?.join(".debug"));
    env::var_os("PERF_BUILDID_DIR").map(PathBuf::from).or_else(default)
}

/// A file system may give a rebuilt file its old inode, so its age counts too.
fn is_unchanged(path: &Path, wanted: &Wanted) -> bool {
    let Ok(file) = path.metadata() else { return false };
    #[cfg(unix)]
    let inode = Some(std::os::unix::fs::MetadataExt::ino(&file));
    #[cfg(not(unix))]
    let inode = None;
    inode == Some(wanted.inode) && file.modified().is_ok_and(|time| time <= wanted.recorded)
}

/// Where the debug file that a binary names may be. A build id, or else a checksum, vouches for it.
fn debug_links(path: &Path) -> Vec<PathBuf> {
    let find = || {
        let bytes = map(path).ok()?;
        let file = object::File::parse(&*bytes).ok()?;
        let (name, checksum) = file.gnu_debuglink().ok()??;
        let (name, folder) = (str::from_utf8(name).ok()?, path.parent()?);
        let system =
            Path::new(SYSTEM_DEBUG_FOLDER).join(folder.strip_prefix("/").unwrap_or(folder));
        let has_id = file.build_id().ok()?.is_some();
        let is_sound = |path: &PathBuf| {
            let mut crc = flate2::Crc::new();
            has_id || map(path).map(|bytes| crc.update(&bytes)).is_ok() && crc.sum() == checksum
        };
        let places = [folder.to_owned(), folder.join(".debug"), system];
        Some(places.map(|place| place.join(name)).into_iter().filter(is_sound).collect())
    };
    find().unwrap_or_default()
}
