//! Turns causes into findings: each once, with its place, unless its cost only moved.

use hashbrown::HashMap;

use super::causes::{Cause, MOST, Part, Search};
use super::moved::renamed;
use super::unmatched::{Newcomer, newcomers};
use super::variance::{Test, root};
use super::{CLEAR, Effect, Judgement, Series};

/// Each candidate takes a pass over the tree. Further changes are listed by their self values.
const MOST_ATTEMPTS: usize = 200;
const MOST_FOLLOWERS: usize = 3;

/// Of findings whose sizes are within this factor, one that was edited comes first.
const EDITED_FIRST: f64 = 1.5;

/// A row's change.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub row: u32,
    pub effect: Effect,
    pub is_inclusive: bool,
    /// If the effect is that of its calls of one function.
    pub callee: Option<u32>,
    /// If the cost only moved here, the row that had most of it.
    pub moved_from: Option<u32>,
    /// The function under which it grew, and a stack through it.
    pub caller: Option<u32>,
    pub path: Vec<u32>,
    /// The line that has most of the change, and that on which the function starts.
    pub line: Option<u32>,
    pub start_line: Option<u32>,
    /// The callees that hold most of it.
    pub followers: Vec<Finding>,
    /// Every series whose change it accounts for.
    pub explains: Vec<Series>,
    /// The part of the change that no other finding has.
    size: f64,
    /// Whether the code shows a change there too, in its lines or its calls.
    pub(super) is_corroborated: bool,
    pub(super) is_runtime: bool,
}

impl Finding {
    pub(super) fn moved(self, from: u32) -> Finding {
        Finding { moved_from: Some(from), ..self }
    }

    pub(super) fn new(row: u32, effect: Effect, is_inclusive: bool) -> Finding {
        let (callee, moved_from, caller, line, start_line) = Default::default();
        let (path, followers, explains) = Default::default();
        let size = (effect.test.means[1] - effect.test.means[0]).abs();
        Finding {
            row,
            effect,
            is_inclusive,
            callee,
            moved_from,
            caller,
            path,
            line,
            start_line,
            followers,
            explains,
            size,
            is_corroborated: false,
            is_runtime: false,
        }
    }
}

struct Finder<'j, 'o, 's, 'a> {
    search: Search<'j, 'o, 's, 'a>,
    /// The series that rose and have no explanation yet.
    open: Vec<usize>,
    /// By node: the rise that no cause explains yet. By series: the whole rise of its nodes.
    rest: Vec<f64>,
    whole: Vec<f64>,
}

pub(super) fn find(judgement: &Judgement, sign: f64) -> Vec<Finding> {
    let (matrix, subject) = (&judgement.matrix, judgement.matrix.all.subject);
    let open = (1..matrix.series.len()).filter(|&it| judgement.shown(it, sign).is_some());
    let open = Vec::from_iter(open);
    let mut cells =
        judgement.sides.clone().map(|it| matrix.cells(0, it, |at| 1.0 / judgement.scale(0, at)));
    if sign < 0.0 {
        cells.reverse();
    }
    let newcomers = newcomers(matrix, &cells);
    let mut found = if sign > 0.0 { renamed(judgement, &newcomers) } else { Vec::new() };
    if open.is_empty() {
        return found;
    }
    let rest = Vec::from_iter(cells[0].iter().zip(&cells[1]).map(|(before, after)| after - before));
    let (search, whole) =
        (Search::new(judgement, sign, &cells, newcomers), matrix.by_series(rest.clone()));
    let mut finder = Finder { search, open, rest, whole };
    let (mut causes, mut attempts) =
        (Vec::new(), 0..MOST_ATTEMPTS * usize::from(subject.counters.is_empty()));
    while !finder.open.is_empty() && !attempts.is_empty() {
        let candidates = finder.search.candidates();
        match candidates.iter().zip(&mut attempts).find_map(|(cause, _)| finder.accept(cause)) {
            Some(finding) => causes.push(finding),
            None => break,
        }
    }
    if attempts.is_empty() || causes.is_empty() {
        causes.extend(finder.open.iter().filter_map(|&series| match matrix.series[series] {
            Series::Own(row) if row != matrix.all.root() => {
                let finding = Finding::new(row, judgement.shown(series, sign)?, false);
                let own = Cause::of(row, vec![Part { series, caller: row, callee: None }]);
                let moved_from = finder.search.origin(&own);
                Some(Finding { explains: vec![Series::Own(row)], moved_from, ..finding })
            }
            _ => None,
        }));
    }
    // A cause that is not significant itself is only named for want of one that is.
    let is_sure =
        |it: &Finding| it.moved_from.is_none() && judgement.shown(it.effect.series, sign).is_some();
    if causes.iter().any(is_sure) {
        causes.retain(|it| is_sure(it) || it.moved_from.is_some());
    }
    // Counters have different units, so only their relative changes can be ranked.
    let size = |it: &Finding| {
        if subject.counters.is_empty() { it.size } else { it.effect.test.change().abs() }
    };
    // The runtime's own threads, such as a collector, mostly follow the other causes.
    causes.iter_mut().for_each(|it| it.is_runtime = finder.search.is_runtime(it.row));
    causes.sort_by(|a, b| a.is_runtime.cmp(&b.is_runtime).then(size(b).total_cmp(&size(a))));
    let mut named = hashbrown::HashSet::new();
    found.retain(|moved| causes.iter().all(|cause| cause.row != moved.row));
    causes
        .into_iter()
        .chain(found)
        .filter(|it| named.insert((it.row, it.moved_from.is_some())))
        .collect()
}

