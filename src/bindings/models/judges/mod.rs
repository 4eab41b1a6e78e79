//! Models that rate each voter.

pub mod crowd;
pub mod panel;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    crowd::register(module)?;
    panel::register(module)
}
