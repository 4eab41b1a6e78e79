//! Each person's utilities, and the sets of items that reach the most people.

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::bindings::{Matrix, PyRankings, Vector, elements, matrix, run};
use crate::models::worth::people::{self, FITS, Model, Picks, Populations};
use crate::models::worth::reach;
use crate::runtime::random;

/// The rows, person after person; how many each has; and each one's covariates.
#[derive(FromPyObject)]
struct Given<'py>(PyRef<'py, PyRankings>, PyReadonlyArray1<'py, u32>, PyReadonlyArray2<'py, f64>);

/// The draws to keep, the moves for each, and the seed.
type Schedule = (usize, usize, u64);

#[pyclass(frozen, name = "Populations", module = "rankmix._core")]
struct PyPopulations(Populations);

#[pymethods]
impl PyPopulations {
    #[new]
    fn new(
        given: Given,
        prior: (Vec<f64>, f64, (f64, f64)),
        start: (Vec<f64>, f64),
        plan: Schedule,
    ) -> PyResult<Self> {
        let (data, sizes, covariates) = (&given.0.0, &elements(&given.1), &elements(&given.2));
        let found = run(given.1.py(), || {
            let picks = &Picks::new(data, sizes, None)?;
            let model = Model {
                picks,
                covariates,
                precisions: &prior.0,
                strength: prior.1,
                gamma: prior.2,
            };
            people::populations(&model, (&start.0, start.1), plan)
        });
        found.map(Self)
    }

    #[getter]
    fn r_hat(&self) -> f64 {
        self.0.r_hat
    }

    /// With `guess`, the people answer their rows at random.
    fn scores<'py>(
        &self,
        given: Given<'py>,
        plan: Schedule,
        guess: bool,
    ) -> PyResult<Matrix<'py, f64>> {
        let (data, sizes, covariates) = (&given.0.0, &elements(&given.1), &elements(&given.2));
        let table = run(given.1.py(), || {
            let picks = Picks::new(data, sizes, guess.then(|| random::stream(plan.2, usize::MAX)))?;
            people::scores(&self.0, &picks, covariates, plan)
        })?;
        matrix(given.1.py(), table, sizes.len(), (2 + plan.0) * data.n_items() + FITS)
    }
}

/// `plan` is the size of a set, the number of sets, and the most steps to take.
#[pyfunction]
fn widest_reach<'py>(
    likes: PyReadonlyArray2<'py, bool>,
    weights: PyReadonlyArray1<'py, f64>,
    plan: (usize, usize, i64),
) -> PyResult<(Vector<'py, u32>, bool)> {
    let (py, likes, weights) = (likes.py(), elements(&likes), elements(&weights));
    let (sets, is_exact) = run(py, || reach::widest(&likes, &weights, plan))?;
    Ok((sets.into_pyarray(py), is_exact))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyPopulations>()?;
    module.add_function(wrap_pyfunction!(widest_reach, module)?)
}
