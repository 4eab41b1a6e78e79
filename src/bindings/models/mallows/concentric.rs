//! The steps of a concentric mixture's fit.

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::law::PyHistogram;
use crate::bindings::{Matrix, PyPairCounts, PyRankings, Vector, elements, matrix, run};
use crate::models::mallows::moves::{self, Moves};
use crate::models::mallows::{Scales, exchange, halves, scales};
use crate::numeric::permutation;
use crate::runtime::error::require;
use crate::runtime::parallel;

/// θs, weights, the log-likelihood, and whether the scales converged.
type Outcome = (Vec<f64>, Vec<f64>, f64, bool);

fn outcome(fit: scales::ScaleFit) -> Outcome {
    (fit.scales.thetas, fit.scales.weights, fit.log_likelihood, fit.converged)
}

#[pyfunction]
fn fit_scales(
    py: Python<'_>,
    histogram: &PyHistogram,
    thetas: Vec<f64>,
    weights: Vec<f64>,
    rounds: usize,
) -> PyResult<Outcome> {
    run(py, || scales::fit(&histogram.0, &Scales::new(thetas, weights)?, rounds)).map(outcome)
}

#[pyfunction]
fn concentric_step<'py>(
    py: Python<'py>,
    data: &PyRankings,
    orders: PyReadonlyArray2<'py, u32>,
    scales: Vec<(Vec<f64>, Vec<f64>)>,
    moves: usize,
    rounds: usize,
) -> PyResult<(Matrix<'py, u32>, Vec<Outcome>)> {
    let n = data.0.n_items();
    require!(
        n > 0 && orders.shape() == [scales.len(), n],
        "each start needs a consensus and scales"
    );
    let orders = elements(&orders);
    let start = |(order, (thetas, weights)): (&[u32], _)| {
        Ok((order.to_vec(), Scales::new(thetas, weights)?))
    };
    let starts = orders.chunks(n).zip(scales).map(start).collect::<PyResult<_>>()?;
    let (orders, fits): (Vec<_>, Vec<_>) =
        run(py, || moves::step(&data.0, starts, moves, rounds))?.into_iter().unzip();
    Ok((matrix(py, orders.concat(), orders.len(), n)?, fits.into_iter().map(outcome).collect()))
}

#[pyfunction]
fn complete_lists<'py>(
    py: Python<'py>,
    data: &PyRankings,
    rest: PyReadonlyArray1<'py, u32>,
) -> PyResult<Matrix<'py, u32>> {
    let (data, rest) = (&data.0, elements(&rest));
    let orders = run(py, || {
        permutation::places(&rest, data.n_items())?;
        parallel::blocks(data.len(), parallel::rows_per_task(rest.len()), |rows| {
            Ok(rows.flat_map(|row| moves::complete(data.row(row), &rest)).collect::<Vec<_>>())
        })
    })?;
    matrix(py, orders.concat(), data.len(), rest.len())
}

#[pyfunction]
fn half_scores<'py>(
    py: Python<'py>,
    data: &PyRankings,
    merits: PyReadonlyArray1<'py, f64>,
    is_second: Vec<bool>,
) -> PyResult<Matrix<'py, f64>> {
    let merits = elements(&merits);
    let scores = run(py, || halves::scores(&data.0, &merits, &is_second))?;
    matrix(py, scores.into_flattened(), data.0.len(), 2)
}

#[pyfunction]
fn exchange_items(py: Python<'_>, data: &PyRankings, seed: u64) -> PyResult<PyRankings> {
    run(py, || exchange::exchange_items(&data.0, seed)).map(PyRankings)
}

#[pyclass(frozen, name = "ConsensusMoves", module = "rankmix._core")]
struct PyMoves(Moves);

#[pymethods]
impl PyMoves {
    /// For unpickling; `consensus_moves` makes new ones.
    #[new]
    fn new(pairs: &PyPairCounts, swap_gains: Vec<f64>) -> Self {
        Self(Moves { pairs: pairs.0.clone(), swap_gains })
    }

    fn __getnewargs__(&self) -> (PyPairCounts, Vec<f64>) {
        (PyPairCounts(self.0.pairs.clone()), self.0.swap_gains.clone())
    }

    fn __add__(&self, py: Python<'_>, other: &Self) -> PyResult<Self> {
        run(py, || self.0.plus(&other.0)).map(Self)
    }

    fn propose<'py>(
        &self,
        py: Python<'py>,
        consensus: PyReadonlyArray1<'py, u32>,
    ) -> PyResult<Vector<'py, u32>> {
        let consensus = elements(&consensus);
        Ok(run(py, || self.0.propose(&consensus))?.into_pyarray(py))
    }
}

#[pyfunction]
fn consensus_moves(
    py: Python<'_>,
    data: &PyRankings,
    consensus: PyReadonlyArray1<'_, u32>,
    thetas: Vec<f64>,
    weights: Vec<f64>,
) -> PyResult<PyMoves> {
    let consensus = elements(&consensus);
    run(py, || Moves::of(&data.0, &consensus, &Scales::new(thetas, weights)?)).map(PyMoves)
}

#[pyfunction]
fn swap_sums<'py>(
    py: Python<'py>,
    data: &PyRankings,
    consensus: PyReadonlyArray1<'py, u32>,
    thetas: Vec<f64>,
    weights: Vec<f64>,
) -> PyResult<Matrix<'py, f64>> {
    let consensus = elements(&consensus);
    let sums = run(py, || moves::swap_sums(&data.0, &consensus, &Scales::new(thetas, weights)?))?;
    matrix(py, sums.concat(), sums.len(), 5)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyMoves>()?;
    module.add_function(wrap_pyfunction!(fit_scales, module)?)?;
    module.add_function(wrap_pyfunction!(concentric_step, module)?)?;
    module.add_function(wrap_pyfunction!(complete_lists, module)?)?;
    module.add_function(wrap_pyfunction!(exchange_items, module)?)?;
    module.add_function(wrap_pyfunction!(half_scores, module)?)?;
    module.add_function(wrap_pyfunction!(swap_sums, module)?)?;
    module.add_function(wrap_pyfunction!(consensus_moves, module)?)
}
