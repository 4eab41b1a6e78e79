//! A lower bound from the linear relaxation of Kemeny's problem (Grötschel, Jünger & Reinelt 1984).
//!
//! Let `s_ij` be 1 if i precedes j and −1 if not. An ordering's excess is `Σ (|m| − m·s) / 2` over the
//! pairs i < j, with m the margins, and it has `|s_ij + s_jk − s_ik| ≤ 1` on each triangle. Give the
//! triangles any multipliers λ, and let m′ be m less their combination. Then
//!
//! `excess ≥ (Σ|m| − Σ|m′| − Σ|λ|) / 2 + Σ |m′| over the pairs ordered against m′`.
//!
//! That holds for every λ, so the bound is true however far the search for good ones has got. The
//! search is the proximal point method, with Hildreth's coordinate steps for each projection.

use rand::seq::SliceRandom;

use super::Deadline;
use crate::runtime::error::Result;
use crate::runtime::random::Generator;
use crate::runtime::{parallel, simd};

/// Proximal steps between two looks for violated triangles, and passes over the triangles in each.
const STEPS: usize = 9;
const PASSES: usize = 2;
/// The length of a coordinate step. A triangle has three cells, so anything under 2/3 converges.
const STRIDE: f64 = 0.5;

/// The cells `ij`, `jk` and `ik` of the tables, and the multiplier.
#[derive(Clone, Copy)]
struct Triangle {
    cells: [u32; 3],
    multiplier: f64,
}

/// Only the cells above the diagonal of each `n × n` table are used.
pub struct Relaxation {
    n: usize,
    /// The items, in the order of the tables' rows.
    pub items: Vec<u32>,
    /// The margins times `scale`, which is the proximal step.
    margins: Vec<f64>,
    scale: f64,
    /// The last projection: a point s of the relaxation, nearly.
    centre: Vec<f64>,
    /// `centre + m′`, which clamps to the next projection.
    point: Vec<f64>,
    triangles: Vec<Triangle>,
}

#[inline(always)]
fn clamp(value: f64) -> f64 {
    let value = if value > 1.0 { 1.0 } else { value };
    if value < -1.0 { -1.0 } else { value }
}

fn upper_cells(n: usize) -> impl Iterator<Item = usize> {
    (0..n).flat_map(move |i| i * n + i + 1..(i + 1) * n)
}

impl Relaxation {
    /// Starts from the ordering `items`, in which `margins` is laid out; `typical` is a margin's size.
    pub fn new(items: Vec<u32>, mut margins: Vec<f64>, typical: f64) -> Self {
        let (n, scale) = (items.len(), 1.5 / typical);
        margins.iter_mut().for_each(|margin| *margin *= scale);
        let point = margins.iter().map(|margin| 1.0 + margin).collect();
        Self { n, items, margins, scale, centre: vec![1.0; n * n], point, triangles: Vec::new() }
    }

    /// Takes in violated triangles and improves the multipliers. Returns the work done, in steps.
    pub fn improve(&mut self, rng: &mut Generator, deadline: Deadline) -> Result<usize> {
        self.separate(deadline)?;
        self.triangles.shuffle(rng);
        for _ in 0..STEPS {
            if deadline.has_passed()? {
                break;
            }
            (0..PASSES).for_each(|_| self.project());
            for (point, centre) in self.point.iter_mut().zip(&mut self.centre) {
                let next = clamp(*point);
                *point += next - std::mem::replace(centre, next);
            }
        }
        Ok(self.n.pow(3) / 24 + 4 * STEPS * PASSES * self.triangles.len())
    }

    fn project(&mut self) {
        for Triangle { cells, multiplier } in &mut self.triangles {
            let [ij, jk, ik] = cells.map(|cell| cell as usize);
            let sum = clamp(self.point[ij]) + clamp(self.point[jk]) - clamp(self.point[ik]);
            let free = *multiplier / STRIDE + sum;
            let next = (free - clamp(free)) * STRIDE;
            let change = next - std::mem::replace(multiplier, next);
            self.point[ij] -= change;
            self.point[jk] -= change;
            self.point[ik] += change;
        }
    }

