//! A matrix of small blocks that meet only through a *head*, as judges do through items and tasks.
//!
//! With a block B and its sparse *border* C, the head's Schur complement `S = H − Σ Cᵀ B⁻¹ C` is
//! dense. A Cholesky factor would fill C in, and take about ten times the operations to form S.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};

use super::dense::{self, columns};
use super::sparse::{Pattern, Plan};
use crate::numeric::lanes::each;
use crate::rankings::MISSING;
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel, simd};

/// A smaller head leaves little to gain.
const LEAST_HEAD: usize = 128;
/// The operations in a task, and the columns of the head.
const TASK_WORK: f64 = 2e6;
const COLUMNS: usize = 32;

/// An entry's row and column within its part, and its index in the pattern.
type Entry = (usize, usize, usize);

#[derive(Default)]
struct Block {
    parameters: Vec<usize>,
    /// The entries of B's lower triangle.
    own: Vec<Entry>,
    /// The entries of C by columns: each one's row and index in the head, and that in the pattern.
    links: Vec<[u32; 3]>,
    /// For each column of C, its index in the head, and where its links start.
    border: Vec<usize>,
    starts: Vec<usize>,
    /// Where the factor has B⁻¹, then `(B⁻¹ C)ᵀ`, and then the values of the links.
    first: usize,
}

/// The factor holds the Cholesky factor of S, and then each block's part.
pub struct Bordered {
    entries: usize,
    blocks: Vec<Block>,
    head: Vec<usize>,
    /// For each parameter, 0 if it is in a block, and else its index in the head, from 1.
    places: Vec<usize>,
    /// The entries of H's lower triangle, and the length of the blocks' parts.
    own: Vec<Entry>,
    len: usize,
}

/// Adds multiples of some rows, two at a time.
#[inline(always)]
fn combine<'a>(
    into: &mut [f64],
    mut terms: impl Iterator<Item = (usize, f64)>,
    row: impl Fn(usize) -> &'a [f64],
) {
    while let Some((first, a)) = terms.next() {
        let (second, b) = terms.next().unwrap_or((first, 0.0));
        let pairs = row(first).iter().zip(row(second));
        into.iter_mut().zip(pairs).for_each(|(sum, (x, y))| *sum += a * x + b * y);
    }
}

/// One value from each of up to four vectors of this length.
#[inline(always)]
fn four(vectors: &[f64], len: usize, at: usize) -> [f64; 4] {
    each(|lane| vectors.get(lane * len + at).copied().unwrap_or(0.0))
}

impl Block {
    fn shape(&self) -> (usize, usize) {
        (self.parameters.len(), self.border.len())
    }

    fn len(&self) -> usize {
        self.parameters.len() * (self.parameters.len() + self.border.len()) + self.links.len()
    }

    /// The row and the value of each link in a column of C.
    #[inline(always)]
    fn column(&self, column: usize, values: &[f64]) -> impl Iterator<Item = (usize, f64)> {
        let own = self.starts[column]..self.starts[column + 1];
        self.links[own.clone()].iter().zip(&values[own]).map(|(link, &c)| (link[0] as usize, c))
    }

