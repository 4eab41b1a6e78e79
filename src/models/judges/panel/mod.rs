//! Panels: each task has its own items and an unknown order, and voter v ranks it by a Mallows
//! model about that order with the voter's own θ_v.
//!
//! All orders being equally likely beforehand, a task's order has the posterior
//! `P(order) ∝ exp(−Σ_v θ_v d_v(order))`. A negative θ is a voter who tends to the reverse order.

mod chain;
mod exact;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::consensus::kemeny;
use crate::rankings::groups::Groups;
use crate::rankings::pairs::PairCounts;
use crate::rankings::shapes::{Shape, ShapeDistribution};
use crate::rankings::{Row, Unlisted};
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel, random};

/// A task's voters are taken this many at a time, and covariances are kept within each batch. A task
/// with more has a sharp posterior, so that what is left out is small.
const BATCH: usize = 16;

/// Sweeps of a task's chain for its consensus.
const CONSENSUS_SWEEPS: usize = 1000;

/// A ranking that orders at least one pair.
struct Vote<'a> {
    voter: u32,
    theta: f64,
    row: Row<'a>,
}

struct Task<'a> {
    n: usize,
    unlisted: Unlisted,
    votes: Vec<Vote<'a>>,
}

impl Task<'_> {
    /// Row-major: at `[i][j]`, the θs of the voters who put `i` before `j` less those who put it after.
    fn margins(&self) -> Result<Vec<f64>> {
        let n = self.n;
        let mut margins = memory::zeros::<f64>(n, n, "the table of a task's pairs")?;
        let mut leads = vec![0.0; n];
        for Vote { theta, row, .. } in &self.votes {
            for tie in row.groups() {
                for &item in &row.items[tie.clone()] {
                    let margins = &mut margins[item as usize * n..][..n];
                    row.items[..tie.start].iter().for_each(|&j| margins[j as usize] -= theta);
                    row.items[tie.end..].iter().for_each(|&j| margins[j as usize] += theta);
                    leads[item as usize] += theta;
                }
            }
            if row.items.len() > 256 {
                parallel::check()?;
            }
        }
        if self.unlisted == Unlisted::Below {
            // A listed item beats an unlisted one, and between two listed ones the leads cancel.
            for (margins, lead) in margins.chunks_mut(n.max(1)).zip(&leads) {
                margins.iter_mut().zip(&leads).for_each(|(margin, other)| *margin += lead - other);
            }
        }
        Ok(margins)
    }

    /// Allows for the `variances` of the voters' θs. A pair's log-odds is a signed sum of θs, and
    /// averaging its probability over a normal error of variance s² is close to dividing the
    /// log-odds by `√(1 + π s²/8)` (MacKay 1992).
    fn moderated(mut self, variances: &[f64]) -> Self {
        let variance: f64 = self.votes.iter().map(|vote| variances[vote.voter as usize]).sum();
        let divisor = (1.0 + std::f64::consts::FRAC_PI_8 * variance).sqrt();
        self.votes.iter_mut().for_each(|vote| vote.theta /= divisor);
        self
    }
}

/// The posterior means and covariances of the distances of a batch of votes.
#[derive(Clone)]
struct Distances {
    means: Vec<f64>,
    /// The lower triangle, row by row.
    covariances: Vec<f64>,
}

impl Distances {
    fn zero(votes: usize) -> Self {
        Self { means: vec![0.0; votes], covariances: vec![0.0; votes * (votes + 1) / 2] }
    }

    #[inline(always)]
    fn add_products(&mut self, weight: f64, deviations: &[f64]) {
        let mut rest = self.covariances.as_mut_slice();
        for (v, deviation) in deviations.iter().enumerate() {
            let (row, later) = rest.split_at_mut(v + 1);
            row.iter_mut().zip(deviations).for_each(|(sum, d)| *sum += weight * deviation * d);
            rest = later;
        }
    }
}

