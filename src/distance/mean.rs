//! Each ranking's total distance to all the rankings, in time linear in their number.
//!
//! Divided by the weight of the others, this is δ of Collas & Irurozki (2021, Eq. 5).

use crate::error::{Result, require};
use crate::parallel;
use crate::rankings::pairs::PairCounts;
use crate::rankings::{Rankings, Unlisted};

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
    let all_named: f64 = pairs.named().iter().sum();
    let column_sum = |i: usize| {
        let mut sum = all_named - pairs.named()[i];
        pairs.for_each_partner(i, |_, ahead, _| sum -= ahead);
        sum
    };
    let columns: Vec<f64> = (0..n).map(column_sum).collect();
    if n <= 64 && !data.has_ties() {
        return untied_few_items(data, pairs, &columns);
    }
    data.map_blocks(|rows, output: &mut [f64]| {
        for (row, total) in rows.map(|row| data.row(row)).zip(output) {
            let against = |i: u32, others: &[u32]| {
                others.iter().map(|&j| pairs.before(j as usize, i as usize)).sum::<f64>()
            };
            for group in row.groups() {
                for &i in &row.items[group.clone()] {
                    *total += match data.unlisted() {
                        Unlisted::Below => {
                            columns[i as usize] - against(i, &row.items[..group.end])
                        }
                        Unlisted::Unseen => against(i, &row.items[group.end..]),
                    };
                }
                if group.end % 256 == 0 {
                    parallel::check()?;
                }
            }
            *total = total.max(0.0);
        }
        Ok(())
    })
}

/// The same sums from a table of fixed size, which needs no bounds checks.
fn untied_few_items(data: &Rankings, pairs: &PairCounts, columns: &[f64]) -> Result<Vec<f64>> {
    let below = data.unlisted() == Unlisted::Below;
    // `table[i][j]` is what listing j before i adds, and `table[i][i]` what listing i adds.
    let mut table = vec![[0.0; 64]; 64];
    for (i, &column) in columns.iter().enumerate() {
        for (j, cell) in table[i][..columns.len()].iter_mut().enumerate() {
            *cell = if below { -pairs.before(j, i) } else { pairs.before(i, j) };
        }
        table[i][i] = if below { column } else { 0.0 };
    }
    let table: &[[f64; 64]; 64] = table.as_slice().try_into().expect("it has 64 rows");
    data.map_blocks(|rows, output| {
        for (row, total) in rows.zip(output) {
            let items = data.row(row).items;
            let share = |place: usize| {
                let cells = &table[items[place] as usize % 64];
                items[..=place].iter().map(|&j| cells[j as usize % 64]).sum::<f64>()
            };
            *total = (0..items.len()).map(share).fold(0.0, |sum, share| sum + share).max(0.0);
        }
        Ok(())
    })
}
