//! The facts that say how a run was recorded, which most runs of a pack have in common.

use std::collections::BTreeSet;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use hashbrown::HashSet;

use super::Period;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    pub producers: BTreeSet<String>,
    pub default_metric: Option<String>,
    pub period: Option<Period>,
    pub has_estimated_paths: bool,
    /// A fact about the files that were read and not about the profile, so it is neither stored
    /// nor compared as part of a [`SharedOrigin`].
    pub unknown_modes: BTreeSet<u8>,
}

static UNKNOWN: Origin = Origin {
    producers: BTreeSet::new(),
    default_metric: None,
    period: None,
    has_estimated_paths: false,
    unknown_modes: BTreeSet::new(),
};

/// A copy-on-write [`Origin`].
#[derive(Clone, Debug, Default, Eq)]
pub(crate) struct SharedOrigin(Option<Arc<Origin>>);

impl SharedOrigin {
    /// Interns the origin in `known`.
    pub fn intern(&mut self, known: &mut HashSet<Arc<Origin>>) {
        if let Some(origin) = &mut self.0 {
            *origin = Arc::clone(known.get_or_insert(Arc::clone(origin)));
        }
    }
}

impl From<Origin> for SharedOrigin {
    fn from(origin: Origin) -> SharedOrigin {
        SharedOrigin((origin != UNKNOWN).then(|| Arc::new(origin)))
    }
}

impl Deref for SharedOrigin {
    type Target = Origin;

    fn deref(&self) -> &Origin {
        self.0.as_deref().unwrap_or(&UNKNOWN)
    }
}

impl DerefMut for SharedOrigin {
    fn deref_mut(&mut self) -> &mut Origin {
        Arc::make_mut(self.0.get_or_insert_default())
    }
}

impl PartialEq for SharedOrigin {
    fn eq(&self, other: &SharedOrigin) -> bool {
        (&self.producers, &self.default_metric, &self.period, self.has_estimated_paths)
            == (&other.producers, &other.default_metric, &other.period, other.has_estimated_paths)
    }
}
