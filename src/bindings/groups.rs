//! Rankings in groups, and their consensus.

use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::rankings::unlisted;
use super::{Vector, elements, run};
use crate::consensus::groups::{self, Groups, Layout, Rule};
use crate::error::require;
use crate::rankings::Offsets;

#[pyclass(frozen, name = "Groups", module = "rankmix._core")]
pub struct PyGroups(pub Arc<Groups>);

/// Each cell's label: a number, or its bytes among all the labels' with its length.
#[derive(FromPyObject)]
enum Labels<'py> {
    Numbers(PyReadonlyArray1<'py, i64>),
    Text(PyBackedBytes, PyReadonlyArray1<'py, u32>),
}

type Fused<'py> = (Vector<'py, u32>, Vector<'py, f64>, Vector<'py, bool>);

#[pymethods]
impl PyGroups {
    #[new]
    fn new(
        py: Python<'_>,
        labels: Labels<'_>,
        lengths: PyReadonlyArray1<'_, u32>,
        ranks: Option<PyReadonlyArray1<'_, u32>>,
        rows: PyReadonlyArray1<'_, u32>,
        sizes: PyReadonlyArray1<'_, u32>,
        unseen: bool,
    ) -> PyResult<Self> {
        let layout = Layout {
            cells: Offsets::from_lengths(&elements(&lengths)),
            ranks: ranks.map(|ranks| elements(&ranks).into_owned()),
            rows: elements(&rows).into_owned(),
            groups: Offsets::from_lengths(&elements(&sizes)),
            unlisted: unlisted(unseen),
        };
        let groups = match &labels {
            Labels::Numbers(numbers) => {
                let numbers = elements(numbers);
                require!(numbers.len() == layout.cells.total(), "each cell needs one label");
                run(py, || Groups::new(layout, |cell| numbers[cell]))?
            }
            Labels::Text(text, widths) => {
                let (text, spans) = (&**text, Offsets::from_lengths(&elements(widths)));
                require!(
                    (spans.rows(), spans.total()) == (layout.cells.total(), text.len()),
                    "each cell needs one label"
                );
                run(py, || Groups::new(layout, |cell| &text[spans.span(cell..cell + 1)]))?
            }
        };
        Ok(Self(Arc::new(groups)))
    }

    fn n_items<'py>(&self, py: Python<'py>) -> Vector<'py, i64> {
        PyArray1::from_iter(py, (0..self.0.len()).map(|group| self.0.n_items(group) as i64))
    }

    fn consensus<'py>(
        &self,
        py: Python<'py>,
        weights: PyReadonlyArray1<'py, f64>,
        method: &str,
        offset: f64,
    ) -> PyResult<Fused<'py>> {
        let rule = match method {
            "kemeny" => Rule::Kemeny,
            "rrf" => Rule::Reciprocal(offset),
            _ => Rule::Borda,
        };
        let weights = elements(&weights);
        let fused = run(py, || groups::consensus(&self.0, &weights, rule))?;
        Ok((
            fused.cells.into_pyarray(py),
            fused.figures.into_pyarray(py),
            fused.optimal.into_pyarray(py),
        ))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyGroups>()
}
