//! The stage code (Lehmer code) of a list: entry j counts the items not yet listed that the
//! consensus prefers to the j-th. Under Mallows the entries are independent.

use crate::numeric::alias::Alias;
use crate::numeric::geometric::Sampler;
use crate::numeric::guide::{self, Guide};
use crate::numeric::{energy, permutation};
use crate::rankings::{Offsets, Rankings};
use crate::runtime::error::{Result, require};
use crate::runtime::random::{self, Generator, Streams};
use crate::runtime::{memory, parallel, simd};

/// Lists decoded side by side, one in each vector lane.
const LANES: usize = 32;
/// Up to this length the vectorised O(k²) decode beats the O(k log k) one.
const SHORT_LIST: usize = 512;
/// Up to this many items a place fits 16 bits, and a vector holds twice as many.
const NARROW_ITEMS: usize = 1 << 16;
const TABLE_CELLS: usize = 8192;
/// A sample of this many items repays a guide to each stage.
const GUIDED_CELLS: usize = 1 << 20;

/// `m` top-`k` lists whose codes `draw` writes; entry j must be below `n − j`.
#[inline(always)]
pub fn sample(
    consensus: &[u32],
    m: usize,
    k: usize,
    seed: u64,
    draw: impl Fn(&mut Generator, &mut [u32]) + Sync,
) -> Result<Rankings> {
    lists(consensus, m, k, |start, block| {
        let (mut rng, mut decoder) = (random::stream(seed, start), Decoder::default());
        let label = |place: u32| consensus[place as usize];
        simd::dispatch(
            #[inline(always)]
            || {
                for batch in block.chunks_mut(LANES * k) {
                    for code in batch.chunks_mut(k) {
                        draw(&mut rng, code);
                    }
                    decoder.decode_rows(batch, k, consensus.len(), label);
                }
            },
        );
    })
}

/// The lists that `fill(first cell, cells)` writes.
fn lists(
    consensus: &[u32],
    m: usize,
    k: usize,
    fill: impl Fn(usize, &mut [u32]) + Sync,
) -> Result<Rankings> {
    let n = consensus.len();
    permutation::places(consensus, n)?;
    require!(k <= n, "k is {k}, but there are only {n} items");
    let mut items = memory::zeros(m, k, &format!("a sample of {m} lists of {k} items"))?;
    parallel::fill(&mut items, parallel::rows_per_task(k) * k, |start, cells| {
        fill(start, cells);
        Ok(())
    })?;
    Ok(Rankings::from_valid(n, items, Offsets::Fixed { rows: m, length: k }))
}

/// Draws Mallows codes of one θ.
pub struct CodeSampler {
    n: usize,
    /// For the stages with n, n − 1, … choices. Tables are quicker while all of them stay in the
    /// cache; otherwise there are none.
    tables: Vec<Alias>,
    table_free: Sampler,
}

impl CodeSampler {
    /// A sampler for each θ, prepared for the first `depth` stages of `n` items.
    pub fn for_each(thetas: &[f64], n: usize, depth: usize) -> Vec<Self> {
        let fits = depth.saturating_mul(n).saturating_mul(thetas.len()) <= TABLE_CELLS;
        let new = |&theta: &f64| {
            let weights = stage_weights(theta, if fits && depth > 0 { n } else { 0 });
            let tables = (1..=weights.len())
                .rev()
                .take(depth)
                .map(|choices| Alias::new(&weights[..choices]))
                .collect();
            Self { n, tables, table_free: Sampler::new(theta) }
        };
        thetas.iter().map(new).collect()
    }

    /// Fills `code` with the stages that have `choices`, `choices − 1`, … choices.
    #[inline(always)]
    pub fn draw(&self, code: &mut [u32], choices: usize, rng: &mut Generator) {
        // A copy of the generator can live in registers.
        let mut own = rng.clone();
        if let Some(tables) = self.tables.get(self.n - choices..self.n - choices + code.len()) {
            for (value, table) in code.iter_mut().zip(tables) {
                *value = table.draw(&mut own);
            }
        } else {
            for (stage, value) in code.iter_mut().enumerate() {
                *value = self.table_free.draw((choices - stage) as u32, &mut own);
            }
        }
        *rng = own;
    }
}

