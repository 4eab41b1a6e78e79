//! Worths with ties and effects.

use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::bindings::{Matrix, PyRankings, Vector, elements, matrix, run};
use crate::models::worth::scores::{self, Scores};
use crate::models::worth::{self, Coefficients, Ties};
use crate::runtime::error::Result;

/// A law, from any Python object with these attributes.
#[derive(FromPyObject)]
struct Given<'py> {
    log_worth: PyReadonlyArray1<'py, f64>,
    ties: String,
    tie_sizes: Vec<usize>,
    log_tie_odds: Vec<f64>,
    effects: Vec<f64>,
}

pub fn ties(name: &str) -> Ties {
    match name {
        "half" => Ties::Half,
        "unordered" => Ties::Unordered,
        _ => Ties::Davidson,
    }
}

impl Given<'_> {
    fn run<T: Send>(&self, kernel: impl FnOnce(&Coefficients) -> Result<T> + Send) -> PyResult<T> {
        let log_worth = elements(&self.log_worth);
        let law = Coefficients {
            log_worth: &log_worth,
            ties: ties(&self.ties),
            tie_sizes: &self.tie_sizes,
            log_tie_odds: &self.log_tie_odds,
            effects: &self.effects,
        };
        run(self.log_worth.py(), || kernel(&law))
    }
}

#[pyfunction]
fn worth_log_prob<'py>(
    py: Python<'py>,
    data: &PyRankings,
    law: Given<'py>,
) -> PyResult<Vector<'py, f64>> {
    Ok(law.run(|law| law.log_probs(&data.0))?.into_pyarray(py))
}

/// The log-likelihood, its gradient, and the information matrix if `full`, or about its diagonal.
#[pyfunction]
fn worth_slope<'py>(
    py: Python<'py>,
    data: &PyRankings,
    law: Given<'py>,
    full: bool,
) -> PyResult<(f64, Vector<'py, f64>, Bound<'py, PyAny>)> {
    let (log_likelihood, gradient, curvature) = law.run(|law| law.slope(&data.0, full))?;
    let (p, curvature) = (gradient.len(), curvature.into_pyarray(py));
    let curvature = if full { curvature.reshape([p, p])?.into_any() } else { curvature.into_any() };
    Ok((log_likelihood, gradient.into_pyarray(py), curvature))
}

#[pyfunction]
fn worth_redraw(pattern: &PyRankings, law: Given<'_>, seed: u64) -> PyResult<PyRankings> {
    law.run(|law| worth::redraw(law, &pattern.0, seed)).map(PyRankings)
}

#[pyfunction]
fn row_score_squares<'py>(
    py: Python<'py>,
    data: &PyRankings,
    law: Given<'py>,
    is_survey: bool,
) -> PyResult<Matrix<'py, f64>> {
    let (squares, p) =
        law.run(|law| Ok((scores::row_squares(law, &data.0, is_survey)?, law.n_parameters())))?;
    matrix(py, squares, p, p)
}

/// The units, parameters and values of `Scores`.
type Table<'py> = (Vector<'py, u32>, Vector<'py, u32>, Vector<'py, f64>);
type GivenTable<'py> =
    (PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, f64>);

fn columns(py: Python<'_>, Scores { units, parameters, values }: Scores) -> Table<'_> {
    (units.into_pyarray(py), parameters.into_pyarray(py), values.into_pyarray(py))
}

#[pyfunction]
fn unit_scores<'py>(
    py: Python<'py>,
    data: &PyRankings,
    law: Given<'py>,
    units: PyReadonlyArray1<'py, u32>,
) -> PyResult<Table<'py>> {
    let units = elements(&units);
    Ok(columns(py, law.run(|law| scores::unit_scores(law, &data.0, &units))?))
}

#[pyfunction]
fn merge_scores<'py>(py: Python<'py>, table: GivenTable<'py>, p: usize) -> PyResult<Table<'py>> {
    let (units, parameters, values) = (elements(&table.0), elements(&table.1), elements(&table.2));
    Ok(columns(py, run(py, || scores::merge(&units, &parameters, &values, p))?))
}

#[pyfunction]
fn score_squares<'py>(
    py: Python<'py>,
    table: GivenTable<'py>,
    p: usize,
) -> PyResult<Matrix<'py, f64>> {
    let (units, parameters, values) = (elements(&table.0), elements(&table.1), elements(&table.2));
    matrix(py, run(py, || scores::squares(&units, &parameters, &values, p))?, p, p)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(worth_log_prob, module)?)?;
    module.add_function(wrap_pyfunction!(worth_slope, module)?)?;
    module.add_function(wrap_pyfunction!(worth_redraw, module)?)?;
    module.add_function(wrap_pyfunction!(row_score_squares, module)?)?;
    module.add_function(wrap_pyfunction!(unit_scores, module)?)?;
    module.add_function(wrap_pyfunction!(merge_scores, module)?)?;
    module.add_function(wrap_pyfunction!(score_squares, module)?)
}
