//! The units that pprof converts.

use profdata_core::Unit;

/// The unit in which values of the named one are kept, and what multiplies them.
pub fn convertible(name: &str) -> (Unit, i64) {
    let lower = name.to_lowercase();
    match lower.strip_suffix('s').filter(|rest| rest.chars().count() > 1).unwrap_or(&lower) {
        "b" => (Unit::BYTES, 1),
        "kb" | "kib" | "kbyte" | "kilobyte" => (Unit::BYTES, 1 << 10),
        "mb" | "mib" | "mbyte" | "megabyte" => (Unit::BYTES, 1 << 20),
        "gb" | "gib" | "gbyte" | "gigabyte" => (Unit::BYTES, 1 << 30),
        "tb" | "tib" | "tbyte" | "terabyte" => (Unit::BYTES, 1 << 40),
        "pb" | "pib" | "pbyte" | "petabyte" => (Unit::BYTES, 1 << 50),
        // The micro sign and the Greek letter.
        "\u{b5}s" | "\u{3bc}s" => (Unit::MICROSECONDS, 1),
        "sec" => (Unit::SECONDS, 1),
        "min" | "minute" => (Unit::SECONDS, 60),
        "hr" | "hour" => (Unit::SECONDS, 3600),
        _ => (Unit::new(name), 1),
    }
}
