//! The sorting models.

pub mod insertion_sort_rank;
pub mod law;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    insertion_sort_rank::register(module)?;
    law::register(module)
}
