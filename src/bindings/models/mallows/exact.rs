//! Codes, extensions and exact quantities of Mallows models.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::bindings::{Matrix, PyRankings, Vector, elements, matrix, run};
use crate::models::mallows::Scales;
use crate::models::mallows::exact::planning::Study;
use crate::models::mallows::exact::{self, codes, counts, extension, marginals};

#[pyfunction]
fn mallows_moments(py: Python<'_>, n: usize, k: usize, theta: f64) -> PyResult<(f64, f64, f64)> {
    let moments = run(py, || Ok(exact::moments(n, k, theta)))?;
    Ok((moments.log_z, moments.mean, moments.variance))
}

#[pyfunction]
fn mallows_theta(py: Python<'_>, n: usize, k: usize, distance: f64) -> PyResult<f64> {
    run(py, || Ok(exact::theta_for(n, k, distance)))
}

#[pyfunction]
fn mallows_pairwise(py: Python<'_>, n: usize, k: usize, theta: f64) -> PyResult<Matrix<'_, f64>> {
    matrix(py, run(py, || marginals::pairwise(n, k, theta))?, n, n)
}

#[pyfunction]
fn mallows_places(py: Python<'_>, n: usize, k: usize, theta: f64) -> PyResult<Matrix<'_, f64>> {
    matrix(py, run(py, || marginals::places(n, k, theta))?, k, n)
}

#[pyfunction]
fn mallows_extend(
    py: Python<'_>,
    data: &PyRankings,
    consensus: PyReadonlyArray1<'_, u32>,
    thetas: Vec<f64>,
    weights: Vec<f64>,
    seed: u64,
) -> PyResult<PyRankings> {
    let (consensus, scales) = (elements(&consensus), Scales::new(thetas, weights)?);
    run(py, || extension::extend(&data.0, &consensus, &scales, seed)).map(PyRankings)
}

#[pyfunction]
fn distance_counts(py: Python<'_>, n: usize, k: usize, log: bool) -> PyResult<Vector<'_, f64>> {
    Ok(run(py, || counts::at_each_distance(n, k, log))?.into_pyarray(py))
}

#[pyfunction]
fn encode_stages<'py>(
    py: Python<'py>,
    data: &PyRankings,
    consensus: PyReadonlyArray1<'py, u32>,
) -> PyResult<Vector<'py, u32>> {
    let consensus = elements(&consensus);
    Ok(run(py, || codes::encode(&data.0, &consensus))?.into_pyarray(py))
}

#[pyfunction]
fn decode_stages(
    py: Python<'_>,
    values: PyReadonlyArray1<'_, i64>,
    lengths: PyReadonlyArray1<'_, u32>,
    consensus: PyReadonlyArray1<'_, u32>,
) -> PyResult<PyRankings> {
    let (values, lengths, consensus) =
        (elements(&values), elements(&lengths), elements(&consensus));
    run(py, || codes::decode(&values, &lengths, &consensus)).map(PyRankings)
}

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are the Python function's")]
fn borda_successes(
    py: Python<'_>,
    n: usize,
    thetas: Vec<f64>,
    weights: Vec<f64>,
    points: Vec<f64>,
    pairs: Vec<(usize, usize)>,
    sizes: Vec<usize>,
    trials: usize,
    seed: u64,
) -> PyResult<Vec<u64>> {
    let study = Study { n, scales: &Scales::new(thetas, weights)?, points: &points, pairs: &pairs };
    run(py, || study.successes(&sizes, trials, seed))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(mallows_moments, module)?)?;
    module.add_function(wrap_pyfunction!(mallows_theta, module)?)?;
    module.add_function(wrap_pyfunction!(mallows_pairwise, module)?)?;
    module.add_function(wrap_pyfunction!(mallows_places, module)?)?;
    module.add_function(wrap_pyfunction!(mallows_extend, module)?)?;
    module.add_function(wrap_pyfunction!(distance_counts, module)?)?;
    module.add_function(wrap_pyfunction!(encode_stages, module)?)?;
    module.add_function(wrap_pyfunction!(decode_stages, module)?)?;
    module.add_function(wrap_pyfunction!(borda_successes, module)?)
}
