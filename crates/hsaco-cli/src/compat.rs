//! Runs the LLVM-compatible tools, with LLVM's exit codes.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use hsaco_compat::{Console, Failure, TOOLS, Tool};
use hsaco_gpu::Dialect;

type Out = dyn Write + Send;

const RELEASE_VARIABLE: &str = "HSACO_LLVM_VERSION";
/// Scripts compare the output of these tools, so a later release must be asked for.
pub const DEFAULT_DIALECT: Dialect = Dialect::Llvm22;

/// Runs the tool that the program's own name or its first argument asks for, if either does.
pub fn run_if_named(words: &[OsString], out: &mut Out) -> Option<ExitCode> {
    let (program, arguments) = words.split_first()?;
    let program = Path::new(program).file_name()?.to_str()?;
    let program = program.strip_suffix(".exe").unwrap_or(program);
    let (name, release) = match program.rsplit_once('-') {
        Some((name, release)) if release.parse::<u32>().is_ok() => (name, Some(release)),
        _ => (program, None),
    };
    if let Some(tool) = TOOLS.iter().find(|tool| tool.llvm_names.contains(&name)) {
        return Some(run(tool, program, release, arguments, out));
    }
    let (command, arguments) = arguments.split_first()?;
    let tool = TOOLS.iter().find(|tool| command == tool.command)?;
    Some(run(tool, &format!("hsaco {}", tool.command), None, arguments, out))
}

/// The release that ends the program's name decides, and then the variable.
fn dialect(release: Option<&str>) -> Result<Dialect, Failure> {
    let variable = std::env::var_os(RELEASE_VARIABLE).filter(|value| !value.is_empty());
    let (origin, release) = match (release, &variable) {
        (Some(release), _) => ("this program's name", release.into()),
        (None, Some(release)) => (RELEASE_VARIABLE, release.to_string_lossy()),
        (None, None) => return Ok(DEFAULT_DIALECT),
    };
    release.split('.').next().and_then(|major| Dialect::of_release(major.parse().ok()?)).ok_or_else(|| {
        let known = Dialect::ALL.map(|dialect| dialect.release().to_string()).join(" and ");
        Failure::Message(format!("{origin} asks for LLVM {release}, but hsaco stands in for {known}"))
    })
}

fn run(tool: &Tool, program: &str, release: Option<&str>, arguments: &[OsString], out: &mut Out) -> ExitCode {
    let result = dialect(release).and_then(|dialect| {
        let result = (tool.run)(arguments, &mut Console { program, dialect, out, err: &mut io::stderr() });
        out.flush().map_err(Failure::from).and(result)
    });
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
