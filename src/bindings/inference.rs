//! Inverses of precision matrices, and ranges of places.

use std::sync::Arc;

use numpy::{
    IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use super::{Matrix, Vector, elements, matrix, run};
use crate::inference::bordered::Bordered;
use crate::inference::iterative::{Root, System};
use crate::inference::sparse::{Elimination, Pattern, Plan};
use crate::inference::{dense, places};
use crate::runtime::error::require;

type Floats<'py> = PyReadonlyArray1<'py, f64>;
type Codes<'py> = PyReadonlyArray1<'py, u32>;
type Table<'py> = PyReadonlyArray2<'py, f64>;

fn pattern(starts: &Codes, rows: &Codes) -> Pattern {
    let (starts, rows) = (elements(starts).into_owned(), elements(rows).into_owned());
    let n = starts.len().saturating_sub(1);
    Pattern::new_checked(n, n, starts, None, rows)
}

#[pyclass(frozen, name = "Elimination", module = "rankmix._core")]
struct PyElimination(Box<dyn Plan>);

#[pymethods]
impl PyElimination {
    /// The `owners` are those of `Bordered`, which is taken where it suits. An `order` of
    /// elimination is taken if it is the cheaper.
    #[staticmethod]
    fn within(
        most: f64,
        starts: Codes,
        rows: Codes,
        owners: Option<Codes>,
        order: Option<Codes>,
    ) -> PyResult<Option<Self>> {
        let (pattern, owners) = (pattern(&starts, &rows), owners.as_ref().map(elements));
        let order = order.as_ref().map(elements);
        run(starts.py(), || {
            let bordered = owners.map(|owners| Bordered::new(&pattern, &owners, most));
            Ok(match bordered.transpose()?.flatten() {
                Some(plan) => Some(Self(Box::new(plan))),
                None => Elimination::new(&pattern, order.as_deref(), most)?
                    .map(|plan| Self(Box::new(plan))),
            })
        })
    }

    #[getter]
    fn work(&self) -> f64 {
        self.0.work()
    }

    fn factor<'py>(&self, values: Floats<'py>) -> PyResult<Option<Vector<'py, f64>>> {
        let (py, values) = (values.py(), elements(&values));
        Ok(run(py, || self.0.factor(&values))?.map(|factor| factor.into_pyarray(py)))
    }

    /// Each row of `sides` is a right-hand side.
    fn solve<'py>(&self, factor: Floats<'py>, sides: Table<'py>) -> PyResult<Matrix<'py, f64>> {
        let (factor, mut solved) = (elements(&factor), elements(&sides).into_owned());
        run(sides.py(), || self.0.solve_all(&factor, &mut solved))?;
        matrix(sides.py(), solved, sides.shape()[0], sides.shape()[1])
    }

    fn covariance<'py>(&self, factor: Floats<'py>, of: Codes<'py>) -> PyResult<Matrix<'py, f64>> {
        let (py, factor, of) = (factor.py(), elements(&factor), elements(&of));
        matrix(py, run(py, || self.0.covariance(&factor, &of))?, of.len(), of.len())
    }

    fn selected_inverse<'py>(&self, factor: Floats<'py>) -> PyResult<Vector<'py, f64>> {
        let (py, factor) = (factor.py(), elements(&factor));
        Ok(run(py, || self.0.selected_inverse(&factor))?.into_pyarray(py))
    }
}

#[pyclass(frozen, name = "Root", module = "rankmix._core")]
pub struct PyRoot(pub Arc<Root>);

#[pymethods]
impl PyRoot {
    fn squares<'py>(&self, py: Python<'py>) -> Vector<'py, f64> {
        self.0.squares.clone().into_pyarray(py)
    }
}

#[pyclass(frozen, name = "System", module = "rankmix._core")]
struct PySystem(System);

#[pymethods]
impl PySystem {
    #[new]
    fn new(
        starts: Codes,
        rows: Codes,
        values: Floats,
        roots: Vec<PyRef<PyRoot>>,
        fixed: Floats,
    ) -> PyResult<Self> {
        let (pattern, values, fixed) =
            (pattern(&starts, &rows), elements(&values), elements(&fixed));
        let roots = roots.iter().map(|root| root.0.clone()).collect();
        run(starts.py(), || System::new(&pattern, &values, roots, &fixed)).map(Self)
    }

    /// Each row of `sides` is a right-hand side.
    fn solve<'py>(&self, sides: Table<'py>, share: f64) -> PyResult<Matrix<'py, f64>> {
        let mut solved = elements(&sides).into_owned();
        run(sides.py(), || self.0.solve(&mut solved, share))?;
        matrix(sides.py(), solved, sides.shape()[0], sides.shape()[1])
    }

    fn inverse<'py>(&self, py: Python<'py>) -> PyResult<(Vector<'py, f64>, Vector<'py, f64>)> {
        let (variances, entries) = run(py, || Ok(self.0.inverse()))?;
        Ok((variances.into_pyarray(py), entries.into_pyarray(py)))
    }
}

#[pyfunction]
fn product<'py>(py: Python<'py>, a: Table<'py>, b: Table<'py>) -> PyResult<Matrix<'py, f64>> {
    let (rows, inner, width) = (a.shape()[0], a.shape()[1], b.shape()[1]);
    require!(inner == b.shape()[0] && inner > 0, "the matrices do not fit");
    let (a, b) = (elements(&a), elements(&b));
    matrix(py, run(py, || dense::product(&a, &b, inner))?, rows, width)
}

#[pyfunction]
fn solve<'py>(py: Python<'py>, given: Table<'py>, side: Floats<'py>) -> PyResult<Vector<'py, f64>> {
    let (values, side) = (elements(&given), elements(&side));
    Ok(run(py, || dense::solve(&values, &side))?.into_pyarray(py))
}

#[pyfunction]
fn invert<'py>(py: Python<'py>, given: Table<'py>) -> PyResult<Option<Matrix<'py, f64>>> {
    let (n, values) = (given.shape()[0], elements(&given));
    run(py, || dense::invert(&values, n))?.map(|inverse| matrix(py, inverse, n, n)).transpose()
}

/// `plan` is the level, the number of draws and the seed.
#[pyfunction]
fn place_ranges<'py>(
    py: Python<'py>,
    means: Floats<'py>,
    doubt: PyReadonlyArrayDyn<'py, f64>,
    sizes: Codes<'py>,
    plan: (f64, usize, u64),
) -> PyResult<(Vector<'py, u32>, Vector<'py, u32>, Vector<'py, f64>)> {
    let (means, doubt, sizes) = (elements(&means), elements(&doubt), elements(&sizes));
    let found = run(py, || places::ranges(&means, &doubt, &sizes, plan))?;
    Ok((found.low.into_pyarray(py), found.high.into_pyarray(py), found.first.into_pyarray(py)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyElimination>()?;
    module.add_class::<PyRoot>()?;
    module.add_class::<PySystem>()?;
    module.add_function(wrap_pyfunction!(product, module)?)?;
    module.add_function(wrap_pyfunction!(solve, module)?)?;
    module.add_function(wrap_pyfunction!(invert, module)?)?;
    module.add_function(wrap_pyfunction!(place_ranges, module)?)
}
