//! The likelihood of a consensus and a θ, for a search or a chain that asks for it many times.
//!
//! `ln L = −θD + Σ w ln(completions) − W ln Z`, where D is the weighted distance of the listed
//! items. A list's completions depend only on which items it lists, so lists are grouped by that.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Distribution, accepts, solve};
use crate::distance::metric::{self, Gauge, Metric, table_cost};
use crate::models::mallows::posterior::{Target, reinsert_each};
use crate::numeric::energy;
use crate::numeric::geometric::Moments;
use crate::rankings::Rankings;
use crate::runtime::error::{Result, require};
use crate::runtime::parallel;
use crate::runtime::random::{self, Generator};

/// A memo is emptied when it holds this many values.
const MEMO_SIZE: usize = 1 << 16;
/// Up to this many items, Spearman's normaliser takes a few milliseconds.
const QUICK_SPEARMAN: usize = 14;

/// What the likelihood needs of the data.
struct Summary {
    law: Arc<Distribution>,
    rows: Rankings,
    weight: f64,
    /// For a distance that adds over items, D by item and place. Otherwise empty.
    table: Vec<f64>,
    /// Each set of items that top-k lists name, with their weight.
    sets: Vec<(Vec<u32>, f64)>,
    /// A random word for each place. Their sum over a set of places names it in a memo.
    words: Vec<u64>,
}

/// Clones share the data, and each remembers the values that it has computed.
#[derive(Clone)]
pub struct Likelihood {
    data: Arc<Summary>,
    gauge: Gauge,
    distances: FxHashMap<u64, f64>,
    completions: FxHashMap<(u64, u64), f64>,
    work: f64,
}

impl Likelihood {
    /// `rows` must each order a pair, and are best merged first.
    pub fn new(law: Arc<Distribution>, rows: &Rankings) -> Result<Self> {
        let (rows, n, metric) = (metric::with_last_items(rows)?, law.n, law.metric);
        require!(rows.n_items() == n, "the rankings are of other items");
        let mut sets = BTreeMap::new();
        for row in (0..rows.len()).filter(|&row| rows.row(row).items.len() < n) {
            let mut set = rows.row(row).items.to_vec();
            set.sort_unstable();
            if metric == Metric::Cayley {
                // Only the length matters.
                set = (0..set.len() as u32).collect();
            }
            *sets.entry(set).or_default() += rows.weight(row);
        }
        let mut rng = random::stream(0, 0);
        let data = Summary {
            table: if metric.adds_over_items() { metric.cost_table(&rows)? } else { Vec::new() },
            weight: rows.total_weight(),
            sets: sets.into_iter().collect(),
            words: (0..n).map(|_| rng.next_u64()).collect(),
            law,
            rows,
        };
        Ok(Self {
            data: Arc::new(data),
            gauge: Gauge::new(metric, &(0..n as u32).collect::<Vec<_>>(), n)?,
            distances: FxHashMap::default(),
            completions: FxHashMap::default(),
            work: 0.0,
        })
    }

    pub fn law(&self) -> &Distribution {
        &self.data.law
    }

    pub fn table(&self) -> &[f64] {
        &self.data.table
    }

    /// Whether the likeliest consensus is the one of least D, whatever θ is.
    pub fn is_ranked_by_distance(&self) -> bool {
        self.data.sets.is_empty() || self.law().metric == Metric::Cayley
    }

    /// About how many steps `score` takes for a consensus unlike any seen before.
    pub fn cost(&self, theta: f64) -> f64 {
        let Summary { law, sets, .. } = &*self.data;
        let rest = sets.iter().map(|(set, _)| law.work(law.n - set.len(), theta));
        self.distance_cost() + rest.sum::<f64>()
    }

    fn distance_cost(&self) -> f64 {
        let Summary { law, rows, table, .. } = &*self.data;
        20.0 + if table.is_empty() { 3 * rows.flat_items().len() } else { law.n } as f64
    }

    /// `Σ w ln(completions)`
    fn log_completions(&mut self, order: &[u32], theta: f64) -> Result<f64> {
        let Summary { law, sets, words, .. } = &*self.data;
        if self.completions.len() > MEMO_SIZE + sets.len() {
            self.completions.clear();
        }
        self.gauge.set(order);
        let mut total = 0.0;
        for (set, weight) in sets {
            let listed = set.iter().map(|&item| self.gauge.places()[item as usize]);
            let name = listed.clone().fold(0_u64, |sum, at| sum.wrapping_add(words[at as usize]));
            self.work += 10.0 + set.len() as f64;
            total += weight
                * match self.completions.get(&(name, theta.to_bits())) {
                    Some(&known) => known,
                    None => {
                        parallel::check()?;
                        self.work += law.work(law.n - set.len(), theta);
                        let log_mass = law.completions(listed, theta)?.log_z;
                        *self.completions.entry((name, theta.to_bits())).or_insert(log_mass)
                    }
                };
        }
        Ok(total)
    }

    /// The terms of the log-likelihood that depend on the consensus.
    pub fn score(&mut self, order: &[u32], theta: f64) -> Result<f64> {
        let rest =
            if self.is_ranked_by_distance() { 0.0 } else { self.log_completions(order, theta)? };
        Ok(rest - energy(theta, self.distance(order)?))
    }

