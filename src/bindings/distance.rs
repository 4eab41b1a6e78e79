//! Distances between rankings.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::bindings::{PyPairCounts, PyRankings, Vector, elements, run};
use crate::distance::metric::{self, Metric};
use crate::distance::{self, matrix, mean};

/// `None` for Kendall's distance, which has kernels of its own for ties and top-k lists.
fn other_metric(name: &str) -> PyResult<Option<Metric>> {
    Ok((name != "kendall").then(|| Metric::named(name)).transpose()?)
}

#[pyfunction]
#[pyo3(signature = (data, ordering, metric="kendall"))]
fn distances<'py>(
    py: Python<'py>,
    data: &PyRankings,
    ordering: PyReadonlyArray1<'py, u32>,
    metric: &str,
) -> PyResult<Vector<'py, i64>> {
    let (ordering, metric) = (elements(&ordering), other_metric(metric)?);
    let distances = run(py, || match metric {
        None => distance::to_ordering(&data.0, &ordering),
        Some(metric) => metric::to_ordering(&data.0, &ordering, metric),
    })?;
    Ok(distances.into_pyarray(py))
}

#[pyfunction]
fn total_distances_by_places<'py>(
    py: Python<'py>,
    data: &PyRankings,
    metric: &str,
) -> PyResult<Vector<'py, f64>> {
    Ok(run(py, || metric::total_distances(&data.0, Metric::named(metric)?))?.into_pyarray(py))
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
#[pyo3(signature = (a, b, p, condensed, dtype, metric="kendall"))]
fn distance_matrix<'py>(
    py: Python<'py>,
    a: &PyRankings,
    b: &PyRankings,
    p: f64,
    condensed: bool,
    dtype: &str,
    metric: &str,
) -> PyResult<Bound<'py, PyAny>> {
    let metric = other_metric(metric)?;
    macro_rules! of {
        ($type:ty) => {
            run(py, || match metric {
                None => matrix::distances::<$type>(&a.0, &b.0, p, condensed),
                Some(metric) => matrix::distances_by(metric, &a.0, &b.0, condensed),
            })?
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
    module.add_function(wrap_pyfunction!(total_distances_by_places, module)?)?;
    module.add_function(wrap_pyfunction!(total_distances, module)?)
}
