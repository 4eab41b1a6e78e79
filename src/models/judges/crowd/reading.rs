//! One list's Plackett-Luce likelihood and its derivatives, for several sharpnesses side by side.
//!
//! At each stage an item is chosen in proportion to its worth e^{βs}. Worths are taken relative to
//! the greatest that remains, so scores may lie any distance apart. Tied items leave together, each
//! stage taking an equal part of their worth out of the denominator (Efron 1977).

use super::tails::{Pending, Tail, Tails};
use crate::models::judges::Judgements;
use crate::numeric::lanes::{each, exp, ln};
use crate::rankings::Row;

/// The fit's grid has this many sizes.
pub const LANES: usize = 10;
pub type Lanes = [f64; LANES];

/// The sign of the sharpness on each side of the grid.
pub const SIGNS: [f64; 2] = [1.0, -1.0];

/// The relative worth of an item that lies `gap` behind another.
#[inline(always)]
pub fn decay(sizes: &Lanes, gap: f64) -> Lanes {
    each(|l| exp(-sizes[l] * gap))
}

#[inline(always)]
pub fn dot(a: &Lanes, b: &Lanes) -> f64 {
    let p: Lanes = each(|l| a[l] * b[l]);
    ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7])) + (p[8] + p[9])
}

/// Sums over stages of `1 / denominator` and of its square. Times an item's worth and its square,
/// they are the sums of its chances of being chosen, and of their squares.
pub type Exposure = [Lanes; 2];

/// What the sweep from last to first leaves for the sweep back, at each place of a reading.
#[derive(Clone, Copy, Default)]
struct Stage {
    /// The place in the row.
    place: usize,
    is_chosen: bool,
    worth: Lanes,
    /// The exposure of this item during its own tied group's stages.
    own: Exposure,
    /// At a group's last place: the exposure of later items during the group's stages, and the
    /// greatest worth among them relative to the greatest so far.
    later: Option<(Exposure, Lanes)>,
}

pub struct Reader<'a> {
    data: &'a Judgements,
    tails: &'a Tails,
    scores: &'a [f64],
    sizes: Lanes,
    stages: Vec<Stage>,
    tail: Tail,
}

impl<'a> Reader<'a> {
    pub fn new(data: &'a Judgements, tails: &'a Tails, scores: &'a [f64], sizes: Lanes) -> Self {
        Self { data, tails, scores, sizes, stages: Vec::new(), tail: Tail::default() }
    }

    /// For each of `SIGNS`, the row's log-likelihood less the charge for the scores' `variances`.
    #[inline(always)]
    pub fn log_likelihoods(&mut self, row: Row, variances: &[f64]) -> [Lanes; 2] {
        let (is_top_k, sizes) = (self.data.is_top_k(row), self.sizes);
        let mut totals = [[0.0; LANES]; 2];
        for (side, total) in totals.iter_mut().enumerate() {
            for &(direction, weight) in readings(is_top_k) {
                let log = self.read(row, direction, side, is_top_k);
                let mut charge = [0.0; LANES];
                let [once, twice] = self.visit(
                    #[inline(always)]
                    |place, _, spread| {
                        let variance = variances[row.items[place] as usize];
                        charge = each(|l| charge[l] + variance * spread[l]);
                    },
                );
                if is_top_k {
                    let [_, first, second] = self.tail.sums;
                    charge = each(|l| charge[l] + first[l] * once[l] - second[l] * twice[l]);
                }
                *total =
                    each(|l| total[l] + weight * (log[l] - 0.5 * sizes[l] * sizes[l] * charge[l]));
            }
        }
        totals
    }

    /// Adds the slope and the curvature in each listed item's score to its cell, with these `shares`
    /// of the sharpnesses on one `side`. What is due to unlisted items is left `pending`.
    #[inline(always)]
    pub fn add_derivatives(
        &mut self,
        row: Row,
        side: usize,
        shares: &Lanes,
        cells: &mut [[f64; 2]],
        pending: &mut Pending,
    ) {
        let (is_top_k, sizes) = (self.data.is_top_k(row), self.sizes);
        for &(direction, weight) in readings(is_top_k) {
            self.read(row, direction, side, is_top_k);
            let first: Lanes = each(|l| weight * direction * SIGNS[side] * shares[l] * sizes[l]);
            let second: Lanes = each(|l| weight * shares[l] * sizes[l] * sizes[l]);
            let [once, twice] = self.visit(
                #[inline(always)]
                |place, residual, spread| {
                    cells[place][0] += dot(&first, &residual);
                    cells[place][1] += dot(&second, &spread);
                },
            );
            if is_top_k {
                pending.add(
                    self.tail.slot,
                    [each(|l| shares[l] * once[l]), each(|l| shares[l] * twice[l])],
                );
                // That charges the listed items within the tail too, so they are repaid.
                for (place, worth) in &self.tail.listed {
                    let chance: Lanes = each(|l| worth[l] * once[l]);
                    cells[*place][0] += dot(&first, &chance);
                    cells[*place][1] -=
                        dot(&second, &each(|l| chance[l] - worth[l] * worth[l] * twice[l]));
                }
            }
        }
    }