/// Whether `sample_guided` can make `m` top-`k` lists of `n` items, and they are enough to repay it.
pub fn suits_guides(n: usize, m: usize, k: usize) -> bool {
    k <= n && n <= guide::MAX_VALUES && m.saturating_mul(k) >= GUIDED_CELLS
}

/// Mallows lists whose codes are drawn as bytes, straight into the decoder's lanes.
pub fn sample_guided(
    consensus: &[u32],
    theta: f64,
    m: usize,
    k: usize,
    seed: u64,
) -> Result<Rankings> {
    let (n, weights) = (consensus.len(), stage_weights(theta, consensus.len()));
    let guides = Vec::from_iter((0..k).map(|stage| Guide::new(&weights[..n - stage])));
    // A fixed size spares a check of bounds for each item.
    let mut labels = [0; 256];
    labels[..n].copy_from_slice(consensus);
    lists(consensus, m, k, |start, cells| {
        simd::dispatch(
            #[inline(always)]
            || {
                let (mut rng, mut lanes) = (random::stream(seed, start), vec![[0; LANES]; k]);
                let (mut streams, mut leads) = (
                    Streams::new(seed, [1, 2, 3, 4].map(|lane| start + lane)),
                    vec![[0_u16; LANES]; k],
                );
                for batch in cells.chunks_mut(LANES * k) {
                    for leads in leads.as_flattened_mut().as_chunks_mut::<16>().0 {
                        *leads = bytemuck::cast(streams.next_words());
                    }
                    for ((stage, leads), guide) in lanes.iter_mut().zip(&leads).zip(&guides) {
                        guide.draw(leads, stage, &mut rng);
                    }
                    decode_lanes(&mut lanes);
                    for (lane, list) in (0..LANES).zip(batch.chunks_exact_mut(k)) {
                        for (item, stage) in list.iter_mut().zip(&lanes) {
                            *item = labels[usize::from(stage[lane])];
                        }
                    }
                }
            },
        );
    })
}

fn stage_weights(theta: f64, choices: usize) -> Vec<f64> {
    (0..choices).map(|r| (-energy(theta, r as f64)).exp()).collect()
}

/// Turns codes into the listed items' places in the consensus, with no work that grows with n.
#[derive(Default)]
pub struct Decoder {
    narrow: Vec<[u16; LANES]>,
    wide: Vec<[u32; LANES]>,
    /// `(place, index in the list)`
    sorted: Vec<(u32, u32)>,
    scratch: Vec<(u32, u32)>,
}

impl Decoder {
    /// Decodes, in place, consecutive codes of `k` of `n` items each. Each place passes through
    /// `label` as it is written.
    #[inline(always)]
    pub fn decode_rows(
        &mut self,
        codes: &mut [u32],
        k: usize,
        n: usize,
        label: impl Fn(u32) -> u32,
    ) {
        if n <= NARROW_ITEMS && k <= 4 * SHORT_LIST {
            decode_in_lanes(&mut self.narrow, codes, k, label);
        } else if k <= SHORT_LIST {
            decode_in_lanes(&mut self.wide, codes, k, label);
        } else {
            codes.chunks_mut(k).for_each(|code| self.decode(code));
            codes.iter_mut().for_each(|value| *value = label(*value));
        }
    }

    /// Decodes one code in place, in O(k log k).
    pub fn decode(&mut self, code: &mut [u32]) {
        self.sorted.clear();
        self.sorted.extend(code.iter().copied().zip(0..));
        merge_decode(&mut self.sorted, &mut self.scratch);
        self.sorted.iter().for_each(|&(place, index)| code[index as usize] = place);
    }
}

/// An entry of a code, or the place that it becomes.
trait Place: Copy + Default + Ord + Into<u32> {
    fn of(value: u32) -> Self;
}

macro_rules! places {
    ($($type:ty),+) => {$(
        impl Place for $type {
            #[inline(always)]
            fn of(value: u32) -> Self {
                value as Self
            }
        }
    )+};
}
places!(u8, u16, u32);

