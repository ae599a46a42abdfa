//! Finds the functions whose change explains the series that rose, by forward selection.
//!
//! A change to a function can alter its self cost and how often it makes each call. Its score is
//! how much of the difference between the sides those explain: the sum of their squared Hellinger
//! distances, less noise. A caller further up explains less, since it dilutes the rise, and a callee
//! does too, unless it rose under every caller.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use profdata_core::Frame;

use super::edits::Edits;
use super::unmatched::Newcomer;
use super::{CLEAR, Judgement, Role, Series, TOTAL};
use crate::rows::symbols::{is_runtime, is_vague, package};

/// A series is new if it had at most this part of its cost.
const ALMOST_NONE: f64 = 0.1;
/// A function with this share calls most of the program, so a rise under it says little about it.
const DISPATCHER: f64 = 2.0 / 3.0;
/// Most of something.
pub(super) const MOST: f64 = 0.7;
/// Only this many of the best candidates are searched for edits.
const MOST_SEARCHED: usize = 32;
/// This share of the total is added to each cost, or a small new one would outweigh a large rise.
const PSEUDOCOUNT: f64 = 0.01;
/// A rise whose squared score is less than this explains nothing, as in the nonnegative garrote.
const PENALTY: f64 = 4.0;
/// Without counts, a caller answers for a call by this power of the call's share of it.
const DILUTION: f64 = 0.3;
/// These settle ties for the callee, and for a function's parts.
const CALLER_IN_A_TIE: f64 = 0.98;
const WHOLE_IN_A_TIE: f64 = 0.95;
/// A part that explains less than this fraction of what the best does is no part of a cause.
const LEAST_PART: f64 = 0.02;
/// The prior odds of a function that was edited, against one that shows no edit.
const EDITED: f64 = 2.5;
/// A caller with this fraction of its callee's score rose in step with it. A leaf needs more proof.
const IN_STEP: f64 = 0.75;
const IN_STEP_WITH_A_LEAF: f64 = 0.9;

/// The best estimate of a series' rise, in the main measure. For a fall the sides are swapped.
#[derive(Clone, Copy)]
pub(super) struct Rise {
    pub before: f64,
    pub after: f64,
    /// The standard error of the difference of their roots, and that difference in such errors.
    pub error: f64,
    pub score: f64,
    /// The factor by which its calls rose, if they are counted.
    pub calls: Option<f64>,
}

impl Rise {
    pub(super) fn amount(&self) -> f64 {
        self.after - self.before
    }

    pub(super) fn is_new(&self) -> bool {
        self.after > 0.0 && self.before <= ALMOST_NONE * self.after
    }
}

/// A function's self cost, or its calls of another.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Part {
    pub series: usize,
    pub caller: u32,
    pub callee: Option<u32>,
}

/// A function as a possible cause.
#[derive(Clone)]
pub(super) struct Cause {
    pub row: u32,
    score: f64,
    /// The parts that rose, or none if it rose as a whole.
    pub parts: Vec<Part>,
}

impl Cause {
    pub(super) fn of(row: u32, parts: Vec<Part>) -> Cause {
        Cause { row, score: 0.0, parts }
    }
}

pub(super) struct Search<'j, 'o, 's, 'a> {
    pub judgement: &'j Judgement<'o, 's, 'a>,
    pub sign: f64,
    pub rises: Vec<Rise>,
    /// By series: the fraction of its rise that no cause explains yet.
    pub left: Vec<f64>,
    /// By row: its parts, and the calls of it.
    parts: HashMap<u32, Vec<Part>>,
    callers: HashMap<u32, Vec<Part>>,
    frames: HashMap<u32, Frame<'a>>,
    pub edits: Edits,
    /// By row: its self cost on both sides together, and the rise of that.
    pub selves: Vec<[f64; 2]>,
    newcomers: BTreeMap<u32, Vec<Newcomer>>,
}

