//! Exact masses, counts and draws, by whichever method suits the law.

use super::enumerate::{self, FACTORIAL, Rest, Sampler, Scratch};
use super::subsets::{self, Table};
use super::{Distribution, balanced_tasks, gather};
use crate::rankings::{Offsets, Rankings};
use crate::runtime::error::{Result, require};
use crate::runtime::random::{self, Generator};
use crate::runtime::{memory, parallel, simd};

/// The most items for which a law's sums are exact.
pub fn limit(is_flat: bool) -> usize {
    if is_flat { subsets::MAX_ITEMS } else { enumerate::MAX_ITEMS }
}

fn check_size(law: &Distribution) -> Result<()> {
    let limit = limit(law.is_flat);
    require!(law.n <= limit, "exact sums take at most {limit} items; use MCMC");
    Ok(())
}

/// The log-mass of each list, and the weighted total of the lists' mean counts.
///
/// Lists that leave out at most one item have one completion, and may be of any length.
pub fn sums(law: &Distribution, data: &Rankings) -> Result<(Vec<f64>, Vec<f64>)> {
    law.check(data)?;
    if data.len() > 0 && data.length_range().0 + 1 < law.n {
        check_size(law)?;
        if law.is_flat {
            return sum_subsets(law, data);
        }
    }
    let cost = |row| (law.n * law.n + FACTORIAL[law.n - data.row(row).items.len()]) as f64;
    gather(balanced_tasks(data.len(), cost), law.n, |rows, counts| {
        let (mut ordering, mut scratch) = (Vec::new(), Scratch::new());
        let sum_row = |row| {
            parallel::check()?;
            let (list, weight) = (data.row(row).items, data.weight(row));
            law.complete(list, &mut ordering);
            if list.len() + 1 >= law.n {
                law.count_leading(&ordering, law.n, weight, counts);
                return Ok(law.score(&ordering));
            }
            let rest = Rest::new(law, &ordering, list.len());
            let tally = rest.tally(&mut scratch)?;
            rest.count(&tally, weight, counts);
            Ok(rest.log_mass(&tally))
        };
        rows.map(sum_row).collect()
    })
}

fn sum_subsets(law: &Distribution, data: &Rankings) -> Result<(Vec<f64>, Vec<f64>)> {
    let table = Table::new(law)?;
    let unlisted = |list: &[u32]| list.iter().fold((1 << law.n) - 1, |set, item| set ^ 1 << item);
    let tasks = balanced_tasks(data.len(), |_| (law.n * law.n) as f64);
    let (log_masses, mut counts) = gather(tasks, law.n, |rows, counts| {
        let mut ordering = Vec::new();
        let sum_row = |row| {
            let list = data.row(row).items;
            law.complete(list, &mut ordering);
            law.count_leading(&ordering, list.len(), data.weight(row), counts);
            law.leading_score(&ordering, list.len()) + table.log_mass(unlisted(list))
        };
        Ok(rows.map(sum_row).collect())
    })?;
    let sources = (0..data.len()).map(|row| (unlisted(data.row(row).items), data.weight(row)));
    table.count(sources, &mut counts)?;
    Ok((log_masses, counts))
}

/// `m` independent top-`k` lists.
pub fn sample(law: &Distribution, m: usize, k: usize, seed: u64) -> Result<Rankings> {
    check_size(law)?;
    require!(k <= law.n, "k is {k}, but there are only {} items", law.n);
    let mut items = memory::zeros(m, k, &format!("a sample of {m} lists of {k} items"))?;
    if law.is_flat && law.n > 8 {
        let table = Table::new(law)?;
        fill_lists(&mut items, k, seed, |rng, list| {
            simd::dispatch(
                #[inline(always)]
                || table.draw(rng, list),
            );
        })?;
    } else {
        let sampler = Sampler::new(law)?;
        fill_lists(&mut items, k, seed, |rng, list| sampler.draw(rng, list))?;
    }
    Ok(Rankings::from_valid(law.n, items, Offsets::Fixed { rows: m, length: k }))
}

fn fill_lists(
    items: &mut [u32],
    k: usize,
    seed: u64,
    draw: impl Fn(&mut Generator, &mut [u32]) + Sync,
) -> Result<()> {
    parallel::fill(items, 4096 * k, |start, block| {
        let mut rng = random::stream(seed, start);
        block.chunks_mut(k).for_each(|list| draw(&mut rng, list));
        Ok(())
    })
}
