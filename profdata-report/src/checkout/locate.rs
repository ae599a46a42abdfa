//! Names the files of coverage from the checkout's root.

use std::path::Path;

use profdata_core::raw::{Located, Locator, Reported};

use super::{Checkout, exclusions};
use crate::code::{JVM, family};
use crate::matching::{Extent, Match, parts, resolve};

/// A folder with one of these is a package, which its tools name files from.
const MANIFESTS: [&str; 8] = [
    "package.json",
    "pyproject.toml",
    "setup.py",
    "Cargo.toml",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
];
const JVM_SOURCE_ROOTS: [&str; 5] =
    ["src/main/java", "src/main/kotlin", "src/main/scala", "src/main/groovy", "src"];

impl Checkout {
    pub(crate) fn is_package(&self, folder: &str) -> bool {
        MANIFESTS.iter().any(|name| self.has(&format!("{folder}/{name}")))
    }

    /// Each Go module's path and folder, the longest path first.
    fn go_modules(&self) -> Vec<(String, &str)> {
        let mut modules = Vec::from_iter(self.files().iter().filter_map(|file| {
            let folder =
                file.strip_suffix("go.mod").filter(|it| it.is_empty() || it.ends_with('/'))?;
            let text = self.text(file)?;
            let line = text.lines().find_map(|line| line.trim().strip_prefix("module"))?;
            Some((format!("{}/", line.split_whitespace().next()?.trim_matches('"')), folder))
        }));
        modules.sort_by_key(|module| std::cmp::Reverse(module.0.len()));
        modules
    }

    /// A path from the root, if it is under that.
    fn relative<'a>(&self, path: &'a str) -> Option<&'a str> {
        self.roots().find_map(|root| Path::new(path).strip_prefix(root).ok()?.to_str())
    }

    /// The path from the root, where the path alone tells it.
    fn certain(&self, file: &Reported, modules: &[(String, &str)]) -> Option<String> {
        let in_module = modules.iter().filter(|_| file.path.ends_with(".go"));
        let mut in_module =
            in_module.filter_map(|(name, folder)| Some((*folder, file.path.strip_prefix(name)?)));
        let rooted = file.roots.iter().filter_map(|root| Some((self.relative(root)?, file.path)));
        let mut all = self
            .relative(file.path)
            .map(|path| ("", path))
            .into_iter()
            .chain(in_module.next())
            .chain(rooted);
        all.find_map(|(folder, path)| Some(parts(folder, path).join("/")).filter(|it| self.has(it)))
    }

    fn excluded(&self, path: &str) -> [Vec<std::ops::RangeInclusive<u32>>; 2] {
        let bytes = self.heeds_comments.then(|| self.bytes(path)).flatten();
        let marked = bytes.filter(|bytes| exclusions::has_marks(bytes)).unwrap_or_default();
        exclusions::excluded_lines(String::from_utf8_lossy(&marked).lines())
    }
}

impl Locator for Checkout {
    fn folders_around(&self, report: &Path) -> Vec<String> {
        let Ok(report) = report.canonicalize() else { return Vec::new() };
        let folders =
            report.strip_prefix(&self.root).into_iter().flat_map(|it| it.ancestors().skip(1));
        let folders = folders.filter_map(Path::to_str).map(|folder| parts("", folder).join("/"));
        folders.filter(|folder| self.has_folder(folder)).collect()
    }

    fn beside(&self, folders: &[String], path: &str) -> Option<String> {
        let roots: &[&str] = if family(path) == JVM { &JVM_SOURCE_ROOTS } else { &[] };
        folders.iter().find_map(|folder| {
            let mut each = ["."]
                .iter()
                .chain(roots)
                .map(|root| parts(&format!("{folder}/{root}"), path).join("/"));
            let found = each.find(|file| self.has(file))?;
            (!self.has(&parts("", path).join("/")) || self.is_package(folder)).then_some(found)
        })
    }

    fn locate(&self, files: &[Reported]) -> Vec<Located> {
        let modules = self.go_modules();
        let mut paths = Vec::from_iter(files.iter().map(|file| self.certain(file, &modules)));
        let open = Vec::from_iter((0..files.len()).filter(|&at| paths[at].is_none()));
        let reported = Vec::from_iter(open.iter().map(|&at| {
            let Reported { path, roots, modules } = &files[at];
            Reported { path, roots: roots.clone(), modules: modules.clone() }
        }));
        let own = Vec::from_iter(self.files().iter().map(String::as_str));
        let mut is_ambiguous = vec![false; files.len()];
        for (&at, found) in open.iter().zip(resolve(&reported, &own, Extent::Whole)) {
            // What is under the root and not the project's, such as generated code, keeps its place.
            let under_root = self.relative(files[at].path).map(|it| parts("", it).join("/"));
            is_ambiguous[at] = matches!(found, Match::Unsure(_));
            paths[at] = match found {
                Match::File(file, _)
                    if under_root.as_deref().is_none_or(crate::matching::is_library) =>
                {
                    Some(own[file].to_owned())
                }
                Match::Missing(path) => under_root.or(Some(path)),
                _ => under_root,
            };
        }
        Vec::from_iter(paths.into_iter().zip(files).zip(is_ambiguous).map(
            |((path, file), is_ambiguous)| {
                let is_excluded =
                    !is_ambiguous && self.settings.excludes(path.as_deref().unwrap_or(file.path));
                let own = path.as_deref().filter(|path| !is_excluded && self.has(path));
                Located {
                    is_ambiguous,
                    excluded_lines: own.map(|it| self.excluded(it)).unwrap_or_default(),
                    path,
                    is_excluded,
                }
            },
        ))
    }
}
