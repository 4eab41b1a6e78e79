//! Dense linear algebra, a block of columns to a task, so that Ctrl-C is answered and threads
//! change no bit. A symmetric matrix reads the same by rows and by columns.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::solvers::Solve;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Accum, MatMut, MatRef, Par};

use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel};

/// With 5,000 rows, a block's work takes about a tenth of a second.
const BLOCK: usize = 128;

fn columns(values: &mut [f64], rows: usize) -> MatMut<'_, f64> {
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

/// The column-major lower triangular L for which `L Lᵀ` is the matrix, if it is positive definite.
pub fn cholesky(matrix: &[f64], n: usize) -> Result<Option<Vec<f64>>> {
    require!(matrix.len() == n * n, "the matrix is not square");
    let mut values = memory::zeros(n, n, "a Cholesky factor")?;
    let scratch = cholesky_in_place_scratch::<f64>(BLOCK, Par::Seq, Default::default());
    let (mut buffer, mut lower) = (MemBuffer::new(scratch), columns(&mut values, n));
    for block in parallel::ranges(n, BLOCK) {
        parallel::check()?;
        let (start, width) = (block.start, block.len());
        let (done, rest) = lower.as_mut().subrows_mut(start, n - start).split_at_col_mut(start);
        let mut panel = rest.subcols_mut(0, width);
        panel.copy_from(MatRef::from_column_major_slice(matrix, n, n).get(start.., block));
        let (done, own) = (done.as_ref(), done.as_ref().subrows(0, width).transpose());
        matmul(panel.as_mut(), Accum::Add, done, own, -1.0, Par::Seq);
        let (mut corner, below) = panel.split_at_row_mut(width);
        let (stack, plain) = (MemStack::new(&mut buffer), Default::default());
        if cholesky_in_place(corner.as_mut(), plain, Par::Seq, stack, Default::default()).is_err() {
            return Ok(None);
        }
        (1..width).for_each(|column| corner.as_mut().get_mut(..column, column).fill(0.0));
        solve_lower_triangular_in_place(corner.as_ref(), below.transpose_mut(), Par::Seq);
    }
    Ok(Some(values))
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
    let Some(lower) = cholesky(matrix, n)? else { return Ok(None) };
    let lower = MatRef::from_column_major_slice(&lower, n, n);
    let mut inverse = memory::zeros(n, n, "an inverse matrix")?;
    parallel::fill(&mut inverse, BLOCK * n, |start, block| {
        let (first, mut block) = (start / n, columns(block, n));
        let mut below = block.as_mut().get_mut(first.., ..);
        (0..below.ncols()).for_each(|column| below[(column, column)] = 1.0);
        let corner = lower.get(first.., first..);
        solve_lower_triangular_in_place(corner, below.as_mut(), Par::Seq);
        solve_upper_triangular_in_place(corner.transpose(), below, Par::Seq);
        Ok(())
    })?;
    for column in 0..n {
        (0..column).for_each(|row| inverse[column * n + row] = inverse[row * n + column]);
    }
    Ok(Some(inverse))
}
