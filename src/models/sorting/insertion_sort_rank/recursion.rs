//! The probability of a list, summed over the orders in which the items can arrive.
//!
//! A state is the set of items inserted so far. Of the order among a top-k list's unlisted items,
//! only their *leader* matters: a listed item that goes last among the listed must beat it, and an
//! unlisted one, having lost to all the listed, either takes its place or falls somewhere behind it.
//! So a state also names the leader, and the (n − k)! completions are never visited.

use bytemuck::Zeroable;

use crate::numeric::bits::Bits;
use crate::runtime::error::Result;
use crate::runtime::{memory, parallel, simd};

/// Lists that go through the recursion side by side, one in each vector lane.
pub const LANES: usize = 8;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f64; LANES]);

// SAFETY: floats are valid when all zeros.
unsafe impl Zeroable for Lanes {}

const ONES: Lanes = Lanes([1.0; LANES]);

impl Lanes {
    #[inline(always)]
    fn times(mut self, other: Self) -> Self {
        for lane in 0..LANES {
            self.0[lane] *= other.0[lane];
        }
        self
    }

    #[inline(always)]
    fn add(&mut self, other: Self) {
        for lane in 0..LANES {
            self.0[lane] += other.0[lane];
        }
    }
}

pub fn factorial(n: usize) -> f64 {
    (2..=n).map(|factor| factor as f64).product()
}

/// About how many steps one top-`k` list takes.
pub fn steps(n: usize, k: usize) -> usize {
    let unlisted = n - k;
    (if unlisted < 2 { n } else { unlisted * (k / 2 + unlisted) }) << n >> 1
}

/// Takes top-k lists one at a time, and writes each one's probability to a chosen slot of `output`.
///
/// Items go by their places in the list, and the unlisted ones by the places from k on.
pub struct Recursion<'a> {
    n: usize,
    k: usize,
    p: f64,
    output: &'a mut [f64],
    slots: Vec<usize>,
    /// At `[a][b]`: the chance that a comparison puts a first. Column n is 1, for an item with none
    /// below it.
    wins: Vec<Lanes>,
    /// For each set of listed items, the chance that its last loses to all the others; then, in a
    /// row for each unlisted item, the chance that this loses to the whole set.
    losses: Vec<Lanes>,
    /// For each state: the sum, over the orders of inserting its set, of the chance of reaching it.
    /// The states with the same unlisted items and leader form a block, indexed by the listed ones.
    totals: Vec<Lanes>,
    /// For each set of unlisted items, where its blocks start: one for each leader, in order.
    starts: Vec<usize>,
}

impl<'a> Recursion<'a> {
    pub fn new(n: usize, k: usize, p: f64, output: &'a mut [f64]) -> Result<Self> {
        let k = if k + 1 == n { n } else { k };
        let mut starts = vec![0];
        for unlisted in 0..1_usize << (n - k) {
            starts.push(starts[unlisted] + ((unlisted.count_ones().max(1) as usize) << k));
        }
        let what = "the recursion of insertion sort";
        let totals = memory::zeros(starts[1 << (n - k)], 1, what)?;
        let (wins, losses) = (vec![ONES; n * (n + 1)], memory::zeros(n - k + 1, 1 << k, what)?);
        Ok(Self { n, k, p, output, slots: Vec::new(), wins, losses, totals, starts })
    }

