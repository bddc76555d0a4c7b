//! The native commands. Each is one file, with an `Options` struct that has a `run` method.

use crate::terminal::{Outcome, Terminal};

macro_rules! commands {
    ($($module:ident => $variant:ident,)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($variant($module::Options),)*
        }

        impl Command {
            pub fn run(self, terminal: &mut Terminal) -> Outcome {
                match self {
                    $(Self::$variant(options) => options.run(terminal),)*
                }
            }
        }
    };
}

mod asm;
mod check;
mod completions;
mod diff;
mod disasm;
mod explain;
mod extract;
mod install_links;
mod kernels;
mod lint;
mod ls;
mod man;
mod prune;
mod replace;
mod report;

// In the order of `hsaco --help`.
commands! {
    ls => Ls,
    extract => Extract,
    kernels => Kernels,
    disasm => Disasm,
    asm => Asm,
    lint => Lint,
    explain => Explain,
    check => Check,
    diff => Diff,
    prune => Prune,
    replace => Replace,
    report => Report,
    install_links => InstallLinks,
    completions => Completions,
    man => Man,
}