    /// The likeliest θ for this consensus, and the log-likelihood there.
    pub fn fit_theta(&mut self, order: &[u32], guess: f64) -> Result<(f64, f64)> {
        self.gauge = Gauge::new(self.law().metric, order, self.law().n)?;
        let distance = self.distance(order)?;
        let (Summary { law, sets, weight, .. }, places) = (&*self.data, self.gauge.places());
        let size = parallel::rows_per_task((self.cost(guess) / (sets.len() + 1) as f64) as usize);
        // The law of the listed items' distance: the whole, less what the others add.
        let moments = |theta: f64, whole: Moments| {
            let parts = parallel::map(sets.chunks(size), |sets| {
                sets.iter().try_fold(Moments::default(), |sum, (set, weight)| {
                    let listed = set.iter().map(|&item| places[item as usize]);
                    Ok(sum + law.completions(listed, theta)? * *weight)
                })
            })?;
            Ok(parts.into_iter().fold(whole * *weight, |rest, part| rest - part))
        };
        let exact = |theta| moments(theta, law.normaliser(theta)?.0);
        let quick = |theta| moments(theta, law.quick_normaliser(theta)?);
        // Refits share the interpolated normaliser, whose error in θ is lost in the likelihood.
        let is_slow = law.metric == Metric::Spearman && law.n > QUICK_SPEARMAN;
        let theta = solve(if is_slow { &quick } else { &exact }, distance, guess)?;
        let log_likelihood = -energy(theta, distance) - exact(theta)?.log_z;
        self.work += 8.0 * self.cost(theta);
        Ok((theta, log_likelihood))
    }

    /// With a table and complete rankings, a move costs O(1): every item is put back at a place
    /// drawn from its conditional law, and every pair is offered a swap.
    fn sweep_by_table(&mut self, order: &mut [u32], theta: f64, rng: &mut Generator) -> Result<()> {
        let (n, table) = (order.len(), self.table());
        let cost = |item: u32, place: usize| table[item as usize * n + place];
        let swap = |a: u32, b: u32, i: usize, j: usize| {
            (cost(a, j) - cost(a, i)) + (cost(b, i) - cost(b, j))
        };
        if self.law().metric != Metric::Hamming {
            reinsert_each(order, rng, |item, other, at| theta * swap(item, other, at, at + 1))?;
        }
        for j in 1..n {
            for i in 0..j {
                if accepts(-theta * swap(order[i], order[j], i, j), rng) {
                    order.swap(i, j);
                }
            }
        }
        self.work += 10.0 * (n * n) as f64;
        Ok(())
    }

    /// Whether moving an item past others is ever a small change. It moves them all by one place.
    pub fn suits_insertions(&self) -> bool {
        !matches!(self.law().metric, Metric::Cayley | Metric::Hamming)
    }
}

/// A change to an ordering, between two of its places.
#[derive(Clone, Copy)]
pub enum Move {
    Swap(usize, usize),
    /// From the first place to the second.
    Insert(usize, usize),
}

impl Move {
    /// Makes the change, and returns the move that undoes it.
    pub fn apply(self, order: &mut [u32]) -> Self {
        match self {
            Self::Swap(a, b) => order.swap(a, b),
            Self::Insert(from, to) if from < to => order[from..=to].rotate_left(1),
            Self::Insert(from, to) => order[to..=from].rotate_right(1),
        }
        match self {
            Self::Insert(from, to) => Self::Insert(to, from),
            swap => swap,
        }
    }
}

impl Target for Likelihood {
    fn sweep(
        &mut self,
        order: &mut [u32],
        theta: f64,
        beta: f64,
        rng: &mut Generator,
    ) -> Result<()> {
        let n = order.len();
        if beta == 0.0 || n == 1 {
            order.shuffle(rng);
            return Ok(());
        }
        if self.data.sets.is_empty() && !self.table().is_empty() {
            return self.sweep_by_table(order, theta * beta, rng);
        }
        let mut score = self.score(order, theta)?;
        for _ in 0..2 * n {
            // Half of the moves are short. Each is proposed as often as the one that undoes it.
            let reach = if rng.random() { n } else { 3 };
            let from = rng.random_range(0..n);
            let to = (from + rng.random_range(1..=reach.min(n / 2).max(1))) % n;
            let (from, to) = if rng.random() { (from, to) } else { (to, from) };
            let is_insertion = self.suits_insertions() && rng.random_range(0..3) > 0;
            let change = if is_insertion { Move::Insert(from, to) } else { Move::Swap(from, to) };
            let undo = change.apply(order);
            let proposed = self.score(order, theta)?;
            if accepts(beta * (proposed - score), rng) {
                score = proposed;
            } else {
                undo.apply(order);
            }
        }
        Ok(())
    }

    fn distance(&mut self, order: &[u32]) -> Result<f64> {
        self.work += 20.0 + order.len() as f64;
        if !self.table().is_empty() {
            return Ok(table_cost(self.table(), order));
        }
        // A chain that has settled proposes the same few orderings again and again.
        let name = FxBuildHasher.hash_one(order);
        if let Some(&known) = self.distances.get(&name) {
            return Ok(known);
        }
        if self.distances.len() > MEMO_SIZE {
            self.distances.clear();
        }
        self.work += self.distance_cost();
        let (rows, gauge, mut total) = (&self.data.rows, &mut self.gauge, 0.0);
        gauge.set(order);
        for block in parallel::ranges(rows.len(), rows.rows_per_task()) {
            parallel::check()?;
            let distances = block.clone().zip(gauge.distances(rows, block));
            total += distances.map(|(row, &d)| rows.weight(row) * d as f64).sum::<f64>();
        }
        self.distances.insert(name, total);
        Ok(total)
    }

    fn log_normaliser(&mut self, order: &[u32], theta: f64) -> Result<f64> {
        let whole = self.data.weight * self.law().quick_normaliser(theta)?.log_z;
        Ok(whole - self.log_completions(order, theta)?)
    }

    fn weight(&self) -> f64 {
        self.data.weight
    }

    fn work(&self) -> f64 {
        self.work
    }

    fn copy(&self) -> Box<dyn Target> {
        Box::new(self.clone())
    }
}