/// The derivatives in θ of the log-likelihood, with the tasks' orders summed out.
///
/// The gradient is `E[d] − E[d | data]`, and the information is `Var[d] − Cov[d | data]`: what known
/// orders would give, less what is missing (Louis 1982).
#[derive(Default)]
pub struct Derivatives {
    pub gradient: Vec<f64>,
    /// The diagonal matrix `Var[d]`.
    pub complete: Vec<f64>,
    /// The diagonal of `Cov[d | data]`.
    pub missing: Vec<f64>,
    /// Its other entries on one side, as two voters and a term of their sum.
    pub shared: Vec<(u32, u32, f64)>,
}

pub struct Panel {
    groups: Arc<Groups>,
    /// Each row's voter.
    voters: Vec<u32>,
    /// Each task's number of items, with those that nobody lists.
    sizes: Vec<u32>,
    /// For each voter, how many of their votes have each number of items and shape.
    shapes: Vec<BTreeMap<(usize, Shape), f64>>,
    exact_items: usize,
    seed: u64,
}

impl Panel {
    pub fn new(
        groups: Arc<Groups>,
        voters: Vec<u32>,
        sizes: Vec<u32>,
        exact_items: usize,
        seed: u64,
    ) -> Result<Self> {
        require!(
            (voters.len(), sizes.len()) == (groups.n_rows(), groups.len())
                && voters.iter().all(|&voter| (voter as usize) < voters.len())
                && (0..groups.len()).all(|task| groups.n_items(task) <= sizes[task] as usize),
            "each row needs a voter, and each task room for its items"
        );
        let n_voters = voters.iter().max().map_or(0, |&last| last as usize + 1);
        let exact_items = exact_items.min(exact::MAX_ITEMS);
        let mut panel = Self { groups, voters, sizes, shapes: Vec::new(), exact_items, seed };
        let (mut shapes, thetas) = (vec![BTreeMap::new(); n_voters], vec![0.0; n_voters]);
        for index in 0..panel.groups.len() {
            parallel::check_every(1024, index)?;
            let task = panel.task(index, &thetas);
            for vote in task.votes.iter().filter(|_| task.votes.len() > 1) {
                let n = panel.items_seen(index, vote.row);
                let key = (n, Shape::of(vote.row, n));
                *shapes[vote.voter as usize].entry(key).or_insert(0.0) += 1.0;
            }
        }
        panel.shapes = shapes;
        Ok(panel)
    }

    /// For each voter, the tasks in which both they and someone else order a pair.
    pub fn shared_tasks(&self) -> Vec<f64> {
        self.shapes
            .iter()
            .map(|shapes| shapes.values().fold(0.0, |sum, count| sum + count))
            .collect()
    }

    fn items_seen(&self, task: usize, row: Row) -> usize {
        match self.groups.unlisted() {
            Unlisted::Below => self.sizes[task] as usize,
            Unlisted::Unseen => row.items.len(),
        }
    }