#[inline(always)]
fn decode_in_lanes<P: Place>(
    lanes: &mut Vec<[P; LANES]>,
    codes: &mut [u32],
    k: usize,
    label: impl Fn(u32) -> u32,
) {
    lanes.resize(k, [P::default(); LANES]);
    for batch in codes.chunks_mut((LANES * k).max(1)) {
        for (lane, code) in (0..LANES).zip(batch.chunks_exact(k)) {
            lanes.iter_mut().zip(code).for_each(|(stage, &value)| stage[lane] = P::of(value));
        }
        decode_lanes(lanes);
        for (lane, code) in (0..LANES).zip(batch.chunks_exact_mut(k)) {
            code.iter_mut()
                .zip(&*lanes)
                .for_each(|(item, stage)| *item = label(stage[lane].into()));
        }
    }
}

/// Going from the last entry to the first, putting back the item of stage j moves every later item
/// at or beyond its place one step down.
#[inline(always)]
fn decode_lanes<P: Place>(stages: &mut [[P; LANES]]) {
    for last in (1..stages.len()).rev() {
        let mut place = stages[last];
        for earlier in stages[..last].iter().rev() {
            for lane in 0..LANES {
                let step = u32::from(place[lane] >= earlier[lane]);
                place[lane] = P::of(place[lane].into().wrapping_add(step));
            }
        }
        stages[last] = place;
    }
}

/// Decodes each half alone, sorted by place. The second half's places count only the items that the
/// first half left, so the merge adds to each the number of first-half items that it passes.
fn merge_decode(entries: &mut [(u32, u32)], scratch: &mut Vec<(u32, u32)>) {
    if entries.len() < 2 {
        return;
    }
    let middle = entries.len() / 2;
    merge_decode(&mut entries[..middle], scratch);
    merge_decode(&mut entries[middle..], scratch);
    scratch.clear();
    scratch.extend_from_slice(&entries[..middle]);
    let (mut passed, mut next) = (0, middle);
    for slot in 0..entries.len() {
        let later = entries.get(next).map(|&(place, index)| (place + passed as u32, index));
        match later.filter(|later| passed == middle || later.0 < scratch[passed].0) {
            Some(later) => (entries[slot], next) = (later, next + 1),
            None => (entries[slot], passed) = (scratch[passed], passed + 1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::RngExt;

    #[test]
    fn guided_lists_hold_distinct_items_and_each_stage_has_the_mean_of_its_law() {
        for (n, k, m) in [(30, 10, 20_001), (3, 1, 9_000), (90, 90, 2_000), (255, 32, 2_000)] {
            let consensus = Vec::from_iter((0..n as u32).map(|place| (place * 7 + 1) % n as u32));
            let lists = sample_guided(&consensus, 0.02, m, k, 3).unwrap();
            let mut means = vec![0.0; k];
            for list in lists.flat_items().chunks(k) {
                let mut left = consensus.clone();
                for (mean, item) in means.iter_mut().zip(list) {
                    let entry = left.iter().position(|other| other == item).unwrap();
                    left.remove(entry);
                    *mean += entry as f64 / m as f64;
                }
            }
            for (stage, mean) in means.iter().enumerate() {
                let law = crate::numeric::geometric::Stages::new(0.02).moments(n - stage);
                assert!((mean - law.mean).abs() <= 5.0 * (law.variance / m as f64).sqrt() + 1e-9);
            }
        }
    }

    #[test]
    fn all_decoders_equal_taking_items_from_a_list() {
        let mut rng = random::stream(0, 0);
        for (n, k) in
            [(1, 1), (30, 10), (30, 30), (65_536, 9), (65_537, 9), (2100, 4 * SHORT_LIST + 1)]
        {
            let mut codes: Vec<u32> = (0..(LANES + 3) * k)
                .map(|cell| rng.random_range(0..n - (cell % k) as u32))
                .collect();
            let mut expected = Vec::new();
            for code in codes.chunks(k) {
                let mut left: Vec<u32> = (0..n).collect();
                expected.extend(code.iter().map(|&entry| left.remove(entry as usize)));
            }
            Decoder::default().decode_rows(&mut codes, k, n as usize, |place| place);
            assert_eq!(codes, expected);
        }
    }
}
