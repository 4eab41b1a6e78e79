//! Moving the consensus of a concentric mixture, with its scales held.

use super::histogram::Histogram;
use super::scales::{self, ScaleFit};
use super::{Scales, Scorer};
use crate::consensus::kemeny;
use crate::distance::Ruler;
use crate::numeric::lanes::each;
use crate::numeric::permutation;
use crate::rankings::pairs::PairCounts;
use crate::rankings::shapes::Shape;
use crate::rankings::{Rankings, Row, Unlisted};
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel, simd};

/// Stands in for θ = ∞ where a θ weighs a ranking.
const LARGE_THETA: f64 = 40.0;

/// What one pass over the data tells about nearby consensuses. It adds over batches.
#[derive(Clone)]
pub struct Moves {
    /// Pair counts with each ranking weighted by its posterior mean θ. Their Kemeny ordering is EM's step.
    pub pairs: PairCounts,
    /// The exact change in log-likelihood from swapping each place of the consensus with the next.
    /// EM maximises only a lower bound, and can stall where a swap still gains.
    pub swap_gains: Vec<f64>,
}

/// For one shape and distance: the posterior mean θ, and the change in log-probability one step
/// farther and one step nearer.
#[derive(Clone, Copy, Default)]
struct Influence {
    theta: f64,
    farther: f64,
    nearer: f64,
}

/// For each gap between two places of the consensus, a sum over the rows that order its two items.
/// `terms` gives what a row of weight 1 adds if it agrees, and if it does not.
///
/// Each row's weight times its posterior mean θ is returned too.
fn sum_by_gap<const N: usize>(
    data: &Rankings,
    consensus: &[u32],
    scales: &Scales,
    terms: impl Fn(Influence) -> [[f64; N]; 2] + Sync,
) -> Result<(Vec<[f64; N]>, Vec<f64>)> {
    let n = data.n_items();
    let places = permutation::places(consensus, n)?;
    let thetas = scales.thetas.iter().map(|theta| theta.min(LARGE_THETA)).collect();
    let scales = Scales { thetas, weights: scales.weights.clone() };
    let scorer = Scorer::new(data, &scales)?;
    let factors: Vec<f64> = scales.thetas.iter().map(|theta| theta.exp()).collect();
    let blocks = parallel::ranges(data.len(), data.rows_per_task().max(n));
    let blocks = blocks.map(|rows| (rows.start, rows.len()));
    let (weights, parts) =
        memory::filled(blocks, "a weight for each ranking", |first, weights| {
            let (mut ruler, mut posterior) =
                (Ruler::new(&places, Unlisted::Below), vec![0.0; scales.len()]);
            let mut influence_at = |shape: &Shape, distance: u64| {
                scorer.posterior(shape, distance, &mut posterior);
                let mean = |value: &dyn Fn(usize) -> f64| {
                    (0..factors.len()).map(|c| posterior[c] * value(c)).sum::<f64>()
                };
                Influence {
                    theta: mean(&|c| scales.thetas[c]),
                    farther: mean(&|c| 1.0 / factors[c]).ln(),
                    nearer: mean(&|c| factors[c]).ln(),
                }
            };
            let mut recent = vec![
                ((0, u64::MAX), Influence::default());
                weights.len().next_power_of_two().min(2048)
            ];
            let (mut sums, mut met) = (vec![[0.0; N]; n + 1], vec![usize::MAX; n + 2]);
            simd::dispatch(
                #[inline(always)]
                || {
                    for (index, weight) in (first..).zip(weights) {
                        let (row, own) = (data.row(index), data.weight(index));
                        let (shape, distance) = (Shape::of(row, n), ruler.distance(row));
                        let slot =
                            (distance as usize + 97 * shape.largest as usize) & (recent.len() - 1);
                        let influence = if shape.others.is_empty() {
                            if recent[slot].0 != (shape.largest, distance) {
                                recent[slot] =
                                    ((shape.largest, distance), influence_at(&shape, distance));
                            }
                            recent[slot].1
                        } else {
                            influence_at(&shape, distance)
                        };
                        *weight = own * influence.theta;
                        let terms =
                            terms(influence).map(|side| [[0.0; N], each(|i| own * side[i])]);
                        add_by_gap((index, row), &places, &terms, &mut met, &mut sums);
                    }
                },
            );
            Ok(sums)
        })?;
    let total = |gap: usize| each(|i| parts.iter().map(|sums| sums[gap][i]).sum());
    Ok(((1..n).map(total).collect(), weights))
}

