//! Bindings for `formats`.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::{PyRankings, Vector, run};
use crate::formats::ballots::{self, Marks, Overvotes, Rules};
use crate::formats::cells::Cells;
use crate::formats::{delimited, file, lists, texts};
use crate::runtime::error::Result;
use crate::runtime::memory;

type Codes<'py> = Vector<'py, u32>;
type Packed<'py> = Bound<'py, PyBytes>;
type Column<'py> = (Codes<'py>, Packed<'py>);

#[pyfunction]
fn head_rows<'py>(
    py: Python<'py>,
    text: &[u8],
    separator: u8,
    rows: usize,
) -> PyResult<(Vec<Vec<String>>, Codes<'py>)> {
    let (rows, widths) = run(py, || delimited::head(text, separator, rows))?;
    Ok((rows, widths.into_pyarray(py)))
}

#[pyfunction]
fn split_delimited<'py>(
    py: Python<'py>,
    text: &[u8],
    separator: u8,
    skip: usize,
) -> PyResult<(Vec<Column<'py>>, Codes<'py>, Codes<'py>)> {
    let grid = run(py, || delimited::split(text, separator, skip, None))?;
    let column = |cells: Cells| {
        let packed = match cells.packed() {
            Some(packed) => PyBytes::new(py, packed),
            None => new_bytes(py, cells.packed_size(), |output| cells.pack(text, output))?,
        };
        Ok((cells.codes.into_pyarray(py), packed))
    };
    let columns = grid.columns.into_iter().map(column).collect::<PyResult<_>>()?;
    Ok((columns, grid.lines.into_pyarray(py), grid.widths.into_pyarray(py)))
}

/// Returns `size` bytes that `fill` writes in place.
fn new_bytes(
    py: Python<'_>,
    size: usize,
    fill: impl FnOnce(&mut [u8]) -> Result<()> + Send,
) -> PyResult<Packed<'_>> {
    if size < 1 << 20 {
        return PyBytes::new_with(py, size, |output| run(py, || fill(output)));
    }
    memory::ensure(size as f64, "reading the file")?;
    // `bytes(size)` is zeroed by the system, so each page is first touched by its own task.
    let bytes: Packed = py.get_type::<PyBytes>().call1((size,))?.cast_into()?;
    // SAFETY: the object holds `size` initialised bytes. It is new, and so far only ours, which is
    // when CPython allows its buffer to be written.
    let output = unsafe {
        std::slice::from_raw_parts_mut(
            pyo3::ffi::PyBytes_AsString(bytes.as_ptr()).cast::<u8>(),
            size,
        )
    };
    memory::prefer_huge_pages(output);
    run(py, || fill(output))?;
    Ok(bytes)
}

#[pyfunction]
fn read_file(py: Python<'_>, path: PathBuf, size: usize) -> PyResult<Packed<'_>> {
    new_bytes(py, size, |output| file::read(&path, output))
}

#[pyfunction]
fn check_text(py: Python<'_>, data: &[u8]) -> PyResult<(bool, bool)> {
    run(py, || file::check(data))
}

#[pyfunction]
fn pick_texts(packed: &[u8], codes: Vec<u32>) -> Vec<String> {
    let picked = texts::pick(packed, &codes);
    picked.into_iter().map(|text| String::from_utf8_lossy(text).into_owned()).collect()
}

#[pyfunction]
fn integer_texts<'py>(py: Python<'py>, packed: &[u8]) -> PyResult<Option<Vector<'py, i64>>> {
    Ok(run(py, || texts::integers(packed))?.map(|integers| integers.into_pyarray(py)))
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
    module.add_function(wrap_pyfunction!(head_rows, module)?)?;
    module.add_function(wrap_pyfunction!(read_file, module)?)?;
    module.add_function(wrap_pyfunction!(check_text, module)?)?;
    module.add_function(wrap_pyfunction!(pick_texts, module)?)?;
    module.add_function(wrap_pyfunction!(integer_texts, module)?)?;
    module.add_function(wrap_pyfunction!(split_lists, module)?)?;
    module.add_function(wrap_pyfunction!(distinct_texts, module)?)?;
    module.add_function(wrap_pyfunction!(clean_ballots, module)?)
}
