//! Rankings in groups that each have their own items, and a consensus for every group.

use std::ops::Range;

use super::kemeny::{self, Solution, search};
use crate::numeric::permutation;
use crate::rankings::pairs::PairCounts;
use crate::rankings::{Offsets, Rankings, Row, Unlisted};
use crate::runtime::error::{Error, Result, require};
use crate::runtime::{memory, parallel};

/// Pieces of a group's majority graph up to this size are solved exactly, in under 0.1 s.
const EXACT_ITEMS: usize = 20;

/// How lists lie end to end, and which of them belong together.
pub struct Layout {
    pub cells: Offsets,
    /// Beside each cell, the place at which its tied group starts. `None` if no list has a tie.
    pub ranks: Option<Vec<u32>>,
    /// Row numbers, one group after another.
    pub rows: Vec<u32>,
    /// Where each group lies in `rows`.
    pub groups: Offsets,
    pub unlisted: Unlisted,
}

impl Layout {
    fn check(&self) -> Result<()> {
        let (rows, cells) = (self.cells.rows(), self.cells.total());
        require!(cells < u32::MAX as usize, "the lists hold over 4 billion items; split the frame");
        require!(
            self.groups.total() == self.rows.len()
                && self.rows.iter().all(|&row| (row as usize) < rows)
                && self.ranks.as_ref().is_none_or(|ranks| ranks.len() == cells),
            "the groups do not match the lists"
        );
        Ok(())
    }

    fn rows_of(&self, group: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.rows[self.groups.span(group..group + 1)].iter().map(|&row| row as usize)
    }

    fn cells_of(&self, row: usize) -> Range<usize> {
        self.cells.span(row..row + 1)
    }
}

/// A group's items are coded from 0 in the order of their labels, so no table of all labels is built.
pub struct Groups {
    layout: Layout,
    /// Each cell's code, in the order of `layout.rows`.
    codes: Vec<u32>,
    /// Where each entry of `layout.rows` lies in `codes`.
    lists: Offsets,
    /// For each group's items in turn, a cell that holds the label.
    label_cells: Vec<u32>,
    /// Where each group lies in `label_cells`.
    items: Offsets,
}

impl Groups {
    /// `key(label(cell))` tells items apart. `Error::Repeated` carries the cell in place of a code.
    pub fn new<L, K: Ord>(
        layout: Layout,
        label: impl Fn(usize) -> L + Sync,
        key: impl Fn(L) -> K + Sync,
    ) -> Result<Self> {
        layout.check()?;
        let lengths = layout.rows.iter().map(|&row| layout.cells_of(row as usize).len() as u32);
        let lists = Offsets::from_lengths(&lengths.collect::<Vec<_>>());
        memory::ensure(lists.total() as f64 * 80.0, "coding the items of each group")?;
        let mut codes = memory::zeros(lists.total(), 1, "a copy of the rankings")?;
        let count = layout.groups.rows();
        let blocks =
            parallel::ranges(count, parallel::rows_per_task(8 * codes.len() / count.max(1)));
        let size = |groups| lists.span(layout.groups.span(groups)).len();
        let outputs = parallel::split(&mut codes, blocks.clone().map(size));
        let parts = parallel::map(blocks.zip(outputs), |(groups, codes)| {
            encode_block(&layout, groups, &label, &key, codes)
        })?;
        let (label_cells, sizes): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let (label_cells, items) = (label_cells.concat(), Offsets::from_lengths(&sizes.concat()));
        Ok(Self { layout, codes, lists, label_cells, items })
    }

    pub fn len(&self) -> usize {
        self.items.rows()
    }

    pub fn n_rows(&self) -> usize {
        self.layout.cells.rows()
    }

    pub fn unlisted(&self) -> Unlisted {
        self.layout.unlisted
    }

    /// The number of different items that the group's rows list.
    pub fn n_items(&self, group: usize) -> usize {
        self.items.span(group..group + 1).len()
    }

    /// The group's rankings, each with its row number.
    pub fn rows(&self, group: usize) -> impl ExactSizeIterator<Item = (usize, Row<'_>)> + Clone {
        self.layout.groups.span(group..group + 1).map(|entry| {
            let row = self.layout.rows[entry] as usize;
            let ranks = self.layout.ranks.as_ref().map(|ranks| &ranks[self.layout.cells_of(row)]);
            (row, Row { items: &self.codes[self.lists.span(entry..entry + 1)], ranks })
        })
    }

