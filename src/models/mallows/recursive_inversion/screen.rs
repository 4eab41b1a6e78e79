//! A node's score in a few steps whatever its size, so that only the promising ones are fitted.
//!
//! A node's log-normaliser is that of its set less those of its children. Each set's is worked out
//! once on a grid of θ, with its slope, and a cubic joins the two points about the node's best θ.

use crate::numeric::geometric::Stages;

const POINTS: usize = 48;
const HIGHEST_THETA: f64 = 12.0;

/// At each point of the grid, a log-normaliser and the expected inversions.
type Points = [[f64; 2]; POINTS];

pub struct Curve {
    points: Points,
    /// The inversions again, for a quick look at all of them.
    means: [f32; POINTS],
}

/// How many points of the grid lie before the best θ of a node with these inversions.
#[inline(always)]
pub fn locate(against: f64, [whole, a, b]: [&Curve; 3]) -> usize {
    let mut rising = 0_u32;
    for g in 0..POINTS {
        rising += u32::from(whole.means[g] - a.means[g] - b.means[g] > against as f32);
    }
    rising as usize
}

pub struct Grid {
    thetas: [f64; POINTS],
    /// Of the stages with 1, 2, … choices.
    stages: Vec<Points>,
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
        Curve { points: curve, means: curve.map(|[_, mean]| mean as f32) }
    }

    /// A range for the score of a node with these inversions, a few times the cubic's error wide,
    /// and about its best θ. `located` is from `locate`, whose rounding can leave that unknown.
    #[inline(always)]
    pub fn score(
        &self,
        against: f64,
        sets: [&Curve; 3],
        located: usize,
    ) -> Option<([f64; 2], f64)> {
        let ([whole, a, b], at) = (sets.map(|set| &set.points), located.clamp(1, POINTS - 1) - 1);
        let own = |g: usize, part: usize| whole[g][part] - a[g][part] - b[g][part];
        let width = self.thetas[at + 1] - self.thetas[at];
        let (rise, fall) = (width * (own(at, 1) - against), width * (own(at + 1, 1) - against));
        let value = |g: usize| -self.thetas[g] * against - own(g, 0);
        let (low, high) = (value(at), value(at + 1));
        let (square, cube) =
            (3.0 * (high - low) - 2.0 * rise - fall, rise + fall - 2.0 * (high - low));
        let top = rise / ((square * square - 3.0 * cube * rise).sqrt() - square);
        let score = low + top * (rise + top * (square + top * cube));
        let error = (rise - fall) * (0.002 + 0.01 * width * width) + 1e-10 * (1.0 + whole[at][0]);
        (rise > 0.0 && fall < 0.0 && top > 0.0 && top <= 1.0)
            .then_some(([score - error, score + error], self.thetas[at] + top * width))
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
                let fitted = node::fit(inversions, &ones, children, None, &mut vec![]).score;
                let (against, sets) = (inversions[0], curves.each_ref());
                match grid.score(against, sets, locate(against, sets)) {
                    Some(([low, high], _)) => {
                        assert!((low..=high).contains(&fitted), "{left} and {right} at {share}")
                    }
                    None => {
                        assert!(share == 0.5 || against < 1e-3, "{left} and {right} at {share}")
                    }
                }
            }
        }
    }
}
