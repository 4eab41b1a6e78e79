//! Maximum likelihood: each θ follows from its stage's total, and the consensus is searched for.

use super::by_place::{self, StagePairs};
use super::profile::Profile;
use super::search::{Landscape, Point, Search};
use super::{By, Counter, by_item, check_data};
use crate::consensus::kemeny;
use crate::numeric::permutation;
use crate::rankings::pairs::PairCounts;
use crate::rankings::{Rankings, Unlisted};
use crate::runtime::error::{Result, require};
use crate::runtime::{parallel, simd};

/// A thorough search is exact up to this many listed items by place, and items by item.
const EXACT_BY_PLACE: usize = 9;
const EXACT_BY_ITEM: usize = 16;
/// Stage updates allowed to the descent and to the restarts: some seconds, and a tenth of one.
const DESCENT_BUDGET: i64 = 1 << 30;
const RESTART_BUDGET: i64 = 1 << 24;
const RESTART_ROUNDS: usize = 25;
const MAX_ALTERNATIONS: usize = 50;

pub struct Estimate {
    pub consensus: Vec<u32>,
    /// Up to the last stage that a row reaches.
    pub thetas: Vec<f64>,
    pub log_likelihood: f64,
    /// Whether no consensus is more likely.
    pub optimal: bool,
    /// Whether the search ended because nothing gained, and not at its limit.
    pub converged: bool,
}

/// An estimate no less likely than `start` is with any θs. With a `seed` the search is thorough:
/// exact for few items, and restarted for more. Without one it is a single descent, as EM needs.
pub fn estimate(data: &Rankings, by: By, start: Vec<u32>, seed: Option<u64>) -> Result<Estimate> {
    check_data(data, start.len())?;
    let (totals, weights) = stage_totals(data, by, &start)?;
    let reached = weights.iter().take(start.len().saturating_sub(1)).filter(|&&w| w > 0.0).count();
    let fitter = Fitter { data, by, seed, profile: Profile::new(start.len(), weights) };
    let (consensus, optimal, converged) = match by {
        _ if reached == 0 => (start, true, true),
        By::Place => fitter.by_place(start, totals)?,
        By::Item => fitter.by_item(start, totals)?,
    };
    let totals = stage_totals(data, by, &consensus)?.0;
    let (thetas, values): (_, Vec<f64>) =
        (0..reached).map(|stage| fitter.profile.fit(stage, totals[stage])).unzip();
    let log_likelihood = values.iter().sum::<f64>() + 0.0;
    Ok(Estimate { consensus, thetas, log_likelihood, optimal, converged })
}

/// For each stage that a row could reach, the weighted sum of its counts, and the weight of its rows.
fn stage_totals(data: &Rankings, by: By, consensus: &[u32]) -> Result<(Vec<f64>, Vec<f64>)> {
    let (n, places) = (consensus.len(), permutation::places(consensus, consensus.len())?);
    let stages = if by == By::Item { n } else { data.length_range().1.min(n.saturating_sub(1)) };
    let size = data.rows_per_task().max(data.len().div_ceil(256));
    let parts = parallel::blocks(data.len(), size, |rows| {
        let (mut counter, mut sums) = (Counter::new(&places, by), vec![(0.0, 0.0); stages + 1]);
        simd::dispatch(
            #[inline(always)]
            || {
                for row in rows {
                    let weight = data.weight(row);
                    counter.visit(data.row(row).items, |stage, count| {
                        sums[stage].0 += weight * f64::from(count);
                        sums[stage].1 += weight;
                    });
                }
            },
        );
        Ok(sums)
    })?;
    let sum = |j: usize| parts.iter().fold((0.0, 0.0), |(t, w), p| (t + p[j].0, w + p[j].1));
    Ok((0..stages).map(sum).unzip())
}

struct Fitter<'a> {
    data: &'a Rankings,
    by: By,
    seed: Option<u64>,
    profile: Profile,
}

/// A consensus, whether it is proven the best, and whether the search converged.
type Found = (Vec<u32>, bool, bool);

