//! Exact probabilities, by a recursion over the sets of inserted items: O(2ⁿ n) a ranking.
//! A top-k list has the total of its completions.

use super::{check, relative_ordering};
use crate::numeric::permutation;
use crate::rankings::Rankings;
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel, simd};

const MAX_ITEMS: usize = 16;
/// The most items for a table of every ranking's probability.
const MAX_TABLE_ITEMS: usize = 10;
/// Rankings that go through the recursion side by side, one in each vector lane.
const LANES: usize = 8;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f64; LANES]);

const ONES: Lanes = Lanes([1.0; LANES]);

fn factorial(n: usize) -> f64 {
    (2..=n).map(|factor| factor as f64).product()
}

/// The steps of the recursion for one ranking.
fn steps(n: usize) -> usize {
    n << n >> 1
}

/// Takes rankings one at a time, and adds each one's probability to a chosen slot of `output`.
struct Recursion<'a> {
    n: usize,
    p: f64,
    output: &'a mut [f64],
    slots: Vec<usize>,
    /// At `[a][b]`, for places a < b of the ranking: the chance that a comparison puts a first.
    /// Column n is 1, for an item with none below it.
    wins: Vec<Lanes>,
    /// For a set of places: the chance that its last loses to all the others.
    descents: Vec<Lanes>,
    /// For a set of places: the sum, over the orders of inserting it, of the chance of its ranking.
    totals: Vec<Lanes>,
}

impl<'a> Recursion<'a> {
    fn new(n: usize, p: f64, output: &'a mut [f64]) -> Self {
        let (wins, sets) = (vec![ONES; n * (n + 1)], vec![ONES; 1 << n]);
        Self { n, p, output, slots: Vec::new(), wins, descents: sets.clone(), totals: sets }
    }

    /// `ordering` holds consensus places.
    fn push(&mut self, ordering: &[u32], slot: usize) -> Result<()> {
        let (lane, chances) = (self.slots.len(), [1.0 - self.p, self.p]);
        for (a, row) in self.wins.chunks_mut(self.n + 1).enumerate() {
            for b in a + 1..self.n {
                row[b].0[lane] = chances[usize::from(ordering[a] < ordering[b])];
            }
        }
        self.slots.push(slot);
        if self.slots.len() == LANES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        if self.slots.is_empty() {
            return Ok(());
        }
        let (n, wins) = (self.n, &self.wins[..]);
        let (descents, totals) = (&mut self.descents[..], &mut self.totals[..]);
        simd::dispatch(
            #[inline(always)]
            || recurse(n, wins, descents, totals),
        );
        let orders = factorial(n);
        for (slot, total) in self.slots.drain(..).zip(self.totals[(1 << n) - 1].0) {
            self.output[slot] += total / orders;
        }
        if n > 6 { parallel::check() } else { Ok(()) }
    }
}

#[inline(always)]
fn recurse(n: usize, wins: &[Lanes], descents: &mut [Lanes], totals: &mut [Lanes]) {
    for set in 1..1usize << n {
        let (first, last) = (set.trailing_zeros() as usize, set.ilog2() as usize);
        if first < last {
            let (rest, win) = (descents[set & (set - 1)], wins[first * (n + 1) + last]);
            descents[set] = Lanes(std::array::from_fn(|lane| rest.0[lane] * win.0[lane]));
        }
        let (mut total, mut below, mut new) = ([0.0; LANES], set, first);
        while below != 0 {
            below &= below - 1;
            let next = (below | 1 << n).trailing_zeros() as usize;
            let (before, descent) = (&totals[set ^ 1 << new].0, &descents[set ^ below].0);
            let stop = &wins[new * (n + 1) + next].0;
            for lane in 0..LANES {
                total[lane] += before[lane] * (descent[lane] * stop[lane]);
            }
            new = next;
        }
        totals[set] = Lanes(total);
    }
}

/// Steps to the next arrangement in lexicographic order, if there is one.
fn advance(values: &mut [u32]) -> bool {
    let Some(pivot) = values.windows(2).rposition(|pair| pair[0] < pair[1]) else { return false };
    let larger = values.iter().rposition(|&value| value > values[pivot]).unwrap_or(pivot);
    values.swap(pivot, larger);
    values[pivot + 1..].reverse();
    true
}

/// Level k holds the probability of each top-k list of consensus places, in lexicographic order.
struct Table(Vec<Vec<f64>>);

