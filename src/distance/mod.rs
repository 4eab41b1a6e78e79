//! Kendall distances: the number of pairs that two rankings order strictly and oppositely.
//! `metric` has the other distances.

pub mod matrix;
pub mod mean;
pub mod metric;

use crate::numeric::permutation::{self, inversions};
use crate::rankings::{Rankings, Row, Unlisted};
use crate::runtime::error::Result;
use crate::runtime::simd;

/// Measures rankings against one complete ordering.
#[derive(Clone)]
pub struct Ruler<'a> {
    places: &'a [u32],
    /// For each of up to 64 items, a bit for each place ahead of its own.
    ahead: [u64; 64],
    unlisted: Unlisted,
    values: Vec<u32>,
    scratch: Vec<u32>,
}

impl<'a> Ruler<'a> {
    /// `places` gives each item's place in the ordering.
    pub fn new(places: &'a [u32], unlisted: Unlisted) -> Self {
        let ahead =
            std::array::from_fn(|i| places.get(i).map_or(0, |place| (1 << (place % 64)) - 1));
        Self { places, ahead, unlisted, values: Vec::new(), scratch: Vec::new() }
    }

    /// O(k log k) at worst, whatever the number of items.
    ///
    /// The listed items disagree among themselves as often as their places are inverted. An item at
    /// place p has p items ahead of it, and each listed pair accounts for one of those, so
    /// `Σ p − k(k − 1)/2` more pairs set an unlisted item before a listed one.
    #[inline(always)]
    pub fn distance(&mut self, row: Row) -> u64 {
        if self.places.len() <= 64 && row.ranks.is_none() && self.unlisted == Unlisted::Below {
            // Each item passes those ahead of it that are still left.
            let (mut taken, mut passed) = (0, 0);
            for &item in row.items {
                let ahead = self.ahead[item as usize % 64];
                passed += u64::from((ahead & !taken).count_ones());
                taken |= ahead + 1;
            }
            return passed;
        }
        let k = row.items.len() as u64;
        let (mut place_sum, mut inverted) = (0, 0);
        if self.places.len() <= 128 {
            let (mut seen, mut ahead) = (0_u128, 0_u128);
            for (at, &item) in row.items.iter().enumerate() {
                let place = self.places[item as usize] % 128;
                ahead = if row.rank(at) == at { seen } else { ahead };
                place_sum += u64::from(place);
                inverted += u64::from((ahead >> place).count_ones());
                seen |= 1 << place;
            }
        } else {
            self.values.clear();
            self.values.extend(row.items.iter().map(|&item| self.places[item as usize]));
            if row.ranks.is_some() {
                row.groups().for_each(|group| self.values[group].sort_unstable());
            }
            place_sum = self.values.iter().map(|&place| u64::from(place)).sum();
            inverted = inversions(&mut self.values, &mut self.scratch);
        }
        match self.unlisted {
            Unlisted::Below => inverted + place_sum - k * k.saturating_sub(1) / 2,
            Unlisted::Unseen => inverted,
        }
    }
}

/// Each row's distance to a complete ordering.
pub fn to_ordering(data: &Rankings, ordering: &[u32]) -> Result<Vec<i64>> {
    let places = permutation::places(ordering, data.n_items())?;
    data.map_blocks(|rows, output| {
        let mut ruler = Ruler::new(&places, data.unlisted());
        simd::dispatch(
            #[inline(always)]
            || {
                for (row, distance) in rows.zip(output) {
                    *distance = ruler.distance(data.row(row)) as i64;
                }
            },
        );
        Ok(())
    })
}
