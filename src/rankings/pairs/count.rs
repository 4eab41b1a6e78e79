//! Counting the pairs inside lists.

use std::ops::Range;

use super::{Entry, Inside, WHAT};
use crate::numeric::pairwise::Waiting;
use crate::rankings::{Rankings, Row, Unlisted};
use crate::runtime::error::Result;
use crate::runtime::tables::{self, Cuts};
use crate::runtime::{memory, parallel, simd};

/// The places whose items `inside` counts as ahead of the members of `group` (under `Below`, the
/// members themselves too).
#[inline(always)]
fn counted_ahead(group: &Range<usize>, unlisted: Unlisted) -> Range<usize> {
    0..if unlisted == Unlisted::Below { group.end } else { group.start }
}

pub(super) fn count_dense(data: &Rankings, pairs: f64) -> Result<(Vec<f64>, Inside)> {
    let n = data.n_items();
    // Each task has a table of its own, so there are only as many as the work repays.
    let tasks = (pairs / (4.0 * (n as f64).powi(2)).max(4e5))
        .clamp(1.0, 64.0)
        .min(1e8 / (n as f64).powi(2))
        .max(1.0);
    let per_task = data.len().div_ceil(tasks as usize);
    let cuts = Cuts { rows: data.len(), per_task, per_block: data.rows_per_task() };
    let is_plain = data.weights().is_none() && !data.has_ties() && data.len() >= 64;
    let is_long = n <= 256 && data.len() >= 8 && 5 * data.flat_items().len() >= 2 * n * data.len();
    let counts_ties = data.unlisted() == Unlisted::Below || !data.has_ties();
    let mut table = tables::sum(cuts, (n + 1) * n, WHAT, |rows, waiting, table| {
        // Row n is `named`. The rest is transposed while counting, so that writes stay in one row.
        let (behind, named) = table.split_at_mut(n * n);
        match n {
            0..=32 if is_plain => add_plain_rows::<32>(data, rows, behind, named),
            33..=64 if is_plain => add_plain_rows::<64>(data, rows, behind, named),
            65..=128 if is_plain && is_long => add_plain_rows::<128>(data, rows, behind, named),
            1.. if is_long && counts_ties => add_long_rows(data, rows, waiting, behind, named),
            _ => add_rows(data, rows, behind, named)?,
        }
        Ok(())
    })?;
    let named = table.split_off(n * n);
    for i in 0..n {
        parallel::check()?;
        table[i * n + i] = 0.0;
        (0..i).for_each(|j| table.swap(i * n + j, j * n + i));
    }
    Ok((named, Inside::Dense(table)))
}

fn add_rows(
    data: &Rankings,
    rows: Range<usize>,
    behind: &mut [f64],
    named: &mut [f64],
) -> Result<()> {
    let n = named.len();
    for index in rows {
        let (row, weight) = (data.row(index), data.weight(index));
        let mut add = |item: u32, ahead: &[u32]| {
            let counts = &mut behind[item as usize * n..][..n];
            ahead.iter().for_each(|&other| counts[other as usize] += weight);
            named[item as usize] += weight;
        };
        // Even the first places of a long list are slow, since each touches new pages.
        let pause = || if row.items.len() > 256 { parallel::check() } else { Ok(()) };
        if row.ranks.is_none() {
            for (place, &item) in row.items.iter().enumerate() {
                add(item, &row.items[..place]);
                pause()?;
            }
        } else {
            for group in row.groups() {
                let ahead = &row.items[counted_ahead(&group, data.unlisted())];
                for &item in &row.items[group] {
                    add(item, ahead);
                    pause()?;
                }
            }
        }
    }
    Ok(())
}

/// Rows that list many of the items, ties counting each way. `named` is the diagonal, so that it
/// rounds as the count of a unanimous pair does.
fn add_long_rows(
    data: &Rankings,
    rows: Range<usize>,
    waiting: &mut Waiting,
    behind: &mut [f64],
    named: &mut [f64],
) {
    let n = named.len();
    simd::dispatch(
        #[inline(always)]
        || {
            for index in rows.clone() {
                let (row, ranks) = (data.row(index), waiting.push(n, data.weight(index), f64::NAN));
                for (place, &item) in row.items.iter().enumerate() {
                    ranks[item as usize] = row.rank(place) as f64;
                }
                if waiting.is_full() || index + 1 == rows.end {
                    let count = |weight, own, other| if other <= own { weight } else { 0.0 };
                    waiting.add_to(behind, n, |_| n, count);
                }
            }
        },
    );
    named.iter_mut().zip(behind.iter().step_by(n + 1)).for_each(|(named, &own)| *named = own);
}

