//! Parallel work that stops on Ctrl-C and survives `fork`.
//!
//! The child of a fork, which is how `multiprocessing` starts on Linux, has none of its parent's threads. It would wait
//! for ever on rayon's global pool, so each process makes pools of its own. Python gives signals only to its main
//! thread, so that has a pool to itself, whose work can be cancelled without touching any other.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use hsaco_io::cancel;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

const BETWEEN_LOOKS_FOR_SIGNALS: Duration = Duration::from_millis(20);

/// A pool and its process. It is locked only under the GIL, which `os.fork` holds, so no child finds it locked.
type Slot = Mutex<Option<(u32, &'static Pool)>>;
static FOR_MAIN_THREAD: Slot = Mutex::new(None);
static FOR_OTHER_THREADS: Slot = Mutex::new(None);

struct Pool {
    threads: ThreadPool,
    is_cancelled: &'static AtomicBool,
}

/// Runs work that uses rayon, without the GIL. If a signal's handler raises, the work has stopped when this returns.
pub fn on_all_cores<T: Send>(py: Python, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    if !is_main_thread(py)? {
        let pool = pool(&FOR_OTHER_THREADS)?;
        return py.detach(|| pool.threads.install(work));
    }
    let pool = pool(&FOR_MAIN_THREAD)?;
    py.detach(|| {
        let (sender, ended) = mpsc::channel();
        pool.threads.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(panic::catch_unwind(AssertUnwindSafe(work)))));
            wait(&ended, pool.is_cancelled)?.unwrap_or_else(|panic| panic::resume_unwind(panic))
        })
    })
}

fn wait<T>(ended: &Receiver<T>, is_cancelled: &AtomicBool) -> PyResult<T> {
    loop {
        match ended.recv_timeout(BETWEEN_LOOKS_FOR_SIGNALS) {
            Ok(outcome) => return Ok(outcome),
            Err(error) => assert_eq!(error, RecvTimeoutError::Timeout),
        }
        if let Err(raised) = Python::attach(|py| py.check_signals()) {
            is_cancelled.store(true, Ordering::Relaxed);
            drop(ended.recv());
            is_cancelled.store(false, Ordering::Relaxed);
            return Err(raised);
        }
    }
}

fn is_main_thread(py: Python) -> PyResult<bool> {
    let threading = py.import("threading")?;
    threading.call_method0("main_thread")?.getattr("ident")?.eq(threading.call_method0("get_ident")?)
}

fn pool(slot: &Slot) -> PyResult<&'static Pool> {
    let mut known = slot.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((process, pool)) = *known
        && process == std::process::id()
    {
        return Ok(pool);
    }
    let is_cancelled: &AtomicBool = Box::leak(Box::default());
    let threads = ThreadPoolBuilder::new().start_handler(move |_| cancel::watch(Some(is_cancelled))).build();
    let threads = threads.map_err(|error| PyOSError::new_err(format!("cannot start threads: {error}")))?;
    Ok(known.insert((std::process::id(), Box::leak(Pool { threads, is_cancelled }.into()))).1)
}
