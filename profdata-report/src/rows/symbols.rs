//! What a function's name and place say about it.

use profdata_core::Frame;
use profdata_core::raw::SEPARATORS;

/// What GCC and LLVM append to a clone or a part of a function.
const CLONE_SUFFIXES: [&str; 8] =
    ["isra", "part", "constprop", "cold", "lto_priv", "localalias", "llvm", "__uniq"];
/// Go numbers these in source order, so one more closure renames those after it.
const GO_CLOSURES: [&str; 3] = [".func", ".gowrap", ".deferwrap"];

const RUNTIME_NAMES: [&str; 22] = [
    "runtime.",
    "runtime/",
    "internal/",
    "<built-in ",
    "<method ",
    "RegExp: ",
    "(garbage collector)",
    "(program)",
    "Builtins_",
    "v8::",
    "php::",
    "java.",
    "java/",
    "jdk.",
    "jdk/",
    "sun.",
    "core::",
    "alloc::",
    "std::",
    "<core::",
    "<alloc::",
    "<std::",
];
/// Python runs each as a function, though it is an expression of its caller.
const COMPREHENSIONS: [&str; 4] = ["<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>"];
const RUNTIME_FILES: [&str; 3] = ["node:", "<frozen ", "[C]"];
const RUNTIME_MODULES: [&str; 12] = [
    "libc.",
    "libc-",
    "libm.",
    "libm-",
    "libc++",
    "libstdc++",
    "libgcc",
    "libpthread",
    "libsystem_",
    "ld-",
    "[kernel",
    "[vdso]",
];

fn without_number(name: &str) -> &str {
    name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.')
}

/// The part of a name that every build agrees on. A closure loses its number only if its start line
/// tells it from the others.
pub(super) fn stem(name: &str, has_start_line: bool) -> &str {
    let unnumbered = without_number(name);
    if has_start_line && GO_CLOSURES.iter().any(|kind| unnumbered.ends_with(kind)) {
        return unnumbered;
    }
    let mut name = name;
    loop {
        // A method may be called `part`, but only a clone has a number after that.
        let is_clone = |(stem, suffix): &(&str, &str)| {
            let is_numbered = name[stem.len() + 1 + suffix.len()..].starts_with('.');
            CLONE_SUFFIXES.contains(suffix) && (is_numbered || *suffix == "cold")
        };
        match without_number(name).rsplit_once('.').filter(is_clone) {
            Some((stem, _)) => name = stem,
            None => return name,
        }
    }
}

/// Whether a name says nothing without its place, as `(anonymous)`, `<lambda>` or an address.
pub(crate) fn is_vague(frame: &Frame) -> bool {
    let name = frame.name();
    let is_bracketed = name.starts_with(['(', '<', '[']) && name.ends_with([')', '>', ']']);
    is_bracketed || name.starts_with("0x") || name.chars().all(|letter| letter == '?')
}

/// Whether a function is part of a language's runtime, which does what its callers ask for.
pub(crate) fn is_runtime(frame: &Frame) -> bool {
    let begins = |text: &str, starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    let (file, module) = (frame.file().unwrap_or_default(), frame.module().unwrap_or_default());
    let is_pythons = ["/lib/python", "\\Lib\\"].iter().any(|folder| file.contains(folder));
    begins(frame.name(), &RUNTIME_NAMES)
        || COMPREHENSIONS.iter().any(|name| frame.name().ends_with(name))
        || begins(file, &RUNTIME_FILES)
        || is_pythons && !file.contains("-packages")
        || begins(module.rsplit(SEPARATORS).next().unwrap_or_default(), &RUNTIME_MODULES)
}

/// The package that a function is in: its file's folder, or else its module and its name's prefix.
pub(crate) fn package<'a>(frame: &Frame<'a>) -> [&'a str; 2] {
    let name = stem(frame.name(), false);
    match frame.file() {
        Some(file) => [file.rsplit_once(SEPARATORS).unwrap_or_default().0, ""],
        None => {
            [frame.module().unwrap_or_default(), name.split_once(['.', ':']).unwrap_or_default().0]
        }
    }
}
