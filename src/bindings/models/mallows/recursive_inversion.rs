//! The recursive inversion model.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::bindings::{PyRankings, Vector, elements, run};
use crate::models::mallows::recursive_inversion::search::Summary;
use crate::models::mallows::recursive_inversion::{self, Tree};

/// The leaves, and for each node in preorder its left child's size and its θ.
type Parts = (Vec<u32>, Vec<u32>, Vec<f64>);

fn tree_of((consensus, left_sizes, thetas): Parts) -> Tree {
    Tree { consensus, left_sizes, thetas }
}

fn parts_of(tree: Tree) -> Parts {
    (tree.consensus, tree.left_sizes, tree.thetas)
}

#[pyfunction]
fn tree_log_prob<'py>(
    py: Python<'py>,
    data: &PyRankings,
    tree: Parts,
) -> PyResult<Vector<'py, f64>> {
    Ok(run(py, || recursive_inversion::log_probs(&data.0, &tree_of(tree)))?.into_pyarray(py))
}

#[pyfunction]
fn tree_sample(py: Python<'_>, tree: Parts, m: usize, k: usize, seed: u64) -> PyResult<PyRankings> {
    run(py, || recursive_inversion::sample(&tree_of(tree), m, k, seed)).map(PyRankings)
}

#[pyfunction]
fn best_tree(py: Python<'_>, data: &PyRankings) -> PyResult<Parts> {
    run(py, || Summary::of(&data.0)?.best_tree()).map(parts_of)
}

/// The tree, and whether the search ended before its budget did.
#[pyfunction]
fn tree_search(
    py: Python<'_>,
    data: &PyRankings,
    start: PyReadonlyArray1<'_, u32>,
    budget: f64,
    seed: u64,
) -> PyResult<(Parts, bool)> {
    let start = elements(&start);
    let (tree, ended) = run(py, || Summary::of(&data.0)?.search(&start, budget, seed))?;
    Ok((parts_of(tree), ended))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(tree_log_prob, module)?)?;
    module.add_function(wrap_pyfunction!(tree_sample, module)?)?;
    module.add_function(wrap_pyfunction!(best_tree, module)?)?;
    module.add_function(wrap_pyfunction!(tree_search, module)?)
}
