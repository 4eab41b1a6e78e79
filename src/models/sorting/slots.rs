//! The conditional law of one item's place, given the order of the others.
//!
//! Slot s lies just above place s of the others. All sums over pairs go in square tiles, whose
//! weights depend only on how far apart two runs of `TILE` places are.

use std::array::from_fn;

use rand::RngExt;

use super::Distribution;
use crate::numeric::lanes::{self, LANES, Lanes, each};
use crate::runtime::random::Generator;

/// The width of the noise in the quantile of an `opposite` slot. Without any, a chain could cycle.
const JITTER: f64 = 0.5;
const TILE: usize = 4;
type Run = [f64; TILE];
type Tile = [Run; TILE];

/// An item is a byte here, so that a row of scores needs no check of bounds. One value is padding.
pub const MAX_ITEMS: usize = u8::MAX as usize;

pub struct Slots<'a> {
    law: &'a Distribution,
    /// The scores, with a row and a column of zeros for the item that pads an ordering.
    padded: Vec<f64>,
    /// `w(g + 1)` for an entry g after another, the same for one g before, and `w(g + 1) − w(g)`.
    later: Vec<Tile>,
    earlier: Vec<Tile>,
    stretches: Vec<Tile>,
    /// The items but one, padded to whole runs, and how many of them lead and have no slot above.
    others: Vec<u8>,
    fixed: usize,
    /// By slot, the mean weight of the gap to the item just above it, and to the item just below it.
    above: Vec<Run>,
    below: Vec<Run>,
    /// What the score gains from each slot to the next, apart from `scores`.
    steps: Vec<Run>,
    started: Vec<Tile>,
    /// Each slot's score, up to a constant.
    scores: Vec<Run>,
    /// The running totals of the free slots' masses.
    totals: Vec<Lanes>,
}

impl<'a> Slots<'a> {
    pub fn new(law: &'a Distribution) -> Self {
        let (n, runs) = (law.n, law.n.div_ceil(TILE));
        let gap = |g: usize| law.gaps.get(g).copied().unwrap_or(0.0);
        let tiles = |weight: &dyn Fn(usize, usize, usize) -> f64| -> Vec<Tile> {
            (0..runs).map(|apart| from_fn(|r| from_fn(|c| weight(apart * TILE, r, c)))).collect()
        };
        let rows = law.scores.chunks(n).flat_map(|row| row.iter().copied().chain([0.0]));
        let zeros = || vec![[0.0; TILE]; runs];
        Self {
            law,
            padded: rows.chain([0.0; MAX_ITEMS + 1]).collect(),
            later: tiles(&|apart, r, c| gap((apart + c + 1).saturating_sub(r))),
            earlier: tiles(&|apart, r, c| gap((apart + r + 1).saturating_sub(c))),
            stretches: tiles(&|apart, r, c| match (apart + c).saturating_sub(r) {
                0 => 0.0,
                g => gap(g + 1) - gap(g),
            }),
            others: vec![n as u8; runs * TILE],
            fixed: 0,
            above: zeros(),
            below: zeros(),
            steps: zeros(),
            started: vec![[[0.0; TILE]; TILE]; runs],
            scores: zeros(),
            totals: Vec::new(),
        }
    }

    /// Weighs each slot for `item` among the `others`, below the first `fixed`, with the scores
    /// times `beta`.
    #[inline(always)]
    pub fn weigh(&mut self, item: u32, others: &[u32], fixed: usize, beta: f64) {
        let (law, free) = (self.law, self.law.n - fixed);
        self.fixed = fixed;
        self.others.iter_mut().zip(others).for_each(|(byte, &other)| *byte = other as u8);
        self.scores.fill([0.0; TILE]);
        if law.is_flat {
            for (step, &other) in self.steps.as_flattened_mut().iter_mut().zip(others) {
                *step = law.row(other)[item as usize] - law.row(item)[other as usize];
            }
        } else {
            self.score_own_pairs(item as u8);
            self.score_stretched_pairs();
        }
        self.totals.resize(free.div_ceil(LANES), [0.0; LANES]);
        let (logs, padding) = self.totals.as_flattened_mut().split_at_mut(free);
        let scores = &mut self.scores.as_flattened_mut()[fixed..];
        let mut passed = 0.0;
        for ((log, score), step) in
            logs.iter_mut().zip(scores).zip(&self.steps.as_flattened()[fixed..])
        {
            *score += passed;
            *log = beta * *score;
            passed += step;
        }
        padding.fill(f64::NEG_INFINITY);
        let highest = lanes::highest(&self.totals);
        lanes::exponentiate(&mut self.totals, highest);
        lanes::accumulate(&mut self.totals.as_flattened_mut()[..free]);
    }

    #[inline(always)]
    fn totals(&self) -> &[f64] {
        &self.totals.as_flattened()[..self.law.n - self.fixed]
    }

    #[inline(always)]
    pub fn draw(&self, rng: &mut Generator) -> usize {
        self.fixed + lanes::invert(self.totals(), rng)
    }

