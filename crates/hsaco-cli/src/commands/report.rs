use std::path::PathBuf;
use std::process::ExitCode;

use hsaco_analysis::Overview;

use super::kernels;
use crate::page;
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
        page::spare_inputs(&self.output, &self.paths)?;
        let overview = self.selection.read([&self.paths], |[inputs]| Overview::of(&inputs));
        let inventory = &overview.inventory;
        inventory.damage.iter().for_each(|damage| terminal.damage(damage));
        let count = inventory.kernels().count();
        if count == 0 {
            return Err(Error::Message(kernels::no_kernels(inventory, &self.paths, &self.selection)));
        }
        let names = self.paths.iter().map(|path| path.file_name().unwrap_or(path.as_os_str()).display());
        let title = self.title.clone().unwrap_or_else(|| joined(names, ", "));
        page::save(&self.output, &counted(count, "kernel"), terminal, |out| overview.write_page(&title, out))?;
        Ok(ExitCode::SUCCESS)
    }
}