    /// Forgets the idle triangles, and adds for each pair the one that is most violated with it.
    fn separate(&mut self, deadline: Deadline) -> Result<()> {
        let n = self.n;
        let mut signs = vec![0.0_f32; n * n];
        for cell in upper_cells(n) {
            signs[cell] = clamp(self.point[cell]) as f32;
            signs[cell % n * n + cell / n] = -signs[cell];
        }
        let found = parallel::blocks(n, parallel::rows_per_task(n * n / 16), |rows| {
            let mut found = Vec::new();
            for i in rows.take(if deadline.has_passed()? { 0 } else { n }) {
                simd::dispatch(
                    #[inline(always)]
                    || violated(&signs, n, i, &mut found),
                );
            }
            Ok(found)
        })?;
        self.triangles.retain(|triangle| triangle.multiplier != 0.0);
        self.triangles.extend(found.into_iter().flatten());
        // Of two copies the one with a multiplier is kept.
        self.triangles.sort_unstable_by_key(|t| (t.cells[0], t.cells[1], t.multiplier == 0.0));
        self.triangles.dedup_by_key(|triangle| triangle.cells);
        Ok(())
    }

    /// The bound on the excess, and m′. Both are computed afresh, free of the search's rounding.
    pub fn bound(&self) -> (f64, Vec<f64>) {
        let (mut reduced, mut total) = (self.margins.clone(), 0.0);
        for &Triangle { cells: [ij, jk, ik], multiplier } in &self.triangles {
            reduced[ij as usize] -= multiplier;
            reduced[jk as usize] -= multiplier;
            reduced[ik as usize] += multiplier;
            total -= multiplier.abs();
        }
        total += upper_cells(self.n).map(|c| self.margins[c].abs() - reduced[c].abs()).sum::<f64>();
        reduced.iter_mut().for_each(|margin| *margin /= self.scale);
        (total / (2.0 * self.scale), reduced)
    }

    /// The items by their mean place in the relaxed solution: optimal, if that is an ordering.
    pub fn rounded(&self) -> Vec<u32> {
        let mut places: Vec<(f64, u32)> = self.items.iter().map(|&item| (0.0, item)).collect();
        for cell in upper_cells(self.n) {
            places[cell / self.n].0 -= self.centre[cell];
            places[cell % self.n].0 += self.centre[cell];
        }
        places.sort_by(|a, b| a.0.total_cmp(&b.0));
        places.into_iter().map(|(_, item)| item).collect()
    }

    /// The rows i < j < k of each triangle that has a multiplier, end to end.
    pub fn binding_triangles(&self) -> Vec<u32> {
        let (n, binding) = (self.n as u32, self.triangles.iter().filter(|t| t.multiplier != 0.0));
        binding.flat_map(|&Triangle { cells: [ij, jk, _], .. }| [ij / n, ij % n, jk % n]).collect()
    }
}

/// For each j after i, the third item with which the two come closest to a cycle, if too close.
#[inline(always)]
fn violated(signs: &[f32], n: usize, i: usize, found: &mut Vec<Triangle>) {
    /// A score's low bits hold the third item, so that one integer maximum finds both.
    const INDEX: u32 = (1 << 12) - 1;
    let from_i = &signs[i * n..][..n];
    for j in i + 1..n {
        // Each pair starts its count elsewhere, or equal scores would all choose one third item.
        let (from_j, salt) = (&signs[j * n..][..n], (i * 2654 + j * 1327) as u32);
        let score = |(k, (ik, jk)): (u32, (&f32, &f32))| {
            (from_i[j] + jk - ik).abs().to_bits() & !INDEX | (k ^ salt) & INDEX
        };
        let best = (0..n as u32).zip(from_i.iter().zip(from_j)).map(score).fold(0, u32::max);
        if f32::from_bits(best & !INDEX) > 1.0 {
            let mut corners = [i, j, ((best ^ salt) & INDEX) as usize];
            corners.sort_unstable();
            let [a, b, c] = corners;
            let cells = [a * n + b, b * n + c, a * n + c].map(|cell| cell as u32);
            found.push(Triangle { cells, multiplier: 0.0 });
        }
    }
}
