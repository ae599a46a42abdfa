//! Rewrites names by regular expressions.

use regex::Regex;

use super::compile;
use crate::Error;

#[derive(Clone, Debug)]
pub struct Rename {
    pattern: Regex,
    text: String,
}

impl Rename {
    /// `regex` would put nothing in the place of a group that does not exist, so that is refused.
    pub fn new(pattern: &str, text: &str) -> Result<Rename, Error> {
        let pattern = compile(pattern)?;
        let exists = |group: &str| match group.parse::<usize>() {
            Ok(number) => number < pattern.captures_len(),
            Err(_) => pattern.capture_names().any(|name| name == Some(group)),
        };
        let references = compile(r"\$(?:\$|\{([^}]*)\}|([0-9A-Za-z_]+))")?;
        let mut groups = references.captures_iter(text).filter_map(|at| at.get(1).or(at.get(2)));
        if let Some(group) = groups.find(|group| !exists(group.as_str())) {
            let reason = format!(
                "'{pattern}' has no group {}; write ${{1}}x for a group before a letter, \
                 and $$ for a dollar sign",
                group.as_str()
            );
            return Err(Error::BadOption { option: "rename", value: text.to_owned(), reason });
        }
        Ok(Rename { pattern, text: text.to_owned() })
    }

    /// The two sides of `REGEX=TEXT`. They meet at the first `=` that ends a whole pattern, so
    /// `\=` and `[=]` belong to the pattern, and the text may hold any.
    pub fn sides(rule: &str) -> Option<(&str, &str)> {
        let mut splits = rule.match_indices('=').map(|(at, _)| (&rule[..at], &rule[at + 1..]));
        splits.clone().find(|(pattern, _)| Regex::new(pattern).is_ok()).or(splits.next())
    }

    pub fn flag(&self) -> String {
        format!("--rename '{}={}'", self.pattern, self.text)
    }

    /// `None` if the pattern does not match. No name is made empty, which would mean "unknown".
    pub fn apply(&self, name: &str) -> Option<String> {
        (!name.is_empty() && self.pattern.is_match(name)).then(|| {
            let renamed = self.pattern.replace_all(name, &self.text);
            if renamed.is_empty() { name.to_owned() } else { renamed.into_owned() }
        })
    }
}
