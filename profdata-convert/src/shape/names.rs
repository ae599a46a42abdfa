//! Readable names that are the same in every build and process.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::sync::LazyLock;

use cpp_demangle::DemangleOptions;
use regex::{Captures, Regex};

/// A short symbol can spell a name of any length. Past either bound it is left mangled.
const MAX_NAME_BYTES: usize = 16 << 10;
const MAX_NAME_EXPANSION: usize = 32;

struct Bounded {
    text: String,
    limit: usize,
}

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text.push_str(text);
        if self.text.len() > self.limit { Err(fmt::Error) } else { Ok(()) }
    }
}

/// What to find in a name, and what the match becomes.
type Rule = (Regex, fn(&Captures) -> Option<String>);

static RULES: LazyLock<[Rule; 7]> = LazyLock::new(|| {
    let rule = |pattern: &str, rewrite: fn(&Captures) -> Option<String>| {
        (Regex::new(&pattern.replace(r"\b", r"(?-u:\b)")).expect("the pattern is valid"), rewrite)
    };
    [
        // ThinLTO's suffix, bare and as GNU's and LLVM's demanglers print it.
        rule(r" \[clone \.llvm\.[0-9]+\]| \(\.llvm\.[0-9]+\)|\.llvm\.[0-9]+(_\[|\b)", first_group),
        // A symbol among decorations, as in "app`_Z1fv+0x10" or "_Z1fv_[k]".
        rule(r"\b(_?_[ZR][0-9A-Za-z_$.]+?)(_\[[0-9a-z]\]|[^0-9A-Za-z_$.]|$)", |found| {
            Some(symbol(&found[1])? + &found[2])
        }),
        // What a C++ demangler leaves of a Rust symbol: its hash, and its escapes.
        rule(r"::h[0-9a-f]{16}(_\[|\b)", first_group),
        rule(r"[0-9A-Za-z_$.:]*\$(?:LT|u7b)\$[0-9A-Za-z_$.:]*", |found| unescaped(&found[0])),
        // A crate's hash, as in `core[9c5b38f1a2d4e607]::fmt`.
        rule(r"\b\[[0-9a-f]{12,16}\](::)", first_group),
        // How the JVM ran a method at that moment: compiled, inlined, interpreted or by C1.
        rule(r"_\[[ji01]\]$", first_group),
        // The JVM numbers a hidden class as it loads it, and names it by its address.
        rule(
            r"(\$\$Lambda|LambdaForm\$[A-Z]+)(?:\$[0-9]+)?(?:[/.+]0x[0-9a-f]+)?(?:[/.][0-9]+)?\b",
            first_group,
        ),
    ]
});

/// `None` if the name stays as it is.
pub fn demangle(name: &str) -> Option<String> {
    let mut text = Cow::Borrowed(name);
    for (pattern, rewrite) in RULES.iter() {
        let replace = |found: &Captures| rewrite(found).unwrap_or_else(|| found[0].to_owned());
        if pattern.is_match(&text) {
            text = pattern.replace_all(&text, replace).into_owned().into();
        }
    }
    // On Windows a Rust symbol has no leading underscore, so only a whole name can be told.
    let bare = text.starts_with(['Z', 'R']).then(|| symbol(&text)).flatten();
    bare.or_else(|| (text != name && !text.is_empty()).then(|| text.into_owned()))
}

fn first_group(found: &Captures) -> Option<String> {
    Some(found.get(1).map_or("", |group| group.as_str()).to_owned())
}

/// Mangles the path again, so that it ends up exactly as the whole symbol would.
fn unescaped(path: &str) -> Option<String> {
    let parts = path.split("::").map(|part| format!("{}{part}", part.len()));
    symbol(&format!("_ZN{}E", String::from_iter(parts)))
}

/// A binary's symbol as perf shows it: a C++ function has no parameters.
#[cfg(feature = "perf-data")]
pub fn function_name(symbol: &[u8]) -> String {
    let symbol = String::from_utf8_lossy(symbol);
    let (symbol, stub) = symbol.strip_suffix("@plt").map_or((&*symbol, ""), |it| (it, "@plt"));
    // ThinLTO's suffix changes with each build.
    let symbol = symbol.split(".llvm.").next().unwrap_or(symbol);
    let options = DemangleOptions::new().no_params().no_return_type();
    demangled(symbol, &options).unwrap_or_else(|| symbol.to_owned()) + stub
}

fn symbol(symbol: &str) -> Option<String> {
    demangled(symbol, &DemangleOptions::new())
}

/// Rust names lose their hash.
fn demangled(symbol: &str, options: &DemangleOptions) -> Option<String> {
    let limit = MAX_NAME_BYTES.min(symbol.len().saturating_mul(MAX_NAME_EXPANSION));
    let mut name = Bounded { text: String::new(), limit };
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        write!(name, "{rust:#}").ok()?;
    } else if symbol.starts_with("_Z") || symbol.starts_with("__Z") {
        let parsed = cpp_demangle::Symbol::new(symbol).ok()?;
        parsed.structured_demangle(&mut name, options).ok()?;
    } else {
        return None;
    }
    Some(name.text)
}
