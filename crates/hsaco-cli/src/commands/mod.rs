//! The native commands. Each is one file, with an `Options` struct that has a `run` method.

use std::ffi::OsString;
use std::hint::black_box;

use crate::terminal::{Outcome, Terminal};

fn parse_alone<T: clap::Args>(words: &[OsString]) -> Option<T> {
    T::from_arg_matches(&T::augment_args(clap::Command::new("hsaco")).try_get_matches_from(words).ok()?).ok()
}

macro_rules! commands {
    ($($module:ident => $variant:ident,)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($variant($module::Options),)*
        }

        impl Command {
            /// Reads a sound command line by the flags of its own command alone. Describing all of them takes a tenth
            /// of the time of a short job.
            pub fn parse_quickly(words: &[OsString]) -> Option<Self> {
                let name = words.get(1)?.to_str()?;
                if name == "asm" && let Some(options) = asm::Options::of_usual(&words[2..]) {
                    return Some(Self::Asm(options));
                }
                match name {
                    $(stringify!($module) if !stringify!($module).contains('_') => parse_alone(&words[1..]).map(Self::$variant),)*
                    _ => None,
                }
            }

            pub fn run(self, terminal: &mut Terminal) -> Outcome {
                // Inlined into one function, each command would start with the code and the stack of all.
                match self {
                    $(Self::$variant(options) => {
                        black_box($module::Options::run as fn(_, &mut _) -> _)(options, terminal)
                    })*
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
