//! Chains for the posterior of a Mallows model or a concentric mixture.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use super::law::PyHistogram;
use super::metric::PyLikelihood;
use crate::bindings::{PyPairCounts, PyRankings, Vector, elements, run};
use crate::models::mallows::Scales;
use crate::models::mallows::posterior::concentric::Concentric;
use crate::models::mallows::posterior::kendall::Kendall;
use crate::models::mallows::posterior::single::Single;
use crate::models::mallows::posterior::{Chain, Chains, Prior, Target};
use crate::numeric::mixing::mixing;
use crate::runtime::error::require;
use crate::runtime::parallel;

#[pyclass(frozen, name = "Target", module = "rankmix._core")]
struct PyTarget(Box<dyn Target>);

#[pymethods]
impl PyTarget {
    #[staticmethod]
    fn kendall(py: Python<'_>, pairs: &PyPairCounts, histogram: &PyHistogram) -> PyResult<Self> {
        Ok(Self(Box::new(run(py, || Kendall::new(&pairs.0, &histogram.0))?)))
    }

    #[staticmethod]
    fn of(likelihood: &PyLikelihood) -> Self {
        Self(likelihood.0.copy())
    }
}

#[pyclass(name = "PosteriorChains", module = "rankmix._core")]
struct PyChains(Chains);

#[pymethods]
impl PyChains {
    #[staticmethod]
    fn single(
        py: Python<'_>,
        target: &PyTarget,
        prior: (f64, f64),
        best: (Vec<u32>, f64),
        is_tempered: bool,
        count: usize,
        seed: u64,
    ) -> PyResult<Self> {
        let (prior, best) = (Prior::new(prior.0, prior.1)?, (&best.0[..], best.1));
        let chain = |index| {
            let chain = Single::new(target.0.copy(), prior, best, is_tempered, (seed, index))?;
            Ok(Box::new(chain) as Box<dyn Chain>)
        };
        run(py, || Chains::new(parallel::map(0..count, chain)?)).map(Self)
    }

    /// A start is a consensus, θs and weights.
    #[staticmethod]
    fn concentric(
        rows: &PyRankings,
        prior: (f64, f64),
        starts: Vec<(Vec<u32>, Vec<f64>, Vec<f64>)>,
        seed: u64,
    ) -> PyResult<Self> {
        let (prior, mut chains) = (Prior::new(prior.0, prior.1)?, Vec::<Box<dyn Chain>>::new());
        for (index, (order, thetas, weights)) in starts.into_iter().enumerate() {
            let start = (order, Scales::new(thetas, weights)?);
            chains.push(Box::new(Concentric::new(&rows.0, prior, start, (seed, index))?));
        }
        Ok(Self(Chains::new(chains)?))
    }

    fn warm_up(&mut self, py: Python<'_>, start: usize, end: usize, total: usize) -> PyResult<()> {
        run(py, || self.0.warm_up(start..end, total))
    }

    fn draw<'py>(
        &mut self,
        py: Python<'py>,
        count: usize,
        thin: usize,
    ) -> PyResult<(Vector<'py, u32>, Vector<'py, f64>)> {
        let (places, parameters) = run(py, || self.0.draw(count, thin))?;
        Ok((places.into_pyarray(py), parameters.into_pyarray(py)))
    }

    #[getter]
    fn work(&self) -> f64 {
        self.0.work()
    }
}

/// The effective share of the draws, and R-hat, of `count` quantities laid end to end. Each is in
/// half-chains of `length`.
#[pyfunction]
fn chain_mixing(
    py: Python<'_>,
    values: PyReadonlyArray1<'_, f64>,
    count: usize,
    length: usize,
) -> PyResult<Vec<(f64, f64)>> {
    let values = elements(&values);
    let each = values.len() / count.max(1);
    require!(length > 1 && each >= 2 * length, "a chain needs two halves of two draws");
    let judge = |values: &[f64]| mixing(values.to_vec(), length).map(|m| (m.efficiency, m.r_hat));
    run(py, || parallel::map(values.chunks(each), judge))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyTarget>()?;
    module.add_class::<PyChains>()?;
    module.add_function(wrap_pyfunction!(chain_mixing, module)?)
}
