//! What follows from a Mallows model without data: codes, extensions, marginals and counts.
//!
//! An item is named here by its place in the consensus, unless a function takes the consensus.

pub mod codes;
pub mod counts;
pub mod extension;
pub mod marginals;
pub mod planning;

use super::histogram::solve_theta;
use crate::numeric::geometric::{Moments, Stages};
use crate::runtime::error::{Result, require};

/// The law of the distance from a top-`k` list of `n` items to the consensus.
pub fn moments(n: usize, k: usize, theta: f64) -> Moments {
    let stages = Stages::new(theta);
    (n.saturating_sub(k) + 1..=n).fold(Moments::default(), |sum, j| sum + stages.moments(j))
}

/// The θ at which top-`k` lists of `n` items expect this `distance`.
pub fn theta_for(n: usize, k: usize, distance: f64) -> f64 {
    solve_theta(|theta| moments(n, k, theta), distance, (k as f64 / distance).ln_1p())
}

/// Refuses a computation that would take minutes. `what` completes "… takes 1e12 steps".
fn ensure_steps(steps: f64, what: &str) -> Result<()> {
    const MAX_STEPS: f64 = 1e11;
    require!(
        steps <= MAX_STEPS,
        "{what} takes {steps:.1e} steps, and the limit is {MAX_STEPS:.0e}; use fewer items or a \
         smaller k"
    );
    Ok(())
}
