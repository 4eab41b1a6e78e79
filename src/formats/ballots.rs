//! From the marks that voters made, in any layout, to clean rankings.

use std::ops::Range;

use crate::rankings::{MISSING, Offsets, Rankings};
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel, simd};

/// In place of an item: the file says that several were marked here, but not which.
const OVERVOTE: u32 = MISSING - 1;
/// In place of an item: a mark that is left out, but whose rank was not skipped.
const DROPPED: u32 = MISSING - 2;

/// What was found on a ballot, as bits.
const SKIPS: u8 = 1;
const TIES: u8 = 2;
const OVERVOTES: u8 = 4;
const REPEATS: u8 = 8;

/// One column of a file. A row holds a value, which stands for marks: each a label and a rank.
pub struct Marks<'a> {
    /// Each row's value.
    pub values: &'a [u32],
    /// Where each value's marks begin, and then their end. Without it, a value is one mark.
    pub starts: Option<&'a [u32]>,
    pub labels: &'a [u32],
    /// Each mark's rank, or NaN for no mark. Without it, a value's marks count up from `place`.
    pub ranks: Option<&'a [f64]>,
    pub place: f64,
}

impl Marks<'_> {
    #[inline(always)]
    fn is_valid(&self, rows: usize, n_labels: usize) -> bool {
        let marks = self.labels.len();
        #[inline(always)]
        fn are_below(codes: &[u32], end: usize) -> bool {
            codes.is_empty() || (codes.iter().fold(0, |most, &code| code.max(most)) as usize) < end
        }
        self.values.len() == rows
            && are_below(self.values, self.starts.map_or(marks, |s| s.len().saturating_sub(1)))
            && self.starts.is_none_or(|starts| starts.is_sorted() && are_below(starts, marks + 1))
            && are_below(self.labels, n_labels)
            && self.ranks.is_none_or(|ranks| ranks.len() == marks)
    }

    /// The most marks that these rows can make.
    fn count(&self, rows: Range<usize>) -> usize {
        let Some(starts) = self.starts else { return rows.len() };
        let size = |&value: &u32| (starts[value as usize + 1] - starts[value as usize]) as usize;
        self.values[rows].iter().map(size).sum()
    }

    /// Gives `visit` the label and rank of each mark in a row.
    #[inline(always)]
    fn for_each(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        let value = self.values[row] as usize;
        let mut mark = |mark: usize, place: f64| {
            visit(self.labels[mark] as usize, self.ranks.map_or(place, |ranks| ranks[mark]));
        };
        match self.starts {
            None => mark(value, self.place),
            Some(starts) => (starts[value]..starts[value + 1])
                .for_each(|at| mark(at as usize, self.place + f64::from(at - starts[value]))),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Overvotes {
    Tie,
    Skip,
    Stop,
}

/// How to clean a ballot. A repeated item always keeps its best rank.
#[derive(Clone, Copy)]
pub struct Rules {
    /// A ballot ends at this many skipped ranks in a row.
    pub stop_at_skips: f64,
    pub overvotes: Overvotes,
}

/// Cleans one ballot after another.
struct Cleaner<'a> {
    columns: &'a [Marks<'a>],
    items: &'a [u32],
    rules: Rules,
    marks: Vec<(u32, f64)>,
    kept: Vec<(u32, f64)>,
    order: Vec<(u32, usize)>,
    /// The item at each rank from 1. Blanks go to 0.
    places: [u32; 64],
    /// Where every value is one mark: each column's rows, and the `Settled` mark of each value.
    settled: &'a [(&'a [u32], Vec<Settled>)],
}

/// A mark's item, and its place: from 1, 0 for no mark, or 63 unless a plain ballot could hold it.
type Settled = (u32, u32);

#[inline(always)]
fn settle(item: u32, rank: f64) -> Settled {
    let place = rank as i32 & 63;
    let is_plain = (rank == f64::from(place)) & (place > 0) & (item < DROPPED);
    let is_mark = (item != MISSING) & !rank.is_nan();
    (item, u32::from(is_mark) * if is_plain { place as u32 } else { 63 })
}

