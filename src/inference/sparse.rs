//! Sparse Cholesky factors, in faer's order and layout, and the entries of the inverse that lie on their pattern.

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::BlockStructure::{
    Rectangular, StrictTriangularUpper, TriangularLower, TriangularUpper,
};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::sparse::SymbolicSparseColMat;
use faer::sparse::linalg::SupernodalThreshold;
use faer::sparse::linalg::cholesky::supernodal::{SupernodalLltRef, SymbolicSupernodalCholesky};
use faer::sparse::linalg::cholesky::{
    CholeskySymbolicParams, LltRef, SymbolicCholesky, SymbolicCholeskyRaw, SymmetricOrdering,
    factorize_symbolic_cholesky,
};
use faer::{Accum, Conj, Mat, MatMut, MatRef, Par, Side};

use super::dense;
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel};

/// The upper triangle of a symmetric matrix, by columns, whose rows ascend to the diagonal.
pub type Pattern = SymbolicSparseColMat<u32>;

/// The operations in a task, and those that a supernode costs however small it is.
const TASK_WORK: f64 = 1e6;
const OVERHEAD: usize = 4_000;
/// The most columns of a supernode that one task takes.
const PANEL: usize = 96;
/// The entries of a supernode from which its updates are shared out.
const SHARED: usize = 1 << 13;

/// A supernode, and some of its columns.
type Panel = (usize, Range<usize>);

/// A way to factor the matrices that have one pattern.
pub trait Plan: Send + Sync {
    /// The floating-point operations of a factorisation.
    fn work(&self) -> f64;

    fn size(&self) -> usize;

    /// The factor of the matrix with these values on the pattern, if it is positive definite.
    fn factor(&self, values: &[f64]) -> Result<Option<Vec<f64>>>;

    /// Solves in place for a few right-hand sides.
    fn solve(&self, factor: &[f64], sides: &mut [f64]) -> Result<()>;

    /// The inverse's entries on the pattern.
    fn selected_inverse(&self, factor: &[f64]) -> Result<Vec<f64>>;

    /// Solves in place for each of the right-hand sides, which lie end to end.
    fn solve_all(&self, factor: &[f64], sides: &mut [f64]) -> Result<()> {
        let n = self.size();
        require!(sides.len().is_multiple_of(n), "the right-hand sides do not fit the pattern");
        let is_shared = factor.len() * (sides.len() / n) >= dense::TASK_WORK;
        let together = (sides.len() / n).div_ceil(1 + usize::from(is_shared)).min(32);
        parallel::fill(sides, together * n, |_, block| self.solve(factor, block))
    }
}

/// An order of elimination for a pattern, and the shape of the factor that it gives.
pub struct Elimination {
    symbolic: SymbolicCholesky<u32>,
    /// The supernode of each column of the factor.
    owners: Vec<u32>,
    /// Where each entry of the pattern lies among the factor's values.
    positions: Vec<u32>,
    /// By depth in the elimination tree. The inverse at one depth needs only those before it.
    levels: Vec<Vec<Panel>>,
    /// For each supernode, the earlier ones that have rows among its columns.
    sources: Vec<Vec<u32>>,
    work: f64,
}

fn supernodes(symbolic: &SymbolicCholesky<u32>) -> Option<&SymbolicSupernodalCholesky<u32>> {
    match symbolic.raw() {
        SymbolicCholeskyRaw::Supernodal(nodes) => Some(nodes),
        SymbolicCholeskyRaw::Simplicial(_) => None,
    }
}

/// A supernode's first column, its number of columns, the rows below it, and its first value.
fn shape(nodes: &SymbolicSupernodalCholesky<u32>, node: usize) -> (usize, usize, &[u32], usize) {
    let start = nodes.supernode_begin()[node] as usize;
    let width = nodes.supernode_end()[node] as usize - start;
    (start, width, nodes.supernode(node).pattern(), nodes.col_ptr_for_val()[node] as usize)
}

type Operand<'a> = (MatRef<'a, f64>, BlockStructure);

fn add_product(into: (MatMut<f64>, BlockStructure), sign: f64, a: Operand, b: Operand) {
    triangular::matmul(into.0, into.1, Accum::Add, a.0, a.1, b.0, b.1, sign, Par::Seq);
}

