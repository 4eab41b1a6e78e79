//! Distances from short top-k lists, by comparing ranks: O(k²) each, many columns at once.
//!
//! Let `r[i]` count the items that a column's ranking puts strictly before item i. Summed over the
//! items that a row lists, that counts every pair that the two order oppositely, and beside those
//! only pairs of listed items that the column orders as the row does, or that the row ties.

use super::{Aligned, Cell, Line};
use crate::rankings::{Rankings, Unlisted};
use crate::runtime::error::Result;
use crate::runtime::{memory, parallel};

/// Rankings stored side by side, one in each byte of two vectors.
const LANES: usize = 2 * VECTOR;
const VECTOR: usize = 32;
type Lanes = [[i8; VECTOR]; 2];

/// About how many vector operations the matrix takes, if this method can make it.
pub fn cost(a: &Rankings, b: &Rankings, p: f64) -> Option<f64> {
    let (n, k) = (a.n_items() as f64, a.length_range().1 as f64);
    let columns = b.len().next_multiple_of(LANES) as f64;
    let fits = a.length_range().1.max(b.length_range().1) <= i8::MAX as usize && n * columns < 1e9;
    (fits && p == 0.0 && a.unlisted() == Unlisted::Below)
        .then(|| columns * (n + a.len() as f64 * k * (k + 5.0) / 24.0))
}

pub struct Table<'a> {
    a: &'a Rankings,
    columns: usize,
    /// For each tile of `LANES` columns, `r` of each item.
    tiles: Vec<Aligned<Lanes>>,
}

impl<'a> Table<'a> {
    pub fn new(a: &'a Rankings, b: &Rankings) -> Result<Self> {
        let n = a.n_items().max(1);
        let mut tiles = memory::zeros(b.len().div_ceil(LANES), n, "the encoded rankings")?;
        parallel::fill(
            &mut tiles,
            n * parallel::rows_per_task(n * LANES),
            |start, block: &mut [Aligned<Lanes>]| {
                for (tile, ranks) in (start / n..).zip(block.chunks_mut(n)) {
                    for (lane, row) in
                        (tile * LANES..b.len()).take(LANES).map(|row| b.row(row)).enumerate()
                    {
                        ranks.iter_mut().for_each(|rank| {
                            rank.0.as_flattened_mut()[lane] = row.items.len() as i8
                        });
                        (0..row.items.len()).for_each(|at| {
                            ranks[row.items[at] as usize].0.as_flattened_mut()[lane] =
                                row.rank(at) as i8
                        });
                    }
                }
                Ok(())
            },
        )?;
        Ok(Self { a, columns: b.len(), tiles })
    }

    pub(super) fn write<T: Cell>(&self, lines: &mut [Line<T>]) -> Result<()> {
        let n = self.a.n_items().max(1);
        super::write_tiles(
            lines,
            self.columns,
            n * size_of::<Lanes>(),
            #[inline(always)]
            |row, tile, values: &mut [T; LANES]| {
                let (row, ranks) = (self.a.row(row), &self.tiles[tile * n..][..n]);
                let mut sums = [0_i16; LANES];
                for (place, &item) in row.items.iter().enumerate() {
                    let ours = ranks[item as usize].0;
                    let (ahead, tied) = row.items[..place].split_at(row.rank(place));
                    let mut share = ours;
                    for &other in ahead {
                        share = count_off(share, ours, ranks[other as usize].0, |ours, theirs| {
                            theirs < ours
                        });
                    }
                    for &other in tied {
                        share = count_off(share, ours, ranks[other as usize].0, |ours, theirs| {
                            theirs != ours
                        });
                    }
                    sums.iter_mut()
                        .zip(share.as_flattened())
                        .for_each(|(sum, &share)| *sum += i16::from(share));
                }
                values
                    .iter_mut()
                    .zip(&sums)
                    .for_each(|(value, &sum)| *value = T::from_count(sum as u32));
            },
        )
    }
}

/// Takes one off each lane of `share` where `holds`. Whole vectors by value stay in registers.
#[inline(always)]
fn count_off(share: Lanes, ours: Lanes, theirs: Lanes, holds: impl Fn(i8, i8) -> bool) -> Lanes {
    let [mut low, mut high] = share;
    for lane in 0..VECTOR {
        low[lane] -= i8::from(holds(ours[0][lane], theirs[0][lane]));
    }
    for lane in 0..VECTOR {
        high[lane] -= i8::from(holds(ours[1][lane], theirs[1][lane]));
    }
    [low, high]
}
