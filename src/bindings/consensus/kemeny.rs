//! Kemeny's rule.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::bindings::{Matrix, PyPairCounts, Vector, elements, matrix, run};
use crate::consensus::kemeny::search::Search;
use crate::consensus::kemeny::uniqueness::{self, Uniqueness};
use crate::consensus::kemeny::{self, Deadline};
use crate::numeric::permutation;

#[pyfunction]
#[pyo3(signature = (pairs, start=None, exact_items=18))]
fn kemeny_search<'py>(
    py: Python<'py>,
    pairs: &PyPairCounts,
    start: Option<PyReadonlyArray1<'py, u32>>,
    exact_items: usize,
) -> PyResult<(Vector<'py, u32>, bool)> {
    let start = start.map(|start| elements(&start).into_owned());
    let solution = run(py, || kemeny::solve(&pairs.0, start, exact_items))?;
    Ok((solution.ordering.into_pyarray(py), solution.optimal))
}

#[pyfunction]
fn kemeny_bounded<'py>(
    py: Python<'py>,
    pairs: &PyPairCounts,
) -> PyResult<(Vector<'py, u32>, bool)> {
    let solution = run(py, || kemeny::search::bounded(&pairs.0))?;
    Ok((solution.ordering.into_pyarray(py), solution.optimal))
}

/// Whether an optimal ordering is the only one, where that is known; if not, two items that another
/// has the other way round.
#[pyfunction]
fn kemeny_uniqueness(
    py: Python<'_>,
    pairs: &PyPairCounts,
    ordering: PyReadonlyArray1<'_, u32>,
) -> PyResult<(Option<bool>, Vec<u32>)> {
    let ordering = elements(&ordering);
    permutation::places(&ordering, pairs.0.n_items())?;
    Ok(match run(py, || uniqueness::of(&pairs.0, &ordering))? {
        Uniqueness::Proven => (Some(true), vec![]),
        Uniqueness::Disproven(first, second) => (Some(false), vec![first, second]),
        Uniqueness::Unknown => (None, vec![]),
    })
}

#[pyclass(name = "KemenySearch", module = "rankmix._core")]
struct PySearch(Search);

/// The margins, the fixed pairs, the triangles, the excess to beat and its unit.
type Program<'py> = (Matrix<'py, f64>, Matrix<'py, i8>, Matrix<'py, u32>, f64, f64);

#[pymethods]
impl PySearch {
    #[new]
    fn new(
        py: Python<'_>,
        pairs: &PyPairCounts,
        relaxed_items: usize,
        seconds: f64,
    ) -> PyResult<Self> {
        run(py, || Search::new(&pairs.0, relaxed_items, Deadline::after(seconds))).map(Self)
    }

    fn advance(&mut self, py: Python<'_>, rounds: usize, work: f64, seconds: f64) -> PyResult<()> {
        run(py, || self.0.advance(rounds, work, Deadline::after(seconds)))
    }

    fn ordering<'py>(&self, py: Python<'py>) -> Vector<'py, u32> {
        self.0.ordering().into_pyarray(py)
    }

    fn gap(&self) -> f64 {
        self.0.gap()
    }

    /// The index and the size of each component without a proof, smallest first.
    fn unproven(&self) -> Vec<(usize, usize)> {
        let pieces = self.0.pieces.iter().map(|(_, piece)| piece).enumerate();
        pieces.filter(|(_, p)| !p.is_proven()).map(|(at, p)| (at, p.ordering.len())).collect()
    }

    fn program<'py>(&mut self, py: Python<'py>, index: usize) -> PyResult<Option<Program<'py>>> {
        let Some(program) = run(py, || Ok(self.0.piece(index)?.program()))? else {
            return Ok(None);
        };
        let (piece, rows) = (self.0.piece(index)?, program.triangles.len() / 3);
        let n = piece.ordering.len();
        let (margins, fixed) =
            (matrix(py, program.margins, n, n)?, matrix(py, program.fixed, n, n)?);
        Ok(Some((
            margins,
            fixed,
            matrix(py, program.triangles, rows, 3)?,
            piece.excess,
            piece.unit,
        )))
    }

    fn conclude(
        &mut self,
        py: Python<'_>,
        index: usize,
        rows: Option<Vec<u32>>,
        bound: f64,
    ) -> PyResult<()> {
        run(py, || self.0.piece(index)?.conclude(rows, bound))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PySearch>()?;
    module.add_function(wrap_pyfunction!(kemeny_bounded, module)?)?;
    module.add_function(wrap_pyfunction!(kemeny_uniqueness, module)?)?;
    module.add_function(wrap_pyfunction!(kemeny_search, module)?)
}