impl<'j, 'o, 's, 'a> Search<'j, 'o, 's, 'a> {
    pub(super) fn new(
        judgement: &'j Judgement<'o, 's, 'a>,
        sign: f64,
        cells: &[Vec<f64>; 2],
        newcomers: BTreeMap<u32, Vec<Newcomer>>,
    ) -> Self {
        let (matrix, all) = (&judgement.matrix, judgement.matrix.all);
        let (mut parts, mut callers) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (&name, &series) in &matrix.positions {
            let part = match name {
                Series::Own(caller) => Part { series, caller, callee: None },
                Series::Call(caller, callee) => Part { series, caller, callee: Some(callee) },
                _ => continue,
            };
            parts.entry(part.caller).or_default().push(part);
            part.callee.iter().for_each(|&callee| callers.entry(callee).or_default().push(part));
        }
        let lists = parts.values_mut().chain(callers.values_mut());
        lists.for_each(|list| list.sort_by_key(|part| (part.caller, part.callee)));
        let frame = |row: &u32| Some((*row, all.view(*row, judgement.first_of_head())?.frame()?));
        let is_tree = all.subject.groups.is_tree();
        let mut selves = vec![[0.0; 2]; all.root() as usize + 1];
        for (route, (before, after)) in matrix.routes.iter().zip(cells[0].iter().zip(&cells[1])) {
            let [size, rise] = &mut selves[route.owner as usize];
            (*size, *rise) = (*size + before.abs() + after.abs(), *rise + after - before);
        }
        Search {
            selves,
            rises: (0..matrix.series.len()).map(|series| rise(judgement, series, sign)).collect(),
            left: vec![1.0; matrix.series.len()],
            frames: parts
                .keys()
                .chain(callers.keys())
                .filter(|_| is_tree)
                .filter_map(frame)
                .collect(),
            edits: Edits::new(judgement, sign),
            judgement,
            sign,
            parts,
            callers,
            newcomers,
        }
    }

    pub(super) fn parts(&self, row: u32) -> &[Part] {
        self.parts.get(&row).map_or(&[], Vec::as_slice)
    }

    pub(super) fn callers(&self, row: u32) -> &[Part] {
        self.callers.get(&row).map_or(&[], Vec::as_slice)
    }

    pub(super) fn inclusive(&self, row: u32) -> Option<usize> {
        self.judgement.matrix.position(Series::Inclusive(row))
    }

    /// The rise that no cause explains yet.
    pub(super) fn rest(&self, series: usize) -> f64 {
        self.left[series] * self.rises[series].amount()
    }

    pub(super) fn rise_of(&self, cause: &Cause) -> f64 {
        let parts = cause.parts.iter().map(|part| self.rest(part.series).max(0.0));
        let whole = self.inclusive(cause.row).filter(|_| cause.parts.is_empty());
        whole.map_or(parts.sum(), |series| self.rest(series))
    }

    /// Takes a cause's rise out of what is left, given the fraction of each series that it is.
    pub(super) fn explain(&mut self, cause: &Cause, fractions: &[f64]) {
        let (rise, mut left) = (self.rise_of(cause), self.left.clone());
        left.iter_mut()
            .zip(fractions)
            .for_each(|(left, part)| *left = (*left - part).clamp(0.0, 1.0));
        let own = self
            .parts(cause.row)
            .iter()
            .filter(|it| cause.parts.is_empty() || cause.parts.contains(it));
        own.for_each(|part| left[part.series] = 0.0);
        // Estimated stacks may miss a caller, so each one gets the benefit of the doubt.
        let (mut above, mut seen) = (vec![cause.row], HashSet::<u32>::from([cause.row]));
        while let Some(row) = above.pop().filter(|_| self.judgement.matrix.all.subject.has_stated) {
            for series in
                self.callers(row).iter().map(|call| call.series).chain(self.inclusive(row))
            {
                let rest = (self.rest(series) - rise) / self.rises[series].amount();
                left[series] = left[series].min(rest.max(0.0));
            }
            above.extend(
                self.callers(row).iter().map(|call| call.caller).filter(|&it| seen.insert(it)),
            );
        }
        self.left = left;
    }

