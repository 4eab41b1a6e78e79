//! Rows whose utilities are sums of terms.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::law::ties;
use crate::bindings::{PyRankings, Vector, elements, run};
use crate::models::worth::design::{self, Design, Point, Slots};
use crate::runtime::error::Result;

#[pyclass(frozen, name = "SparseDesign", module = "rankmix._core")]
struct PyDesign(Design);

/// The parameters, each row's variance, and the share of decided rows.
#[derive(FromPyObject)]
struct Given<'py>(PyReadonlyArray1<'py, f64>, PyReadonlyArray1<'py, f64>, f64);

impl Given<'_> {
    fn run<T: Send>(&self, kernel: impl FnOnce(&Point) -> Result<T> + Send) -> PyResult<T> {
        let (parameters, variances) = (elements(&self.0), elements(&self.1));
        let point = Point { parameters: &parameters, variances: &variances, decided: self.2 };
        run(self.0.py(), || kernel(&point))
    }
}

type Codes<'py> = PyReadonlyArray1<'py, u32>;

#[pymethods]
impl PyDesign {
    #[new]
    fn new(
        data: &PyRankings,
        law: (String, Vec<usize>, Codes<'_>),
        slots: (PyReadonlyArray2<'_, u32>, PyReadonlyArray2<'_, f64>, usize),
        sharpness: Codes<'_>,
        size: usize,
        links: PyReadonlyArray2<'_, u32>,
    ) -> PyResult<Self> {
        let (py, per_cell, worths) = (links.py(), slots.0.shape()[1], slots.2);
        let (parameters, coefficients) = (&elements(&slots.0), &elements(&slots.1));
        let (odds, sharpness, links) = (elements(&law.2), &elements(&sharpness), elements(&links));
        let slots = Slots { parameters, coefficients, per_cell, worths, ties: &odds, sharpness };
        let law = (ties(&law.0), law.1.clone());
        run(py, || Design::new(data.0.clone(), law, slots, size, &links)).map(Self)
    }

    /// Where each column of the information's upper triangle starts, and the entries' rows.
    fn pattern<'py>(&self, py: Python<'py>) -> (Vector<'py, u32>, Vector<'py, u32>) {
        let (starts, rows) = self.0.layout.pattern();
        let starts = PyArray1::from_iter(py, starts.iter().map(|&start| start as u32));
        (starts, PyArray1::from_slice(py, rows))
    }

    fn log_likelihood(&self, point: Given<'_>) -> PyResult<f64> {
        point.run(|point| self.0.log_likelihood(point))
    }

    fn derivatives<'py>(&self, point: Given<'py>) -> PyResult<Vector<'py, f64>> {
        Ok(point.run(|point| self.0.derivatives(point))?.into_pyarray(point.0.py()))
    }

    fn doubts<'py>(
        &self,
        point: Given<'py>,
        covariance: PyReadonlyArray1<'py, f64>,
    ) -> PyResult<Vector<'py, f64>> {
        let covariance = elements(&covariance);
        Ok(point.run(|point| self.0.doubts(point, &covariance))?.into_pyarray(point.0.py()))
    }
}

#[pyfunction]
fn choice_sets<'py>(py: Python<'py>, data: &PyRankings) -> PyResult<Vector<'py, u32>> {
    Ok(run(py, || design::choice_sets(&data.0))?.into_pyarray(py))
}

#[pyfunction]
fn elo<'py>(
    n: usize,
    sides: Codes<'py>,
    facts: PyReadonlyArray1<'py, f64>,
    steps: Vec<f64>,
) -> PyResult<Vector<'py, f64>> {
    let (py, sides, facts) = (sides.py(), elements(&sides), elements(&facts));
    Ok(run(py, || crate::models::worth::elo::elo(n, &sides, &facts, &steps))?.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyDesign>()?;
    module.add_function(wrap_pyfunction!(elo, module)?)?;
    module.add_function(wrap_pyfunction!(choice_sets, module)?)
}
