//! The most likely tree. Nodes score independently, so the best tree over a set of items joins the
//! best trees over two parts of it: over all subsets for few items, else over the intervals of an
//! order that a local search improves.

use std::collections::BTreeMap;

use rand::RngExt;

use super::Tree;
use super::node::{self, Node, accumulate_profile};
use super::screen::{self, Curve, Grid};
use crate::numeric::lanes::{each, greater};
use crate::numeric::permutation;
use crate::rankings::Rankings;
use crate::runtime::error::{Result, require};
use crate::runtime::random::{self, Generator};
use crate::runtime::{memory, parallel, simd};

/// Orders tried side by side in a round of the local search.
const ROUND: usize = 16;

/// All that the likelihood needs of the data, as shares of its total weight.
pub struct Summary {
    n: usize,
    /// Row-major: the lists that put i before j.
    wins: Vec<f64>,
    /// Each set of listed items, ascending, with its share.
    listed: Vec<(Vec<u32>, f64)>,
}

/// The best tree over a set: its score, its top node, and which part is that node's first child.
#[derive(Clone, Copy, Default)]
struct Best {
    score: f64,
    node: Node,
    split: usize,
}

impl Best {
    /// Near ties go to the first, so that rounding does not choose the tree.
    fn of(options: impl Iterator<Item = Self>) -> Self {
        options.reduce(|a, b| if is_better(b.score, a.score) { b } else { a }).unwrap_or_default()
    }
}

fn is_better(score: f64, other: f64) -> bool {
    score > other + 1e-11 * other.abs()
}

impl Summary {
    /// Wins are only ever added up. `PairCounts` subtracts, and so can lose a light row beside a
    /// heavy one, which would give θ = ∞ to a node that the light row contradicts.
    pub fn of(data: &Rankings) -> Result<Self> {
        require!(!data.has_ties() && !data.has_subsets(), "a tree cannot take ties or subsets");
        let (n, total) = (data.n_items(), data.total_weight());
        require!(n > 0 && total > 0.0, "there are no rankings to fit");
        let (mut wins, mut listed) = (memory::zeros(n, n, "pair counts")?, BTreeMap::new());
        for rows in parallel::ranges(data.len(), parallel::rows_per_task(n * n)) {
            parallel::check()?;
            for row in rows.filter(|&row| data.weight(row) > 0.0) {
                let (mut items, share) =
                    (data.row(row).items.to_vec(), (data.weight(row) / total).max(1e-290));
                for (place, &item) in items.iter().enumerate() {
                    let over: &mut [f64] = &mut wins[item as usize * n..][..n];
                    items[place + 1..].iter().for_each(|&later| over[later as usize] += share);
                }
                items.sort_unstable();
                *listed.entry(items).or_insert(0.0) += share;
            }
        }
        for (items, share) in &listed {
            parallel::check()?;
            for unlisted in (0..n).filter(|&item| items.binary_search(&(item as u32)).is_err()) {
                items.iter().for_each(|&item| wins[item as usize * n + unlisted] += share);
            }
        }
        Ok(Self { n, wins, listed: listed.into_iter().collect() })
    }

    /// The best of all trees over all orders, in O(3ⁿ n).
    pub fn best_tree(&self) -> Result<Tree> {
        let n = self.n;
        require!(n <= 16, "an exact search is limited to 16 items");
        let profiles = self.subset_profiles()?;
        let profile = |set: usize| &profiles[set * (n + 1)..][..set.count_ones() as usize];
        let members = |set: usize| (0..n).filter(move |item| set >> item & 1 == 1);
        let mut over = vec![0.0; n << n];
        for (set, i) in (1..1usize << n).flat_map(|set| (0..n).map(move |i| (set, i))) {
            let first = set.trailing_zeros() as usize;
            over[set * n + i] = over[(set & (set - 1)) * n + i] + self.wins[i * n + first];
        }
        let wins = |set, others: usize| members(set).map(|i| over[others * n + i]).sum::<f64>();
        let mut best = vec![Best::default(); 1 << n];
        for size in 2..=n as u32 {
            let sets: Vec<usize> =
                (0..1 << n).filter(|set: &usize| set.count_ones() == size).collect();
            let join = |&set: &usize| {
                // The first part holds the lowest item, so that each split is met once.
                let (rest, mut scratch) = (set & (set - 1), Vec::new());
                let smaller = |&part: &usize| Some((part - 1) & rest).filter(|&part| part > 0);
                Best::of(std::iter::successors(Some(rest), smaller).map(|b| {
                    let a = set ^ b;
                    let children = [profile(a), profile(b)];
                    let node = node::fit(
                        [wins(b, a), wins(a, b)],
                        profile(set),
                        children,
                        None,
                        &mut scratch,
                    );
                    Best { score: node.score + best[a].score + best[b].score, node, split: a }
                }))
            };
            let tasks = sets.chunks(parallel::rows_per_task(16 << size));
            let found = parallel::map(tasks, |sets| Ok(sets.iter().map(join).collect::<Vec<_>>()))?;
            sets.iter().zip(found.concat()).for_each(|(&set, found)| best[set] = found);
        }
        let size = |set: usize| set.count_ones() as usize;
        let parts = |set: usize| (best[set].node, [best[set].split, set ^ best[set].split]);
        Ok(grow((1 << n) - 1, size, usize::trailing_zeros, parts))
    }

