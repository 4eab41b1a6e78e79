//! The stage code (Lehmer code) of a list: entry j counts the items not yet listed that the
//! consensus prefers to the j-th. Under Mallows the entries are independent.

use crate::numeric::alias::Alias;
use crate::numeric::geometric::Sampler;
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
/// Tasks whose random streams advance together.
const STREAMS: usize = 4;

/// `m` top-`k` lists whose codes `draw` writes; entry j must be below `n − j`.
#[inline(always)]
pub fn sample(
    consensus: &[u32],
    m: usize,
    k: usize,
    seed: u64,
    draw: impl Fn(&mut Generator, &mut [u32]) + Sync,
) -> Result<Rankings> {
    lists(consensus, m, k, 1, |start, block| {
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

/// The lists that `fill(first cell, cells)` writes, for so many `tasks` at a time.
fn lists(
    consensus: &[u32],
    m: usize,
    k: usize,
    tasks: usize,
    fill: impl Fn(usize, &mut [u32]) + Sync,
) -> Result<Rankings> {
    let n = consensus.len();
    permutation::places(consensus, n)?;
    require!(k <= n, "k is {k}, but there are only {n} items");
    let mut items = memory::zeros(m, k, &format!("a sample of {m} lists of {k} items"))?;
    parallel::fill(&mut items, tasks * task_cells(k), |start, cells| {
        fill(start, cells);
        Ok(())
    })?;
    Ok(Rankings::from_valid(n, items, Offsets::Fixed { rows: m, length: k }))
}

fn task_cells(k: usize) -> usize {
    parallel::rows_per_task(k) * k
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
            let weights: Vec<f64> = (0..if fits && depth > 0 { n } else { 0 })
                .map(|r| (-energy(theta, r as f64)).exp())
                .collect();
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

    /// Whether `sample` can make `m` lists, and they fill enough lanes and threads to repay that.
    pub fn suits_lanes(&self, m: usize) -> bool {
        !self.tables.is_empty() && m >= 2 * STREAMS * parallel::rows_per_task(self.tables.len())
    }

    /// The same lists as `draw` gives. A table takes exactly one word, so several tasks can draw
    /// in step, straight into the decoder's lanes.
    pub fn sample(&self, consensus: &[u32], m: usize, seed: u64) -> Result<Rankings> {
        const ROWS: usize = LANES / STREAMS;
        let (k, task) = (self.tables.len(), task_cells(self.tables.len()));
        // A fixed size spares a check of bounds for each item.
        let mut labels = [0; TABLE_CELLS];
        labels[..self.n].copy_from_slice(consensus);
        lists(consensus, m, k, STREAMS, |start, cells| {
            simd::dispatch(
                #[inline(always)]
                || {
                    let mut streams =
                        Streams::new(seed, std::array::from_fn(|lane| start + lane * task));
                    let (mut words, mut lanes) =
                        (vec![[[0; STREAMS]; ROWS]; k], vec![[0_u16; LANES]; k]);
                    // A choice between 16-bit values would compile to a branch.
                    let mut values = vec![[0; LANES]; k];
                    let mut tasks =
                        Vec::from_iter(cells.chunks_mut(task).map(|c| c.chunks_mut(ROWS * k)));
                    for _ in 0..tasks[0].len() {
                        for row in 0..ROWS {
                            for stage in &mut words {
                                stage[row] = streams.next_words();
                            }
                        }
                        for ((stage, words), table) in
                            values.iter_mut().zip(&words).zip(&self.tables)
                        {
                            for (value, &word) in stage.iter_mut().zip(words.as_flattened()) {
                                *value = table.value(word);
                            }
                        }
                        for (narrow, &value) in
                            lanes.as_flattened_mut().iter_mut().zip(values.as_flattened())
                        {
                            *narrow = value as u16;
                        }
                        decode_lanes(&mut lanes);
                        for (task, batches) in tasks.iter_mut().enumerate() {
                            let batch = batches.next().unwrap_or_default();
                            for (row, list) in batch.chunks_mut(k).enumerate() {
                                let lane = (row * STREAMS + task) % LANES;
                                for (item, stage) in list.iter_mut().zip(&lanes) {
                                    *item = labels[stage[lane] as usize % TABLE_CELLS];
                                }
                            }
                        }
                    }
                },
            );
        })
    }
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

impl Place for u16 {
    #[inline(always)]
    fn of(value: u32) -> Self {
        value as u16
    }
}

impl Place for u32 {
    #[inline(always)]
    fn of(value: u32) -> Self {
        value
    }
}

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
    fn tasks_in_step_draw_the_same_lists_as_each_alone() {
        for (n, k, m) in [(30, 10, 70_001), (3, 1, 5), (90, 90, 6_000)] {
            let consensus = Vec::from_iter((0..n as u32).map(|place| (place * 7 + 1) % n as u32));
            let sampler = &CodeSampler::for_each(&[0.2], n, k)[0];
            let alone = sample(&consensus, m, k, 3, |rng, code| sampler.draw(code, n, rng));
            let in_step = sampler.sample(&consensus, m, 3);
            assert!(alone.unwrap().flat_items() == in_step.unwrap().flat_items());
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