/// Writes what a supernode's inverse owes to no other: `L_CC⁻ᵀ L_CC⁻¹`, and below it `L_RC L_CC⁻¹`.
fn begin(factor: MatRef<f64>, block: MatMut<f64>) {
    let width = factor.ncols();
    let ((corner, rest), (top, y)) = (factor.split_at_row(width), block.split_at_row_mut(width));
    let mut root = Mat::zeros(width, width);
    invert_lower_triangular(root.as_mut(), corner, Par::Seq);
    let lower = (root.as_ref(), TriangularLower);
    add_product((y, Rectangular), 1.0, (rest, Rectangular), lower);
    add_product((top, TriangularLower), 1.0, (root.transpose(), TriangularUpper), lower);
}

impl Elimination {
    /// `None` if a factorisation would take more than `most` floating-point operations.
    pub fn new(pattern: &Pattern, most: f64) -> Result<Option<Self>> {
        let params = CholeskySymbolicParams {
            supernodal_flop_ratio_threshold: SupernodalThreshold(-1.0),
            ..Default::default()
        };
        let order = SymmetricOrdering::Amd;
        let found = factorize_symbolic_cholesky(pattern.as_ref(), Side::Upper, order, params);
        let Ok(symbolic) = found else { return Ok(None) };
        let (Some(nodes), Some(order)) = (supernodes(&symbolic), symbolic.perm()) else {
            return Ok(None);
        };
        let (mut owners, mut work) = (Vec::new(), 0.0);
        for node in 0..nodes.n_supernodes() {
            let (start, width, below, _) = shape(nodes, node);
            owners.resize(start + width, node as u32);
            work += (1..=width).map(|rows| ((rows + below.len()) as f64).powi(2)).sum::<f64>();
        }
        if work > most {
            return Ok(None);
        }
        let (moved, mut positions) = (order.arrays().1, Vec::new());
        for column in 0..pattern.ncols() {
            parallel::check_every(1024, column)?;
            positions.extend(pattern.row_idx_of_col(column).map(|row| {
                let (i, j) =
                    (moved[row].max(moved[column]), moved[row].min(moved[column]) as usize);
                let (start, width, below, first) = shape(nodes, owners[j] as usize);
                let i = (i as usize - start).min(width) + below.partition_point(|&row| row < i);
                (first + (j - start) * (width + below.len()) + i) as u32
            }));
        }
        let (mut depths, mut levels) = (vec![0; nodes.n_supernodes()], Vec::<Vec<_>>::new());
        for node in (0..nodes.n_supernodes()).rev() {
            if let (_, width, [parent, ..], _) = shape(nodes, node) {
                depths[node] = depths[owners[*parent as usize] as usize] + 1;
                levels.resize(levels.len().max(depths[node]), Vec::new());
                let panels = parallel::ranges(width, width.div_ceil(width.div_ceil(PANEL)));
                levels[depths[node] - 1].extend(panels.map(|columns| (node, columns)));
            }
        }
        let mut sources = vec![Vec::new(); nodes.n_supernodes()];
        for node in 0..nodes.n_supernodes() {
            let owner = |row: &u32| owners[*row as usize] as usize;
            for run in shape(nodes, node).2.chunk_by(|a, b| owner(a) == owner(b)) {
                sources[owner(&run[0])].push(node as u32);
            }
        }
        Ok(Some(Self { symbolic, owners, positions, levels, sources, work }))
    }