    fn task(&self, index: usize, thetas: &[f64]) -> Task<'_> {
        let votes = self.groups.rows(index).filter_map(|(number, row)| {
            let (voter, n) = (self.voters[number], self.items_seen(index, row));
            let vote = Vote { voter, theta: thetas[voter as usize], row };
            Shape::of(row, n).is_informative(n).then_some(vote)
        });
        let (n, unlisted) = (self.sizes[index] as usize, self.groups.unlisted());
        Task { n, unlisted, votes: votes.collect() }
    }

    fn blocks(&self, thetas: &[f64]) -> Result<Vec<std::ops::Range<usize>>> {
        require!(
            thetas.len() == self.shapes.len() && thetas.iter().all(|theta| theta.is_finite()),
            "each voter needs a finite theta"
        );
        Ok(self.groups.blocks(|task| {
            let n = self.sizes[task] as usize;
            let steps = if n <= self.exact_items { n << n } else { CONSENSUS_SWEEPS * n * n };
            steps as f64 * self.groups.rows(task).len() as f64
        }))
    }

    /// A task that is too large to compute exactly is sampled for this many `sweeps`.
    pub fn derivatives(&self, thetas: &[f64], sweeps: usize) -> Result<Derivatives> {
        require!(sweeps > 1, "a covariance takes two sweeps");
        let blocks = self.blocks(thetas)?;
        memory::ensure((self.voters.len() * BATCH * 24) as f64, "the covariances of the voters")?;
        let parts = parallel::map(blocks, |block| {
            let (mut own, mut shared, mut lattice) = (vec![], vec![], exact::Lattice::default());
            for index in block {
                // A lone vote is equally likely under every θ.
                let task = self.task(index, thetas);
                if task.votes.len() < 2 {
                    continue;
                }
                let batches = if task.n <= self.exact_items {
                    lattice.fill(&task)?;
                    task.votes.chunks(BATCH).map(|votes| lattice.distances(&task, votes)).collect()
                } else {
                    chain::distances(&task, sweeps, random::stream(self.seed, index))
                }?;
                for (votes, batch) in task.votes.chunks(BATCH).zip(batches) {
                    for (v, vote) in votes.iter().enumerate() {
                        let row = &batch.covariances[v * (v + 1) / 2..];
                        own.push((vote.voter as usize, batch.means[v], row[v]));
                        shared.extend((0..v).map(|u| (vote.voter, votes[u].voter, row[u])));
                    }
                }
            }
            Ok((own, shared))
        })?;
        let (gradient, complete) = self.model_moments(thetas)?;
        let missing = vec![0.0; thetas.len()];
        let mut total = Derivatives { gradient, complete, missing, shared: Vec::new() };
        for (own, shared) in parts {
            for (voter, mean, variance) in own {
                total.gradient[voter] -= mean;
                total.missing[voter] += variance;
            }
            total.shared.extend(shared);
        }
        Ok(total)
    }

    /// The mean and the variance of each voter's total distance, before the votes are seen.
    /// Under −θ a distance is that from the reverse order, so its law is mirrored about its mean at 0.
    fn model_moments(&self, thetas: &[f64]) -> Result<(Vec<f64>, Vec<f64>)> {
        let of_voter = |voter: usize| {
            let (theta, mut mean, mut variance) = (thetas[voter], 0.0, 0.0);
            for ((n, shape), count) in &self.shapes[voter] {
                let shapes = std::slice::from_ref(shape);
                let at = |theta| ShapeDistribution::for_shapes(*n, theta, shapes).moments(shape);
                let law = at(theta.abs());
                mean += count * if theta < 0.0 { 2.0 * at(0.0).mean - law.mean } else { law.mean };
                variance += count * law.variance;
            }
            (mean, variance)
        };
        let parts = parallel::blocks(thetas.len(), 256, |voters| {
            Ok(voters.map(of_voter).collect::<Vec<_>>())
        })?;
        Ok(parts.into_iter().flatten().unzip())
    }

    /// For each task, the order of its listed items at the least expected distance from the truth
    /// (as cells that hold their labels, end to end), and that distance.
    pub fn consensus(&self, thetas: &[f64], variances: &[f64]) -> Result<(Vec<u32>, Vec<f64>)> {
        require!(
            variances.len() == thetas.len() && variances.iter().all(|&variance| variance >= 0.0),
            "each voter needs a variance"
        );
        let parts = parallel::map(self.blocks(thetas)?, |block| {
            let (mut cells, mut errors, mut lattice) = (vec![], vec![], exact::Lattice::default());
            for index in block {
                let task = self.task(index, thetas).moderated(variances);
                let listed = self.groups.n_items(index);
                let before = if task.n <= self.exact_items {
                    lattice.fill(&task)?;
                    lattice.precedences(task.n)
                } else {
                    chain::precedences(&task, CONSENSUS_SWEEPS, random::stream(self.seed, index))?
                };
                let rows = before.chunks(task.n.max(1)).take(listed);
                let before = rows.flat_map(|row| &row[..listed]).copied().collect();
                let pairs = PairCounts::from_matrix(listed, before)?;
                let ordering = kemeny::solve(&pairs, None, exact::MAX_ITEMS)?.ordering;
                let reversed = ordering.iter().enumerate().flat_map(|(place, &item)| {
                    ordering[..place].iter().map(move |&earlier| (item as usize, earlier as usize))
                });
                errors.push(reversed.fold(0.0, |sum, (i, j)| sum + pairs.before(i, j)));
                cells.extend(self.groups.cells(index, &ordering));
            }
            Ok((cells, errors))
        })?;
        let (cells, errors): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        Ok((cells.concat(), errors.concat()))
    }
}
