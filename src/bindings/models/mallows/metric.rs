//! Mallows models under the distances other than Kendall's.

use std::sync::Arc;

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::bindings::{Matrix, PyRankings, Vector, elements, matrix, run};
use crate::distance::metric::Metric;
use crate::models::mallows::metric::likelihood::Likelihood;
use crate::models::mallows::metric::{Distribution, search};

#[pyclass(frozen, name = "MetricDistribution", module = "rankmix._core")]
struct PyDistribution(Arc<Distribution>);

#[pymethods]
impl PyDistribution {
    #[new]
    fn new(py: Python<'_>, metric: &str, n: usize) -> PyResult<Self> {
        Ok(Self(Arc::new(run(py, || Distribution::new(Metric::named(metric)?, n))?)))
    }

    #[getter]
    fn is_exact(&self) -> bool {
        self.0.is_exact()
    }

    /// ln Z, the distance's mean and variance, and the standard error of ln Z.
    fn moments(&self, py: Python<'_>, theta: f64) -> PyResult<(f64, f64, f64, f64)> {
        let (moments, error) = run(py, || self.0.normaliser(theta))?;
        Ok((moments.log_z, moments.mean, moments.variance, error))
    }

    fn theta(&self, py: Python<'_>, distance: f64) -> PyResult<f64> {
        run(py, || self.0.theta(distance))
    }

    fn log_prob<'py>(
        &self,
        py: Python<'py>,
        data: &PyRankings,
        consensus: PyReadonlyArray1<'py, u32>,
        theta: f64,
        log_z: f64,
    ) -> PyResult<Vector<'py, f64>> {
        let consensus = elements(&consensus);
        Ok(run(py, || self.0.log_probs(&data.0, &consensus, theta, log_z))?.into_pyarray(py))
    }

    fn sample(
        &self,
        py: Python<'_>,
        consensus: PyReadonlyArray1<'_, u32>,
        theta: f64,
        m: usize,
        k: usize,
        seed: u64,
    ) -> PyResult<PyRankings> {
        let consensus = elements(&consensus);
        run(py, || self.0.sample(&consensus, theta, (m, k), seed)).map(PyRankings)
    }

    fn likelihood(&self, py: Python<'_>, rows: &PyRankings) -> PyResult<PyLikelihood> {
        run(py, || Likelihood::new(self.0.clone(), &rows.0)).map(PyLikelihood)
    }
}

#[pyclass(frozen, name = "MetricLikelihood", module = "rankmix._core")]
pub struct PyLikelihood(pub Likelihood);

#[pymethods]
impl PyLikelihood {
    fn cost(&self, theta: f64) -> f64 {
        self.0.cost(theta)
    }

    fn table<'py>(&self, py: Python<'py>) -> PyResult<Matrix<'py, f64>> {
        matrix(py, self.0.table().to_vec(), self.0.law().n, self.0.law().n)
    }

    /// θ, and the log-likelihood.
    fn fit_theta(&self, py: Python<'_>, consensus: Vec<u32>) -> PyResult<(f64, f64)> {
        run(py, || self.0.clone().fit_theta(&consensus, self.0.law().typical_theta()))
    }

    /// The consensus, whether no move improves it, and whether it is proven the best.
    fn maximise<'py>(
        &self,
        py: Python<'py>,
        starts: Vec<Vec<u32>>,
        budget: f64,
        seed: Option<u64>,
    ) -> PyResult<(Vector<'py, u32>, bool, bool)> {
        let best = run(py, || search::maximise(&self.0, starts, budget, seed))?;
        Ok((best.order.into_pyarray(py), best.converged, best.proven))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyDistribution>()?;
    module.add_class::<PyLikelihood>()
}
