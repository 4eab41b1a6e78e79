//! Cayley's distance, whose law is Ewens': item j starts a cycle, or joins one in j ways that each
//! cost a swap, independently of the other items (Fligner & Verducci 1986).

use rand::RngExt;

use super::Draw;
use crate::numeric::geometric::Moments;

/// `Π_{j < unlisted} (1 + j e^{−θ})`: the open paths of a list close as that many items would.
pub fn completions(unlisted: usize, theta: f64) -> Moments {
    let factor = (-theta).exp();
    (1..unlisted).map(|j| j as f64 * factor).fold(Moments::default(), |sum, odds| {
        let mean = odds / (1.0 + odds);
        sum + Moments { log_z: odds.ln_1p(), mean, variance: mean / (1.0 + odds) }
    })
}

pub fn sampler(theta: f64) -> Draw {
    let factor = (-theta).exp();
    Box::new(move |_, rng, places| {
        for j in 0..places.len() {
            places[j] = j as u32;
            if rng.random::<f64>() * (1.0 + j as f64 * factor) >= 1.0 && j > 0 {
                places.swap(j, rng.random_range(0..j));
            }
        }
    })
}
