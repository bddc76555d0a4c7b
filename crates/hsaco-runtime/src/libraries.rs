//! The libraries that Linux's loader would find for a program. Nothing is run.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::{env, fs};

use hsaco_elf::Elf;
use hsaco_io::{Kind, Region};
use object::elf::{DT_NEEDED, DT_RPATH, DT_RUNPATH, ET_EXEC, PT_INTERP};

use crate::Release;
use crate::linked::{HIP_LIBRARY, dynamic_strings, releases_after};

/// The runtime itself, which is judged by its release.
const RUNTIME_LIBRARIES: [&str; 3] = [HIP_LIBRARY, "libhsa-runtime64", "libamd_comgr"];
/// Libraries that read their kernels from a folder beside them.
const KERNEL_FOLDERS: [(&str, &str); 4] = [
    ("librocblas", "rocblas"),
    ("libhipblaslt", "hipblaslt"),
    ("libhipsparselt", "hipsparselt"),
    ("libaotriton", "aotriton.images"),
];
const LOADER_SETTINGS: &str = "/etc/ld.so.conf.d";
const DEFAULT_FOLDERS: [&str; 4] = ["/lib64", "/usr/lib64", "/lib", "/usr/lib"];

/// What a program needs, directly or through its libraries.
#[derive(Debug, Default)]
pub struct Needs {
    /// Libraries, and their folders of kernels.
    pub found: Vec<PathBuf>,
    /// Each library that was not found, after the file that needs it.
    pub missing: Vec<(PathBuf, String)>,
}

/// What the loader reads of one file.
struct Module {
    path: PathBuf,
    machine: u16,
    is_program: bool,
    needed: Vec<String>,
    /// With those of the files that led to it.
    rpath: Vec<PathBuf>,
    runpath: Vec<PathBuf>,
}

/// Nothing if `program` is no ELF program.
pub fn needed_by(program: &Path) -> Needs {
    let mut needs = Needs::default();
    let Some(first) = Module::read(program).filter(|module| module.is_program) else { return needs };
    let (user, system) = (user_folders(), system_folders());
    let (mut waiting, mut seen) = (VecDeque::from([first]), HashSet::new());
    while let Some(module) = waiting.pop_front() {
        let rpath = if module.runpath.is_empty() { &module.rpath[..] } else { &[] };
        let folders = [rpath, &user, &module.runpath, &system].concat();
        for name in &module.needed {
            if RUNTIME_LIBRARIES.iter().any(|library| name.starts_with(library)) || !seen.insert(name.clone()) {
                continue;
            }
            let Some(mut library) = find(name, &folders, module.machine) else {
                needs.missing.push((module.path.clone(), name.clone()));
                continue;
            };
            needs.found.push(library.path.clone());
            needs.found.extend(kernel_folder(name, &library.path));
            library.rpath.extend_from_slice(rpath);
            waiting.push_back(library);
        }
    }
    needs
}

fn find(name: &str, folders: &[PathBuf], machine: u16) -> Option<Module> {
    let paths = if name.contains('/') { vec![name.into()] } else { folders.iter().map(|it| it.join(name)).collect() };
    paths.iter().filter_map(|path| Module::read(path)).find(|library| library.machine == machine)
}

fn kernel_folder(name: &str, library: &Path) -> Option<PathBuf> {
    let (_, folder) = KERNEL_FOLDERS.iter().find(|(start, _)| name.starts_with(start))?;
    Some(library.with_file_name(folder)).filter(|folder| folder.is_dir())
}

impl Module {
    fn read(path: &Path) -> Option<Self> {
        // Reading a pipe would use it up.
        let path = fs::canonicalize(path).ok().filter(|path| path.is_file())?;
        let file = Region::open(&path).ok().filter(|file| file.kind().is_ok_and(|kind| kind == Kind::HostElf))?;
        let bytes = file.load().ok()?;
        let elf = Elf::parse(&bytes).ok()?;
        let has_interpreter = elf.segments().into_iter().flatten().any(|segment| segment.kind == PT_INTERP);
        let (mut needed, mut rpath, mut runpath) = (Vec::new(), Vec::new(), Vec::new());
        let origin = path.parent()?.to_string_lossy();
        for (tag, text) in dynamic_strings(&elf).unwrap_or_default() {
            let text = String::from_utf8_lossy(text).replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin);
            match tag {
                DT_NEEDED => needed.push(text),
                DT_RPATH => rpath.extend(env::split_paths(&text)),
                DT_RUNPATH => runpath.extend(env::split_paths(&text)),
                _ => {}
            }
        }
        let is_program = has_interpreter || elf.header.kind == ET_EXEC;
        Some(Self { machine: elf.header.machine, is_program, needed, rpath, runpath, path })
    }
}

fn user_folders() -> Vec<PathBuf> {
    env::var_os("LD_LIBRARY_PATH").iter().filter(|list| !list.is_empty()).flat_map(env::split_paths).collect()
}

/// Those from which `ldconfig` fills the loader's cache.
fn system_folders() -> Vec<PathBuf> {
    let mut settings: Vec<_> =
        fs::read_dir(LOADER_SETTINGS).into_iter().flatten().flatten().map(|it| it.path()).collect();
    settings.retain(|path| path.extension().is_some_and(|extension| extension == "conf"));
    settings.sort();
    settings.push(Path::new(LOADER_SETTINGS).with_extension(""));
    let mut folders = Vec::new();
    for text in settings.iter().flat_map(fs::read_to_string) {
        folders.extend(text.lines().map(str::trim).filter(|line| line.starts_with('/')).map(PathBuf::from));
    }
    folders.extend(DEFAULT_FOLDERS.map(PathBuf::from));
    folders
}

/// The release of this machine's HIP runtime, by the name of its library.
pub fn installed_release() -> Option<Release> {
    let rocm = env::var_os("ROCM_PATH").map_or("/opt/rocm".into(), PathBuf::from);
    [user_folders(), vec![rocm.join("lib")], system_folders()].concat().iter().find_map(|folder| release_in(folder))
}

fn release_in(folder: &Path) -> Option<Release> {
    let mark = format!("{HIP_LIBRARY}.so.");
    let names = fs::read_dir(folder).ok()?.flatten().map(|file| file.file_name());
    names.filter_map(|name| releases_after(mark.as_bytes(), name.as_encoded_bytes()).next()).max()
}
