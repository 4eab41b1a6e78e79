//! The likeliest consensus where no assignment gives it: under Cayley's or Ulam's distance, or from
//! top-k lists. Work is counted, never timed, so that a search can be repeated.

use rand::seq::SliceRandom;

use super::likelihood::{Likelihood, Move};
use crate::models::mallows::posterior::{Target, anneal};
use crate::numeric::permutation;
use crate::runtime::error::{Result, require};
use crate::runtime::{parallel, random};

/// Runs of simulated annealing, each from a random ordering.
const RUNS: usize = 8;

pub struct Optimum {
    pub order: Vec<u32>,
    merit: f64,
    /// Whether no swap or insertion improves it.
    pub converged: bool,
    /// Whether every ordering was tried.
    pub proven: bool,
}

/// Tries every ordering if `budget` steps allow it. Otherwise it climbs from each of `starts`, and
/// if `seed` is given, from annealed orderings too.
pub fn maximise(
    likelihood: &Likelihood,
    starts: Vec<Vec<u32>>,
    budget: f64,
    seed: Option<u64>,
) -> Result<Optimum> {
    let (n, mut own) = (likelihood.law().n, likelihood.clone());
    require!(!starts.is_empty(), "a search needs a start");
    starts.iter().try_for_each(|start| permutation::places(start, n).map(drop))?;
    let guess = own.fit_theta(&starts[0], likelihood.law().typical_theta())?.0;
    let each = own.cost(guess) * if own.is_ranked_by_distance() { 1.0 } else { 8.0 };
    if (1..=n).map(|i| i as f64).product::<f64>() * each <= budget / 20.0 {
        return try_all(&mut own, starts[0].clone(), guess);
    }
    // The first start is the most trusted, and may need the longest climb.
    let share = budget / 4.0 / starts.len() as f64;
    let climbs = parallel::map(starts.into_iter().enumerate(), |(index, start)| {
        climb(likelihood.clone(), start, guess, if index == 0 { budget / 4.0 } else { share })
    })?;
    let best = climbs.into_iter().reduce(better).expect("there is a start");
    let share = budget / 4.0 / RUNS as f64;
    let sweeps = (share / (2.0 * n as f64 * likelihood.cost(guess))).min(20.0 * n as f64) as usize;
    let Some(seed) = seed.filter(|_| sweeps >= n) else { return Ok(best) };
    let theta = usable(own.fit_theta(&best.order, guess)?.0);
    let runs = parallel::map(0..RUNS, |run| {
        let (mut own, mut rng) = (likelihood.clone(), random::stream(seed, run));
        let mut order: Vec<u32> = (0..n as u32).collect();
        order.shuffle(&mut rng);
        for sweep in 0..sweeps {
            let beta = 4.0 * anneal(sweep as f64 / sweeps as f64, own.weight());
            own.sweep(&mut order, theta, beta, &mut rng)?;
        }
        climb(likelihood.clone(), order, theta, share)
    })?;
    Ok(runs.into_iter().fold(best, better))
}

/// A θ at which orderings differ in their scores, and all have one.
fn usable(theta: f64) -> f64 {
    if theta == 0.0 { 1e-3 } else { theta.min(30.0) }
}

/// What orderings are ranked by: the log-likelihood at their own θ, or −D if that ranks them alike.
/// Also returns a θ for `score`.
fn merit(likelihood: &mut Likelihood, order: &[u32], guess: f64) -> Result<(f64, f64)> {
    if likelihood.is_ranked_by_distance() {
        return Ok((-likelihood.distance(order)?, 1.0));
    }
    let (theta, log_likelihood) = likelihood.fit_theta(order, guess)?;
    Ok((log_likelihood, usable(theta)))
}

/// Of equals, the first.
fn better(a: Optimum, b: Optimum) -> Optimum {
    if is_above(b.merit, a.merit) { b } else { a }
}

/// Whether a score exceeds another by more than rounding.
fn is_above(score: f64, other: f64) -> bool {
    score - other > 1e-11 * score.abs()
}

/// Takes each swap or insertion that gains, the shortest first, and refits θ after each round.
fn climb(mut own: Likelihood, mut order: Vec<u32>, guess: f64, budget: f64) -> Result<Optimum> {
    let (n, mut theta) = (order.len(), guess);
    let kinds = if own.suits_insertions() { 3 } else { 1 };
    let mut has_moved = true;
    loop {
        let value;
        (value, theta) = merit(&mut own, &order, theta)?;
        if !has_moved || own.work() > budget {
            return Ok(Optimum { order, merit: value, converged: !has_moved, proven: false });
        }
        has_moved = false;
        let mut score = own.score(&order, theta)?;
        for (a, b) in (1..n).flat_map(|gap| (gap..n).map(move |b| (b - gap, b))) {
            if own.work() > budget {
                has_moved = true;
                break;
            }
            let moves = [Move::Swap(a, b), Move::Insert(a, b), Move::Insert(b, a)];
            for change in &moves[..if b == a + 1 { 1 } else { kinds }] {
                let undo = change.apply(&mut order);
                let proposed = own.score(&order, theta)?;
                if is_above(proposed, score) {
                    (score, has_moved) = (proposed, true);
                } else {
                    undo.apply(&mut order);
                }
            }
        }
    }
}

/// Visits every ordering by Heap's algorithm. Of equals, the start is kept.
fn try_all(likelihood: &mut Likelihood, mut order: Vec<u32>, guess: f64) -> Result<Optimum> {
    let mut judge = |order: &[u32]| -> Result<Optimum> {
        let (merit, _) = merit(likelihood, order, guess)?;
        Ok(Optimum { order: order.to_vec(), merit, converged: true, proven: true })
    };
    let mut best = judge(&order)?;
    let (mut turns, mut level) = (vec![0; order.len()], 1);
    while level < order.len() {
        if turns[level] == level {
            (turns[level], level) = (0, level + 1);
            continue;
        }
        order.swap(if level % 2 == 0 { 0 } else { turns[level] }, level);
        (turns[level], level) = (turns[level] + 1, 1);
        best = better(best, judge(&order)?);
    }
    Ok(best)
}
