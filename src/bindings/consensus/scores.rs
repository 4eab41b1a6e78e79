//! The tests of agreement and of differences between groups.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::bindings::{Matrix, PyRankings, Vector, elements, matrix, run};
use crate::consensus::scores::agreement::Spread;
use crate::consensus::scores::differences::{Differences, Member};
use crate::consensus::scores::{Scores, Voters};
use crate::runtime::error::Result;

/// The rows one voter after another, each voter's number of them, each row's scale, and each
/// voter's count.
#[derive(FromPyObject)]
struct VoterArrays<'py>(
    PyReadonlyArray1<'py, u32>,
    PyReadonlyArray1<'py, u32>,
    PyReadonlyArray1<'py, f64>,
    PyReadonlyArray1<'py, f64>,
);

impl<'py> VoterArrays<'py> {
    fn run<T: Send>(
        &self,
        py: Python<'py>,
        kernel: impl FnOnce(&Voters, &[f64]) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (rows, sizes) = (elements(&self.0), elements(&self.1));
        let (scales, counts) = (elements(&self.2), elements(&self.3));
        run(py, || kernel(&Voters { rows: &rows, sizes: &sizes, scales: &scales }, &counts))
    }
}

/// Each member's voter, group and count.
#[derive(FromPyObject)]
struct MemberArrays<'py>(
    PyReadonlyArray1<'py, u32>,
    PyReadonlyArray1<'py, u32>,
    PyReadonlyArray1<'py, f64>,
);

impl MemberArrays<'_> {
    fn members(&self) -> Vec<Member> {
        let (voters, groups, counts) = (elements(&self.0), elements(&self.1), elements(&self.2));
        let cells = voters.iter().zip(&*groups).zip(&*counts);
        cells.map(|((&voter, &group), &count)| Member { voter, group, count }).collect()
    }
}

/// The observed spread, the concentration, and the spreads by chance.
#[pyfunction]
fn net_wins_spread<'py>(
    py: Python<'py>,
    data: &PyRankings,
    voters: VoterArrays<'py>,
    most_copies: usize,
    draws: usize,
    seed: u64,
) -> PyResult<(f64, f64, Vector<'py, f64>)> {
    let (observed, concentration, by_chance) = voters.run(py, |voters, counts| {
        let scores = Scores::of(&data.0, voters, None)?;
        let spread = Spread::new(&scores, counts, voters.rows.len() > scores.len())?;
        Ok((
            spread.observed()?,
            spread.concentration(),
            spread.by_chance(most_copies, draws, seed)?,
        ))
    })?;
    Ok((observed, concentration, by_chance.into_pyarray(py)))
}

#[pyclass(frozen, name = "Differences", module = "rankmix._core")]
struct PyDifferences(Differences);

#[pymethods]
impl PyDifferences {
    #[new]
    fn new<'py>(py: Python<'py>, data: &PyRankings, voters: VoterArrays<'py>) -> PyResult<Self> {
        voters.run(py, |voters, counts| Differences::of(&data.0, voters, counts)).map(Self)
    }

    fn observed(&self, py: Python<'_>, members: MemberArrays<'_>) -> PyResult<(f64, f64)> {
        let members = members.members();
        run(py, || self.0.observed(&members))
    }

    fn permuted<'py>(
        &self,
        py: Python<'py>,
        members: MemberArrays<'py>,
        draws: usize,
        seed: u64,
    ) -> PyResult<Vector<'py, f64>> {
        let members = members.members();
        Ok(run(py, || self.0.permuted(&members, draws, seed))?.into_pyarray(py))
    }

    fn win_shares<'py>(
        &self,
        py: Python<'py>,
        members: MemberArrays<'py>,
        draws: usize,
        seed: u64,
    ) -> PyResult<Matrix<'py, f64>> {
        let members = members.members();
        let shares = run(py, || self.0.win_shares(&members, draws, seed))?;
        matrix(py, shares, draws + 1, self.0.n_items())
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyDifferences>()?;
    module.add_function(wrap_pyfunction!(net_wins_spread, module)?)
}
