//! The languages that coverage is gated in, and their conventions for tests.

use profdata_core::raw::SEPARATORS;

pub(crate) const JVM: &str = "JVM";
pub(crate) const GO: &str = "Go";

#[derive(Clone, Copy)]
pub(crate) struct Language {
    /// Shared by the languages that one producer measures.
    pub(super) family: &'static str,
    extensions: &'static str,
    pub(super) line_comments: &'static [&'static str],
    pub(super) block_comment: Option<[&'static str; 2]>,
    /// The delimiters of the strings that may span lines, and whether they have escapes.
    pub(super) long_strings: &'static [(&'static str, &'static str, bool)],
    /// Whether `'` begins a string, and not a character or a lifetime.
    pub(super) has_single_quotes: bool,
    /// Whether braces hold statements, and not only data.
    pub(super) has_blocks: bool,
    /// Whether definitions outside functions run, too.
    pub(super) is_script: bool,
}

const TRIPLE: (&str, &str, bool) = ("\"\"\"", "\"\"\"", true);
const C: Language = Language {
    family: "C or C++",
    extensions: "c h cc cpp cxx hh hpp hxx m mm",
    line_comments: &["//"],
    block_comment: Some(["/*", "*/"]),
    long_strings: &[("R\"(", ")\"", false)],
    has_single_quotes: false,
    has_blocks: true,
    is_script: false,
};
const JAVASCRIPT: Language = Language {
    family: "JavaScript or TypeScript",
    extensions: "js jsx mjs cjs ts tsx mts cts",
    long_strings: &[("`", "`", true)],
    has_single_quotes: true,
    is_script: true,
    ..C
};
const PYTHON: Language = Language {
    family: "Python",
    extensions: "py",
    line_comments: &["#"],
    block_comment: None,
    long_strings: &[TRIPLE, ("'''", "'''", true)],
    has_blocks: false,
    ..JAVASCRIPT
};
const RUST_STRINGS: [(&str, &str, bool); 4] =
    [("r##\"", "\"##", false), ("r#\"", "\"#", false), ("r\"", "\"", false), ("\"", "\"", true)];
const KNOWN: [Language; 12] = [
    C,
    JAVASCRIPT,
    PYTHON,
    Language { family: "Rust", extensions: "rs", long_strings: &RUST_STRINGS, ..C },
    Language { family: GO, extensions: "go", long_strings: &[("`", "`", false)], ..C },
    Language { family: JVM, extensions: "java kt scala groovy", long_strings: &[TRIPLE], ..C },
    Language { family: "C#", extensions: "cs", long_strings: &[TRIPLE], ..C },
    Language { family: "Swift", extensions: "swift", long_strings: &[TRIPLE], ..C },
    Language { family: "Dart", extensions: "dart", has_single_quotes: true, ..C },
    Language { family: "PHP", extensions: "php", line_comments: &["//", "#"], ..JAVASCRIPT },
    Language { family: "Ruby", extensions: "rb", long_strings: &[], ..PYTHON },
    Language {
        family: "Lua",
        extensions: "lua",
        line_comments: &["--"],
        block_comment: Some(["--[[", "]]"]),
        long_strings: &[("[[", "]]", false)],
        ..PYTHON
    },
];

fn stem_and_extension(path: &str) -> (&str, &str) {
    let name = path.rsplit(SEPARATORS).next().unwrap_or(path);
    name.rsplit_once('.').unwrap_or((name, ""))
}

impl Language {
    /// For a file that some report measures, in a language that is not known.
    pub(crate) const OTHER: Language =
        Language { family: "", line_comments: &["//", "#"], long_strings: &[], ..PYTHON };

    pub(crate) fn of(path: &str) -> Option<&'static Language> {
        let extension = stem_and_extension(path).1;
        KNOWN
            .iter()
            .find(|it| it.extensions.split(' ').any(|it| it.eq_ignore_ascii_case(extension)))
    }
}

/// The name of a file's family of languages, or else its extension.
pub(crate) fn family(path: &str) -> &str {
    Language::of(path).map_or(stem_and_extension(path).1, |language| language.family)
}

fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit(SEPARATORS).skip(1)
}

/// Whether a path from the project's root is a test's, by its language's conventions.
pub(crate) fn is_test(path: &str) -> bool {
    let (stem, extension) = stem_and_extension(path);
    let is_in = |names: &[&str]| folders(path).any(|it| names.contains(&&*it.to_lowercase()));
    match family(path) {
        GO => stem.ends_with("_test") || is_in(&["testdata"]),
        // Below the source set, folders are packages, which may have any name.
        JVM => match path.split('/').skip_while(|it| *it != "src").nth(1) {
            Some(set) => set.starts_with("test") || set.ends_with("Test") || set == "it",
            None => path.split('/').take(2).any(|it| matches!(it, "test" | "tests")),
        },
        _ => {
            let endings = ["_test", "_tests", "_unittest", "-test", ".test", ".spec", "_spec"];
            is_in(&["test", "tests", "__tests__", "__mocks__", "testdata", "e2e"])
                || endings
                    .iter()
                    .any(|it| stem.ends_with(it) && (*it != "_spec" || extension == "rb"))
                || stem.starts_with("test_")
                || matches!(stem, "test" | "tests" | "conftest")
                || extension == "rb" && is_in(&["spec"])
                || folders(path).any(|it| it.ends_with(".Tests"))
        }
    }
}

/// Whether a file is one that no test is expected to run: a build script, a tool's settings, type
/// declarations, an example or a benchmark. Most are so only at the top of a package.
pub(crate) fn is_support(path: &str, is_package: impl Fn(&str) -> bool) -> bool {
    let mut starts = [0].into_iter().chain(path.match_indices('/').map(|(at, _)| at + 1));
    let is_apart = |name: &str| {
        matches!(name, "benches" | "benchmarks" | "docs" | "examples")
            || matches!(name, "setup.py" | "noxfile.py" | "build.rs")
            || stem_and_extension(name).0.ends_with(".config")
    };
    stem_and_extension(path).0.ends_with(".d")
        || starts.any(|at| {
            let name = path[at..].split('/').next().unwrap_or_default();
            name.starts_with('.') || is_apart(name) && (at == 0 || is_package(&path[..at - 1]))
        })
}
