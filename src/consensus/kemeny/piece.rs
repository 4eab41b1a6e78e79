//! One component's search for its best ordering, and for the proof.

use super::margins::Margins;
use super::relaxation::Relaxation;
use super::{Deadline, local, subsets};
use crate::numeric::permutation;
use crate::runtime::error::Result;
use crate::runtime::random::{self, Generator};

/// Rounds double in length up to this one.
const LONGEST_ROUND: usize = 8;
/// Excesses that differ by less than this share are taken as equal, apart from rounding.
const PRECISION: f64 = 1e-11;

pub struct Piece {
    margins: Margins,
    /// The best found, in the component's own numbering. Only a strictly better one replaces it.
    pub ordering: Vec<u32>,
    pub excess: f64,
    /// No ordering has a smaller excess.
    pub bound: f64,
    /// Two excesses that differ do so by at least this, or else by rounding error.
    pub unit: f64,
    /// The mean of the majorities that a good ordering overrules, which sets the scale of the search.
    typical: f64,
    pub relaxation: Option<Relaxation>,
    rng: Generator,
}

/// What is left to decide about an ordering that would beat the best found.
pub struct Program {
    /// Row-major, as is `fixed`.
    pub margins: Vec<f64>,
    /// Above the diagonal: 1 if the row's item must come first, −1 if the column's, 0 if either may.
    pub fixed: Vec<i8>,
    pub triangles: Vec<u32>,
}

impl Piece {
    pub fn new(mut margins: Margins, relax: bool, deadline: Deadline) -> Result<Self> {
        let mut ordering: Vec<u32> = (0..margins.n as u32).collect();
        // No better ordering overrules a margin above the excess, so its size is of no account, and
        // left as it is it would drown the smaller ones in rounding.
        let (excess, overruled) = loop {
            local::descend(&mut margins, &mut ordering, deadline)?;
            let (excess, overruled) = margins.excess(&ordering)?;
            if !margins.cap(2.0 * excess) {
                break (excess, overruled);
            }
        };
        let (mut unit, mut relaxation) = ((PRECISION * excess).max(0.0_f64.next_up()), None);
        let typical = (excess / overruled.max(1) as f64).max(1e-12 * margins.largest).max(1e-300);
        if relax {
            let table = margins.table_for(&ordering);
            unit = unit.max(common_unit(&table, margins.largest).unwrap_or(0.0));
            relaxation = Some(Relaxation::new(ordering.clone(), table, typical));
        }
        let rng = random::stream(0, 0);
        Ok(Self { margins, ordering, excess, bound: 0.0, unit, typical, relaxation, rng })
    }

    pub fn is_proven(&self) -> bool {
        self.bound >= self.excess
    }

    /// Takes in a bound that may be off by rounding, and raises it to the next possible excess.
    fn raise_bound(&mut self, bound: f64) {
        let gap = (self.excess - bound.max(self.bound)) / self.unit;
        self.bound = self.excess - (gap + 1e-3).floor().max(0.0) * self.unit;
        if self.is_proven() {
            self.relaxation = None;
        }
    }

    fn offer(&mut self, ordering: &[u32]) -> Result<()> {
        let tolerance = self.unit / 2.0;
        self.excess -= local::adopt(&mut self.margins, &mut self.ordering, ordering, tolerance)?;
        self.raise_bound(self.bound);
        Ok(())
    }