    /// Takes from some columns of a supernode what the earlier ones, which are `done`, put there.
    /// `at` has the place of each of its rows.
    fn update(&self, node: usize, (done, at): (&[f64], &[u32]), start: usize, into: &mut [f64]) {
        let nodes = supernodes(&self.symbolic).expect("checked when it was built");
        let (first, width, below, _) = shape(nodes, node);
        let (height, mut products) = (width + below.len(), Vec::new());
        let ends = [start, start + into.len()].map(|end| (first + end / height) as u32);
        for &earlier in &self.sources[node] {
            let (_, width, rows, first) = shape(nodes, earlier as usize);
            let [from, to] = ends.map(|end| rows.partition_point(|&row| row < end));
            let (own, rows) = (&done[first..][..width * (width + rows.len())], &rows[from..]);
            let own = MatRef::from_column_major_slice(own, own.len() / width, width);
            let (own, count) = (own.get(width + from.., ..), (to - from) * rows.len());
            if count == 0 {
                continue;
            }
            products.resize(products.len().max(count), 0.0);
            let table = dense::columns(&mut products[..count], rows.len());
            matmul(table, Accum::Replace, own, own.get(..to - from, ..).transpose(), 1.0, Par::Seq);
            for (index, values) in products[..count].chunks(rows.len()).enumerate() {
                let column = &mut into[(rows[index] - ends[0]) as usize * height..];
                for (&row, value) in rows[index..].iter().zip(&values[index..]) {
                    column[at[row as usize] as usize] -= value;
                }
            }
        }
    }

    /// Returns where some columns of a supernode begin, and the inverse's values in them.
    fn finish(
        &self,
        node: usize,
        columns: Range<usize>,
        inverse: &[f64],
        (at, known): &mut (Vec<usize>, Vec<f64>),
    ) -> (usize, Vec<f64>) {
        let nodes = supernodes(&self.symbolic).expect("checked when it was built");
        let (_, width, below, first) = shape(nodes, node);
        let (height, rows) = (below.len(), width + below.len());
        known.resize(known.len().max(height * height), 0.0);
        self.gather(below, inverse, at, known);
        let known = MatRef::from_column_major_slice(&known[..height * height], height, height);
        let own = &inverse[first..][..rows * width];
        let y = MatRef::from_column_major_slice(own, rows, width).get(width.., columns.start..);
        let mut values = own[columns.start * rows..columns.end * rows].to_vec();
        let block = MatMut::from_column_major_slice_mut(&mut values, rows, columns.len());
        let (top, mut bottom) = block.split_at_row_mut(width);
        let of_panel = (y.subcols(0, columns.len()), Rectangular);
        bottom.fill(0.0);
        for half in [(known, TriangularLower), (known.transpose(), StrictTriangularUpper)] {
            add_product((bottom.as_mut(), Rectangular), -1.0, half, of_panel);
        }
        let (corner, rest) = top.get_mut(columns.start.., ..).split_at_row_mut(columns.len());
        let (own, later) = y.transpose().split_at_row(columns.len());
        let bottom = (bottom.as_ref(), Rectangular);
        add_product((corner, TriangularLower), -1.0, (own, Rectangular), bottom);
        add_product((rest, Rectangular), -1.0, (later, Rectangular), bottom);
        (first + columns.start * rows, values)
    }

    /// Copies the lower triangle of the inverse's block at `rows` into `known`, by columns.
    fn gather(&self, rows: &[u32], inverse: &[f64], at: &mut Vec<usize>, known: &mut [f64]) {
        let nodes = supernodes(&self.symbolic).expect("checked when it was built");
        let (size, mut done) = (rows.len(), 0);
        for run in rows.chunk_by(|&a, &b| self.owners[a as usize] == self.owners[b as usize]) {
            let (start, width, below, first) = shape(nodes, self.owners[run[0] as usize] as usize);
            at.clear();
            at.extend(run.iter().map(|&row| row as usize - start));
            let mut passed = 0;
            for &row in &rows[done + run.len()..] {
                passed += below[passed..].iter().take_while(|&&other| other < row).count();
                at.push(width + passed);
            }
            for index in 0..run.len() {
                let from = &inverse[first + at[index] * (width + below.len())..];
                let into = &mut known[(done + index) * (size + 1)..];
                into.iter_mut().zip(&at[index..]).for_each(|(value, &row)| *value = from[row]);
            }
            done += run.len();
        }
    }
}

impl Plan for Elimination {
    fn work(&self) -> f64 {
        self.work
    }

    fn size(&self) -> usize {
        self.owners.len()
    }

