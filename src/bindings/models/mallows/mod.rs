//! The Mallows family.

pub mod concentric;
pub mod exact;
pub mod generalized;
pub mod law;
pub mod metric;
pub mod posterior;
pub mod recursive_inversion;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    concentric::register(module)?;
    exact::register(module)?;
    generalized::register(module)?;
    law::register(module)?;
    metric::register(module)?;
    posterior::register(module)?;
    recursive_inversion::register(module)
}
