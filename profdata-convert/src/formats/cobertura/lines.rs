//! The attributes of `<line>` and `<condition>`.

use quick_xml::events::BytesStart;

use crate::formats::coverage::{Branches, Condition, Line, Sites};
use crate::reader::StrId;
use crate::text::quote;
use crate::text::xml::{attribute, parsed, required, required_number};

pub fn line(sites: &mut Sites, tag: &BytesStart, class: StrId) -> Result<Line, String> {
    let (number, hits) = (required_number(tag, "number")?, sites.count(&required(tag, "hits")?)?);
    let branches = match attribute(tag, "condition-coverage")? {
        Some(text) if text.contains(&b'(') => {
            let counts = taken_and_found(&text)
                .ok_or_else(|| format!("{} is not like 50% (1/2)", quote(&text)))?;
            let targets = attribute(tag, "missing-branches")?.unwrap_or_default();
            let targets = targets.split(|&byte| byte == b',').map(<[u8]>::trim_ascii);
            let missed = targets.filter(|it| !it.is_empty()).map(|it| sites.string(it)).collect();
            Some(Branches { counts: Some(counts), missed, ..Branches::default() })
        }
        Some(_) => {
            let is_branch = attribute(tag, "branch")?.filter(|is| is.eq_ignore_ascii_case(b"true"));
            is_branch.map(|_| Branches::default())
        }
        None => None,
    };
    Ok(Line { number, hits, class, branches: branches.map(|it| Box::new(it).into()) })
}

/// `None` if it does not say what ran.
pub fn condition(tag: &BytesStart) -> Result<Option<Condition>, String> {
    let coverage = attribute(tag, "coverage")?.unwrap_or_default();
    // .NET writes a decimal comma in some locales.
    let coverage = String::from_utf8_lossy(&coverage).replace(',', ".");
    let percentage = coverage.trim_end().strip_suffix('%');
    let Some(figure) = parsed::<f64>(percentage.unwrap_or(&coverage).as_bytes()) else {
        return Ok(None);
    };
    Ok(Some(Condition {
        number: attribute(tag, "number")?.as_deref().and_then(parsed).unwrap_or(0),
        is_jump: attribute(tag, "type")?.is_none_or(|kind| kind.eq_ignore_ascii_case(b"jump")),
        share: if percentage.is_some() { figure / 100.0 } else { figure },
        is_one_branch: percentage.is_none(),
    }))
}

/// The two numbers of `50% (1/2)`.
fn taken_and_found(conditions: &[u8]) -> Option<(u32, u32)> {
    let (_, rest) = std::str::from_utf8(conditions).ok()?.split_once('(')?;
    let (taken, found) = rest.split_once(')')?.0.split_once('/')?;
    let (taken, found) = (taken.trim().parse().ok()?, found.trim().parse().ok()?);
    (taken <= found).then_some((taken, found))
}
