//! Distances between every two rankings, with the penalty of Fagin, Kumar & Sivakumar (2003).
//!
//! `K^(p)` is the number of pairs ordered oppositely, plus p for each pair that one ranking orders
//! and the other ties, among the items that at least one of them lists.

mod bits;
mod lists;

use std::ops::Range;

use bytemuck::Zeroable;

use crate::error::{Result, require};
use crate::rankings::Rankings;
use crate::{memory, parallel};

/// A number type of the output. The caller makes sure that every distance fits it.
pub trait Cell: Zeroable + Copy + Send {
    fn from_count(count: u32) -> Self;
    fn from_distance(distance: f64) -> Self;
}

macro_rules! cells {
    ($($type:ty),+) => {$(
        impl Cell for $type {
            #[inline(always)]
            fn from_count(count: u32) -> Self {
                count as Self
            }
            #[inline(always)]
            fn from_distance(distance: f64) -> Self {
                distance as Self
            }
        }
    )+};
}
cells!(i16, i32, i64, f32, f64);

/// One row of the output: the distances from ranking `row` to the last `cells.len()` columns.
struct Line<'a, T> {
    row: usize,
    cells: &'a mut [T],
}

/// The row-major `a.len() × b.len()` matrix, or if `condensed`, its part above the diagonal.
pub fn distances<T: Cell>(a: &Rankings, b: &Rankings, p: f64, condensed: bool) -> Result<Vec<T>> {
    require!(
        (a.n_items(), a.unlisted()) == (b.n_items(), b.unlisted()),
        "the rankings differ in their items"
    );
    require!(!condensed || a.len() == b.len(), "only a square matrix can be condensed");
    let what = format!("a matrix of {} by {} distances", a.len(), b.len());
    let (m, width) = (a.len(), |row: usize| b.len() - if condensed { row + 1 } else { 0 });
    let (rows, columns) = match m % 2 {
        _ if !condensed => (m, b.len()),
        0 => (m / 2, m.saturating_sub(1)),
        _ => (m, m / 2),
    };
    let mut output = memory::zeros(rows, columns, &what)?;
    let planes = bits::is_faster(a, b).then(|| bits::Planes::new(a, b, p)).transpose()?;

    // A task has enough rows to reuse each tile of columns, and about a huge page of output.
    let size = if planes.is_some() { ((1 << 19) / b.len().max(1)).clamp(16, 4096) } else { 4 };
    let blocks = parallel::ranges(m, size);
    let parts = parallel::split(&mut output, blocks.clone().map(|rows| rows.map(width).sum()));
    parallel::map(blocks.zip(parts), |(rows, part): (Range<usize>, _)| {
        let cells = parallel::split(part, rows.clone().map(width));
        let mut lines: Vec<_> = rows.zip(cells).map(|(row, cells)| Line { row, cells }).collect();
        match &planes {
            Some(planes) => planes.write(&mut lines),
            None => lists::write(a, b, p, &mut lines),
        }
    })?;
    Ok(output)
}
