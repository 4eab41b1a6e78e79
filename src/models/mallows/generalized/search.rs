//! Searching orderings for the highest likelihood, each with its own best θs.

use std::ops::Range;

use rand::RngExt;

use super::profile::Profile;
use crate::runtime::error::Result;
use crate::runtime::{parallel, random};

/// How the stage totals depend on the consensus.
pub trait Landscape: Sync {
    /// Updates `totals` for the swap of `upper`, at `place`, with `lower`, just after it. Returns
    /// the stages that may have changed.
    fn swap(&self, upper: u32, lower: u32, place: usize, totals: &mut [f64]) -> Range<usize>;
}

/// An ordering with its stage totals and their log-likelihoods.
#[derive(Clone)]
pub struct Point {
    pub ordering: Vec<u32>,
    totals: Vec<f64>,
    /// Upper bounds within `stale`, and exact elsewhere.
    values: Vec<f64>,
    stale: Range<usize>,
    /// The sum of `values`.
    pub score: f64,
}

impl Point {
    pub fn new(ordering: Vec<u32>, totals: Vec<f64>, profile: &Profile) -> Self {
        let (values, stale) = (vec![0.0; totals.len()], 0..totals.len());
        let mut point = Self { ordering, totals, values, stale, score: 0.0 };
        point.settle(profile);
        point
    }

    /// Makes `score` exact.
    fn settle(&mut self, profile: &Profile) {
        for stage in std::mem::take(&mut self.stale) {
            let value = profile.value(stage, self.totals[stage]);
            self.score += value - std::mem::replace(&mut self.values[stage], value);
        }
    }
}

pub struct Search<'a, L> {
    pub landscape: &'a L,
    pub profile: &'a Profile,
    /// Stage updates left. Work is counted, not timed, so that a fit can be repeated.
    pub budget: i64,
}

impl<L: Landscape> Search<'_, L> {
    fn swap(&mut self, point: &mut Point, place: usize) {
        let Point { ordering, totals, values, stale, score } = point;
        let changed = self.landscape.swap(ordering[place], ordering[place + 1], place, totals);
        ordering.swap(place, place + 1);
        self.budget -= changed.len() as i64 + 1;
        for stage in changed.clone() {
            let bound = self.profile.at_most(stage, totals[stage]);
            *score += bound - std::mem::replace(&mut values[stage], bound);
        }
        *stale = match stale.start < stale.end {
            true => stale.start.min(changed.start)..stale.end.max(changed.end),
            false => changed,
        };
    }

    /// Whether `point` is better than `score`. Most points fail on their bound alone.
    fn beats(&mut self, point: &mut Point, score: f64) -> bool {
        let needed = score + self.profile.tolerance;
        if point.score > needed {
            self.budget -= 40 * point.stale.len() as i64;
            point.settle(self.profile);
        }
        point.score > needed
    }

    fn shift(&mut self, point: &mut Point, from: usize, to: usize) {
        (from..to).chain((to..from).rev()).for_each(|place| self.swap(point, place));
    }

    /// Moves each item to its best place until none gains. Returns false if the budget ends first.
    pub fn descend(&mut self, point: &mut Point) -> Result<bool> {
        let n = point.ordering.len();
        let (mut from, mut unmoved) = (0, 0);
        while unmoved < n && self.budget > 0 {
            parallel::check()?;
            let (mut best, mut to) = (point.score, from);
            let (mut up, mut down) = (point.clone(), point.clone());
            for place in (0..n).filter(|&place| place != from) {
                let (walker, swapped, reached) = match place < from {
                    true => (&mut up, from - 1 - place, from - 1 - place),
                    false => (&mut down, place - 1, place),
                };
                self.swap(walker, swapped);
                if self.beats(walker, best) {
                    (best, to) = (walker.score, reached);
                }
            }
            self.shift(point, from, to);
            point.settle(self.profile);
            (from, unmoved) = ((from + 1) % n, if to == from { unmoved + 1 } else { 0 });
        }
        Ok(unmoved >= n)
    }

    /// Descends again from random disturbances of `best`, while the budget lasts. Each round tries
    /// small and large ones side by side.
    pub fn restart(&mut self, best: &mut Point, rounds: usize, seed: u64) -> Result<()> {
        let n = best.ordering.len();
        for round in 0..rounds {
            let given = self.budget;
            let attempt = |(kind, shifts)| {
                let mut rng = random::stream(seed, 4 * round + kind);
                let (mut search, mut point) = (Self { ..*self }, best.clone());
                for _ in 0..shifts {
                    parallel::check()?;
                    if search.budget > 0 {
                        search.shift(&mut point, rng.random_range(0..n), rng.random_range(0..n));
                    }
                }
                point.settle(self.profile);
                search.descend(&mut point)?;
                Ok((point, given - search.budget))
            };
            for (mut point, spent) in
                parallel::map([2 * n, 4, n / 3, 2].into_iter().enumerate(), attempt)?
            {
                self.budget -= spent;
                if self.beats(&mut point, best.score) {
                    *best = point;
                }
            }
            if self.budget <= 0 {
                break;
            }
        }
        Ok(())
    }

    /// Tries every ordering, each one swap from the last (Steinhaus, Johnson and Trotter).
    pub fn try_all(&mut self, best: &mut Point) {
        let (n, mut point) = (best.ordering.len(), best.clone());
        // Level l sweeps one item across l others, and turns round at each end.
        let (mut steps, mut leftwards) = (vec![0; n], vec![true; n]);
        loop {
            let (mut level, mut offset) = (n.saturating_sub(1), 0);
            while level > 0 && steps[level] == level {
                offset += usize::from(leftwards[level]);
                (steps[level], leftwards[level]) = (0, !leftwards[level]);
                level -= 1;
            }
            if level == 0 {
                return;
            }
            let place = if leftwards[level] { level - 1 - steps[level] } else { steps[level] };
            steps[level] += 1;
            self.swap(&mut point, offset + place);
            if self.beats(&mut point, best.score) {
                best.clone_from(&point);
            }
        }
    }
}
