//! Mallows models under Kendall's distance, and their concentric mixtures (Collas & Irurozki 2021).
//!
//! `P(ranking) = Σ_c weight_c · e^{−θ_c d} / Z(shape, θ_c)`, with d the distance to one consensus.
//! A single Mallows model is the mixture of one component.

pub mod exact;
pub mod histogram;
pub mod stage_code;

use rand::RngExt;

use crate::distance::Ruler;
use crate::error::{Result, require};
use crate::numeric::geometric::Sampler;
use crate::numeric::{energy, normalise_logs, permutation};
use crate::random::Generator;
use crate::rankings::shapes::{Shape, ShapeLaw};
use crate::rankings::{Rankings, Unlisted};
use crate::simd;

/// All that a concentric mixture has besides its consensus: a θ and a weight for each component.
#[derive(Clone, Debug, PartialEq)]
pub struct Scales {
    pub thetas: Vec<f64>,
    pub weights: Vec<f64>,
}

impl Scales {
    pub fn new(thetas: Vec<f64>, weights: Vec<f64>) -> Result<Self> {
        require!(
            !thetas.is_empty() && thetas.len() == weights.len(),
            "each component needs a theta and a weight"
        );
        require!(thetas.iter().all(|&theta| theta >= 0.0), "theta must be 0 or more");
        require!(
            weights.iter().all(|weight| (0.0..=1.0).contains(weight)),
            "a weight must be from 0 to 1"
        );
        Ok(Self { thetas, weights })
    }

    pub fn len(&self) -> usize {
        self.thetas.len()
    }

    #[inline(always)]
    pub fn draw_component(&self, rng: &mut Generator) -> usize {
        if self.len() == 1 {
            return 0;
        }
        let mut rest: f64 = rng.random();
        let passed = self.weights[..self.len() - 1].iter().map(|weight| {
            rest -= weight;
            usize::from(rest >= 0.0)
        });
        passed.sum()
    }
}

/// `m` top-`k` lists, with no work per list that grows with the number of items.
pub fn sample(
    consensus: &[u32],
    scales: &Scales,
    m: usize,
    k: usize,
    seed: u64,
) -> Result<Rankings> {
    let samplers: Vec<Sampler> = scales.thetas.iter().map(|&theta| Sampler::new(theta)).collect();
    let n = consensus.len() as u32;
    stage_code::sample(
        consensus,
        m,
        k,
        seed,
        #[inline(always)]
        |rng, code| {
            let sampler = samplers[scales.draw_component(rng)];
            for (stage, value) in code.iter_mut().enumerate() {
                *value = sampler.draw(n - stage as u32, rng);
            }
        },
    )
}

/// Calls `record(log_prob, posterior over components, output)` to fill `width` values for each row.
fn score_rows(
    data: &Rankings,
    consensus: &[u32],
    scales: &Scales,
    width: usize,
    record: impl Fn(f64, &[f64], &mut [f64]) + Sync,
) -> Result<Vec<f64>> {
    require!(!data.has_subsets(), "a Mallows model cannot score rankings of subsets");
    let (n, longest) = (data.n_items(), data.length_range().1);
    let places = permutation::places(consensus, n)?;
    // With ties, a listed group may be the largest, and leave out the unlisted items as well.
    let (depth, tie) = if data.has_ties() { (2 * longest, longest) } else { (longest, 0) };
    let laws: Vec<ShapeLaw> =
        scales.thetas.iter().map(|&theta| ShapeLaw::new(n, theta, depth, tie)).collect();
    let log_weights: Vec<f64> = scales.weights.iter().map(|weight| weight.ln()).collect();
    let mut output = crate::memory::zeros(data.len(), width, "a value for each ranking")?;
    crate::parallel::fill(&mut output, data.rows_per_task() * width, |start, block| {
        let (mut ruler, mut posterior) =
            (Ruler::new(&places, Unlisted::Below), vec![0.0; scales.len()]);
        simd::dispatch(
            #[inline(always)]
            || {
                for (row, output) in (start / width..).zip(block.chunks_mut(width)) {
                    let row = data.row(row);
                    let (shape, distance) = (Shape::of(row, n), ruler.distance(row) as f64);
                    for (c, value) in posterior.iter_mut().enumerate() {
                        *value = log_weights[c]
                            - energy(scales.thetas[c], distance)
                            - laws[c].moments(&shape).log_z;
                    }
                    let log_prob = normalise_logs(&mut posterior);
                    record(
                        if shape.is_informative(n) { log_prob } else { 0.0 },
                        &posterior,
                        output,
                    );
                }
            },
        );
        Ok(())
    })?;
    Ok(output)
}

pub fn log_probs(data: &Rankings, consensus: &[u32], scales: &Scales) -> Result<Vec<f64>> {
    score_rows(data, consensus, scales, 1, |log_prob, _, output| output[0] = log_prob)
}

/// Row-major: the probability that each row came from each component.
pub fn posteriors(data: &Rankings, consensus: &[u32], scales: &Scales) -> Result<Vec<f64>> {
    score_rows(data, consensus, scales, scales.len(), |_, posterior, output| {
        output.copy_from_slice(posterior)
    })
}
