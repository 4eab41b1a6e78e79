//! How well a sorting law's chains have mixed.

use super::Distribution;
use crate::numeric::mixing::{Convergence, PERFECT, mixing};
use crate::rankings::Rankings;
use crate::runtime::error::{Result, require};
use crate::runtime::parallel;

/// Longer chains are judged by this many of their draws, which is ample and bounds the work.
const MAX_DRAWS: usize = 4096;

/// The worst figures among those of the score and of each item's place.
pub fn diagnose(law: &Distribution, draws: &Rankings, chains: usize) -> Result<Convergence> {
    law.check(draws)?;
    let length = draws.len() / chains.max(1);
    require!(chains > 0 && length >= 4, "each chain needs at least four draws");
    let half = length.min(MAX_DRAWS) / 2;
    let starts = (0..chains).flat_map(|chain| [chain * length, (chain + 1) * length - half]);
    let each = parallel::map(0..=law.n as u32, |item| {
        let value = |row| {
            let ordering = draws.row(row).items;
            let place = ordering.iter().position(|&other| other == item);
            place.map_or_else(|| law.score(ordering), |place| place as f64)
        };
        mixing(starts.clone().flat_map(|start| start..start + half).map(value).collect(), half)
    })?;
    Ok(each.into_iter().fold(PERFECT, |worst, one| Convergence {
        efficiency: worst.efficiency.min(one.efficiency),
        r_hat: worst.r_hat.max(one.r_hat),
    }))
}
