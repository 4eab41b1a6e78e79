//! Ties as orders that were not recorded: a row's probability sums over the orders in each group.
//!
//! It is the product of each group's chance of preceding all that follows it, so a last group
//! counts for nothing. Beside those chances, a row of k items costs O(k), and its information O(k²).

use std::ops::Range;

use super::precedence::Precedence;
use super::terms::{Depth, Terms};
use crate::rankings::Row;
use crate::runtime::error::Result;
use crate::runtime::parallel;

#[derive(Default)]
pub struct Groups {
    groups: Vec<Range<usize>>,
    /// For each group, the log of the total worth after it, and that total's share of the total
    /// from the group on.
    rests: Vec<(f64, f64)>,
    /// Each item's share of the total worth from its own group on.
    shares: Vec<f64>,
    /// Each later item's share of the total worth after the current group.
    later: Vec<f64>,
    precedence: Precedence,
}

impl Groups {
    fn prepare(&mut self, row: Row, u: &[f64]) {
        self.groups.clear();
        self.groups.extend(row.groups());
        self.groups.extend(Some(row.items.len()..u.len()).filter(|unlisted| !unlisted.is_empty()));
        self.rests.resize(self.groups.len(), (0.0, 0.0));
        self.shares.resize(u.len(), 0.0);
        let mut log_rest = f64::NEG_INFINITY;
        for (group, rest) in self.groups.iter().zip(&mut self.rests).rev() {
            let (u, shares) = (&u[group.clone()], &mut self.shares[group.clone()]);
            let unit = u.iter().copied().fold(log_rest, f64::max);
            let worth = |log: f64| if log == unit { 1.0 } else { (log - unit).exp() };
            shares.iter_mut().zip(u).for_each(|(share, &u)| *share = worth(u));
            let passed = worth(log_rest);
            let total = passed + shares.iter().sum::<f64>();
            shares.iter_mut().for_each(|share| *share /= total);
            *rest = (log_rest, passed / total);
            log_rest = unit + total.ln();
        }
    }

    /// The log-probability of a row whose choice set has the log-worths `u`.
    ///
    /// A group's chance depends on the later items through the log of their total worth alone.
    /// `pull` and `curve` carry the first and second derivatives in those logs down the row.
    pub fn score(&mut self, row: Row, u: &[f64], terms: &mut Terms) -> Result<f64> {
        self.prepare(row, u);
        let Self { groups, rests, shares, later, precedence } = self;
        let (mut log_prob, mut pull, mut curve) = (0.0, 0.0, 0.0);
        for (index, (group, &(log_rest, passed))) in groups.iter().zip(&*rests).enumerate() {
            let is_last = index + 1 == groups.len();
            if !is_last {
                log_prob += precedence.work_out(&u[group.clone()], log_rest, terms.depth)?;
            }
            if terms.depth == Depth::Value {
                continue;
            }
            if terms.is_full() {
                later.clear();
                let mut scale = 1.0;
                for (group, (_, passed)) in groups.iter().zip(&*rests).skip(index + 1) {
                    later.extend(shares[group.clone()].iter().map(|share| scale * share));
                    scale *= passed;
                }
            }
            let (mut own_pull, mut own_curve) = (0.0, 0.0);
            for (member, item) in group.clone().enumerate() {
                let share = shares[item];
                let slope = if is_last { 0.0 } else { precedence.gradient[member] };
                own_pull += slope;
                terms.gradient[item] = slope - pull * share;
                terms.diagonal[item] = slope * (1.0 - slope).max(0.0) + pull * share;
                if !terms.is_full() {
                    continue;
                }
                parallel::check_every(128, item)?;
                let own = if is_last { &[][..] } else { precedence.information_row(member) };
                let with_rest: f64 = own.iter().sum();
                own_curve += with_rest;
                terms.add(item, item, pull * share);
                for (other, theirs) in (item..group.end).zip(&shares[item..]) {
                    let own = own.get(other - group.start).unwrap_or(&0.0);
                    terms.add(item, other, own + curve * share * theirs);
                }
                let scale = curve * share * passed - with_rest;
                (group.end..).zip(&*later).for_each(|(j, later)| terms.add(item, j, scale * later));
            }
            pull = pull * passed + own_pull;
            curve = curve * passed * passed + own_curve - own_pull;
        }
        Ok(log_prob)
    }
}
