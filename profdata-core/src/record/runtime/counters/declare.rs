use crate::{MergeRule, Metric, Ratio, Unit};

/// What [`counters!`](crate::counters) says about a set of counters.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Declaration {
    pub metrics: Vec<Metric>,
    pub ratios: Vec<Ratio>,
}

/// Each method after `counter` is named as an option of the macro, and applies to that counter.
#[allow(missing_docs)]
impl Declaration {
    pub fn counter(&mut self, name: &str) -> &mut Self {
        self.metrics.push(Metric::new(name, Unit::COUNT));
        self
    }

    fn change(&mut self, change: impl FnOnce(&mut Metric)) -> &mut Self {
        self.metrics.last_mut().map(change);
        self
    }

    pub fn group(&mut self, group: &str) -> &mut Self {
        self.change(|metric| metric.group = group.to_owned())
    }

    pub fn unit(&mut self, unit: Unit) -> &mut Self {
        self.change(|metric| metric.unit = unit)
    }

    pub fn rule(&mut self, rule: MergeRule) -> &mut Self {
        self.change(|metric| metric.rule = rule)
    }

    pub fn ratio(&mut self, name: &str, above: &[usize], below: &[usize]) {
        let names =
            |counters: &[usize]| Vec::from_iter(counters.iter().map(|&at| self.metrics[at].name()));
        self.ratios.push(Ratio::new(name, names(above), names(below)));
    }

    pub fn percent(&mut self, name: &str, above: &[usize], below: &[usize]) {
        self.ratio(name, above, below);
        let percent = self.ratios.pop().map(Ratio::in_percent);
        self.ratios.extend(percent);
    }
}

/// Declares an enum of counters, which each thread counts in slots of its own.
///
/// ```
/// use profdata_core::{MergeRule, Unit};
///
/// profdata_core::counters! {
///     pub enum Stat {
///         Hits = "hits" { group: "cache" },
///         Misses = "misses" { group: "cache" },
///         Largest = "largest value" { unit: Unit::BYTES, rule: MergeRule::Max },
///     }
///     percent "hit rate" = [Hits] / [Hits, Misses];
///     ratio "hits per miss" = [Hits] / [Misses];
/// }
///
/// let ((), counted) = Stat::with_scope(|| {
///     Stat::Hits.add(3);
///     Stat::Misses.inc();
///     Stat::Largest.max(512);
/// });
/// assert_eq!(counted.get(Stat::Hits), 3);
/// ```
///
/// The options are `group`, `unit` and `rule`, as on a [`Metric`]. The enum derives `Clone`,
/// `Copy`, `Debug`, `PartialEq`, `Eq` and `Hash`.
///
/// A counter has `inc`, `add`, `max` and `on_every`. The enum has `snapshot`, `thread_snapshot`,
/// `reset` and `with_scope`. Once any of these has run, the whole set is in the `counters` mode.
/// A run that counts nothing has all the program's sets there, at zero.
#[macro_export]
macro_rules! counters {
    (
        $(#[$attribute:meta])*
        $visibility:vis enum $set:ident {
            $(
                $(#[$counter_attribute:meta])*
                $counter:ident = $name:literal $({ $($option:ident: $value:expr),* $(,)? })?
            ),+ $(,)?
        }
        $($kind:ident $ratio:literal = [$($above:ident),+] / [$($below:ident),+];)*
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $visibility enum $set {
            $(#[doc = $name] $(#[$counter_attribute])* $counter,)+
        }

        const _: () = {
            // Items in a macro are not hygienic, so these names keep clear of the caller's.
            use $crate::record::raw as __raw;

            const __COUNT: usize = [$($name),+].len();
            static __IDLE: [__raw::Slot; __COUNT] = [const { __raw::Slot::idle() }; __COUNT];
            ::std::thread_local! {
                static __SLOTS: ::std::cell::Cell<&'static [__raw::Slot; __COUNT]> =
                    const { ::std::cell::Cell::new(&__IDLE) };
            }
            static __TABLE: __raw::Table = __raw::Table::new(
                __COUNT,
                || {
                    let mut declaration = __raw::Declaration::default();
                    $(declaration.counter($name)$($(.$option($value))*)?;)+
                    $(declaration.$kind(
                        $ratio,
                        &[$($set::$above as usize),+],
                        &[$($set::$below as usize),+],
                    );)*
                    declaration
                },
                |slots| __SLOTS.set(slots.first_chunk().unwrap_or(&__IDLE)),
            );

            $crate::__link_counters!(__TABLE);

            impl __raw::Counters for $set {
                fn table() -> &'static __raw::Table {
                    &__TABLE
                }

                fn index(self) -> usize {
                    self as usize
                }
            }

            #[allow(dead_code)]
            impl $set {
                /// Adds one.
                #[inline(always)]
                pub fn inc(self) {
                    __TABLE.inc(self as usize, || &__SLOTS.get()[self as usize]);
                }

                /// Adds `amount`. A counter whose rule is `Min` keeps the smallest amount instead.
                #[inline(always)]
                pub fn add(self, amount: u64) {
                    __TABLE.add(self as usize, || &__SLOTS.get()[self as usize], amount);
                }

                /// Raises a counter whose rule is `Max` to `value`, if it is lower.
                #[inline(always)]
                pub fn max(self, value: u64) {
                    __TABLE.max(self as usize, || &__SLOTS.get()[self as usize], value);
                }

                /// Calls `progress` with a thread's count whenever that passes a multiple of
                /// `events`, on that thread. With 0 events it is never called.
                pub fn on_every(self, events: u64, progress: impl Fn(u64) + Send + Sync + 'static) {
                    __TABLE.on_every(self as usize, events, ::std::sync::Arc::new(progress));
                }

                /// The counts of all threads, with those that have ended.
                pub fn snapshot() -> $crate::record::Snapshot<Self> {
                    __raw::snapshot()
                }

                /// The counts of this thread.
                pub fn thread_snapshot() -> $crate::record::Snapshot<Self> {
                    __raw::thread_snapshot()
                }

                /// Starts the counts of all threads again from zero.
                pub fn reset() {
                    __TABLE.reset();
                }

                /// Runs `work`, and returns what this thread counted in it. Counters are on for
                /// this thread for that long, whether or not they were. Scopes nest, and survive a
                /// panic.
                pub fn with_scope<T>(
                    work: impl FnOnce() -> T,
                ) -> (T, $crate::record::Snapshot<Self>) {
                    __raw::with_scope(work)
                }
            }
        };
    };
}

#[doc(hidden)]
#[macro_export]
#[cfg(not(feature = "no-recording"))]
macro_rules! __link_counters {
    ($table:ident) => {
        $crate::record::raw::inventory::submit!($crate::record::raw::LinkedSet(&$table));
    };
}

#[doc(hidden)]
#[macro_export]
#[cfg(feature = "no-recording")]
macro_rules! __link_counters {
    ($table:ident) => {};
}
