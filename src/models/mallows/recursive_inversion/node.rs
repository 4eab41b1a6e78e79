//! The best θ of one node, and what the node then adds to the log-likelihood.
//!
//! A set of items has a *profile*: entry s is the weight of the lists that take an item from it
//! while s + 1 are left. A node scores `−θ · inversions − Σ_s c_s ln z(s + 1)`, where c is its own
//! profile less those of its children. Weights here are shares of the total.

/// Turns the weight of the lists that leave each number of a set's items unlisted into its profile.
pub fn accumulate_profile(left_out: &mut [f64]) {
    (1..left_out.len()).for_each(|s| left_out[s] += left_out[s - 1]);
}

#[derive(Clone, Copy, Default)]
pub struct Node {
    pub score: f64,
    pub theta: f64,
    /// Whether the data prefers the second child to the first.
    pub is_swapped: bool,
}

/// `inversions` counts the pairs with the second child's item first, and then the other pairs.
/// `near` is a guess at θ.
pub fn fit(
    inversions: [f64; 2],
    whole: &[f64],
    children: [&[f64]; 2],
    near: Option<f64>,
    c: &mut Vec<f64>,
) -> Node {
    c.clear();
    c.extend_from_slice(whole);
    for child in children {
        c.iter_mut().zip(child).for_each(|(sum, value)| *sum -= value);
    }
    let is_swapped = inversions[1] < inversions[0] * (1.0 - 1e-12);
    let (against, with) =
        (inversions[usize::from(is_swapped)], inversions[usize::from(!is_swapped)]);
    if against == 0.0 {
        return Node {
            score: 0.0,
            theta: if with > 0.0 { f64::INFINITY } else { 0.0 },
            is_swapped,
        };
    }
    let theta = solve(against, with, near, c);
    let (q, mut z, mut score) = ((-theta).exp(), 0.0, -theta * against);
    // Stages of one weight share a logarithm. Their product is kept less 1, for the sake of a large θ.
    for run in c[1..].chunk_by(|a, b| a == b).flat_map(|run| run.chunks(100)) {
        let mut excess = 0.0;
        for _ in run {
            z = q * (1.0 + z);
            excess = excess * (1.0 + z) + z;
        }
        score -= if run[0] == 0.0 { 0.0 } else { run[0] * f64::ln_1p(excess) };
    }
    Node { score, theta, is_swapped }
}

/// Newton's method on the log of the expected inversions, kept inside a bracket of the root.
fn solve(against: f64, with: f64, near: Option<f64>, c: &[f64]) -> f64 {
    if with <= against * (1.0 + 1e-12) {
        return 0.0;
    }
    let (mut low, mut high) = (0.0, 750.0);
    let rough = || (3.0 * (with / against).ln() / (c.len() + 1) as f64).min(700.0);
    let mut theta = near.unwrap_or_else(rough);
    for _ in 0..100 {
        let (mean, variance) = moments(theta, c);
        (low, high) = if mean > against { (theta, high) } else { (low, theta) };
        let step = (mean / against).ln() * mean / variance;
        if step.abs() < 1e-6 * theta || high - low < 1e-13 {
            return (theta + step).max(low).min(high);
        }
        let is_inside = low < theta + step && theta + step < high;
        theta = if is_inside { theta + step } else { ((low + high) / 2.0).min(2.0 * theta) };
    }
    theta
}

/// The stages' moments, weighted by `c`. A search needs millions, so the sums over `e^{−θv}` are
/// built up from one stage to the next, with one exponential in all.
fn moments(theta: f64, c: &[f64]) -> (f64, f64) {
    let q = (-theta).exp();
    let (mut power, mut sums, mut mean, mut variance) = (1.0, [1.0, 0.0, 0.0], 0.0, 0.0);
    for (v, &weight) in c.iter().enumerate().skip(1) {
        let v = v as f64;
        power *= q;
        sums = [sums[0] + power, sums[1] + v * power, sums[2] + v * v * power];
        // Of complete rankings, only twice as many stages count as the smaller child has items.
        if weight == 0.0 {
            continue;
        }
        let scale = 1.0 / sums[0];
        mean += weight * sums[1] * scale;
        variance += weight * (sums[2] - sums[1] * sums[1] * scale) * scale;
    }
    (mean, variance)
}
