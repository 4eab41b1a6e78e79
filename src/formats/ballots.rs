//! From the marks that voters made, in any layout, to clean rankings.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use crate::error::{Result, require};
use crate::rankings::{MISSING, Rankings};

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
    fn is_valid(&self, rows: usize, n_labels: usize) -> bool {
        let marks = self.labels.len();
        let are_below = |codes: &[u32], end: usize| {
            codes.iter().copied().max().is_none_or(|code| (code as usize) < end)
        };
        self.values.len() == rows
            && are_below(self.values, self.starts.map_or(marks, |s| s.len().saturating_sub(1)))
            && self.starts.is_none_or(|starts| starts.is_sorted() && are_below(starts, marks + 1))
            && are_below(self.labels, n_labels)
            && self.ranks.is_none_or(|ranks| ranks.len() == marks)
    }

    #[inline(always)]
    fn collect(&self, row: usize, items: &[u32], ballot: &mut Vec<(u32, f64)>) {
        let value = self.values[row] as usize;
        let mut add = |mark: usize, place: f64| {
            let item = items[self.labels[mark] as usize];
            let rank = self.ranks.map_or(place, |ranks| ranks[mark]);
            if item != MISSING && !rank.is_nan() {
                ballot.push((item, rank));
            }
        };
        match self.starts {
            None => add(value, self.place),
            Some(starts) => (starts[value]..starts[value + 1])
                .for_each(|mark| add(mark as usize, self.place + f64::from(mark - starts[value]))),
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

/// Scratch space for cleaning one ballot after another.
#[derive(Default)]
struct Cleaner {
    marks: Vec<(u32, f64)>,
    kept: Vec<(u32, f64)>,
    order: Vec<(u32, usize)>,
}

impl Cleaner {
    /// Settles the usual ballot, whose distinct items have the ranks 1, 2, 3 in some order,
    /// without sorting or branching on its contents.
    #[inline(always)]
    fn keep_if_plain(&mut self) -> bool {
        let count = self.marks.len();
        if count >= 64 {
            return false;
        }
        self.kept.resize(count + 1, (0, 0.0));
        let (mut places, mut items, mut is_plain) = (0_u64, 0_u64, true);
        for &(item, rank) in &self.marks {
            let place = ((rank as i32).wrapping_sub(1) as usize).min(count);
            is_plain &= (rank == (place + 1) as f64) & (item < DROPPED);
            places |= 1 << place;
            items |= 1 << (item % 64);
            self.kept[place] = (item, rank);
        }
        self.kept.truncate(count);
        is_plain && places == (1 << count) - 1 && items.count_ones() as usize == count
    }

    /// Turns `marks` into `kept`, and returns what it found.
    fn clean(&mut self, rules: Rules) -> u8 {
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
    require!(
        columns.iter().all(|column| column.is_valid(rows, items.len()))
            && items.iter().all(|&item| (item as usize) < n_items || item >= DROPPED),
        "a mark's code is out of range"
    );
    let marks_in = |column: &Marks| match column.starts {
        None => rows,
        Some(starts) => column
            .values
            .iter()
            .map(|&v| (starts[v as usize + 1] - starts[v as usize]) as usize)
            .sum(),
    };
    let cost = columns.iter().map(marks_in).sum::<usize>() / rows.max(1);
    let found: Vec<AtomicU8> = (0..rows).map(|_| AtomicU8::new(0)).collect();
    let rankings = Rankings::from_writer(n_items, rows, cost, |rows, writer| {
        let mut cleaner = Cleaner::default();
        for row in rows {
            cleaner.marks.clear();
            columns.iter().for_each(|column| column.collect(row, items, &mut cleaner.marks));
            if !cleaner.keep_if_plain() {
                found[row].store(cleaner.clean(rules), Relaxed);
            }
            writer.push(cleaner.kept.iter().copied());
        }
    })?;
    Ok((rankings, found.into_iter().map(AtomicU8::into_inner).collect()))
}