    fn subset_profiles(&self) -> Result<Vec<f64>> {
        let width = self.n + 1;
        let mask = |items: &[u32]| items.iter().map(|&item| 1usize << item).sum::<usize>();
        let masks: Vec<_> =
            self.listed.iter().map(|(items, share)| (mask(items), *share)).collect();
        let mut profiles = memory::zeros(1 << self.n, width, "an exact search of trees")?;
        parallel::fill(
            &mut profiles,
            width * parallel::rows_per_task(masks.len()),
            |start, block| {
                for (set, profile) in (start / width..).zip(block.chunks_mut(width)) {
                    for &(listed, share) in &masks {
                        profile[(set & !listed).count_ones() as usize] += share;
                    }
                    accumulate_profile(profile);
                }
                Ok(())
            },
        )?;
        Ok(profiles)
    }

    /// The best tree whose nodes are intervals of `order`, either child first, and its score. O(n³),
    /// and O(n) more for each split that the `grid` cannot rule out.
    fn best_over(&self, order: &[u32], grid: &Grid) -> Result<(f64, Tree)> {
        let (n, width) = (self.n, self.n + 1);
        let profiles = self.interval_profiles(order)?;
        let profile = |i: usize, j: usize| &profiles[i][(j - i) * (j - i + 1) / 2..][..j - i];
        let win = |a: usize, b: usize| self.wins[order[a] as usize * n + order[b] as usize];
        let (mut best, mut scratch) = (vec![Best::default(); width * width], Vec::new());
        // At `[i][m]`: the inversions, each way, between `i..m` and `m..j`, for the current j.
        let mut between = vec![[0.0; 2]; width * width];
        // An interval shares the curve of the one just before it if their profiles are equal, as
        // they all are for complete rankings. The curves then fit the cache.
        let (mut curves, mut curve_of) = (Vec::<Curve>::new(), vec![0; width * width]);
        memory::ensure((n * width / 2 * size_of::<Curve>()) as f64, "a search of trees")?;
        curves.reserve_exact(n * width / 2);
        let (mut located, mut highs) = (vec![0; width], vec![(0.0, None); width]);
        // As `curve_of`, this holds each interval at `[start][end]` and at `[end][start]`, so that
        // the splits of another read two runs.
        let mut scores = vec![0.0; width * width];
        for j in 1..=n {
            parallel::check()?;
            simd::dispatch(
                #[inline(always)]
                || {
                    for i in 0..j {
                        let curve = if i > 0 && profile(i, j) == profile(i - 1, j - 1) {
                            curve_of[(j - 1) * width + i - 1]
                        } else {
                            curves.push(grid.curve(profile(i, j)));
                            curves.len() - 1
                        };
                        (curve_of[i * width + j], curve_of[j * width + i]) = (curve, curve);
                    }
                    let mut with_last = vec![[0.0; 2]; j];
                    for i in (0..j - 1).rev() {
                        let len = j - i - 1;
                        let [first, second] = [i, j].map(|end| end * width + i + 1);
                        let (wins, whole) =
                            ([win(j - 1, i), win(i, j - 1)], &curves[curve_of[i * width + j]]);
                        let (lasts, sums) =
                            (&mut with_last[i + 1..][..len], &mut between[first..][..len]);
                        let (lefts, rights) =
                            (&curve_of[first..][..len], &curve_of[second..][..len]);
                        let (located, highs) = (&mut located[..len], &mut highs[..len]);
                        let sets = |s: usize| [whole, &curves[lefts[s]], &curves[rights[s]]];
                        let against =
                            |[one, other]: [f64; 2]| if one < other { one } else { other };
                        for s in 0..len {
                            lasts[s] = each(|side| lasts[s][side] + wins[side]);
                            sums[s] = each(|side| sums[s][side] + lasts[s][side]);
                            located[s] = screen::locate(against(sums[s]), sets(s));
                        }
                        let (lefts, rights) = (&scores[first..][..len], &scores[second..][..len]);
                        let (below, mut floor) =
                            (|s: usize| lefts[s] + rights[s], f64::NEG_INFINITY);
                        for s in 0..len {
                            highs[s] = (f64::INFINITY, None);
                            if let Some(([low, high], theta)) =
                                grid.score(against(sums[s]), sets(s), located[s])
                            {
                                floor = greater(low + below(s), floor);
                                highs[s] = (high + below(s), Some(theta));
                            }
                        }
                        let top = Best::of((0..len).filter(|&s| highs[s].0 >= floor).map(|s| {
                            let (split, near) = (i + 1 + s, highs[s].1);
                            let children = [profile(i, split), profile(split, j)];
                            let node =
                                node::fit(sums[s], profile(i, j), children, near, &mut scratch);
                            Best { score: node.score + below(s), node, split }
                        }));
                        best[i * width + j] = top;
                        (scores[i * width + j], scores[j * width + i]) = (top.score, top.score);
                    }
                },
            );
        }
        let parts = |(i, j): (usize, usize)| {
            let Best { node, split, .. } = best[i * width + j];
            (node, [(i, split), (split, j)])
        };
        Ok((best[n].score, grow((0, n), |(i, j)| j - i, |(i, _)| order[i], parts)))
    }

