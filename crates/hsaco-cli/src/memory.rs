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

/// glibc keeps freed blocks of up to 32 MiB for the thread that had them. Where threads take turns with large buffers,
/// that adds up to gigabytes on many cores. This has it give such blocks back at once.
pub fn return_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only sets a number in the allocator, under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 2 << 20);
    }
}
