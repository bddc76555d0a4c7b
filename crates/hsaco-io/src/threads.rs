//! Starts the pool of threads in the way that the program has chosen, once there is work for it.

use std::sync::{Once, OnceLock};
use std::thread::{self, ThreadId};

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
        let pool = rayon::ThreadPoolBuilder::new().use_current_thread().start_handler(move |_| prepare());
        START.call_once(|| drop(pool.build_global()));
    }
}

/// How many threads share work.
pub fn count() -> usize {
    start();
    rayon::current_num_threads()
}
