//! Estimates for more items than the subset recursion can take: the same recursion, thinned at each
//! step to a random few of its sets, in a way that keeps the total unbiased (a particle filter).
//!
//! An item is charged, when it is inserted, for the comparisons that it will win against the items
//! below it that are still to come. That looks ahead, so the sets kept are the ones that matter.

use rand::RngExt;

use super::{check, relative_ordering};
use crate::numeric::bits::Bits;
use crate::numeric::permutation;
use crate::rankings::Rankings;
use crate::runtime::error::{Result, require};
use crate::runtime::random::{self, Generator};
use crate::runtime::{memory, parallel, simd};

/// A set of places in the ranking.
type Set = u128;

const MAX_ITEMS: usize = Set::BITS as usize;
/// Independent filters a ranking, whose spread gives the error.
const REPLICATES: usize = 4;

/// An insertion that survived: to `set`, from a node of the layer before, by inserting `place`.
#[derive(Clone, Copy)]
struct Edge {
    set: Set,
    parent: u32,
    place: u32,
    copies: f64,
}

struct Filter {
    n: usize,
    p: f64,
    particles: usize,
    /// The powers of p, and of `1 − p`.
    powers: [Vec<f64>; 2],
    ordering: Vec<u32>,
    /// For each place, the later ones beyond its neighbour that the consensus puts before it.
    inverted: Vec<Set>,
    /// For each step, its edges sorted by set. Each run of one set is a node.
    layers: Vec<Vec<Edge>>,
}

fn nodes(layer: &[Edge]) -> impl Iterator<Item = &[Edge]> {
    layer.chunk_by(|a, b| a.set == b.set)
}

impl Filter {
    fn new(n: usize, p: f64, particles: usize) -> Self {
        let powers =
            [p, 1.0 - p].map(|base| (0..=n as i32).map(|power| base.powi(power)).collect());
        Self {
            n,
            p,
            particles,
            powers,
            ordering: vec![],
            inverted: vec![],
            layers: vec![vec![]; n],
        }
    }

    /// Returns a stream that depends on the ranking, and not on its row.
    fn load(&mut self, items: &[u32], places: &[u32], seed: u64) -> Generator {
        relative_ordering(items, places, &mut self.ordering);
        let (ordering, n) = (&self.ordering, self.n);
        let later =
            |a: usize| (a + 2..n).map(|b| Set::from(ordering[b] < ordering[a]) << b).sum::<Set>();
        self.inverted = (0..n).map(later).collect();
        let mix = |hash: u64, &item: &u32| hash.wrapping_mul(0x100_0000_01b3) ^ u64::from(item);
        random::stream(items.iter().take(n - 1).fold(seed, mix), 0)
    }

    /// The later places that `place` is seen to beat, if it is inserted into `set`.
    #[inline(always)]
    fn beaten(&self, set: Set, place: usize) -> Set {
        let later = (Set::MAX >> (MAX_ITEMS - self.n)) & (Set::MAX << place << 1);
        let inserted = set & later;
        (later & !set) | (inserted & inserted.wrapping_neg())
    }

    /// Returns the log of an unbiased estimate of the loaded ranking's probability.
    #[inline(always)]
    fn run(&mut self, rng: &mut Generator) -> f64 {
        let everything = Set::MAX >> (MAX_ITEMS - self.n);
        let (mut sets, mut ends): (Vec<(Set, f64)>, Vec<f64>) = (vec![(0, 1.0)], Vec::new());
        // Neighbours are compared whatever the order. Their mistakes are charged up front, or the
        // sets that put off paying for one would crowd out the rest.
        let certain = self.ordering.windows(2).filter(|pair| pair[0] > pair[1]).count();
        let mut log_prob = certain as f64 * ((1.0 - self.p) / self.p).ln();
        for step in 0..self.n {
            let mut total = 0.0;
            ends.clear();
            for &(set, share) in &sets {
                for place in (everything & !set).members() {
                    let beaten = self.beaten(set, place);
                    let wrong = (beaten & self.inverted[place]).count_ones() as usize;
                    let right = beaten.count_ones() as usize - wrong;
                    total += share * self.powers[0][right] * self.powers[1][wrong];
                    ends.push(total);
                }
            }
            log_prob += (total / (self.n - step) as f64).ln();
            if total == 0.0 {
                return log_prob;
            }
            let layer = &mut self.layers[step];
            layer.clear();
            // Systematic resampling: an insertion is copied once for each tick that it spans.
            let (scale, offset) = (self.particles as f64 / total, rng.random::<f64>());
            let (mut ends, mut ticks) = (ends.iter(), 0);
            for (parent, &(set, _)) in (0..).zip(&sets) {
                for (place, end) in (everything & !set).members().zip(&mut ends) {
                    let reached = (end * scale + offset) as u32;
                    if reached > ticks {
                        let copies = f64::from(reached - ticks);
                        layer.push(Edge {
                            set: set | 1 << place,
                            parent,
                            place: place as u32,
                            copies,
                        });
                        ticks = reached;
                    }
                }
            }
            layer.sort_by_key(|edge| edge.set);
            let share =
                |node: &[Edge]| node.iter().map(|e| e.copies).sum::<f64>() / f64::from(ticks);
            sets.clear();
            sets.extend(nodes(layer).map(|node| (node[0].set, share(node))));
        }
        log_prob
    }

