//! Panels of voters over many tasks.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::bindings::consensus::groups::PyGroups;
use crate::bindings::{Vector, elements, run};
use crate::models::judges::panel::Panel;

#[pyclass(frozen, name = "PanelLikelihood", module = "rankmix._core")]
struct PyPanel(Panel);

#[pymethods]
impl PyPanel {
    #[new]
    fn new(
        py: Python<'_>,
        groups: &PyGroups,
        voters: PyReadonlyArray1<'_, u32>,
        sizes: PyReadonlyArray1<'_, u32>,
        exact_items: usize,
        seed: u64,
    ) -> PyResult<Self> {
        let (voters, sizes) = (elements(&voters).into_owned(), elements(&sizes).into_owned());
        run(py, || Panel::new(groups.0.clone(), voters, sizes, exact_items, seed)).map(Self)
    }

    fn shared_tasks<'py>(&self, py: Python<'py>) -> Vector<'py, f64> {
        self.0.shared_tasks().into_pyarray(py)
    }

    fn derivatives<'py>(
        &self,
        py: Python<'py>,
        thetas: PyReadonlyArray1<'py, f64>,
        sweeps: usize,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let thetas = elements(&thetas);
        let found = run(py, || self.0.derivatives(&thetas, sweeps))?;
        let (rows, columns, terms): (Vec<_>, Vec<_>, Vec<_>) = found.shared.into_iter().collect();
        (
            found.gradient.into_pyarray(py),
            found.complete.into_pyarray(py),
            found.missing.into_pyarray(py),
            (terms.into_pyarray(py), (rows.into_pyarray(py), columns.into_pyarray(py))),
        )
            .into_pyobject(py)
    }

    fn consensus<'py>(
        &self,
        py: Python<'py>,
        thetas: PyReadonlyArray1<'py, f64>,
        variances: PyReadonlyArray1<'py, f64>,
    ) -> PyResult<(Vector<'py, u32>, Vector<'py, f64>)> {
        let (thetas, variances) = (elements(&thetas), elements(&variances));
        let (cells, errors) = run(py, || self.0.consensus(&thetas, &variances))?;
        Ok((cells.into_pyarray(py), errors.into_pyarray(py)))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyPanel>()
}