/// A new function's change, with the error of the series that holds it.
pub(super) fn effect_of(new: &Newcomer, within: Effect, sign: f64) -> Effect {
    let costs = [new.cost - new.excess(), new.cost];
    let means = if sign < 0.0 { [costs[1], costs[0]] } else { costs };
    let roots = means.map(|mean| root(mean, 0.0));
    let size = |roots: [f64; 2]| roots[0].abs().max(roots[1].abs());
    let error = within.test.error * size(within.test.roots) / size(roots);
    Effect { test: Test { means, roots, error }, calls: None, ..within }
}

impl Finder<'_, '_, '_, '_> {
    /// Marks the nodes whose self values are in the parts of a cause.
    fn mark(&self, cause: &Cause, marks: &mut [bool]) {
        let matrix = &self.search.judgement.matrix;
        let has =
            |callee| cause.parts.is_empty() || cause.parts.iter().any(|it| it.callee == callee);
        let mut is_under = vec![false; marks.len()];
        for (at, node) in matrix.all.tree.nodes.iter().enumerate() {
            let (owner, parent) = (matrix.routes[at].owner, node.parent as usize);
            let is_called = matrix.routes[parent].owner == cause.row && owner != cause.row;
            is_under[at] = is_under[parent] || is_called && has(Some(owner));
            marks[at] |= is_under[at] || owner == cause.row && has(None);
        }
    }

    /// If a candidate explains a series that rose, takes its rise out of what is left to explain.
    fn accept(&mut self, found: &Cause) -> Option<Finding> {
        let (judgement, has_moved) = (self.search.judgement, self.search.origin(found).is_some());
        let cause = if has_moved { found.clone() } else { self.search.outermost(found) };
        let mut marks = vec![false; self.rest.len()];
        [found, &cause].into_iter().for_each(|each| self.mark(each, &mut marks));
        let held = Vec::from_iter(
            self.rest.iter().zip(&marks).map(|(rest, &is_in)| rest * f64::from(is_in)),
        );
        let parts = judgement.matrix.by_series(held.clone()).into_iter().zip(&self.whole);
        // An outlier that the test trimmed can turn the mean of a series' nodes into a fall.
        let parts = parts
            .map(|(held, &whole)| if whole > 0.0 { held / whole } else { f64::from(held != 0.0) });
        let parts = Vec::from_iter(parts);
        if self.open.iter().all(|&series| parts[series] < self.search.left[series] / 2.0) {
            return None;
        }
        let mut finding = self.describe(&cause, &held)?;

        self.rest.iter_mut().zip(&held).for_each(|(rest, held)| *rest -= held);
        self.search.explain(&cause, &parts);
        let (open, explained): (Vec<_>, Vec<_>) = self.open.iter().partition(|&&series| {
            let (rise, left) = (self.search.rises[series], self.search.left[series]);
            let least = judgement.floor().max(judgement.limits.threshold * rise.before.abs());
            left > 0.5 && left * rise.amount() > least && left * rise.score > CLEAR + 1.0
                || left == 1.0
        });
        finding.explains =
            explained.into_iter().map(|series| judgement.matrix.series[series]).collect();
        self.open = open;
        Some(finding)
    }

    fn effect(&self, series: usize) -> Effect {
        let Search { judgement, sign, .. } = self.search;
        judgement.shown(series, sign).unwrap_or_else(|| judgement.effect(series))
    }

    /// A callee's cost under one caller, or the caller's self cost.
    fn of_part(&self, part: Part) -> Finding {
        Finding::new(
            part.callee.unwrap_or(part.caller),
            self.effect(part.series),
            part.callee.is_some(),
        )
    }

