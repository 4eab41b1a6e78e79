//! Reads a polars column of strings where it lies, through Arrow's C stream interface.
//!
//! The three structures are those of <https://arrow.apache.org/docs/format/CDataInterface.html>.
//! The `arrow` crates would triple the build time for this one layout.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::{mem, slice};

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::{Vector, run};
use crate::rankings::labels::{self, Codes, StringViews};
use crate::runtime::error::require;

#[repr(C)]
struct Schema {
    format: *const c_char,
    name: *const c_char,
    metadata: *const c_char,
    flags: i64,
    n_children: i64,
    children: *mut *mut Schema,
    dictionary: *mut Schema,
    release: Option<unsafe extern "C" fn(*mut Schema)>,
    private_data: *mut c_void,
}

#[repr(C)]
pub struct Array {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *const *const u8,
    children: *mut *mut Array,
    dictionary: *mut Array,
    release: Option<unsafe extern "C" fn(*mut Array)>,
    private_data: *mut c_void,
}

#[repr(C)]
struct Stream {
    get_schema: Option<unsafe extern "C" fn(*mut Stream, *mut Schema) -> c_int>,
    get_next: Option<unsafe extern "C" fn(*mut Stream, *mut Array) -> c_int>,
    get_last_error: *const c_void,
    release: *const c_void,
    private_data: *mut c_void,
}

macro_rules! release_on_drop {
    ($($type:ty),+) => {$(
        impl Drop for $type {
            fn drop(&mut self) {
                if let Some(release) = self.release {
                    // SAFETY: the producer filled this structure, and it is released only here.
                    unsafe { release(self) }
                }
            }
        }
    )+};
}
release_on_drop!(Schema, Array);

/// Takes every chunk of a stream of string views. The capsule itself releases the stream.
pub fn chunks(capsule: &Bound<'_, PyCapsule>) -> PyResult<Vec<Array>> {
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast::<Stream>().as_ptr();
    let mut chunks = Vec::new();
    // SAFETY: a capsule of that name holds an ArrowArrayStream, whose callbacks fill the structures
    // that they are given. All zeros is a valid, released, Schema or Array.
    unsafe {
        let mut schema: Schema = mem::zeroed();
        let has_schema = (*stream).get_schema.is_some_and(|get| get(stream, &mut schema) == 0);
        require!(
            has_schema && CStr::from_ptr(schema.format) == c"vu",
            "the column does not hold string views"
        );
        loop {
            let mut chunk: Array = mem::zeroed();
            require!(
                (*stream).get_next.is_some_and(|get| get(stream, &mut chunk) == 0),
                "the column cannot be read"
            );
            if chunk.release.is_none() {
                return Ok(chunks);
            }
            chunks.extend((chunk.length > 0).then_some(chunk));
        }
    }
}

/// The buffers of a string view array are its validity, its views, its text, and the text's sizes.
pub fn string_views(chunk: &Array) -> StringViews<'_> {
    let (first, len) = (chunk.offset as usize, chunk.length as usize);
    // SAFETY: `chunks` found the format to be string views, which fixes the number and the lengths
    // of the buffers. They are immutable, and live until `chunk` is dropped. An empty buffer or an
    // unneeded validity may be null, and is not touched.
    unsafe {
        let buffers = slice::from_raw_parts(chunk.buffers, chunk.n_buffers as usize);
        let (text, sizes) =
            (&buffers[2..buffers.len() - 1], buffers[buffers.len() - 1].cast::<i64>());
        let bytes = |start: *const u8, size: usize| {
            if size == 0 { &[][..] } else { slice::from_raw_parts(start, size) }
        };
        let has_nulls = chunk.null_count != 0 && !buffers[0].is_null();
        StringViews {
            views: slice::from_raw_parts(buffers[1].cast::<[u8; 16]>().add(first), len),
            buffers: (0..text.len())
                .map(|i| bytes(text[i], sizes.add(i).read_unaligned() as usize))
                .collect(),
            validity: has_nulls.then(|| (bytes(buffers[0], (first + len).div_ceil(8)), first)),
        }
    }
}

#[pyfunction]
fn encode_strings<'py>(
    py: Python<'py>,
    stream: &Bound<'py, PyCapsule>,
) -> PyResult<(Vector<'py, i64>, Bound<'py, PyAny>)> {
    let chunks = chunks(stream)?;
    let views: Vec<StringViews> = chunks.iter().map(string_views).collect();
    let (firsts, codes) = run(py, || labels::encode(&views))?;
    let codes = match codes {
        Codes::Narrow(codes) => codes.into_pyarray(py).into_any(),
        Codes::Wide(codes) => codes.into_pyarray(py).into_any(),
    };
    Ok((firsts.into_pyarray(py), codes))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(encode_strings, module)?)
}
