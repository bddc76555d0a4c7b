use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use hsaco_compat::{Console, TOOLS, Tool};
use hsaco_io::Output;

use crate::table::counted;
use crate::terminal::{Error, Outcome, Terminal};

/// Write a man page for each command
#[derive(clap::Args)]
pub struct Options {
    /// The folder for the pages, which is made if need be, such as ~/.local/share/man/man1
    #[arg(short, long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    output: PathBuf,
}

impl Options {
    pub fn run(self, terminal: &mut Terminal) -> Outcome {
        let mut program = crate::definition().disable_help_subcommand(true);
        program.build();
        fs::create_dir_all(&self.output).map_err(|error| Error::in_file(&self.output, error))?;
        let commands: Vec<_> = program.get_subcommands().chain([&program]).collect();
        for &command in &commands {
            let man = Man::new(command.clone()).source(concat!("hsaco ", env!("CARGO_PKG_VERSION")));
            let mut page = Vec::new();
            match TOOLS.iter().find(|tool| tool.command == command.get_name()) {
                Some(tool) => render_tool(&man, tool, &mut page)?,
                None => man.render(&mut page)?,
            }
            let path = self.output.join(man.get_filename());
            Output::write(&path, &page).map_err(|error| Error::in_file(&path, error))?;
        }
        writeln!(terminal.out, "wrote {} to {}", counted(commands.len(), "page"), self.output.display())?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The flags of LLVM's tools are not clap's, so such a page holds the tool's own `--help`.
fn render_tool(man: &Man, tool: &Tool, page: &mut Vec<u8>) -> io::Result<()> {
    let (program, mut help) = (&format!("hsaco {}", tool.command), Vec::new());
    let _answered = (tool.run)(
        &["--help".into()],
        &mut Console { program, dialect: crate::compat::DEFAULT_DIALECT, out: &mut help, err: &mut io::sink() },
    );
    man.render_title(page)?;
    man.render_name_section(page)?;
    let mut roff = Roff::new();
    roff.control("SH", ["DESCRIPTION"]).control("nf", []);
    for line in String::from_utf8_lossy(&help).lines() {
        roff.text([roman(line)]);
    }
    roff.control("fi", []).to_writer(page)
}
