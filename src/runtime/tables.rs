//! Sums over many rows into one table of floats, in parallel.

use std::ops::Range;

use super::error::Result;
use super::{memory, parallel};

/// How the rows are cut. Each task has a table of its own, so tasks are few and long, and each
/// answers Ctrl-C between its blocks.
pub struct Cuts {
    pub rows: usize,
    pub per_task: usize,
    pub per_block: usize,
}

/// A table of `size` sums, to which `add(rows, scratch, table)` adds each block's part. `what` names
/// it, if it does not fit in memory.
pub fn sum<S: Default>(
    Cuts { rows, per_task, per_block }: Cuts,
    size: usize,
    what: &str,
    add: impl Fn(Range<usize>, &mut S, &mut [f64]) -> Result<()> + Sync,
) -> Result<Vec<f64>> {
    let zeros = || memory::zeros::<f64>(size, 1, what);
    let parts = parallel::blocks(rows, per_task, |rows| {
        let (mut table, mut scratch) = (zeros()?, S::default());
        for block in parallel::ranges(rows.len(), per_block) {
            parallel::check()?;
            add(rows.start + block.start..rows.start + block.end, &mut scratch, &mut table)?;
        }
        Ok(table)
    })?;
    total(parts, size)
}

/// The sum of tables of this `size`, in their order.
pub fn total(parts: Vec<Vec<f64>>, size: usize) -> Result<Vec<f64>> {
    let mut parts = parts.into_iter();
    let mut total = parts.next().unwrap_or_else(|| vec![0.0; size]);
    parallel::fill(&mut total, 2 * parallel::TASK_STEPS, |start, total| {
        for part in parts.as_slice() {
            total.iter_mut().zip(&part[start..]).for_each(|(sum, value)| *sum += value);
        }
        Ok(())
    })?;
    Ok(total)
}