    /// Anneals, tightens the relaxation, and tries what that suggests. Returns the work, in steps.
    pub fn round(&mut self, round: usize, deadline: Deadline) -> Result<usize> {
        let (n, length) = (self.margins.n, 1 << round.min(LONGEST_ROUND));
        // The recursion's time doubles with each item, so the larger sizes wait for it to be needed.
        if n <= subsets::MAX_ITEMS.min(13 + 2 * round) {
            let table = self.margins.table_for(&Vec::from_iter(0..n as u32));
            let mut ordering = self.ordering.clone();
            subsets::solve(&mut ordering, |i, j| table[i as usize * n + j as usize])?;
            self.offer(&ordering)?;
            self.raise_bound(self.excess);
            return Ok(n << n);
        }
        let heat = [1.0, 0.6, 2.0][round % 3];
        // With many items the relaxation is slow, so annealing is given as long again.
        let sweeps =
            length * if self.relaxation.is_some() && round > 0 { 16.max(n / 4) } else { 16 };
        let mut work = self.anneal(self.ordering.clone(), heat, sweeps, deadline)?;
        for _ in 0..length {
            let Some(relaxation) = &mut self.relaxation else { return Ok(work) };
            work += relaxation.improve(&mut self.rng, deadline)?;
            let bound = relaxation.bound().0;
            self.raise_bound(bound);
            if deadline.has_passed()? {
                return Ok(work);
            }
        }
        if let Some(rounded) = self.relaxation.as_ref().map(Relaxation::rounded) {
            work += self.anneal(rounded, 0.3, 4 * length, deadline)?;
        }
        Ok(work)
    }

    fn anneal(
        &mut self,
        mut ordering: Vec<u32>,
        heat: f64,
        sweeps: usize,
        deadline: Deadline,
    ) -> Result<usize> {
        let (margins, range) = (&mut self.margins, (heat * self.typical, 0.15 * self.typical));
        local::anneal(margins, &mut ordering, range, sweeps, &mut self.rng, deadline)?;
        local::descend(margins, &mut ordering, deadline)?;
        // An ordering cut short by the clock could be optimal by luck, and then differ between runs.
        if !deadline.has_passed()? {
            self.offer(&ordering)?;
        }
        Ok(sweeps * ordering.len() * (200 + ordering.len().min(4096) / 4))
    }

    /// The integer program over the relaxation's items, less the pairs that it settles: one whose
    /// reduced margin exceeds the gap cannot be reversed in a better ordering.
    pub fn program(&mut self) -> Option<Program> {
        let relaxation = self.relaxation.as_ref()?;
        let (bound, reduced) = relaxation.bound();
        let gap = self.excess - 0.999 * self.unit - bound + 1e-9 * self.excess;
        let sign = |&margin: &f64| if margin.abs() > gap { margin.signum() as i8 } else { 0 };
        Some(Program {
            margins: self.margins.table_for(&relaxation.items),
            fixed: reduced.iter().map(sign).collect(),
            triangles: relaxation.binding_triangles(),
        })
    }

    /// Takes in the answer to `program`: perhaps an ordering of its rows, and a bound on the excess of
    /// the orderings that it allows.
    pub fn conclude(&mut self, rows: Option<Vec<u32>>, bound: f64) -> Result<()> {
        let bound = bound.min(self.excess);
        if let (Some(mut rows), Some(relaxation)) = (rows, &self.relaxation) {
            permutation::places(&rows, self.margins.n)?;
            rows.iter_mut().for_each(|row| *row = relaxation.items[*row as usize]);
            local::descend(&mut self.margins, &mut rows, Deadline::NEVER)?;
            self.offer(&rows)?;
        }
        self.raise_bound(bound);
        Ok(())
    }
}

/// The largest number of which every margin is a whole multiple, by Euclid's algorithm. Whole
/// numbers are exact; others may be off by rounding, and must then have a unit far above that.
fn common_unit(margins: &[f64], largest: f64) -> Option<f64> {
    let is_whole = largest < 1e15 && margins.iter().all(|margin| margin.fract() == 0.0);
    let noise = if is_whole { 0.0 } else { 1e-9 * largest };
    let remainder = |value: f64, unit: f64| (value - (value / unit).round() * unit).abs();
    let mut unit = largest;
    for &margin in margins.iter().filter(|&&margin| margin > noise) {
        let mut rest = margin;
        while remainder(rest, unit) > noise {
            (unit, rest) = (remainder(rest, unit), unit);
        }
    }
    unit = largest / (largest / unit).round();
    let fits = |&margin: &f64| remainder(margin, unit) <= 1e-4 * noise;
    (unit > 1e4 * noise && margins.iter().all(fits)).then_some(unit)
}