    /// For each of a group's codes, a cell that holds its label.
    pub fn cells(&self, group: usize, codes: &[u32]) -> impl Iterator<Item = u32> {
        let cells = &self.label_cells[self.items.span(group..group + 1)];
        codes.iter().map(|&code| cells[code as usize])
    }

    /// Cuts the groups into runs for parallel tasks, given about how many steps each group takes.
    pub fn blocks(&self, cost: impl Fn(usize) -> usize) -> Vec<Range<usize>> {
        let (mut blocks, mut start, mut total) = (Vec::new(), 0, 0_usize);
        for group in 0..self.len() {
            total = total.saturating_add(cost(group));
            if total >= 1 << 17 || group + 1 == self.len() {
                blocks.push(start..group + 1);
                (start, total) = (group + 1, 0);
            }
        }
        blocks
    }
}

/// Writes the codes of these groups' cells; returns a cell for each item, and each group's item count.
fn encode_block<L, K: Ord>(
    layout: &Layout,
    groups: Range<usize>,
    label: impl Fn(usize) -> L,
    key: impl Fn(L) -> K,
    codes: &mut [u32],
) -> Result<(Vec<u32>, Vec<u32>)> {
    // Shuffled rows miss the cache. In loops that do nothing else, the misses overlap.
    let rows = &layout.rows[layout.groups.span(groups.clone())];
    let spans: Vec<_> = rows.iter().map(|&row| layout.cells_of(row as usize)).collect();
    let mut cells = Vec::with_capacity(codes.len());
    for (&row, span) in rows.iter().zip(spans) {
        cells.extend(span.map(|cell| (row, cell as u32)));
    }
    let labels: Vec<L> = cells.iter().map(|&(_, cell)| label(cell as usize)).collect();
    let keys: Vec<K> = labels.into_iter().map(key).collect();

    let (mut label_cells, mut sizes, mut order, mut end) = (vec![], vec![], vec![], 0);
    for group in groups {
        let start = end;
        end += layout.rows_of(group).map(|row| layout.cells_of(row).len()).sum::<usize>();
        order.clear();
        order.extend(start..end);
        // The sort is stable, so that an item's mentions by one row end up side by side.
        order.sort_by_key(|&at| &keys[at]);
        let first = label_cells.len();
        for mentions in order.chunk_by(|&a, &b| keys[a] == keys[b]) {
            if let Some(twice) = mentions.windows(2).find(|at| cells[at[0]].0 == cells[at[1]].0) {
                let (row, cell) = cells[twice[0]];
                return Err(Error::Repeated { row: row as usize, item: cell });
            }
            let code = (label_cells.len() - first) as u32;
            mentions.iter().for_each(|&at| codes[at] = code);
            label_cells.push(cells[mentions[0]].1);
        }
        sizes.push((label_cells.len() - first) as u32);
    }
    Ok((label_cells, sizes))
}

#[derive(Clone, Copy)]
pub enum Rule {
    Borda,
    Kemeny,
    /// Reciprocal rank fusion (Cormack, Clarke & Büttcher 2009): an item scores `Σ 1/(k + place)`.
    Reciprocal(f64),
}

/// Every group's consensus, end to end.
#[derive(Default)]
pub struct Fused {
    /// A cell that holds the label of each item, best first.
    pub cells: Vec<u32>,
    /// Each item's score; for Kemeny's rule, each group's cost.
    pub figures: Vec<f64>,
    /// For Kemeny's rule, whether each group's ordering is proven the best.
    pub optimal: Vec<bool>,
}