    /// Each supernode in turn takes its updates, a panel of columns to a task (Ng & Peyton 1993).
    fn factor(&self, values: &[f64]) -> Result<Option<Vec<f64>>> {
        require!(values.len() == self.positions.len(), "each entry needs a value");
        let nodes = supernodes(&self.symbolic).expect("checked when it was built");
        let mut factor = memory::zeros(self.symbolic.len_val(), 1, "a Cholesky factor")?;
        self.positions.iter().zip(values).for_each(|(&at, &value)| factor[at as usize] = value);
        let mut at = vec![0; self.size()];
        for node in 0..nodes.n_supernodes() {
            parallel::check_every(64, node)?;
            let (start, width, below, first) = shape(nodes, node);
            let rows = (start..start + width).chain(below.iter().map(|&row| row as usize));
            (0..).zip(rows).for_each(|(index, row)| at[row] = index);
            let (height, (done, rest)) = (width + below.len(), factor.split_at_mut(first));
            let block = &mut rest[..width * height];
            if block.len() < SHARED {
                self.update(node, (done, &at), 0, block);
            } else {
                let panel = width.div_ceil(2 * width.div_ceil(2 * PANEL));
                parallel::fill(block, panel * height, |start, columns| {
                    self.update(node, (done, &at), start, columns);
                    Ok(())
                })?;
            }
            if !dense::factor(dense::columns(block, height))? {
                return Ok(None);
            }
        }
        Ok(Some(factor))
    }

    fn solve(&self, factor: &[f64], sides: &mut [f64]) -> Result<()> {
        let sides = dense::columns(sides, self.size());
        require!(factor.len() == self.symbolic.len_val(), "the factor does not fit the pattern");
        let needs = self.symbolic.solve_in_place_scratch::<f64>(sides.ncols(), Par::Seq);
        let (factor, mut buffer) = (LltRef::new(&self.symbolic, factor), MemBuffer::new(needs));
        factor.solve_in_place_with_conj(Conj::No, sides, Par::Seq, MemStack::new(&mut buffer));
        Ok(())
    }

    /// Takahashi, Fagan & Chen's (1973) equations, at about twice the cost of the factor.
    ///
    /// From the last supernode back, with its columns C, the rows R below it and `Y = L_RC L_CC⁻¹`:
    /// `Z_RC = −Z_RR Y` and `Z_CC = L_CC⁻ᵀ L_CC⁻¹ − Yᵀ Z_RC`. All of `Z_RR` is known by then.
    fn selected_inverse(&self, factor: &[f64]) -> Result<Vec<f64>> {
        require!(factor.len() == self.symbolic.len_val(), "the factor does not fit the pattern");
        let nodes = supernodes(&self.symbolic).expect("checked when it was built");
        let mut inverse = memory::zeros(factor.len(), 1, "an inverse matrix")?;
        let runs = parallel::ranges_by_cost(nodes.n_supernodes(), TASK_WORK, |node| {
            let (_, width, below, _) = shape(nodes, node);
            (width * width * (width + below.len()) + OVERHEAD) as f64
        });
        let first = |node: usize| nodes.col_ptr_for_val()[node] as usize;
        let parts =
            parallel::split(&mut inverse, runs.iter().map(|r| first(r.end) - first(r.start)));
        parallel::map(runs.into_iter().zip(parts), |(run, part)| {
            for node in run.clone() {
                let own = SupernodalLltRef::new(nodes, factor).supernode(node).val();
                let block =
                    &mut part[first(node) - first(run.start)..][..own.nrows() * own.ncols()];
                begin(own, MatMut::from_column_major_slice_mut(block, own.nrows(), own.ncols()));
            }
            Ok(())
        })?;
        for level in &self.levels {
            let runs = parallel::ranges_by_cost(level.len(), TASK_WORK, |index| {
                let (node, columns) = &level[index];
                (shape(nodes, *node).2.len().pow(2) * columns.len() + OVERHEAD) as f64
            });
            let found = parallel::map(runs, |run| {
                let mut scratch = Default::default();
                let finish = |(node, columns): &Panel| {
                    self.finish(*node, columns.clone(), &inverse, &mut scratch)
                };
                Ok(level[run].iter().map(finish).collect::<Vec<_>>())
            })?;
            for (start, values) in found.into_iter().flatten() {
                inverse[start..][..values.len()].copy_from_slice(&values);
            }
        }
        Ok(self.positions.iter().map(|&position| inverse[position as usize]).collect())
    }
}
