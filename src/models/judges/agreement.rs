//! Whether judges agree within their tasks: how far the items' net wins spread, in the data and
//! when each row is shuffled.
//!
//! The spread is Σ wins² / variance over the items, which on complete rankings is Friedman's
//! statistic. `consensus::scores::agreement` tests voters over one set of items. Here each task is
//! centred alone, and a row's wins are per item seen, so that long lists do not drown the pairs.

use std::ops::Range;

use rand::RngExt;

use super::Judgements;
use crate::consensus::borda;
use crate::runtime::error::{Result, require};
use crate::runtime::random::Generator;
use crate::runtime::{memory, parallel, random};

pub struct Spreads {
    pub observed: f64,
    /// The part of it that comes from voters who agree with their own other rows.
    pub own: f64,
    /// The spread after each shuffle of every row.
    pub shuffled: Vec<f64>,
}

/// `counts` says how many people each voter stands for.
pub fn spreads(data: &Judgements, counts: &[f64], draws: usize, seed: u64) -> Result<Spreads> {
    require!(counts.len() == data.n_voters(), "each voter needs a count");
    let wins = Wins::of(data, counts)?;
    let shuffled = parallel::map(0..draws, |draw| wins.spread(Some(random::stream(seed, draw))))?;
    Ok(Spreads { observed: wins.spread(None)?, own: wins.own(), shuffled })
}

struct Wins<'a> {
    data: &'a Judgements,
    /// How many rows each stands for.
    weights: Vec<f64>,
    /// For each cell, its wins less its losses, beyond those of an unlisted item, per item seen.
    cells: Vec<f64>,
    /// The variance of each item's total under shuffling.
    variances: Vec<f64>,
}

impl<'a> Wins<'a> {
    fn of(data: &'a Judgements, counts: &[f64]) -> Result<Self> {
        let lists = &data.lists;
        let weight = |(row, &voter): (usize, &u32)| lists.weight(row) * counts[voter as usize];
        let weights: Vec<f64> = data.voters.iter().enumerate().map(weight).collect();
        let mut cells = memory::zeros(lists.flat_items().len(), 1, "the net wins")?;
        // What a top-k list adds to its whole task is kept at the task's first item.
        let (mut variances, mut whole) = (vec![0.0; lists.n_items()], vec![0.0; lists.n_items()]);
        for (index, weight) in weights.iter().enumerate() {
            let (row, span) = (lists.row(index), lists.offsets().span(index..index + 1));
            let (k, is_top_k, wins) = (row.items.len(), data.is_top_k(row), &mut cells[span]);
            let (seen, lead) = if is_top_k { (data.task_items(row).len(), k) } else { (k, 0) };
            let (lift, mut place) = ((seen - k + lead) as f64, 0);
            borda::for_each_score(row, |_, net| {
                wins[place] = (net + lift) / seen as f64;
                place += 1;
            });
            let squares: f64 = wins.iter().map(|wins| wins * wins).sum();
            let variance = weight * (squares / seen as f64 - (lead as f64 / seen as f64).powi(2));
            if is_top_k {
                whole[data.task_items(row).start] += variance;
            } else {
                row.items.iter().for_each(|&item| variances[item as usize] += variance);
            }
        }
        for task in data.spans() {
            task.clone().for_each(|item| variances[item] += whole[task.start]);
        }
        // An item that no row orders has no wins to count.
        variances.iter_mut().filter(|v| **v <= 0.0).for_each(|v| *v = f64::INFINITY);
        Ok(Self { data, weights, cells, variances })
    }

    fn of_row(&self, row: usize) -> &[f64] {
        &self.cells[self.data.lists.offsets().span(row..row + 1)]
    }

    /// With `rng`, each row's wins go to random items among those that it saw. The shuffled sum of
    /// w rows is √w times as large as one's.
    fn spread(&self, mut rng: Option<Generator>) -> Result<f64> {
        let (data, mut totals) = (self.data, vec![0.0; self.variances.len()]);
        let (mut pool, mut listed) = (Vec::from_iter(0..totals.len() as u32), Vec::new());
        for (index, &weight) in self.weights.iter().enumerate() {
            parallel::check_every(4096, index)?;
            let row = data.lists.row(index);
            let (items, weight) = match &mut rng {
                None => (row.items, weight),
                Some(rng) => {
                    row.items.clone_into(&mut listed);
                    let seen = if data.is_top_k(row) {
                        &mut pool[data.task_items(row)]
                    } else {
                        &mut listed[..]
                    };
                    (0..row.items.len())
                        .for_each(|at| seen.swap(at, rng.random_range(at..seen.len())));
                    (&*seen, weight.sqrt())
                }
            };
            for (&item, wins) in items.iter().zip(self.of_row(index)) {
                totals[item as usize] += weight * wins;
            }
        }
        let of_task = |task: Range<usize>| {
            let mean = totals[task.clone()].iter().sum::<f64>() / task.len() as f64;
            task.map(|item| (totals[item] - mean).powi(2) / self.variances[item]).sum::<f64>()
        };
        Ok(data.spans().map(of_task).sum())
    }

    /// The spread's products of two rows by one voter. Top-k lists, whose wins are not centred on
    /// 0, are left out.
    fn own(&self) -> f64 {
        let (data, mut sum) = (self.data, 0.0);
        let mut so_far = vec![(usize::MAX, 0.0); self.variances.len()];
        for (voter, rows) in data.by_voter(0..self.weights.len()) {
            for row in rows.filter(|&row| !data.is_top_k(data.lists.row(row))) {
                for (&item, wins) in data.lists.row(row).items.iter().zip(self.of_row(row)) {
                    let (last, total) = so_far[item as usize];
                    let (total, wins) =
                        (if last == voter { total } else { 0.0 }, self.weights[row] * wins);
                    sum += 2.0 * total * wins / self.variances[item as usize];
                    so_far[item as usize] = (voter, total + wins);
                }
            }
        }
        sum
    }
}
