//! Rankings of codes.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::{Matrix, Vector, elements, matrix, run};
use crate::rankings::{Features, Offsets, Rankings, Unlisted};

#[pyclass(frozen, name = "Rankings", module = "rankmix._core")]
pub struct PyRankings(pub Rankings);

/// polars stores an Enum's codes in the narrowest of these.
#[derive(FromPyObject)]
enum Codes<'py> {
    U8(PyReadonlyArray1<'py, u8>),
    U16(PyReadonlyArray1<'py, u16>),
    U32(PyReadonlyArray1<'py, u32>),
}

pub fn unlisted(unseen: bool) -> Unlisted {
    if unseen { Unlisted::Unseen } else { Unlisted::Below }
}

/// The features' names, and for each cell in turn a value of each.
type GivenFeatures<'py> = (Vec<String>, PyReadonlyArray1<'py, f64>);

fn owned(features: Option<GivenFeatures<'_>>) -> Features {
    let copy = |(names, values)| Features { names, values: elements(&values).into_owned() };
    features.map(copy).unwrap_or_default()
}

#[pymethods]
impl PyRankings {
    #[new]
    #[pyo3(signature = (n_items, codes, lengths, keys=None, weights=None, unseen=false, features=None))]
    #[allow(clippy::too_many_arguments)]
    fn new(
        py: Python<'_>,
        n_items: usize,
        codes: Codes<'_>,
        lengths: PyReadonlyArray1<'_, u32>,
        keys: Option<PyReadonlyArray1<'_, f64>>,
        weights: Option<PyReadonlyArray1<'_, f64>>,
        unseen: bool,
        features: Option<GivenFeatures<'_>>,
    ) -> PyResult<Self> {
        let features = owned(features);
        let (lengths, keys) = (elements(&lengths), keys.as_ref().map(elements));
        macro_rules! build {
            ($codes:expr) => {{
                let codes = elements($codes);
                run(py, || {
                    Rankings::from_cells(
                        n_items,
                        &codes,
                        Offsets::from_lengths(&lengths),
                        keys.as_deref(),
                        &features,
                    )
                })?
            }};
        }
        let rankings = match &codes {
            Codes::U8(codes) => build!(codes),
            Codes::U16(codes) => build!(codes),
            Codes::U32(codes) => build!(codes),
        };
        Self(rankings.with_unlisted(unlisted(unseen))).with_weights(py, weights)
    }

    /// `sides` has each contest's first item, and then each one's second.
    #[staticmethod]
    fn from_contests(
        py: Python<'_>,
        n_items: usize,
        sides: Codes<'_>,
        outcomes: PyReadonlyArray1<'_, u8>,
        features: Option<GivenFeatures<'_>>,
    ) -> PyResult<Self> {
        let (outcomes, features) = (elements(&outcomes), owned(features));
        macro_rules! build {
            ($sides:expr) => {{
                let sides = elements($sides);
                let (a, b) = sides.split_at(sides.len() / 2);
                run(py, || Rankings::from_contests(n_items, [a, b], &outcomes, features)).map(Self)
            }};
        }
        match &sides {
            Codes::U8(sides) => build!(sides),
            Codes::U16(sides) => build!(sides),
            Codes::U32(sides) => build!(sides),
        }
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let keys = self
            .0
            .flat_ranks()
            .map(|ranks| PyArray1::from_iter(py, ranks.iter().map(|&rank| f64::from(rank))));
        let features = (self.feature_names(), PyArray1::from_slice(py, self.0.flat_features()));
        let (codes, lengths) = (self.codes(py), self.lengths(py));
        (self.n_items(), codes, lengths, keys, self.weights(py), self.unseen(), features)
            .into_pyobject(py)
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    #[getter]
    fn n_items(&self) -> usize {
        self.0.n_items()
    }

    #[getter]
    fn unseen(&self) -> bool {
        self.0.unlisted() == Unlisted::Unseen
    }

    #[getter]
    fn has_ties(&self) -> bool {
        self.0.has_ties()
    }

    #[getter]
    fn total_weight(&self) -> f64 {
        self.0.total_weight()
    }

    #[getter]
    fn n_cells(&self) -> usize {
        self.0.flat_items().len()
    }

    fn length_range(&self) -> (usize, usize) {
        self.0.length_range()
    }

    fn codes<'py>(&self, py: Python<'py>) -> Vector<'py, u32> {
        PyArray1::from_slice(py, self.0.flat_items())
    }

    fn ranks<'py>(&self, py: Python<'py>) -> Option<Vector<'py, u32>> {
        self.0.flat_ranks().map(|ranks| PyArray1::from_slice(py, ranks))
    }

    fn lengths<'py>(&self, py: Python<'py>) -> Vector<'py, u32> {
        PyArray1::from_iter(py, self.0.offsets().lengths().map(|length| length as u32))
    }

    fn weights<'py>(&self, py: Python<'py>) -> Option<Vector<'py, f64>> {
        self.0.weights().map(|weights| PyArray1::from_slice(py, weights))
    }

    #[getter]
    fn feature_names(&self) -> Vec<String> {
        self.0.feature_names().to_vec()
    }

    fn feature_values<'py>(&self, py: Python<'py>) -> PyResult<Matrix<'py, f64>> {
        matrix(py, self.0.flat_features().to_vec(), self.n_cells(), self.0.feature_names().len())
    }

    fn select_features(&self, py: Python<'_>, names: Vec<String>) -> PyResult<Self> {
        run(py, || self.0.select_features(names)).map(Self)
    }

    fn with_features(&self, features: GivenFeatures<'_>) -> PyResult<Self> {
        Ok(Self(self.0.with_features(owned(Some(features)))?))
    }

    fn reordering(&self, py: Python<'_>, source: &Self) -> PyResult<Self> {
        run(py, || self.0.reordering(&source.0)).map(Self)
    }

    fn linked<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py, u32>> {
        Ok(run(py, || self.0.linked())?.into_pyarray(py))
    }

    fn informative<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py, bool>> {
        Ok(run(py, || self.0.informative())?.into_pyarray(py))
    }

    fn with_weights(
        &self,
        py: Python<'_>,
        weights: Option<PyReadonlyArray1<'_, f64>>,
    ) -> PyResult<Self> {
        let weights = weights.as_ref().map(elements);
        run(py, || self.0.with_weights(weights.map(|weights| weights.into_owned()))).map(Self)
    }

    fn with_unseen(&self, unseen: bool) -> Self {
        Self(self.0.with_unlisted(unlisted(unseen)))
    }

    fn take(&self, py: Python<'_>, rows: PyReadonlyArray1<'_, i64>) -> PyResult<Self> {
        let rows: Vec<usize> = elements(&rows).iter().map(|&row| row as usize).collect();
        run(py, || self.0.take(&rows)).map(Self)
    }

    fn top(&self, py: Python<'_>, k: usize) -> PyResult<Self> {
        run(py, || self.0.top(k)).map(Self)
    }

    fn break_ties(&self, py: Python<'_>, seed: u64) -> PyResult<Self> {
        run(py, || self.0.break_ties(seed)).map(Self)
    }

    fn relabel(
        &self,
        py: Python<'_>,
        codes: PyReadonlyArray1<'_, u32>,
        n_items: usize,
    ) -> PyResult<Self> {
        let codes = elements(&codes);
        run(py, || self.0.relabel(&codes, n_items)).map(Self)
    }

    fn distinct<'py>(&self, py: Python<'py>) -> PyResult<(Self, Vector<'py, i64>)> {
        let (distinct, index) = run(py, || self.0.distinct())?;
        Ok((Self(distinct), PyArray1::from_iter(py, index.into_iter().map(|slot| slot as i64))))
    }

    fn shaped_like(&self, py: Python<'_>, pattern: &Self) -> PyResult<Self> {
        run(py, || self.0.shaped_like(&pattern.0)).map(Self)
    }

    fn rank_table<'py>(&self, py: Python<'py>) -> PyResult<Matrix<'py, u32>> {
        matrix(py, run(py, || self.0.rank_table())?, self.0.len(), self.0.n_items())
    }

    fn place_counts<'py>(&self, py: Python<'py>, depth: usize) -> PyResult<Matrix<'py, f64>> {
        matrix(py, run(py, || self.0.place_counts(depth))?, self.0.n_items(), depth)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyRankings>()
}