    fn parts<'a>(&self, factor: &'a [f64]) -> (MatRef<'a, f64>, &'a [f64], &'a [f64]) {
        let (width, height) = self.shape();
        let (inverse, rest) = factor[self.first..][..self.len()].split_at(width * width);
        let (solved, links) = rest.split_at(width * height);
        (MatRef::from_column_major_slice(inverse, width, width), solved, links)
    }

    /// Takes the block's part from some columns of S, of m rows, at and below the diagonal.
    #[inline(always)]
    fn complement(&self, factor: &[f64], sums: &mut [f64], (first, into): (usize, &mut [f64])) {
        let (m, height, (_, solved, links)) = (sums.len(), self.border.len(), self.parts(factor));
        let ends = [first, first + into.len() / m];
        let [start, end] = ends.map(|end| self.border.partition_point(|&index| index < end));
        for column in start..end {
            let sums = &mut sums[column..height];
            sums.fill(0.0);
            combine(sums, self.column(column, links), |row| &solved[row * height + column..]);
            let into = &mut into[(self.border[column] - first) * m..];
            self.border[column..].iter().zip(sums).for_each(|(&row, sum)| into[row] -= *sum);
        }
    }

    /// Takes `Cᵀ own` from each of the `heads`, which have m values, four at a time.
    #[inline(always)]
    fn pass_up(&self, factor: &[f64], own: &[f64], (heads, m): (&mut [f64], usize)) {
        let (width, links) = (self.parameters.len(), self.parts(factor).2);
        for (own, heads) in own.chunks(4 * width).zip(heads.chunks_mut(4 * m)) {
            let own: Vec<_> = (0..width).map(|row| four(own, width, row)).collect();
            for (column, &index) in self.border.iter().enumerate() {
                let mut sums = [0.0; 4];
                for (row, link) in self.column(column, links) {
                    sums = each(|lane| sums[lane] + link * own[row][lane]);
                }
                heads.chunks_mut(m).zip(sums).for_each(|(head, sum)| head[index] -= sum);
            }
        }
    }

    /// Takes `C head` from each of the block's `own` sides.
    #[inline(always)]
    fn pass_down(&self, factor: &[f64], own: &mut [f64], (heads, m): (&[f64], usize)) {
        let (width, links) = (self.parameters.len(), self.parts(factor).2);
        for (own, heads) in own.chunks_mut(4 * width).zip(heads.chunks(4 * m)) {
            let mut sums = vec![[0.0; 4]; width];
            for (column, &index) in self.border.iter().enumerate() {
                let head = four(heads, m, index);
                for (row, link) in self.column(column, links) {
                    sums[row] = each(|lane| sums[row][lane] + link * head[lane]);
                }
            }
            for (lane, own) in own.chunks_mut(width).enumerate() {
                own.iter_mut().zip(&sums).for_each(|(value, sums)| *value -= sums[lane]);
            }
        }
    }

    fn solve(&self, factor: &[f64], sides: &mut [f64]) -> Vec<f64> {
        let (width, mut solved) = (self.parameters.len(), vec![0.0; sides.len()]);
        let (into, inverse) = (columns(&mut solved, width), self.parts(factor).0);
        matmul(into, Accum::Replace, inverse, columns(sides, width), 1.0, Par::Seq);
        solved
    }

    /// Writes the block's part of the factor, and says whether B is positive definite.
    #[inline(always)]
    fn eliminate(&self, values: &[f64], part: &mut [f64]) -> Result<bool> {
        let (width, height) = self.shape();
        let (inverse, rest) = part.split_at_mut(width * width);
        let (solved, links) = rest.split_at_mut(width * height);
        links.iter_mut().zip(&self.links).for_each(|(to, link)| *to = values[link[2] as usize]);
        self.own.iter().for_each(|&(i, j, at)| inverse[j * width + i] = values[at]);
        let Some(found) = dense::invert(inverse, width)? else { return Ok(false) };
        inverse.copy_from_slice(&found);
        let mut sums = vec![0.0; width];
        for column in 0..height {
            sums.fill(0.0);
            combine(&mut sums, self.column(column, links), |row| &inverse[row * width..]);
            (0..width).for_each(|row| solved[row * height + column] = sums[row]);
        }
        Ok(true)
    }

    /// The inverse at the block's entries and links, given S⁻¹: `−B⁻¹ C S⁻¹` beside the head, and
    /// `B⁻¹ + B⁻¹ C S⁻¹ Cᵀ B⁻¹` within the block.
    #[inline(always)]
    fn inverse(&self, factor: &[f64], (head, m): (&[f64], usize), found: &mut Vec<(usize, f64)>) {
        let ((width, height), (inverse, solved, links)) = (self.shape(), self.parts(factor));
        let (mut through, mut known) = (vec![0.0; width * height], vec![0.0; height]);
        for (column, &index) in self.border.iter().enumerate() {
            let whole = &head[index * m..][..m];
            known.iter_mut().zip(&self.border).for_each(|(value, &other)| *value = whole[other]);
            for (row, link) in self.column(column, links) {
                let sums = through[row * height..].iter_mut().zip(&known);
                sums.for_each(|(sum, value)| *sum += link * value);
            }
        }
        let mut beside = Mat::zeros(height, width);
        let through = MatRef::from_column_major_slice(&through, height, width);
        matmul(beside.as_mut(), Accum::Replace, through, inverse, -1.0, Par::Seq);
        for (column, ends) in self.starts.windows(2).enumerate() {
            for &[row, _, at] in &self.links[ends[0]..ends[1]] {
                found.push((at as usize, beside[(column, row as usize)]));
            }
        }
        for &(i, j, at) in &self.own {
            let shared = dense::dot(beside.col_as_slice(i), &solved[j * height..][..height]);
            found.push((at, inverse[(i, j)] - shared));
        }
    }
}

