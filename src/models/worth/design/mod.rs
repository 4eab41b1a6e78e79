//! Rows whose utilities are sums of terms: a sparse regression with the likelihoods of `law`.
//!
//! A *cell* is one item of a row's choice set. It has the same number of *slots* as every other,
//! each a parameter and its coefficient. The first `worths` slots sum to the cell's worth w, the
//! rest to an offset, and its utility is `u = β w + offset`, for the sharpness β of the row's voter.
//!
//! Laplace's approximation scores a row at the likeliest utilities, and so takes the spread of
//! loosely fixed terms for too small. Here a row is scored by about its mean over the doubt. If v
//! is the mean variance of a difference of its utilities, they are multiplied by
//! `κ = 1/√(1 + πv/8)` (MacKay 1992), and the log-likelihood by 1/κ, whose gradient is then the
//! mean gradient. Davidson's ties flatten the curve, and so do many rivals, so only a share of v counts.

mod contests;
mod layout;
mod lists;
mod races;
pub mod state;

use std::f64::consts::PI;
use std::ops::Range;

use layout::Layout;

use super::law::{Coefficients, Scorer, Ties};
use super::terms::Depth;
use crate::inference::iterative::{Root, Rows};
use crate::numeric::lanes;
use crate::rankings::{Rankings, Unlisted};
use crate::runtime::error::{Result, require};
use crate::runtime::tables::{self, Cuts};
use crate::runtime::{memory, parallel};

const SUMMING: &str = "summing over the parameters of the ratings";

pub struct Design {
    data: Rankings,
    ties: Ties,
    tie_sizes: Vec<usize>,
    slots: Slots,
    /// Each row's first cell.
    cells: Vec<usize>,
    size: usize,
    /// About how many steps a row takes.
    cost: usize,
    /// `None` if the information has too many entries to store.
    pub layout: Option<Layout>,
}

/// A row's *entries* are its cells' slots, the log-odds of each size of tie, what its voter adds to
/// those of a tie of two, and its voter's sharpness.
pub struct Slots {
    /// For each cell in turn, the parameter of each slot, and its coefficient.
    pub parameters: Vec<u32>,
    pub coefficients: Vec<f64>,
    pub per_cell: usize,
    pub worths: usize,
    pub ties: Vec<u32>,
    /// These two have a parameter for each row, or for none.
    pub own_ties: Vec<u32>,
    pub sharpness: Vec<u32>,
}

/// Where the rows are scored.
pub struct Point<'a> {
    pub parameters: &'a [f64],
    /// Each row's v.
    pub variances: &'a [f64],
    /// For each row or for all, the share of v that counts.
    pub shares: &'a [f64],
    /// For each contest or for none, the lead that its margin implies, and the precision of that.
    pub margins: &'a [f64],
}

/// The covariance of the parameters: on the layout's pattern, or only their variances.
#[derive(Clone, Copy)]
pub enum Covariance<'a> {
    Laid(&'a Layout, &'a [f64]),
    Diagonal(&'a [f64]),
}

#[derive(Default)]
struct Scratch {
    scorer: Scorer,
    /// The parameter of each of the row's entries.
    entries: Vec<u32>,
    log_odds: Vec<f64>,
    worths: Vec<f64>,
    /// A list's Jacobian: a term of the scorer, an entry, and the derivative.
    jacobian: Vec<(usize, usize, f64)>,
    table: Vec<f64>,
    square: Vec<f64>,
}

fn zeroed(values: &mut Vec<f64>, len: usize) -> &mut [f64] {
    values.clear();
    values.resize(len, 0.0);
    values
}

