//! Exact sums for Babington Smith, where a pair's score does not depend on its gap.
//!
//! Let `M(R)` be the log-mass of the orderings of a set R alone. Choosing its first item,
//! `e^M(R) = Σ_{i∈R} e^(lead(i, R) + M(R∖i))` with `lead(i, R) = Σ_{j∈R} S[i][j]`. A set's bits are
//! cut into a high and a low part: `lead` is then the sum of two small tables, which makes the whole
//! O(2ⁿ n), and the blocks whose high parts have equal size are independent tasks.

use super::Distribution;
use crate::numeric::bits::Bits;
use crate::numeric::lanes::{self, LANES, Lanes};
use crate::runtime::error::Result;
use crate::runtime::random::Generator;
use crate::runtime::{parallel, simd};

pub const MAX_ITEMS: usize = 20;
const LOW_BITS: usize = 10;

/// A value for each item.
type ByItem = [Lanes; MAX_ITEMS.div_ceil(LANES)];
const ZEROS: ByItem = [[0.0; LANES]; MAX_ITEMS.div_ceil(LANES)];
const IMPOSSIBLE: ByItem = [[f64::NEG_INFINITY; LANES]; MAX_ITEMS.div_ceil(LANES)];

/// A value for each set, by its high part and then its low part.
type BySet = Vec<Vec<f64>>;

pub struct Table {
    n: usize,
    low_bits: usize,
    low_leads: Vec<ByItem>,
    high_leads: Vec<ByItem>,
    log_masses: BySet,
}

impl Table {
    pub fn new(law: &Distribution) -> Result<Self> {
        let (n, low_bits) = (law.n, law.n.min(LOW_BITS));
        let mut table = Self {
            n,
            low_bits,
            low_leads: leads(law, 0, low_bits),
            high_leads: leads(law, low_bits, n - low_bits),
            log_masses: vec![Vec::new(); 1 << (n - low_bits)],
        };
        for size in 0..=n - low_bits {
            let layer = table.layer(size);
            let blocks = parallel::map(&layer, |&high| {
                Ok(simd::dispatch(
                    #[inline(always)]
                    || table.sum_block(high),
                ))
            })?;
            layer.into_iter().zip(blocks).for_each(|(high, block)| table.log_masses[high] = block);
        }
        Ok(table)
    }

    /// The high parts that hold `size` items.
    fn layer(&self, size: usize) -> Vec<usize> {
        (0..self.high_leads.len()).filter(|high| high.count_ones() as usize == size).collect()
    }

    #[inline(always)]
    fn parts(&self, set: usize) -> (usize, usize) {
        (set >> self.low_bits, set & (self.low_leads.len() - 1))
    }

    pub fn log_mass(&self, set: usize) -> f64 {
        let (high, low) = self.parts(set);
        self.log_masses[high][low]
    }