    /// A slot about as far into the law from one end as `from` is from the other (overrelaxation).
    ///
    /// The move is symmetric in the quantile, so it keeps the law; and the errors of successive
    /// orderings tend to cancel.
    #[inline(always)]
    pub fn opposite(&self, from: usize, rng: &mut Generator) -> usize {
        let (totals, from) = (self.totals(), from - self.fixed);
        let (start, all) = (totals[..from].last().unwrap_or(&0.0), totals[totals.len() - 1]);
        let point = start + rng.random::<f64>() * (totals[from] - start);
        let moved = (point + JITTER * all * (rng.random::<f64>() - 0.5)).abs();
        let mirrored = (all - moved).abs();
        self.fixed + totals[..totals.len() - 1].iter().filter(|&&total| total <= mirrored).count()
    }

    /// The score with the last item weighed at `slot`, up to a constant.
    #[inline(always)]
    pub fn score(&self, slot: usize) -> f64 {
        self.scores.as_flattened()[slot]
    }

    /// Adds `weight` times the mean counts of the pairs of `item`, the last weighed, over all its slots.
    /// A pair of two free items counts half, since each of them has its turn.
    #[inline(always)]
    pub fn count(&mut self, item: u32, weight: f64, counts: &mut [f64]) {
        let (n, fixed, item) = (self.law.n, self.fixed, item as usize);
        let totals = &self.totals.as_flattened()[..n - fixed];
        let (scale, mut last) = (0.5 * weight / totals[n - fixed - 1], 0.0);
        let shares = &mut self.steps;
        shares.fill([0.0; TILE]);
        for (share, &total) in shares.as_flattened_mut()[fixed..].iter_mut().zip(totals) {
            *share = scale * (total - std::mem::replace(&mut last, total));
        }
        self.above.fill([0.0; TILE]);
        self.below.fill([0.0; TILE]);
        for (a, run) in shares.iter().enumerate().skip(fixed / TILE) {
            spread(run, &self.later, self.below[a..].iter_mut());
            spread(run, &self.earlier, self.above[..=a].iter_mut().rev());
        }
        let (above, below) = (self.above.as_flattened_mut(), self.below.as_flattened_mut());
        above[..=fixed].iter_mut().for_each(|count| *count *= 2.0);
        for ((&other, above), below) in self.others.iter().zip(&above[1..n]).zip(&*below) {
            counts[other as usize * n + item] += above;
            counts[item * n + other as usize] += below;
        }
    }

    /// Adds to each slot the score of the pairs that the item itself would be in.
    #[inline(always)]
    fn score_own_pairs(&mut self, item: u8) {
        let (n, first) = (self.law.n, self.fixed / TILE);
        let own = row(&self.padded, n, item);
        let column = &self.padded[item as usize..];
        let mut last = 0.0;
        for (a, others) in self.others.as_chunks::<TILE>().0.iter().enumerate() {
            let [w, x, y, z] = each(|r| column[others[r] as usize * (n + 1)]);
            let (above, start) = ([std::mem::replace(&mut last, z), w, x, y], a.max(first));
            spread(&above, &self.later[start - a..], self.scores[start..].iter_mut());
            if a >= first {
                let below = each(|r| own[others[r] as usize]);
                spread(&below, &self.earlier, self.scores[first..=a].iter_mut().rev());
            }
        }
    }

    /// Sets each step to what the other pairs gain as the slot moves down past that place: the pairs
    /// that start there come to span the slot, and those that end there cease to.
    #[inline(always)]
    fn score_stretched_pairs(&mut self) {
        let (items, steps) = (self.others.as_chunks::<TILE>().0, &mut self.steps[..]);
        steps.fill([0.0; TILE]);
        for ((a, earlier), sums) in items.iter().enumerate().zip(&mut self.started) {
            let of = |r: usize| row(&self.padded, self.law.n, earlier[r]);
            let rows = [of(0), of(1), of(2), of(3)];
            let (first, mut started) = (a.max(self.fixed / TILE), [[0.0; TILE]; TILE]);
            let tiles = items[first..].iter().zip(&self.stretches[first - a..]);
            for (ended, (later, stretches)) in steps[first..].iter_mut().zip(tiles) {
                let mut left = *ended;
                for r in 0..TILE {
                    let gains: Run = each(|c| stretches[r][c] * rows[r][later[c] as usize]);
                    started[r] = each(|c| started[r][c] + gains[c]);
                    left = each(|c| left[c] - gains[c]);
                }
                *ended = left;
            }
            *sums = started;
        }
        for (step, [w, x, y, z]) in
            steps.as_flattened_mut().iter_mut().zip(self.started.as_flattened())
        {
            *step += (w + y) + (x + z);
        }
    }
}

#[inline(always)]
fn row(padded: &[f64], n: usize, item: u8) -> &[f64; MAX_ITEMS + 1] {
    padded[item as usize * (n + 1)..].first_chunk().expect("the scores are padded")
}

/// Adds the product of `values` and each tile to each of the `sums`.
#[inline(always)]
fn spread<'s>(values: &Run, tiles: &[Tile], sums: impl Iterator<Item = &'s mut Run>) {
    let [w, x, y, z] = *values;
    for (sum, tile) in sums.zip(tiles) {
        *sum = each(|c| {
            sum[c] + ((w * tile[0][c] + x * tile[1][c]) + (y * tile[2][c] + z * tile[3][c]))
        });
        // Or the compiler vectorises across the tiles, by shuffling them.
        std::hint::black_box(());
    }
}
