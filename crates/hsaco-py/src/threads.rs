//! Parallel work that survives `fork`.
//!
//! The child of a fork, which is how `multiprocessing` starts on Linux, has none of its parent's threads. It would wait
//! for ever on rayon's global pool, so each process makes a pool of its own.

use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// The pool and its process. It is locked only under the GIL, which `os.fork` holds, so no child finds it locked.
static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);

/// Runs work that uses rayon, without the GIL.
pub fn on_all_cores<T: Send>(py: Python, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    let pool = pool().map_err(|error| PyOSError::new_err(format!("cannot start threads: {error}")))?;
    py.detach(|| pool.install(work))
}

fn pool() -> Result<&'static ThreadPool, rayon::ThreadPoolBuildError> {
    let mut known = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    match *known {
        Some((process, pool)) if process == std::process::id() => Ok(pool),
        _ => Ok(known.insert((std::process::id(), Box::leak(ThreadPoolBuilder::new().build()?.into()))).1),
    }
}
