//! One report, from its title to a line of `=`.

use profdata_core::{MergeRule, Metric, Ratio, Unit};

use crate::reader::{Fault, Reading};
use crate::text::capture::{CounterNames, Counters, cut_short, not_like, plain, thousandths};
use crate::text::{Lines, quote, whole_number};

pub const TITLE: &str = "=== sui-eval performance ===";
pub const ELAPSED: &str = "elapsed";

/// How a section's title starts, and the prefix that sets its counters apart from others.
const SECTIONS: [(&str, &str); 9] = [
    ("expression breakdown", "expr"),
    ("overlay", "overlay"),
    ("sorted_entries", "sorted_entries"),
    ("list concat", "list_concat"),
    ("attrs structural eq", "attrs_eq"),
    ("M2 RISKY", "waste"),
    ("Storm A", "ident_walk"),
    ("thunk-creation site", "thunk_site"),
    ("maybe_thunk", "thunk_kind"),
];

pub fn elapsed_metric() -> Metric {
    Metric::new(ELAPSED, Unit::MILLISECONDS)
}

#[derive(Default)]
struct Section {
    title: String,
    prefix: String,
}

impl Section {
    fn new(title: &str) -> Section {
        // Each counter holds a copy, so a runaway title must not be kept whole.
        let kept = title.char_indices().take_while(|&(at, _)| at < 80);
        let title: String = kept.map(|(_, c)| c).collect();
        let known = SECTIONS.iter().find(|(start, _)| title.starts_with(start));
        let prefix = known.map_or_else(|| identifier(&title), |(_, prefix)| (*prefix).to_owned());
        Section { title, prefix: prefix + "." }
    }

    fn metric(&self, name: &str, unit: Unit) -> Metric {
        Metric::new(format!("{}{name}", self.prefix), unit).with_group(&self.title)
    }
}

/// A label as a name that can be typed after `--metric`.
fn identifier(label: &str) -> String {
    let words = label.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    Vec::from_iter(words).join("_")
}

/// Reads the lines after the title, which is at line `start` and indented by `margin`.
pub fn read(
    lines: &mut Lines,
    start: u64,
    margin: usize,
    names: &mut CounterNames,
    reading: &mut Reading,
) -> Result<Counters, Fault> {
    let (mut counters, mut section, none) =
        (Counters::default(), Section::default(), Section::default());
    loop {
        let next = lines.next_filled()?.filter(|(_, line)| !line.ends_with(TITLE.as_bytes()));
        let (number, line) = next.ok_or_else(|| cut_short(start, "closing line of ="))?;
        let is_indented = line.len() - line.trim_ascii_start().len() > margin;
        let line = plain(line);
        if line.bytes().all(|byte| byte == b'=') {
            break;
        }
        if let Some(title) = line.strip_prefix("--- ").and_then(|rest| rest.strip_suffix(" ---")) {
            section = Section::new(title);
            continue;
        }
        let Entry { values, ratio } =
            parse_line(&line, if is_indented { &section } else { &none }, &counters)
                .ok_or_else(|| not_like(number, &*line, "eval_expr: 12"))?;
        if let Some(ratio) = ratio {
            names.admit(number, ratio.name())?;
            counters.ratios.insert(ratio);
        }
        for (metric, value) in values {
            names.admit(number, metric.name())?;
            if counters.set(metric, value).is_some() {
                let reason = format!("{} repeats a counter", quote(line.as_bytes()));
                return Err(Fault::at_line(number, reason));
            }
        }
        reading.lose_if(line.contains("(avg depth"), "the average depth of lookups");
    }
    let total = counters.get("eval_expr").ok_or_else(|| cut_short(start, "eval_expr"))?;
    let kinds = counters.iter().filter(|(metric, _)| metric.name().starts_with("expr."));
    let sum: i128 = kinds.map(|(_, value)| value).sum();
    if sum != total {
        reading.warn(format_args!(
            "line {start}: the expression breakdown adds up to {sum}, but eval_expr is {total}"
        ));
    }
    Ok(counters)
}

/// The counters on a line, and the figure on it that is derived from counters.
struct Entry {
    values: Vec<(Metric, i64)>,
    ratio: Option<Ratio>,
}

fn parse_line(line: &str, section: &Section, known: &Counters) -> Option<Entry> {
    let (label, rest) = line.split_once(':').or_else(|| line.split_once(char::is_whitespace))?;
    let (value, remark) = rest.split_once('(').unwrap_or((rest, ""));
    let (name, value) = (identifier(label), value.trim());
    let full = |name: &str| format!("{}{name}", section.prefix);
    let count = |name: &str, value: i64| (section.metric(name, Unit::COUNT), value);
    if name.is_empty() {
        return None;
    }

    let terms: Option<(&str, &[&str])> = match name.as_str() {
        "cache_hit_rate" => Some(("flatten_hits", &["flatten_attempts"])),
        "builds_per_overlay" => Some(("flatten_builds", &["overlays_created"])),
        "reuse_rate" => Some(("elems_reused", &["elems_copied", "elems_reused"])),
        "nodes_per_call" => Some(("nodes_walked", &["walk_calls"])),
        _ => None,
    };
    if let Some((above, below)) = terms {
        let ratio = Ratio::new(full(&name), [full(above)], below.iter().map(|name| full(name)));
        let ratio = Some(if value.ends_with('%') { ratio.in_percent() } else { ratio });
        if above != "flatten_hits" {
            return Some(Entry { values: vec![], ratio });
        }
        // The hits are not printed, and a ratio cannot subtract.
        let hits = known.get(&full("flatten_attempts"))? - known.get(&full("flatten_builds"))?;
        return Some(Entry { values: vec![count(above, hits.max(0).try_into().ok()?)], ratio });
    }

    let whole = match remark {
        _ if remark.contains("% of eval") => Some(ELAPSED),
        _ if section.prefix == "expr." => Some("eval_expr"),
        _ => None,
    };
    let share = |whole| Ratio::new(full(&name) + "_share", [full(&name)], [whole]).in_percent();

    let mut values = vec![if let Some(time) = value.strip_suffix("ms") {
        (section.metric(&name, Unit::MICROSECONDS), thousandths(time)?)
    } else if let Some(time) = value.strip_suffix('s') {
        (section.metric(&name, Unit::MILLISECONDS), thousandths(time)?)
    } else {
        let rule = if name.starts_with("max_") { MergeRule::Max } else { MergeRule::Sum };
        (section.metric(&name, Unit::COUNT).with_rule(rule), whole_number(value.as_bytes())?)
    }];
    let in_remark = match name.as_str() {
        "imports" => Some("imports_cached"),
        "map_clones_elided" => Some("entries_not_cloned"),
        _ => None,
    };
    if let Some(name) = in_remark {
        values.push(count(name, whole_number(remark.split(' ').next()?.as_bytes())?));
    }
    Some(Entry { values, ratio: whole.map(share) })
}
