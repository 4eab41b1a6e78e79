//! Each ranking's total distance to all the rankings, in time linear in their number.
//!
//! Divided by the weight of the others, this is δ of Collas & Irurozki (2021, Eq. 5).

use crate::numeric::lanes::each;
use crate::rankings::pairs::PairCounts;
use crate::rankings::{Rankings, Unlisted};
use crate::runtime::error::{Result, require};
use crate::runtime::{parallel, simd};

/// `Σ N[j][i]` over the pairs (i before j) that each row orders: O(k²) a row.
///
/// Under `Below` a listed item precedes everything but the items listed no later than itself, so its
/// share is its column's sum less those.
pub fn total_distances(data: &Rankings, pairs: &PairCounts) -> Result<Vec<f64>> {
    let n = data.n_items();
    require!(
        (n, data.unlisted()) == (pairs.n_items(), pairs.unlisted()),
        "the pair counts are of other data"
    );
    if n <= 512 && 2 * data.flat_items().len() > n * data.len() {
        return by_item(data, &pairs.to_dense()?);
    }
    let all_named: f64 = pairs.named().iter().sum();
    let column_sum = |i: usize| {
        let mut sum = all_named - pairs.named()[i];
        pairs.for_each_partner(i, |_, ahead, _| sum -= ahead);
        sum
    };
    let columns: Vec<f64> = (0..n).map(column_sum).collect();
    if n <= 2048 && n * n <= 4096 + 4 * data.flat_items().len() && !data.has_ties() {
        return by_table(data, pairs, &columns);
    }
    data.map_blocks(|rows, output: &mut [f64]| {
        for (row, total) in rows.map(|row| data.row(row)).zip(output) {
            let against = |i: u32, others: &[u32]| {
                others.iter().map(|&j| pairs.before(j as usize, i as usize)).sum::<f64>()
            };
            for group in row.groups() {
                for (place, &i) in group.clone().zip(&row.items[group.clone()]) {
                    parallel::check_every(256, place)?;
                    *total += match data.unlisted() {
                        Unlisted::Below => {
                            columns[i as usize] - against(i, &row.items[..group.end])
                        }
                        Unlisted::Unseen => against(i, &row.items[group.end..]),
                    };
                }
            }
            *total = total.max(0.0);
        }
        Ok(())
    })
}

/// The same sums for lists that hold most of the items: every pair, for several rows side by side.
fn by_item(data: &Rankings, counts: &[f64]) -> Result<Vec<f64>> {
    const ROWS: usize = 32;
    let n = data.n_items();
    let unlisted = if data.unlisted() == Unlisted::Below { f64::INFINITY } else { f64::NAN };
    data.map_blocks(|rows, output: &mut [f64]| {
        let mut ranks = vec![[unlisted; ROWS]; n];
        for (first, totals) in rows.step_by(ROWS).zip(output.chunks_mut(ROWS)) {
            ranks.fill([unlisted; ROWS]);
            for (lane, row) in (first..first + totals.len()).map(|row| data.row(row)).enumerate() {
                for (place, &item) in row.items.iter().enumerate() {
                    ranks[item as usize][lane] = row.rank(place) as f64;
                }
            }
            let sums = simd::dispatch(
                #[inline(always)]
                || {
                    let mut sums = [0.0; ROWS];
                    for (own, counts) in ranks.iter().zip(counts.chunks(n)) {
                        for (other, &count) in ranks.iter().zip(counts) {
                            sums = each(|l| sums[l] + if other[l] < own[l] { count } else { 0.0 });
                        }
                    }
                    sums
                },
            );
            totals.copy_from_slice(&sums[..totals.len()]);
        }
        Ok(())
    })
}

/// The same sums for untied lists, from one table that is laid out for them.
fn by_table(data: &Rankings, pairs: &PairCounts, columns: &[f64]) -> Result<Vec<f64>> {
    let (n, below) = (columns.len(), data.unlisted() == Unlisted::Below);
    // Cell (i, j) is what listing j before i adds, and cell (i, i) what listing i adds.
    let cell = |i: usize, j: usize| match below {
        true if i == j => columns[i],
        true => -pairs.before(j, i),
        false => pairs.before(i, j),
    };
    let table: Vec<f64> = (0..n * n).map(|at| cell(at / n, at % n)).collect();
    data.map_blocks(|rows, output: &mut [f64]| {
        for (row, total) in rows.zip(output) {
            let items = data.row(row).items;
            for (place, &item) in items.iter().enumerate() {
                let cells = &table[item as usize * n..][..n];
                // Two sums, since each addition must wait for the one before.
                let (twos, rest) = items[..=place].as_chunks::<2>();
                let (mut even, mut odd) = (rest.first().map_or(0.0, |&j| cells[j as usize]), 0.0);
                for &[a, b] in twos {
                    even += cells[a as usize];
                    odd += cells[b as usize];
                }
                *total += even + odd;
            }
            *total = total.max(0.0);
            if items.len() > 256 {
                parallel::check()?;
            }
        }
        Ok(())
    })
}
