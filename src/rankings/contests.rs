//! Contests of two items, stored without the sorting that rows of any length need.

use std::sync::Arc;

use super::features::SHOWN_AT;
use super::{Features, Lists, Offsets, Rankings, Unlisted};
use crate::runtime::error::{Error, Result, require};
use crate::runtime::{memory, parallel};

const B_WINS: u8 = 1;
const TIE: u8 = 2;
const BLOCK: usize = 1 << 15;

impl Rankings {
    /// Row `i` is `a[i]` against `b[i]`, in that order shown. Its outcome is 0 if `a` won, 1 if `b`
    /// did, and 2 for a tie. `features` has the cells of `a` and `b` for each row in turn.
    pub fn from_contests(
        n_items: usize,
        [a, b]: [&[u32]; 2],
        outcomes: &[u8],
        features: Features,
    ) -> Result<Self> {
        let (rows, given) = (outcomes.len(), features.names.len());
        require!(
            a.len() == rows && b.len() == rows && features.values.len() == 2 * rows * given,
            "each contest needs two items, and their features"
        );
        let what = "a copy of the contests";
        let (mut items, mut ranks) = (memory::zeros(rows, 2, what)?, memory::zeros(rows, 2, what)?);
        let width = given + 1;
        let mut values = memory::zeros::<f64>(rows, 2 * width, what)?;
        let lists = items.chunks_mut(2 * BLOCK).zip(ranks.chunks_mut(2 * BLOCK));
        let blocks = parallel::ranges(rows, BLOCK).zip(values.chunks_mut(2 * BLOCK * width));
        parallel::map(blocks.zip(lists), |((rows, values), (items, ranks))| {
            for (index, row) in rows.enumerate() {
                let (sides, outcome) = ([a[row], b[row]], outcomes[row]);
                require!((a[row].max(b[row]) as usize) < n_items, "an item's code is out of range");
                if a[row] == b[row] {
                    return Err(Error::Repeated { row, item: a[row] });
                }
                let leader =
                    usize::from((outcome == B_WINS) | (outcome == TIE) & (b[row] < a[row]));
                ranks[2 * index + 1] = u32::from(outcome != TIE);
                for (cell, side) in [(2 * index, leader), (2 * index + 1, 1 - leader)] {
                    items[cell] = sides[side];
                    for column in 0..given {
                        values[cell * width + column] =
                            features.values[(2 * row + side) * given + column];
                    }
                    values[cell * width + given] = (side + 1) as f64;
                }
            }
            Ok(())
        })?;
        let offsets = Offsets::Fixed { rows, length: 2 };
        let lists = Lists { items, offsets, ranks: outcomes.contains(&TIE).then_some(ranks) };
        let names = features.names.into_iter().chain([SHOWN_AT.to_owned()]).collect();
        let features = Arc::new(Features { names, values });
        Ok(Self { unlisted: Unlisted::Unseen, features, ..Self::of(n_items, lists) })
    }
}
