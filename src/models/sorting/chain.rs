//! One Markov chain over orderings, and its moves.

use std::array::from_fn;

use rand::RngExt;
use rand::seq::SliceRandom;

use super::Distribution;
use crate::numeric::geometric::Sampler;
use crate::numeric::lanes::{self, LANES, Lanes};
use crate::runtime::error::Result;
use crate::runtime::random::Generator;
use crate::runtime::{parallel, simd};

const TILE: usize = 4;

/// What a sweep consists of. Each kind costs O(n³), or O(n²) for local moves under a flat law.
#[derive(Clone, Copy)]
pub enum Moves {
    /// Each item is taken out, and put back at a place drawn from its exact conditional law.
    Insertion,
    /// n² times, a random pair of neighbours is put in an order drawn from its conditional law.
    Adjacent,
    /// n Metropolis-Hastings steps that propose from a Mallows model with this θ, centred on the
    /// current ordering (El Mesaoudi-Paul, Hüllermeier & Busa-Fekete 2018).
    Mallows(f64),
}

pub struct Chain<'a> {
    law: &'a Distribution,
    pub rng: Generator,
    pub ordering: Vec<u32>,
    /// How many leading items never move.
    fixed: usize,
    /// The inverse temperature, a factor on every score: 0 gives the uniform law, and 1 the law.
    pub beta: f64,
    /// The moves tried, and those of them that changed the ordering.
    pub tried: u64,
    pub accepted: u64,
    /// `w(g + 1) − w(g)`, what a pair gains when an item comes between them, for the pairs of two
    /// runs of `TILE` places that are 0, 1, … runs apart.
    stretches: Vec<[[f64; TILE]; TILE]>,
    /// The scores, with a row and a column of zeros for the item that pads an ordering.
    padded: Vec<f64>,
    partners: Vec<[f64; 2]>,
    /// `w(g)` at index n + g, and at index n − g; zero elsewhere.
    after: Vec<f64>,
    before: Vec<f64>,
    slots: Vec<Lanes>,
    steps: Vec<f64>,
    spare: Vec<u32>,
}

impl<'a> Chain<'a> {
    pub fn new(law: &'a Distribution, rng: Generator) -> Self {
        let n = law.n;
        let gap = |g: Option<usize>| g.and_then(|g| law.gaps.get(g)).copied().unwrap_or(0.0);
        let stretch = |a: usize, b: usize| {
            if a < b { gap(Some(b - a + 1)) - gap(Some(b - a)) } else { 0.0 }
        };
        let tile = |apart: usize| from_fn(|r| from_fn(|c| stretch(r, apart * TILE + c)));
        let rows = law.scores.chunks(n).flat_map(|row| row.iter().copied().chain([0.0]));
        Self {
            law,
            rng,
            ordering: Vec::new(),
            fixed: 0,
            beta: 1.0,
            tried: 0,
            accepted: 0,
            stretches: (0..n.div_ceil(TILE)).map(tile).collect(),
            padded: rows.chain(vec![0.0; n + 1]).collect(),
            partners: Vec::new(),
            after: (0..2 * n + LANES).map(|at| gap(at.checked_sub(n))).collect(),
            before: (0..2 * n + LANES).map(|at| gap(n.checked_sub(at))).collect(),
            slots: Vec::new(),
            steps: Vec::new(),
            spare: Vec::new(),
        }
    }

    /// Continues from `ordering`, and keeps its first `fixed` items in place.
    pub fn resume(&mut self, ordering: &[u32], fixed: usize) {
        ordering.clone_into(&mut self.ordering);
        self.fixed = fixed;
    }

    /// Starts at a uniformly random completion of `list`, and keeps the list in place.
    pub fn start(&mut self, list: &[u32]) {
        self.law.complete(list, &mut self.ordering);
        self.fixed = list.len();
        self.ordering[list.len()..].shuffle(&mut self.rng);
    }

    pub fn score(&self) -> f64 {
        self.law.score(&self.ordering)
    }

    pub fn sweep(&mut self, moves: Moves) -> Result<()> {
        let free = self.law.n - self.fixed;
        if free < 2 {
            return Ok(());
        }
        match moves {
            Moves::Insertion => simd::dispatch(
                #[inline(always)]
                || self.reinsert_all(),
            ),
            Moves::Adjacent => (0..free * free).for_each(|_| self.swap_neighbours()),
            Moves::Mallows(theta) => self.propose_mallows(&Sampler::new(theta), free),
        }
        parallel::check()
    }

    fn record(&mut self, is_accepted: bool) {
        self.tried += 1;
        self.accepted += u64::from(is_accepted);
    }

    /// Metropolis's rule for a symmetric proposal.
    fn accepts(&mut self, gain: f64) -> bool {
        self.rng.random::<f64>() < (self.beta * gain).exp()
    }

    /// The items take turns in a random order: turns that depended on the state would bias it.
    #[inline(always)]
    fn reinsert_all(&mut self) {
        self.ordering[self.fixed..].clone_into(&mut self.spare);
        self.spare.shuffle(&mut self.rng);
        for turn in 0..self.spare.len() {
            let item = self.spare[turn];
            let from = self.ordering.iter().position(|&other| other == item).unwrap_or(0);
            self.ordering.remove(from);
            let slots = self.score_slots(item);
            let to = self.fixed + lanes::draw(&mut self.slots, slots, &mut self.rng);
            self.ordering.insert(to, item);
            self.record(to != from);
        }
        self.try_reversal();
    }

