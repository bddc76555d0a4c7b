//! Keeps what the allocator holds close to what the program uses.

/// glibc keeps freed blocks of up to 32 MiB for the thread that had them. Where threads take turns with large buffers,
/// that adds up to gigabytes on many cores. This has it give such blocks back at once.
pub fn return_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: it only sets a number in the allocator, under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 2 << 20);
    }
}