    pub(super) fn frame(&self, row: u32) -> Option<Frame<'a>> {
        let (all, at) = (self.judgement.matrix.all, self.judgement.first_of_head());
        self.frames.get(&row).copied().or_else(|| all.view(row, at)?.frame())
    }

    pub(super) fn is_runtime(&self, row: u32) -> bool {
        self.frame(row).is_some_and(|frame| is_runtime(&frame))
    }

    /// Whether a callee has no name of its own, or belongs to another package than its caller.
    pub(super) fn is_foreign(&self, caller: u32, callee: u32) -> bool {
        let frames = self.frame(caller).zip(self.frame(callee));
        frames.is_some_and(|(caller, callee)| {
            is_vague(&callee) || package(&caller) != package(&callee)
        })
    }

    /// Whether its lines show an edit, or it calls something new that matters.
    pub(super) fn is_edited(&self, row: u32) -> bool {
        let added: f64 = self.newcomers(row).iter().map(Newcomer::excess).sum();
        let own = self.judgement.matrix.position(Series::Own(row)).map_or(0.0, |it| self.rest(it));
        self.edits.is_edited(row)
            || added.min(own) >= self.judgement.floor().max(f64::MIN_POSITIVE) && added >= own / 3.0
    }

    pub(super) fn newcomers(&self, row: u32) -> &[Newcomer] {
        self.newcomers.get(&row).map_or(&[], Vec::as_slice)
    }

    pub(super) fn is_dispatcher(&self, row: u32) -> bool {
        let whole = self.rises[TOTAL].before;
        let is_large = |series: usize| self.rises[series].before > DISPATCHER * whole;
        row == self.judgement.matrix.all.root() || self.inclusive(row).is_some_and(is_large)
    }

    /// The factor by which its callers ask more of a function: a Laspeyres index of its calls.
    fn demand(&self, row: u32) -> f64 {
        let callers = self.callers(row).iter();
        let root = self.judgement.matrix.all.root();
        let (mut before, mut expected) = (0.0, 0.0);
        for (rise, is_outside) in callers.map(|it| (self.rises[it.series], it.caller == root)) {
            before += rise.before;
            expected += match rise.calls.filter(|_| !is_outside) {
                Some(f64::INFINITY) => rise.after,
                calls => rise.before * calls.unwrap_or(1.0),
            };
        }
        if before > 0.0 { (expected / before).max(1.0) } else { 1.0 }
    }

    /// The squared Hellinger distance of the rise beyond `demand`, less its noise.
    pub(super) fn strength(&self, series: usize, demand: f64) -> f64 {
        let rise = self.rises[series];
        let offset = PSEUDOCOUNT * self.rises[TOTAL].before.abs();
        let root = |value: f64| (value.abs() + offset).sqrt().copysign(value);
        let distance = root(rise.before + self.rest(series)) - root(rise.before * demand);
        let score = rise.score * distance / (root(rise.after) - root(rise.before));
        if distance > 0.0 && score > 0.0 {
            distance.powi(2) * (1.0 - PENALTY / score.powi(2)).max(0.0)
        } else {
            0.0
        }
    }

    /// How far the rise of a part is its function's doing and not its callee's, from 0 to 1.
    fn responsibility(&self, part: Part, demand: f64) -> f64 {
        let (rise, Some(callee)) = (self.rises[part.series], part.callee) else { return 1.0 };
        if rise.is_new() || self.is_runtime(callee) {
            return 1.0;
        }
        let whole = self.inclusive(part.caller).map_or(rise.after, |it| self.rises[it].after);
        let prior = (rise.after / whole).clamp(0.0, 1.0).powf(DILUTION) * CALLER_IN_A_TIE;
        rise.calls.map_or(prior, |calls| {
            let by_calls = rise.before * (calls - demand) / (rise.after - rise.before * demand);
            (prior / 2.0).max(by_calls.clamp(0.0, 1.0))
        })
    }

    pub(super) fn cause(&self, row: u32) -> Cause {
        let (demand, is_root) = (self.demand(row), row == self.judgement.matrix.all.root());
        let parts = self.parts(row).iter().filter(|part| !is_root || part.callee.is_none());
        let mut parts = Vec::from_iter(parts.map(|&part| {
            let responsibility = self.responsibility(part, demand);
            (part, responsibility * self.strength(part.series, demand), responsibility)
        }));
        parts.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (best, mut has_guess) = (parts.first().map_or(0.0, |part| part.1), false);
        parts.retain(|&(_, strength, responsibility)| {
            // Two slow stages are two causes, and not one in the function that runs them all.
            let is_guess = responsibility < 0.9 && self.is_dispatcher(row);
            strength > LEAST_PART * best && !(is_guess && std::mem::replace(&mut has_guess, true))
        });
        // Stated calls overlap in a recursion.
        let (inclusive, sum) = (
            self.inclusive(row),
            self.parts(row).iter().map(|it| self.rises[it.series].after).sum::<f64>(),
        );
        let overlap = inclusive.map_or(1.0, |it| (sum / self.rises[it].after).max(1.0));
        let score: f64 =
            parts.iter().map(|it| it.1 / if it.0.callee.is_some() { overlap } else { 1.0 }).sum();
        let as_whole =
            inclusive.map_or(0.0, |series| self.strength(series, demand)) * WHOLE_IN_A_TIE;
        // If more calls at the same cost each explain the whole, its parts only traded cost.
        let excess = |it: usize| self.rises[it].before * (1.0 - demand) + self.rest(it);
        let claimed: f64 = parts.iter().map(|part| excess(part.0.series)).sum();
        let kept = inclusive
            .filter(|_| demand > 1.05 && claimed > 0.0)
            .map_or(1.0, |it| (excess(it) / claimed).clamp(0.0, 1.0));
        let score = score * kept * kept;
        match as_whole > score {
            true => Cause { row, score: as_whole, parts: Vec::new() },
            false => Cause { row, score, parts: parts.into_iter().map(|part| part.0).collect() },
        }
    }

    /// The functions that explain any of what is left, best first.
    pub(super) fn candidates(&self) -> Vec<Cause> {
        let mut all = Vec::from_iter(self.parts.keys().map(|&row| self.cause(row)));
        all.retain(|cause| cause.score > 0.0);
        let sort = |all: &mut [Cause]| {
            all.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.row.cmp(&b.row)))
        };
        sort(&mut all);
        for cause in all.iter_mut().take(MOST_SEARCHED).filter(|it| self.is_edited(it.row)) {
            cause.score *= EDITED;
        }
        sort(&mut all);
        all
    }

    /// The call under which most of a function's rise lies.
    pub(super) fn main_call(&self, row: u32) -> Option<Part> {
        let calls = self.callers(row).iter().copied();
        let call = calls.max_by(|a, b| self.rest(a.series).total_cmp(&self.rest(b.series)))?;
        let whole = self.inclusive(row).map_or(0.0, |series| self.rest(series));
        (call.caller != self.judgement.matrix.all.root() && self.rest(call.series) >= whole / 2.0)
            .then_some(call)
    }

    /// Passes the blame up from the runtime, and from a function that may only be called more.
    pub(super) fn outermost(&self, found: &Cause) -> Cause {
        let (mut cause, mut visited) = (found.clone(), vec![found.row]);
        while let Some(call) = self.main_call(cause.row).filter(|it| !visited.contains(&it.caller))
        {
            let mut caller = self.cause(call.caller);
            let is_leaf =
                cause.parts.iter().all(|part| part.callee.is_none()) && !cause.parts.is_empty();
            let is_in_step = caller.score
                >= if is_leaf { IN_STEP_WITH_A_LEAF } else { IN_STEP } * found.score
                && self.rises[call.series].calls.is_none()
                && !self.is_edited(cause.row)
                && !self.is_dispatcher(call.caller)
                && (!is_leaf || self.is_foreign(call.caller, cause.row));
            let is_called_anew = self.rises[call.series].is_new() && !self.is_edited(cause.row);
            if !is_in_step && !is_called_anew && !self.is_runtime(cause.row) {
                break;
            }
            if !caller.parts.contains(&call) && (!caller.parts.is_empty() || !is_in_step) {
                caller.parts.push(call);
            }
            visited.push(call.caller);
            cause = caller;
        }
        cause
    }
}

/// Samples are less noisy than their times, and counted calls than either.
fn rise(judgement: &Judgement, series: usize, sign: f64) -> Rise {
    let oriented = |measure: usize| {
        let test = judgement.test(series, measure);
        let [before, after] = if sign < 0.0 { [test.means[1], test.means[0]] } else { test.means };
        Rise { before, after, error: test.error, score: sign * test.score(), calls: None }
    };
    let mut rise = oriented(0);
    // The other measure's rise, in the main one's unit.
    let by = |main: Rise, other: Rise| {
        let unit = (main.before + main.after) / (other.before + other.after);
        Rise {
            before: other.before * unit,
            after: other.after * unit,
            error: other.error * unit.sqrt(),
            ..other
        }
    };
    if let Some(samples) = judgement.measure(Role::Samples).map(oriented) {
        rise = if samples.score.abs() > rise.score.abs() { by(rise, samples) } else { rise };
    }
    let Some(measure) = judgement.measure(Role::Calls) else { return rise };
    let calls = oriented(measure);
    if rise.score < CLEAR && judgement.shows(series, measure, sign) {
        rise = by(rise, calls);
    }
    Rise { calls: (calls.after > 0.0).then(|| calls.after / calls.before), ..rise }
}
