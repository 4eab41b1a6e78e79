//! Mallows models under Kendall's distance, and their concentric mixtures (Collas & Irurozki 2021).
//!
//! `P(ranking) = Σ_c weight_c · e^{−θ_c d} / Z(shape, θ_c)`, with d the distance to one consensus.
//! A single Mallows model is the mixture of one component.

pub mod exact;
pub mod exchange;
pub mod generalized;
pub mod halves;
pub mod histogram;
pub mod metric;
pub mod moves;
pub mod posterior;
pub mod recursive_inversion;
pub mod scales;
pub mod stage_code;

use rand::RngExt;
use stage_code::CodeSampler;

use crate::distance::Ruler;
use crate::numeric::{energy, normalise_logs, permutation};
use crate::rankings::shapes::{Shape, ShapeDistribution};
use crate::rankings::{Rankings, Unlisted};
use crate::runtime::error::{Result, require};
use crate::runtime::random::Generator;
use crate::runtime::{memory, parallel, simd};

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
}

/// Draws an index with these chances. A single component takes no random number.
#[inline(always)]
fn pick(chances: &[f64], rng: &mut Generator) -> usize {
    let [others @ .., _] = chances else { return 0 };
    if others.is_empty() {
        return 0;
    }
    let mut rest: f64 = rng.random();
    let passed = others.iter().map(|chance| {
        rest -= chance;
        usize::from(rest >= 0.0)
    });
    passed.sum()
}

/// `m` top-`k` lists, with no work per list that grows with the number of items.
pub fn sample(
    consensus: &[u32],
    scales: &Scales,
    m: usize,
    k: usize,
    seed: u64,
) -> Result<Rankings> {
    let n = consensus.len();
    if let [theta] = scales.thetas[..]
        && stage_code::suits_guides(n, m, k)
    {
        return stage_code::sample_guided(consensus, theta, m, k, seed);
    }
    let samplers = CodeSampler::for_each(&scales.thetas, n, k);
    stage_code::sample(
        consensus,
        m,
        k,
        seed,
        #[inline(always)]
        |rng, code| samplers[pick(&scales.weights, rng)].draw(code, n, rng),
    )
}

/// The probabilities of a data set's shapes and distances under one set of scales.
struct Scorer<'a> {
    thetas: &'a [f64],
    log_weights: Vec<f64>,
    laws: Vec<ShapeDistribution>,
}

impl<'a> Scorer<'a> {
    fn new(data: &Rankings, scales: &'a Scales) -> Result<Self> {
        require!(!data.has_subsets(), "a Mallows model cannot score rankings of subsets");
        let (n, longest) = (data.n_items(), data.length_range().1);
        // With ties, a listed group may be the largest, and leave out the unlisted items as well.
        let (depth, tie) = if data.has_ties() { (2 * longest, longest) } else { (longest, 0) };
        Ok(Self {
            thetas: &scales.thetas,
            log_weights: scales.weights.iter().map(|weight| weight.ln()).collect(),
            laws: scales
                .thetas
                .iter()
                .map(|&theta| ShapeDistribution::new(n, theta, depth, tie))
                .collect(),
        })
    }

    /// Writes the posterior over components, and returns the log-probability.
    #[inline(always)]
    fn posterior(&self, shape: &Shape, distance: u64, posterior: &mut [f64]) -> f64 {
        for (c, value) in posterior.iter_mut().enumerate() {
            *value = self.log_weights[c]
                - energy(self.thetas[c], distance as f64)
                - self.laws[c].moments(shape).log_z;
        }
        if let [only] = posterior {
            return std::mem::replace(only, 1.0);
        }
        normalise_logs(posterior)
    }
}

/// Calls `record(log_prob, posterior over components, output)` to fill `width` values for each row.
fn score_rows(
    data: &Rankings,
    consensus: &[u32],
    scales: &Scales,
    width: usize,
    record: impl Fn(f64, &[f64], &mut [f64]) + Sync,
) -> Result<Vec<f64>> {
    let n = data.n_items();
    let (places, scorer) = (permutation::places(consensus, n)?, Scorer::new(data, scales)?);
    let mut output = memory::zeros(data.len(), width, "a value for each ranking")?;
    parallel::fill(&mut output, data.rows_per_task() * width, |start, block| {
        let mut ruler = Ruler::new(&places, Unlisted::Below);
        let mut posterior = vec![0.0; scales.len()];
        simd::dispatch(
            #[inline(always)]
            || {
                for (row, output) in (start / width..).zip(block.chunks_mut(width)) {
                    let (row, shape) = (data.row(row), Shape::of(data.row(row), n));
                    let log_prob = scorer.posterior(&shape, ruler.distance(row), &mut posterior);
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
