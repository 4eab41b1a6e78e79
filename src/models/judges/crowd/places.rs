//! Intervals for places, from draws of independent normal scores.

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::models::judges::Judgements;
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel, random};

/// For each item, the ends of the central interval of its place within its task, from 1.
///
/// Every task gets the same noise, so equal tasks get equal intervals.
pub fn intervals(
    data: &Judgements,
    means: &[f64],
    errors: &[f64],
    level: f64,
    draws: usize,
) -> Result<Vec<[u32; 2]>> {
    let n = data.lists.n_items();
    require!(
        (means.len(), errors.len()) == (n, n) && draws > 0 && (0.0..1.0).contains(&level),
        "each item needs a mean and an error"
    );
    let outside = ((1.0 - level) / 2.0 * draws as f64) as usize;
    let spans: Vec<_> = data.spans().collect();
    let per_block = parallel::rows_per_task(draws * n / spans.len().max(1));
    let parts = parallel::map(spans.chunks(per_block), |spans| {
        let mut ends = Vec::new();
        for task in spans {
            let mut places = memory::zeros::<u32>(task.len(), draws, "the draws of the places")?;
            let (mut rng, mut drawn) = (random::stream(0, 0), Vec::new());
            for draw in 0..draws {
                if task.len() > 1000 {
                    parallel::check()?;
                }
                let score =
                    |item: usize| means[item] + errors[item] * rng.sample::<f64, _>(StandardNormal);
                drawn.clear();
                drawn.extend(task.clone().map(score).zip(0..));
                drawn.sort_unstable_by(|a: &(f64, usize), b| b.0.total_cmp(&a.0));
                (1..)
                    .zip(&drawn)
                    .for_each(|(place, &(_, item))| places[item * draws + draw] = place);
            }
            for places in places.chunks_mut(draws) {
                ends.push(
                    [outside, draws - 1 - outside].map(|at| *places.select_nth_unstable(at).1),
                );
            }
        }
        Ok(ends)
    })?;
    Ok(parts.concat())
}
