//! Local search for Kemeny's ordering, in memory linear in the number of items.

use crate::error::Result;
use crate::parallel;
use crate::rankings::pairs::PairCounts;

/// Calls `visit` with `N[item][j] − N[j][item]` as a function of `j`. `buffer` is all zero between calls.
fn with_margins<T>(
    pairs: &PairCounts,
    item: u32,
    buffer: &mut [f64],
    visit: impl FnOnce(Margins) -> T,
) -> T {
    let item = item as usize;
    pairs.for_each_partner(item, |j, ahead, behind| buffer[j] = ahead - behind);
    let result = visit(Margins { pairs, lead: pairs.lead(item), inside: buffer });
    pairs.for_each_partner(item, |j, _, _| buffer[j] = 0.0);
    result
}

struct Margins<'a> {
    pairs: &'a PairCounts,
    lead: f64,
    inside: &'a [f64],
}

impl Margins<'_> {
    #[inline(always)]
    fn over(&self, other: u32) -> f64 {
        (self.lead - self.pairs.lead(other as usize)) + self.inside[other as usize]
    }
}

/// Moves each item to its best place, in turn, until none gains: O(n²) a round.
pub fn move_items(pairs: &PairCounts, ordering: &mut [u32]) -> Result<()> {
    // A gain within rounding error is no gain, or the search could cycle.
    let tolerance =
        1e-13 * pairs.named().iter().copied().fold(0.0, f64::max) * ordering.len() as f64;
    let mut buffer = vec![0.0; pairs.n_items()];
    loop {
        let mut moved = false;
        for from in 0..ordering.len() {
            if from % 64 == 63 {
                parallel::check()?;
            }
            let to = with_margins(pairs, ordering[from], &mut buffer, |margins| {
                let (mut best, mut to, mut gain) = (tolerance, from, 0.0);
                for place in (0..from).rev() {
                    gain += margins.over(ordering[place]);
                    if gain > best {
                        (best, to) = (gain, place);
                    }
                }
                gain = 0.0;
                for (place, &other) in ordering.iter().enumerate().skip(from + 1) {
                    gain -= margins.over(other);
                    if gain > best {
                        (best, to) = (gain, place);
                    }
                }
                to
            });
            if to < from {
                ordering[to..=from].rotate_right(1);
            } else {
                ordering[from..=to].rotate_left(1);
            }
            moved |= to != from;
        }
        if !moved {
            return Ok(());
        }
    }
}

/// The sizes of the runs into which `ordering` falls when cut wherever no later item beats an earlier one.
pub fn independent_pieces(pairs: &PairCounts, ordering: &[u32]) -> Result<Vec<usize>> {
    let mut buffer = vec![0.0; pairs.n_items()];
    let (mut sizes, mut start, mut reach) = (Vec::new(), 0, 0);
    for (place, &item) in ordering.iter().enumerate() {
        if place % 64 == 63 {
            parallel::check()?;
        }
        reach = reach.max(place);
        let last_winner = |margins: Margins| {
            (reach + 1..ordering.len()).rfind(|&later| margins.over(ordering[later]) < 0.0)
        };
        reach = with_margins(pairs, item, &mut buffer, last_winner).unwrap_or(reach);
        if reach == place {
            sizes.push(place + 1 - start);
            start = place + 1;
        }
    }
    Ok(sizes)
}