    /// For each start, the profiles of its intervals of length 0, 1, 2, …, end to end.
    fn interval_profiles(&self, order: &[u32]) -> Result<Vec<Vec<f64>>> {
        let (n, places) = (self.n, permutation::places(order, self.n)?);
        let start = |len: usize| len * (len + 1) / 2;
        let mut profiles: Vec<Vec<f64>> = (0..n).map(|i| vec![0.0; start(n - i + 1)]).collect();
        let mut is_unlisted = vec![true; n];
        for sets in self.listed.chunks(parallel::rows_per_task(n * n)) {
            parallel::check()?;
            for (items, share) in sets {
                is_unlisted.fill(true);
                items.iter().for_each(|&item| is_unlisted[places[item as usize] as usize] = false);
                for (i, profiles) in profiles.iter_mut().enumerate() {
                    let mut left_out = 0;
                    for (len, &unlisted) in (1..).zip(&is_unlisted[i..]) {
                        left_out += usize::from(unlisted);
                        profiles[start(len) + left_out] += share;
                    }
                }
            }
        }
        for (i, profiles) in profiles.iter_mut().enumerate() {
            (1..=n - i).for_each(|len| accumulate_profile(&mut profiles[start(len)..][..len]));
        }
        Ok(profiles)
    }

    /// Improves on `start` until about 4n orders in a row bring nothing, or `budget` steps are
    /// spent. Returns the tree, and whether it was the former.
    pub fn search(&self, start: &[u32], budget: f64, seed: u64) -> Result<(Tree, bool)> {
        let n = self.n as f64;
        let grid = Grid::new(self.n);
        let cost = 40.0 * n.powi(3) + n.powi(4) / 5.0 + self.listed.len() as f64 * n * n / 2.0;
        let ((mut score, mut tree), mut failures) = (self.best_over(start, &grid)?, 0);
        for round in 0..(budget / cost) as usize / ROUND {
            let attempt = |index| {
                let mut rng = random::stream(seed, round * ROUND + index);
                self.best_over(&neighbour(&tree, &mut rng), &grid)
            };
            failures += ROUND;
            for found in parallel::map(0..ROUND, attempt)? {
                if is_better(found.0, score) {
                    ((score, tree), failures) = (found, 0);
                }
            }
            if failures >= 4 * self.n {
                return Ok((tree, true));
            }
        }
        Ok((tree, false))
    }
}

/// Reads a tree off a table of best splits.
fn grow<S: Copy>(
    root: S,
    size: impl Fn(S) -> usize,
    leaf: impl Fn(S) -> u32,
    parts: impl Fn(S) -> (Node, [S; 2]),
) -> Tree {
    let (mut tree, mut waiting) = (Tree::default(), vec![root]);
    while let Some(set) = waiting.pop() {
        if size(set) == 1 {
            tree.consensus.push(leaf(set));
            continue;
        }
        let (node, [a, b]) = parts(set);
        let (left, right) = if node.is_swapped { (b, a) } else { (a, b) };
        tree.left_sizes.push(size(left) as u32);
        tree.thetas.push(node.theta);
        waiting.extend([right, left]);
    }
    tree
}

/// Lays out the tree with some children swapped, which keeps it within reach and brings new
/// intervals with it, and then half the time moves one item.
fn neighbour(tree: &Tree, rng: &mut Generator) -> Vec<u32> {
    let (n, rate) = (tree.consensus.len(), rng.random::<f64>() / 2.0);
    let (mut order, mut waiting) = (Vec::new(), vec![(0, 0, n)]);
    while let Some((node, first, size)) = waiting.pop() {
        if size == 1 {
            order.push(tree.consensus[first]);
            continue;
        }
        let left = tree.left_sizes[node] as usize;
        let (a, b) = ((node + 1, first, left), (node + left, first + left, size - left));
        waiting.extend(if rng.random_bool(rate) { [a, b] } else { [b, a] });
    }
    if rng.random() {
        let item = order.remove(rng.random_range(0..n));
        order.insert(rng.random_range(0..n), item);
    }
    order
}
