//! One Markov chain over orderings, and its moves.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::Distribution;
use super::slots::Slots;
use crate::numeric::geometric::Sampler;
use crate::runtime::error::Result;
use crate::runtime::random::Generator;
use crate::runtime::{parallel, simd};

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
    slots: Slots<'a>,
    turns: Vec<u32>,
    spare: Vec<u32>,
}

impl<'a> Chain<'a> {
    pub fn new(law: &'a Distribution, rng: Generator) -> Self {
        Self {
            law,
            rng,
            ordering: Vec::new(),
            fixed: 0,
            beta: 1.0,
            tried: 0,
            accepted: 0,
            slots: Slots::new(law),
            turns: Vec::new(),
            spare: Vec::new(),
        }
    }

    /// Continues from `ordering`, and keeps its first `fixed` items in place.
    pub fn resume(&mut self, ordering: &[u32], fixed: usize) {
        ordering.clone_into(&mut self.ordering);
        self.fixed = fixed;
        self.shuffle_turns();
    }

    /// Starts at a uniformly random completion of `list`, and keeps the list in place.
    pub fn start(&mut self, list: &[u32]) {
        self.law.complete(list, &mut self.ordering);
        self.fixed = list.len();
        self.ordering[list.len()..].shuffle(&mut self.rng);
        self.shuffle_turns();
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
            Moves::Insertion => {
                self.shuffle_turns();
                self.reinsert_all(false, 0.0, None);
            }
            Moves::Adjacent => (0..free * free).for_each(|_| self.swap_neighbours()),
            Moves::Mallows(theta) => self.propose_mallows(&Sampler::new(theta), free),
        }
        parallel::check()
    }

    /// A sweep of insertions during which `beta` gains `rise`. Returns its part of the log-weight.
    pub fn heat(&mut self, rise: f64) -> Result<f64> {
        let start = rise * self.score();
        parallel::check().map(|()| start + self.reinsert_all(true, rise, None))
    }

    /// A sweep of insertions that adds `weight` times an estimate of the mean counts, but for the
    /// pairs of two fixed items.
    ///
    /// Each item counts at all its slots, by their chances (Rao-Blackwell). That is far less noisy
    /// than the counts of the ordering drawn.
    pub fn count(&mut self, weight: f64, counts: &mut [f64]) -> Result<()> {
        self.reinsert_all(true, 0.0, Some((weight, counts)));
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

    /// The free items take turns in a random order: turns that depended on the state would bias it.
    fn shuffle_turns(&mut self) {
        self.ordering[self.fixed..].clone_into(&mut self.turns);
        self.turns.shuffle(&mut self.rng);
    }

    /// Puts each item back in its turn. Moves to the opposite slot gain most if the turns stay.
    ///
    /// `beta` takes a share of its `rise` before each turn. Returns the sum of those shares, each
    /// times what the score had gained by then.
    fn reinsert_all(
        &mut self,
        is_opposite: bool,
        rise: f64,
        mut tally: Option<(f64, &mut [f64])>,
    ) -> f64 {
        let (share, mut gained, mut work) = (rise / self.turns.len() as f64, 0.0, 0.0);
        simd::dispatch(
            #[inline(always)]
            || {
                for turn in 0..self.turns.len() {
                    work += share * gained;
                    self.beta += share;
                    let item = self.turns[turn];
                    let from = self.ordering.iter().position(|&other| other == item).unwrap_or(0);
                    self.ordering.remove(from);
                    self.slots.weigh(item, &self.ordering, self.fixed, self.beta);
                    let to = match is_opposite {
                        true => self.slots.opposite(from, &mut self.rng),
                        false => self.slots.draw(&mut self.rng),
                    };
                    self.ordering.insert(to, item);
                    self.record(to != from);
                    gained += self.slots.score(to) - self.slots.score(from);
                    if let Some((weight, counts)) = &mut tally {
                        self.slots.count(item, *weight, counts);
                    }
                }
            },
        );
        self.try_reversal();
        work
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