/// The items of each row's choice set, end to end, in the order in which `Design` takes its cells.
pub fn choice_sets(data: &Rankings) -> Result<Vec<u32>> {
    let width = data.n_items();
    if data.unlisted() == Unlisted::Unseen {
        return Ok(data.flat_items().to_vec());
    }
    let mut items = memory::zeros(data.len(), width, "the rows' choice sets")?;
    let mut is_listed = vec![false; width];
    for (row, items) in items.chunks_mut(width).enumerate() {
        let listed = data.row(row).items;
        is_listed.fill(false);
        listed.iter().for_each(|&item| is_listed[item as usize] = true);
        let rest = (0..width as u32).filter(|&item| !is_listed[item as usize]);
        items.iter_mut().zip(listed.iter().copied().chain(rest)).for_each(|(to, item)| *to = item);
    }
    Ok(items)
}

/// For each row, the wrapping sum of the keys of the items that it lists.
pub fn set_keys(data: &Rankings, keys: &[u64]) -> Result<Vec<u64>> {
    require!(keys.len() == data.n_items(), "each item needs a key");
    let mut sums = memory::zeros::<u64>(data.len(), 1, "a key for each row")?;
    parallel::fill(&mut sums, parallel::rows_per_task(8), |first, sums| {
        for (row, sum) in (first..).zip(sums) {
            let own = data.row(row).items.iter().map(|&item| keys[item as usize]);
            *sum = own.fold(0, u64::wrapping_add);
        }
        Ok(())
    })?;
    Ok(sums)
}

#[inline(always)]
fn kappa(share: f64, variance: f64) -> f64 {
    (1.0 + PI / 8.0 * share * variance).sqrt().recip()
}

impl Point<'_> {
    #[inline(always)]
    fn share(&self, row: usize) -> f64 {
        *self.shares.get(row).unwrap_or(&self.shares[0])
    }

    #[inline(always)]
    fn kappa(&self, row: usize) -> f64 {
        kappa(self.share(row), self.variances[row])
    }
}

impl Design {
    /// `links` are pairs of parameters that a prior joins, which the pattern must hold too. It is
    /// laid out if it has at most `most` entries.
    pub fn new(
        data: Rankings,
        (ties, tie_sizes): (Ties, Vec<usize>),
        slots: Slots,
        (size, links, most): (usize, &[u32], usize),
    ) -> Result<Self> {
        let (mut cells, mut cost) = (vec![0], 0);
        for length in data.offsets().lengths() {
            let width = if data.unlisted() == Unlisted::Below { data.n_items() } else { length };
            cells.push(cells[cells.len() - 1] + width);
            cost += 32 + 2 * (width * slots.per_cell + 1).pow(2);
        }
        let (rows, per_row) = (data.len(), [&slots.own_ties, &slots.sharpness]);
        require!(
            [slots.parameters.len(), slots.coefficients.len()] == [cells[rows] * slots.per_cell; 2]
                && slots.worths <= slots.per_cell
                && slots.ties.len() == tie_sizes.len()
                && per_row.iter().all(|own| [0, rows].contains(&own.len()))
                && (slots.own_ties.is_empty() || tie_sizes.first() == Some(&2)),
            "each cell needs its slots, each tie its odds, and each row its sharpness"
        );
        let all = [&slots.parameters, &slots.ties, per_row[0], per_row[1], links];
        require!(
            all.iter().all(|own| own.iter().all(|&parameter| (parameter as usize) < size)),
            "a parameter is out of range"
        );
        let cost = cost / rows.max(1);
        let mut design = Self { data, ties, tie_sizes, slots, cells, size, cost, layout: None };
        if size < most {
            design.layout =
                Layout::new(size, rows, |row, own| design.entries(row, own), links, most)?;
        }
        Ok(design)
    }

    #[inline(always)]
    fn width(&self, row: usize) -> usize {
        self.cells[row + 1] - self.cells[row]
    }

    #[inline(always)]
    fn is_contest(&self, row: usize) -> bool {
        self.width(row) == 2 && !self.data.row(row).items.is_empty()
    }

