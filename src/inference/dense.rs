//! Dense linear algebra, a block of columns to a task, so that Ctrl-C is answered and threads
//! change no bit. A symmetric matrix reads the same by rows and by columns.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
use faer::linalg::matmul::{matmul, triangular};
use faer::linalg::solvers::Solve;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Accum, MatMut, MatRef, Par};

use crate::numeric::lanes::{LANES, each, sum};
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel};

/// With 5,000 rows, a block's work takes about a tenth of a second.
const BLOCK: usize = 128;
/// The columns that are factored together, and the products that are worth sharing out.
const PANEL: usize = 64;
pub const TASK_WORK: usize = 1 << 21;

#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, rest_of_a), (b, rest_of_b)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        sums = each(|lane| sums[lane] + a[lane] * b[lane]);
    }
    rest_of_a.iter().zip(rest_of_b).fold(sum(&sums), |total, (a, b)| total + a * b)
}

pub fn columns(values: &mut [f64], rows: usize) -> MatMut<'_, f64> {
    let count = values.len() / rows.max(1);
    MatMut::from_column_major_slice_mut(values, rows, count)
}

/// `a b`, where `b` has `inner` rows. All three are row-major.
pub fn product(a: &[f64], b: &[f64], inner: usize) -> Result<Vec<f64>> {
    let (rows, width) = (a.len() / inner.max(1), b.len() / inner.max(1));
    let mut result = memory::zeros(rows, width, "a product of matrices")?;
    let b = MatRef::from_column_major_slice(b, width, inner);
    parallel::fill(&mut result, BLOCK * width, |start, block| {
        let into = columns(block, width);
        let a = &a[start / width * inner..][..into.ncols() * inner];
        let a = MatRef::from_column_major_slice(a, inner, into.ncols());
        matmul(into, Accum::Replace, b, a, 1.0, Par::Seq);
        Ok(())
    })?;
    Ok(result)
}

/// Takes `rows rowsᵀ` from a lower triangle.
fn take_square(lower: MatMut<f64>, rows: MatRef<f64>) {
    let (add, whole, turned) = (Accum::Add, Rectangular, rows.transpose());
    triangular::matmul(lower, TriangularLower, add, rows, whole, turned, whole, -1.0, Par::Seq);
}

/// Replaces the lower triangle of a symmetric matrix's first columns by that of its Cholesky
/// factor, and says whether they are positive definite.
pub fn factor(mut matrix: MatMut<f64>) -> Result<bool> {
    let scratch =
        cholesky_in_place_scratch::<f64>(PANEL.min(matrix.ncols()), Par::Seq, Default::default());
    let mut buffer = MemBuffer::new(scratch);
    for panel in parallel::ranges(matrix.ncols(), PANEL) {
        let (start, width) = (panel.start, panel.len());
        let (left, right) = matrix.as_mut().get_mut(start.., ..).split_at_col_mut(panel.end);
        let (done, rest) = left.split_at_col_mut(start);
        let ((own, others), (mut corner, mut below)) =
            (done.as_ref().split_at_row(width), rest.split_at_row_mut(width));
        take_square(corner.as_mut(), own.get(.., start.saturating_sub(PANEL)..));
        let (stack, plain) = (MemStack::new(&mut buffer), Default::default());
        if cholesky_in_place(corner.as_mut(), plain, Par::Seq, stack, Default::default()).is_err() {
            return Ok(false);
        }
        (1..width).for_each(|column| corner.as_mut().get_mut(..column, column).fill(0.0));
        // The next corner takes what it can now, beside the tiles of this panel.
        let next = right.ncols().min(PANEL);
        let mut tiles =
            vec![(right.get_mut(width..width + next, ..next), others.get(..next, ..), true)];
        let height = below.nrows();
        for rows in parallel::ranges(height, height.div_ceil(2 * height.div_ceil(3 * BLOCK).max(1)))
        {
            let tile;
            (tile, below) = below.split_at_row_mut(rows.len());
            tiles.insert(tiles.len() - 1, (tile, others.get(rows, ..), false));
        }
        let finish = |(mut tile, rows, is_corner): (MatMut<f64>, MatRef<f64>, bool)| {
            if is_corner {
                take_square(tile, rows);
            } else {
                matmul(tile.as_mut(), Accum::Add, rows, own.transpose(), -1.0, Par::Seq);
                solve_lower_triangular_in_place(corner.as_ref(), tile.transpose_mut(), Par::Seq);
            }
            Ok(())
        };
        if height * width * panel.end < TASK_WORK / 4 {
            tiles.into_iter().try_for_each(finish)?;
        } else {
            parallel::map(tiles, finish)?;
        }
    }
    Ok(true)
}

/// The column-major lower triangular L for which `L Lᵀ` is the matrix, if it is positive definite.
pub fn cholesky(matrix: &[f64], n: usize) -> Result<Option<Vec<f64>>> {
    require!(matrix.len() == n * n, "the matrix is not square");
    let mut lower = memory::zeros(n, n, "a Cholesky factor")?;
    for below in (0..n).map(|column| column * (n + 1)..(column + 1) * n) {
        lower[below.clone()].copy_from_slice(&matrix[below]);
    }
    Ok(factor(columns(&mut lower, n))?.then_some(lower))
}

/// Multiplies the columns of `sides` by the inverse of `L Lᵀ`.
pub fn substitute(lower: MatRef<f64>, mut sides: MatMut<f64>) {
    solve_lower_triangular_in_place(lower, sides.as_mut(), Par::Seq);
    solve_upper_triangular_in_place(lower.transpose(), sides, Par::Seq);
}

/// The inverse of `L Lᵀ`.
pub fn inverse(lower: MatRef<f64>) -> Result<Vec<f64>> {
    let n = lower.nrows();
    let panels = parallel::ranges(n, (n / 8).clamp(PANEL, BLOCK));
    let tasks = panels.map(|panel| (panel.start, panel.len() * n));
    let (mut inverse, _) = memory::filled(tasks, "an inverse matrix", |first, block| {
        let mut below = columns(block, n).get_mut(first.., ..);
        (0..below.ncols()).for_each(|column| below[(column, column)] = 1.0);
        substitute(lower.get(first.., first..), below);
        Ok(())
    })?;
    for tile in parallel::ranges(n, LANES) {
        for row in 0..tile.end {
            let later = tile.start.max(row + 1)..tile.end;
            later.for_each(|column| inverse[column * n + row] = inverse[row * n + column]);
        }
    }
    Ok(inverse)
}

/// The solution of a small row-major system. LAPACK's threads would spin on long after it, and take
/// cores from the next kernel.
pub fn solve(matrix: &[f64], side: &[f64]) -> Result<Vec<f64>> {
    let (n, mut solved) = (side.len(), side.to_vec());
    require!(matrix.len() == n * n, "the matrix does not fit");
    let factors = MatRef::from_row_major_slice(matrix, n, n).partial_piv_lu();
    factors.solve_in_place(columns(&mut solved, n));
    Ok(solved)
}

/// The inverse of a positive definite matrix, or `None` for any other.
pub fn invert(matrix: &[f64], n: usize) -> Result<Option<Vec<f64>>> {
    cholesky(matrix, n)?
        .map(|lower| inverse(MatRef::from_column_major_slice(&lower, n, n)))
        .transpose()
}
