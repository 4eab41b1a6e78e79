//! The insertion sort rank model.

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::bindings::{Matrix, PyRankings, Vector, elements, matrix, run};
use crate::models::sorting::insertion_sort_rank::{self, exact, particles};

#[pyfunction]
fn isr_log_prob<'py>(
    py: Python<'py>,
    data: &PyRankings,
    consensus: PyReadonlyArray1<'py, u32>,
    p: f64,
) -> PyResult<Vector<'py, f64>> {
    let consensus = elements(&consensus);
    Ok(run(py, || exact::log_probs(&data.0, &consensus, p))?.into_pyarray(py))
}

#[pyfunction]
fn isr_log_likelihoods<'py>(
    py: Python<'py>,
    data: &PyRankings,
    consensuses: PyReadonlyArray2<'py, u32>,
    p: f64,
) -> PyResult<Vector<'py, f64>> {
    let consensuses = elements(&consensuses);
    Ok(run(py, || exact::log_likelihoods(&data.0, &consensuses, p))?.into_pyarray(py))
}

/// Two columns: the estimated log-probability, and its variance.
#[pyfunction]
fn isr_estimate<'py>(
    py: Python<'py>,
    data: &PyRankings,
    consensus: PyReadonlyArray1<'py, u32>,
    p: f64,
    particles: usize,
    seed: u64,
) -> PyResult<Matrix<'py, f64>> {
    let consensus = elements(&consensus);
    let values = run(py, || particles::log_probs(&data.0, &consensus, p, particles, seed))?;
    matrix(py, values, data.0.len(), 2)
}

/// The log-likelihood, the right and the wrong comparisons, and each pair's support.
#[pyfunction]
fn isr_evidence<'py>(
    py: Python<'py>,
    data: &PyRankings,
    consensus: PyReadonlyArray1<'py, u32>,
    p: f64,
    particles: usize,
    seed: u64,
) -> PyResult<(f64, f64, f64, Matrix<'py, f64>)> {
    let (consensus, n) = (elements(&consensus), data.0.n_items());
    let found = run(py, || particles::evidence(&data.0, &consensus, p, particles, seed))?;
    let [right, wrong] = found.outcomes;
    Ok((found.log_likelihood, right, wrong, matrix(py, found.support, n, n)?))
}

#[pyfunction]
fn isr_sample(
    py: Python<'_>,
    consensus: PyReadonlyArray1<'_, u32>,
    p: f64,
    m: usize,
    k: usize,
    seed: u64,
) -> PyResult<PyRankings> {
    let consensus = elements(&consensus);
    run(py, || insertion_sort_rank::sample(&consensus, p, m, k, seed)).map(PyRankings)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(isr_log_prob, module)?)?;
    module.add_function(wrap_pyfunction!(isr_log_likelihoods, module)?)?;
    module.add_function(wrap_pyfunction!(isr_estimate, module)?)?;
    module.add_function(wrap_pyfunction!(isr_evidence, module)?)?;
    module.add_function(wrap_pyfunction!(isr_sample, module)?)
}
