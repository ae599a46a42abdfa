use crate::{Metric, Mode};

/// What a filter did to one profile, so that a report can say so.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FilterEffect {
    #[doc(hidden)]
    pub mode: Mode,
    /// As in `--hide 'std::'`.
    #[doc(hidden)]
    pub filter: String,
    /// As in `removed`.
    #[doc(hidden)]
    pub verb: &'static str,
    /// How many of what were removed.
    #[doc(hidden)]
    pub removed: (usize, &'static str),
    /// What they held, and whether their callers have that now.
    #[doc(hidden)]
    pub amount: Option<(Metric, i128, bool)>,
}

impl FilterEffect {
    #[doc(hidden)]
    pub fn new(mode: Mode, filter: String, removed: (usize, &'static str)) -> FilterEffect {
        FilterEffect { mode, filter, verb: "removed", removed, amount: None }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn did(self, verb: &'static str) -> FilterEffect {
        FilterEffect { verb, ..self }
    }

    /// The mode of the profile.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// How many runs, stacks, functions, rows, counters or files were removed. For a renaming it
    /// counts the names that changed, and for a split the roots.
    pub fn removed(&self) -> usize {
        self.removed.0
    }

    /// The default metric's sum over what was removed, where that means something.
    pub fn amount(&self) -> Option<i128> {
        self.amount.as_ref().map(|amount| amount.1)
    }
}
