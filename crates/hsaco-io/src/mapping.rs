//! Mapped files that cannot kill the process.
//!
//! Touching a page that has left a mapped file raises `SIGBUS`. The handler here puts zeros in the place of such a
//! mapping and marks its file, so that the reader runs on, and [`OpenFile::verify`] then fails. Reading instead would
//! copy gigabytes of code that most jobs never look at. Windows lets no one shorten a mapped file.
#![allow(unsafe_code)]

use std::io;
use std::sync::Arc;

use memmap2::{Mmap, MmapOptions};

use crate::input::OpenFile;

#[derive(Debug)]
pub struct Mapping {
    /// First, so that it ends before the pages do.
    #[cfg(unix)]
    _guard: guard::Guard,
    map: Mmap,
    /// Of its first byte in the file.
    offset: u64,
}

impl Mapping {
    /// `None` if there are too many mappings to guard one more.
    pub fn new(file: &Arc<OpenFile>, offset: u64, size: usize) -> io::Result<Option<Self>> {
        // SAFETY: the map is read-only, and stays readable whatever happens to the file. If another process changes
        // the bytes, readers see other data, which they bounds-check as any, and `verify` discards their result.
        let map = unsafe { MmapOptions::new().offset(offset).len(size).map(&file.file) }?;
        #[cfg(unix)]
        let Some(_guard) = guard::Guard::new(&map, file) else { return Ok(None) };
        Ok(Some(Self {
            #[cfg(unix)]
            _guard,
            map,
            offset,
        }))
    }

    /// The `size` bytes at `offset` in the file, which must be among the mapped ones.
    pub fn part(&self, offset: u64, size: usize) -> &[u8] {
        &self.map[(offset - self.offset) as usize..][..size]
    }
}

#[cfg(unix)]
mod guard {
    use std::ptr::null_mut;
    use std::sync::Arc;
    use std::sync::atomic::Ordering::SeqCst;
    use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicUsize};

    use libc::{SIG_DFL, SIGBUS, c_int, c_void, sigaction, siginfo_t};

    use super::OpenFile;

    /// A signal handler may take no lock, so the mappings are listed in a fixed table of atomics.
    static SLOTS: [Slot; MOST_MAPPINGS] = [const { Slot::free() }; MOST_MAPPINGS];
    const MOST_MAPPINGS: usize = 1024;
    /// The handler that ours took the place of, and its flags.
    static PREVIOUS: (AtomicUsize, AtomicI32) = (AtomicUsize::new(SIG_DFL), AtomicI32::new(0));

    /// The pages of one mapping.
    #[derive(Debug)]
    struct Slot {
        /// Null if the slot is free.
        has_lost_pages: AtomicPtr<AtomicBool>,
        start: AtomicUsize,
        /// Set last and cleared first.
        end: AtomicUsize,
    }

    impl Slot {
        const fn free() -> Self {
            Self { has_lost_pages: AtomicPtr::new(null_mut()), start: AtomicUsize::new(0), end: AtomicUsize::new(0) }
        }

        /// The pages, if `address` is in them. `end` is read twice, because the slot may be changing hands.
        fn pages_with(&self, address: usize) -> Option<std::ops::Range<usize>> {
            let end = self.end.load(SeqCst);
            let pages = self.start.load(SeqCst)..end;
            (pages.contains(&address) && self.end.load(SeqCst) == end).then_some(pages)
        }
    }

    #[derive(Debug)]
    pub struct Guard {
        slot: &'static Slot,
        /// The slot points into it.
        _file: Arc<OpenFile>,
    }

    impl Guard {
        pub fn new(map: &[u8], file: &Arc<OpenFile>) -> Option<Self> {
            install_handler();
            let flag = (&raw const file.has_lost_pages).cast_mut();
            let slot =
                SLOTS.iter().find(|it| it.has_lost_pages.compare_exchange(null_mut(), flag, SeqCst, SeqCst).is_ok())?;
            // SAFETY: `sysconf` has no conditions.
            let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
            let bytes = map.as_ptr_range();
            slot.start.store(bytes.start.addr() / page_size * page_size, SeqCst);
            slot.end.store(bytes.end.addr(), SeqCst);
            Some(Self { slot, _file: file.clone() })
        }
    }

    impl Drop for Guard {
        fn drop(&mut self) {
            self.slot.end.store(0, SeqCst);
            self.slot.has_lost_pages.store(null_mut(), SeqCst);
        }
    }

    /// This runs for each mapping, because a host may set a handler of its own at any time, as Python's
    /// `faulthandler` does.
    fn install_handler() {
        let handler = on_bus_error as *const () as usize;
        let previous = set_action(handler, libc::SA_SIGINFO | libc::SA_ONSTACK);
        if previous.sa_sigaction != handler {
            PREVIOUS.1.store(previous.sa_flags, SeqCst);
            PREVIOUS.0.store(previous.sa_sigaction, SeqCst);
        }
    }

    /// Returns the action that was there.
    fn set_action(handler: usize, flags: c_int) -> sigaction {
        // SAFETY: zeros are a valid `sigaction`. Each caller's handler goes with its flags: it is ours, or it came
        // from the system with them.
        unsafe {
            let (mut new, mut old): (sigaction, sigaction) = std::mem::zeroed();
            (new.sa_sigaction, new.sa_flags) = (handler, flags);
            sigaction(SIGBUS, &new, &mut old);
            old
        }
    }

    extern "C" fn on_bus_error(_: c_int, info: *mut siginfo_t, _: *mut c_void) {
        // SAFETY: with `SA_SIGINFO`, the system passes a valid record.
        let (code, address) = unsafe { ((*info).si_code, (*info).si_addr().addr()) };
        let is_fault = code > 0;
        if is_fault && replace_with_zeros(address) {
            return;
        }
        // It is not ours. The instruction faults again when this returns, and then reaches the handler before ours.
        set_action(PREVIOUS.0.swap(SIG_DFL, SeqCst), PREVIOUS.1.load(SeqCst));
        if !is_fault {
            // SAFETY: `raise` may be called in a handler.
            unsafe { libc::raise(SIGBUS) };
        }
    }

    /// False if `address` is in no mapping of ours.
    fn replace_with_zeros(address: usize) -> bool {
        for slot in &SLOTS {
            let Some(pages) = slot.pages_with(address) else { continue };
            let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            // SAFETY: this thread was reading the mapping, so it borrows it, and the guard with its file is alive.
            // The new pages are exactly the old ones, and are unmapped in their place.
            unsafe {
                (*slot.has_lost_pages.load(SeqCst)).store(true, SeqCst);
                let start = std::ptr::without_provenance_mut(pages.start);
                return libc::mmap(start, pages.len(), libc::PROT_READ, flags, -1, 0) != libc::MAP_FAILED;
            }
        }
        false
    }
}
