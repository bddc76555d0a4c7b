//! Finds the functions that short jobs call, for the linker to put side by side.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hsaco_elf::Elf;
use object::elf::{SHT_SYMTAB, STT_FUNC};

use crate::Result;

const HEADING: &str = "# The functions that short jobs call, without their hashes. `cargo xtask order` writes this.\n";

/// Each job's command line. The earlier ones get the closer places.
const JOBS: [&str; 5] =
    ["ld -shared k.o -o k.co", "asm k.s -o k.co", "ls libsaxpy.so", "readelf --notes k.co", "objdump -d k.co"];

/// The kernel is compiled with each of these.
const COMPILATIONS: [[&str; 2]; 3] = [["gfx942", "-g0"], ["gfx942", "-g"], ["gfx1201", "-g0"]];

/// A name stands for all instances of a generic function, and a job calls few of them. Where they are larger than the
/// first size together they come last, and above the second they stay where they are.
const DILUTING: [u64; 2] = [8 << 10, 64 << 10];

#[derive(clap::Args)]
pub struct Options {
    /// A release build of the program.
    #[arg(long, default_value = "target/release/hsaco")]
    hsaco: PathBuf,
}

pub fn run(options: &Options) -> Result {
    let (root, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")).join(".."), tempfile::tempdir()?);
    let (hsaco, folder) = (options.hsaco.canonicalize()?, folder.path());
    fs::copy(root.join("examples/libsaxpy.so"), folder.join("libsaxpy.so"))?;
    let mut called: [BTreeSet<String>; JOBS.len()] = Default::default();
    for [gpu, debug] in COMPILATIONS {
        compile(&root.join("xtask/src/order.hip"), gpu, debug, folder)?;
        run_in(folder, Command::new(&hsaco).args(["asm", "-c", "k.s", "-o", "k.o"]))?;
        for (job, called) in JOBS.iter().zip(&mut called) {
            called.extend(calls_of(&hsaco, job, folder)?);
        }
    }
    Ok(fs::write(root.join("crates/hsaco-cli/start.order"), order(called, sizes_by_name(&hsaco)?))?)
}

fn order(called: [BTreeSet<String>; JOBS.len()], mut sizes: HashMap<String, Vec<u64>>) -> String {
    let (mut text, mut generic) = (HEADING.to_owned(), BTreeSet::new());
    for (job, called) in JOBS.iter().zip(called) {
        text += &format!("\n# {job}\n");
        for name in called {
            let Some(instances) = sizes.remove(&name) else { continue };
            let size: u64 = instances.iter().sum();
            if instances.len() == 1 || size <= DILUTING[0] {
                text += &(name + "\n");
            } else if size <= DILUTING[1] {
                generic.insert(name + "\n");
            }
        }
    }
    text + "\n# Those with many instances\n" + &String::from_iter(generic)
}

fn compile(source: &Path, gpu: &str, debug: &str, folder: &Path) -> Result {
    let flags = "-x hip -std=c++17 -O2 -nogpulib -nogpuinc -fhip-new-launch-api --offload-device-only -S -o k.s";
    let mut clang = Command::new("clang-22");
    run_in(folder, clang.args(flags.split(' ')).arg(format!("--offload-arch={gpu}")).arg(debug).arg(source))
}

fn calls_of(hsaco: &Path, job: &str, folder: &Path) -> Result<Vec<String>> {
    let flags = "-q --tool=callgrind --demangle=no --compress-strings=no --separate-recs=1 --callgrind-out-file=calls";
    if job.ends_with("-o k.co") {
        let _is_first = fs::remove_file(folder.join("k.co"));
    }
    run_in(folder, Command::new("valgrind").args(flags.split(' ')).arg(hsaco).args(job.split(' ')))?;
    let calls = fs::read_to_string(folder.join("calls"))?;
    Ok(calls.lines().filter_map(|line| line.strip_prefix("fn=")).map(without_hash).collect())
}

fn run_in(folder: &Path, command: &mut Command) -> Result {
    let status = command.current_dir(folder).stdout(Stdio::null()).status();
    match status.map_err(|error| format!("cannot run {command:?}: {error}"))? {
        status if status.success() => Ok(()),
        status => Err(format!("{command:?}: {status}").into()),
    }
}

/// The size of each instance.
fn sizes_by_name(program: &Path) -> Result<HashMap<String, Vec<u64>>> {
    let bytes = fs::read(program)?;
    let (symbols, mut sizes) = (Elf::parse(&bytes)?.symbols(SHT_SYMTAB)?, HashMap::<_, Vec<_>>::new());
    for symbol in symbols.iter().filter(|symbol| symbol.kind() == STT_FUNC && symbol.size > 0) {
        sizes.entry(without_hash(str::from_utf8(symbols.name(&symbol)?)?)).or_default().push(symbol.size);
    }
    Ok(sizes)
}

/// The hash ends a name, and changes with the compiler and with the place of the source.
fn without_hash(name: &str) -> String {
    name.rsplit_once("17h").map_or(name.to_owned(), |(start, _)| format!("{start}17h"))
}
