//! The models, a folder for each family.

pub mod judges;
pub mod mallows;
pub mod mixture;
mod sorting;
pub mod worth;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    judges::register(module)?;
    mallows::register(module)?;
    mixture::register(module)?;
    sorting::register(module)?;
    worth::register(module)
}
