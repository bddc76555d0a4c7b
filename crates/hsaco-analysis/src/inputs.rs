//! What a question is asked about.

use std::fmt;
use std::path::{Path, PathBuf};

use hsaco_container::{Bundle, Origin, Search};
use hsaco_gpu::TargetId;
use hsaco_io::Region;

use super::Error;
use crate::launch::Launch;

/// Files to look into, and which of their code counts.
///
/// A file may be a code object, a bundle, a library, an archive, a package or an image. Its kind is told by content.
pub struct Inputs<'a> {
    pub(crate) files: Files,
    /// Whether origins name real files, beside which others may lie.
    pub(crate) is_on_disk: bool,
    pub(crate) launch: Launch,
    pub(crate) is_decoded: bool,
    pub(crate) gpus: Vec<TargetId>,
    kernels: Option<&'a (dyn Fn(&str) -> bool + Sync)>,
    watcher: Option<Watcher<'a>>,
}

type Watcher<'a> = &'a (dyn Fn(&Origin, u64) + Sync);

#[derive(Clone)]
pub(crate) enum Files {
    Paths(Vec<PathBuf>),
    Open(Origin, Region),
}

impl<'a> Inputs<'a> {
    /// Files, and folders with all that is below them. `-` is standard input.
    pub fn paths(paths: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        Self::of(Files::Paths(paths.into_iter().map(|path| path.as_ref().to_owned()).collect()))
    }

    /// A file in memory. `name` is what results and errors call it.
    pub fn bytes(name: &str, bytes: Vec<u8>) -> Self {
        Self::of(Files::Open(Origin::new(name.as_ref()), bytes.into()))
    }

    fn of(files: Files) -> Self {
        let is_on_disk = matches!(files, Files::Paths(_));
        Self {
            files,
            is_on_disk,
            launch: Launch::default(),
            is_decoded: false,
            gpus: Vec::new(),
            kernels: None,
            watcher: None,
        }
    }

    /// Keeps only the code that runs on one of these GPUs. An empty list keeps all.
    #[must_use]
    pub fn only_gpus(self, gpus: &[TargetId]) -> Self {
        Self { gpus: gpus.to_vec(), ..self }
    }

    /// Keeps only the kernels whose mangled name is `wanted`.
    #[must_use]
    pub fn only_kernels(self, wanted: &'a (dyn Fn(&str) -> bool + Sync)) -> Self {
        Self { kernels: Some(wanted), ..self }
    }

    /// Works out the occupancy of launches that add so many bytes of LDS, or have work-groups of this size.
    #[must_use]
    pub fn launched_with(self, dynamic_lds_bytes: Option<u32>, workgroup_size: Option<u32>) -> Self {
        Self { launch: Launch { dynamic_lds_bytes, workgroup_size: workgroup_size.map(|size| size.max(1)) }, ..self }
    }

    /// Has [`kernels`](crate::kernels) decode each kernel, for the figures that only its instructions tell.
    #[must_use]
    pub fn decoding(self, is_decoded: bool) -> Self {
        Self { is_decoded, ..self }
    }

    /// Tells `watcher` each bundle's file and size when its turn comes, on any thread.
    pub fn watched_by(self, watcher: &'a (dyn Fn(&Origin, u64) + Sync)) -> Self {
        Self { watcher: Some(watcher), ..self }
    }

    /// The same, but a single file is open, so that it can be read twice even if it is a pipe.
    pub(crate) fn opened(&self) -> Result<Self, Error> {
        let files = match self.roots()[..] {
            [path] if matches!(self.files, Files::Paths(_)) && !path.is_dir() => {
                let file = Region::open(path).map_err(|error| Error(format!("{}: {error}", path.display())))?;
                Files::Open(Origin::new(path), file)
            }
            _ => self.files.clone(),
        };
        Ok(Self { files, gpus: self.gpus.clone(), ..*self })
    }

    pub(crate) fn search(&self) -> Search {
        match &self.files {
            Files::Paths(paths) => Search::new(paths),
            Files::Open(origin, file) => Search::within(origin.clone(), file.clone()),
        }
    }

    /// The paths as they were given.
    pub(crate) fn roots(&self) -> Vec<&Path> {
        match &self.files {
            Files::Paths(paths) => paths.iter().map(PathBuf::as_path).collect(),
            Files::Open(origin, _) => vec![&origin.path],
        }
    }

    pub(crate) fn reach(&self, bundle: &Bundle) {
        self.watcher.inspect(|watcher| watcher(&bundle.origin, bundle.data.size()));
    }

    pub(crate) fn wants_target(&self, target: Option<&TargetId>) -> bool {
        self.gpus.is_empty() || target.is_some_and(|target| self.gpus.iter().any(|gpu| target.runs_on(gpu)))
    }

    pub(crate) fn wants_kernel(&self, mangled: &str) -> bool {
        self.kernels.is_none_or(|wanted| wanted(mangled))
    }

    /// `None` if every kernel is wanted.
    pub(crate) fn kernel_filter(&self) -> Option<&(dyn Fn(&str) -> bool + Sync)> {
        self.kernels
    }
}

impl fmt::Debug for Inputs<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Inputs").field("files", &self.roots()).field("gpus", &self.gpus).finish_non_exhaustive()
    }
}

/// The paths, with commas between them.
impl fmt::Display for Inputs<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.roots().iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(", "))
    }
}