impl Fitter<'_> {
    fn by_item(&self, start: Vec<u32>, totals: Vec<f64>) -> Result<Found> {
        let (n, data) = (start.len(), self.data);
        let is_partial = |row| (1..n - 1).contains(&data.row(row).items.len());
        require!(
            !(0..data.len()).any(|row| is_partial(row) && data.weight(row) > 0.0),
            "GeneralizedMallows with by=\"item\" is fitted to complete rankings, and these are \
             top-k lists; use by=\"place\""
        );
        let pairs = PairCounts::of(&data.with_unlisted(Unlisted::Below))?;
        let mut point = Point::new(start, totals, &self.profile);
        if self.seed.is_some() && n <= EXACT_BY_ITEM {
            let (best, score) = by_item::best_ordering(&pairs, &self.profile)?;
            let is_better = score > point.score + self.profile.tolerance;
            return Ok((if is_better { best } else { point.ordering }, true, true));
        }
        let converged = self.climb(&pairs, &mut point)?;
        Ok((point.ordering, false, converged))
    }

    fn by_place(&self, mut start: Vec<u32>, totals: Vec<f64>) -> Result<Found> {
        let (stages, is_listed) = (totals.len(), self.listed_items());
        let size = is_listed.iter().filter(|&&listed| listed).count();
        let has_table = (size * size).saturating_mul(stages) <= by_place::MAX_CELLS;
        let is_exact = self.seed.is_some() && size <= EXACT_BY_PLACE;
        if !has_table || (self.seed.is_some() && !is_exact) {
            let converged = self.alternate(&mut start, totals)?;
            if !has_table {
                return Ok((start, false, converged));
            }
        }
        start.sort_by_key(|&item| !is_listed[item as usize]);
        let totals = stage_totals(self.data, self.by, &start)?.0;
        let (never, pairs) = (start.split_off(size), StagePairs::of(self.data, &start, stages)?);
        let (mut point, mut converged) = (Point::new(start, totals, &self.profile), true);
        if is_exact {
            Search { landscape: &pairs, profile: &self.profile, budget: 0 }.try_all(&mut point);
        } else {
            converged = self.climb(&pairs, &mut point)?;
        }
        Ok(([point.ordering, never].concat(), is_exact, converged))
    }

    fn listed_items(&self) -> Vec<bool> {
        let mut is_listed = vec![false; self.data.n_items()];
        for row in (0..self.data.len()).filter(|&row| self.data.weight(row) > 0.0) {
            self.data.row(row).items.iter().for_each(|&item| is_listed[item as usize] = true);
        }
        is_listed
    }

    fn climb(&self, landscape: &impl Landscape, point: &mut Point) -> Result<bool> {
        let search = |budget| Search { landscape, profile: &self.profile, budget };
        let converged = search(DESCENT_BUDGET).descend(point)?;
        let Some(seed) = self.seed.filter(|_| converged) else { return Ok(converged) };
        search(RESTART_BUDGET).restart(point, RESTART_ROUNDS, seed)?;
        // The last restart may have run out of budget on its way up.
        search(DESCENT_BUDGET).descend(point)
    }

    /// Takes the best θs for the consensus, then Kemeny's consensus for the θs, while that gains.
    fn alternate(&self, consensus: &mut Vec<u32>, totals: Vec<f64>) -> Result<bool> {
        let fit = |totals: Vec<f64>| -> (Vec<f64>, Vec<f64>) {
            totals.iter().enumerate().map(|(stage, &total)| self.profile.fit(stage, total)).unzip()
        };
        let (mut thetas, mut values) = fit(totals);
        for _ in 0..MAX_ALTERNATIONS {
            let pairs = by_place::weighted_pairs(self.data, &thetas)?;
            let next = kemeny::solve(&pairs, Some(consensus.clone()), 12)?.ordering;
            let needed = values.iter().sum::<f64>() + self.profile.tolerance;
            (thetas, values) = fit(stage_totals(self.data, self.by, &next)?.0);
            if values.iter().sum::<f64>() <= needed {
                return Ok(true);
            }
            *consensus = next;
        }
        Ok(false)
    }
}