fn scatter<'a>(values: &[f64], parameters: &[usize], sides: impl Iterator<Item = &'a mut [f64]>) {
    for (own, side) in values.chunks(parameters.len()).zip(sides) {
        parameters.iter().zip(own).for_each(|(&at, &value)| side[at] = value);
    }
}

impl Bordered {
    /// `owners` has each parameter's block, or `MISSING` for the head. `None` unless the head fills
    /// in, and takes at most `most` operations, and the blocks fewer.
    pub fn new(pattern: &Pattern, owners: &[u32], most: f64) -> Result<Option<Self>> {
        require!(owners.len() == pattern.ncols(), "each parameter needs an owner");
        let count = owners.iter().map(|own| own.wrapping_add(1)).max().unwrap_or(0);
        let mut blocks: Vec<Block> = (0..count).map(|_| Block::default()).collect();
        let (mut head, mut own, mut index) = (Vec::new(), Vec::new(), vec![0; owners.len()]);
        // In reverse, the worths and effects, which have many links, get the short columns of S.
        for (parameter, &owner) in owners.iter().enumerate().rev() {
            let list = blocks.get_mut(owner as usize).map_or(&mut head, |own| &mut own.parameters);
            index[parameter] = list.len();
            list.push(parameter);
        }
        let work = (head.len() as f64).powi(3) / 3.0;
        let of_blocks: f64 = blocks.iter().map(|own| (own.parameters.len() as f64).powi(3)).sum();
        if head.len() < LEAST_HEAD || work > most || of_blocks > work {
            return Ok(None);
        }
        for column in 0..owners.len() {
            for (at, row) in pattern.col_range(column).zip(pattern.row_idx_of_col(column)) {
                let (i, j) = (index[column], index[row]);
                match (owners[column], owners[row]) {
                    (MISSING, MISSING) => own.push((j, i, at)),
                    (block, MISSING) => {
                        blocks[block as usize].links.push([i, j, at].map(|own| own as u32))
                    }
                    (MISSING, block) => {
                        blocks[block as usize].links.push([j, i, at].map(|own| own as u32))
                    }
                    (a, b) if a == b => blocks[a as usize].own.push((j, i, at)),
                    _ => return Ok(None),
                }
            }
        }
        blocks.retain(|block| !block.parameters.is_empty());
        let (entries, mut first, mut filled) = (pattern.row_idx().len(), 0, 0);
        for block in &mut blocks {
            block.links.sort_unstable_by_key(|link| (link[1], link[0]));
            for (at, link) in block.links.iter().enumerate() {
                if block.border.last() != Some(&(link[1] as usize)) {
                    block.border.push(link[1] as usize);
                    block.starts.push(at);
                }
            }
            block.starts.push(block.links.len());
            (block.first, first) = (first, first + block.len());
            filled += block.border.len().pow(2);
        }
        let mut places = vec![0; owners.len()];
        (1..).zip(&head).for_each(|(place, &parameter)| places[parameter] = place);
        let is_dense = filled >= 2 * head.len().pow(2);
        Ok(is_dense.then_some(Self { entries, blocks, head, places, own, len: first }))
    }

    fn runs(&self) -> impl Iterator<Item = &[Block]> {
        let cost = |block: &Block| block.len() * block.parameters.len() + 4_000;
        parallel::ranges_by_cost(self.blocks.len(), TASK_WORK, |at| cost(&self.blocks[at]) as f64)
            .into_iter()
            .map(|run| &self.blocks[run])
    }

