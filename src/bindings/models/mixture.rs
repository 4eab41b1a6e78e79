//! Mixtures of any family.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::bindings::{Matrix, Vector, elements, matrix, run};
use crate::models::mixture;

#[pyfunction]
fn mixture_posteriors<'py>(
    py: Python<'py>,
    log_probs: Vec<PyReadonlyArray1<'py, f64>>,
    weights: Vec<f64>,
) -> PyResult<(Vector<'py, f64>, Matrix<'py, f64>)> {
    let given = Vec::from_iter(log_probs.iter().map(elements));
    let given = Vec::from_iter(given.iter().map(|own| &own[..]));
    let (totals, table) = run(py, || mixture::posteriors(&given, &weights))?;
    let table = matrix(py, table, weights.len(), totals.len())?;
    Ok((totals.into_pyarray(py), table))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(mixture_posteriors, module)?)
}
