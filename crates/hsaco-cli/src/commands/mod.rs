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
mod disasm;
mod extract;
mod install_links;
mod ls;
mod prune;
mod replace;

// In the order of `hsaco --help`.
commands! {
    ls => Ls,
    extract => Extract,
    disasm => Disasm,
    prune => Prune,
    replace => Replace,
    asm => Asm,
    install_links => InstallLinks,
}
