//! The chance that one item precedes another, and that an item takes a place.
//!
//! After the first stage the other items follow a Mallows law again, so both have recursions on the
//! number of items. Their terms are all positive, which keeps tiny probabilities accurate.

use super::ensure_steps;
use crate::numeric::energy;
use crate::numeric::geometric::Stages;
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel, simd};

/// The unnormalised chances of a stage: `power[a] = e^{−θa}`, and `below[a]` sums those before `a`.
struct Masses {
    power: Vec<f64>,
    below: Vec<f64>,
}

impl Masses {
    fn new(n: usize, theta: f64) -> Self {
        let power = (0..=n).map(|a| (-energy(theta, a as f64)).exp()).collect();
        let sum = |a: usize| match a as f64 {
            a if a * theta < f64::EPSILON || a == 0.0 => a,
            a => (-theta * a).exp_m1() / (-theta).exp_m1(),
        };
        Self { power, below: (0..=n).map(sum).collect() }
    }

    /// The mass of the choices `from..to`.
    #[inline(always)]
    fn between(&self, from: usize, to: usize) -> f64 {
        self.power[from] * self.below[to - from]
    }
}

/// Row-major, `n × n`: the chance that a top-`k` list puts item i strictly before item j.
pub fn pairwise(n: usize, k: usize, theta: f64) -> Result<Vec<f64>> {
    const WHAT: &str = "a table of pairwise marginals";
    require!(k <= n, "k is {k}, but there are only {n} items");
    let mut table = memory::zeros(n, n, WHAT)?;
    if k + 1 >= n {
        let reversed: Vec<f64> = (0..n).map(|gap| reversal(gap, theta)).collect();
        fill_rows(&mut table, n, |i, row| {
            (0..i).for_each(|j| row[j] = reversed[i - j]);
            (i + 1..n).for_each(|j| row[j] = 1.0 - reversed[j - i]);
        })?;
        return Ok(table);
    }
    ensure_steps((n as f64).powi(2) * k as f64, WHAT)?;
    let (masses, mut fewer) = (Masses::new(n, theta), memory::zeros(n, n, WHAT)?);
    for size in n - k + 1..=n {
        std::mem::swap(&mut table, &mut fewer);
        fill_rows(&mut table[..size * n], n, |i, row| {
            // The first stage takes i, or an item before both, between the two, or after both.
            let (same, moved) = (&fewer[i * n..][..n], &fewer[i.saturating_sub(1) * n..][..n]);
            let (first, scale) = (masses.power[i], 1.0 / masses.below[size]);
            for j in 0..i {
                let rest = masses.below[j] * moved[j.saturating_sub(1)]
                    + masses.between(j + 1, i) * moved[j]
                    + masses.between(i + 1, size) * same[j];
                row[j] = ((first + rest) * scale).min(1.0);
            }
            for j in i + 1..size {
                let rest = masses.below[i] * moved[j - 1]
                    + masses.between(i + 1, j) * same[j - 1]
                    + masses.between(j + 1, size) * same[j];
                row[j] = ((first + rest) * scale).min(1.0);
            }
        })?;
    }
    Ok(table)
}

/// The chance that a complete ranking reverses two items `gap` places apart (Mallows 1957):
/// `h(gap) − h(gap + 1)` with `h(g) = g / (e^{gθ} − 1)`. Near θ = 0 the two terms cancel, so there it
/// is taken as what a stage's mean gains from one more choice.
fn reversal(gap: usize, theta: f64) -> f64 {
    if gap as f64 * theta < 1.0 {
        let stages = Stages::new(theta);
        return stages.moments(gap + 1).mean - stages.moments(gap).mean;
    }
    let h = |g: usize| g as f64 / (g as f64 * theta).exp_m1();
    h(gap) - h(gap + 1)
}

fn fill_rows(table: &mut [f64], n: usize, work: impl Fn(usize, &mut [f64]) + Sync) -> Result<()> {
    parallel::fill(table, parallel::rows_per_task(n) * n, |start, block| {
        (start / n..).zip(block.chunks_mut(n)).for_each(|(i, row)| work(i, row));
        Ok(())
    })
}

/// Row-major, `depth × n`: the chance that each of the first `depth` places holds each item.
pub fn places(n: usize, depth: usize, theta: f64) -> Result<Vec<f64>> {
    const WHAT: &str = "a table of rank marginals";
    require!(depth <= n, "k is {depth}, but there are only {n} items");
    let mut table = memory::zeros(depth, n, WHAT)?;
    // Reversing both the ranking and the consensus keeps the distance, so half the places suffice.
    let computed = depth.min(n.div_ceil(2));
    ensure_steps(n as f64 * (computed as f64).powi(2) / 2.0, WHAT)?;
    let masses = Masses::new(n, theta);
    let (upper, lower) = table.split_at_mut(computed * n);
    parallel::fill(upper, n * parallel::rows_per_task(n * computed), |start, block| {
        let mut rows = (start / n..).zip(block.chunks_mut(n));
        rows.try_for_each(|(place, row)| occupants(&masses, place, row))
    })?;
    for (place, row) in (computed..).zip(lower.chunks_mut(n.max(1))) {
        row.copy_from_slice(&upper[(n - 1 - place) * n..][..n]);
        row.reverse();
    }
    Ok(table)
}

/// The law of the item at `place`: draw it from the items left, then put back the earlier stages.
fn occupants(masses: &Masses, place: usize, law: &mut [f64]) -> Result<()> {
    let n = law.len();
    (0..n - place).for_each(|i| law[i] = masses.power[i] / masses.below[n - place]);
    // Padded, so that `fewer[i]` is the chance of item i − 1.
    let mut fewer = vec![0.0; n + 1];
    for size in n - place + 1..=n {
        parallel::check()?;
        fewer[1..size].copy_from_slice(&law[..size - 1]);
        let (below, power) = (&masses.below[..size], &masses.power[1..=size]);
        let (moved, same, scale) = (&fewer[..size], &fewer[1..=size], 1.0 / masses.below[size]);
        simd::dispatch(
            #[inline(always)]
            || {
                for (i, chance) in law[..size].iter_mut().enumerate() {
                    let after = power[i] * below[size - 1 - i];
                    *chance = (below[i] * moved[i] + after * same[i]) * scale;
                }
            },
        );
    }
    Ok(())
}
