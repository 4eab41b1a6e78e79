//! The number of top-k lists at each distance from an ordering: for k = n, the Mahonian numbers.

use bytemuck::Zeroable;

use super::ensure_steps;
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel};

/// `value · STEP^scale`. The counts run from 1 to nearly n!, which no one scale of a float spans.
#[derive(Clone, Copy)]
struct Wide {
    value: f64,
    scale: i32,
}

// SAFETY: both fields are numbers, for which all-zero bits are valid.
unsafe impl Zeroable for Wide {}

/// 2⁵⁰⁰: a power of two, so that counts below 2⁵³ stay exact.
const STEP: f64 = f64::from_bits((1023 + 500) << 52);

impl Wide {
    /// The value on a scale that is at most one step lower.
    #[inline(always)]
    fn on(self, scale: i32) -> f64 {
        match self.scale - scale {
            0 => self.value,
            -1 => self.value / STEP,
            1 => self.value * STEP,
            _ => 0.0,
        }
    }
}

/// The count at each distance from 0 to the greatest, or its natural log. Counts past the range of
/// a float are infinite.
///
/// A stage of j choices replaces each count by the sum of j neighbours. The counts are symmetric
/// and rise to the middle, so the running sum over that half only grows, and loses no digits.
pub fn at_each_distance(n: usize, k: usize, log: bool) -> Result<Vec<f64>> {
    const WHAT: &str = "counting the rankings at each distance";
    require!(k <= n, "k is {k}, but there are only {n} items");
    let greatest = k * (2 * n - k).saturating_sub(1) / 2;
    let mut output = memory::zeros(greatest + 1, 1, WHAT)?;
    ensure_steps(greatest as f64 * k as f64, WHAT)?;
    memory::ensure(24.0 * greatest as f64, WHAT)?;
    let half = || memory::zeros::<Wide>(greatest / 2 + 1, 1, WHAT);
    let (mut counts, mut next, mut span) = (half()?, half()?, 0);
    counts[0].value = 1.0;
    for choices in n - k + 1..=n {
        let at = |d: usize| if d > span { Wide::zeroed() } else { counts[d.min(span - d)] };
        let mut sum = Wide::zeroed();
        for (d, count) in next[..=(span + choices - 1) / 2].iter_mut().enumerate() {
            parallel::check_every(1 << 16, d)?;
            let leaving = d.checked_sub(choices).map_or(0.0, |d| at(d).on(sum.scale));
            sum.value += at(d).on(sum.scale) - leaving;
            if sum.value >= STEP {
                sum = Wide { value: sum.value / STEP, scale: sum.scale + 1 };
            }
            *count = sum;
        }
        std::mem::swap(&mut counts, &mut next);
        span += choices - 1;
    }
    parallel::fill(&mut output, 1 << 16, |start, block| {
        for (d, count) in (start..).zip(block) {
            let Wide { value, scale } = counts[d.min(greatest - d)];
            *count = if log {
                value.ln() + f64::from(scale) * STEP.ln()
            } else {
                value * STEP.powi(scale)
            };
        }
        Ok(())
    })?;
    Ok(output)
}
