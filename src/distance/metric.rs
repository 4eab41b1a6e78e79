//! The distances other than Kendall's. All five are defined between complete rankings without ties.
//!
//! None changes when the items are renamed, so each is a function of one permutation: the places,
//! in one ranking, of the other's first item, second item, and so on.

use std::ops::Range;

use crate::numeric::permutation;
use crate::rankings::Rankings;
use crate::runtime::error::{Error, Result, require};
use crate::runtime::{memory, parallel, simd};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// The sum of the items' displacements.
    Footrule,
    /// The sum of their squares.
    Spearman,
    /// The fewest swaps of any two items: n less the number of cycles.
    Cayley,
    /// The number of items in another place.
    Hamming,
    /// The fewest items to take out and put back: n less the longest common subsequence.
    Ulam,
}

impl Metric {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "footrule" => Self::Footrule,
            "spearman" => Self::Spearman,
            "cayley" => Self::Cayley,
            "hamming" => Self::Hamming,
            "ulam" => Self::Ulam,
            _ => return Err(Error::Invalid(format!("there is no metric {name:?}"))),
        })
    }

    /// The distance of `places` from 0, 1, 2, …, in O(k), or O(k log k) for Ulam. Overwrites them.
    ///
    /// For the places of a top-k list, it is the part of the distance that the list decides.
    #[inline(always)]
    pub fn distance(self, places: &mut [u32]) -> u64 {
        let gaps = (0_u32..).zip(places.iter()).map(|(at, &place)| u64::from(at.abs_diff(place)));
        match self {
            Self::Footrule => gaps.sum(),
            Self::Spearman => gaps.map(|gap| gap * gap).sum(),
            Self::Hamming => gaps.map(|gap| u64::from(gap > 0)).sum(),
            Self::Cayley => (places.len() - closed_cycles(places)) as u64,
            Self::Ulam => (places.len() - longest_increasing(places)) as u64,
        }
    }

    /// Whether the distance is a sum over the items of a cost that depends on their two places.
    pub fn adds_over_items(self) -> bool {
        matches!(self, Self::Footrule | Self::Spearman | Self::Hamming)
    }

    /// For such a distance, a row-major table: what the rows' listed items cost in all, by their
    /// weights, if an item is given a place. O(n²) once the places are counted.
    pub fn cost_table(self, data: &Rankings) -> Result<Vec<f64>> {
        require!(self.adds_over_items(), "{self:?} is not a sum over items");
        let n = data.n_items();
        let mut table = data.place_counts(n)?;
        parallel::fill(&mut table, n * parallel::rows_per_task(n), |_, block| {
            for costs in block.chunks_mut(n) {
                let counts = costs.to_vec();
                costs.fill(0.0);
                self.add_costs_from_one_side(counts.iter().zip(costs.iter_mut()));
                self.add_costs_from_one_side(counts.iter().zip(costs.iter_mut()).rev());
            }
            Ok(())
        })?;
        Ok(table)
    }

    /// Adds to each place the cost of the counts before it. Nothing is subtracted, so that
    /// agreement costs exactly nothing.
    fn add_costs_from_one_side<'a>(self, places: impl Iterator<Item = (&'a f64, &'a mut f64)>) {
        let (mut weight, mut gaps, mut squares) = (0.0, 0.0, 0.0);
        for (count, cost) in places {
            squares += 2.0 * gaps + weight;
            gaps += weight;
            *cost += match self {
                Self::Footrule => gaps,
                Self::Spearman => squares,
                _ => weight,
            };
            weight += count;
        }
    }
}

/// The cycles of `j → places[j]` that stay within the slice.
#[inline(always)]
fn closed_cycles(places: &mut [u32]) -> usize {
    const VISITED: u32 = u32::MAX;
    let mut cycles = 0;
    for start in 0..places.len() {
        let mut at = std::mem::replace(&mut places[start], VISITED) as usize;
        while at != start && at < places.len() {
            at = std::mem::replace(&mut places[at], VISITED) as usize;
        }
        cycles += usize::from(at == start);
    }
    cycles
}