    /// The rows of `values` that hold items, each with its item's lead over a set added.
    #[inline(always)]
    fn add_leads<'a>(&self, values: &'a mut ByItem, high: usize, low: usize) -> &'a mut [Lanes] {
        let (high, low) = (&self.high_leads[high], &self.low_leads[low]);
        for (row, (high, low)) in values.iter_mut().zip(high.iter().zip(low)) {
            lanes::add(row, &lanes::each(|lane| high[lane] + low[lane]));
        }
        &mut values[..self.n.div_ceil(LANES)]
    }

    /// `M(R∖i)` for each item i of a set R, given the part of R's own block that precedes it.
    #[inline(always)]
    fn without_each(&self, block: &[f64], high: usize, low: usize) -> ByItem {
        let mut values = IMPOSSIBLE;
        let (lows, highs) = values.as_flattened_mut().split_at_mut(self.low_bits);
        for bit in low.members() {
            lows[bit] = block[low ^ 1 << bit];
        }
        for bit in high.members() {
            highs[bit] = self.log_masses[high ^ 1 << bit][low];
        }
        values
    }

    #[inline(always)]
    fn sum_block(&self, high: usize) -> Vec<f64> {
        let mut block = vec![0.0; self.low_leads.len()];
        for low in usize::from(high == 0)..block.len() {
            let mut terms = self.without_each(&block, high, low);
            let terms = self.add_leads(&mut terms, high, low);
            let shift = lanes::highest(terms);
            lanes::exponentiate(terms, shift);
            block[low] = shift + terms.iter().map(lanes::sum).sum::<f64>().ln();
        }
        block
    }

    /// Adds the mean counts among the items of each given `(set, weight)`.
    ///
    /// Weight flows from each set to its subsets as a random ordering's items are taken off the
    /// top. What flows into R as i is taken off is weight with which i beats all of R.
    pub fn count(
        &self,
        sources: impl Iterator<Item = (usize, f64)>,
        counts: &mut [f64],
    ) -> Result<()> {
        let mut flows: BySet = vec![vec![0.0; self.low_leads.len()]; self.high_leads.len()];
        for (set, weight) in sources {
            let (high, low) = self.parts(set);
            flows[high][low] += weight;
        }
        for size in (0..=self.n - self.low_bits).rev() {
            let layer = self.layer(size);
            let blocks = parallel::map(&layer, |&high| {
                Ok(simd::dispatch(
                    #[inline(always)]
                    || self.flow_block(&flows, high),
                ))
            })?;
            for (high, (block, beaten)) in layer.into_iter().zip(blocks) {
                flows[high] = block;
                for (cell, count) in counts.iter_mut().enumerate() {
                    *count += beaten[cell % self.n].as_flattened()[cell / self.n];
                }
            }
        }
        Ok(())
    }

    /// The flows through one block, and for each item the weight with which each other beats it.
    #[inline(always)]
    fn flow_block(&self, flows: &BySet, high: usize) -> (Vec<f64>, Vec<ByItem>) {
        let (mut block, log_masses) = (flows[high].clone(), &self.log_masses[high]);
        let mut by_low = vec![ZEROS; block.len()];
        for (low, inflows) in by_low.iter_mut().enumerate().rev() {
            let mut shares = IMPOSSIBLE;
            let (share, inflow) = (shares.as_flattened_mut(), inflows.as_flattened_mut());
            for bit in (!low & (block.len() - 1)).members() {
                share[bit] = log_masses[low] - log_masses[low | 1 << bit];
                inflow[bit] = block[low | 1 << bit];
            }
            for bit in (!high & (flows.len() - 1)).members() {
                share[self.low_bits + bit] =
                    log_masses[low] - self.log_masses[high | 1 << bit][low];
                inflow[self.low_bits + bit] = flows[high | 1 << bit][low];
            }
            let shares = self.add_leads(&mut shares, high, low);
            // Rounding can lift a log-probability above 0, and far above it if scores are huge.
            shares.as_flattened_mut().iter_mut().for_each(|x| *x = -lanes::greater(-*x, 0.0));
            lanes::exponentiate(shares, 0.0);
            for (inflow, share) in inflows.iter_mut().zip(shares) {
                *inflow = lanes::each(|lane| inflow[lane] * share[lane]);
                block[low] += lanes::sum(inflow);
            }
        }
        // Each fold in half sums the sets that hold the top bit, and then forgets that bit.
        let mut beaten = vec![ZEROS; self.n];
        for bit in (0..self.low_bits).rev() {
            let (without, with) = by_low[..2 << bit].split_at_mut(1 << bit);
            for (without, with) in without.iter_mut().zip(with) {
                add(&mut beaten[bit], with);
                add(without, with);
            }
        }
        high.members().for_each(|bit| beaten[self.low_bits + bit] = by_low[0]);
        (block, beaten)
    }

    /// Fills `list` with the first items of a random ordering.
    #[inline(always)]
    pub fn draw(&self, rng: &mut Generator, list: &mut [u32]) {
        let mut set = (1 << self.n) - 1;
        for slot in list {
            let (high, low) = self.parts(set);
            let mut terms = self.without_each(&self.log_masses[high], high, low);
            let item = lanes::draw(self.add_leads(&mut terms, high, low), self.n, rng);
            (*slot, set) = (item as u32, set ^ 1 << item);
        }
    }
}

/// Each item's lead over each set of the `count` items from `first` on.
fn leads(law: &Distribution, first: usize, count: usize) -> Vec<ByItem> {
    let mut leads = vec![ZEROS; 1 << count];
    for set in 1..leads.len() {
        let newest = first + set.trailing_zeros() as usize;
        leads[set] = leads[set & (set - 1)];
        let scores = law.scores[newest..].iter().step_by(law.n);
        leads[set].as_flattened_mut().iter_mut().zip(scores).for_each(|(lead, s)| *lead += s);
    }
    leads
}

#[inline(always)]
fn add(total: &mut ByItem, other: &ByItem) {
    total.iter_mut().zip(other).for_each(|(total, other)| lanes::add(total, other));
}
