//! Distances from one bit for each pair of items: 64 pairs a population count.
//!
//! Every count has the form `popcount(x & y' | y & x')` for two bit planes x, y of one ranking and
//! the same planes x', y' of the other.

use super::{Cell, Line};
use crate::error::Result;
use crate::rankings::{Rankings, Unlisted};
use crate::{memory, parallel};

/// Rankings stored side by side, one in each vector lane.
const LANES: usize = 32;

/// About how many vector operations the matrix takes, unless encoding all pairs is out of reach.
pub fn cost(a: &Rankings, b: &Rankings) -> Option<f64> {
    let pairs = (a.n_items() as f64).powi(2) / 2.0;
    let encoding = (a.len() + b.len() + 2 * LANES) as f64 * pairs;
    let counting = a.len() as f64 * (b.len() + LANES) as f64 * (pairs / 64.0).ceil() * 2.5;
    (pairs < 1e7 && encoding < 4e9).then_some(4.0 * encoding + counting)
}

/// Planes x and y of `LANES` rankings, at one word.
type Word = [[u64; LANES]; 2];

/// For each tile of `LANES` rankings, `words` words.
struct PlanePair {
    words: usize,
    rows: Vec<Word>,
    columns: Vec<Word>,
}

impl PlanePair {
    /// `encode(each item's rank, push)` pushes the `bits` bits of both planes of a ranking.
    fn new(
        a: &Rankings,
        b: &Rankings,
        bits: usize,
        encode: impl Fn(&[u32], &mut BitWriter) + Sync,
    ) -> Result<Self> {
        let words = bits.div_ceil(64).max(1);
        let of = |data: &Rankings| -> Result<Vec<Word>> {
            let mut tiles =
                memory::zeros(data.len().div_ceil(LANES), words, "the encoded rankings")?;
            parallel::fill(
                &mut tiles,
                words * (64 / words).max(1),
                |start, block: &mut [Word]| {
                    let mut ranks = vec![UNLISTED; data.n_items()];
                    for (tile, words) in (start / words..).zip(block.chunks_mut(words)) {
                        for (lane, row) in (tile * LANES..data.len()).take(LANES).enumerate() {
                            let row = data.row(row);
                            ranks.fill(UNLISTED);
                            (0..row.items.len())
                                .for_each(|at| ranks[row.items[at] as usize] = row.rank(at) as u32);
                            encode(&ranks, &mut BitWriter { words, lane, bit: 0 });
                            parallel::check()?;
                        }
                    }
                    Ok(())
                },
            )?;
            Ok(tiles)
        };
        Ok(Self { words, rows: of(a)?, columns: of(b)? })
    }

    /// The count for one row against each lane of a tile of columns. When y is the complement of x
    /// (`OPPOSITE`), one exclusive-or does it.
    #[inline(always)]
    fn count<const OPPOSITE: bool>(&self, row: usize, tile: usize) -> [u32; LANES] {
        let ours = &self.rows[row / LANES * self.words..][..self.words];
        let mut counts = [0_u64; LANES];
        for (ours, theirs) in ours.iter().zip(&self.columns[tile * self.words..][..self.words]) {
            let (x, y) = (ours[0][row % LANES], ours[1][row % LANES]);
            for (lane, count) in counts.iter_mut().enumerate() {
                let bits = if OPPOSITE {
                    x ^ theirs[0][lane]
                } else {
                    x & theirs[1][lane] | y & theirs[0][lane]
                };
                *count += u64::from(bits.count_ones());
            }
        }
        let mut narrow = [0; LANES];
        (0..LANES).for_each(|lane| narrow[lane] = counts[lane] as u32);
        narrow
    }
}

const UNLISTED: u32 = u32::MAX;

struct BitWriter<'a> {
    words: &'a mut [Word],
    lane: usize,
    bit: usize,
}

impl BitWriter<'_> {
    #[inline(always)]
    fn push(&mut self, x: bool, y: bool) {
        let word = &mut self.words[self.bit / 64];
        word[0][self.lane] |= u64::from(x) << (self.bit % 64);
        word[1][self.lane] |= u64::from(y) << (self.bit % 64);
        self.bit += 1;
    }

    /// Pushes `bits(rank of i, rank of j)` for each pair, or zeros if the ranking is silent on it.
    #[inline(always)]
    fn push_pairs(
        &mut self,
        ranks: &[u32],
        unlisted: Unlisted,
        bits: impl Fn(u32, u32) -> (bool, bool),
    ) {
        for (at, &i) in ranks.iter().enumerate() {
            for &j in &ranks[..at] {
                let (known, (x, y)) =
                    (unlisted == Unlisted::Below || i.max(j) != UNLISTED, bits(i, j));
                self.push(known & x, known & y);
            }
        }
    }
}

pub struct Planes<'a> {
    a: &'a Rankings,
    b: &'a Rankings,
    p: f64,
    is_total: bool,
    /// "i before j" and "j before i".
    orders: PlanePair,
    /// Only if p > 0: "tied" and "ordered"; and "listed" twice, a bit an item.
    penalty: Option<(PlanePair, PlanePair)>,
}

impl<'a> Planes<'a> {
    pub fn new(a: &'a Rankings, b: &'a Rankings, p: f64) -> Result<Self> {
        let (n, unlisted) = (a.n_items(), a.unlisted());
        let pairs = n * n.saturating_sub(1) / 2;
        let is_total = [a, b].iter().all(|data| !data.has_ties() && data.length_range().0 == n);
        let orders = PlanePair::new(a, b, pairs, |ranks, out| {
            out.push_pairs(ranks, unlisted, |i, j| (i < j, j < i))
        })?;
        let mut penalty = None;
        if p > 0.0 && !is_total {
            let ties = PlanePair::new(a, b, pairs, |ranks, out| {
                out.push_pairs(ranks, unlisted, |i, j| (i == j, i != j))
            })?;
            let listed = PlanePair::new(a, b, n, |ranks, out| {
                ranks.iter().for_each(|&rank| out.push(rank != UNLISTED, rank != UNLISTED));
            })?;
            penalty = Some((ties, listed));
        }
        Ok(Self { a, b, p, is_total, orders, penalty })
    }

    pub(super) fn write<T: Cell>(&self, lines: &mut [Line<T>]) -> Result<()> {
        super::write_tiles(
            lines,
            self.b.len(),
            self.orders.words * size_of::<Word>(),
            #[inline(always)]
            |row, tile| self.tile(row, tile),
        )
    }

    #[inline(always)]
    fn tile<T: Cell>(&self, row: usize, tile: usize) -> [T; LANES] {
        let opposed = if self.is_total {
            self.orders.count::<true>(row, tile)
        } else {
            self.orders.count::<false>(row, tile)
        };
        let mut values = [T::zeroed(); LANES];
        let Some((ties, listed)) = &self.penalty else {
            (0..LANES).for_each(|lane| values[lane] = T::from_count(opposed[lane]));
            return values;
        };
        let (half_tied, shared) =
            (ties.count::<false>(row, tile), listed.count::<false>(row, tile));
        for (lane, column) in (tile * LANES..self.b.len()).take(LANES).enumerate() {
            let mut half_tied = half_tied[lane] as usize;
            if self.a.unlisted() == Unlisted::Below {
                // Not charged: an item that only one lists, paired with an item that neither lists.
                let shared = shared[lane] as usize;
                let either = self.a.row(row).items.len() + self.b.row(column).items.len() - shared;
                half_tied -= (either - shared) * (self.a.n_items() - either);
            }
            values[lane] = T::from_distance(f64::from(opposed[lane]) + self.p * half_tied as f64);
        }
        values
    }
}
