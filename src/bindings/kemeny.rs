//! Kemeny's rule.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use super::{PyPairCounts, Vector, elements, run};
use crate::consensus::kemeny;

#[pyfunction]
#[pyo3(signature = (pairs, start=None, exact_items=18))]
fn kemeny_search<'py>(
    py: Python<'py>,
    pairs: &PyPairCounts,
    start: Option<PyReadonlyArray1<'py, u32>>,
    exact_items: usize,
) -> PyResult<(Vector<'py, u32>, bool)> {
    let start = start.map(|start| elements(&start).into_owned());
    let solution = run(py, || kemeny::solve(&pairs.0, start, exact_items))?;
    Ok((solution.ordering.into_pyarray(py), solution.optimal))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(kemeny_search, module)?)
}
