//! The observed information: minus the Hessian of the log-likelihood in the log-worths.
//!
//! Off the diagonal it is `−w_i w_j G_ij`, where `G_ij` sums `1/D²` over the stages at which both
//! items are in the choice set. Each row of the matrix sums to 0, which gives the diagonal.

use super::stages::{Stages, Worths};
use crate::numeric::lanes::{LANES, Lanes, each};
use crate::numeric::pairwise::Waiting;
use crate::rankings::Rankings;
use crate::runtime::error::Result;
use crate::runtime::{memory, parallel, simd};

/// Its sums hold G's entries for pairs, in either order, and then a band for each item and one for
/// all: entry r of a band is a term shared by every partner from rank r down.
pub struct Information<'a> {
    worths: &'a Worths<'a>,
    plain: &'a [f64],
    /// Weights are scaled to sum to 1, which keeps every product in range.
    total_weight: f64,
    /// Whether the lists hold so many of the items that it is quicker to visit every pair.
    is_dense: bool,
    /// About how many steps a list takes.
    pub cost: usize,
}

#[derive(Default)]
pub struct Scratch {
    /// `Σ 1/D²` up to each place.
    through: Vec<Lanes>,
    list: Vec<(u32, f64)>,
    waiting: Waiting,
}

impl<'a> Information<'a> {
    /// `None` if the worths are too far apart to square.
    pub fn new(worths: &'a Worths<'a>, data: &Rankings) -> Option<Self> {
        let total_weight = data.total_weight().max(f64::MIN_POSITIVE);
        let (n, k) = (data.n_items(), data.flat_items().len() / data.len().max(1) + 1);
        let is_dense = n <= (4 * k).min(512);
        let cost = if is_dense { n * n / 16 } else { k * k / 2 };
        Some(Self { worths, plain: worths.plain.as_ref()?, total_weight, is_dense, cost })
    }

    /// The number of items, and the length of a band.
    fn shape(&self) -> (usize, usize) {
        (self.plain.len(), self.worths.depth() + 1)
    }

    pub fn size(&self) -> usize {
        let (n, width) = self.shape();
        n * n + (n + 1) * width
    }

    /// Adds the `lists` that `stages` has walked. The last of a run must be followed by `flush`.
    #[inline(always)]
    pub fn add(
        &self,
        stages: &Stages,
        weights: &Lanes,
        lists: usize,
        scratch: &mut Scratch,
        sums: &mut [f64],
    ) {
        let (shares, mut all): (Lanes, _) =
            (each(|l| weights[l] / self.total_weight), [0.0; LANES]);
        scratch.through.resize(stages.stages.len(), all);
        for (through, stage) in scratch.through.iter_mut().zip(&stages.stages) {
            all = each(|l| all[l] + shares[l] * (stage.chosen[l] / stage.worth[l]).powi(2));
            *through = all;
        }
        for lane in 0..lists.min(LANES) {
            let list = stages.stages.iter().zip(&scratch.through);
            let list = list.map(|(stage, through)| (stage.items[lane], through[lane]));
            if !self.is_dense {
                scratch.list.clear();
                scratch.list.extend(list);
                self.add_pairs(
                    &scratch.list,
                    stages.tail.as_ref().map(|tail| tail.rank[lane] as usize),
                    sums,
                );
                continue;
            }
            let unlisted = if stages.tail.is_some() { all[lane] } else { 0.0 };
            let by_item = scratch.waiting.push(self.plain.len(), shares[lane], unlisted);
            list.for_each(|(item, sum)| by_item[item as usize] = sum);
            if scratch.waiting.is_full() {
                self.flush(scratch, sums);
            }
        }
    }

    /// Adds a `list` of items, each with its `through`. `tail` is the rank of its best unlisted item.
    #[inline(always)]
    fn add_pairs(&self, list: &[(u32, f64)], tail: Option<usize>, sums: &mut [f64]) {
        let ((n, width), all) = (self.shape(), list.last().map_or(0.0, |last| last.1));
        let (pairs, bands) = sums.split_at_mut(n * n);
        let Some(tail) = tail else {
            for (place, &(item, so_far)) in list.iter().enumerate() {
                let row = &mut pairs[item as usize * n..][..n];
                list[place + 1..].iter().for_each(|&(later, _)| row[later as usize] += so_far);
            }
            return;
        };
        // The bands treat all items from the tail's rank down as unlisted; pairs set that right.
        let in_band = |item: u32| f64::from(self.worths.rank(item) > tail);
        bands[n * width + tail] += all;
        for (place, &(item, so_far)) in list.iter().enumerate() {
            let own = in_band(item);
            bands[item as usize * width + tail] += so_far - own * all;
            let row = &mut pairs[item as usize * n..][..n];
            for &(later, further) in &list[place + 1..] {
                let other = in_band(later);
                row[later as usize] += (1.0 - other) * so_far + own * (other * all - further);
            }
        }
    }

    /// Two items share the stages up to the first that takes either, so G gains the lesser sum.
    pub fn flush(&self, scratch: &mut Scratch, sums: &mut [f64]) {
        if self.is_dense {
            let lesser = |_, own: f64, other: f64| if other < own { other } else { own };
            simd::dispatch(
                #[inline(always)]
                || scratch.waiting.add_to(sums, self.plain.len(), |i| i, lesser),
            );
        }
    }

    /// Turns the sums into the matrix, row-major.
    pub fn finish(&self, sums: &mut [f64]) -> Result<Vec<f64>> {
        let ((n, width), worths) = (self.shape(), self.worths);
        let (pairs, bands) = sums.split_at_mut(n * n);
        for band in bands.chunks_mut(width) {
            (1..width).for_each(|rank| band[rank] += band[rank - 1]);
        }
        let rank =
            |i: usize| if worths.has_tails() { worths.rank(i as u32).min(width - 1) } else { 0 };
        let mut matrix = memory::zeros(n, n, "the information matrix")?;
        for i in 0..n {
            parallel::check()?;
            for j in 0..i {
                let banded = bands[i * width + rank(j)]
                    + bands[j * width + rank(i)]
                    + bands[n * width + rank(i).min(rank(j))];
                let both = (pairs[i * n + j] + pairs[j * n + i] + banded).max(0.0);
                let entry = both * self.plain[i] * self.plain[j] * self.total_weight;
                (matrix[i * n + j], matrix[j * n + i]) = (-entry, -entry);
            }
        }
        for (i, row) in matrix.chunks_mut(n).enumerate() {
            row[i] = -row.iter().sum::<f64>();
        }
        Ok(matrix)
    }
}