    #[inline(always)]
    fn entries(&self, row: usize, entries: &mut Vec<u32>) {
        let Slots { parameters, per_cell, ties, own_ties, sharpness, .. } = &self.slots;
        let own = &parameters[self.cells[row] * per_cell..self.cells[row + 1] * per_cell];
        entries.clear();
        entries.extend_from_slice(own);
        ties.iter().for_each(|&parameter| entries.push(parameter));
        for own in [own_ties, sharpness] {
            if let Some(&parameter) = own.get(row) {
                entries.push(parameter);
            }
        }
    }

    #[inline(always)]
    fn coefficients(&self, cell: usize) -> &[f64] {
        &self.slots.coefficients[cell * self.slots.per_cell..][..self.slots.per_cell]
    }

    #[inline(always)]
    fn sharpness(&self, row: usize, point: &Point) -> Option<f64> {
        self.slots.sharpness.get(row).map(|&parameter| point.parameters[parameter as usize])
    }

    /// The log-odds of the `tie`th size, before `Design::apart` is taken from them.
    #[inline(always)]
    fn log_odds(&self, row: usize, tie: usize, point: &Point) -> f64 {
        let own = self.slots.own_ties.get(row).filter(|_| tie == 0);
        own.map_or(0.0, |&parameter| point.parameters[parameter as usize])
            + point.parameters[self.slots.ties[tie] as usize]
    }

    /// Doubt sets the items apart, and so makes a tie of this size rarer.
    #[inline(always)]
    fn apart(size: usize, variance: f64) -> f64 {
        0.5 * lanes::ln(1.0 + variance / 2.0 * (1.0 - 1.0 / size as f64))
    }

    /// The entries that add up to the log-odds of the `tie`th size.
    #[inline(always)]
    fn tie_entries(&self, row: usize, tie: usize) -> impl Iterator<Item = usize> + Clone {
        let (first, sizes) = (self.width(row) * self.slots.per_cell, self.tie_sizes.len());
        let has_own = tie == 0 && !self.slots.own_ties.is_empty();
        [first + tie, first + sizes].into_iter().take(1 + usize::from(has_own))
    }

    #[inline(always)]
    fn law<'a>(&'a self, log_tie_odds: &'a [f64]) -> Coefficients<'a> {
        let (ties, tie_sizes) = (self.ties, &self.tie_sizes);
        Coefficients { log_worth: &[], ties, tie_sizes, log_tie_odds, effects: &[] }
    }

    fn check(&self, point: &Point) -> Result<()> {
        let rows = self.data.len();
        require!(
            (point.parameters.len(), point.variances.len()) == (self.size, rows)
                && [1, rows.max(1)].contains(&point.shares.len())
                && [0, 2 * rows].contains(&point.margins.len()),
            "each parameter needs a value, and each row a variance"
        );
        Ok(())
    }

    /// For a sum of `size` figures. Each task has a table of them, which must not outweigh its rows.
    fn cuts(&self, size: usize) -> Cuts {
        let (rows, per_block) = (self.data.len(), parallel::rows_per_task(self.cost / 4));
        let tables = rows * self.cost / (16 * size);
        let tasks = (rows / per_block).min((tables / 4).max(tables.min(2))).clamp(1, 32);
        Cuts { rows, per_task: rows.div_ceil(1 << tasks.ilog2()), per_block }
    }

    fn sum(
        &self,
        size: usize,
        add: impl Fn(Range<usize>, &mut Scratch, &mut [f64]) -> Result<()> + Sync,
    ) -> Result<Vec<f64>> {
        tables::sum(self.cuts(size), size, SUMMING, add)
    }

    /// End to end: the gradient, and the log-likelihood.
    pub fn gradient(&self, point: &Point) -> Result<Vec<f64>> {
        self.check(point)?;
        self.sum(self.size + 1, |rows, scratch, sums| {
            self.each_row(rows, (point, Some(Depth::Gradient)), &[sums.as_ptr()], |row, contest| {
                match contest {
                    Some(own) => self.add_contest(row, own, sums),
                    None => self.add_list(row, point, scratch, sums)?,
                }
                Ok(())
            })
        })
    }

