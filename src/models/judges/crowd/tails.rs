//! The items that top-k lists leave out, without a walk over them for each list.
//!
//! A task's total worth less that of the listed items would cancel to nothing where those are far
//! ahead. So the items are sorted by worth, and a list's *tail* starts at the first that it leaves
//! out. Only listed items within the tail are taken off, and none is worth more than that first.

use rustc_hash::FxHashMap;

use super::reading::{Exposure, LANES, Lanes, SIGNS, decay, dot};
use crate::models::judges::Judgements;
use crate::numeric::lanes::each;
use crate::rankings::Row;
use crate::runtime::error::Result;
use crate::runtime::{memory, parallel};

/// Sums over items of the worth w, of variance × w and of variance × w².
type Sums = [Lanes; 3];

/// A *slot* is a place in the order by worth: each task in turn for one sign, then for the other.
#[derive(Default)]
pub struct Tails {
    sizes: Lanes,
    /// The item in each slot, its score times the sign, and its variance.
    entries: Vec<(usize, f64, f64)>,
    /// For each sign in turn, each item's slot.
    slots: Vec<usize>,
    /// From each slot to the end of its task, with worths relative to the first.
    sums: Vec<Sums>,
}

/// One list's unlisted items.
#[derive(Default)]
pub struct Tail {
    /// The first slot, and the signed score there.
    pub slot: usize,
    pub top: f64,
    pub sums: Sums,
    /// The place in the row and the worth of each listed item in a later slot.
    pub listed: Vec<(usize, Lanes)>,
    is_taken: Vec<bool>,
}

/// The exposure that is due to all the items from a slot to the end of its task.
#[derive(Default)]
pub struct Pending(FxHashMap<usize, Exposure>);

impl Pending {
    #[inline(always)]
    pub fn add(&mut self, slot: usize, exposure: Exposure) {
        for (total, part) in self.0.entry(slot).or_default().iter_mut().zip(exposure) {
            *total = each(|l| total[l] + part[l]);
        }
    }
}

impl Tails {
    pub fn new(data: &Judgements, scores: &[f64], variances: &[f64], sizes: Lanes) -> Result<Self> {
        let n = scores.len();
        let mut sums = memory::zeros::<Sums>(2, n, "the worths of the unlisted items")?;
        let (mut entries, mut slots) = (Vec::with_capacity(2 * n), vec![0; 2 * n]);
        for (side, sign) in SIGNS.into_iter().enumerate() {
            parallel::check()?;
            for task in data.spans() {
                let start = entries.len();
                entries.extend(task.map(|item| (item, sign * scores[item], variances[item])));
                entries[start..].sort_by(|a, b| b.1.total_cmp(&a.1));
                let (mut later, mut next) = (Sums::default(), f64::NEG_INFINITY);
                for slot in (start..entries.len()).rev() {
                    let (item, value, variance) = entries[slot];
                    let carry = decay(&sizes, (value - next).min(f64::MAX));
                    later = [
                        each(|l| 1.0 + carry[l] * later[0][l]),
                        each(|l| variance + carry[l] * later[1][l]),
                        each(|l| variance + carry[l] * carry[l] * later[2][l]),
                    ];
                    (sums[slot], slots[side * n + item], next) = (later, slot, value);
                }
            }
        }
        Ok(Self { sizes, entries, slots, sums })
    }

    /// Finds the tail of a top-k list, in O(k) steps.
    #[inline(always)]
    pub fn find(&self, data: &Judgements, row: Row, side: usize, tail: &mut Tail) {
        let offset = side * self.slots.len() / 2;
        let first = offset + data.task_items(row).start;
        let slots = row.items.iter().map(|&item| self.slots[offset + item as usize]);
        tail.is_taken.clear();
        tail.is_taken.resize(row.items.len(), false);
        for slot in slots.clone().filter(|slot| slot - first < row.items.len()) {
            tail.is_taken[slot - first] = true;
        }
        tail.slot = first + tail.is_taken.iter().take_while(|&&is_taken| is_taken).count();
        (tail.top, tail.sums) = (self.entries[tail.slot].1, self.sums[tail.slot]);
        tail.listed.clear();
        for (place, slot) in slots.enumerate().filter(|&(_, slot)| slot > tail.slot) {
            let (_, value, variance) = self.entries[slot];
            let (worth, [total, first, second]) = (decay(&self.sizes, tail.top - value), tail.sums);
            tail.sums = [
                each(|l| total[l] - worth[l]),
                each(|l| first[l] - variance * worth[l]),
                each(|l| second[l] - variance * worth[l] * worth[l]),
            ];
            tail.listed.push((place, worth));
        }
    }

    /// Adds what the blocks of rows left pending to each item's slope and curvature.
    pub fn add_derivatives(
        &self,
        data: &Judgements,
        parts: Vec<Pending>,
        totals: &mut [[f64; 2]],
    ) -> Result<()> {
        let (mut pending, sizes) = (Pending::default(), &self.sizes);
        parts.into_iter().flat_map(|part| part.0).for_each(|(slot, due)| pending.add(slot, due));
        for (side, sign) in SIGNS.into_iter().enumerate() {
            parallel::check()?;
            for task in data.spans() {
                let ([mut once, mut twice], mut last) = ([[0.0; LANES]; 2], f64::INFINITY);
                for slot in task.map(|at| side * self.slots.len() / 2 + at) {
                    let (item, value, _) = self.entries[slot];
                    let carry = decay(sizes, (last - value).min(f64::MAX));
                    let due = pending.0.get(&slot).copied().unwrap_or_default();
                    once = each(|l| once[l] * carry[l] + due[0][l]);
                    twice = each(|l| twice[l] * carry[l] * carry[l] + due[1][l]);
                    totals[item][0] -= sign * dot(&once, sizes);
                    totals[item][1] += dot(&each(|l| sizes[l] * (once[l] - twice[l])), sizes);
                    last = value;
                }
            }
        }
        Ok(())
    }
}
