//! Ulam's distance, through the Robinson-Schensted correspondence.
//!
//! A ranking is a pair of standard tableaux of one Young diagram, whose longest row is as long as
//! its longest increasing subsequence. So a diagram with f tableaux stands for f² rankings.

use rand::RngExt;

use super::Draw;
use super::mass::Mass;
use crate::numeric::energy;
use crate::numeric::geometric::Moments;
use crate::runtime::error::Result;
use crate::runtime::random::{self, Generator};
use crate::runtime::{memory, parallel};

/// There are 16 million diagrams of this many cells.
pub const MAX_ITEMS: usize = 80;

/// Calls `visit(rows, rankings)` for each diagram of `n` cells, with its rows shortest first.
fn for_each_diagram(n: usize, visit: &mut dyn FnMut(&[u8], f64)) -> Result<()> {
    let mut factorials = vec![1.0];
    (1..=n).for_each(|i| factorials.push(factorials[i - 1] * i as f64));
    grow(&mut Vec::new(), n, factorials[n], &factorials, visit)
}

/// Lays `cells` more on top of `rows`. `tableaux` is n! over the hook lengths of those rows.
fn grow(
    rows: &mut Vec<u8>,
    cells: usize,
    tableaux: f64,
    factorials: &[f64],
    visit: &mut dyn FnMut(&[u8], f64),
) -> Result<()> {
    if cells > 40 {
        parallel::check()?;
    }
    let shortest = rows.last().map_or(1, |&length| usize::from(length));
    for length in (shortest..=cells / 2).chain([cells]) {
        // A row's hooks are 1 to its longest, but for its gap to the longest of each lower row.
        let hook = length + rows.len();
        let gaps = rows.iter().enumerate().map(|(i, &lower)| (hook - i - lower as usize) as f64);
        let tableaux = tableaux / factorials[hook] * gaps.product::<f64>();
        rows.push(length as u8);
        if length == cells {
            visit(rows, tableaux * tableaux);
        } else {
            grow(rows, cells - length, tableaux, factorials, visit)?;
        }
        rows.pop();
    }
    Ok(())
}

fn distance(rows: &[u8], n: usize) -> usize {
    n - usize::from(rows[rows.len() - 1])
}

/// The number of rankings at each distance.
pub fn counts(n: usize) -> Result<Vec<f64>> {
    let mut counts = vec![0.0; n + 1];
    for_each_diagram(n, &mut |rows, rankings| counts[distance(rows, n)] += rankings)?;
    // The consensus alone, without the rounding of the factorials.
    counts[0] = 1.0;
    Ok(counts)
}

pub fn normaliser(counts: &[f64], theta: f64) -> Moments {
    let terms = counts.iter().enumerate().map(|(d, &count)| Mass::at(d as f64, theta) * count);
    terms.fold(Mass::ZERO, |sum, term| sum + term).moments(0.0, theta)
}

/// Draws the diagrams of all `m` rankings in one pass, and then two uniform tableaux for each.
pub fn sampler(counts: &[f64], theta: f64, m: usize, seed: u64) -> Result<Draw> {
    let (n, log_z) = (counts.len() - 1, normaliser(counts, theta).log_z);
    let chances: Vec<f64> = (0..=n).map(|d| (-energy(theta, d as f64) - log_z).exp()).collect();
    memory::ensure(m as f64 * (24 + n) as f64, "a diagram for each ranking")?;
    let mut rng = random::stream(seed, usize::MAX);
    let mut points: Vec<(f64, usize)> = (0..m).map(|row| (rng.random(), row)).collect();
    points.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    // A point that rounding leaves beyond the last diagram keeps the first of these, the consensus.
    let (mut diagrams, mut chosen, mut reached) = (vec![vec![n as u8]], vec![0; m], 0.0);
    for_each_diagram(n, &mut |rows, rankings| {
        reached += rankings * chances[distance(rows, n)];
        if points.last().is_some_and(|&(point, _)| point < reached) {
            diagrams.push(rows.iter().rev().copied().collect());
            while let Some((_, row)) = points.pop_if(|(point, _)| *point < reached) {
                chosen[row] = diagrams.len() - 1;
            }
        }
    })?;
    Ok(Box::new(move |row, rng, places| draw_with_diagram(&diagrams[chosen[row]], rng, places)))
}

/// Fills one tableau, and undoes its row insertions in the order that the other gives.
fn draw_with_diagram(lengths: &[u8], rng: &mut Generator, places: &mut [u32]) {
    let mut tableau: Vec<Vec<u32>> = lengths.iter().map(|&size| vec![0; size.into()]).collect();
    let mut left = lengths.to_vec();
    for value in (0..places.len()).rev() {
        let row = remove_corner(&mut left, value + 1, rng);
        tableau[row][usize::from(left[row])] = value as u32;
    }
    left.copy_from_slice(lengths);
    for (at, place) in places.iter_mut().enumerate().rev() {
        let row = remove_corner(&mut left, at + 1, rng);
        *place = tableau[row].pop().expect("a corner has a value");
        for above in tableau[..row].iter_mut().rev() {
            let bumped = above.partition_point(|value| value < place) - 1;
            std::mem::swap(place, &mut above[bumped]);
        }
    }
}

/// Takes off the corner that holds the greatest value of a uniform tableau, and returns its row.
/// This is the hook walk of Greene, Nijenhuis & Wilf (1979).
fn remove_corner(lengths: &mut [u8], cells: usize, rng: &mut Generator) -> usize {
    let (mut row, mut column) = (0, rng.random_range(0..cells));
    while column >= usize::from(lengths[row]) {
        column -= usize::from(lengths[row]);
        row += 1;
    }
    loop {
        let arm = usize::from(lengths[row]) - column - 1;
        let leg = lengths[row + 1..].partition_point(|&length| usize::from(length) > column);
        if arm + leg == 0 {
            lengths[row] -= 1;
            return row;
        }
        let step = rng.random_range(1..=arm + leg);
        if step <= arm { column += step } else { row += step - arm }
    }
}
