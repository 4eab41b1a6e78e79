//! The search for a proven optimum, over all the components.
//!
//! It goes through one fixed sequence of steps, which a deadline can only cut short. So whenever it
//! ends with a proof, it ends with the same ordering.

use super::margins::Margins;
use super::piece::Piece;
use super::{Deadline, Layout, Solution};
use crate::rankings::pairs::PairCounts;
use crate::runtime::error::{Result, require};

/// The relaxations of all the components have at most this many cells, of about 100 bytes each.
const RELAXED_CELLS: usize = 1500 * 1500;

pub struct Search {
    /// The items, grouped by component.
    items: Vec<u32>,
    /// Each component that has a cycle, with its start in `items`.
    pub pieces: Vec<(usize, Piece)>,
    rounds: usize,
}

impl Search {
    /// Only components of at most `relaxed_items` get a lower bound, and so can be proven.
    pub fn new(pairs: &PairCounts, relaxed_items: usize, deadline: Deadline) -> Result<Self> {
        let layout = Layout::of(pairs, None)?;
        let (mut pieces, mut numbers) = (Vec::new(), vec![u32::MAX; pairs.n_items()]);
        let (mut spans, mut cells) = (layout.cycles.clone(), 0);
        spans.sort_by_key(|span| span.len());
        for span in spans {
            cells += span.len().pow(2);
            let margins = Margins::of(pairs, &layout.ordering[span.clone()], &mut numbers)?;
            let relax = span.len() <= relaxed_items && cells <= RELAXED_CELLS;
            pieces.push((span.start, Piece::new(margins, relax, deadline)?));
        }
        Ok(Self { items: layout.ordering, pieces, rounds: 0 })
    }

    /// Goes on until there is a proof, `rounds` have been run in all, this call has done `work` steps,
    /// or the deadline passes.
    pub fn advance(&mut self, rounds: usize, work: f64, deadline: Deadline) -> Result<()> {
        let mut done = 0;
        while self.rounds < rounds && (done as f64) < work && !self.is_proven() {
            for (_, piece) in self.pieces.iter_mut().filter(|(_, piece)| !piece.is_proven()) {
                if deadline.has_passed()? {
                    return Ok(());
                }
                done += piece.round(self.rounds, deadline)?;
            }
            self.rounds += 1;
        }
        Ok(())
    }

    pub fn piece(&mut self, index: usize) -> Result<&mut Piece> {
        require!(index < self.pieces.len(), "there is no component {index}");
        Ok(&mut self.pieces[index].1)
    }

    fn is_proven(&self) -> bool {
        self.pieces.iter().all(|(_, piece)| piece.is_proven())
    }

    /// How much less than `ordering` the best ordering could cost.
    pub fn gap(&self) -> f64 {
        self.pieces.iter().fold(0.0, |gap, (_, piece)| gap + (piece.excess - piece.bound))
    }

    pub fn ordering(&self) -> Vec<u32> {
        let mut ordering = self.items.clone();
        for (start, piece) in &self.pieces {
            for (item, &number) in ordering[*start..].iter_mut().zip(&piece.ordering) {
                *item = self.items[start + number as usize];
            }
        }
        ordering
    }
}

/// In `bounded`, components of up to this many items get a lower bound, which is often a proof.
pub const BOUNDED_ITEMS: usize = 400;

/// The best ordering that a fixed amount of work finds.
pub fn bounded(pairs: &PairCounts) -> Result<Solution> {
    let mut search = Search::new(pairs, BOUNDED_ITEMS, Deadline::NEVER)?;
    search.advance(5, 5e7, Deadline::NEVER)?;
    Ok(Solution { ordering: search.ordering(), optimal: search.is_proven() })
}
