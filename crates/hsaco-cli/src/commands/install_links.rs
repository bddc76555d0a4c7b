use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use hsaco_compat::{CC, TOOLS};

use crate::table::counted;
use crate::terminal::{Error, Outcome, Terminal};

/// Make links to hsaco under the names of LLVM's tools
#[derive(clap::Args)]
pub struct Options {
    /// The folder for the links, which is made if need be. Put it first on PATH
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// Also make clang and amdclang++, which then only assemble and link
    #[arg(long)]
    clang: bool,
}

impl Options {
    pub fn run(self, terminal: &mut Terminal) -> Outcome {
        let program = env::current_exe()
            .and_then(fs::canonicalize)
            .map_err(|error| Error::Message(format!("cannot find this program's own file: {error}")))?;
        let names =
            TOOLS.iter().filter(|tool| self.clang || tool.command != CC.command).flat_map(|tool| tool.llvm_names);
        let links: Vec<PathBuf> =
            names.map(|name| self.folder.join(format!("{name}{}", env::consts::EXE_SUFFIX))).collect();
        // All or nothing: a folder with some of LLVM's tools and some links would be worse than either.
        if let Some(taken) = links.iter().find(|link| link.symlink_metadata().is_ok() && !is_ours(link, &program)) {
            return Err(Error::in_file(taken, "it exists and is no link to hsaco, so nothing was changed"));
        }
        fs::create_dir_all(&self.folder).map_err(|error| Error::in_file(&self.folder, error))?;
        for link in &links {
            make_link(link, &program).map_err(|error| Error::in_file(link, error))?;
        }
        writeln!(
            terminal.out,
            "made {} to {} in {}",
            counted(links.len(), "link"),
            program.display(),
            self.folder.display()
        )?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Whether it links to this program, or to an `hsaco` that is or was somewhere else.
fn is_ours(link: &Path, program: &Path) -> bool {
    fs::read_link(link).is_ok_and(|target| target == program || target.file_stem().is_some_and(|name| name == "hsaco"))
}

fn make_link(link: &Path, program: &Path) -> io::Result<()> {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_file as symlink;

    match fs::remove_file(link) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => symlink(program, link),
    }
}
