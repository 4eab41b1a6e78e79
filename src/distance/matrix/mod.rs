//! Distances between every two rankings, with the penalty of Fagin, Kumar & Sivakumar (2003).
//!
//! `K^(p)` is the number of pairs ordered oppositely, plus p for each pair that one ranking orders
//! and the other ties, among the items that at least one of them lists.

mod bits;
mod counter;
mod lists;
mod ranks;

use std::ops::Range;

use bytemuck::Zeroable;

use super::metric::{self, Gauge, Metric};
use crate::rankings::Rankings;
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel, simd};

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

/// Keeps vectors from straddling cache lines, which would double the cost of loading them.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Aligned<T>(T);

// SAFETY: the only field is itself valid when all zeros.
unsafe impl<T: Zeroable> Zeroable for Aligned<T> {}

/// One row of the output: the distances from ranking `row` to the last `cells.len()` columns.
struct Line<'a, T> {
    row: usize,
    cells: &'a mut [T],
}

/// Three ways to the same numbers.
enum Method<'a> {
    Bits(bits::Bits<'a>),
    Ranks(ranks::Table<'a>),
    Lists,
}

impl<'a> Method<'a> {
    fn cheapest(a: &'a Rankings, b: &'a Rankings, p: f64) -> Result<Self> {
        let by_bits = bits::cost(a, b).unwrap_or(f64::INFINITY);
        let by_ranks = ranks::cost(a, b, p).unwrap_or(f64::INFINITY);
        if lists::cost(a, b) <= by_bits.min(by_ranks) {
            Ok(Self::Lists)
        } else if by_ranks <= by_bits {
            ranks::Table::new(a, b).map(Self::Ranks)
        } else {
            bits::Bits::new(a, b, p).map(Self::Bits)
        }
    }
}

/// The row-major `a.len() × b.len()` matrix, or if `condensed`, its part above the diagonal.
pub fn distances<T: Cell>(a: &Rankings, b: &Rankings, p: f64, condensed: bool) -> Result<Vec<T>> {
    let mut output = allocate(a, b, condensed)?;
    let method = Method::cheapest(a, b, p)?;
    // A task has enough rows to reuse each tile of columns, and about a huge page of output.
    let size = match method {
        Method::Lists => 4,
        _ => ((1 << 19) / b.len().max(1)).clamp(16, 4096),
    };
    fill(&mut output, (a.len(), b.len()), condensed, size, &|lines| match &method {
        Method::Bits(bits) => bits.write(lines),
        Method::Ranks(table) => table.write(lines),
        Method::Lists => lists::write(a, b, p, lines),
    })?;
    Ok(output)
}

/// The same matrix under another distance, between complete rankings.
pub fn distances_by<T: Cell>(
    metric: Metric,
    a: &Rankings,
    b: &Rankings,
    condensed: bool,
) -> Result<Vec<T>> {
    let mut output = allocate(a, b, condensed)?;
    let (a, b) = (metric::complete(a)?, metric::complete(b)?);
    let size = parallel::rows_per_task(b.flat_items().len());
    fill(&mut output, (a.len(), b.len()), condensed, size, &|lines: &mut [Line<T>]| {
        for Line { row, cells } in lines {
            let mut gauge = Gauge::new(metric, a.row(*row).items, a.n_items())?;
            let first = b.len() - cells.len();
            for block in parallel::ranges(cells.len(), b.rows_per_task()) {
                parallel::check()?;
                let columns = first + block.start..first + block.end;
                let distances = cells[block].iter_mut().zip(gauge.distances(&b, columns));
                distances.for_each(|(cell, &distance)| *cell = T::from_distance(distance as f64));
            }
        }
        Ok(())
    })?;
    Ok(output)
}

fn allocate<T: Cell>(a: &Rankings, b: &Rankings, condensed: bool) -> Result<Vec<T>> {
    require!(
        (a.n_items(), a.unlisted()) == (b.n_items(), b.unlisted()),
        "the rankings differ in their items"
    );
    require!(!condensed || a.len() == b.len(), "only a square matrix can be condensed");
    let m = a.len();
    let (rows, columns) = match m % 2 {
        _ if !condensed => (m, b.len()),
        0 => (m / 2, m.saturating_sub(1)),
        _ => (m, m / 2),
    };
    memory::zeros(rows, columns, &format!("a matrix of {m} by {} distances", b.len()))
}

type Writer<'a, T> = dyn Fn(&mut [Line<T>]) -> Result<()> + Sync + 'a;

/// Lets `write` fill the matrix in parallel, `size` lines at a time.
fn fill<T: Cell>(
    output: &mut [T],
    (rows, columns): (usize, usize),
    condensed: bool,
    size: usize,
    write: &Writer<T>,
) -> Result<()> {
    let width = |row: usize| columns - if condensed { row + 1 } else { 0 };
    let blocks = parallel::ranges(rows, size);
    let parts = parallel::split(output, blocks.clone().map(|rows| rows.map(width).sum()));
    parallel::map(blocks.zip(parts), |(rows, part): (Range<usize>, _)| {
        let cells = parallel::split(part, rows.clone().map(width));
        write(&mut rows.zip(cells).map(|(row, cells)| Line { row, cells }).collect::<Vec<_>>())
    })
    .map(drop)
}

/// Lets `write(row, tile, cells)` fill the lines in tiles of `LANES` columns, which take `tile_bytes`
/// each. All the lines visit as many tiles as a level-1 cache holds before moving on.
#[inline(always)]
fn write_tiles<T: Cell, const LANES: usize>(
    lines: &mut [Line<T>],
    columns: usize,
    tile_bytes: usize,
    write: impl Fn(usize, usize, &mut [T; LANES]),
) -> Result<()> {
    let mut spare = [T::zeroed(); LANES];
    for tiles in parallel::ranges(columns.div_ceil(LANES), (24 << 10) / tile_bytes) {
        parallel::check()?;
        simd::dispatch(
            #[inline(always)]
            || {
                for Line { row, cells } in &mut *lines {
                    let first = columns - cells.len();
                    for tile in tiles.start.max(first / LANES)..tiles.end {
                        let (origin, end) = (tile * LANES, columns.min((tile + 1) * LANES));
                        let cells = &mut cells[origin.saturating_sub(first)..end - first];
                        simd::prefetch(cells);
                        let len = cells.len();
                        write(*row, tile, (&mut *cells).try_into().unwrap_or(&mut spare));
                        if len < LANES {
                            cells.copy_from_slice(&spare[end - origin - len..end - origin]);
                        }
                    }
                }
            },
        );
    }
    Ok(())
}