/// Untied rows of weight 1 over at most `N` items: one vector addition a place, not one scalar a pair.
/// The counters are bytes, emptied before they can overflow; their diagonal counts `named`.
fn add_plain_rows<const N: usize>(
    data: &Rankings,
    rows: Range<usize>,
    behind: &mut [f64],
    named: &mut [f64],
) {
    let n = named.len();
    let one_hot: [[u8; N]; N] = std::array::from_fn(|i| std::array::from_fn(|j| u8::from(i == j)));
    let mut totals = [[0_u32; N]; N];
    simd::dispatch(
        #[inline(always)]
        || {
            for batch in parallel::ranges(rows.len(), 255) {
                let mut counts = [[0_u8; N]; N];
                for list in data.lists(rows.start + batch.start..rows.start + batch.end) {
                    let mut seen = [0_u8; N];
                    for &item in list {
                        let item = item as usize % N;
                        (0..N).for_each(|j| seen[j] |= one_hot[item][j]);
                        (0..N)
                            .for_each(|j| counts[item][j] = counts[item][j].wrapping_add(seen[j]));
                    }
                }
                for (total, &count) in
                    totals.as_flattened_mut().iter_mut().zip(counts.as_flattened())
                {
                    *total += u32::from(count);
                }
            }
        },
    );
    for i in 0..n {
        named[i] += f64::from(totals[i][i]);
        (0..n).for_each(|j| behind[i * n + j] += f64::from(totals[i][j]));
    }
}

/// Each task owns some items and visits the lists that name them, so no table is ever merged.
pub(super) fn count_sparse(data: &Rankings, pairs: f64) -> Result<(Vec<f64>, Inside)> {
    let n = data.n_items();
    let bytes =
        pairs * size_of::<Entry>() as f64 + n as f64 * 64.0 + data.flat_items().len() as f64 * 32.0;
    memory::ensure(bytes, WHAT)?;
    let mut mentions: Vec<Vec<(usize, u32)>> = vec![Vec::new(); n];
    for index in 0..data.len() {
        for (place, &item) in data.row(index).items.iter().enumerate() {
            mentions[item as usize].push((index, place as u32));
        }
        parallel::check_every(4096, index)?;
    }
    let named = mentions
        .iter()
        .map(|rows| rows.iter().fold(0.0, |sum, &(row, _)| sum + data.weight(row)))
        .collect();
    let mut table = vec![Vec::new(); n];
    parallel::fill(&mut table, 256, |first, block| {
        for (entries, mentions) in block.iter_mut().zip(&mentions[first..]) {
            for &(index, place) in mentions {
                push_partners(
                    data.row(index),
                    place as usize,
                    data.weight(index),
                    data.unlisted(),
                    entries,
                );
            }
            if !entries.is_empty() {
                merge_entries(entries);
                parallel::check()?;
            }
        }
        Ok(())
    })?;
    Ok((named, Inside::Sparse(table)))
}

fn push_partners(
    row: Row,
    place: usize,
    weight: f64,
    unlisted: Unlisted,
    entries: &mut Vec<Entry>,
) {
    let tie = if unlisted == Unlisted::Below { weight } else { 0.0 };
    for (other_place, &other) in row.items.iter().enumerate().filter(|&(other, _)| other != place) {
        let (ahead, behind) = match row.rank(place).cmp(&row.rank(other_place)) {
            std::cmp::Ordering::Less => (weight, 0.0),
            std::cmp::Ordering::Equal => (tie, tie),
            std::cmp::Ordering::Greater => (0.0, weight),
        };
        entries.push(Entry { other, ahead, behind });
    }
}

/// The sort is stable, so that both ends of a pair add its weights in the same order.
pub(super) fn merge_entries(entries: &mut Vec<Entry>) {
    entries.sort_by_key(|entry| entry.other);
    entries.dedup_by(|next, kept| {
        let same = next.other == kept.other;
        if same {
            kept.ahead += next.ahead;
            kept.behind += next.behind;
        }
        same
    });
    entries.shrink_to_fit();
}