/// Patience sorting of a permutation. The tops of the piles are bits of a word if they fit one,
/// and otherwise overwrite the places already dealt.
#[inline(always)]
fn longest_increasing(places: &mut [u32]) -> usize {
    if places.len() <= 64 {
        let deal = |tops: u64, &place: &u32| {
            let higher = tops & (u64::MAX << (place % 64));
            (tops ^ (higher & higher.wrapping_neg())) | 1 << (place % 64)
        };
        return places.iter().fold(0, deal).count_ones() as usize;
    }
    let mut piles = 0;
    for at in 0..places.len() {
        let pile = places[..piles].partition_point(|&top| top < places[at]);
        places[pile] = places[at];
        piles = piles.max(pile + 1);
    }
    piles
}

/// Measures lists against one complete ordering.
#[derive(Clone)]
pub struct Gauge {
    metric: Metric,
    places: Vec<u32>,
    listed: Vec<u32>,
    distances: Vec<i64>,
}

impl Gauge {
    pub fn new(metric: Metric, ordering: &[u32], n: usize) -> Result<Self> {
        let places = permutation::places(ordering, n)?;
        Ok(Self { metric, places, listed: Vec::new(), distances: Vec::new() })
    }

    /// Changes to another ordering of the same items.
    pub fn set(&mut self, ordering: &[u32]) {
        (0..).zip(ordering).for_each(|(place, &item)| self.places[item as usize] = place);
    }

    /// Each item's place in the ordering.
    pub fn places(&self) -> &[u32] {
        &self.places
    }

    /// The distances of a block of rows.
    pub fn distances(&mut self, data: &Rankings, rows: Range<usize>) -> &[i64] {
        self.distances.clear();
        simd::dispatch(
            #[inline(always)]
            || {
                for items in rows.map(|row| data.row(row).items) {
                    self.listed.clear();
                    self.listed.extend(items.iter().map(|&item| self.places[item as usize]));
                    self.distances.push(self.metric.distance(&mut self.listed) as i64);
                }
            },
        );
        &self.distances
    }
}

/// The same top-k lists, with the last item written out in those that leave out only one.
pub fn with_last_items(data: &Rankings) -> Result<Rankings> {
    require!(!data.has_ties() && !data.has_subsets(), "only Kendall's distance takes such rows");
    let n = data.n_items();
    if data.length_range().0 == n {
        return Ok(data.clone());
    }
    let all = (0..n as u32).fold(0, |all, item| all ^ item);
    data.rewrite(n, |rows, writer| {
        for items in rows.map(|row| data.row(row).items) {
            let last = (items.len() + 1 == n).then(|| items.iter().fold(all, |rest, i| rest ^ i));
            writer.push(items.iter().copied().chain(last).zip(0..));
        }
    })
}

/// The rows as lists of all the items, which they must determine.
pub fn complete(data: &Rankings) -> Result<Rankings> {
    let rows = with_last_items(data)?;
    require!(rows.length_range().0 == data.n_items(), "only Kendall's distance takes top-k lists");
    Ok(rows)
}

/// Each row's distance to a complete ordering.
pub fn to_ordering(data: &Rankings, ordering: &[u32], metric: Metric) -> Result<Vec<i64>> {
    let (data, gauge) = (complete(data)?, Gauge::new(metric, ordering, data.n_items())?);
    data.map_blocks(|rows, output| {
        output.copy_from_slice(gauge.clone().distances(&data, rows));
        Ok(())
    })
}

/// Each row's weighted total distance to all the rows, for a distance that adds over items: O(n) a
/// row, from the table of costs.
pub fn total_distances(data: &Rankings, metric: Metric) -> Result<Vec<f64>> {
    let (data, n) = (complete(data)?, data.n_items());
    memory::ensure(16.0 * (n as f64).powi(2), "a table of items by places")?;
    let table = metric.cost_table(&data)?;
    data.map_blocks(|rows, output| {
        rows.zip(output).for_each(|(row, total)| *total = table_cost(&table, data.row(row).items));
        Ok(())
    })
}

/// What an ordering costs by a table of items and places.
pub fn table_cost(table: &[f64], ordering: &[u32]) -> f64 {
    let n = ordering.len();
    ordering.iter().enumerate().map(|(place, &item)| table[item as usize * n + place]).sum()
}