    /// `ordering` holds the consensus places of the listed items, and then of the others.
    pub fn push(&mut self, ordering: &[u32], slot: usize) -> Result<()> {
        let (lane, chances) = (self.slots.len(), [1.0 - self.p, self.p]);
        for (a, row) in self.wins.chunks_mut(self.n + 1).enumerate() {
            for b in (a + 1).min(self.k)..self.n {
                row[b].0[lane] = chances[usize::from(ordering[a] < ordering[b])];
            }
        }
        self.slots.push(slot);
        if self.slots.len() == LANES { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.slots.is_empty() {
            return Ok(());
        }
        let total = simd::dispatch(
            #[inline(always)]
            || self.recurse(),
        );
        let orders = factorial(self.n);
        for (slot, total) in self.slots.drain(..).zip(total.0) {
            self.output[slot] = total / orders;
        }
        if self.n > 6 { parallel::check() } else { Ok(()) }
    }

    #[inline(always)]
    fn recurse(&mut self) -> Lanes {
        let (n, k, block) = (self.n, self.k, 1 << self.k);
        self.tabulate_losses();
        self.totals[0] = ONES;
        self.insert_listed(0, n);
        let everyone = (1_usize << (n - k)) - 1;
        for unlisted in 1..=everyone {
            for (index, leader) in unlisted.members().enumerate() {
                let start = self.starts[unlisted] + index * block;
                self.insert_unlisted(start, unlisted, leader);
                self.insert_listed(start, k + leader);
            }
        }
        let mut total = Lanes::zeroed();
        let last_blocks = self.totals[self.starts[everyone]..].chunks(block);
        last_blocks.for_each(|states| total.add(states[block - 1]));
        total
    }

    #[inline(always)]
    fn tabulate_losses(&mut self) {
        let (n, k) = (self.n, self.k);
        for (row, losses) in self.losses.chunks_mut(1 << k).enumerate() {
            losses[0] = ONES;
            for set in 1..1_usize << k {
                let first = set.trailing_zeros() as usize;
                let loser = if row == 0 { set.ilog2() as usize } else { k + row - 1 };
                let win = if first < loser { self.wins[first * (n + 1) + loser] } else { ONES };
                losses[set] = losses[set & (set - 1)].times(win);
            }
        }
    }

    /// Sets a block to the ways in which an unlisted item came last.
    #[inline(always)]
    fn insert_unlisted(&mut self, start: usize, unlisted: usize, leader: usize) {
        let (k, block) = (self.k, 1 << self.k);
        let (earlier, states) = self.totals.split_at_mut(start);
        let states = &mut states[..block];
        let losses = |item: usize| &self.losses[(item + 1) << k..][..block];
        let led_by = |set: usize, leader: usize| {
            let index = (set & ((1 << leader) - 1)).count_ones() as usize;
            &earlier[self.starts[set] + index * block..][..block]
        };
        let others = unlisted ^ 1 << leader;
        if others == 0 {
            (0..block).for_each(|set| states[set] = earlier[set].times(losses(leader)[set]));
            return;
        }
        states.fill(Lanes::zeroed());
        for other in others.members() {
            // Either the other item came last and lost to the leader, or it led until now.
            let (kept, ousted) = (led_by(unlisted ^ 1 << other, leader), led_by(others, other));
            let (other_losses, leader_losses) = (losses(other), losses(leader));
            let win = self.wins[(k + leader) * (self.n + 1) + k + other];
            for set in 0..block {
                let mut ways = kept[set].times(other_losses[set]);
                ways.add(ousted[set].times(leader_losses[set]));
                states[set].add(ways.times(win));
            }
        }
    }

    /// Adds to a block the ways in which a listed item came last: it lost to those above it, and
    /// beat the next below, which for the lowest is `floor`. The first block has no other ways.
    #[inline(always)]
    fn insert_listed(&mut self, start: usize, floor: usize) {
        let states = &mut self.totals[start..][..1 << self.k];
        for set in 1..states.len() {
            let mut total = if start > 0 { states[set] } else { Lanes::zeroed() };
            let (mut below, mut new) = (set, set.trailing_zeros() as usize);
            while below != 0 {
                below &= below - 1;
                let next = (below | 1 << floor).trailing_zeros() as usize;
                let stop = self.wins[new * (self.n + 1) + next];
                total.add(states[set ^ 1 << new].times(self.losses[set ^ below].times(stop)));
                new = next;
            }
            states[set] = total;
        }
    }
}
