//! Runs the LLVM-compatible tools, with LLVM's exit codes.

use std::ffi::OsString;
use std::io::{self, BufWriter, ErrorKind};
use std::path::Path;
use std::process::ExitCode;

use hsaco_compat::{Console, Failure, TOOLS, Tool};

/// Runs the tool that the program's own name or its first argument asks for, if either does.
pub fn run_if_named(words: &[OsString]) -> Option<ExitCode> {
    let (program, arguments) = words.split_first()?;
    let program = Path::new(program).file_name()?.to_str()?;
    let program = program.strip_suffix(".exe").unwrap_or(program);
    if let Some(tool) = TOOLS.iter().find(|tool| tool.llvm_names.contains(&program)) {
        return Some(run(tool, program, arguments));
    }
    let (command, arguments) = arguments.split_first()?;
    let tool = TOOLS.iter().find(|tool| command == tool.command)?;
    Some(run(tool, &format!("hsaco {}", tool.command), arguments))
}

fn run(tool: &Tool, program: &str, arguments: &[OsString]) -> ExitCode {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout());
    let mut console = Console { program, out: &mut out, err: &mut io::stderr() };
    let result = (tool.run)(arguments, &mut console);
    let result = console.out.flush().map_err(Failure::from).and(result);
    let message = match result {
        Ok(()) | Err(Failure::Answered) => return ExitCode::SUCCESS,
        Err(Failure::Console(error)) if error.kind() == ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
        Err(Failure::Reported) => return ExitCode::FAILURE,
        Err(Failure::Console(error)) => format!("cannot write the output: {error}"),
        Err(Failure::Message(message)) => message,
    };
    eprintln!("{program}: error: {message}");
    ExitCode::FAILURE
}
