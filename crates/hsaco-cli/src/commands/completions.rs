use std::io::Write;
use std::process::ExitCode;

use clap_complete::Shell;

use crate::terminal::{Outcome, Terminal};

/// Print a script that completes hsaco's commands and flags in a shell
#[derive(clap::Args)]
pub struct Options {
    /// The shell that will read the script
    shell: Shell,
}

impl Options {
    pub fn run(self, terminal: &mut Terminal) -> Outcome {
        // Not straight to the output, where a failed write would make the generator panic.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::definition(), "hsaco", &mut script);
        terminal.out.write_all(&script)?;
        Ok(ExitCode::SUCCESS)
    }
}
