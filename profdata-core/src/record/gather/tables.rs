//! The other modes: opcodes, statements, coverage, type checks and counters.

use std::sync::atomic::Ordering::Acquire;

use hashbrown::{HashMap, HashSet};

use super::{Gathered, Source};
use crate::record::base::error::RecordError;
use crate::record::base::problem::stored;
use crate::record::runtime::CHECKS;
use crate::record::runtime::counters;
use crate::record::store::cells::{Cells, Count};
use crate::record::store::ledger::Entry;
use crate::record::store::probes::Construct;
use crate::record::store::{Registry, Store};
use crate::{CountersBuilder, CoverageBuilder, Mode, TableBuilder};

pub fn opcodes(Source { store, mode, cursor, problems }: Source) -> Gathered {
    let Registry { opcodes: sets, procedures, .. } = &mut *store.registry();
    let first_new = sets.len() - cursor.newly_declared(sets).len();
    let mut sums: HashMap<[&str; 2], i128> = HashMap::new();
    let mut add = |key, count| *sums.entry(key).or_default() += count;
    for (id, set) in sets.iter_mut().enumerate() {
        // Read before the dirty flags, so that counts that are being left are seen as one or the other.
        let in_use = Vec::from_iter(set.counters.iter().map(|it| it.1.load(Acquire)));
        let (changed, names) =
            (set.blocks.changed(cursor.versions.entry(id).or_default()), &set.names);
        let mut read = |counts: &[Count], changed: &mut dyn FnMut(usize, i128)| {
            cursor.read_array(counts.as_ptr().addr(), counts.iter().map(Count::get), changed);
        };
        if mode == Mode::Bytecode {
            // Each opcode is listed once even at zero, to show that it never ran.
            let mut unused =
                HashSet::<&String>::from_iter(names.iter().filter(|_| id >= first_new));
            for (procedure, counts) in
                changed.into_iter().flatten().chain(in_use).map(|at| &set.counts[at])
            {
                let procedure =
                    procedure.checked_sub(1).map_or("", |at| &procedures.all[at as usize]);
                read(counts, &mut |opcode, count| {
                    unused.remove(&names[opcode]);
                    add([names[opcode].as_str(), procedure], count);
                });
            }
            unused.into_iter().for_each(|name| add([name, ""], 0));
        } else {
            for (first, row) in set.counters.iter().flat_map(|(rows, _)| names.iter().zip(&**rows))
            {
                row.get().inspect(|counts| {
                    read(counts, &mut |next, count| add([first, &names[next]], count))
                });
            }
        }
    }
    let mut table = TableBuilder::new(mode)?;
    for (key, sum) in sums {
        table.add(key, [stored(sum, key[0], problems)])?;
    }
    Ok(table.build()?)
}

pub fn statements(Source { store, mode, cursor, problems }: Source) -> Gathered {
    let mut rows = Vec::new();
    {
        let Registry { ledgers, probes, .. } = &mut *store.registry();
        if mode == Mode::Coverage {
            rows.extend(
                cursor.newly_declared(&probes.declared).iter().map(|it| (it.clone(), [0, 0])),
            );
        }
        let read = |entry: &Entry, cells: &Cells| {
            let &Entry::Statement(number) = entry else { return None };
            let place = &probes.declared[number as usize];
            let [time, count] = super::read_time(store, cells, &place.0, problems);
            Some((place, [if mode == Mode::Coverage { 0 } else { time }, count]))
        };
        cursor.read_ledgers(ledgers, read, |_, place, values| {
            rows.extend((values != [0, 0]).then(|| (place.clone(), values)));
        });
    }
    if mode == Mode::Coverage {
        let (mut coverage, mut evaluated) = (CoverageBuilder::new(), HashSet::new());
        for ((file, item, outcome), [_, count]) in rows {
            let count = count.unsigned_abs();
            match item {
                Construct::Span(span) => coverage.add_span(&file, span, count),
                Construct::Function { name, line } => {
                    coverage.add_function(&file, &name, (line, 0), count)
                }
                Construct::Branch { line, block, outcomes } => {
                    let mut add = |outcome: u16, count| {
                        let (block, outcome) = (block.to_string(), outcome.to_string());
                        coverage.add_branch(&file, line, (&block, &outcome), count);
                    };
                    add(outcome, Some(count).filter(|&count| count > 0));
                    // Once a condition is evaluated, its other outcomes are 0 and not unknown.
                    if count > 0 && evaluated.insert((file.clone(), line, block, outcomes)) {
                        (0..outcomes).for_each(|other| add(other, Some(0)));
                    }
                }
            }
        }
        return Ok(coverage.build());
    }
    let mut table = TableBuilder::new(mode)?;
    for ((file, item, _), values) in rows {
        if let Construct::Span(span) = item {
            table.add([&*file, &span.to_string()], values)?;
        }
    }
    Ok(table.build()?)
}

pub fn typechecks(Source { store, mode, cursor, problems }: Source) -> Gathered {
    let (mut table, checks) = (TableBuilder::new(mode)?, CHECKS.lock());
    let mut rows = Vec::from_iter(cursor.newly_declared(&checks).iter().map(|check| (check.0, 0)));
    let times = checks.iter().map(|check| store.clock().nanoseconds(check.1));
    cursor.read_array(0, times, |at, time| rows.push((checks[at].0, time)));
    for (function, time) in rows {
        table.add([function], [stored(time, function, problems)])?;
    }
    Ok(table.build()?)
}

pub fn counters(store: &Store, problems: &mut Vec<RecordError>) -> Gathered {
    let named = store.registry().counters.all.concat();
    if store.is_default() && named.is_empty() && counters::is_untouched() {
        return counters::zeros();
    }
    let (mut values, ratios) =
        if store.is_default() { counters::read(problems) } else { Default::default() };
    values.extend(named.iter().filter_map(|it| it.read(problems)));
    let mut builder = CountersBuilder::new();
    // A clash of names costs the later counter, not the whole profile.
    let clashes = values.iter().filter_map(|(metric, value)| builder.add(metric, *value).err());
    problems.extend(clashes.map(Into::into));
    builder.add_ratios_of_known_counters(ratios);
    Ok(builder.build()?)
}