impl Table {
    fn new(n: usize, p: f64) -> Result<Self> {
        let mut complete = memory::zeros(factorial(n) as usize, 1, "a table of all rankings")?;
        parallel::fill(&mut complete, rows_per_task(n, 1.0), |start, block| {
            let mut unused: Vec<u32> = (0..n as u32).collect();
            let digit = |place| start / factorial(n - 1 - place) as usize % (n - place);
            let mut ordering: Vec<u32> = (0..n).map(|place| unused.remove(digit(place))).collect();
            let (len, mut recursion) = (block.len(), Recursion::new(n, p, block));
            for slot in 0..len {
                recursion.push(&ordering, slot)?;
                advance(&mut ordering);
            }
            recursion.flush()
        })?;
        let mut levels = vec![complete];
        for choices in 1..=n {
            levels.push(levels[choices - 1].chunks(choices).map(|run| run.iter().sum()).collect());
        }
        levels.reverse();
        Ok(Self(levels))
    }

    fn probability(&self, items: &[u32], places: &[u32]) -> f64 {
        let (mut index, mut unused) = (0, u32::MAX);
        for (stage, &item) in items.iter().enumerate() {
            let bit = 1 << places[item as usize];
            index = index * (places.len() - stage) + (unused & (bit - 1)).count_ones() as usize;
            unused ^= bit;
        }
        self.0[items.len()][index]
    }
}

/// Enough rankings to fill the lanes many times over, since each task sets up its own tables.
fn rows_per_task(n: usize, completions: f64) -> usize {
    let rankings = ((1 << 21) / (steps(n) + n * n)).max(8 * LANES);
    ((rankings as f64 / completions) as usize).max(1)
}

/// Scores one data set at one p, under any number of consensuses.
struct Scorer<'a> {
    data: &'a Rankings,
    p: f64,
    completions: f64,
    table: Option<Table>,
}

impl<'a> Scorer<'a> {
    /// Tabulates every ranking if that is less work than `uses` passes over the completions.
    fn new(data: &'a Rankings, p: f64, uses: usize) -> Result<Self> {
        check(data, p, MAX_ITEMS)?;
        let n = data.n_items();
        let lengths = (0..data.len()).map(|row| data.row(row).items.len()).filter(|&k| k > 0);
        let completions: f64 = lengths.map(|k| factorial(n - k)).sum();
        let is_cheaper = n <= MAX_TABLE_ITEMS && factorial(n) < completions * uses as f64;
        Ok(Self { data, p, completions, table: is_cheaper.then(|| Table::new(n, p)).transpose()? })
    }

    fn log_probs(&self, consensus: &[u32]) -> Result<Vec<f64>> {
        let (data, n) = (self.data, self.data.n_items());
        let places = permutation::places(consensus, n)?;
        let mut output = memory::zeros(data.len(), 1, "a value for each ranking")?;
        let rows = match self.table {
            Some(_) => data.rows_per_task(),
            None => rows_per_task(n, (self.completions / data.len() as f64).max(1.0)),
        };
        parallel::fill(&mut output, rows, |start, block| {
            let lists = (start..start + block.len()).map(|row| data.row(row).items);
            if let Some(table) = &self.table {
                for (items, value) in lists.clone().zip(&mut *block) {
                    *value = table.probability(items, &places);
                }
            } else {
                let (mut recursion, mut ordering) = (Recursion::new(n, self.p, block), Vec::new());
                for (slot, items) in lists.clone().enumerate().filter(|list| !list.1.is_empty()) {
                    relative_ordering(items, &places, &mut ordering);
                    recursion.push(&ordering, slot)?;
                    while advance(&mut ordering[items.len()..]) {
                        recursion.push(&ordering, slot)?;
                    }
                }
                recursion.flush()?;
            }
            for (items, value) in lists.zip(block) {
                *value = if items.is_empty() { 0.0 } else { value.ln().min(0.0) };
            }
            Ok(())
        })?;
        Ok(output)
    }
}

pub fn log_probs(data: &Rankings, consensus: &[u32], p: f64) -> Result<Vec<f64>> {
    Scorer::new(data, p, 1)?.log_probs(consensus)
}

/// The weighted log-likelihood under each of `consensuses`, which lie end to end.
pub fn log_likelihoods(data: &Rankings, consensuses: &[u32], p: f64) -> Result<Vec<f64>> {
    let n = data.n_items();
    require!(n > 0, "there are no items");
    let scorer = Scorer::new(data, p, consensuses.len() / n)?;
    let total = |consensus| {
        let terms = scorer.log_probs(consensus)?.into_iter().enumerate();
        let counted = terms.filter(|&(row, _)| data.weight(row) > 0.0);
        Ok(counted.map(|(row, log_prob)| data.weight(row) * log_prob).sum::<f64>())
    };
    let cost = data.len() * if scorer.table.is_some() { n } else { steps(n) };
    let groups = parallel::map(consensuses.chunks(n * parallel::rows_per_task(cost)), |group| {
        group.chunks(n).map(total).collect::<Result<Vec<f64>>>()
    })?;
    Ok(groups.concat())
}
