use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use hsaco_analysis::Overview;
use hsaco_io::text::printable;
use hsaco_io::{FileId, Kind, Output, Region};

use super::kernels;
use crate::selection::{Selection, joined};
use crate::table::counted;
use crate::terminal::{Error, Outcome, Terminal};

/// Write one HTML page on code size, occupancy and spills
#[derive(clap::Args)]
pub struct Options {
    /// Code objects, bundles, libraries, packages, images or folders; `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// The page to write; `-` is standard output
    #[arg(short, long, value_name = "OUT.html")]
    output: PathBuf,

    /// The page's heading [default: the names of the inputs]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,

    #[command(flatten)]
    selection: Selection,
}

impl Options {
    pub fn run(self, terminal: &mut Terminal) -> Outcome {
        self.selection.confirm_gpus(&self.paths)?;
        if self.output != Path::new("-") && self.would_replace_input() {
            return Err(Error::in_file(
                &self.output,
                "the page would replace an input, or another file of binary code",
            ));
        }
        let overview = self.selection.read([&self.paths], |[inputs]| Overview::of(&inputs));
        let inventory = &overview.inventory;
        inventory.damage.iter().for_each(|damage| terminal.damage(damage));
        let count = inventory.kernels().count();
        if count == 0 {
            return Err(Error::Message(kernels::no_kernels(inventory, &self.paths, &self.selection)));
        }
        let names = self.paths.iter().map(|path| path.file_name().unwrap_or(path.as_os_str()).display());
        let title = self.title.clone().unwrap_or_else(|| joined(names, ", "));
        if self.output == Path::new("-") {
            overview.write_page(&title, &mut terminal.out)?;
            return Ok(ExitCode::SUCCESS);
        }
        self.write(&overview, &title).map_err(|error| Error::in_file(&self.output, error))?;
        writeln!(terminal.out, "wrote {} to {}", counted(count, "kernel"), printable(&self.output.to_string_lossy()))?;
        Ok(ExitCode::SUCCESS)
    }

    /// An input can also be a file in a folder, or an archive that a library names.
    fn would_replace_input(&self) -> bool {
        let start = || Region::open(&self.output)?.window(0, Kind::START_SIZE).load();
        FileId::is_among(&self.output, &self.paths)
            || self.output.is_file() && start().is_ok_and(|start| Kind::of(&start) != Kind::Unknown)
    }

    fn write(&self, overview: &Overview, title: &str) -> io::Result<()> {
        let mut output = Output::create(&self.output)?;
        let mut out = BufWriter::new(output.file());
        overview.write_page(title, &mut out)?;
        out.into_inner()?;
        output.finish()
    }
}
