//! The margins `N[i][j] − N[j][i]` within one component, its items numbered from 0.

use crate::rankings::pairs::PairCounts;
use crate::runtime::error::Result;
use crate::runtime::{memory, parallel};

/// Up to this many items a table is small, however few pairs share a list.
const SMALL: usize = 128;

pub struct Margins {
    pub n: usize,
    /// No margin is larger.
    pub largest: f64,
    table: Table,
}

enum Table {
    Dense(Vec<f64>),
    /// A margin is the difference of two leads, plus the partners' own term. `row` is all zero between
    /// calls.
    Sparse {
        leads: Vec<f64>,
        partners: Vec<Vec<(u32, f64)>>,
        row: Vec<f64>,
    },
}

impl Table {
    /// Sparse, unless a sample of the items finds that a quarter of the pairs share a list.
    fn from_partners(pairs: &PairCounts, items: &[u32], numbers: &[u32]) -> Result<Self> {
        const WHAT: &str = "the search for Kemeny's ordering";
        let partners_of = |item: u32| {
            let mut partners = Vec::new();
            pairs.for_each_partner(item as usize, |other, ahead, behind| {
                if numbers[other] != u32::MAX && ahead != behind {
                    partners.push((numbers[other], ahead - behind));
                }
            });
            parallel::check().map(|()| partners)
        };
        let leads: Vec<f64> = items.iter().map(|&item| pairs.lead(item as usize)).collect();
        let (n, mut entries) = (items.len(), 0);
        for &item in items.iter().step_by(16) {
            entries += 16 * partners_of(item)?.len();
        }
        if 4 * entries <= n * n {
            memory::ensure(32.0 * entries as f64, WHAT)?;
            let partners = items.iter().map(|&item| partners_of(item)).collect::<Result<_>>()?;
            return Ok(Self::Sparse { leads, partners, row: vec![0.0; n] });
        }
        let mut table = memory::zeros(n, n, WHAT)?;
        parallel::fill(&mut table, n * parallel::rows_per_task(n), |start, block| {
            for (i, row) in (start / n..).zip(block.chunks_mut(n)) {
                row.iter_mut().zip(&leads).for_each(|(margin, lead)| *margin = leads[i] - lead);
                partners_of(items[i])?.iter().for_each(|&(j, term)| row[j as usize] += term);
            }
            Ok(())
        })?;
        Ok(Self::Dense(table))
    }
}

impl Margins {
    /// `numbers` has an entry for every item of `pairs`, and is all `u32::MAX` between calls.
    pub fn of(pairs: &PairCounts, items: &[u32], numbers: &mut [u32]) -> Result<Self> {
        let n = items.len();
        let table = if n <= SMALL {
            let row = |&i: &u32| items.iter().map(move |&j| pairs.margin(i as usize, j as usize));
            Table::Dense(items.iter().flat_map(row).collect())
        } else {
            items.iter().zip(0..).for_each(|(&item, number)| numbers[item as usize] = number);
            let table = Table::from_partners(pairs, items, numbers);
            items.iter().for_each(|&item| numbers[item as usize] = u32::MAX);
            table?
        };
        let largest = match &table {
            Table::Dense(table) => table.iter().copied().fold(0.0, f64::max),
            Table::Sparse { leads, partners, .. } => {
                let terms = partners.iter().flatten().map(|&(_, term)| term);
                terms.fold(0.0, f64::max) + leads.iter().copied().fold(0.0, f64::max)
            }
        };
        Ok(Self { n, largest, table })
    }

    /// Lowers to `limit` the margins above it, if some are far above. Returns whether it did.
    pub fn cap(&mut self, limit: f64) -> bool {
        let Table::Dense(table) = &mut self.table else { return false };
        let is_needed = limit > 0.0 && self.largest > 1e3 * limit;
        if is_needed {
            table.iter_mut().for_each(|margin| *margin = margin.clamp(-limit, limit));
            self.largest = limit;
        }
        is_needed
    }

    /// Writes the margin of `item` over each of `others`.
    #[inline(always)]
    pub fn over(&mut self, item: u32, others: &[u32], output: &mut [f64]) {
        let (item, cells) = (item as usize, output.iter_mut().zip(others));
        match &mut self.table {
            Table::Dense(table) => {
                let row = &table[item * self.n..][..self.n];
                cells.for_each(|(margin, &other)| *margin = row[other as usize]);
            }
            Table::Sparse { leads, partners, row } => {
                partners[item].iter().for_each(|&(other, term)| row[other as usize] = term);
                cells.for_each(|(m, &j)| *m = (leads[item] - leads[j as usize]) + row[j as usize]);
                partners[item].iter().for_each(|&(other, _)| row[other as usize] = 0.0);
            }
        }
    }

    /// Row-major, with the items in the order of `ordering`.
    pub fn table_for(&mut self, ordering: &[u32]) -> Vec<f64> {
        let mut table = vec![0.0; self.n * self.n];
        for (&item, row) in ordering.iter().zip(table.chunks_mut(self.n)) {
            self.over(item, ordering, row);
        }
        table
    }

    /// The excess of `ordering`: the sum of the majorities that it overrules, and how many they are.
    /// Its cost is this sum plus the minority of every pair.
    pub fn excess(&mut self, ordering: &[u32]) -> Result<(f64, usize)> {
        if let Table::Sparse { leads, partners, .. } = &self.table {
            return Ok(sparse_excess(leads, partners, ordering));
        }
        let (mut total, mut count, mut row) = (0.0, 0, vec![0.0; ordering.len()]);
        for (place, &item) in ordering.iter().enumerate() {
            parallel::check_every(64, place)?;
            self.over(item, &ordering[..place], &mut row);
            total += row[..place].iter().map(|margin| margin.max(0.0)).sum::<f64>();
            count += row[..place].iter().filter(|&&margin| margin > 0.0).count();
        }
        Ok((total, count))
    }
}

/// `Margins::excess` without a look at every pair: the leads' part from a Fenwick tree over the places,
/// filled by ascending lead, and then a correction for each pair of partners.
fn sparse_excess(leads: &[f64], partners: &[Vec<(u32, f64)>], ordering: &[u32]) -> (f64, usize) {
    let (n, mut total, mut count) = (ordering.len(), 0.0, 0_i64);
    let (mut places, mut tree) = (vec![0; n], vec![(0, 0.0); n]);
    ordering.iter().enumerate().for_each(|(place, &item)| places[item as usize] = place);
    let mut by_lead = Vec::from_iter(0..n);
    // Of equal leads the later item goes in first, so that it is not counted.
    by_lead.sort_by(|&a, &b| leads[a].total_cmp(&leads[b]).then(places[b].cmp(&places[a])));
    for item in by_lead {
        let (mut end, mut at) = (places[item], places[item]);
        while end > 0 {
            let (number, sum) = tree[end - 1];
            (total, count) = (total + (number as f64 * leads[item] - sum), count + number);
            end &= end - 1;
        }
        while at < n {
            tree[at] = (tree[at].0 + 1, tree[at].1 + leads[item]);
            at |= at + 1;
        }
        for &(other, term) in partners[item].iter().filter(|p| places[p.0 as usize] < places[item])
        {
            let lead = leads[item] - leads[other as usize];
            total += (lead + term).max(0.0) - lead.max(0.0);
            count += i64::from(lead + term > 0.0) - i64::from(lead > 0.0);
        }
    }
    (total.max(0.0), count as usize)
}
