//! The gradients of units (rows, voters or tasks), whose squares give the sandwich covariance.

use std::ops::Range;

use super::law::{Coefficients, Scorer};
use super::terms::Depth;
use crate::rankings::Rankings;
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel};

/// A sparse table: the sum of a unit's gradients in one parameter. Units ascend.
#[derive(Default)]
pub struct Scores {
    pub units: Vec<u32>,
    pub parameters: Vec<u32>,
    pub values: Vec<f64>,
}

/// One unit's gradient, and the parameters that it touches.
struct Sum {
    values: Vec<Option<f64>>,
    touched: Vec<u32>,
}

impl Sum {
    #[inline(always)]
    fn add(&mut self, parameter: usize, value: f64) {
        let first_touch = || {
            self.touched.push(parameter as u32);
            0.0
        };
        *self.values[parameter].get_or_insert_with(first_touch) += value;
    }
}

/// Sums by unit what `add(index, scratch, sum)` gives for each index of `units`, in their order.
fn by_unit<S: Default>(
    units: &[u32],
    (p, width, cost): (usize, usize, usize),
    add: impl Fn(usize, &mut S, &mut Sum) -> Result<()> + Sync,
) -> Result<Scores> {
    let count = units.iter().max().map_or(0, |&last| last as usize + 1);
    let entries = (count as f64 * p as f64).min(units.len() as f64 * width as f64);
    memory::ensure(48.0 * entries + 8.0 * units.len() as f64, "the gradient of each cluster")?;
    let mut starts = memory::zeros::<usize>(count + 2, 1, "the clusters")?;
    units.iter().for_each(|&unit| starts[unit as usize + 2] += 1);
    (2..starts.len()).for_each(|unit| starts[unit] += starts[unit - 1]);
    let mut members = memory::zeros::<usize>(units.len(), 1, "the rows of each cluster")?;
    for (index, &unit) in units.iter().enumerate() {
        members[starts[unit as usize + 1]] = index;
        starts[unit as usize + 1] += 1;
    }
    let between_checks = parallel::rows_per_task(cost);
    let task = |units: Range<usize>| {
        let (mut scores, mut scratch) = (Scores::default(), S::default());
        let mut sum = Sum { values: vec![None; p], touched: Vec::new() };
        for unit in units {
            let rows = members[starts[unit]..starts[unit + 1]].chunks(between_checks);
            for (block, indices) in rows.enumerate() {
                if block > 0 {
                    parallel::check()?;
                }
                indices.iter().try_for_each(|&index| add(index, &mut scratch, &mut sum))?;
            }
            for parameter in sum.touched.drain(..) {
                scores.units.push(unit as u32);
                scores.parameters.push(parameter);
                scores.values.extend(sum.values[parameter as usize].take());
            }
        }
        Ok(scores)
    };
    let mut all = Scores::default();
    for part in parallel::blocks(count, between_checks * count / units.len().max(1), task)? {
        all.units.extend(part.units);
        all.parameters.extend(part.parameters);
        all.values.extend(part.values);
    }
    Ok(all)
}

/// The weighted gradient of each unit, given a code for each row. After its p parameters come p more
/// entries: about the diagonal of the unit's information.
pub fn unit_scores(law: &Coefficients, data: &Rankings, units: &[u32]) -> Result<Scores> {
    require!(units.len() == data.len(), "each row needs a unit");
    let (p, k) = (law.n_parameters(), law.check(data)?);
    let shape = (2 * p, 2 * (k + p - law.log_worth.len()), law.cost(k, Depth::Gradient));
    by_unit(units, shape, |row, scorer: &mut Scorer, sum| {
        if data.weight(row) > 0.0 {
            law.score(data, row, Depth::Gradient, scorer)?;
            for (term, parameter) in law.parameters(&scorer.field) {
                sum.add(parameter, data.weight(row) * scorer.terms.gradient[term]);
                sum.add(p + parameter, data.weight(row) * scorer.terms.diagonal[term]);
            }
        }
        Ok(())
    })
}

fn check_table(units: &[u32], parameters: &[u32], values: &[f64], p: usize) -> Result<()> {
    require!([units.len(), parameters.len()] == [values.len(); 2], "the columns differ in length");
    require!(parameters.iter().all(|&i| (i as usize) < p), "a parameter is out of range");
    Ok(())
}

/// Adds up the entries of a table that share a unit and a parameter.
pub fn merge(units: &[u32], parameters: &[u32], values: &[f64], p: usize) -> Result<Scores> {
    check_table(units, parameters, values, p)?;
    by_unit(units, (p, 1, 1), |entry, _: &mut (), sum| {
        sum.add(parameters[entry] as usize, values[entry]);
        Ok(())
    })
}

/// `Σ g gᵀ` over the units of a merged table, row-major. Each task fills some of its rows.
pub fn squares(units: &[u32], parameters: &[u32], values: &[f64], p: usize) -> Result<Vec<f64>> {
    check_table(units, parameters, values, p)?;
    let mut matrix = memory::zeros::<f64>(p, p, "the covariance of the clusters' gradients")?;
    parallel::fill(&mut matrix, p.div_ceil(8).max(32) * p, |offset, block| {
        let (rows, mut start, mut work) = (offset / p..(offset + block.len()) / p, 0, 0);
        for len in units.chunk_by(|a, b| a == b).map(<[u32]>::len) {
            let entries = || parameters[start..][..len].iter().zip(&values[start..]);
            for (&i, a) in entries().filter(|&(&i, _)| rows.contains(&(i as usize))) {
                let row = &mut block[(i as usize - rows.start) * p..][..p];
                entries().for_each(|(&j, b)| row[j as usize] += a * b);
            }
            (start, work) = (start + len, work + len * len);
            if work > 1 << 20 {
                work = 0;
                parallel::check()?;
            }
        }
        Ok(())
    })?;
    Ok(matrix)
}

/// `Σ w g gᵀ` over the rows, where a weight `w` counts rows; `Σ w² g gᵀ` if it `is_survey`'s.
pub fn row_squares(law: &Coefficients, data: &Rankings, is_survey: bool) -> Result<Vec<f64>> {
    let (p, cost) = (law.n_parameters(), law.cost(law.check(data)?, Depth::Information));
    super::accumulate(data, p * p, cost, |row, scorer: &mut Scorer, sums| {
        law.score(data, row, Depth::Gradient, scorer)?;
        let weight = data.weight(row) * if is_survey { data.weight(row) } else { 1.0 };
        let (gradient, parameters) = (&scorer.terms.gradient, law.parameters(&scorer.field));
        parameters.clone().for_each(|(term, i)| {
            let (scale, into) = (weight * gradient[term], &mut sums[i * p..][..p]);
            parameters.clone().for_each(|(other, j)| into[j] += scale * gradient[other]);
        });
        Ok(())
    })
}
