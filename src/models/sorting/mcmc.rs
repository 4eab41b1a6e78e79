//! Draws from chains that run in parallel.

use super::chain::Chain;
pub use super::chain::Moves;
use super::{Distribution, balanced_tasks, gather};
use crate::rankings::{Offsets, Rankings};
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel, random};

/// `warmup` and `thin` count sweeps: before the first draw, and for each draw.
pub struct Schedule {
    pub chains: usize,
    pub draws: usize,
    pub warmup: usize,
    pub thin: usize,
    pub moves: Moves,
    /// Whether a sweep of insertions before each draw estimates the mean counts.
    pub is_counted: bool,
}

pub struct Draws {
    /// Each chain's complete draws in turn.
    pub rankings: Rankings,
    /// The share of moves accepted after the warm-up.
    pub acceptance: f64,
    /// An estimate of the law's mean counts, if the plan `is_counted`.
    pub counts: Vec<f64>,
}

/// Runs each chain from a random start.
///
/// The state is recorded whether or not it has moved: keeping accepted states only changes the law.
pub fn sample(law: &Distribution, plan: &Schedule, seed: u64) -> Result<Draws> {
    let (n, rows) = (law.n, plan.chains.saturating_mul(plan.draws));
    require!(rows > 0, "MCMC needs a chain and a draw");
    // Twice the size, for the copy that a caller cuts to its own number and length of lists.
    memory::ensure(rows as f64 * (n + 2) as f64 * 8.0, &format!("a sample of {rows} rankings"))?;
    let mut items = memory::zeros(rows, n, &format!("a sample of {rows} rankings"))?;
    let chains = parallel::map(items.chunks_mut(plan.draws * n).enumerate(), |(index, output)| {
        let mut chain = Chain::new(law, random::stream(seed, index));
        let mut counts = vec![0.0; n * n * usize::from(plan.is_counted)];
        chain.start(&[]);
        (0..plan.warmup).try_for_each(|_| chain.sweep(plan.moves))?;
        (chain.tried, chain.accepted) = (0, 0);
        for draw in output.chunks_mut(n) {
            (0..plan.thin).try_for_each(|_| chain.sweep(plan.moves))?;
            if plan.is_counted {
                chain.count(1.0 / rows as f64, &mut counts)?;
            }
            draw.copy_from_slice(&chain.ordering);
        }
        Ok((chain.accepted, chain.tried, counts))
    })?;
    let (accepted, tried) = chains.iter().fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
    let total = |cell: usize| chains.iter().map(|(.., counts)| counts[cell]).sum();
    Ok(Draws {
        rankings: Rankings::from_valid(n, items, Offsets::Fixed { rows, length: n }),
        acceptance: if tried == 0 { 1.0 } else { accepted as f64 / tried as f64 },
        counts: (0..chains[0].2.len()).map(total).collect(),
    })
}

/// Estimates the weighted total of the lists' mean counts, with a chain over each list's completions.
///
/// The chains continue from `states`, or start at random, and their last states are returned. They
/// share about `sweeps` sweeps in proportion to the lists' weights, and each takes at least one.
pub fn complete(
    law: &Distribution,
    lists: &Rankings,
    states: Option<&Rankings>,
    sweeps: f64,
    seed: u64,
) -> Result<(Rankings, Vec<f64>)> {
    let (n, rows, total) = (law.n, lists.len(), lists.total_weight());
    law.check(lists)?;
    if let Some(states) = states {
        law.check(states)?;
        require!(states.len() == rows && states.length_range().0 == n, "each list needs a state");
    }
    memory::ensure(rows as f64 * n as f64 * 12.0, "a completion of each list")?;
    let turns = |row| (sweeps * (lists.weight(row) / total)).ceil().max(1.0);
    let tasks = balanced_tasks(rows, |row| turns(row) * n.pow(3) as f64);
    let (items, counts) = gather(tasks, n, |rows, counts| {
        let (mut chain, mut items) =
            (Chain::new(law, random::stream(seed, rows.start)), Vec::new());
        for row in rows {
            let list = lists.row(row).items;
            match states {
                Some(states) => chain.resume(states.row(row).items, list.len()),
                None => chain.start(list),
            }
            law.count_leading(list, list.len(), lists.weight(row), counts);
            for _ in 0..turns(row) as usize {
                chain.count(lists.weight(row) / turns(row), counts)?;
            }
            items.extend_from_slice(&chain.ordering);
        }
        Ok(items)
    })?;
    Ok((Rankings::from_valid(n, items, Offsets::Fixed { rows, length: n }), counts))
}
