//! The `hsaco` program. It also answers to the names of LLVM's tools.
//!
//! The library is no API: use the `hsaco` crate.

mod commands;
mod compat;
mod destination;
mod markdown;
mod memory;
mod page;
mod progress;
mod sarif;
mod selection;
mod signals;
mod table;
mod terminal;

use std::ffi::OsString;
use std::io::{self, BufWriter};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use commands::Command;
use hsaco_compat::TOOLS;
use terminal::Terminal;

#[global_allocator]
static ALLOCATOR: memory::Allocator = memory::Allocator;

/// Look inside, disassemble, assemble and link AMD GPU code, without LLVM or ROCm.
#[derive(Parser)]
#[command(name = "hsaco", version, max_term_width = 110)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

/// Every command, as `--help`, the completions and the man pages describe it.
fn definition() -> clap::Command {
    Arguments::command().subcommands(TOOLS.iter().map(|tool| clap::Command::new(tool.command).about(tool.about)))
}

/// Runs a command line, which starts with the program's name.
pub fn run(words: Vec<OsString>) -> ExitCode {
    // First, or it would take pages that are prepared, though many jobs print nothing.
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout());
    memory::prepare_heap();
    hsaco_io::threads::join_the_pool(memory::ask_for_huge_pages);
    signals::remove_staged_files_on_exit();
    // Before clap, which these tools neither use nor should wait for.
    if let Some(code) = compat::run_if_named(&words, &mut out) {
        return code;
    }
    let command = Command::parse_quickly(&words).unwrap_or_else(|| {
        let arguments = Arguments::from_arg_matches(&definition().get_matches_from(words));
        arguments.unwrap_or_else(|error| error.exit()).command
    });
    let mut terminal = Terminal::new(out);
    let outcome = command.run(&mut terminal);
    terminal.finish(outcome)
}
