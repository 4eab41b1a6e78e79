//! Robust rank aggregation (Kolde, Laur, Adler & Vilo 2012, doi:10.1093/bioinformatics/btr709).
//!
//! An item's value in a list is its place over the size of the list's universe. If m lists are
//! random, the k-th least value is at most r with the chance `P(Binomial(m, r) ≥ k)`. The score is m
//! times the least of those chances. All of it is in logs, since a hundred lists pass 10⁻³⁰⁸.

use crate::rankings::{Rankings, Unlisted};
use crate::runtime::error::Result;
use crate::runtime::{memory, parallel};

/// The log of each item's score. The weights must be whole numbers.
pub fn log_scores(data: &Rankings) -> Result<Vec<f64>> {
    let (n, below) = (data.n_items(), data.unlisted() == Unlisted::Below);
    let mut counts = vec![0; n];
    data.flat_items().iter().for_each(|&item| counts[item as usize] += 1);
    let cells = data.flat_items().len();
    let mut values = memory::zeros::<[f64; 2]>(cells, 1, "every item's places")?;
    let mut by_item = parallel::split(&mut values, counts.iter().copied());
    for block in parallel::ranges(data.len(), data.rows_per_task()) {
        parallel::check()?;
        for (row, weight) in block.map(|index| (data.row(index), data.weight(index))) {
            let universe = if below { n } else { row.items.len() } as f64;
            for tie in row.groups() {
                // By its mean place, an item that every list ties with all others would stand out.
                let value = tie.end as f64 / universe;
                for item in row.items[tie].iter().map(|&item| item as usize) {
                    counts[item] -= 1;
                    by_item[item][counts[item]] = [value, weight];
                }
            }
        }
    }
    let (total, size) = (data.total_weight(), parallel::rows_per_task(16 * cells / n.max(1)));
    let scores = parallel::map(by_item.chunks_mut(size), |items| {
        let score = |values: &mut &mut [[f64; 2]]| {
            let lists = if below { total } else { values.iter().map(|[_, weight]| weight).sum() };
            log_score(values, lists)
        };
        Ok(Vec::from_iter(items.iter_mut().map(score)))
    })?;
    Ok(scores.concat())
}

/// `values` holds each value with the number of lists that give it. The other lists give 1.
fn log_score(values: &mut [[f64; 2]], lists: f64) -> f64 {
    values.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]));
    let (mut k, mut score) = (0.0, 0.0_f64);
    for equal in values.chunk_by(|a, b| a[0] == b[0]) {
        k += equal.iter().map(|[_, weight]| weight).sum::<f64>();
        // From the mean on, the chance is a half or more, which the score's cap of 1 hides.
        if equal[0][0] * lists < k {
            score = score.min(lists.ln() + log_binomial_tail(lists, equal[0][0], k));
        }
    }
    score
}

/// `ln P(Binomial(m, p) ≥ k)` for k above the mean, where each term is less than the one before.
fn log_binomial_tail(m: f64, p: f64, k: f64) -> f64 {
    let (odds, mut j, mut term, mut sum) = (p / (1.0 - p), k, 1.0, 1.0);
    while term > f64::EPSILON * sum {
        term *= odds * (m - j) / (j + 1.0);
        (sum, j) = (sum + term, j + 1.0);
    }
    let ways = log_factorial(m) - log_factorial(k) - log_factorial(m - k);
    ways + k * p.ln() + (m - k) * (-p).ln_1p() + sum.ln()
}

/// From 20 on, Stirling's series is within 10⁻¹⁵ of it.
fn log_factorial(n: f64) -> f64 {
    if n < 20.0 {
        return ((2..=n as u64).product::<u64>() as f64).ln();
    }
    let x = 1.0 / (n * n);
    let rest = (1.0 / 12.0 - x * (1.0 / 360.0 - x * (1.0 / 1260.0 - x / 1680.0))) / n;
    (n + 0.5) * n.ln() - n + std::f64::consts::TAU.ln() / 2.0 + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tail_is_the_sum_of_its_terms() {
        let (m, p) = (60, 0.3_f64);
        let mut terms = vec![(1.0 - p).powi(m)];
        for j in 0..m {
            terms.push(terms[j as usize] * p / (1.0 - p) * f64::from(m - j) / f64::from(j + 1));
        }
        for k in 19..=60 {
            let expected = terms[k..].iter().sum::<f64>().ln();
            assert!((log_binomial_tail(60.0, p, k as f64) - expected).abs() < 1e-12);
        }
    }
}