impl<'a> Cleaner<'a> {
    fn new(
        columns: &'a [Marks<'a>],
        items: &'a [u32],
        rules: Rules,
        settled: &'a [(&'a [u32], Vec<Settled>)],
    ) -> Self {
        let (marks, kept, order) = (vec![], vec![], vec![]);
        Self { columns, items, rules, marks, kept, order, places: [0; 64], settled }
    }

    /// Settles the usual ballot, whose distinct items have the ranks 1, 2, 3 in some order, without
    /// sorting it or branching on its contents. Returns its length.
    #[inline(always)]
    fn write_if_plain(&mut self, row: usize, output: &mut [u32]) -> Option<usize> {
        if let [Marks { values, starts: Some(starts), labels, ranks: None, place: 1.0 }] =
            self.columns
        {
            let value = values[row] as usize;
            let list = &labels[starts[value] as usize..starts[value + 1] as usize];
            return self.copy_if_plain(list, output);
        }
        let (mut ranks, mut items, mut count) = (0_u64, 0_u128, 0);
        let mut add = |(item, place): Settled| {
            ranks |= 1 << place;
            items |= u128::from(place > 0) << (item % 128);
            count += usize::from(place > 0);
            self.places[place as usize & 63] = item;
        };
        if self.settled.is_empty() {
            for column in self.columns {
                column.for_each(row, |label, rank| add(settle(self.items[label], rank)));
            }
        } else {
            self.settled.iter().for_each(|(values, marks)| add(marks[values[row] as usize]));
        }
        if count >= 63 || ranks | 1 != (2 << count) - 1 {
            return None;
        }
        output[..count].copy_from_slice(&self.places[1..=count]);
        (items.count_ones() as usize == count).then_some(count)
    }

    /// Does the same for a list, whose labels are in order already.
    #[inline(always)]
    fn copy_if_plain(&self, list: &[u32], output: &mut [u32]) -> Option<usize> {
        let (mut items, mut highest) = (0_u128, 0);
        for (output, &label) in output.iter_mut().zip(list) {
            *output = self.items[label as usize];
            items |= 1 << (*output % 128);
            highest = highest.max(*output);
        }
        (highest < DROPPED && items.count_ones() as usize == list.len()).then_some(list.len())
    }

    /// Leaves a row's ranking in `kept`, and returns what it found.
    fn clean(&mut self, row: usize) -> u8 {
        let rules = self.rules;
        self.marks.clear();
        for column in self.columns {
            column.for_each(row, |label, rank| {
                if self.items[label] != MISSING && !rank.is_nan() {
                    self.marks.push((self.items[label], rank + 0.0));
                }
            });
        }
        self.marks.sort_unstable_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
        self.marks.dedup();
        self.kept.clear();
        let (mut found, mut next, mut count) = (0, 1.0, 0.0);
        for group in self.marks.chunk_by(|a, b| a.1 == b.1) {
            // After a tie, 1 2 2 3, 1 2 2 4 and 1 2.5 2.5 4 all skip nothing.
            let (rank, size) = (group[0].1, group.len() as f64);
            let skips = rank - f64::max(next, count + (size + 1.0) / 2.0);
            (next, count) = (rank + 1.0, count + size);
            found |= if skips >= 1.0 { SKIPS } else { 0 };
            if skips >= rules.stop_at_skips && rules.stop_at_skips.is_finite() {
                break;
            }
            let items = group.iter().filter(|mark| mark.0 < DROPPED);
            let is_tie = items.clone().count() > 1;
            let is_overvote = group.iter().any(|mark| mark.0 == OVERVOTE);
            found |= if is_tie { TIES } else { 0 } | if is_overvote { OVERVOTES } else { 0 };
            match rules.overvotes {
                Overvotes::Stop if is_tie || is_overvote => break,
                Overvotes::Skip if is_tie || is_overvote => {}
                _ => self.kept.extend(items),
            }
        }
        found | if self.drop_repeats() { REPEATS } else { 0 }
    }

    fn drop_repeats(&mut self) -> bool {
        self.order.clear();
        self.order.extend(self.kept.iter().enumerate().map(|(index, mark)| (mark.0, index)));
        self.order.sort_unstable();
        for pair in self.order.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            self.kept[pair[1].1].0 = MISSING;
        }
        self.kept.retain(|mark| mark.0 != MISSING);
        self.kept.len() < self.order.len()
    }
}

