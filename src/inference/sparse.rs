//! Sparse Cholesky factors, in faer's order and layout, and the entries of the inverse that lie on their pattern.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::BlockStructure::{
    Rectangular, StrictTriangularUpper, TriangularLower, TriangularUpper,
};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::perm::PermRef;
use faer::sparse::SymbolicSparseColMat;
use faer::sparse::linalg::SupernodalThreshold;
use faer::sparse::linalg::cholesky::supernodal::{SupernodalLltRef, SymbolicSupernodalCholesky};
use faer::sparse::linalg::cholesky::{
    CholeskySymbolicParams, SymbolicCholesky, SymbolicCholeskyRaw, SymmetricOrdering,
    factorize_symbolic_cholesky,
};
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};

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

    /// A parameter's place in the order of elimination.
    fn place(&self, parameter: usize) -> usize;

    /// Solves in place for a few right-hand sides. Before the place `from`, they must be 0, and
    /// the solutions are not found.
    fn solve(&self, factor: &[f64], sides: &mut [f64], from: usize) -> Result<()>;

    /// The inverse's entries on the pattern.
    fn selected_inverse(&self, factor: &[f64]) -> Result<Vec<f64>>;

    /// Solves in place for each of the right-hand sides, which lie end to end.
    fn solve_all(&self, factor: &[f64], sides: &mut [f64]) -> Result<()> {
        let n = self.size();
        require!(sides.len().is_multiple_of(n), "the right-hand sides do not fit the pattern");
        let is_shared = factor.len() * (sides.len() / n) >= dense::TASK_WORK;
        let together = (sides.len() / n).div_ceil(1 + usize::from(is_shared)).min(32);
        parallel::fill(sides, together * n, |_, block| self.solve(factor, block, 0))
    }

    /// The inverse's block at some parameters. By its symmetry, each needs only those after it.
    fn covariance(&self, factor: &[f64], parameters: &[u32]) -> Result<Vec<f64>> {
        let (n, count) = (self.size(), parameters.len());
        require!(parameters.iter().all(|&own| (own as usize) < n), "a parameter is out of range");
        let mut sorted: Vec<_> = parameters.iter().map(|&own| own as usize).enumerate().collect();
        sorted.sort_by_key(|own| self.place(own.1));
        let found = parallel::blocks(count, ((1 << 21) / n).clamp(1, 32), |run| {
            let (mut sides, later) = (vec![0.0; run.len() * n], &sorted[run.start..]);
            sides.chunks_mut(n).zip(later).for_each(|(side, own)| side[own.1] = 1.0);
            self.solve(factor, &mut sides, self.place(later[0].1))?;
            let rows = sides.chunks(n).zip(run);
            Ok(rows.flat_map(|(side, at)| sorted[at..].iter().map(|own| side[own.1])).collect())
        })?;
        let mut matrix = memory::zeros(count, count, "a covariance matrix")?;
        let pairs = (0..count).flat_map(|at| (at..count).map(move |other| [at, other]));
        for (pair, &value) in pairs.zip(found.iter().flat_map(Vec::<f64>::as_slice)) {
            let [i, j] = pair.map(|at| sorted[at].0);
            (matrix[i * count + j], matrix[j * count + i]) = (value, value);
        }
        Ok(matrix)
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

/// The columns in each of an even number of panels.
fn panel(width: usize) -> usize {
    width.div_ceil(2 * width.div_ceil(2 * PANEL))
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

/// The shape of the factor in an order, and its floating-point operations.
fn analysed(
    pattern: &Pattern,
    order: SymmetricOrdering<u32>,
) -> Option<(SymbolicCholesky<u32>, f64)> {
    let params = CholeskySymbolicParams {
        supernodal_flop_ratio_threshold: SupernodalThreshold(-1.0),
        ..Default::default()
    };
    let symbolic =
        factorize_symbolic_cholesky(pattern.as_ref(), Side::Upper, order, params).ok()?;
    let nodes = supernodes(&symbolic)?;
    let shapes = (0..nodes.n_supernodes()).map(|node| shape(nodes, node));
    let heights = shapes.flat_map(|(_, width, below, _)| below.len() + 1..=below.len() + width);
    let work = heights.map(|height| (height as f64).powi(2)).sum();
    Some((symbolic, work))
}

impl Elimination {
    /// Takes the order of least degree, or the `given` one if that costs less. `None` if a
    /// factorisation would take more than `most` floating-point operations.
    pub fn new(pattern: &Pattern, given: Option<&[u32]>, most: f64) -> Result<Option<Self>> {
        let mut back = vec![0; given.map_or(0, <[u32]>::len)];
        (0..).zip(given.unwrap_or_default()).for_each(|(place, &own)| back[own as usize] = place);
        let given = given.map(|own| PermRef::new_checked(own, &back, pattern.ncols()));
        let orders =
            given.map(SymmetricOrdering::Custom).into_iter().chain([SymmetricOrdering::Amd]);
        let found = parallel::map(orders, |order| Ok(analysed(pattern, order)))?;
        let least = found.into_iter().flatten().min_by(|a, b| a.1.total_cmp(&b.1));
        let Some((symbolic, work)) = least.filter(|own| own.1 <= most) else { return Ok(None) };
        let (Some(nodes), Some(order)) = (supernodes(&symbolic), symbolic.perm()) else {
            return Ok(None);
        };
        let mut owners = Vec::new();
        for (node, &end) in (0..).zip(nodes.supernode_end()) {
            owners.resize(end as usize, node);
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
                let panels = parallel::ranges(width, panel(width).max(PANEL / 4));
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
        let (height, mut products, mut places) = (width + below.len(), Vec::new(), Vec::new());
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
            places.clear();
            places.extend(rows.iter().map(|&row| at[row as usize] as usize));
            let is_run = places[rows.len() - 1] - places[0] < rows.len();
            for (index, values) in products[..count].chunks(rows.len()).enumerate() {
                let (column, values) =
                    (&mut into[(rows[index] - ends[0]) as usize * height..], &values[index..]);
                if is_run {
                    column[places[index]..].iter_mut().zip(values).for_each(|(to, own)| *to -= own);
                } else {
                    places[index..].iter().zip(values).for_each(|(&at, own)| column[at] -= own);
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
        let tasks = parallel::ranges(self.symbolic.len_val(), 1 << 18).map(|own| ((), own.len()));
        let (mut factor, _) = memory::filled(tasks, "a Cholesky factor", |(), _| Ok(()))?;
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
                parallel::fill(block, panel(width) * height, |start, columns| {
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

    fn place(&self, parameter: usize) -> usize {
        self.symbolic.perm().map_or(parameter, |order| order.arrays().1[parameter] as usize)
    }

    fn solve(&self, factor: &[f64], sides: &mut [f64], from: usize) -> Result<()> {
        require!(factor.len() == self.symbolic.len_val(), "the factor does not fit the pattern");
        let (nodes, n) =
            (supernodes(&self.symbolic).expect("checked when it was built"), self.size());
        let (count, mut moved, mut rest) = (sides.len() / n, vec![0.0; sides.len()], Vec::new());
        for (side, moved) in sides.chunks(n).zip(moved.chunks_mut(n)) {
            side.iter().enumerate().for_each(|(own, &value)| moved[self.place(own)] = value);
        }
        let later = self.owners[from] as usize..nodes.n_supernodes();
        let down = later.clone().map(|node| (node, true));
        for (node, is_down) in down.chain(later.rev().map(|node| (node, false))) {
            let (start, width, below, _) = shape(nodes, node);
            let own = SupernodalLltRef::new(nodes, factor).supernode(node).val();
            let (corner, lower) = own.split_at_row(width);
            rest.clear();
            for side in moved.chunks(n) {
                rest.extend(below.iter().map(|&row| side[row as usize]));
            }
            let mut top = dense::columns(&mut moved, n).subrows_mut(start, width);
            let others = MatMut::from_column_major_slice_mut(&mut rest, below.len(), count);
            if is_down {
                solve_lower_triangular_in_place(corner, top.as_mut(), Par::Seq);
                matmul(others, Accum::Add, lower, top, -1.0, Par::Seq);
                for (side, rest) in moved.chunks_mut(n).zip(rest.chunks(below.len().max(1))) {
                    below.iter().zip(rest).for_each(|(&row, &value)| side[row as usize] = value);
                }
            } else {
                matmul(top.as_mut(), Accum::Add, lower.transpose(), others, -1.0, Par::Seq);
                solve_upper_triangular_in_place(corner.transpose(), top, Par::Seq);
            }
        }
        for (side, moved) in sides.chunks_mut(n).zip(moved.chunks(n)) {
            side.iter_mut().enumerate().for_each(|(own, value)| *value = moved[self.place(own)]);
        }
        Ok(())
    }

    /// Takahashi, Fagan & Chen's (1973) equations, at about twice the cost of the factor.
    ///
    /// From the last supernode back, with its columns C, the rows R below it and `Y = L_RC L_CC⁻¹`:
    /// `Z_RC = −Z_RR Y` and `Z_CC = L_CC⁻ᵀ L_CC⁻¹ − Yᵀ Z_RC`. All of `Z_RR` is known by then.
    fn selected_inverse(&self, factor: &[f64]) -> Result<Vec<f64>> {
        require!(factor.len() == self.symbolic.len_val(), "the factor does not fit the pattern");
        let nodes = supernodes(&self.symbolic).expect("checked when it was built");
        let runs = parallel::ranges_by_cost(nodes.n_supernodes(), TASK_WORK, |node| {
            let (_, width, below, _) = shape(nodes, node);
            (width * width * (width + below.len()) + OVERHEAD) as f64
        });
        let first = |node: usize| nodes.col_ptr_for_val()[node] as usize;
        let tasks = runs.into_iter().map(|run| (run.clone(), first(run.end) - first(run.start)));
        let (mut inverse, _) = memory::filled(tasks, "an inverse matrix", |run, part| {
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
