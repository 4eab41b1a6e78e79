//! Rankings by voters in tasks, and the crowd model.

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::bindings::{Matrix, PyRankings, Vector, elements, matrix, run};
use crate::models::judges::{Judgements, agreement};

type Floats<'py> = PyReadonlyArray1<'py, f64>;

#[pyclass(frozen, name = "CrowdLikelihood", module = "rankmix._core")]
struct PyJudgements(Judgements);

#[pymethods]
impl PyJudgements {
    #[new]
    fn new(
        py: Python<'_>,
        lists: &PyRankings,
        voters: PyReadonlyArray1<'_, u32>,
        sizes: PyReadonlyArray1<'_, u32>,
    ) -> PyResult<Self> {
        let (voters, sizes) = (elements(&voters).into_owned(), elements(&sizes));
        run(py, || Judgements::new(lists.0.clone(), voters, &sizes)).map(Self)
    }

    fn spreads<'py>(
        &self,
        py: Python<'py>,
        counts: Floats<'py>,
        draws: usize,
        seed: u64,
    ) -> PyResult<(f64, f64, Vector<'py, f64>)> {
        let counts = elements(&counts);
        let found = run(py, || agreement::spreads(&self.0, &counts, draws, seed))?;
        Ok((found.observed, found.own, found.shuffled.into_pyarray(py)))
    }

    fn log_likelihoods<'py>(
        &self,
        py: Python<'py>,
        scores: Floats<'py>,
        variances: Floats<'py>,
        sizes: Floats<'py>,
    ) -> PyResult<Matrix<'py, f64>> {
        let (scores, variances, sizes) =
            (elements(&scores), elements(&variances), elements(&sizes));
        let table = run(py, || self.0.log_likelihoods(&scores, &variances, &sizes))?;
        matrix(py, table, self.0.n_voters(), 2 * sizes.len())
    }

    fn derivatives<'py>(
        &self,
        py: Python<'py>,
        scores: Floats<'py>,
        sizes: Floats<'py>,
        weights: PyReadonlyArray2<'py, f64>,
    ) -> PyResult<Matrix<'py, f64>> {
        let (scores, sizes, weights) = (elements(&scores), elements(&sizes), elements(&weights));
        let totals = run(py, || self.0.derivatives(&scores, &sizes, &weights))?;
        matrix(py, totals.into_flattened(), scores.len(), 2)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyJudgements>()
}
