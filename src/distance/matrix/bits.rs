//! Distances from a bit or two for each pair of items: O(n²) each, many columns at once.

use super::counter::{Counter, LANES, Rule, UNLISTED, entry};
use super::{Cell, Line};
use crate::rankings::{Rankings, Unlisted};
use crate::runtime::error::Result;
use crate::runtime::simd;

/// About how many vector operations the matrix takes, unless encoding all pairs is out of reach.
pub fn cost(a: &Rankings, b: &Rankings) -> Option<f64> {
    let pairs = (a.n_items() as f64).powi(2) / 2.0;
    let columns = b.len().next_multiple_of(LANES) as f64;
    let encoding = (a.len() as f64 + columns) * pairs;
    let counting = a.len() as f64 * columns * pairs / if are_total(a, b) { 64.0 } else { 32.0 };
    (pairs < 2e6 && encoding < 2e9).then_some(8.0 * encoding + counting)
}

fn are_total(a: &Rankings, b: &Rankings) -> bool {
    [a, b].iter().all(|data| !data.has_ties() && data.length_range().0 == data.n_items())
}

/// Writes `of(rank of i, rank of j)` for each pair, or zeros if the ranking is silent on it.
fn write_pairs(ranks: &[u32], unlisted: Unlisted, entries: &mut [u8], of: impl Fn(u32, u32) -> u8) {
    simd::dispatch(
        #[inline(always)]
        || {
            for (at, &i) in ranks.iter().enumerate().skip(1) {
                for (entry, &j) in entries[at * (at - 1) / 2..].iter_mut().zip(&ranks[..at]) {
                    let is_known = unlisted == Unlisted::Below || i.max(j) != UNLISTED;
                    *entry = if is_known { of(i, j) } else { 0 };
                }
            }
        },
    )
}

pub struct Bits<'a> {
    a: &'a Rankings,
    b: &'a Rankings,
    p: f64,
    /// Of the pairs ordered oppositely. Then, only if p > 0, of the pairs that one ties and the
    /// other orders, and of the items that only one lists.
    counters: Vec<Counter<'a>>,
}

impl<'a> Bits<'a> {
    pub fn new(a: &'a Rankings, b: &'a Rankings, p: f64) -> Result<Self> {
        let (n, unlisted) = (a.n_items(), a.unlisted());
        let (pairs, is_total) = (n * n.saturating_sub(1) / 2, are_total(a, b));
        let rule = if is_total { Rule::Differing } else { Rule::Crossed };
        let ordered = move |ranks: &[u32], entries: &mut [u8]| {
            write_pairs(ranks, unlisted, entries, |i, j| entry(i < j, j < i))
        };
        let tied = move |ranks: &[u32], entries: &mut [u8]| {
            write_pairs(ranks, unlisted, entries, |i, j| entry(i == j, i != j))
        };
        let listed = |ranks: &[u32], entries: &mut [u8]| {
            for (listed, &rank) in entries.iter_mut().zip(ranks) {
                *listed = entry(rank != UNLISTED, false);
            }
        };
        let mut counters = vec![Counter::new(b, rule, pairs, Box::new(ordered))?];
        if p > 0.0 && !is_total {
            counters.push(Counter::new(b, rule, pairs, Box::new(tied))?);
            counters.push(Counter::new(b, Rule::Differing, n, Box::new(listed))?);
        }
        Ok(Self { a, b, p, counters })
    }

    pub(super) fn write<T: Cell>(&self, lines: &mut [Line<T>]) -> Result<()> {
        let picks_of = |line: &Line<T>| -> Result<Vec<_>> {
            self.counters.iter().map(|counter| counter.picks(self.a.row(line.row))).collect()
        };
        let picks = lines.iter().map(picks_of).collect::<Result<Vec<_>>>()?;
        let first = lines.first().map_or(0, |line| line.row);
        super::write_tiles(
            lines,
            self.b.len(),
            self.counters[0].tile_bytes(),
            #[inline(always)]
            |row, tile, values: &mut [T; LANES]| {
                let picks = &picks[row - first];
                if let [counter] = &self.counters[..] {
                    return counter
                        .count(&picks[0], tile, |c, count| values[c] = T::from_count(count));
                }
                let mut counts = [[0; LANES]; 3];
                for ((counter, picks), counts) in self.counters.iter().zip(picks).zip(&mut counts) {
                    counter.count(picks, tile, |lane, count| counts[lane] = count);
                }
                let [opposed, half_tied, unshared] = &counts;
                let charged = self.charged(row, tile, *half_tied, unshared);
                for ((value, &opposed), charged) in values.iter_mut().zip(opposed).zip(charged) {
                    *value = T::from_distance(f64::from(opposed) + self.p * f64::from(charged));
                }
            },
        )
    }

    /// The half-tied pairs, less those of an item that only one lists and an item that neither does.
    fn charged(
        &self,
        row: usize,
        tile: usize,
        mut pairs: [u32; LANES],
        unshared: &[u32; LANES],
    ) -> [u32; LANES] {
        if self.a.unlisted() == Unlisted::Below {
            let (n, length) = (self.a.n_items(), self.a.row(row).items.len());
            for (lane, column) in (tile * LANES..self.b.len()).take(LANES).enumerate() {
                let either =
                    (length + self.b.row(column).items.len() + unshared[lane] as usize) / 2;
                pairs[lane] -= unshared[lane] * (n - either) as u32;
            }
        }
        pairs
    }
}
