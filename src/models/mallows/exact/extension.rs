//! Random linear extensions (Collas & Irurozki 2021, supplement, Algorithm 1).
//!
//! Given a top-k or tied ranking, the order inside each tied group, the unlisted items included, is
//! an independent Mallows draw with the same θ.

use super::codes::Encoder;
use crate::models::mallows::stage_code::{CodeSampler, Decoder};
use crate::models::mallows::{Scales, pick, posteriors};
use crate::numeric::permutation;
use crate::rankings::{Offsets, Rankings, Row};
use crate::runtime::error::{Result, require};
use crate::runtime::random::{self, Generator};
use crate::runtime::{memory, parallel, simd};

/// A complete ranking for each row, drawn from the model given that row. In a mixture the
/// component is drawn first, from the row's posterior.
pub fn extend(data: &Rankings, consensus: &[u32], scales: &Scales, seed: u64) -> Result<Rankings> {
    require!(!data.has_subsets(), "a Mallows model cannot extend rankings of subsets");
    let (m, n, components) = (data.len(), data.n_items(), scales.len());
    let places = permutation::places(consensus, n)?;
    let mut items = memory::zeros(m, n, &format!("extending {m} rankings to {n} items"))?;
    let shares = if components > 1 { posteriors(data, consensus, scales)? } else { Vec::new() };
    let samplers = CodeSampler::for_each(&scales.thetas, n, n);
    parallel::fill(&mut items, parallel::rows_per_task(n) * n, |start, block| {
        let (mut rng, mut encoder) = (random::stream(seed, start), Encoder::new(n));
        let mut decoder = Decoder::default();
        simd::dispatch(
            #[inline(always)]
            || {
                for (index, code) in (start / n..).zip(block.chunks_mut(n)) {
                    let posterior = shares.get(index * components..(index + 1) * components);
                    let sampler = &samplers[posterior.map_or(0, |shares| pick(shares, &mut rng))];
                    let row = data.row(index);
                    let (listed, rest) = code.split_at_mut(row.items.len());
                    for (place, &item) in listed.iter_mut().zip(row.items) {
                        *place = places[item as usize];
                    }
                    if row.ranks.is_some() {
                        order_ties(row, listed, sampler, &mut rng, &mut decoder);
                    }
                    encoder.encode(listed);
                    sampler.draw(rest, rest.len(), &mut rng);
                }
                decoder.decode_rows(block, n, n, |place| consensus[place as usize]);
            },
        );
        Ok(())
    })?;
    Rankings::from_valid(n, items, Offsets::Fixed { rows: m, length: n })
        .with_weights(data.weights().map(<[f64]>::to_vec))
}

/// Puts the `places` of each tied group of `row` in a Mallows order.
fn order_ties(
    row: Row,
    places: &mut [u32],
    sampler: &CodeSampler,
    rng: &mut Generator,
    decoder: &mut Decoder,
) {
    for group in row.groups().filter(|group| group.len() > 1) {
        let tied = &mut places[group];
        let mut sorted = tied.to_vec();
        sorted.sort_unstable();
        sampler.draw(tied, tied.len(), rng);
        decoder.decode(tied);
        tied.iter_mut().for_each(|place| *place = sorted[*place as usize]);
    }
}
