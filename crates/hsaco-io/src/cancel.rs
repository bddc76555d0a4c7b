//! Stops long work from another thread.
//!
//! Work that is cancelled unwinds, as from a panic that prints nothing. So no part of it can take the stop for the end
//! of its input, and its unfinished outputs are removed as after any failure.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local! {
    static FLAG: Cell<Option<&'static AtomicBool>> = const { Cell::new(None) };
}

/// What cancelled work unwinds with.
struct Cancelled;

/// Has the work on this thread stop whenever `flag` is set.
pub fn watch(flag: Option<&'static AtomicBool>) {
    FLAG.set(flag);
}

/// What this thread watches, for a thread that it starts.
pub fn watched() -> Option<&'static AtomicBool> {
    FLAG.get()
}

/// A place at which work may stop. Reading a [`Region`](crate::Region) is one.
pub fn point() {
    if watched().is_some_and(|flag| flag.load(Ordering::Relaxed)) && !std::thread::panicking() {
        std::panic::resume_unwind(Box::new(Cancelled));
    }
}
