//! A node's score in a few steps whatever its size, so that only the promising ones are fitted.
//!
//! A node's log-normaliser is that of its set less those of its children. Each set's is worked out
//! once on a grid of θ, with its slope, and a cubic joins the two points about the node's best θ.

use crate::numeric::geometric::Stages;

const POINTS: usize = 48;
const HIGHEST_THETA: f64 = 12.0;

/// At each point of the grid, a log-normaliser and the expected inversions.
pub type Curve = [[f64; 2]; POINTS];

pub struct Grid {
    thetas: [f64; POINTS],
    /// Of the stages with 1, 2, … choices.
    stages: Vec<Curve>,
}

impl Grid {
    /// Steps are even below θ = 1/n, the scale of the largest stage, and geometric above.
    pub fn new(n: usize) -> Self {
        let step = (HIGHEST_THETA * n as f64).ln_1p() / (POINTS - 1) as f64;
        let thetas: [f64; POINTS] = std::array::from_fn(|g| (step * g as f64).exp_m1() / n as f64);
        let stage = |choices| {
            thetas.map(|theta| Stages::new(theta).moments(choices)).map(|law| [law.log_z, law.mean])
        };
        Self { thetas, stages: (1..=n).map(stage).collect() }
    }

    #[inline(always)]
    pub fn curve(&self, profile: &[f64]) -> Curve {
        let mut curve = [[0.0; 2]; POINTS];
        for (weight, stage) in profile.iter().zip(&self.stages) {
            let cells = curve.as_flattened_mut().iter_mut().zip(stage.as_flattened());
            cells.for_each(|(sum, value)| *sum += weight * value);
        }
        curve
    }

    /// A range for the score of a node with these inversions, a few times the cubic's error wide.
    /// `at` is where on the grid to start looking, and is left where the best θ was.
    #[inline(always)]
    pub fn score(&self, against: f64, [whole, a, b]: [&Curve; 3], at: &mut usize) -> [f64; 2] {
        let own = |g: usize, part: usize| whole[g][part] - a[g][part] - b[g][part];
        let slope = |g: usize| own(g, 1) - against;
        while *at > 0 && slope(*at) <= 0.0 {
            *at -= 1;
        }
        while *at + 2 < POINTS && slope(*at + 1) > 0.0 {
            *at += 1;
        }
        let width = self.thetas[*at + 1] - self.thetas[*at];
        let (rise, fall) = (width * slope(*at), width * slope(*at + 1));
        if !(rise > 0.0 && fall < 0.0) {
            return [f64::NEG_INFINITY, f64::INFINITY];
        }
        let value = |g: usize| -self.thetas[g] * against - own(g, 0);
        let (low, high) = (value(*at), value(*at + 1));
        let (square, cube) =
            (3.0 * (high - low) - 2.0 * rise - fall, rise + fall - 2.0 * (high - low));
        let top = rise / ((square * square - 3.0 * cube * rise).sqrt() - square);
        let score = low + top * (rise + top * (square + top * cube));
        let error = (rise - fall) * (0.002 + 0.01 * width * width) + 1e-10 * (1.0 + whole[*at][0]);
        if (0.0..=1.0).contains(&top) {
            [score - error, score + error]
        } else {
            [low, f64::INFINITY]
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::node;
    use super::*;

    #[test]
    fn the_range_holds_the_fitted_score() {
        for (left, right) in [(1, 1), (1, 40), (7, 9), (50, 50)] {
            let (grid, ones) = (Grid::new(100), vec![1.0; left + right]);
            let curves = [left + right, left, right].map(|size| grid.curve(&ones[..size]));
            for share in (0..200).map(|step| 0.5 * 0.95_f64.powi(step)) {
                let pairs = (left * right) as f64;
                let (inversions, children) =
                    ([share * pairs, (1.0 - share) * pairs], [&ones[..left], &ones[..right]]);
                let fitted = node::fit(inversions, &ones, children, &mut vec![]).score;
                let [low, high] = grid.score(inversions[0], curves.each_ref(), &mut 20);
                assert!(low <= fitted && fitted <= high, "{left} and {right} at {share}");
            }
        }
    }
}
