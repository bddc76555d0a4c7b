//! Starts the pool of threads in the way that the program has chosen, once there is work for it.

use std::num::NonZero;
use std::sync::{Once, OnceLock};
use std::thread::{self, ThreadId};

/// Its argument is whether it runs on the main thread.
type Prepare = fn(bool);

/// The program's main thread, and what each thread of the pool runs first.
static CHOICE: OnceLock<(ThreadId, Prepare)> = OnceLock::new();

/// Has the calling thread be one of the pool, whose threads all call `prepare` as it starts.
///
/// Beside a full pool it would be one too many. A sleeping core of a virtual machine then often stays asleep for
/// milliseconds, while two threads share another.
pub fn join_the_pool(prepare: Prepare) {
    CHOICE.get_or_init(|| (thread::current().id(), prepare));
}

/// Comes before work is shared. Where it does not, rayon starts a pool of its own.
pub fn start() {
    static START: Once = Once::new();
    if let Some(&(_, prepare)) = CHOICE.get().filter(|(main, _)| *main == thread::current().id()) {
        START.call_once(|| {
            let pool = rayon::ThreadPoolBuilder::new().use_current_thread().start_handler(move |_| prepare(false));
            let _has_one_already = pool.build_global();
            prepare(true);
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

/// Does two things, at once if that is worth it.
pub fn both<A: Send, B: Send>(
    at_once: bool,
    one: impl FnOnce() -> A + Send,
    other: impl FnOnce() -> B + Send,
) -> (A, B) {
    if at_once { rayon::join(one, other) } else { (one(), other()) }
}
