//! Tells cost that only moved from cost that grew.

use std::collections::BTreeMap;

use super::causes::{Cause, MOST, Part, Search};
use super::findings::effect_of;
use super::unmatched::Newcomer;
use super::{CLEAR, Effect, Finding, Judgement, Series, TOTAL};

/// A fall of this many standard errors is set against a rise beside it.
const OFFSETTING: f64 = 2.0;

impl Search<'_, '_, '_, '_> {
    /// Where a cause's rise came from, if most of it is offset within it or by its caller.
    pub(super) fn origin(&self, cause: &Cause) -> Option<u32> {
        let (row, rise) = (cause.row, self.rise_of(cause));
        let has_risen =
            |row| self.inclusive(row).and_then(|it| self.judgement.shown(it, self.sign)).is_some();
        let fall = |part: &Part| match self.rises[part.series] {
            rise if rise.score < -OFFSETTING => -rise.amount(),
            _ => 0.0,
        };
        let others = self.parts(row).iter().filter(|part| !cause.parts.contains(part));
        let largest =
            others.clone().min_by(|a, b| self.rest(a.series).total_cmp(&self.rest(b.series)));
        let at_most = self.inclusive(row).map_or(f64::INFINITY, |series| {
            self.sign * self.judgement.test(series, 0).delta_at(self.sign * CLEAR)
        });
        if !has_risen(row) && at_most.min(rise - others.map(fall).sum::<f64>()) < rise / 2.0 {
            return Some(largest.and_then(|part| part.callee).unwrap_or(row));
        }
        let caller = self.main_call(row)?.caller;
        let own = self.parts(caller).iter().find(|part| part.callee.is_none())?;
        (!has_risen(caller) && fall(own) > MOST * rise).then_some(caller)
    }

    /// The caller that gave its calls up, if the functions that do the work cost no more in all.
    pub(super) fn other_caller(&self, part: &Part, held: &[f64]) -> Option<u32> {
        let mut by_row = vec![0.0; self.selves.len()];
        self.judgement
            .matrix
            .routes
            .iter()
            .zip(held)
            .for_each(|(it, held)| by_row[it.owner as usize] += held);
        // Regress each row's whole rise on the part of it that is here, weighted as counts are.
        let rows = by_row.iter().zip(&self.selves).filter(|row| row.1[0] > 0.0);
        let products = rows.map(|(here, [size, rise])| [here * rise / size, here * here / size]);
        let [product, square] =
            products.fold([0.0; 2], |sum, each| [sum[0] + each[0], sum[1] + each[1]]);
        let mut errors = Vec::from_iter(self.rises.iter().map(|rise| rise.error));
        let middle = errors.len() / 2;
        let error =
            *errors.select_nth_unstable_by(middle, f64::total_cmp).1 * (2.0 / square).sqrt();
        let others = self.callers(part.callee?).iter().filter(|other| other.caller != part.caller);
        let giver = others.min_by(|a, b| self.rest(a.series).total_cmp(&self.rest(b.series)));
        (product / square + error < 0.5).then(|| giver.map_or(part.caller, |it| it.caller))
    }
}

/// The new functions whose callers did not grow by them.
pub(super) fn renamed(
    judgement: &Judgement,
    newcomers: &BTreeMap<u32, Vec<Newcomer>>,
) -> Vec<Finding> {
    let (matrix, mut found) = (&judgement.matrix, Vec::new());
    for (&host, all) in newcomers {
        let series = matrix.position(Series::Inclusive(host)).unwrap_or(TOTAL);
        let effect = Effect { critical: None, ..judgement.effect(series) };
        let [before, after] = effect.test.means;
        for new in all.iter().filter(|new| new.cost >= judgement.floor() && new.cost > 0.0) {
            let is_split_off = after - before < new.cost / 2.0 && host != matrix.all.root();
            let from = new.replaces.map(|gone| gone.0).or(is_split_off.then_some(host));
            // A closure that was too cold to follow to its new line.
            let key = |row| matrix.all.view(row, judgement.first_of_head()).map(|view| view.key());
            let from = from.filter(|&from| key(from) != key(new.row));
            let effect = effect_of(&Newcomer { replaces: None, ..*new }, effect, 1.0);
            found.extend(from.map(|from| Finding::new(new.row, effect, true).moved(from)));
        }
    }
    found.sort_by(|a, b| b.effect.test.means[1].total_cmp(&a.effect.test.means[1]));
    found
}
