//! Consensus rules, and the tests of how far voters share one.

pub mod groups;
pub mod kemeny;
pub mod rules;
pub mod scores;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    groups::register(module)?;
    kemeny::register(module)?;
    rules::register(module)?;
    scores::register(module)
}