    /// After `run`: writes, for places a < b, the posterior chance that they were compared.
    fn smooth(&self, compared: &mut [f64]) {
        compared.fill(0.0);
        let mut masses = vec![1.0];
        for layer in self.layers.iter().rev() {
            let mut earlier = vec![0.0; self.particles + 1];
            for (node, &mass) in nodes(layer).zip(&masses).filter(|(_, mass)| **mass > 0.0) {
                let copies: f64 = node.iter().map(|edge| edge.copies).sum();
                for edge in node {
                    let (share, place) = (mass * edge.copies / copies, edge.place as usize);
                    earlier[edge.parent as usize] += share;
                    for later in self.beaten(edge.set, place).members() {
                        compared[place * self.n + later] += share;
                    }
                }
            }
            masses = earlier;
        }
    }

    /// The loaded ranking's log-probability, and the variance of that estimate.
    fn estimate(&mut self, rng: &mut Generator) -> [f64; 2] {
        if self.p == 1.0 {
            return [if self.ordering.is_sorted() { 0.0 } else { f64::NEG_INFINITY }, 0.0];
        }
        let mut shares = [0.0; REPLICATES];
        for share in &mut shares {
            *share = simd::dispatch(
                #[inline(always)]
                || self.run(rng),
            );
        }
        let count = REPLICATES as f64;
        let log_mean = crate::numeric::normalise_logs(&mut shares) - count.ln();
        let squares: f64 = shares.iter().map(|share| (share * count - 1.0).powi(2)).sum();
        let variance = squares / (count * (count - 1.0));
        // The log of an unbiased estimate is too low by about half its variance.
        [(log_mean + variance / 2.0).min(0.0), variance]
    }
}

fn places_for(data: &Rankings, consensus: &[u32], p: f64, particles: usize) -> Result<Vec<u32>> {
    check(data, p, MAX_ITEMS)?;
    require!((1..=1 << 16).contains(&particles), "there must be 1 to 65,536 particles");
    let is_whole = |k: usize| k == 0 || k + 1 >= data.n_items();
    require!(
        (0..data.len()).all(|row| is_whole(data.row(row).items.len())),
        "only complete rankings can be estimated"
    );
    permutation::places(consensus, data.n_items())
}

/// Row-major: each row's log-probability, and the variance of that estimate.
pub fn log_probs(
    data: &Rankings,
    consensus: &[u32],
    p: f64,
    particles: usize,
    seed: u64,
) -> Result<Vec<f64>> {
    let places = places_for(data, consensus, p, particles)?;
    let mut output = memory::zeros(data.len(), 2, "a value for each ranking")?;
    parallel::fill(output.as_chunks_mut::<2>().0, 4, |start, block| {
        let mut filter = Filter::new(data.n_items(), p, particles);
        for (row, value) in (start..).zip(block) {
            parallel::check()?;
            let items = data.row(row).items;
            if !items.is_empty() {
                let mut rng = filter.load(items, &places, seed);
                *value = filter.estimate(&mut rng);
            }
        }
        Ok(())
    })?;
    Ok(output)
}

/// What the data says about the comparisons behind it, under one model.
pub struct Evidence {
    pub log_likelihood: f64,
    /// The expected numbers of right and of wrong comparisons.
    pub outcomes: [f64; 2],
    /// Row-major: what the log-likelihood loses if the consensus alone changes its mind on `i`
    /// before `j`. A probability is linear in each pair's chance, so that is exact for neighbours.
    pub support: Vec<f64>,
}

pub fn evidence(
    data: &Rankings,
    consensus: &[u32],
    p: f64,
    particles: usize,
    seed: u64,
) -> Result<Evidence> {
    let (places, n) = (places_for(data, consensus, p, particles)?, data.n_items());
    require!(p < 1.0, "p must be below 1");
    let empty = || Evidence { log_likelihood: 0.0, outcomes: [0.0; 2], support: vec![0.0; n * n] };
    let changes = [(1.0 - p) / p - 1.0, p / (1.0 - p) - 1.0];
    let parts = parallel::blocks(data.len(), data.len().div_ceil(64).max(8), |rows| {
        let (mut filter, mut compared) = (Filter::new(n, p, particles), vec![0.0; n * n]);
        let mut sum = empty();
        for row in rows.filter(|&row| data.weight(row) > 0.0 && !data.row(row).items.is_empty()) {
            parallel::check()?;
            let (mut rng, weight) =
                (filter.load(data.row(row).items, &places, seed), data.weight(row));
            sum.log_likelihood += weight
                * simd::dispatch(
                    #[inline(always)]
                    || filter.run(&mut rng),
                );
            filter.smooth(&mut compared);
            for (a, b) in (0..n).flat_map(|a| (a + 1..n).map(move |b| (a, b))) {
                let (x, y, chance) = (filter.ordering[a], filter.ordering[b], compared[a * n + b]);
                let (i, j) = (consensus[x.min(y) as usize], consensus[x.max(y) as usize]);
                sum.outcomes[usize::from(x > y)] += weight * chance;
                sum.support[i as usize * n + j as usize] -=
                    weight * (chance.min(1.0) * changes[usize::from(x > y)]).ln_1p();
            }
        }
        Ok(sum)
    })?;
    Ok(parts.into_iter().fold(empty(), |mut total, part| {
        total.log_likelihood += part.log_likelihood;
        total.outcomes = [0, 1].map(|side| total.outcomes[side] + part.outcomes[side]);
        total.support.iter_mut().zip(part.support).for_each(|(sum, value)| *sum += value);
        total
    }))
}
