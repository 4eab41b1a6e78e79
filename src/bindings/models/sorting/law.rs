//! The engine of the Babington Smith and noisy-sorting models.

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::bindings::{Matrix, PyRankings, Vector, elements, matrix, run};
use crate::models::sorting::mcmc::{self, Moves, Schedule};
use crate::models::sorting::{Distribution, anneal, diagnostics, exact};
use crate::runtime::error::{Error, require};

#[pyclass(frozen, name = "SortingDistribution", module = "rankmix._core")]
struct PyDistribution(Distribution);

impl PyDistribution {
    fn square<'py>(&self, py: Python<'py>, values: Vec<f64>) -> PyResult<Matrix<'py, f64>> {
        matrix(py, values, self.0.n_items(), self.0.n_items())
    }
}

#[pymethods]
impl PyDistribution {
    #[new]
    fn new(scores: PyReadonlyArray2<'_, f64>, gaps: PyReadonlyArray1<'_, f64>) -> PyResult<Self> {
        Ok(Self(Distribution::new(elements(&scores).into_owned(), &elements(&gaps))?))
    }

    fn sums<'py>(
        &self,
        py: Python<'py>,
        data: &PyRankings,
    ) -> PyResult<(Vector<'py, f64>, Matrix<'py, f64>)> {
        let (log_masses, counts) = run(py, || exact::sums(&self.0, &data.0))?;
        Ok((log_masses.into_pyarray(py), self.square(py, counts)?))
    }

    fn sample(&self, py: Python<'_>, m: usize, k: usize, seed: u64) -> PyResult<PyRankings> {
        run(py, || exact::sample(&self.0, m, k, seed)).map(PyRankings)
    }

    fn signed_gaps<'py>(&self, py: Python<'py>, data: &PyRankings) -> PyResult<Matrix<'py, f32>> {
        let (table, n) = (run(py, || self.0.signed_gaps(&data.0))?, self.0.n_items());
        matrix(py, table, data.0.len(), n * (n - 1) / 2)
    }

    #[pyo3(signature = (chains, draws, warmup, thin, seed, moves="insertion", theta=0.0))]
    #[expect(clippy::too_many_arguments, reason = "they are the fields of a plan")]
    fn run_chains(
        &self,
        py: Python<'_>,
        chains: usize,
        draws: usize,
        warmup: usize,
        thin: usize,
        seed: u64,
        moves: &str,
        theta: f64,
    ) -> PyResult<(PyRankings, f64)> {
        require!(theta >= 0.0, "theta must be 0 or more");
        let moves = match moves {
            "insertion" => Moves::Insertion,
            "adjacent" => Moves::Adjacent,
            "mallows" => Moves::Mallows(theta),
            _ => return Err(Error::Invalid(format!("there are no {moves} moves")).into()),
        };
        let plan = Schedule { chains, draws, warmup, thin, moves, is_counted: false };
        let draws = run(py, || mcmc::sample(&self.0, &plan, seed))?;
        Ok((PyRankings(draws.rankings), draws.acceptance))
    }

    fn mean_counts<'py>(
        &self,
        py: Python<'py>,
        chains: usize,
        draws: usize,
        warmup: usize,
        seed: u64,
    ) -> PyResult<(PyRankings, Matrix<'py, f64>)> {
        let plan =
            Schedule { chains, draws, warmup, thin: 0, moves: Moves::Insertion, is_counted: true };
        let draws = run(py, || mcmc::sample(&self.0, &plan, seed))?;
        Ok((PyRankings(draws.rankings), self.square(py, draws.counts)?))
    }

    fn diagnose(&self, py: Python<'_>, draws: &PyRankings, chains: usize) -> PyResult<(f64, f64)> {
        let mixing = run(py, || diagnostics::diagnose(&self.0, &draws.0, chains))?;
        Ok((mixing.efficiency, mixing.r_hat))
    }

    fn complete<'py>(
        &self,
        py: Python<'py>,
        lists: &PyRankings,
        states: Option<&PyRankings>,
        sweeps: f64,
        seed: u64,
    ) -> PyResult<(PyRankings, Matrix<'py, f64>)> {
        let states = states.map(|states| &states.0);
        let (states, counts) = run(py, || mcmc::complete(&self.0, &lists.0, states, sweeps, seed))?;
        Ok((PyRankings(states), self.square(py, counts)?))
    }

    fn anneal<'py>(
        &self,
        py: Python<'py>,
        data: &PyRankings,
        sweeps: f64,
        seed: u64,
    ) -> PyResult<(Vector<'py, f64>, Vector<'py, f64>)> {
        let estimates = run(py, || anneal::log_masses(&self.0, &data.0, sweeps, seed))?;
        let (values, errors): (Vec<_>, Vec<_>) =
            estimates.iter().map(|estimate| (estimate.value, estimate.error)).unzip();
        Ok((values.into_pyarray(py), errors.into_pyarray(py)))
    }
}

#[pyfunction]
fn sorting_exact_limit(is_flat: bool) -> usize {
    exact::limit(is_flat)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyDistribution>()?;
    module.add_function(wrap_pyfunction!(sorting_exact_limit, module)?)
}
