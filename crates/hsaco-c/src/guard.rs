//! Keeps the host process safe from a job: no panic leaves it, and no thread or lock outlasts it.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use rayon::{ThreadBuilder, ThreadPoolBuilder};

use crate::outcome::{Outcome, Refusal};

static PREPARED: Once = Once::new();

pub fn catching(job: impl FnOnce(&mut Outcome) -> Result<(), Refusal>) -> *mut Outcome {
    let mut outcome = Outcome::default();
    let ended = panic::catch_unwind(AssertUnwindSafe(|| {
        prepare_safely_for_fork();
        job(&mut outcome)
    }));
    match ended {
        Ok(Ok(())) => {}
        Ok(Err(refusal)) => outcome.error(refusal),
        Err(panic) => {
            outcome = Outcome::default();
            outcome.error(format_args!("this is a fault in hsaco: {}", text_of(&*panic)));
        }
    }
    Box::into_raw(Box::new(outcome.finished()))
}

fn text_of(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("it gave no cause")
}

/// Runs work that uses rayon, on threads that have ended when this returns. The child of a fork would wait for ever on
/// the threads of a lasting pool, and `dlclose` would pull the code from under them.
pub fn on_threads<T: Send>(count: usize, work: impl FnOnce() -> T + Send) -> Result<T, Refusal> {
    let ran = ThreadPoolBuilder::new().num_threads(count).build_scoped(ThreadBuilder::run, |pool| pool.install(work));
    ran.map_err(|error| format!("cannot start threads: {error}").into())
}

/// What is set up on first use is locked meanwhile, and a fork at that moment would leave it locked in the child. So
/// all of it is set up in one place, for which `fork` waits.
fn prepare_safely_for_fork() {
    #[cfg(unix)]
    if !PREPARED.is_completed() {
        // SAFETY: the handler may run at any time, and any number of times.
        unsafe { libc::pthread_atfork(Some(prepare), None, None) };
    }
    prepare();
}

extern "C" fn prepare() {
    PREPARED.call_once(|| {
        // The usual hook prints.
        panic::set_hook(Box::new(|_| {}));
        // The seed of the hash tables, and what rayon's queues share.
        std::hint::black_box(foldhash::fast::RandomState::default());
        drop(on_threads(2, || rayon::join(|| (), || ())));
    });
}
