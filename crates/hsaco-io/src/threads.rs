//! Starts threads, and the pool of them in the way that the program has chosen, once there is work for it.

use std::io;
use std::num::NonZero;
use std::sync::{Once, OnceLock};
use std::thread::{self, JoinHandle, Scope, ThreadId};

use rayon::prelude::*;

/// The program's main thread, and what each other thread of the pool runs first.
static CHOICE: OnceLock<(ThreadId, fn())> = OnceLock::new();

/// Has the calling thread be one of the pool, whose other threads call `prepare` as they start.
///
/// Beside a full pool it would be one too many. A sleeping core of a virtual machine then often stays asleep for
/// milliseconds, while two threads share another.
pub fn join_the_pool(prepare: fn()) {
    CHOICE.get_or_init(|| (thread::current().id(), prepare));
}

/// Comes before work is shared. Where it does not, rayon starts a pool of its own.
pub fn start() {
    static START: Once = Once::new();
    if let Some(&(_, prepare)) = CHOICE.get().filter(|(main, _)| *main == thread::current().id()) {
        START.call_once(|| {
            let pool = rayon::ThreadPoolBuilder::new().use_current_thread().start_handler(move |_| prepare());
            let _has_one_already = pool.spawn_handler(|worker| spawn(|| worker.run()).map(drop)).build_global();
        });
    }
}

/// How many threads share work.
pub fn count() -> usize {
    start();
    rayon::current_num_threads()
}

/// The same, for work that starts threads of its own. It starts no pool.
pub fn allowed() -> usize {
    let stated = std::env::var("RAYON_NUM_THREADS").ok().and_then(|text| text.parse::<NonZero<usize>>().ok());
    stated.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get)
}

/// Starts a thread that is to work beside this one.
pub fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<JoinHandle<T>> {
    thread::Builder::new().spawn(on_another_core(work)).inspect(|_| let_child_start())
}

/// The same, in a scope.
pub fn spawn_in<'scope>(scope: &'scope Scope<'scope, '_>, work: impl FnOnce() + Send + 'scope) -> io::Result<()> {
    thread::Builder::new().spawn_scoped(scope, on_another_core(work)).map(|_| let_child_start())
}

/// Only where the child may step off this core is that worth the rest of a turn.
fn let_child_start() {
    if cfg!(target_os = "linux") && CHOICE.get().is_some() {
        thread::yield_now();
    }
}

/// Linux may start a thread on its parent's core, and leave both there for 20 ms while another core is idle. So the
/// parent yields, and a thread that finds itself there steps off. In another program, that is not ours to decide.
#[cfg(target_os = "linux")]
fn on_another_core<T>(work: impl FnOnce() -> T) -> impl FnOnce() -> T {
    let parents = CHOICE.get().and_then(|_| current_core());
    move || {
        if let Some(core) = parents.filter(|&core| current_core() == Some(core)) {
            let _has_no_other = step_off(core);
        }
        work()
    }
}

/// The thread stays free to come back.
#[cfg(target_os = "linux")]
fn step_off(core: usize) -> io::Result<()> {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    let allowed = sched_getaffinity(None)?;
    let mut others = allowed;
    others.unset(core % CpuSet::MAX_CPU);
    sched_setaffinity(None, &others)?;
    Ok(sched_setaffinity(None, &allowed)?)
}

/// That of rustix reads the kernel's shared code, which valgrind has taken away.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn current_core() -> Option<usize> {
    // SAFETY: it only asks.
    unsafe { libc::sched_getcpu() }.try_into().ok()
}

#[cfg(not(target_os = "linux"))]
fn on_another_core<W>(work: W) -> W {
    work
}

/// What `work` makes of each item, in their order, on all threads if that is worth it.
pub fn map<I: Send, T: Send>(at_once: bool, items: Vec<I>, work: impl Fn(I) -> T + Send + Sync) -> Vec<T> {
    if at_once && items.len() > 1 && count() > 1 {
        items.into_par_iter().with_max_len(1).map(work).collect()
    } else {
        items.into_iter().map(work).collect()
    }
}

/// Does two things, at once if that is worth it.
pub fn both<A: Send, B: Send>(
    at_once: bool,
    one: impl FnOnce() -> A + Send,
    other: impl FnOnce() -> B + Send,
) -> (A, B) {
    if at_once { rayon::join(one, other) } else { (one(), other()) }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use rustix::thread::sched_getaffinity;

    use super::*;

    #[test]
    fn a_thread_that_has_stepped_off_a_core_may_return_to_it() {
        let allowed = sched_getaffinity(None).unwrap();
        assert_eq!(step_off(current_core().unwrap()).is_ok(), allowed.count() > 1);
        assert_eq!(sched_getaffinity(None).unwrap(), allowed);
    }
}
