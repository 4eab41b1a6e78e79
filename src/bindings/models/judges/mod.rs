//! Models that rate each voter.

pub mod panel;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    panel::register(module)
}
