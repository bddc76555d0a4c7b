//! Times the program on large inputs. A job is a function in [`JOBS`].

mod beside;
mod comgr;
mod floors;
mod growth;
mod install;
mod measure;
mod rewrite;
mod shapes;
mod source;

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;

use measure::Bench;

use crate::Result;

type Job = fn(&Bench) -> Result;

const JOBS: &[(&str, Job)] = &[
    ("containers", beside::containers),
    ("dumps", beside::dumps),
    ("building", beside::building),
    ("floors", floors::floors),
    ("comgr", comgr::compare),
    ("prune", rewrite::prune),
    ("packages", install::packages),
    ("prune-folder", install::prune),
    ("round-trip", source::round_trip),
    ("many-bundles", growth::many_bundles),
    ("huge-object", growth::huge_object),
    ("long-kernel", shapes::long_kernel),
    ("many-loops", shapes::many_loops),
    ("untyped-kernels", shapes::untyped_kernels),
    ("shared-callees", shapes::shared_callees),
    ("many-sections", shapes::many_sections),
];

#[derive(clap::Args)]
pub struct Options {
    /// The jobs to run; by default all.
    #[arg(value_parser = PossibleValuesParser::new(JOBS.iter().map(|(name, _)| name)))]
    jobs: Vec<String>,
    /// The program to time.
    #[arg(long, default_value = "target/release/hsaco")]
    hsaco: PathBuf,
    /// A folder with shipped libraries, at any depth.
    #[arg(long)]
    corpus: Option<PathBuf>,
    /// An install of ROCm, or another prefix with comgr.
    #[arg(long)]
    rocm: Option<PathBuf>,
    /// How often each command runs. Its median is shown.
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
}

pub fn run(options: &Options) -> Result {
    for (name, job) in
        JOBS.iter().filter(|(name, _)| options.jobs.is_empty() || options.jobs.iter().any(|it| it == name))
    {
        println!("{name:<44}{:>10}{:>10}{:>12}", "time", "CPU", "memory");
        job(&Bench::new(options)?).map_err(|error| format!("{name}: {error}"))?;
    }
    Ok(())
}
