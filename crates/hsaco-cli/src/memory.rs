//! Fits the system's allocator to a program that makes many small values on many threads, and ends soon.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

/// glibc keeps freed blocks of up to this size for their thread, and gives them out again without a lock.
const LARGEST_CACHED: usize = 1024;

/// The system's allocator, but a small block grows by moving. In glibc, growing takes the lock of the thread that made
/// the block, and so two threads that have once traded a block keep waiting for each other.
pub struct Allocator;

// SAFETY: every block comes from `System` and goes back to it, with the layout that it was made for.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller vouches for the block, and that the new size makes a layout that is not empty. The copy
        // is of no more than either block holds.
        unsafe {
            if layout.size() > LARGEST_CACHED {
                return System.realloc(block, layout, new_size);
            }
            let moved = System.alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(new_size));
                System.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use glibc::{ask_for_huge_pages, prepare_heap, return_large_blocks};
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub use other::{ask_for_huge_pages, prepare_heap, return_large_blocks};

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod other {
    pub fn prepare_heap() {}
    pub fn ask_for_huge_pages() {}
    pub fn return_large_blocks() {}
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::ffi::c_int;
    use std::hint::black_box;
    use std::mem::MaybeUninit;

    const SMALL_PAGE: usize = 4 << 10;
    const HUGE_PAGE: usize = 2 << 20;
    /// A virtual machine's host may take 10 ms to provide a huge page, which only a long job earns back.
    const SMALL_START: usize = 12 << 20;
    /// What nearly every job touches.
    const SURE_START: usize = 192 << 10;
    /// How far a heap is marked. It takes memory only when it is touched.
    const MARKED: usize = 30 << 20;
    /// What glibc itself goes up to, once a block of that size has been freed.
    const LARGEST_IN_HEAP: usize = 32 << 20;

    /// Blocks below this size come from the heap, and it keeps up to twice that when they are freed.
    fn keep_in_heap(size: usize) {
        // SAFETY: these only set numbers in the allocator, under the allocator's own lock.
        unsafe {
            libc::mallopt(libc::M_MMAP_THRESHOLD, size as c_int);
            libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * size as c_int);
        }
    }

    /// For the main thread, before any job. Pages are cheaper in one call than one by one.
    pub fn prepare_heap() {
        keep_in_heap(LARGEST_IN_HEAP);
        ask_for_huge_pages();
        let mut block = Vec::<u8>::with_capacity(SURE_START);
        advise(black_box(block.spare_capacity_mut()), libc::MADV_POPULATE_WRITE);
    }

    /// For the later memory of this thread. Touching it for the first time is otherwise a tenth of a long job.
    pub fn ask_for_huge_pages() {
        let mut block = Vec::<u8>::new();
        if block.try_reserve_exact(MARKED).is_ok() {
            advise(&mut black_box(block.spare_capacity_mut())[SMALL_START..], libc::MADV_HUGEPAGE);
        }
    }

    /// A system that does not know the advice goes on without it.
    fn advise(room: &mut [MaybeUninit<u8>], advice: c_int) {
        let before = room.as_ptr().align_offset(SMALL_PAGE).min(room.len());
        // SAFETY: both kinds of advice here only choose pages, and change no byte.
        unsafe { libc::madvise(room[before..].as_mut_ptr().cast(), room.len() - before, advice) };
    }

    /// Freed blocks stay with the thread that had them. Where threads take turns with large buffers, that adds up to
    /// gigabytes on many cores. This has such blocks given back at once.
    pub fn return_large_blocks() {
        keep_in_heap(HUGE_PAGE);
    }
}
