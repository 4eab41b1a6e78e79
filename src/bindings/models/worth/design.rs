//! Rows whose utilities are sums of terms.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::law::ties;
use crate::bindings::inference::PyRoot;
use crate::bindings::{PyRankings, Vector, elements, run};
use crate::models::worth::design::{self, Design, Point, Slots};
use crate::runtime::error::Result;

#[pyclass(frozen, name = "SparseDesign", module = "rankmix._core")]
struct PyDesign(Design);

type Floats<'py> = PyReadonlyArray1<'py, f64>;
type Codes<'py> = PyReadonlyArray1<'py, u32>;

/// The fields of a `Point`.
#[derive(FromPyObject)]
struct Given<'py>(Floats<'py>, Floats<'py>, Floats<'py>, Floats<'py>);

impl Given<'_> {
    fn run<T: Send>(&self, kernel: impl FnOnce(&Point) -> Result<T> + Send) -> PyResult<T> {
        let [parameters, variances, shares, margins] =
            &[&self.0, &self.1, &self.2, &self.3].map(elements);
        run(self.0.py(), || kernel(&Point { parameters, variances, shares, margins }))
    }
}

#[pymethods]
impl PyDesign {
    /// `voters` has each row's own odds of a tie and its sharpness, and `matrix` the number of
    /// parameters, the pairs that priors link, and the most entries to lay out.
    #[new]
    fn new(
        data: &PyRankings,
        law: (String, Vec<usize>, Vec<u32>),
        slots: (PyReadonlyArray2<'_, u32>, PyReadonlyArray2<'_, f64>, usize),
        voters: (Codes<'_>, Codes<'_>),
        matrix: (usize, PyReadonlyArray2<'_, u32>, usize),
    ) -> PyResult<Self> {
        let (py, links) = (matrix.1.py(), elements(&matrix.1));
        let slots = Slots {
            parameters: elements(&slots.0).into_owned(),
            coefficients: elements(&slots.1).into_owned(),
            per_cell: slots.0.shape()[1],
            worths: slots.2,
            ties: law.2,
            own_ties: elements(&voters.0).into_owned(),
            sharpness: elements(&voters.1).into_owned(),
        };
        let (law, matrix) = ((ties(&law.0), law.1), (matrix.0, &*links, matrix.2));
        run(py, || Design::new(data.0.clone(), law, slots, matrix)).map(Self)
    }

    /// Where each column of the information's upper triangle starts, and the entries' rows.
    fn pattern<'py>(&self, py: Python<'py>) -> Option<(Vector<'py, u32>, Vector<'py, u32>)> {
        let (starts, rows) = self.0.layout.as_ref()?.pattern();
        let starts = PyArray1::from_iter(py, starts.iter().map(|&start| start as u32));
        Some((starts, PyArray1::from_slice(py, rows)))
    }

    fn pair_score(&self, point: Given<'_>, scale: f64) -> PyResult<Vec<f64>> {
        point.run(|point| self.0.pair_score(point, scale))
    }

    fn gradient<'py>(&self, point: Given<'py>) -> PyResult<Vector<'py, f64>> {
        Ok(point.run(|point| self.0.gradient(point))?.into_pyarray(point.0.py()))
    }

    fn information<'py>(&self, point: Given<'py>) -> PyResult<Option<Vector<'py, f64>>> {
        let Some(layout) = &self.0.layout else { return Ok(None) };
        Ok(Some(point.run(|point| self.0.information(layout, point))?.into_pyarray(point.0.py())))
    }

    fn root(&self, point: Given<'_>, share: f64) -> PyResult<PyRoot> {
        Ok(PyRoot(point.run(|point| self.0.root(point, share))?.into()))
    }

    fn doubts<'py>(
        &self,
        point: Given<'py>,
        covariance: PyReadonlyArray1<'py, f64>,
    ) -> PyResult<[Vector<'py, f64>; 2]> {
        let covariance = elements(&covariance);
        Ok(point
            .run(|point| self.0.doubts(point, &covariance))?
            .map(|own| own.into_pyarray(point.0.py())))
    }
}

#[pyfunction]
fn packed<'py>(x: Floats<'py>, blur: Floats<'py>, rest: Vec<f64>) -> PyResult<Vector<'py, f64>> {
    let (py, x, blur) = (x.py(), elements(&x), elements(&blur));
    Ok(run(py, || design::state::packed(&x, &blur, &rest))?.into_pyarray(py))
}

#[pyfunction]
fn unpacked<'py>(x: Floats<'py>, blur: Floats<'py>) -> PyResult<[Vector<'py, f64>; 2]> {
    let (py, x, blur) = (x.py(), elements(&x), elements(&blur));
    Ok(run(py, || design::state::unpacked(&x, &blur))?.map(|own| own.into_pyarray(py)))
}

#[pyfunction]
fn choice_sets<'py>(py: Python<'py>, data: &PyRankings) -> PyResult<Vector<'py, u32>> {
    Ok(run(py, || design::choice_sets(&data.0))?.into_pyarray(py))
}

#[pyfunction]
fn set_keys<'py>(
    data: &PyRankings,
    keys: PyReadonlyArray1<'py, u64>,
) -> PyResult<Vector<'py, u64>> {
    let (py, keys) = (keys.py(), elements(&keys));
    Ok(run(py, || design::set_keys(&data.0, &keys))?.into_pyarray(py))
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
    module.add_function(wrap_pyfunction!(packed, module)?)?;
    module.add_function(wrap_pyfunction!(unpacked, module)?)?;
    module.add_function(wrap_pyfunction!(elo, module)?)?;
    module.add_function(wrap_pyfunction!(set_keys, module)?)?;
    module.add_function(wrap_pyfunction!(choice_sets, module)?)
}
