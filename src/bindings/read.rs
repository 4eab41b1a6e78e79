//! Bindings for `formats`.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::{PyRankings, Vector, run};
use crate::formats::ballots::{self, Marks, Overvotes, Rules};
use crate::formats::{delimited, lists, texts};

type Codes<'py> = Vector<'py, u32>;
type Packed<'py> = Bound<'py, PyBytes>;

#[pyfunction]
#[pyo3(signature = (text, separator, skip=0, max_rows=None))]
fn split_delimited<'py>(
    py: Python<'py>,
    text: &[u8],
    separator: u8,
    skip: usize,
    max_rows: Option<usize>,
) -> PyResult<(Vec<(Codes<'py>, Packed<'py>)>, Codes<'py>, Codes<'py>)> {
    let grid = run(py, || delimited::split(text, separator, skip, max_rows))?;
    let columns = grid.columns.into_iter();
    Ok((
        columns
            .map(|(codes, packed)| (codes.into_pyarray(py), PyBytes::new(py, &packed)))
            .collect(),
        grid.lines.into_pyarray(py),
        grid.widths.into_pyarray(py),
    ))
}

#[pyfunction]
fn split_lists<'py>(
    py: Python<'py>,
    packed: &[u8],
    separator: u8,
    tie: Option<u8>,
    brackets: bool,
) -> PyResult<(Codes<'py>, Codes<'py>, Codes<'py>, Codes<'py>, Packed<'py>)> {
    let lists = run(py, || lists::split(packed, lists::Syntax { separator, tie, brackets }))?;
    Ok((
        lists.lengths.into_pyarray(py),
        lists.entries.into_pyarray(py),
        lists.tied.into_pyarray(py),
        lists.broken.into_pyarray(py),
        PyBytes::new(py, lists.texts.packed()),
    ))
}

#[pyfunction]
fn distinct_texts<'py>(py: Python<'py>, packed: &[u8]) -> PyResult<(Codes<'py>, Packed<'py>)> {
    let (codes, texts) = run(py, || texts::distinct(packed))?;
    Ok((codes.into_pyarray(py), PyBytes::new(py, texts.packed())))
}

#[derive(FromPyObject)]
struct PyMarks<'py> {
    values: PyReadonlyArray1<'py, u32>,
    starts: Option<PyReadonlyArray1<'py, u32>>,
    labels: PyReadonlyArray1<'py, u32>,
    ranks: Option<PyReadonlyArray1<'py, f64>>,
    place: f64,
}

impl PyMarks<'_> {
    fn view(&self) -> PyResult<Marks<'_>> {
        Ok(Marks {
            values: self.values.as_slice()?,
            starts: self.starts.as_ref().map(PyReadonlyArray1::as_slice).transpose()?,
            labels: self.labels.as_slice()?,
            ranks: self.ranks.as_ref().map(PyReadonlyArray1::as_slice).transpose()?,
            place: self.place,
        })
    }
}

#[pyfunction]
fn clean_ballots<'py>(
    py: Python<'py>,
    columns: Vec<PyMarks<'py>>,
    items: PyReadonlyArray1<'py, u32>,
    n_items: usize,
    stop_at_skips: f64,
    overvotes: &str,
) -> PyResult<(PyRankings, Vector<'py, u8>)> {
    let columns = columns.iter().map(PyMarks::view).collect::<PyResult<Vec<_>>>()?;
    let overvotes = match overvotes {
        "skip" => Overvotes::Skip,
        "stop" => Overvotes::Stop,
        _ => Overvotes::Tie,
    };
    let (items, rules) = (items.as_slice()?, Rules { stop_at_skips, overvotes });
    let (rankings, found) = run(py, || ballots::rankings(&columns, items, n_items, rules))?;
    Ok((PyRankings(rankings), found.into_pyarray(py)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(split_delimited, module)?)?;
    module.add_function(wrap_pyfunction!(split_lists, module)?)?;
    module.add_function(wrap_pyfunction!(distinct_texts, module)?)?;
    module.add_function(wrap_pyfunction!(clean_ballots, module)?)
}
