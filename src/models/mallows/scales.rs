//! The θs and weights of a concentric mixture that best explain a histogram.
//!
//! EM alone crawls when components overlap, so each EM step is followed by a damped Newton step,
//! which is kept only if it gains. The likelihood never falls.

use super::Scales;
use super::histogram::Histogram;
use crate::numeric::linear::solve_positive_definite;
use crate::numeric::{energy, normalise_logs};
use crate::runtime::error::Result;
use crate::runtime::parallel;

#[derive(Clone)]
pub struct ScaleFit {
    /// In order of descending θ.
    pub scales: Scales,
    pub log_likelihood: f64,
    pub converged: bool,
}

/// Climbs from `start` for at most `rounds`; with none, it only evaluates the likelihood.
pub fn fit(histogram: &Histogram, start: &Scales, rounds: usize) -> Result<ScaleFit> {
    if rounds == 0 {
        let log_likelihood = Point::new::<false>(histogram, start.clone()).log_likelihood;
        return Ok(ScaleFit { scales: start.clone(), log_likelihood, converged: false });
    }
    let mut point = Point::new::<true>(histogram, start.clone());
    let (mut damping, mut converged) = (1e-2, false);
    for _ in 0..rounds {
        parallel::check()?;
        let before = point.log_likelihood;
        let after_em = Point::new::<true>(histogram, point.em_step(histogram));
        if after_em.log_likelihood >= before {
            point = after_em;
        }
        for _ in 0..6 {
            match point.newton_step(damping).map(|scales| Point::new::<true>(histogram, scales)) {
                Some(trial) if trial.log_likelihood >= point.log_likelihood => {
                    (point, damping) = (trial, (damping / 8.0).max(1e-12));
                    break;
                }
                _ => damping = (damping * 6.0).min(1e3),
            }
        }
        converged = point.log_likelihood - before
            <= 1e-13 * before.abs() + 1e-10 * histogram.total_weight().min(1.0);
        if converged || !point.log_likelihood.is_finite() {
            break;
        }
    }
    let log_likelihood = point.log_likelihood;
    Ok(ScaleFit { scales: descending(point.scales), log_likelihood, converged })
}

/// The same components, in order of descending θ.
pub fn descending(Scales { thetas, weights }: Scales) -> Scales {
    let mut components: Vec<(f64, f64)> = thetas.into_iter().zip(weights).collect();
    components.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (thetas, weights) = components.into_iter().unzip();
    Scales { thetas, weights }
}

/// Scales, with what one pass over the histogram tells about them.
///
/// The parameters of the derivatives are the C θs, then the C log-weights.
struct Point {
    scales: Scales,
    log_likelihood: f64,
    /// Each component's share of the weight at each shape, and of the total distance.
    shape_weights: Vec<Vec<f64>>,
    distances: Vec<f64>,
    gradient: Vec<f64>,
    /// Minus the Hessian.
    information: Vec<f64>,
    /// The diagonal of the information if components were observed. As damping it turns a Newton
    /// step towards EM's.
    complete_information: Vec<f64>,
}

