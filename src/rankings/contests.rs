//! Contests of two items, stored without the sorting that rows of any length need.

use std::ops::Range;
use std::sync::Arc;

use super::features::SHOWN_AT;
use super::{Features, Lists, Offsets, Rankings, Unlisted};
use crate::runtime::error::{Error, Result, require};
use crate::runtime::{memory, parallel, simd};

const B_WINS: u8 = 1;
const TIE: u8 = 2;
const BLOCK: usize = 1 << 14;
const WHAT: &str = "a copy of the contests";

/// A contest's items as a row stores them, and the side that then leads.
#[inline(always)]
fn in_order<T: Copy + Into<u32>>(((&a, &b), &outcome): ((&T, &T), &u8)) -> ([u32; 2], usize) {
    let (a, b) = (a.into(), b.into());
    // With no branch, which would be as hard to predict as the contests.
    let swapped = u32::from(outcome) & (u32::from(B_WINS) | (u32::from(b < a) * u32::from(TIE)));
    let leader = (swapped | swapped >> 1) & 1;
    let change = (a ^ b) & leader.wrapping_neg();
    ([a ^ change, b ^ change], leader as usize)
}

impl Rankings {
    /// Row `i` is `a[i]` against `b[i]`, in that order shown. Its outcome is 0 if `a` won, 1 if `b`
    /// did, and 2 for a tie. `features` has the cells of `a` and `b` for each row in turn.
    pub fn from_contests<T: Copy + Into<u32> + Sync>(
        n_items: usize,
        [a, b]: [&[T]; 2],
        outcomes: &[u8],
        features: Features,
    ) -> Result<Self> {
        let (rows, given) = (outcomes.len(), features.names.len());
        require!(
            a.len() == rows && b.len() == rows && features.values.len() == 2 * rows * given,
            "each contest needs two items, and their features"
        );
        let width = given + 1;
        let blocks = |cells: usize| {
            parallel::ranges(rows, BLOCK).map(move |rows| (rows.clone(), cells * rows.len()))
        };
        let contests = |rows: Range<usize>| {
            a[rows.clone()].iter().zip(&b[rows.clone()]).zip(&outcomes[rows]).map(in_order)
        };
        let (items, _) = memory::filled(blocks(2), WHAT, |rows, items: &mut [u32]| {
            let (pairs, mut is_bad) = (items.as_chunks_mut().0, false);
            let is_unknown = |&[first, second]: &[u32; 2]| first.max(second) as usize >= n_items;
            simd::dispatch(
                #[inline(always)]
                || {
                    for (pair, (sides, _)) in pairs.iter_mut().zip(contests(rows.clone())) {
                        *pair = sides;
                    }
                    is_bad = pairs
                        .iter()
                        .fold(false, |any, pair| any | is_unknown(pair) | (pair[0] == pair[1]));
                },
            );
            if is_bad && let Some((row, pair)) = rows.zip(&*pairs).find(|(_, [a, b])| a == b) {
                return Err(Error::Repeated { row, item: pair[0] });
            }
            require!(!is_bad, "an item's code is out of range");
            Ok(())
        })?;
        let rank = |rows: Range<usize>, ranks: &mut [u32]| {
            for (pair, &outcome) in ranks.as_chunks_mut().0.iter_mut().zip(&outcomes[rows]) {
                *pair = [0, u32::from(outcome != TIE)];
            }
            Ok(())
        };
        let ranks = outcomes.contains(&TIE).then(|| memory::filled(blocks(2), WHAT, rank));
        let (values, _) = memory::filled(blocks(2 * width), WHAT, |rows, values: &mut [f64]| {
            if given == 0 {
                for (cells, (_, leader)) in values.as_chunks_mut().0.iter_mut().zip(contests(rows))
                {
                    *cells = [f64::from(1 + leader as i32), f64::from(2 - leader as i32)];
                }
                return Ok(());
            }
            let cells = values.chunks_exact_mut(2 * width);
            for ((row, cells), (_, leader)) in rows.clone().zip(cells).zip(contests(rows)) {
                let (first, second) = cells.split_at_mut(width);
                for (cell, side) in [(first, leader), (second, 1 - leader)] {
                    let start = (2 * row + side) * given;
                    cell[..given].copy_from_slice(&features.values[start..start + given]);
                    cell[given] = [1.0, 2.0][side];
                }
            }
            Ok(())
        })?;
        let offsets = Offsets::Fixed { rows, length: 2 };
        let lists = Lists { items, offsets, ranks: ranks.transpose()?.map(|(ranks, _)| ranks) };
        let names = features.names.into_iter().chain([SHOWN_AT.to_owned()]).collect();
        let features = Arc::new(Features { names, values });
        Ok(Self { unlisted: Unlisted::Unseen, features, ..Self::of(n_items, lists) })
    }
}
