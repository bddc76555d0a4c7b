//! Bounds the memory of the bundles that are unpacked at once, however many cores there are.

use std::sync::{Condvar, Mutex, PoisonError};

const BUDGET: u64 = 320 << 20;

static IN_USE: Mutex<u64> = Mutex::new(0);
static FREED: Condvar = Condvar::new();

/// A part of the budget, until it is dropped. Its holder must not wait for rayon, whose threads may wait for it.
pub(crate) struct Share(u64);

impl Share {
    /// Waits until there is room. What is larger than the budget runs alone.
    pub fn of(bytes: u64) -> Self {
        let bytes = bytes.min(BUDGET);
        let in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        *FREED.wait_while(in_use, |in_use| *in_use + bytes > BUDGET).unwrap_or_else(PoisonError::into_inner) += bytes;
        Self(bytes)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        *IN_USE.lock().unwrap_or_else(PoisonError::into_inner) -= self.0;
        FREED.notify_all();
    }
}