impl Point {
    fn new<const DERIVATIVES: bool>(histogram: &Histogram, scales: Scales) -> Self {
        let (c, size) = (scales.len(), 2 * scales.len());
        let laws: Vec<_> = scales.thetas.iter().map(|&theta| histogram.moments(theta)).collect();
        let log_weights: Vec<f64> = scales.weights.iter().map(|weight| weight.ln()).collect();
        let mut point = Self {
            scales,
            log_likelihood: 0.0,
            shape_weights: vec![vec![0.0; histogram.shapes.len()]; c],
            distances: vec![0.0; c],
            gradient: vec![0.0; size],
            information: vec![0.0; size * size],
            complete_information: vec![0.0; size],
        };
        // The posterior mean of the complete-data score: its second half is the posterior itself.
        let mut score = vec![0.0; size];
        for cell in &histogram.cells {
            for i in 0..c {
                score[c + i] = log_weights[i]
                    - energy(point.scales.thetas[i], cell.distance)
                    - laws[i][cell.shape].log_z;
            }
            point.log_likelihood += cell.weight * normalise_logs(&mut score[c..]);
            if !DERIVATIVES {
                continue;
            }
            for i in 0..c {
                let (law, share) = (laws[i][cell.shape], cell.weight * score[c + i]);
                let residual = law.mean - cell.distance;
                score[i] = score[c + i] * residual;
                point.shape_weights[i][cell.shape] += share;
                point.distances[i] += share * cell.distance;
                point.complete_information[i] += share * law.variance;
                point.information[i * size + i] += share * (law.variance - residual * residual);
                point.information[(c + i) * size + i] -= share * residual;
                point.information[(c + i) * size + c + i] -= share;
            }
            for (i, row) in point.information.chunks_mut(size).enumerate() {
                point.gradient[i] += cell.weight * score[i];
                (0..=i).for_each(|j| row[j] += cell.weight * score[i] * score[j]);
            }
        }
        let total = histogram.total_weight();
        for (i, &weight) in point.scales.weights.iter().enumerate() {
            point.gradient[c + i] -= total * weight;
            point.complete_information[c + i] = total * weight;
            point.information[(c + i) * size + c + i] += total * weight;
            (0..=i).for_each(|j| {
                point.information[(c + i) * size + c + j] -=
                    total * weight * point.scales.weights[j]
            });
        }
        point
    }

    fn em_step(&self, histogram: &Histogram) -> Scales {
        let masses: Vec<f64> =
            self.shape_weights.iter().map(|weights| weights.iter().sum()).collect();
        let total: f64 = masses.iter().sum();
        if total <= 0.0 {
            return self.scales.clone();
        }
        let theta = |i: usize| match masses[i] {
            0.0 => self.scales.thetas[i],
            // θ would only creep towards infinity from here.
            mass if self.distances[i] < 1e-9 * mass.min(1.0) => f64::INFINITY,
            _ => histogram.solve_theta(
                &self.shape_weights[i],
                self.distances[i],
                self.scales.thetas[i],
            ),
        };
        Scales {
            thetas: (0..masses.len()).map(theta).collect(),
            weights: masses.iter().map(|mass| mass / total).collect(),
        }
    }

    /// `None` if the damped information is not positive definite. Parameters at a bound stay there.
    fn newton_step(&self, damping: f64) -> Option<Scales> {
        let (c, size) = (self.scales.len(), self.gradient.len());
        let is_free = |&i: &usize| {
            let is_pinned = i < c
                && self.scales.thetas[i] == 0.0
                && self.gradient[i] <= 1e-9 * self.complete_information[i];
            !is_pinned && self.complete_information[i] > 0.0
        };
        let free: Vec<usize> = (0..size).filter(is_free).collect();
        let entry = |i: usize, j: usize| {
            self.information[i * size + j]
                + if i == j { damping * self.complete_information[i] } else { 0.0 }
        };
        let mut system: Vec<f64> =
            free.iter().flat_map(|&i| free.iter().map(move |&j| entry(i, j))).collect();
        let mut step: Vec<f64> = free.iter().map(|&i| self.gradient[i]).collect();
        solve_positive_definite(&mut system, &mut step).then_some(())?;
        let mut moved: Vec<f64> = self
            .scales
            .thetas
            .iter()
            .copied()
            .chain(self.scales.weights.iter().map(|w| w.ln()))
            .collect();
        free.iter().zip(step).for_each(|(&i, step)| moved[i] += step.clamp(-2.0, 2.0));
        let mut weights = moved.split_off(c);
        normalise_logs(&mut weights);
        Some(Scales { thetas: moved.iter().map(|theta| theta.max(0.0)).collect(), weights })
    }
}
