//! Removes the files that have no name yet when a signal ends the program.

/// Costs nothing until such a file is made.
pub fn remove_staged_files_on_exit() {
    #[cfg(unix)]
    hsaco_io::temporary::track_staged(unix::watch);
}

#[cfg(unix)]
mod unix {
    use libc::{SIGHUP, SIGINT, SIGTERM, c_int};
    use signal_hook::iterator::Signals;
    use signal_hook::low_level::emulate_default_handler;

    pub fn watch() {
        // If this fails, the signals end the program as they always do.
        let Ok(mut signals) = Signals::new([SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&it| !is_ignored(it))) else {
            return;
        };
        std::thread::spawn(move || {
            for signal in signals.forever() {
                hsaco_io::temporary::remove_all_and(|| drop(emulate_default_handler(signal)));
            }
        });
    }

    /// As under `nohup`, where a signal must stay without effect.
    #[allow(unsafe_code)]
    fn is_ignored(signal: c_int) -> bool {
        // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills it in.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            action.sa_sigaction == libc::SIG_IGN
        }
    }
}
