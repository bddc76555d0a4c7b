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
pub use glibc::{prepare_heap, prepare_thread_heap, return_large_blocks};
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub use other::{leave as prepare_heap, leave as prepare_thread_heap, leave as return_large_blocks};

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod other {
    pub fn leave() {}
}

/// Touching memory for the first time is a tenth of most jobs, unless it comes in huge pages. Many systems give those
/// only where they are asked to.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::ffi::c_int;
    use std::hint::black_box;

    const HUGE_PAGE: usize = 2 << 20;
    /// The start of each heap that has huge pages. They take memory only when they are touched.
    const HUGE_PART: usize = 24 << 20;
    /// What glibc itself goes up to, once a block of that size has been freed.
    const LARGEST_IN_HEAP: c_int = 32 << 20;

    fn set(parameter: c_int, value: c_int) {
        // SAFETY: it only sets a number in the allocator, under the allocator's own lock.
        unsafe { libc::mallopt(parameter, value) };
    }

    /// For the main thread, before all else.
    pub fn prepare_heap() {
        set(libc::M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
        set(libc::M_TOP_PAD, HUGE_PART as c_int);
        set(libc::M_TRIM_THRESHOLD, 2 * LARGEST_IN_HEAP);
        let small_pages = ask_for_huge_pages();
        black_box(Vec::<u8>::with_capacity(small_pages).leak());
    }

    /// A thread that needs little stays in the small pages before its first huge one.
    pub fn prepare_thread_heap() {
        ask_for_huge_pages();
    }

    /// Marks the memory that this thread will be given next. Returns how much comes before its first huge page.
    fn ask_for_huge_pages() -> usize {
        let mut block = black_box(Vec::<u8>::with_capacity(HUGE_PART - HUGE_PAGE));
        let before = block.as_ptr().align_offset(HUGE_PAGE);
        let marked = &mut block.spare_capacity_mut()[before..];
        // SAFETY: the pages are inside the block, and this advice changes none of their bytes.
        unsafe { libc::madvise(marked.as_mut_ptr().cast(), marked.len(), libc::MADV_HUGEPAGE) };
        before
    }

    /// Freed blocks stay with the thread that had them. Where threads take turns with large buffers, that adds up to
    /// gigabytes on many cores. This has such blocks given back at once.
    pub fn return_large_blocks() {
        set(libc::M_MMAP_THRESHOLD, HUGE_PAGE as c_int);
        set(libc::M_TOP_PAD, 0);
        set(libc::M_TRIM_THRESHOLD, HUGE_PAGE as c_int);
    }
}
