//! Kendall distances.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::bindings::{PyPairCounts, PyRankings, Vector, elements, run};
use crate::distance::{self, matrix, mean};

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

#[pyfunction]
fn distance_matrix<'py>(
    py: Python<'py>,
    a: &PyRankings,
    b: &PyRankings,
    p: f64,
    condensed: bool,
    dtype: &str,
) -> PyResult<Bound<'py, PyAny>> {
    macro_rules! of {
        ($type:ty) => {
            run(py, || matrix::distances::<$type>(&a.0, &b.0, p, condensed))?
                .into_pyarray(py)
                .into_any()
        };
    }
    Ok(match dtype {
        "int16" => of!(i16),
        "int32" => of!(i32),
        "int64" => of!(i64),
        "float32" => of!(f32),
        _ => of!(f64),
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(distance_matrix, module)?)?;
    module.add_function(wrap_pyfunction!(distances, module)?)?;
    module.add_function(wrap_pyfunction!(total_distances, module)?)
}
