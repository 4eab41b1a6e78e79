//! Sums over rows of a term for every two items. A list that holds many of the items is laid out by
//! item, so that the sum reads whole vectors, where its own pairs would be scattered over a table.

use super::lanes::each;

/// Columns summed together, in registers.
const TILE: usize = 16;
/// Rows that wait for one pass over the table. They stay in a level-1 cache.
const ROWS: usize = 16;

#[derive(Default)]
pub struct Waiting {
    /// For each row, a value for each item, padded to whole tiles.
    values: Vec<f64>,
    weights: Vec<f64>,
}

impl Waiting {
    /// Adds a row in which each of `n` items has the value `absent`, and returns it to be filled.
    #[inline(always)]
    pub fn push(&mut self, n: usize, weight: f64, absent: f64) -> &mut [f64] {
        let start = self.values.len();
        self.values.resize(start + n.next_multiple_of(TILE), absent);
        self.weights.push(weight);
        &mut self.values[start..]
    }

    pub fn is_full(&self) -> bool {
        self.weights.len() == ROWS
    }

    /// Empties the rows into the `n × n` table, adding `term(weight, i's value, j's value)` at
    /// `[i][j]` for each j below `columns(i)`.
    #[inline(always)]
    pub fn add_to(
        &mut self,
        table: &mut [f64],
        n: usize,
        columns: impl Fn(usize) -> usize,
        term: impl Fn(f64, f64, f64) -> f64,
    ) {
        let (tiles, width) = (self.values.as_chunks::<TILE>().0, n.div_ceil(TILE));
        for (i, line) in table.chunks_mut(n).take(n).enumerate() {
            for (tile, cells) in line[..columns(i)].chunks_mut(TILE).enumerate() {
                let mut sums = [0.0; TILE];
                for (row, &weight) in self.weights.iter().enumerate() {
                    let own = self.values[row * width * TILE + i];
                    let others = &tiles[row * width + tile];
                    sums = each(|lane| sums[lane] + term(weight, own, others[lane]));
                }
                cells.iter_mut().zip(sums).for_each(|(cell, sum)| *cell += sum);
            }
        }
        self.values.clear();
        self.weights.clear();
    }
}
