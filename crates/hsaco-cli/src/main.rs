//! Rust's own start-up reads the map of the process, to tell a stack overflow from other faults. With glibc that is a
//! tenth of a short job, so there the program does the rest of that start-up itself.
#![cfg_attr(all(target_os = "linux", target_env = "gnu"), no_main)]

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn main() -> std::process::ExitCode {
    hsaco_cli::run(std::env::args_os().collect())
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
mod glibc {
    use std::ffi::c_int;
    use std::io::{self, Write};
    use std::process::ExitCode;

    /// The exit code of a Rust program that panics.
    const PANICKED: u8 = 101;

    // SAFETY: with `no_main`, nothing else has this name.
    #[unsafe(no_mangle)]
    extern "C" fn main() -> c_int {
        ask_for_huge_pages_of_code();
        occupy_standard_streams();
        // SAFETY: ignoring a signal runs no code. A write to a closed pipe then gives an error.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
        let code = std::panic::catch_unwind(|| hsaco_cli::run(std::env::args_os().collect())).ok();
        let _ = io::stdout().flush();
        (0..=u8::MAX).find(|&number| code == Some(ExitCode::from(number))).unwrap_or(PANICKED).into()
    }

    /// Where its file system can, Linux then caches this program in large pieces, which later runs map sooner. It is too
    /// late for a piece that has been touched, so this comes first.
    fn ask_for_huge_pages_of_code() {
        unsafe extern "C" {
            // The linker puts these at the start of the program, and at the end of what its file holds.
            static __ehdr_start: u8;
            static edata: u8;
        }
        let (start, end) = (&raw const __ehdr_start, &raw const edata);
        // SAFETY: this advice only chooses pages, and changes no byte.
        unsafe { libc::madvise(start.cast_mut().cast(), end.addr() - start.addr(), libc::MADV_HUGEPAGE) };
    }

    /// If one were closed, an output file would get its number, and the messages with it.
    fn occupy_standard_streams() {
        for stream in 0..3 {
            // SAFETY: the first call only asks, and the second has a constant name. It takes the lowest free number.
            let is_open = unsafe {
                libc::fcntl(stream, libc::F_GETFD) != -1 || libc::open(c"/dev/null".as_ptr(), libc::O_RDWR) == stream
            };
            if !is_open {
                std::process::abort();
            }
        }
    }
}
