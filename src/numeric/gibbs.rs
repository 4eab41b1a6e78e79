//! A Gibbs step over orderings: the place of one item, given the order of the others.

use super::lanes;
use crate::runtime::random::Generator;
use crate::runtime::simd;

/// A place this much less likely than the best, in logs, is lost in the rounding of their sum.
const NEGLIGIBLE: f64 = -37.0;

/// Draws how many of the others go before the item. Passing each in turn lowers the log-probability
/// by one of `losses`. `sums` is room for one value more than those.
#[inline(always)]
pub fn draw_place(
    losses: impl Iterator<Item = f64>,
    sums: &mut [f64],
    rng: &mut Generator,
) -> usize {
    let (mut level, mut high) = (0.0, 0.0);
    sums[0] = 0.0;
    for (sum, loss) in sums[1..].iter_mut().zip(losses) {
        level -= loss;
        (*sum, high) = (level, if level > high { level } else { high });
    }
    let counts = |level: &f64| level - high > NEGLIGIBLE;
    let first = sums.iter().position(counts).unwrap_or(0);
    let last = sums.iter().rposition(counts).unwrap_or(0);
    let sums = &mut sums[first..=last];
    simd::dispatch(
        #[inline(always)]
        || sums.iter_mut().for_each(|level| *level = lanes::exp(*level - high)),
    );
    lanes::accumulate(sums);
    first + lanes::invert(sums, rng)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::tests::assert_draws_follow;

    #[test]
    fn places_follow_their_summed_losses_however_far_those_lie_from_the_first() {
        let losses = [-900.0, 2_f64.ln(), -(6_f64.ln()), 900.0];
        let draw = |rng: &mut _| draw_place(losses.into_iter(), &mut [0.0; 5], rng) as u32;
        assert_draws_follow(&[0.0, 2.0, 1.0, 6.0, 0.0], draw);
    }
}
