//! Which items a chain of comparisons links.

use super::{Rankings, Unlisted};
use crate::runtime::error::Result;
use crate::runtime::parallel;

fn root(parents: &mut [u32], mut item: u32) -> u32 {
    while parents[item as usize] != item {
        parents[item as usize] = parents[parents[item as usize] as usize];
        item = parents[item as usize];
    }
    item
}

impl Rankings {
    /// For each item, the lowest code among those linked to it by rows of positive weight.
    ///
    /// This is union-find, which stops once all are linked: on most data after a few rows. A top-k
    /// list compares its items with all the others.
    pub fn linked(&self) -> Result<Vec<u32>> {
        if self.unlisted == Unlisted::Below {
            return Ok(vec![0; self.n_items]);
        }
        let mut parents: Vec<u32> = (0..self.n_items as u32).collect();
        let mut parts = self.n_items;
        for rows in parallel::ranges(self.len(), self.rows_per_task()) {
            parallel::check()?;
            for row in rows.filter(|&row| self.weight(row) > 0.0) {
                for pair in self.row(row).items.windows(2) {
                    let (a, b) = (root(&mut parents, pair[0]), root(&mut parents, pair[1]));
                    parents[a.max(b) as usize] = a.min(b);
                    parts -= usize::from(a != b);
                }
            }
            if parts <= 1 {
                break;
            }
        }
        Ok((0..self.n_items as u32).map(|item| root(&mut parents, item)).collect())
    }
}