    /// The Gauss-Newton information, on the layout's pattern.
    pub fn information(&self, layout: &Layout, point: &Point) -> Result<Vec<f64>> {
        self.check(point)?;
        self.sum(layout.n_entries(), |rows, scratch, sums| {
            self.each_row(rows, (point, Some(Depth::Information)), &[], |row, contest| {
                match contest {
                    Some(own) => self.add_contest_information((row, own), layout, scratch, sums),
                    None => self.add_list_information(row, (point, layout), scratch, sums)?,
                }
                Ok(())
            })
        })
    }

    /// The R for which `RᵀR` is `share` of the information.
    pub fn root(&self, point: &Point, share: f64) -> Result<Root> {
        self.check(point)?;
        // Parts that are large enough for huge pages take far fewer faults.
        let least = parallel::rows_per_task(self.cost / 16);
        let size = self.data.len().div_ceil(8).clamp(least, 16 * least);
        let parts = parallel::blocks(self.data.len(), size, |rows| {
            let slots = (self.cells[rows.end] - self.cells[rows.start]) * self.slots.per_cell;
            let (mut found, scratch) =
                (Rows::new(slots + 3 * rows.len())?, &mut Scratch::default());
            // A voter's contests share one row for the odds of a tie.
            let (mut first, mut square) = (rows.start, 0.0_f64);
            self.each_row(rows, (point, Some(Depth::Information)), &[], |row, contest| {
                let Some(own) = contest else {
                    return self.push_list(row, (point, share), scratch, &mut found);
                };
                if self.slots.own_ties.get(row) != self.slots.own_ties.get(first) {
                    self.push_tie(first, square.sqrt(), &mut found);
                    (first, square) = (row, 0.0);
                }
                square += self.push_contest(row, own, share, &mut found);
                Ok(())
            })?;
            self.push_tie(first, square.sqrt(), &mut found);
            Ok(found)
        })?;
        Root::new(parts, self.size)
    }

    /// What the `values` of a covariance imply: each row's variance v, and what the doubt takes
    /// from each parameter's gradient.
    ///
    /// The latter is for the product βw. By Stein's lemma, β loses `tr(H Cov(u, w))` for a row's
    /// information H, and w loses `H Cov(u, β)`. Without it, voters are found sharp by fitting the
    /// worths to their own noise. The variance v is that given β: a normal β could be negative, so
    /// its share would make even the widest gap look doubtful.
    pub fn doubts(&self, point: &Point, values: &[f64]) -> Result<[Vec<f64>; 2]> {
        self.check(point)?;
        let covariance = match &self.layout {
            Some(own) if own.n_entries() == values.len() => Covariance::Laid(own, values),
            _ => {
                require!(values.len() == self.size, "each parameter needs a variance");
                Covariance::Diagonal(values)
            }
        };
        let depth = (!self.slots.sharpness.is_empty()).then_some(Depth::Information);
        let mut variances = vec![0.0; self.data.len()];
        let Cuts { per_task, per_block, .. } = self.cuts(self.size);
        let parts =
            parallel::map(variances.chunks_mut(per_task).enumerate(), |(task, variances)| {
                let (mut lost, scratch) =
                    (memory::zeros(self.size, 1, SUMMING)?, &mut Scratch::default());
                let first = task * per_task;
                for block in parallel::ranges(variances.len(), per_block) {
                    parallel::check()?;
                    self.each_row(
                        first + block.start..first + block.end,
                        (point, depth),
                        &[values.as_ptr()],
                        |row, contest| {
                            let variance = match contest {
                                Some(own) => {
                                    self.contest_doubt((row, own), covariance, scratch, &mut lost)
                                }
                                None => {
                                    self.list_doubt(row, (point, covariance), scratch, &mut lost)?
                                }
                            };
                            variances[row - first] = variance.max(0.0);
                            Ok(())
                        },
                    )?;
                }
                Ok(lost)
            })?;
        Ok([variances, tables::total(parts, self.size)?])
    }
}
