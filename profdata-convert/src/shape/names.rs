use std::fmt::{self, Write};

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

/// Rust names lose their hash, so that the same function of two builds is one.
pub fn demangle(symbol: &str) -> Option<String> {
    let limit = MAX_NAME_BYTES.min(symbol.len().saturating_mul(MAX_NAME_EXPANSION));
    let mut name = Bounded { text: String::new(), limit };
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        write!(name, "{rust:#}").ok()?;
    } else if symbol.starts_with("_Z") || symbol.starts_with("__Z") {
        let parsed = cpp_demangle::Symbol::new(symbol).ok()?;
        parsed.structured_demangle(&mut name, &Default::default()).ok()?;
    } else {
        return None;
    }
    Some(name.text)
}