    /// The factor of S, and the blocks' parts.
    fn parts<'a>(&self, factor: &'a [f64]) -> Result<(MatRef<'a, f64>, &'a [f64])> {
        let m = self.head.len();
        require!(factor.len() == m * m + self.len, "the factor does not fit the pattern");
        Ok((MatRef::from_column_major_slice(&factor[..m * m], m, m), &factor[m * m..]))
    }
}

impl Plan for Bordered {
    fn work(&self) -> f64 {
        (self.head.len() as f64).powi(3) / 3.0
    }

    fn size(&self) -> usize {
        self.places.len()
    }

    fn place(&self, parameter: usize) -> usize {
        self.places[parameter]
    }

    fn factor(&self, values: &[f64]) -> Result<Option<Vec<f64>>> {
        require!(values.len() == self.entries, "each entry needs a value");
        let m = self.head.len();
        let runs = self.runs().map(|run| (run, run.iter().map(Block::len).sum()));
        let tasks = [(&self.blocks[..0], m * m)].into_iter().chain(runs);
        let (mut factor, are_definite) =
            memory::filled(tasks, "a Cholesky factor", |run, part| {
                let parts = parallel::split(part, run.iter().map(Block::len));
                run.iter().zip(parts).try_fold(true, |all, (block, part)| {
                    Ok(all
                        && simd::dispatch(
                            #[inline(always)]
                            || block.eliminate(values, part),
                        )?)
                })
            })?;
        let (head, known) = factor.split_at_mut(m * m);
        self.own.iter().for_each(|&(i, j, at)| head[j * m + i] = values[at]);
        parallel::fill(head, COLUMNS * m, |start, columns| {
            let mut sums = vec![0.0; m];
            for block in &self.blocks {
                let part = (start / m, &mut *columns);
                simd::dispatch(
                    #[inline(always)]
                    || block.complement(known, &mut sums, part),
                );
            }
            Ok(())
        })?;
        let is_definite = !are_definite.contains(&false) && dense::factor(columns(head, m))?;
        Ok(is_definite.then_some(factor))
    }

    fn solve(&self, factor: &[f64], sides: &mut [f64], from: usize) -> Result<()> {
        let ((lower, factor), n, m) = (self.parts(factor)?, self.size(), self.head.len());
        let gathered = |sides: &[f64], parameters: &[usize]| -> Vec<f64> {
            let mut found = Vec::with_capacity(sides.len() / n * parameters.len());
            sides.chunks(n).for_each(|side| found.extend(parameters.iter().map(|&at| side[at])));
            found
        };
        let mut head = gathered(sides, &self.head);
        let (blocks, first) = if from == 0 { (&self.blocks[..], 0) } else { (&[][..], from - 1) };
        for block in blocks {
            let mut given = gathered(sides, &block.parameters);
            if given.iter().any(|&value| value != 0.0) {
                let solved = block.solve(factor, &mut given);
                simd::dispatch(
                    #[inline(always)]
                    || block.pass_up(factor, &solved, (&mut head, m)),
                );
            }
        }
        dense::substitute(lower.get(first.., first..), columns(&mut head, m).get_mut(first.., ..));
        for block in blocks {
            let mut given = gathered(sides, &block.parameters);
            simd::dispatch(
                #[inline(always)]
                || block.pass_down(factor, &mut given, (&head, m)),
            );
            scatter(&block.solve(factor, &mut given), &block.parameters, sides.chunks_mut(n));
        }
        scatter(&head, &self.head, sides.chunks_mut(n));
        Ok(())
    }

    fn selected_inverse(&self, factor: &[f64]) -> Result<Vec<f64>> {
        let (lower, factor) = self.parts(factor)?;
        let (head, m) = (dense::inverse(lower)?, self.head.len());
        let found = parallel::map(self.runs(), |run| {
            let mut found = Vec::new();
            for block in run {
                simd::dispatch(
                    #[inline(always)]
                    || block.inverse(factor, (&head, m), &mut found),
                );
            }
            Ok(found)
        })?;
        let mut entries = vec![0.0; self.entries];
        self.own.iter().for_each(|&(i, j, at)| entries[at] = head[j * m + i]);
        found.into_iter().flatten().for_each(|(at, value)| entries[at] = value);
        Ok(entries)
    }
}
