//! The recursive inversion model (Meek & Meilă 2014): a binary tree over the consensus, whose nodes
//! each interleave the rankings of their two children with probability `∝ e^{−θ · inversions}`.
//!
//! With l and r items left in the children, the next comes from the left with probability
//! `z(l) / z(l + r)`, where `z(s) = Σ_{v<s} e^{−θv}`: a ratio of two Gaussian binomials. So each
//! place is one walk from the root to a leaf, and a top-k list has an exact law in O(k · depth).

mod node;
mod screen;
pub mod search;

use rand::RngExt;

use crate::numeric::geometric::Stages;
use crate::numeric::{energy, permutation};
use crate::rankings::{Offsets, Rankings};
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel, random};

/// The leaves from left to right, and for each node in preorder its left child's size and its θ.
#[derive(Clone, Default)]
pub struct Tree {
    pub consensus: Vec<u32>,
    pub left_sizes: Vec<u32>,
    pub thetas: Vec<f64>,
}

/// A tree, ready to be walked.
struct Distribution<'a> {
    tree: &'a Tree,
    /// For each node, the sizes of its children.
    sizes: Vec<[usize; 2]>,
    /// For each node, where its `ln z(1), ln z(2), …` start in `log_z`.
    starts: Vec<usize>,
    log_z: Vec<f64>,
}

impl<'a> Distribution<'a> {
    fn new(tree: &'a Tree) -> Result<Self> {
        let n = tree.consensus.len();
        require!(
            tree.left_sizes.len() + 1 == n && tree.thetas.len() + 1 == n,
            "a tree of {n} leaves has one node fewer"
        );
        require!(tree.thetas.iter().all(|&theta| theta >= 0.0), "theta must be 0 or more");
        let (mut sizes, mut starts, mut waiting, mut len) = (vec![], vec![], vec![n], 0);
        for &left in &tree.left_sizes {
            let (left, size) = (left as usize, waiting.pop().unwrap_or(0));
            require!(0 < left && left < size, "each node needs two children");
            waiting.extend([size - left, left].into_iter().filter(|&child| child > 1));
            sizes.push([left, size - left]);
            starts.push(len);
            len += size;
        }
        let mut log_z = memory::zeros(len, 1, "the normalisers of a tree")?;
        let parts = parallel::split(&mut log_z, sizes.iter().map(|[left, right]| left + right));
        for (part, &theta) in parts.into_iter().zip(&tree.thetas) {
            parallel::check()?;
            let stages = Stages::new(theta);
            (1..).zip(part).for_each(|(choices, value)| *value = stages.moments(choices).log_z);
        }
        Ok(Self { tree, sizes, starts, log_z })
    }

    /// The log-probability that the next item comes from `side`, given what is `left` on each.
    #[inline(always)]
    fn log_chance(&self, node: usize, left: [usize; 2], side: usize) -> f64 {
        if left[side] == 0 {
            return f64::NEG_INFINITY;
        }
        let log_z = &self.log_z[self.starts[node]..];
        let passed = energy(self.tree.thetas[node], (side * left[0]) as f64);
        log_z[left[side] - 1] - log_z[left[0] + left[1] - 1] - passed
    }

    /// Walks to a leaf and returns its place in the consensus. `turn(node, the first place of its
    /// right child)` picks 0 for left or 1 for right.
    #[inline(always)]
    fn descend(&self, mut turn: impl FnMut(usize, usize) -> usize) -> usize {
        let (mut node, mut first, mut size) = (0, 0, self.tree.consensus.len());
        while size > 1 {
            let sizes = self.sizes[node];
            let side = turn(node, first + sizes[0]);
            (node, first, size) =
                (node + [1, sizes[0]][side], first + side * sizes[0], sizes[side]);
        }
        first
    }

    /// Puts back the items at these places, with no work on the nodes that they never touched.
    fn restore(&self, left: &mut [[usize; 2]], places: impl Iterator<Item = usize>) {
        for place in places {
            self.descend(|node, middle| {
                left[node] = self.sizes[node];
                usize::from(place >= middle)
            });
        }
    }
}

pub fn log_probs(data: &Rankings, tree: &Tree) -> Result<Vec<f64>> {
    require!(!data.has_ties() && !data.has_subsets(), "a tree cannot score ties or subsets");
    let (law, places) =
        (Distribution::new(tree)?, permutation::places(&tree.consensus, data.n_items())?);
    data.map_blocks(|rows, output| {
        let mut left = law.sizes.clone();
        for (row, log_prob) in rows.zip(output) {
            let list = data.row(row).items.iter().map(|&item| places[item as usize] as usize);
            for place in list.clone() {
                law.descend(|node, middle| {
                    let side = usize::from(place >= middle);
                    *log_prob += law.log_chance(node, left[node], side);
                    left[node][side] -= 1;
                    side
                });
            }
            law.restore(&mut left, list);
        }
        Ok(())
    })
}

pub fn sample(tree: &Tree, m: usize, k: usize, seed: u64) -> Result<Rankings> {
    let (law, n) = (Distribution::new(tree)?, tree.consensus.len());
    permutation::places(&tree.consensus, n)?;
    require!(k <= n, "k is {k}, but there are only {n} items");
    let mut items = memory::zeros(m, k, &format!("a sample of {m} lists of {k} items"))?;
    parallel::fill(&mut items, parallel::rows_per_task(k) * k, |start, block| {
        let (mut rng, mut left) = (random::stream(seed, start), law.sizes.clone());
        for list in block.chunks_mut(k) {
            list.fill_with(|| {
                law.descend(|node, _| {
                    let chance = law.log_chance(node, left[node], 0).exp();
                    let side = usize::from(rng.random::<f64>() >= chance);
                    left[node][side] -= 1;
                    side
                }) as u32
            });
            law.restore(&mut left, list.iter().map(|&place| place as usize));
            list.iter_mut().for_each(|place| *place = tree.consensus[*place as usize]);
        }
        Ok(())
    })?;
    Ok(Rankings::from_valid(n, items, Offsets::Fixed { rows: m, length: k }))
}
