//! The generalized Mallows model (Fligner & Verducci 1986): each stage has its own θ.
//!
//! Stage j has `n − j` choices, and `P(count = r) ∝ e^{−θ_j r}`. The counts are independent, and sum
//! to the Kendall distance.

mod by_item;
mod by_place;
pub mod fit;
mod profile;
mod search;

use crate::models::mallows::exact::codes::Encoder;
use crate::models::mallows::stage_code::{self, Decoder};
use crate::numeric::geometric::{Sampler, Stages};
use crate::numeric::{energy, permutation};
use crate::rankings::{Offsets, Rankings};
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel, random, simd};

/// What stage j counts.
#[derive(Clone, Copy, PartialEq)]
pub enum By {
    /// The items not yet listed that the consensus prefers to the voter's j-th.
    Place,
    /// The worse items that the voter puts before the consensus's j-th.
    Item,
}

pub struct Model<'a> {
    consensus: &'a [u32],
    places: Vec<u32>,
    /// One for each item: the last stage has one choice, and the θ 0.
    thetas: Vec<f64>,
    by: By,
}

impl<'a> Model<'a> {
    pub fn new(consensus: &'a [u32], mut thetas: Vec<f64>, by: By) -> Result<Self> {
        thetas.push(0.0);
        let places = permutation::places(consensus, thetas.len())?;
        require!(thetas.iter().all(|&theta| theta >= 0.0), "theta must be 0 or more");
        Ok(Self { consensus, places, thetas, by })
    }

    /// `m` top-`k` lists. By item, a list is cut from a complete ranking.
    pub fn sample(&self, m: usize, k: usize, seed: u64) -> Result<Rankings> {
        let n = self.consensus.len();
        let samplers: Vec<Sampler> = self.thetas.iter().map(|&theta| Sampler::new(theta)).collect();
        let draw = |rng: &mut random::Generator, code: &mut [u32]| {
            for (stage, (value, sampler)) in code.iter_mut().zip(&samplers).enumerate() {
                *value = sampler.draw((n - stage) as u32, rng);
            }
        };
        if self.by == By::Place || k == 0 || k > n {
            return stage_code::sample(self.consensus, m, k, seed, draw);
        }
        let mut items = memory::zeros(m, k, &format!("a sample of {m} lists of {k} items"))?;
        parallel::fill(&mut items, parallel::rows_per_task(n) * k, |start, lists| {
            let (mut rng, mut ranks) = (random::stream(seed, start), vec![0; lists.len() / k * n]);
            ranks.chunks_mut(n).for_each(|code| draw(&mut rng, code));
            // The counts by item are the stage code of the ranks, so decoding gives each item's rank.
            simd::dispatch(
                #[inline(always)]
                || Decoder::default().decode_rows(&mut ranks, n, n, |place| place),
            );
            for (list, ranks) in lists.chunks_mut(k).zip(ranks.chunks(n)) {
                let listed = ranks.iter().zip(self.consensus).filter(|&(&rank, _)| rank < k as u32);
                listed.for_each(|(&rank, &item)| list[rank as usize] = item);
            }
            Ok(())
        })?;
        Ok(Rankings::from_valid(n, items, Offsets::Fixed { rows: m, length: k }))
    }

    pub fn log_probs(&self, data: &Rankings) -> Result<Vec<f64>> {
        let n = self.consensus.len();
        check_data(data, n)?;
        let stages: Vec<Stages> = self.thetas.iter().map(|&theta| Stages::new(theta)).collect();
        let log_z: Vec<f64> = (0..n).map(|j| stages[j].moments(n - j).log_z).collect();
        let term = |j: usize, count: u32| -energy(self.thetas[j], f64::from(count)) - log_z[j];
        data.map_blocks(|rows, output| {
            let (mut counter, mut listed) = (Counter::new(&self.places, self.by), Vec::new());
            for (items, total) in rows.map(|row| data.row(row).items).zip(output) {
                counter.visit(items, |j, count| *total += term(j, count));
                if self.by == By::Place || items.len() + 1 >= n {
                    continue;
                }
                // An unlisted item is behind all the worse listed ones, and any number of the rest.
                listed.clear();
                listed.extend(items.iter().map(|&item| self.places[item as usize] as usize));
                listed.sort_unstable();
                let mut from = 0;
                for (worse, &place) in (1..=listed.len()).rev().zip(&listed) {
                    let free = |j: usize| stages[j].moments(n - j - worse).log_z;
                    *total += (from..place).map(|j| term(j, worse as u32) + free(j)).sum::<f64>();
                    from = place + 1;
                }
                if from > 64 {
                    parallel::check()?;
                }
            }
            Ok(())
        })
    }
}

fn check_data(data: &Rankings, n: usize) -> Result<()> {
    require!(
        data.n_items() == n && !data.has_ties() && !data.has_subsets(),
        "a generalized Mallows model takes untied top-k lists of its own items"
    );
    Ok(())
}

/// Finds the stage counts that a list determines.
struct Counter<'a> {
    places: &'a [u32],
    by: By,
    encoder: Encoder,
    code: Vec<u32>,
}

impl<'a> Counter<'a> {
    fn new(places: &'a [u32], by: By) -> Self {
        Self { places, by, encoder: Encoder::new(places.len()), code: Vec::new() }
    }

    /// Calls `record(stage, count)` for each listed item, and by item for a lone unlisted one too.
    #[inline(always)]
    fn visit(&mut self, items: &[u32], mut record: impl FnMut(usize, u32)) {
        self.code.resize(items.len(), 0);
        self.encoder.encode_list(items, self.places, &mut self.code);
        if self.by == By::Place {
            return self.code.iter().enumerate().for_each(|(stage, &count)| record(stage, count));
        }
        let n = self.places.len();
        let mut unlisted = n * n.saturating_sub(1) / 2;
        for (earlier, (&item, &better_later)) in (0..).zip(items.iter().zip(&self.code)) {
            let place = self.places[item as usize];
            record(place as usize, earlier - (place - better_later));
            unlisted -= place as usize;
        }
        if items.len() + 1 == n {
            record(unlisted, (n - 1 - unlisted) as u32);
        }
    }
}
