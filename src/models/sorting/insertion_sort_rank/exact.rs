//! Exact probabilities, by the recursion for each list or from a table of all lists.

use super::recursion::{LANES, Recursion, factorial, steps};
use super::{check, relative_ordering};
use crate::numeric::permutation;
use crate::rankings::Rankings;
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel};

const MAX_ITEMS: usize = 16;
/// The most lists in a table: the complete rankings of 10 items.
const MAX_TABLE: f64 = 3_628_800.0;

/// The number of top-`k` lists.
fn count_lists(n: usize, k: usize) -> f64 {
    factorial(n) / factorial(n - k)
}

/// Steps to the next top-`k` list in lexicographic order, if any. The other values stay ascending.
fn advance(values: &mut [u32], k: usize) {
    values[k..].reverse();
    let Some(pivot) = values.windows(2).rposition(|pair| pair[0] < pair[1]) else { return };
    let larger = values.iter().rposition(|&value| value > values[pivot]).unwrap_or(pivot);
    values.swap(pivot, larger);
    values[pivot + 1..].reverse();
}

/// Level k holds the probability of each top-k list of consensus places, in lexicographic order.
struct Table(Vec<Vec<f64>>);

impl Table {
    /// For lists of up to `k` items.
    fn new(n: usize, k: usize, p: f64) -> Result<Self> {
        let mut longest = memory::zeros(count_lists(n, k) as usize, 1, "a table of all lists")?;
        parallel::fill(&mut longest, rows_per_task(steps(n, k)), |start, block| {
            let mut unused: Vec<u32> = (0..n as u32).collect();
            let digit =
                |place| start / count_lists(n - 1 - place, k - 1 - place) as usize % (n - place);
            let mut ordering: Vec<u32> = (0..k).map(|place| unused.remove(digit(place))).collect();
            ordering.extend(unused);
            let (len, mut recursion) = (block.len(), Recursion::new(n, k, p, block)?);
            for slot in 0..len {
                recursion.push(&ordering, slot)?;
                advance(&mut ordering, k);
            }
            recursion.flush()
        })?;
        let mut levels = vec![longest];
        for (level, choices) in (n - k + 1..=n).enumerate() {
            levels.push(levels[level].chunks(choices).map(|run| run.iter().sum()).collect());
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

/// Enough lists to fill the lanes many times over, since each task sets up its own tables.
fn rows_per_task(steps: usize) -> usize {
    ((1 << 21) / (steps + 64)).max(4 * LANES).next_multiple_of(LANES)
}

/// Scores one data set at one p, under any number of consensuses.
struct Scorer<'a> {
    data: &'a Rankings,
    p: f64,
    /// The steps of the recursion for all the lists.
    steps: usize,
    table: Option<Table>,
}

impl<'a> Scorer<'a> {
    /// Tabulates every list if that is less work than `uses` passes over the lists.
    fn new(data: &'a Rankings, p: f64, uses: usize) -> Result<Self> {
        check(data, p, MAX_ITEMS)?;
        let n = data.n_items();
        let lengths = (0..data.len()).map(|row| data.row(row).items.len()).filter(|&k| k > 0);
        let pass: usize = lengths.map(|k| steps(n, k)).sum();
        let k = data.length_range().1;
        let is_cheaper = count_lists(n, k) * (steps(n, k) as f64) < pass as f64 * uses as f64;
        let table = (is_cheaper && count_lists(n, k) <= MAX_TABLE).then(|| Table::new(n, k, p));
        Ok(Self { data, p, steps: pass, table: table.transpose()? })
    }

    fn log_probs(&self, consensus: &[u32]) -> Result<Vec<f64>> {
        let (data, n) = (self.data, self.data.n_items());
        let places = permutation::places(consensus, n)?;
        let mut output = memory::zeros(data.len(), 1, "a value for each ranking")?;
        let rows = match self.table {
            Some(_) => data.rows_per_task(),
            None => rows_per_task(self.steps / data.len().max(1)),
        };
        parallel::fill(&mut output, rows, |start, block| {
            let lists = (start..start + block.len()).map(|row| data.row(row).items);
            if let Some(table) = &self.table {
                for (items, value) in lists.clone().zip(&mut *block) {
                    *value = table.probability(items, &places);
                }
            } else {
                let mut ordering = Vec::new();
                for k in (1..=n).filter(|&k| lists.clone().any(|items| items.len() == k)) {
                    let mut recursion = Recursion::new(n, k, self.p, block)?;
                    for (slot, items) in lists.clone().enumerate().filter(|row| row.1.len() == k) {
                        relative_ordering(items, &places, &mut ordering);
                        recursion.push(&ordering, slot)?;
                    }
                    recursion.flush()?;
                }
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
    let cost = if scorer.table.is_some() { data.len() * n } else { scorer.steps };
    let groups = parallel::map(consensuses.chunks(n * parallel::rows_per_task(cost)), |group| {
        group.chunks(n).map(total).collect::<Result<Vec<f64>>>()
    })?;
    Ok(groups.concat())
}