    /// `None` if the change is too small to matter. `held` is its rise by node.
    fn describe(&self, cause: &Cause, held: &[f64]) -> Option<Finding> {
        let (search, row) = (&self.search, cause.row);
        let (judgement, sign) = (search.judgement, search.sign);
        let mut parts =
            if cause.parts.is_empty() { search.parts(row).to_vec() } else { cause.parts.clone() };
        parts.retain(|part| search.rest(part.series) > 0.0);
        parts.sort_by(|a, b| search.rest(b.series).total_cmp(&search.rest(a.series)));
        let inclusive = search.inclusive(row);
        let rise = search.rise_of(cause);
        let new = Vec::from_iter(
            search.newcomers(row).iter().filter(|new| new.excess() >= (1.0 - MOST) / 2.0 * rise),
        );

        // The figures are those of the whole function, unless only a part shows the change.
        let is_own = matches!(parts[..], [Part { callee: None, .. }]) && new.is_empty();
        let whole = inclusive.filter(|_| !is_own).map(|series| (series, None, true));
        let each = parts.iter().map(|part| (part.series, part.callee, part.callee.is_some()));
        let mut choices = whole.into_iter().chain(each).chain(inclusive.map(|it| (it, None, true)));
        let shown = choices.clone().find(|it| judgement.shown(it.0, sign).is_some());
        let (series, callee, is_inclusive) =
            shown.or_else(|| choices.find(|it| judgement.matters(it.0, sign)))?;
        let mut finding =
            Finding { callee, ..Finding::new(row, self.effect(series), is_inclusive) };

        let newcomer =
            |new: &Newcomer| Finding::new(new.row, effect_of(new, finding.effect, sign), true);
        let calls = parts.iter().filter(|it| it.callee.is_some() && it.callee != callee);
        let calls = calls.filter(|part| judgement.matters(part.series, sign));
        let mut followers = Vec::from_iter(
            new.iter().map(|new| newcomer(new)).chain(calls.map(|&it| self.of_part(it))),
        );
        let amount = |it: &Finding| sign * (it.effect.test.means[1] - it.effect.test.means[0]);
        followers.sort_by(|a, b| amount(b).total_cmp(&amount(a)));
        followers.truncate(MOST_FOLLOWERS);

        let is_root = row == judgement.matrix.all.root();
        if let Some(from) =
            search.origin(cause).or_else(|| search.other_caller(parts.first()?, held))
        {
            return Some(parts.first().map_or(finding, |&part| self.of_part(part)).moved(from));
        }
        // What was cheap or absent and now dwarfs its caller is named itself.
        let is_named = |it: &&Finding| {
            let [base, head] = it.effect.test.means;
            let dwarfs = inclusive.is_some_and(|series| amount(it) > search.rises[series].before);
            let is_new =
                new.iter().any(|new| new.row == it.row) || base.min(head) <= 0.1 * base.max(head);
            is_root
                || is_new
                    && amount(it) >= MOST * rise
                    && !search.is_runtime(it.row)
                    && (search.is_dispatcher(row) || dwarfs && !search.is_foreign(row, it.row))
        };
        let shown_call = parts.iter().find(|it| callee.is_some() && it.callee == callee);
        match shown_call.map(|&it| self.of_part(it)).iter().chain(followers.first()).find(is_named)
        {
            Some(named) => finding = named.clone(),
            None if is_root => return None,
            None => {
                // A new callee's cost includes what it took over, which the figures above may not.
                followers.retain(|it| MOST * amount(it) <= amount(&finding));
                finding.followers = followers;
            }
        }
        let growth = search.edits.growth(finding.row).filter(|growth| growth.amount >= rise / 2.0);
        (finding.line, finding.start_line) =
            (growth.map(|it| it.line), search.edits.start_line(finding.row));
        let has_more_calls = |it: &Part| {
            search.rises[it.series]
                .calls
                .is_some_and(|calls| calls > 1.0 + judgement.limits.threshold)
        };
        finding.is_corroborated = search.is_edited(row) || parts.iter().any(has_more_calls);
        finding.size = rise * if search.edits.is_edited(row) { EDITED_FIRST } else { 1.0 };
        self.locate(&mut finding, held);
        Some(finding)
    }

    /// Adds the caller under which a function grew most, and the stack with most of the rise.
    fn locate(&self, finding: &mut Finding, held: &[f64]) {
        let (search, matrix) = (&self.search, &self.search.judgement.matrix);
        let (nodes, sums) = (&matrix.all.tree.nodes, matrix.subtrees(held.to_vec()));
        let up = |node: usize| {
            std::iter::successors(Some(node), |&it| Some(nodes[it].parent as usize))
                .take_while(|&it| it != 0)
        };
        let (mut is_within, mut by_caller) =
            (vec![false; nodes.len()], HashMap::<_, (f64, usize)>::new());
        let mut heaviest = vec![0; nodes.len()];
        for (at, node) in nodes.iter().enumerate().skip(1) {
            let parent = node.parent as usize;
            is_within[at] = is_within[parent] || node.name == finding.row;
            if is_within[at] && !is_within[parent] && sums[at] != 0.0 {
                let caller = up(parent).map(|it| nodes[it].name).find(|&it| !search.is_runtime(it));
                let (sum, best) = by_caller.entry(caller).or_insert((0.0, at));
                (*sum, *best) = (*sum + sums[at], if sums[at] > sums[*best] { at } else { *best });
            }
            if sums[at] > sums[parent] / 2.0 && sums[parent] > 0.0 {
                heaviest[parent] = at;
            }
        }
        let best = by_caller.into_iter().max_by(|a, b| a.1.0.total_cmp(&b.1.0).then(a.0.cmp(&b.0)));
        let Some((caller, (_, node))) = best.filter(|_| matrix.all.subject.groups.is_tree()) else {
            return;
        };
        let down =
            std::iter::successors(Some(node), |&it| Some(heaviest[it]).filter(|&next| next != 0));
        finding.path = up(down.last().unwrap_or(node)).map(|it| nodes[it].name).collect();
        finding.path.reverse();
        finding.caller = caller;
    }
}
