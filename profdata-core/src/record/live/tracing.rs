//! Zones from the spans of the `tracing` crate.

use std::cell::RefCell;

use tracing_core::span::Id;
use tracing_core::{Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use super::cache::Cache;
use crate::record::base::switch::{self, COMPILED_IN, ZONES};
use crate::record::profiler::ZoneGuard;
use crate::record::runtime::{Subsystem, Zone};

/// A layer that opens a zone while a span is entered. The subsystem is the first part of the
/// span's target, which is the name of its crate unless the span says otherwise.
///
/// ```
/// use tracing_subscriber::prelude::*;
///
/// tracing_subscriber::registry().with(profdata_core::record::ZoneLayer::new()).init();
/// ```
#[derive(Debug, Default)]
pub struct ZoneLayer {
    zones: Cache<&'static Zone>,
}

impl ZoneLayer {
    /// A layer for a subscriber. It does not switch recording on.
    pub fn new() -> ZoneLayer {
        ZoneLayer::default()
    }

    fn zone(&self, callsite: &'static Metadata<'static>) -> &'static Zone {
        self.zones.get(callsite, || {
            let subsystem = Subsystem::declare(callsite.target().split("::").next().unwrap_or(""));
            let (file, line) = (callsite.file().unwrap_or(""), callsite.line().unwrap_or(0));
            Zone::declare(subsystem, callsite.name(), file, line)
        })
    }
}

struct Entered {
    /// `None` once the span has exited. Zones nest, so its zone waits for those inside it.
    span: Option<Id>,
    zone: ZoneGuard,
}

thread_local!(static ENTERED: RefCell<Vec<Entered>> = const { RefCell::new(Vec::new()) });

/// Zones open and close outside `work`, since a handler of problems may use spans itself.
fn with_entered<T>(work: impl FnOnce(&mut Vec<Entered>) -> T) -> Option<T> {
    ENTERED.try_with(|entered| work(&mut entered.borrow_mut())).ok()
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for ZoneLayer {
    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        // A thread that is being torn down could not close the zone again.
        if !COMPILED_IN || with_entered(|_| ()).is_none() {
            return;
        }
        switch::start();
        let callsite = switch::is_on(ZONES).then(|| context.metadata(id)).flatten();
        let zone = callsite.map(|callsite| self.zone(callsite).enter()).unwrap_or_default();
        with_entered(|entered| entered.push(Entered { span: Some(id.clone()), zone }));
    }

    fn on_exit(&self, id: &Id, _context: Context<'_, S>) {
        if !COMPILED_IN {
            return;
        }
        with_entered(|entered| {
            entered.iter_mut().rev().find_map(|each| each.span.take_if(|span| span == id))
        });
        let exited = |entered: &mut Vec<Entered>| entered.pop_if(|last| last.span.is_none());
        while let Some(Entered { zone, .. }) = with_entered(exited).flatten() {
            drop(zone);
        }
    }
}
