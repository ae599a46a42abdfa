use profdata_core::raw::{SEPARATORS, is_absolute};

/// Maps source paths, and remembers which rules were of use.
pub struct Mapper<'a> {
    rules: &'a [(String, String)],
    used: Vec<bool>,
}

impl<'a> Mapper<'a> {
    pub fn new(rules: &'a [(String, String)]) -> Mapper<'a> {
        Mapper { rules, used: vec![false; rules.len()] }
    }

    pub fn map(&mut self, path: &str) -> Option<String> {
        let rules = self.rules.iter().enumerate().filter(|_| !path.is_empty());
        let matching = rules.filter_map(|(at, (old, new))| Some((at, new, after(path, old)?)));
        let (at, new, rest) = matching.min_by_key(|(.., rest)| rest.len())?;
        self.used[at] = true;
        let separator = if new.contains('\\') { "\\" } else { "/" };
        let joint = if new.is_empty() || rest.is_empty() || new.ends_with(SEPARATORS) {
            ""
        } else {
            separator
        };
        Some(format!("{new}{joint}{}", rest.replace(SEPARATORS, separator)))
    }

    pub fn unused(&self) -> impl Iterator<Item = &str> {
        self.rules
            .iter()
            .zip(&self.used)
            .filter(|(_, used)| !**used)
            .map(|(rule, _)| rule.0.as_str())
    }
}

/// The part of `path` inside `folder`. The empty folder holds every relative path.
fn after<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let has_drive = |path: &str| path.as_bytes().get(1) == Some(&b':');
    if folder.is_empty() {
        return (!is_absolute(path)).then_some(path);
    }
    let folder = folder.trim_end_matches(SEPARATORS);
    let (start, rest) = path.split_at_checked(folder.len())?;
    // Windows, whose paths have a drive, does not tell letter cases apart.
    let same = |(a, b): (&str, &str)| a == b || (has_drive(path) && a.eq_ignore_ascii_case(b));
    let mut parts = start.split(SEPARATORS).zip(folder.split(SEPARATORS));
    let is_inside = parts.all(same) && (rest.is_empty() || rest.starts_with(SEPARATORS));
    is_inside.then(|| rest.trim_start_matches(SEPARATORS))
}
