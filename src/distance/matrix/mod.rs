//! Distances between every two rankings, with the penalty of Fagin, Kumar & Sivakumar (2003).
//!
//! `K^(p)` is the number of pairs ordered oppositely, plus p for each pair that one ranking orders
//! and the other ties, among the items that at least one of them lists.

mod counter;
mod digits;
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
    Digits(Box<digits::Digits<'a>>),
    Ranks(ranks::Table<'a>),
    Lists,
}

impl<'a> Method<'a> {
    fn cheapest(a: &'a Rankings, b: &'a Rankings, p: f64) -> Result<Self> {
        let by_digits = digits::cost(a, b).unwrap_or(f64::INFINITY);
        let by_ranks = ranks::cost(a, b, p).unwrap_or(f64::INFINITY);
        if lists::cost(a, b) <= by_digits.min(by_ranks) {
            Ok(Self::Lists)
        } else if by_ranks <= by_digits {
            ranks::Table::new(a, b).map(Self::Ranks)
        } else {
            digits::Digits::new(a, b, p).map(Box::new).map(Self::Digits)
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
        Method::Digits(digits) => digits.write(lines),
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

/// Fills lines two at a time, in tiles of `LANES` columns that take `tile_bytes` each. All the lines
/// visit as many tiles as a level-1 cache holds before moving on.
///
/// `prepare(row, tile, shared)` does the work that a row shares with the next, and then
/// `write(shared, which of the two, row, tile, cells)` gives the distances of each.
#[inline(always)]
fn write_tiles<T: Cell, Shared: Zeroable, const LANES: usize>(
    lines: &mut [Line<T>],
    columns: usize,
    tile_bytes: usize,
    prepare: impl Fn(usize, usize, &mut Shared),
    write: impl Fn(&Shared, usize, usize, usize, &mut [T; LANES]),
) -> Result<()> {
    let (mut spare, mut shared) = ([T::zeroed(); LANES], Shared::zeroed());
    for tiles in parallel::ranges(columns.div_ceil(LANES), (24 << 10) / tile_bytes) {
        parallel::check()?;
        simd::dispatch(
            #[inline(always)]
            || {
                for two in lines.chunks_mut(2) {
                    for tile in tiles.start.max((columns - two[0].cells.len()) / LANES)..tiles.end {
                        let (origin, end) = (tile * LANES, columns.min((tile + 1) * LANES));
                        let span = |cells: &[T]| {
                            let first = columns - cells.len();
                            origin.saturating_sub(first)..end.saturating_sub(first)
                        };
                        two.iter().for_each(|line| simd::prefetch(&line.cells[span(line.cells)]));
                        prepare(two[0].row, tile, &mut shared);
                        for (which, Line { row, cells }) in two.iter_mut().enumerate() {
                            let span = span(cells);
                            let (len, cells) = (span.len(), &mut cells[span]);
                            let values = (&mut *cells).try_into().unwrap_or(&mut spare);
                            write(&shared, which, *row, tile, values);
                            if len < LANES {
                                cells.copy_from_slice(&spare[end - origin - len..end - origin]);
                            }
                        }
                    }
                }
            },
        );
    }
    Ok(())
}
