use std::fmt::{self, Write};

/// A short symbol can spell a name of any length, so longer ones are left mangled.
const MAX_NAME_BYTES: usize = 16 << 10;

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_NAME_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

/// Rust names lose their hash, so that the same function of two builds is one.
pub fn demangle(symbol: &str) -> Option<String> {
    let mut name = Bounded(String::new());
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        write!(name, "{rust:#}").ok()?;
    } else if symbol.starts_with("_Z") || symbol.starts_with("__Z") {
        let parsed = cpp_demangle::Symbol::new(symbol).ok()?;
        parsed.structured_demangle(&mut name, &Default::default()).ok()?;
    } else {
        return None;
    }
    Some(name.0)
}
