//! The shape of a top-k or tied ranking: the sizes of its tied groups, the unlisted items being one.

use super::Row;
use crate::numeric::geometric::{Moments, Stages};

/// The order of the groups, and the groups of one item, make no difference to a Mallows law.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shape {
    /// Kept apart because it is often nearly all of a huge item set.
    pub largest: u32,
    /// The other groups of two or more, ascending.
    pub others: Vec<u32>,
}

impl Shape {
    /// An untied list of `k` items out of `n`.
    pub fn top(k: usize, n: usize) -> Self {
        Self { largest: (n - k).max(1) as u32, others: Vec::new() }
    }

    pub fn of(row: Row, n: usize) -> Self {
        if row.ranks.is_none() {
            return Self::top(row.items.len(), n);
        }
        let sizes = row.groups().map(|group| group.len()).chain([n - row.items.len()]);
        let mut others: Vec<u32> = sizes.filter(|&size| size > 1).map(|size| size as u32).collect();
        others.sort_unstable();
        Self { largest: others.pop().unwrap_or(1), others }
    }

    /// Whether the ranking orders any pair at all.
    pub fn is_informative(&self, n: usize) -> bool {
        (self.largest as usize) < n
    }
}

/// The law of the distance for shapes over `n` items, at one θ.
///
/// A ranking with groups `b₁, b₂, …` has probability `e^{−θd} Π ψ(bᵢ) / ψ(n)`, where ψ(b) is the
/// product of the normalisers of the stages with 1 to b choices. Cancelling the largest group
/// against ψ(n) leaves only as many stages as the list is long, whatever n is.
pub struct ShapeDistribution {
    n: usize,
    /// Entry t sums the stages with n, n − 1, …, n − t + 1 choices.
    from_top: Vec<Moments>,
    /// Entry b sums the stages with 1 to b choices.
    from_bottom: Vec<Moments>,
}

impl ShapeDistribution {
    /// Serves every shape whose largest group leaves out at most `depth` items, and whose other
    /// groups hold at most `tie` each.
    pub fn new(n: usize, theta: f64, depth: usize, tie: usize) -> Self {
        let stages = Stages::new(theta);
        let sums = |choices: &mut dyn Iterator<Item = usize>| {
            let mut sum = Moments::default();
            let partial = choices.map(|choices| {
                sum = sum + stages.moments(choices);
                sum
            });
            std::iter::once(Moments::default()).chain(partial).collect()
        };
        Self {
            n,
            from_top: sums(&mut (1..=n).rev().take(depth)),
            from_bottom: sums(&mut (1..=tie)),
        }
    }

    pub fn for_shapes(n: usize, theta: f64, shapes: &[Shape]) -> Self {
        let depth = shapes.iter().map(|shape| n.saturating_sub(shape.largest as usize)).max();
        let tie = shapes.iter().filter_map(|shape| shape.others.last()).max();
        Self::new(n, theta, depth.unwrap_or(0), tie.map_or(0, |&tie| tie as usize))
    }

    #[inline]
    pub fn moments(&self, shape: &Shape) -> Moments {
        let all = self.from_top[self.n.saturating_sub(shape.largest as usize)];
        shape.others.iter().fold(all, |rest, &size| rest - self.from_bottom[size as usize])
    }
}
