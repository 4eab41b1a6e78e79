//! Consensus rules.

pub mod groups;
pub mod kemeny;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    groups::register(module)?;
    kemeny::register(module)
}
