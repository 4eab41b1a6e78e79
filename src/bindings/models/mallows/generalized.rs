//! The generalized Mallows model.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::bindings::{PyRankings, Vector, elements, run};
use crate::models::mallows::generalized::{By, Model, fit};

fn convention(by_item: bool) -> By {
    if by_item { By::Item } else { By::Place }
}

#[pyfunction]
fn generalized_mallows_sample(
    py: Python<'_>,
    consensus: PyReadonlyArray1<'_, u32>,
    thetas: Vec<f64>,
    by_item: bool,
    m: usize,
    k: usize,
    seed: u64,
) -> PyResult<PyRankings> {
    let consensus = elements(&consensus);
    let model = Model::new(&consensus, thetas, convention(by_item))?;
    run(py, || model.sample(m, k, seed)).map(PyRankings)
}

#[pyfunction]
fn generalized_mallows_log_prob<'py>(
    py: Python<'py>,
    data: &PyRankings,
    consensus: PyReadonlyArray1<'py, u32>,
    thetas: Vec<f64>,
    by_item: bool,
) -> PyResult<Vector<'py, f64>> {
    let consensus = elements(&consensus);
    let model = Model::new(&consensus, thetas, convention(by_item))?;
    Ok(run(py, || model.log_probs(&data.0))?.into_pyarray(py))
}

/// The consensus, the θs, the log-likelihood, and whether it is optimal and converged.
type Estimate<'py> = (Vector<'py, u32>, Vec<f64>, f64, bool, bool);

#[pyfunction]
fn generalized_mallows_fit<'py>(
    py: Python<'py>,
    data: &PyRankings,
    start: PyReadonlyArray1<'py, u32>,
    by_item: bool,
    seed: Option<u64>,
) -> PyResult<Estimate<'py>> {
    let start = elements(&start).into_owned();
    let fit::Estimate { consensus, thetas, log_likelihood, optimal, converged } =
        run(py, || fit::estimate(&data.0, convention(by_item), start, seed))?;
    Ok((consensus.into_pyarray(py), thetas, log_likelihood, optimal, converged))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(generalized_mallows_sample, module)?)?;
    module.add_function(wrap_pyfunction!(generalized_mallows_log_prob, module)?)?;
    module.add_function(wrap_pyfunction!(generalized_mallows_fit, module)?)
}