/// For each swap of two neighbours in the consensus, five sums over the rows that order them: their
/// weight, the margin of those that agree, and of the changes in their log-probabilities the sum,
/// the sum of the sizes, and a bound on the sum of the squares.
pub fn swap_sums(data: &Rankings, consensus: &[u32], scales: &Scales) -> Result<Vec<[f64; 5]>> {
    // A step farther never loses more than a step nearer gains.
    let terms = |Influence { farther, nearer, .. }| {
        [(1.0, farther), (-1.0, nearer)]
            .map(|(side, change)| [1.0, side, change, change.abs(), nearer * nearer])
    };
    Ok(sum_by_gap(data, consensus, scales, terms)?.0)
}

impl Moves {
    pub fn of(data: &Rankings, consensus: &[u32], scales: &Scales) -> Result<Self> {
        let (gains, weights) =
            sum_by_gap(data, consensus, scales, |at| [[at.farther], [at.nearer]])?;
        let pairs = PairCounts::of(&data.with_weights(Some(weights))?)?;
        Ok(Self { pairs, swap_gains: gains.into_flattened() })
    }

    pub fn plus(&self, other: &Self) -> Result<Self> {
        let swap_gains =
            self.swap_gains.iter().zip(&other.swap_gains).map(|(a, b)| a + b).collect();
        Ok(Self { pairs: self.pairs.plus(&other.pairs)?, swap_gains })
    }

    /// A consensus that is no less likely: EM's, or if that is the same, the best swap.
    pub fn propose(&self, consensus: &[u32]) -> Result<Vec<u32>> {
        require!(
            self.swap_gains.len() < consensus.len().max(1),
            "the moves are of another consensus"
        );
        let mut proposal = kemeny::solve(&self.pairs, Some(consensus.to_vec()), 9)?.ordering;
        if proposal == consensus {
            let best = self.swap_gains.iter().enumerate().rev().max_by(|a, b| a.1.total_cmp(b.1));
            if let Some((place, _)) =
                best.filter(|&(_, &gain)| gain > 1e-12 * self.pairs.total_weight())
            {
                proposal.swap(place, place + 1);
            }
        }
        Ok(proposal)
    }
}

/// Gap g lies between places g − 1 and g of the consensus, and `met[g]` is the `index` of the last
/// row that has reached the item at place g − 1. Both have a spare slot at each end.
///
/// Each gap that the row orders is charged once, by the item that the row prefers. Each term
/// follows zeros, which the other item adds, so that there is no branch.
#[inline(always)]
fn add_by_gap<const N: usize>(
    (index, row): (usize, Row),
    places: &[u32],
    [agreeing, opposed]: &[[[f64; N]; 2]; 2],
    met: &mut [usize],
    sums: &mut [[f64; N]],
) {
    let slot = |item: &u32| places[*item as usize] as usize + 1;
    let mut charge = |slot: usize, met: &[usize]| {
        let below = &agreeing[usize::from(met[slot + 1] != index)];
        sums[slot] = each(|i| sums[slot][i] + below[i]);
        let above = &opposed[usize::from(met[slot - 1] != index)];
        sums[slot - 1] = each(|i| sums[slot - 1][i] + above[i]);
    };
    if row.ranks.is_none() {
        for slot in row.items.iter().map(slot) {
            met[slot] = index;
            charge(slot, met);
        }
        return;
    }
    for tied in row.groups().map(|group| row.items[group].iter().map(slot)) {
        tied.clone().for_each(|slot| met[slot] = index);
        tied.for_each(|slot| charge(slot, met));
    }
}

/// One step from each of several starts, in parallel: `moves` moves of the consensus, then up to
/// `rounds` rounds on the scales.
pub fn step(
    data: &Rankings,
    starts: Vec<(Vec<u32>, Scales)>,
    moves: usize,
    rounds: usize,
) -> Result<Vec<(Vec<u32>, ScaleFit)>> {
    let work = (data.flat_items().len() + data.n_items() + 500 * rounds.min(8)) * (1 + 8 * moves);
    let tasks = parallel::map(starts.chunks(parallel::rows_per_task(4 * work)), |starts| {
        let advance = |(consensus, scales): &(Vec<u32>, Scales)| {
            let mut consensus = consensus.clone();
            for _ in 0..moves {
                consensus = Moves::of(data, &consensus, scales)?.propose(&consensus)?;
            }
            let fit = scales::fit(&Histogram::of(data, &consensus)?, scales, rounds)?;
            Ok((consensus, fit))
        };
        starts.iter().map(advance).collect::<Result<Vec<_>>>()
    })?;
    Ok(tasks.into_iter().flatten().collect())
}

/// The row's items in order, then the others, both falling back on the order of `rest`.
pub fn complete(row: Row, rest: &[u32]) -> Vec<u32> {
    let mut ranks = vec![u32::MAX; rest.len()];
    (0..row.items.len()).for_each(|at| ranks[row.items[at] as usize] = row.rank(at) as u32);
    let mut ordering = rest.to_vec();
    ordering.sort_by_key(|&item| ranks[item as usize]);
    ordering
}
