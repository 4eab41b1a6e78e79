//! Draws with ties and effects: each row of a pattern, ranked anew.

use rand::RngExt;
use rand_distr::Exp1;

use super::davidson::Choices;
use super::law::{Coefficients, Field, Ties};
use super::terms::Depth;
use crate::rankings::{Rankings, Row, Unlisted};
use crate::runtime::error::Result;
use crate::runtime::parallel;
use crate::runtime::random::{self, Generator};

/// An item, and the first place of its tied group.
type Placed = Vec<(u32, usize)>;

/// Ranks each row's choice set, as far as the row's length and the end of a tie there.
///
/// Davidson's ties are drawn, and unordered groups keep the pattern's sizes. Half wins fix only the
/// mean score, so their ties are drawn at the pattern's own rate, as far as that mean allows.
pub fn redraw(law: &Coefficients, pattern: &Rankings, seed: u64) -> Result<Rankings> {
    let cost = law.cost(law.check(pattern)?, Depth::Gradient);
    let is_tie = |row: &usize| pattern.row(*row).groups().any(|group| group.len() > 1);
    let tie_rate = (law.ties == Ties::Half).then(|| {
        let ties = (0..pattern.len()).filter(is_tie).map(|row| pattern.weight(row));
        ties.sum::<f64>() / pattern.total_weight()
    });
    let drawn = pattern.rewrite(pattern.n_items(), |rows, writer| {
        let mut rng = random::stream(seed, rows.start);
        let (mut field, mut choices, mut placed) = Default::default();
        let mut is_stopped = false;
        for index in rows {
            let row = pattern.row(index);
            Placed::clear(&mut placed);
            is_stopped |= index % parallel::rows_per_task(cost) == 0 && parallel::check().is_err();
            if !is_stopped {
                law.gather(pattern, index, &mut field);
                match tie_rate {
                    Some(rate) if row.items.len() == 2 => {
                        halve(&field, rate, &mut rng, &mut placed)
                    }
                    _ if law.tie_sizes.is_empty() => race(law, row, &field, &mut rng, &mut placed),
                    _ => {
                        let (length, field) = (row.items.len(), &mut field);
                        let done = choose(law, length, field, &mut choices, &mut rng, &mut placed);
                        is_stopped = done.is_err();
                    }
                }
            }
            writer.push(placed.iter().copied());
        }
    })?;
    parallel::check()?;
    if pattern.unlisted() == Unlisted::Unseen || !law.effects.is_empty() {
        return drawn.reordering(pattern);
    }
    Ok(drawn)
}

/// Each item rings after an exponential time, at the rate of its worth.
fn race(law: &Coefficients, row: Row, field: &Field, rng: &mut Generator, placed: &mut Placed) {
    let best = field.log_worth.iter().copied().fold(f64::MIN, f64::max);
    let log_time = |u: &f64| rng.sample::<f64, _>(Exp1).ln() + (best - u);
    let mut times: Vec<_> = field.log_worth.iter().map(log_time).zip(&field.items).collect();
    times.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let rank = |place| if law.ties == Ties::Unordered { row.rank(place) } else { place };
    placed.extend((0..row.items.len()).map(|place| (*times[place].1, rank(place))));
}

fn halve(field: &Field, tie_rate: f64, rng: &mut Generator, placed: &mut Placed) {
    let score = 1.0 / (1.0 + (field.log_worth[1] - field.log_worth[0]).exp());
    let (tie, luck) = (tie_rate.min(2.0 * score.min(1.0 - score)), rng.random::<f64>());
    let winner = usize::from(luck >= score + tie / 2.0);
    placed.extend([(field.items[winner], 0), (field.items[1 - winner], usize::from(luck >= tie))]);
}

fn choose(
    law: &Coefficients,
    length: usize,
    field: &mut Field,
    choices: &mut Choices,
    rng: &mut Generator,
    placed: &mut Placed,
) -> Result<()> {
    while placed.len() < length {
        let place = placed.len();
        choices.draw(law, &field.log_worth, rng, |index| placed.push((index as u32, place)))?;
        for (taken, _) in placed[place..].iter_mut().rev() {
            field.log_worth.swap_remove(*taken as usize);
            *taken = field.items.swap_remove(*taken as usize);
        }
    }
    Ok(())
}
