//! The `hsaco` program. It also answers to the names of LLVM's tools.

mod commands;
mod compat;
mod destination;
mod markdown;
mod progress;
mod selection;
mod table;
mod terminal;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use hsaco_compat::TOOLS;

use commands::Command;
use terminal::Terminal;

/// Look inside, disassemble, assemble and link AMD GPU code, without LLVM or ROCm.
#[derive(Parser)]
#[command(name = "hsaco", version, max_term_width = 110)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    // Before clap, which these tools neither use nor should wait for.
    if let Some(code) = compat::run_if_named(&words) {
        return code;
    }
    let tools = TOOLS.iter().map(|tool| clap::Command::new(tool.command).about(tool.about));
    let matches = Arguments::command().subcommands(tools).get_matches_from(words);
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let mut terminal = Terminal::new();
    let outcome = arguments.command.run(&mut terminal);
    terminal.finish(outcome)
}