    /// Scores each free slot for an item that has been taken out, and returns their number.
    #[inline(always)]
    fn score_slots(&mut self, item: u32) -> usize {
        let (law, free) = (self.law, self.law.n - self.fixed);
        self.slots.clear();
        self.slots.resize(free.div_ceil(LANES), [0.0; LANES]);
        self.steps.clear();
        if law.is_flat {
            let passing =
                |&other: &u32| law.row(other)[item as usize] - law.row(item)[other as usize];
            self.steps.extend(self.ordering.iter().map(passing));
        } else {
            self.score_own_pairs(item);
            self.score_stretched_pairs();
        }
        let (slots, padding) = self.slots.as_flattened_mut().split_at_mut(free);
        let mut passed = 0.0;
        slots[0] *= self.beta;
        for (slot, step) in slots[1..].iter_mut().zip(&self.steps[self.fixed..]) {
            passed += step;
            *slot = self.beta * (*slot + passed);
        }
        padding.fill(f64::NEG_INFINITY);
        free
    }

    /// Adds to each slot the score of the pairs that the item itself would be in.
    #[inline(always)]
    fn score_own_pairs(&mut self, item: u32) {
        let (law, own, n) = (self.law, self.law.row(item), self.law.n);
        // A place's score with the item if that comes after it, and then if before.
        self.partners.clear();
        let scores = |&other: &u32| [law.row(other)[item as usize], own[other as usize]];
        self.partners.extend(self.ordering.iter().map(scores));
        for (first, slots) in (self.fixed..).step_by(LANES).zip(&mut self.slots) {
            let (mut from_above, mut from_below) = ([0.0; LANES], [0.0; LANES]);
            let after = self.after[..n + first + LANES].windows(LANES).rev();
            let before = self.before[..n + first + LANES - 1].windows(LANES).rev();
            for (([above, below], after), before) in self.partners.iter().zip(after).zip(before) {
                from_above = lanes::each(|lane| from_above[lane] + above * after[lane]);
                from_below = lanes::each(|lane| from_below[lane] + below * before[lane]);
            }
            *slots = lanes::each(|lane| from_above[lane] + from_below[lane]);
        }
    }

    /// Sets each step to what the other pairs gain as the slot moves down past that place: the pairs
    /// that start there come to span the slot, and those that end there cease to.
    ///
    /// The pairs go in square tiles, so that no sum waits for the one before.
    #[inline(always)]
    fn score_stretched_pairs(&mut self) {
        let (n, len) = (self.law.n, self.ordering.len());
        self.ordering.resize(len.next_multiple_of(TILE), n as u32);
        self.steps.resize(self.ordering.len(), 0.0);
        let (items, steps) = (self.ordering.as_chunks::<TILE>().0, self.steps.as_chunks_mut().0);
        for (a, earlier) in items.iter().enumerate() {
            let rows = earlier.map(|item| &self.padded[item as usize * (n + 1)..][..n + 1]);
            let (first, mut started) = (a.max(self.fixed / TILE), [[0.0; TILE]; TILE]);
            let tiles = items[first..].iter().zip(&self.stretches[first - a..]);
            for (ended, (later, stretches)) in steps[first..].iter_mut().zip(tiles) {
                for r in 0..TILE {
                    let gains: [f64; TILE] =
                        lanes::each(|c| stretches[r][c] * rows[r][later[c] as usize]);
                    started[r] = lanes::each(|c| started[r][c] + gains[c]);
                    *ended = lanes::each::<TILE>(|c| ended[c] - gains[c]);
                }
            }
            steps[a] = lanes::each(|r| steps[a][r] + started[r].iter().sum::<f64>());
        }
        self.ordering.truncate(len);
    }

    /// An affinity scores an ordering and its reverse alike, and no local move joins the two.
    /// It is tried half the time, or under a symmetric law two sweeps would always undo it.
    fn try_reversal(&mut self) {
        if self.law.is_flat || self.rng.random() {
            return;
        }
        let score = self.score();
        self.ordering[self.fixed..].reverse();
        if !self.accepts(self.score() - score) {
            self.ordering[self.fixed..].reverse();
        }
    }

    fn swap_neighbours(&mut self) {
        let (law, a) = (self.law, self.rng.random_range(self.fixed..self.law.n - 1));
        let (x, y) = (self.ordering[a], self.ordering[a + 1]);
        let score = |first: u32, second: u32| law.row(first)[second as usize];
        let mut gain = law.gaps[1] * (score(y, x) - score(x, y));
        if !law.is_flat {
            let stretches = law.gaps[1..].windows(2).map(|pair| pair[1] - pair[0]);
            for (&above, stretch) in self.ordering[..a].iter().rev().zip(stretches.clone()) {
                gain += stretch * (score(above, x) - score(above, y));
            }
            for (&below, stretch) in self.ordering[a + 2..].iter().zip(stretches) {
                gain += stretch * (score(y, below) - score(x, below));
            }
        }
        // Metropolis's rule would accept every swap under the uniform law, and never change parity.
        let is_accepted = self.rng.random::<f64>() * (1.0 + (-self.beta * gain).exp()) < 1.0;
        if is_accepted {
            self.ordering.swap(a, a + 1);
        }
        self.record(is_accepted);
    }

    fn propose_mallows(&mut self, stages: &Sampler, steps: usize) {
        let (n, mut score) = (self.law.n, self.score());
        for _ in 0..steps {
            self.ordering.clone_into(&mut self.spare);
            for place in self.fixed..n {
                let skipped = stages.draw((n - place) as u32, &mut self.rng) as usize;
                self.spare[place..=place + skipped].rotate_right(1);
            }
            if self.spare == self.ordering {
                continue;
            }
            let proposed = self.law.score(&self.spare);
            let is_accepted = self.accepts(proposed - score);
            if is_accepted {
                std::mem::swap(&mut self.ordering, &mut self.spare);
                score = proposed;
            }
            self.record(is_accepted);
        }
    }
}
