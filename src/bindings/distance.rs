//! Kendall distances.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use super::{PyPairCounts, PyRankings, Vector, elements, run};
use crate::distance::{self, mean};

#[pyfunction]
fn distances<'py>(
    py: Python<'py>,
    data: &PyRankings,
    ordering: PyReadonlyArray1<'py, u32>,
) -> PyResult<Vector<'py, i64>> {
    let ordering = elements(&ordering);
    Ok(run(py, || distance::to_ordering(&data.0, &ordering))?.into_pyarray(py))
}

#[pyfunction]
fn total_distances<'py>(
    py: Python<'py>,
    data: &PyRankings,
    pairs: &PyPairCounts,
) -> PyResult<Vector<'py, f64>> {
    Ok(run(py, || mean::total_distances(&data.0, &pairs.0))?.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(distances, module)?)?;
    module.add_function(wrap_pyfunction!(total_distances, module)?)
}