    /// Returns the log-likelihood of choosing the row's items best first (`direction` 1) or worst
    /// first (−1), on one `side` of the grid. It sweeps from the last choice to the first.
    #[inline(always)]
    fn read(&mut self, row: Row, direction: f64, side: usize, has_tail: bool) -> Lanes {
        if has_tail {
            self.tails.find(self.data, row, side, &mut self.tail);
        }
        let (k, sizes, sign) = (row.items.len(), &self.sizes, SIGNS[side]);
        let place = |step: usize| if direction > 0.0 { step } else { k - 1 - step };
        let value = |step: usize| direction * sign * self.scores[row.items[place(step)] as usize];
        self.stages.resize(k, Stage::default());
        let (mut top, mut rest) = if has_tail {
            (self.tail.top, self.tail.sums[0])
        } else {
            (f64::NEG_INFINITY, [0.0; LANES])
        };
        let (mut log, mut product, mut behind, mut end) = ([0.0; LANES], [1.0; LANES], 0.0, k);
        while end > 0 {
            let is_tied = |&step: &usize| row.rank(place(step)) == row.rank(place(end - 1));
            let start = end - (0..end).rev().take_while(is_tied).count();
            let (later_top, is_chosen) = (top, has_tail || end < k);
            top = (start..end).map(value).fold(top, f64::max);
            let carry = if is_chosen && later_top < top {
                decay(sizes, top - later_top)
            } else {
                [1.0; LANES]
            };
            rest = each(|l| rest[l] * carry[l]);
            let mut tied = [0.0; LANES];
            for step in start..end {
                let gap = top - value(step);
                let worth = if gap > 0.0 { decay(sizes, gap) } else { [1.0; LANES] };
                tied = each(|l| tied[l] + worth[l]);
                behind += if is_chosen { gap } else { 0.0 };
                self.stages[step].worth = worth;
            }
            let (mut own, mut later) = (Exposure::default(), Exposure::default());
            for step in (start..end).rev().filter(|_| is_chosen) {
                let left = (end - step) as f64 / (end - start) as f64;
                let inverse: Lanes = each(|l| 1.0 / (rest[l] + left * tied[l]));
                for (sums, part) in [(&mut own, left), (&mut later, 1.0)] {
                    sums[0] = each(|l| sums[0][l] + part * inverse[l]);
                    sums[1] = each(|l| sums[1][l] + (part * inverse[l]) * (part * inverse[l]));
                }
                // Each factor lies within 2^±32, so a logarithm serves 16 of them.
                product = each(|l| product[l] * inverse[l]);
                if step % 16 == 0 {
                    (log, product) = (each(|l| log[l] + ln(product[l])), [1.0; LANES]);
                }
            }
            for (step, stage) in (start..end).zip(&mut self.stages[start..end]) {
                (stage.place, stage.is_chosen, stage.own) = (place(step), is_chosen, own);
                stage.later = (step + 1 == end).then_some((later, carry));
            }
            (rest, end) = (each(|l| rest[l] + tied[l]), start);
        }
        each(|l| log[l] - sizes[l] * behind)
    }

    /// Calls `visit` with each place of the last reading, how much more often its item was chosen
    /// than expected, and the variance of that. Returns the exposure of the unlisted items.
    #[inline(always)]
    fn visit(&self, mut visit: impl FnMut(usize, Lanes, Lanes)) -> Exposure {
        let [mut once, mut twice] = Exposure::default();
        for Stage { place, is_chosen, worth, own, later } in &self.stages {
            let chances: Lanes = each(|l| worth[l] * (once[l] + own[0][l]));
            let spread = each(|l| chances[l] - worth[l] * worth[l] * (twice[l] + own[1][l]));
            visit(*place, each(|l| f64::from(*is_chosen) - chances[l]), spread);
            if let Some((later, carry)) = later {
                once = each(|l| (once[l] + later[0][l]) * carry[l]);
                twice = each(|l| (twice[l] + later[1][l]) * carry[l] * carry[l]);
            }
        }
        [once, twice]
    }
}

/// The direction and the weight of each reading of a list.
fn readings(is_top_k: bool) -> &'static [(f64, f64)] {
    if is_top_k { &[(1.0, 1.0)] } else { &[(1.0, 0.5), (-1.0, 0.5)] }
}
