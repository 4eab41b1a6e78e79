//! Distances from short top-k lists, by comparing ranks: O(k²) each, many columns at once.
//!
//! Let `r[i]` count the items that a column's ranking puts strictly before item i. Summed over the
//! items that a row lists, that counts every pair that the two order oppositely, and beside those
//! only pairs of listed items that the column orders as the row does, or that the row ties.

use super::{Cell, Line};
use crate::error::Result;
use crate::rankings::{Rankings, Unlisted};
use crate::{memory, parallel};

/// Rankings stored side by side, one in each vector lane.
const LANES: usize = 32;
type Lanes = [i16; LANES];

/// About how many vector operations the matrix takes, if this method can make it.
pub fn cost(a: &Rankings, b: &Rankings, p: f64) -> Option<f64> {
    let (n, k) = (a.n_items() as f64, a.length_range().1 as f64);
    let columns = b.len().next_multiple_of(LANES) as f64;
    let fits = n <= f64::from(i16::MAX) && k * n <= f64::from(u16::MAX) && n * columns < 5e8;
    (fits && p == 0.0 && a.unlisted() == Unlisted::Below)
        .then(|| columns * (n + a.len() as f64 * k * (k + 3.0) / 14.0))
}

pub struct Table<'a> {
    a: &'a Rankings,
    columns: usize,
    /// For each tile of `LANES` columns, `r` of each item.
    tiles: Vec<Lanes>,
}

impl<'a> Table<'a> {
    pub fn new(a: &'a Rankings, b: &Rankings) -> Result<Self> {
        let n = a.n_items().max(1);
        let mut tiles = memory::zeros(b.len().div_ceil(LANES), n, "the encoded rankings")?;
        parallel::fill(
            &mut tiles,
            n * parallel::rows_per_task(n * LANES),
            |start, block: &mut [Lanes]| {
                for (tile, ranks) in (start / n..).zip(block.chunks_mut(n)) {
                    for (lane, row) in
                        (tile * LANES..b.len()).take(LANES).map(|row| b.row(row)).enumerate()
                    {
                        ranks.iter_mut().for_each(|rank| rank[lane] = row.items.len() as i16);
                        (0..row.items.len()).for_each(|at| {
                            ranks[row.items[at] as usize][lane] = row.rank(at) as i16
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
            |row, tile| {
                let (row, ranks) = (self.a.row(row), &self.tiles[tile * n..][..n]);
                // Sums may wrap on the way; the result is below 2¹⁶.
                let mut sums = [0_i16; LANES];
                for (place, &item) in row.items.iter().enumerate() {
                    let ours = ranks[item as usize];
                    let (ahead, tied) = row.items[..place].split_at(row.rank(place));
                    sums = add(sums, ours, ours, |ours, _| ours);
                    for &other in ahead {
                        sums = add(sums, ours, ranks[other as usize], |ours, theirs| {
                            -i16::from(theirs < ours)
                        });
                    }
                    for &other in tied {
                        sums = add(sums, ours, ranks[other as usize], |ours, theirs| {
                            -i16::from(theirs != ours)
                        });
                    }
                }
                let mut values = [T::zeroed(); LANES];
                for lane in 0..LANES {
                    values[lane] = T::from_count(u32::from(sums[lane] as u16));
                }
                values
            },
        )
    }
}

/// Taking and returning whole arrays keeps them in registers.
#[inline(always)]
fn add(mut sums: Lanes, ours: Lanes, theirs: Lanes, term: impl Fn(i16, i16) -> i16) -> Lanes {
    for lane in 0..LANES {
        sums[lane] = sums[lane].wrapping_add(term(ours[lane], theirs[lane]));
    }
    sums
}
