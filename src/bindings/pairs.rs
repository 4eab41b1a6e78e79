//! Pair counts.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::rankings::unlisted;
use super::{Matrix, PyRankings, Vector, elements, matrix, run};
use crate::consensus::borda;
use crate::numeric::permutation;
use crate::rankings::Unlisted;
use crate::rankings::pairs::PairCounts;

#[pyclass(frozen, name = "PairCounts", module = "rankmix._core")]
pub struct PyPairCounts(pub PairCounts);

#[pymethods]
impl PyPairCounts {
    /// For unpickling; `pair_counts` and `pair_counts_from_matrix` make new ones.
    #[new]
    fn new(
        unseen: bool,
        total_weight: f64,
        named: PyReadonlyArray1<'_, f64>,
        rows: PyReadonlyArray1<'_, u32>,
        columns: PyReadonlyArray1<'_, u32>,
        values: PyReadonlyArray1<'_, f64>,
    ) -> PyResult<Self> {
        let (rows, columns, values) = (elements(&rows), elements(&columns), elements(&values));
        let entries =
            rows.iter().zip(&*columns).zip(&*values).map(|((&i, &j), &value)| (i, j, value));
        Ok(Self(PairCounts::from_parts(
            unlisted(unseen),
            total_weight,
            elements(&named).into_owned(),
            values.len() as f64,
            entries,
        )?))
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let (rows, columns, values): (Vec<_>, Vec<_>, Vec<_>) = self.0.inside_entries().collect();
        let (rows, columns, values) =
            (rows.into_pyarray(py), columns.into_pyarray(py), values.into_pyarray(py));
        (
            self.0.unlisted() == Unlisted::Unseen,
            self.total_weight(),
            self.named(py),
            rows,
            columns,
            values,
        )
            .into_pyobject(py)
    }

    fn __add__(&self, py: Python<'_>, other: &Self) -> PyResult<Self> {
        run(py, || self.0.plus(&other.0)).map(Self)
    }

    #[getter]
    fn total_weight(&self) -> f64 {
        self.0.total_weight()
    }

    fn named<'py>(&self, py: Python<'py>) -> Vector<'py, f64> {
        PyArray1::from_slice(py, self.0.named())
    }

    fn dense<'py>(&self, py: Python<'py>) -> PyResult<Matrix<'py, f64>> {
        matrix(py, run(py, || self.0.to_dense())?, self.0.n_items(), self.0.n_items())
    }

    fn sparse<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Vector<'py, f64>, Vector<'py, u32>, Vector<'py, i64>)> {
        let (starts, columns, values) = run(py, || self.0.to_sparse())?;
        Ok((values.into_pyarray(py), columns.into_pyarray(py), starts.into_pyarray(py)))
    }

    fn cost(&self, py: Python<'_>, ordering: PyReadonlyArray1<'_, u32>) -> PyResult<f64> {
        let ordering = elements(&ordering);
        run(py, || self.0.cost(&permutation::places(&ordering, self.0.n_items())?))
    }

    fn net_wins<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py, f64>> {
        Ok(run(py, || borda::net_wins(&self.0))?.into_pyarray(py))
    }

    fn borda<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py, u32>> {
        Ok(run(py, || borda::ordering(&self.0))?.into_pyarray(py))
    }

    fn condorcet_winner(&self, py: Python<'_>) -> PyResult<Option<usize>> {
        run(py, || Ok(self.0.condorcet_winner()))
    }
}

#[pyfunction]
fn pair_counts(py: Python<'_>, data: &PyRankings) -> PyResult<PyPairCounts> {
    run(py, || PairCounts::of(&data.0)).map(PyPairCounts)
}

#[pyfunction]
fn pair_counts_from_matrix(counts: PyReadonlyArray2<'_, f64>) -> PyResult<PyPairCounts> {
    Ok(PyPairCounts(PairCounts::from_matrix(counts.shape()[0], elements(&counts).into_owned())?))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyPairCounts>()?;

    module.add_function(wrap_pyfunction!(pair_counts, module)?)?;
    module.add_function(wrap_pyfunction!(pair_counts_from_matrix, module)?)
}
