//! The strong components of the majority graph, which has an arc from i to j when i beats j.
//!
//! Put in an order that every arc follows, they lose no majority between them, so each can be solved
//! alone. Top-k lists give nearly n²/2 arcs, but between items that share no list the one listed more
//! often wins. So the arcs are never written out, and the search is nearly linear in the pair counts.

use crate::rankings::pairs::PairCounts;
use crate::runtime::error::Result;
use crate::runtime::parallel;

/// Groups `ordering` by component, best first, and returns the components' sizes (Kosaraju's
/// method). Items keep their order within a component, and an ordering that already fits is unchanged.
pub fn split(pairs: &PairCounts, ordering: &mut [u32]) -> Result<Vec<usize>> {
    let swings = pairs.swings();
    let (mut forward, mut finished) = (Walk::new(pairs, &swings, ordering, 1.0), Vec::new());
    for &item in ordering.iter().rev() {
        forward.visit(item, &mut finished)?;
    }
    let (mut backward, mut members) = (Walk::new(pairs, &swings, ordering, -1.0), Vec::new());
    let (mut component, mut sizes) = (vec![0; pairs.n_items()], Vec::new());
    for &item in finished.iter().rev() {
        backward.visit(item, &mut members)?;
        members.iter().for_each(|&member| component[member as usize] = sizes.len());
        sizes.extend(Some(members.len()).filter(|&size| size > 0));
        members.clear();
    }
    ordering.sort_by_key(|&item| component[item as usize]);
    Ok(sizes)
}

/// A depth-first search along the arcs (`sign` 1) or against them (−1).
struct Walk<'a> {
    pairs: &'a PairCounts,
    sign: f64,
    /// Where any two items may be partners, how far behind in lead each can be, and still win.
    swings: &'a Option<Vec<f64>>,
    /// The items by ascending `sign · lead`, and each item's index there (the end, if it has none).
    by_lead: Vec<u32>,
    index: Vec<usize>,
    /// An unvisited index holds itself, and a visited one some later index with none unvisited between.
    skip: Vec<usize>,
}

/// An item, the partners that it still has to try, and how far it has got in `by_lead`.
type Frame = (u32, Vec<u32>, usize);

impl<'a> Walk<'a> {
    fn new(pairs: &'a PairCounts, swings: &'a Option<Vec<f64>>, items: &[u32], sign: f64) -> Self {
        let (mut by_lead, mut index) = (items.to_vec(), vec![items.len(); pairs.n_items()]);
        let lead = |item: u32| sign * pairs.lead(item as usize);
        by_lead.sort_by(|&a, &b| lead(a).total_cmp(&lead(b)));
        by_lead.iter().enumerate().for_each(|(at, &item)| index[item as usize] = at);
        Self { pairs, sign, swings, by_lead, index, skip: (0..=items.len()).collect() }
    }

    fn is_unvisited(&self, item: u32) -> bool {
        let at = self.index[item as usize];
        (at < self.by_lead.len()) & (self.skip[at] == at)
    }

    fn has_arc(&self, from: u32, to: u32) -> bool {
        self.sign * self.pairs.margin(from as usize, to as usize) > 0.0
    }

    /// Appends to `finished` each item that `root` is the first to reach, after all that it reaches.
    fn visit(&mut self, root: u32, finished: &mut Vec<u32>) -> Result<()> {
        let mut stack = Vec::from_iter(self.is_unvisited(root).then(|| self.enter(root)));
        while let Some(frame) = stack.last_mut() {
            if let Some(next) = self.successor(frame) {
                stack.push(self.enter(next));
            } else {
                finished.extend(stack.pop().map(|(item, ..)| item));
            }
            parallel::check_every(64, stack.len() + finished.len())?;
        }
        Ok(())
    }

    fn enter(&mut self, item: u32) -> Frame {
        self.skip[self.index[item as usize]] += 1;
        if self.swings.is_some() {
            return (item, Vec::new(), 0);
        }
        let (lead, mut count) = (self.pairs.lead(item as usize), 0);
        let mut partners = vec![0; self.pairs.n_partners(item as usize)];
        self.pairs.for_each_partner(item as usize, |other, ahead, behind| {
            // The margin is at hand here, where `has_arc` would search two rows for it.
            let margin = (lead - self.pairs.lead(other)) + (ahead - behind);
            let is_won = (self.sign * (ahead - behind) > 0.0) & (self.sign * margin > 0.0);
            // With no branch, which would be as hard to predict as the majorities.
            partners[count] = other as u32;
            count += usize::from(is_won & self.is_unvisited(other as u32));
        });
        partners.truncate(count);
        if partners.capacity() > 256 {
            partners.shrink_to_fit();
        }
        (item, partners, 0)
    }

    /// An arc needs the greater lead or a win within lists, so those are the two places to look.
    fn successor(&mut self, (item, partners, at): &mut Frame) -> Option<u32> {
        while let Some(other) = partners.pop() {
            if self.is_unvisited(other) && self.has_arc(*item, other) {
                return Some(other);
            }
        }
        loop {
            while self.skip[*at] != *at {
                self.skip[*at] = self.skip[self.skip[*at]];
                *at = self.skip[*at];
            }
            let lead = |item: u32| self.sign * self.pairs.lead(item as usize);
            let may_lose = |other: &&u32| match self.swings {
                Some(swings) => lead(**other) - lead(*item) < swings[*item as usize],
                None => lead(**other) < lead(*item),
            };
            let other = *self.by_lead.get(*at).filter(may_lose)?;
            *at += 1;
            if self.has_arc(*item, other) {
                return Some(other);
            }
        }
    }
}