/// Returns each row's ranking, and what was found on it. `items` holds each label's item.
pub fn rankings(
    columns: &[Marks],
    items: &[u32],
    n_items: usize,
    rules: Rules,
) -> Result<(Rankings, Vec<u8>)> {
    let rows = columns.first().map_or(0, |column| column.values.len());
    let are_valid = parallel::map(columns.chunks(1 + columns.len() / 64), |own| {
        Ok(own.iter().all(|c| {
            simd::dispatch(
                #[inline(always)]
                || c.is_valid(rows, items.len()),
            )
        }))
    })?;
    require!(
        !are_valid.contains(&false)
            && items.iter().all(|&item| (item as usize) < n_items || item >= DROPPED),
        "a mark's code is out of range"
    );
    let are_single = columns.iter().all(|column| column.starts.is_none());
    let settled: Vec<_> = (columns.iter().filter(|_| are_single))
        .map(|column| {
            let rank = |mark: usize| column.ranks.map_or(column.place, |ranks| ranks[mark]);
            let marks = column.labels.iter().enumerate();
            (column.values, marks.map(|(at, &own)| settle(items[own as usize], rank(at))).collect())
        })
        .collect();
    let count = |rows: Range<usize>| columns.iter().map(|c| c.count(rows.clone())).sum::<usize>();
    let cost = (count(0..rows) / rows.max(1)).max(columns.len());
    let blocks: Vec<_> = parallel::ranges(rows, parallel::rows_per_task(cost)).collect();
    let room = parallel::map(&blocks, |rows| Ok(count(rows.clone())))?;
    let mut listed = memory::zeros(room.iter().sum(), 1, "the rankings")?;
    let (mut lengths, mut found) = (vec![0_u32; rows], vec![0_u8; rows]);
    let sizes = || blocks.iter().map(Range::len);
    let outputs = parallel::split(&mut listed, room.iter().copied())
        .into_iter()
        .zip(parallel::split(&mut lengths, sizes()))
        .zip(parallel::split(&mut found, sizes()));
    let used = parallel::map(blocks.iter().zip(outputs), |(rows, ((listed, lengths), found))| {
        let (mut cleaner, mut used) = (Cleaner::new(columns, items, rules, &settled), 0);
        simd::dispatch(
            #[inline(always)]
            || {
                for ((row, length), found) in rows.clone().zip(lengths).zip(found) {
                    let output = &mut listed[used..];
                    *length = cleaner.write_if_plain(row, output).unwrap_or_else(|| {
                        *found = cleaner.clean(row);
                        output
                            .iter_mut()
                            .zip(&cleaner.kept)
                            .for_each(|(item, mark)| *item = mark.0);
                        cleaner.kept.len()
                    }) as u32;
                    used += *length as usize;
                }
            },
        );
        Ok(used)
    })?;
    if rules.overvotes == Overvotes::Tie && found.iter().any(|found| found & TIES != 0) {
        drop(listed);
        let tied = Rankings::from_writer(n_items, rows, cost, |rows, writer| {
            let mut cleaner = Cleaner::new(columns, items, rules, &settled);
            for row in rows {
                cleaner.clean(row);
                writer.push(cleaner.kept.iter().copied());
            }
        })?;
        return Ok((tied, found));
    }
    close_up(&mut listed, &room, &used);
    Ok((Rankings::from_valid(n_items, listed, Offsets::from_lengths(&lengths)), found))
}

/// Removes the end of each block's `room` that was not `used`.
fn close_up(listed: &mut Vec<u32>, room: &[usize], used: &[usize]) {
    let (mut start, mut end) = (0, 0);
    for (room, used) in room.iter().zip(used) {
        if start != end {
            listed.copy_within(start..start + used, end);
        }
        (start, end) = (start + room, end + used);
    }
    listed.truncate(end);
    listed.shrink_to_fit();
}