pub fn consensus(groups: &Groups, weights: &[f64], rule: Rule) -> Result<Fused> {
    require!(weights.len() == groups.n_rows(), "each row needs one weight");
    let cost = |group| {
        let (n, rows) = (groups.n_items(group), groups.rows(group).len());
        if matches!(rule, Rule::Kemeny) { n * n * rows + (1 << n.min(17)) } else { 4 * n * rows }
    };
    let parts = parallel::map(groups.blocks(cost), |block| {
        let (mut fused, mut tally) = (Fused::default(), Tally::default());
        for group in block {
            tally.rank(groups, group, weights, rule);
            if let Rule::Kemeny = rule {
                let pairs = pair_counts(groups, group, weights)?;
                let solution = best_ordering(&pairs, tally.order.clone())?;
                let places = permutation::places(&solution.ordering, pairs.n_items())?;
                fused.figures.push(pairs.cost(&places)?);
                fused.optimal.push(solution.optimal);
                tally.order = solution.ordering;
            } else {
                fused.figures.extend(tally.order.iter().map(|&item| tally.scores[item as usize]));
            }
            fused.cells.extend(groups.cells(group, &tally.order));
        }
        Ok(fused)
    })?;
    let mut all = Fused::default();
    for part in parts {
        all.cells.extend(part.cells);
        all.figures.extend(part.figures);
        all.optimal.extend(part.optimal);
    }
    Ok(all)
}

/// One group's scores by code, and its items in their order.
#[derive(Default)]
struct Tally {
    scores: Vec<f64>,
    /// Larger is better; items that only rows of weight 0 list have the least.
    keys: Vec<i64>,
    order: Vec<u32>,
}

impl Tally {
    /// Borda's score is the comparisons won less those lost, summed here in time linear in the lists.
    fn rank(&mut self, groups: &Groups, group: usize, weights: &[f64], rule: Rule) {
        let Self { scores, keys, order } = self;
        let (n, below) = (groups.n_items(group), groups.unlisted() == Unlisted::Below);
        scores.clear();
        scores.resize(n, 0.0);
        keys.clear();
        keys.resize(n, i64::MIN);
        let (mut unlisted_score, mut total) = (0.0, 0.0);
        for (index, row) in groups.rows(group).filter(|&(index, _)| weights[index] > 0.0) {
            let (weight, k) = (weights[index], row.items.len());
            // Under `Below` every item is first charged k losses, which a listed one gets back.
            let (rivals, charge) = if below { (n, k) } else { (k, 0) };
            for tie in row.groups() {
                let points = match rule {
                    Rule::Reciprocal(offset) => {
                        1.0 / (offset + (tie.start + tie.end + 1) as f64 / 2.0)
                    }
                    _ => (rivals - tie.end + charge) as f64 - tie.start as f64,
                };
                for &item in &row.items[tie] {
                    scores[item as usize] += weight * points;
                    keys[item as usize] = 0;
                }
            }
            unlisted_score -= weight * charge as f64;
            total += weight;
        }
        let unit = if let Rule::Reciprocal(offset) = rule {
            total / (offset + 1.0)
        } else {
            scores.iter_mut().for_each(|score| *score += unlisted_score);
            total * n.next_power_of_two() as f64
        };
        // Sums that differ only by rounding are ties, which go by label.
        for (key, score) in keys.iter_mut().zip(&*scores).filter(|(key, _)| **key == 0) {
            *key = ((score / unit + 2.0) * 1e12 + 0.5) as i64;
        }
        order.clear();
        order.extend(0..n as u32);
        order.sort_by_key(|&item| std::cmp::Reverse(keys[item as usize]));
    }
}

/// Beyond the exact search, a fixed amount of work on a better ordering and a proof.
fn best_ordering(pairs: &PairCounts, start: Vec<u32>) -> Result<Solution> {
    if pairs.n_items() <= search::BOUNDED_ITEMS {
        let quick = kemeny::solve(pairs, Some(start), EXACT_ITEMS)?;
        if quick.optimal {
            return Ok(quick);
        }
    }
    search::bounded(pairs)
}

fn pair_counts(groups: &Groups, group: usize, weights: &[f64]) -> Result<PairCounts> {
    let rows: Vec<(usize, Row)> = groups.rows(group).collect();
    let n = groups.n_items(group);
    let length = rows.iter().map(|(_, row)| row.items.len()).sum::<usize>() / rows.len().max(1);
    let data = Rankings::from_writer(n, rows.len(), length, |block, writer| {
        rows[block].iter().for_each(|&(_, row)| writer.push_row(row));
    })?;
    let weights = rows.iter().map(|&(index, _)| weights[index]).collect();
    PairCounts::of(&data.with_unlisted(groups.unlisted()).with_weights(Some(weights))?)
}
