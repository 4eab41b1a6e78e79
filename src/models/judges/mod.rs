//! Models that rate each voter over many rows.

pub mod agreement;
pub mod crowd;
pub mod panel;

use std::ops::Range;

use crate::rankings::{Offsets, Rankings, Row, Unlisted};
use crate::runtime::error::{Result, require};

/// Rankings by voters, in tasks. The items are coded one task after another, the rows come one
/// voter after another, and a row's weight is how often its voter gave it.
pub struct Judgements {
    lists: Rankings,
    /// Each row's voter.
    voters: Vec<u32>,
    /// Where each task lies among the items.
    tasks: Offsets,
    /// Each item's task.
    task_of: Vec<u32>,
    has_top_k: bool,
}

impl Judgements {
    pub fn new(lists: Rankings, voters: Vec<u32>, sizes: &[u32]) -> Result<Self> {
        let tasks = Offsets::from_lengths(sizes);
        require!(tasks.total() == lists.n_items(), "each item needs one task");
        require!(voters.len() == lists.len() && voters.is_sorted(), "each row needs a voter");
        let repeat = |(task, &size)| std::iter::repeat_n(task, size as usize);
        let task_of = (0..).zip(sizes).flat_map(repeat).collect();
        let mut all = Self { lists, voters, tasks, task_of, has_top_k: true };
        let mut rows = (0..all.voters.len()).map(|row| all.lists.row(row));
        let is_within =
            |row: Row| row.items.iter().all(|&i| all.task_items(row).contains(&(i as usize)));
        require!(rows.clone().all(is_within), "a row spans two tasks");
        all.has_top_k =
            all.lists.unlisted() == Unlisted::Below && rows.any(|row| all.is_top_k(row));
        Ok(all)
    }

    pub fn n_voters(&self) -> usize {
        self.voters.last().map_or(0, |&last| last as usize + 1)
    }

    /// The items of each task.
    fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.tasks.rows()).map(|task| self.tasks.span(task..task + 1))
    }

    /// The items of a row's task. An empty row has none.
    #[inline(always)]
    fn task_items(&self, row: Row) -> Range<usize> {
        let task = row.items.first().map(|&item| self.task_of[item as usize] as usize);
        task.map_or(0..0, |task| self.tasks.span(task..task + 1))
    }

    /// Whether the row puts items that it does not list after those that it does.
    #[inline(always)]
    fn is_top_k(&self, row: Row) -> bool {
        self.has_top_k && row.items.len() < self.task_items(row).len()
    }

    /// Each voter among these rows, with their part of them.
    #[inline(always)]
    fn by_voter(&self, rows: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let mut end = rows.start;
        self.voters[rows].chunk_by(|a, b| a == b).map(move |run| {
            end += run.len();
            (run[0] as usize, end - run.len()..end)
        })
    }
}
