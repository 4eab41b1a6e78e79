//! What mixtures of any family share.

use crate::numeric::lanes::{exp, greater, ln};
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel, simd};

/// From each component's log-probability of each voter: the voters' own under the mixture, and
/// their posteriors at `[component][voter]`. A voter that no component allows has only zeros.
pub fn posteriors(log_probs: &[&[f64]], weights: &[f64]) -> Result<(Vec<f64>, Vec<f64>)> {
    let voters = log_probs.first().map_or(0, |own| own.len());
    require!(
        log_probs.len() == weights.len() && log_probs.iter().all(|own| own.len() == voters),
        "each component needs a weight, and a value for each voter"
    );
    let mut table = memory::zeros::<f64>(weights.len(), voters, "the posteriors")?;
    let (mut highs, mut sums) = (vec![f64::NEG_INFINITY; voters], vec![0.0; voters]);
    simd::dispatch(
        #[inline(always)]
        || {
            for ((row, own), weight) in table.chunks_mut(voters.max(1)).zip(log_probs).zip(weights)
            {
                let log_weight = weight.ln();
                for ((cell, log_prob), high) in row.iter_mut().zip(*own).zip(&mut highs) {
                    *cell = log_prob + log_weight;
                    *high = greater(*cell, *high);
                }
            }
            for row in table.chunks_mut(voters.max(1)) {
                parallel::check()?;
                for ((cell, &high), sum) in row.iter_mut().zip(&highs).zip(&mut sums) {
                    *cell = exp(*cell - greater(high, f64::MIN));
                    *sum += *cell;
                }
            }
            for (high, sum) in highs.iter_mut().zip(&mut sums) {
                *sum = greater(*sum, 1.0);
                *high += ln(*sum);
            }
            for row in table.chunks_mut(voters.max(1)) {
                row.iter_mut().zip(&sums).for_each(|(cell, sum)| *cell /= sum);
            }
            Ok((highs, table))
        },
    )
}
