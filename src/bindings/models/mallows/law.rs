//! Mallows models and their concentric mixtures.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::bindings::{Matrix, PyRankings, Vector, elements, matrix, run};
use crate::models::mallows::histogram::Histogram;
use crate::models::mallows::{self, Scales};
use crate::rankings::shapes::Shape;

#[pyfunction]
fn mallows_sample(
    py: Python<'_>,
    consensus: PyReadonlyArray1<'_, u32>,
    thetas: Vec<f64>,
    weights: Vec<f64>,
    m: usize,
    k: usize,
    seed: u64,
) -> PyResult<PyRankings> {
    let (consensus, scales) = (elements(&consensus), Scales::new(thetas, weights)?);
    run(py, || mallows::sample(&consensus, &scales, m, k, seed)).map(PyRankings)
}

#[pyfunction]
fn mallows_log_prob<'py>(
    py: Python<'py>,
    data: &PyRankings,
    consensus: PyReadonlyArray1<'py, u32>,
    thetas: Vec<f64>,
    weights: Vec<f64>,
) -> PyResult<Vector<'py, f64>> {
    let (consensus, scales) = (elements(&consensus), Scales::new(thetas, weights)?);
    Ok(run(py, || mallows::log_probs(&data.0, &consensus, &scales))?.into_pyarray(py))
}

#[pyfunction]
fn mallows_posteriors<'py>(
    py: Python<'py>,
    data: &PyRankings,
    consensus: PyReadonlyArray1<'py, u32>,
    thetas: Vec<f64>,
    weights: Vec<f64>,
) -> PyResult<Matrix<'py, f64>> {
    let (consensus, scales) = (elements(&consensus), Scales::new(thetas, weights)?);
    matrix(
        py,
        run(py, || mallows::posteriors(&data.0, &consensus, &scales))?,
        data.0.len(),
        scales.len(),
    )
}

#[pyclass(frozen, name = "Histogram", module = "rankmix._core")]
pub struct PyHistogram(pub Histogram);

/// The largest tied group, the other groups, the distance and the weight.
type Entry = (u32, Vec<u32>, u64, f64);

#[pymethods]
impl PyHistogram {
    /// For unpickling; `histogram` makes new ones.
    #[new]
    fn new(n_items: usize, entries: Vec<Entry>) -> PyResult<Self> {
        let entries = entries.into_iter().map(|(largest, others, distance, weight)| {
            (Shape { largest, others }, distance, weight)
        });
        Ok(Self(Histogram::from_entries(n_items, entries)?))
    }

    fn __getnewargs__(&self) -> (usize, Vec<Entry>) {
        let entries = self
            .0
            .entries()
            .map(|(shape, distance, weight)| (shape.largest, shape.others, distance, weight));
        (self.0.n_items, entries.collect())
    }

    fn __add__(&self, py: Python<'_>, other: &Self) -> PyResult<Self> {
        run(py, || self.0.plus(&other.0)).map(Self)
    }

    #[getter]
    fn total_weight(&self) -> f64 {
        self.0.total_weight()
    }

    fn fit_single(&self, py: Python<'_>) -> PyResult<(f64, f64)> {
        run(py, || Ok(self.0.fit_single()))
    }
}

#[pyfunction]
fn histogram(
    py: Python<'_>,
    data: &PyRankings,
    consensus: PyReadonlyArray1<'_, u32>,
) -> PyResult<PyHistogram> {
    let consensus = elements(&consensus);
    run(py, || Histogram::of(&data.0, &consensus)).map(PyHistogram)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyHistogram>()?;
    module.add_function(wrap_pyfunction!(histogram, module)?)?;
    module.add_function(wrap_pyfunction!(mallows_sample, module)?)?;
    module.add_function(wrap_pyfunction!(mallows_log_prob, module)?)?;
    module.add_function(wrap_pyfunction!(mallows_posteriors, module)?)
}
