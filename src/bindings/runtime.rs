//! Running a kernel for Python: the thread pool, Ctrl-C and errors.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyTimeoutError, PyValueError};
use pyo3::prelude::*;

use crate::runtime::error::{Error, Result};
use crate::runtime::memory;
use crate::runtime::parallel::{self, Pool};

pyo3::import_exception!(rankmix.errors, RankmixError);
pyo3::create_exception!(
    rankmix._core,
    RepeatedItemError,
    PyValueError,
    "Its arguments are the row and the item's code."
);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(message) => RankmixError::new_err(message),
            Error::Repeated { row, item } => RepeatedItemError::new_err((row, item)),
            Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        }
    }
}

/// Locked only while the GIL is held, as it is during a fork, so no child inherits it locked.
static POOL: Mutex<Option<Arc<Pool>>> = Mutex::new(None);

fn pool(_py: Python<'_>, threads: Option<usize>) -> Arc<Pool> {
    let mut slot = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    let current = slot.as_ref().map(|pool| pool.threads());
    let threads = threads.or(current).unwrap_or_else(default_threads);
    if slot.as_ref().is_some_and(|pool| pool.is_inherited()) {
        // Dropping it would signal threads that do not exist here, through locks that they may hold.
        std::mem::forget(slot.take());
    }
    slot.take_if(|pool| pool.threads() != threads);
    slot.get_or_insert_with(|| Arc::new(Pool::new(threads))).clone()
}

const MAX_THREADS: usize = 1024;

fn default_threads() -> usize {
    let variable =
        |name| std::env::var(name).ok()?.trim().parse().ok().filter(|&threads: &usize| threads > 0);
    let asked = variable("RANKMIX_THREADS").or_else(|| variable("RAYON_NUM_THREADS"));
    asked
        .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
        .min(MAX_THREADS)
}

thread_local! {
    /// What a signal handler raised during this thread's kernel.
    static INTERRUPTION: Cell<Option<PyErr>> = const { Cell::new(None) };
    static ADOPTED_BY: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
    /// When `call_within` began, and its seconds.
    static TIME_LIMIT: Cell<Option<(Instant, f64)>> = const { Cell::new(None) };
}

/// Calls `job`. Once `seconds` have passed, a kernel that it runs ends in `TimeoutError`, unless it
/// is done before it first polls.
#[pyfunction]
fn call_within<'py>(seconds: f64, job: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let outer = TIME_LIMIT.replace(Some((Instant::now(), seconds)));
    let outcome = job.call0();
    TIME_LIMIT.set(outer);
    outcome
}

/// Stops the kernels of threads that Python runs side by side, which no signal reaches.
#[pyclass(frozen, module = "rankmix._core")]
#[derive(Default)]
struct Stop(Arc<AtomicBool>);

#[pymethods]
impl Stop {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// From now on, this thread's kernels use no other thread, and end when `set` is called.
    fn adopt_this_thread(&self) {
        ADOPTED_BY.set(Some(self.0.clone()));
    }

    fn set(&self) {
        self.0.store(true, Relaxed);
    }
}

/// `None` unless a `Stop` has adopted this thread.
fn is_stopped() -> Option<bool> {
    ADOPTED_BY.with_borrow(|stop| Some(stop.as_ref()?.load(Relaxed)))
}

fn interrupted() -> bool {
    if TIME_LIMIT.get().is_some_and(|(start, seconds)| start.elapsed().as_secs_f64() > seconds) {
        let earlier = INTERRUPTION.take();
        INTERRUPTION.set(earlier.or_else(|| Some(PyTimeoutError::new_err(()))));
        return true;
    }
    if let Some(is_stopped) = is_stopped() {
        return is_stopped;
    }
    let raised = Python::try_attach(|py| py.check_signals().err()).flatten();
    raised.map(|error| INTERRUPTION.set(Some(error))).is_some()
}

/// Runs a kernel with the GIL released, on our pool, and stops it at Ctrl-C.
///
/// A panic is a bug of ours. It becomes an ordinary exception, since PyO3's own escapes `except Exception`.
pub fn run<T: Send>(py: Python<'_>, kernel: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    let pool = match is_stopped() {
        Some(true) => return Err(Error::Cancelled.into()),
        Some(false) => Arc::new(Pool::new(1)),
        None => pool(py, None),
    };
    let outcome = py
        .detach(|| catch_unwind(AssertUnwindSafe(|| parallel::run_job(pool, interrupted, kernel))));
    if let Some(error) = INTERRUPTION.take() {
        return Err(error);
    }
    let result = outcome.map_err(|panic| {
        let text = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        PyRuntimeError::new_err(format!(
            "a bug in rankmix's core; please report it: {}",
            text.unwrap_or("panic")
        ))
    })?;
    Ok(result?)
}

/// Sets the number of threads, 0 meaning the default.
#[pyfunction]
fn set_threads(py: Python<'_>, threads: usize) {
    pool(py, Some(if threads == 0 { default_threads() } else { threads.min(MAX_THREADS) }));
}

#[pyfunction]
fn get_threads(py: Python<'_>) -> usize {
    pool(py, None).threads()
}

#[pyfunction]
fn ensure_memory(size: f64, what: &str) -> PyResult<()> {
    Ok(memory::ensure(size, what)?)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Stop>()?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("RepeatedItemError", module.py().get_type::<RepeatedItemError>())?;
    module.add_function(wrap_pyfunction!(call_within, module)?)?;
    module.add_function(wrap_pyfunction!(set_threads, module)?)?;
    module.add_function(wrap_pyfunction!(get_threads, module)?)?;
    module.add_function(wrap_pyfunction!(ensure_memory, module)?)
}
