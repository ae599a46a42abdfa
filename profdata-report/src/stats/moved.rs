//! Finds cost that only moved: to a new name, into or out of a caller, or to another line.

use hashbrown::HashMap;

use super::observe::{by_row, subtrees};
use super::{Series, Subject};
use crate::rows::{Edges, Level, NO_GROUP};

/// A call is new or gone if one side has at most this part of what the other has.
const ALMOST_NONE: f64 = 0.1;
/// Only this many of the largest new and gone calls of a pool are paired by size.
const MOST_PAIRED: usize = 64;

/// How much cost moved into a series, and the row from which most of it came.
#[derive(Clone, Copy, Default)]
pub(super) struct Transfer {
    pub amount: f64,
    pub from: Option<u32>,
}

/// A member of a pool: a set of series between which cost can move.
struct Entry {
    series: Series,
    values: [f64; 2],
    /// Whether it can gain or lose moved cost without being new or gone, as a caller's self value
    /// can through inlining.
    is_open: bool,
}

pub(super) fn is_new([before, after]: [f64; 2]) -> bool {
    after > 0.0 && before <= ALMOST_NONE * after
}

fn is_gone([before, after]: [f64; 2]) -> bool {
    is_new([after, before])
}

/// `cells` are each node's self value before and after.
pub(super) fn transfers(subject: &Subject, cells: &[Vec<f64>; 2]) -> HashMap<Series, Transfer> {
    let rows = cells.clone().map(|side| by_row(subject, side));
    let values = |series: Series| {
        [0, 1].map(|side| rows[side][series.row as usize][usize::from(series.is_inclusive)])
    };
    let entry = |row, is_inclusive, is_open| {
        let series = Series { row, is_inclusive };
        Entry { series, values: values(series), is_open }
    };
    let (mut by_caller, mut by_callee, mut by_home) = (Pools::new(), Pools::new(), HashMap::new());

    let (nodes, sums) = (&subject.tree.nodes, cells.clone().map(|side| subtrees(subject, side)));
    let mut calls: HashMap<(u32, u32), [f64; 2]> = HashMap::new();
    let edges = Edges::of(&subject.tree, |_| true);
    let below =
        edges.first_uses.iter().map(|&(node, call)| (node as usize, edges.pairs[call as usize]));
    let roots = (1..nodes.len())
        .filter(|&at| nodes[at].depth == 1)
        .map(|at| (at, (NO_GROUP, nodes[at].name)));
    for (node, call) in below.chain(roots) {
        let both = calls.entry(call).or_default();
        (0..2).for_each(|side| both[side] += sums[side][node]);
    }
    let mut calls = Vec::from_iter(calls.into_iter().filter(|it| is_new(it.1) || is_gone(it.1)));
    calls.sort_unstable_by_key(|call| call.0);
    for ((caller, callee), values) in calls {
        let own = || Vec::from_iter((caller != NO_GROUP).then(|| entry(caller, false, true)));
        by_caller
            .entry(caller)
            .or_insert_with(own)
            .push(Entry { values, ..entry(callee, true, false) });
        if caller != NO_GROUP {
            by_callee
                .entry(callee)
                .or_default()
                .push(Entry { values, ..entry(caller, true, false) });
        }
    }
    // An edit renumbers lines, so all the lines of a function or file form one pool.
    if subject.groups.level() == Level::Line || subject.mode() == profdata_core::Mode::Statement {
        for row in 0..subject.groups.count() as u32 {
            let home = (subject.groups.key(row).first().copied(), subject.groups.place(row).file);
            let home = (home.0, home.1.and_then(|path| path.rsplit(['/', '\\']).next()));
            for is_inclusive in [false, true] {
                let pool: &mut Vec<Entry> = by_home.entry((home, is_inclusive)).or_default();
                pool.push(entry(row, is_inclusive, true));
            }
        }
    }

    let mut all: HashMap<Series, Transfer> = HashMap::new();
    for transfers in [settle(by_caller), settle(by_callee), settle(by_home)] {
        for (series, transfer) in transfers {
            let own = Series { is_inclusive: false, ..series };
            // A new function's self value gets a proportional part of the cost that moved into the
            // function.
            let part = is_new(values(series)).then(|| values(own)[1] / values(series)[1]);
            let is_leaf = values(own) == values(series);
            let part = part.or(is_leaf.then_some(1.0)).map(|part| (own, part));
            for (series, part) in part.into_iter().chain([(series, 1.0)]) {
                let known = all.entry(series).or_default();
                if transfer.amount * part > known.amount {
                    *known = Transfer { amount: transfer.amount * part, ..transfer };
                }
            }
        }
    }
    all
}

type Pools = HashMap<u32, Vec<Entry>>;

/// Matches the losses in each pool with its gains.
fn settle<K>(pools: HashMap<K, Vec<Entry>>) -> HashMap<Series, Transfer> {
    let mut given = Vec::new();
    for pool in pools.into_values() {
        if !pool.iter().any(|entry| is_new(entry.values) || is_gone(entry.values)) {
            continue;
        }
        let size = |entry: &Entry| (entry.values[1] - entry.values[0]).abs();
        let (mut takers, mut givers): (Vec<_>, Vec<_>) =
            pool.into_iter().partition(|entry| entry.values[1] > entry.values[0]);
        for side in [&mut takers, &mut givers] {
            side.sort_by(|a, b| size(b).total_cmp(&size(a)));
        }

        // A renamed function keeps its cost, so entries of nearly equal size are paired first.
        let whole = |side: &[Entry]| {
            Vec::from_iter((0..side.len().min(MOST_PAIRED)).filter(|&at| !side[at].is_open))
        };
        let mut pairs = Vec::new();
        for taker in whole(&takers) {
            let distance = |giver: usize| (size(&takers[taker]) / size(&givers[giver])).ln().abs();
            pairs.extend(whole(&givers).into_iter().map(|giver| (distance(giver), taker, giver)));
        }
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let [mut needs, mut spare] =
            [&takers, &givers].map(|side| Vec::from_iter(side.iter().map(size)));
        let (mut took, mut gave) = (vec![false; takers.len()], vec![false; givers.len()]);
        for (_, taker, giver) in pairs.into_iter().take_while(|pair| pair.0 < 2f64.ln()) {
            if !took[taker] && !gave[giver] {
                let amount = needs[taker].min(spare[giver]);
                (took[taker], gave[giver]) = (true, true);
                (needs[taker], spare[giver]) = (needs[taker] - amount, spare[giver] - amount);
                given.push((takers[taker].series, givers[giver].series.row, amount));
            }
        }
        let part = (spare.iter().sum::<f64>() / needs.iter().sum::<f64>()).min(1.0);
        if let Some(giver) = (0..givers.len()).max_by(|&a, &b| spare[a].total_cmp(&spare[b])) {
            let each = takers.iter().zip(needs);
            given.extend(
                each.map(|(taker, need)| (taker.series, givers[giver].series.row, need * part)),
            );
        }
    }
    given.sort_by(|a, b| b.2.total_cmp(&a.2).then(a.1.cmp(&b.1)));
    let mut transfers: HashMap<Series, Transfer> = HashMap::new();
    for (series, from, amount) in given {
        transfers.entry(series).or_insert(Transfer { amount: 0.0, from: Some(from) }).amount +=
            amount;
    }
    transfers
}
