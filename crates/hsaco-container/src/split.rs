//! Split libraries, whose GPU code has been moved to kpack archives.
//!
//! A search can meet a library and its archives in any order, even in different wheels. So both wait on a [`KpackIndex`]
//! until the search ends. Then each library gets its code, and what no library asked for stands for itself.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use hsaco_gpu::TargetId;
use hsaco_io::{Fault, Loaded, Region, Spool, invalid};

use super::kpack::{self, Blob, Fields};
use super::{Bundle, Found, HostSection, Origin, Row};

/// The section that says where the code is. A PE image cuts names to 8 letters.
const REFERENCE_NAMES: [&str; 2] = [".rocm_kpack_ref", ".kpackrf"];
const WRAPPER_NAMES: [&str; 2] = [".hipFatBinSegment", ".hipFatB"];
/// The sections that [`Library::read`] needs.
pub(crate) const SECTION_NAMES: [[&str; 2]; 2] = [REFERENCE_NAMES, WRAPPER_NAMES];
/// The magic and version of a split bundle's wrapper.
const WRAPPER_START: [u8; 8] = *b"HIPK\x01\0\0\0";
const PLACEHOLDER: &str = "@GFXARCH@";

/// What a split library says of its code.
#[derive(Debug)]
pub(crate) struct Library {
    origin: Origin,
    /// What the archives call it.
    name: String,
    /// Where its archives are, from `folder`. [`PLACEHOLDER`] stands for a target.
    search_paths: Vec<String>,
    /// On disk, or in the package that it is in.
    folder: PathBuf,
    bundles: BTreeSet<usize>,
}

impl Library {
    /// `None` if the file is not split.
    pub fn read(origin: &Origin, file: &Region, sections: &[HostSection]) -> Result<Option<Self>, Fault> {
        let Some(reference) = load_section(file, sections, REFERENCE_NAMES)? else { return Ok(None) };
        let Some(wrappers) = load_section(file, sections, WRAPPER_NAMES)? else { return Ok(None) };
        // Sanitizers pad wrappers, so they have no fixed stride.
        let wrappers = wrappers.as_chunks::<8>().0.windows(3).filter(|words| words[0] == WRAPPER_START);
        let bundles: BTreeSet<_> = wrappers.map(|words| u64::from_le_bytes(words[2]) as u32 as usize).collect();
        if bundles.is_empty() {
            return Ok(None);
        }
        let reference = Fields::parse(&reference, "the reference to its kpack archives")?;
        let name = Fields(&reference).text("kernel_name")?;
        let search_paths = Fields(&reference).array("kpack_search_paths")?.iter().filter_map(kpack::as_text).collect();
        let folder = FileKey::of(origin).path.parent().map(Path::to_owned).unwrap_or_default();
        Ok(Some(Self { origin: origin.clone(), name, search_paths, folder, bundles }))
    }

    fn is_on_disk(&self) -> bool {
        self.origin.members.is_empty()
    }

    /// Where a search path leads for a target.
    fn archive_path(&self, search_path: &str, target: &str) -> PathBuf {
        let mut path = PathBuf::new();
        for part in self.folder.join(search_path.replacen(PLACEHOLDER, target, 1)).components() {
            if part != Component::ParentDir || !path.pop() {
                path.push(part);
            }
        }
        path
    }

    /// The targets for which a file's name fits a search path.
    fn targets_on_disk(&self, before: &str, after: &str) -> BTreeSet<String> {
        let (folder, start) = before.split_at(before.rfind('/').map_or(0, |slash| slash + 1));
        let end = after.split('/').next().unwrap_or_default();
        let names = fs::read_dir(self.folder.join(folder)).into_iter().flatten().flatten().map(|file| file.file_name());
        names.filter_map(|name| Some(name.to_str()?.strip_prefix(start)?.strip_suffix(end)?.to_owned())).collect()
    }
}

/// The contents of the first section that has one of `names`.
fn load_section(file: &Region, sections: &[HostSection], names: [&str; 2]) -> Result<Option<Loaded>, Fault> {
    let Some(section) = sections.iter().find(|section| names.contains(&&*section.name)) else { return Ok(None) };
    Ok(Some(file.slice(section.offset, section.size, format!("section {}", section.name))?.load()?))
}

/// One bundle's code in kpack archives.
#[derive(Clone, Debug)]
pub struct Split {
    /// In the order in which the runtime tries them.
    pub(crate) blobs: Vec<Blob>,
    /// `None` if no library led here.
    library: Option<Arc<Library>>,
    /// The library's archives that are there.
    present: Arc<[PathBuf]>,
}

impl Split {
    /// The archives that hold its code.
    pub fn archives(&self) -> impl Iterator<Item = &Origin> {
        self.blobs.iter().map(|blob| &blob.archive)
    }

    /// Whether a library led here. If not, it stands for an archive on its own.
    pub fn has_library(&self) -> bool {
        self.library.is_some()
    }

    pub(crate) fn start_of(&self, row: &Row) -> Result<Vec<u8>, Fault> {
        self.blobs.iter().find(|blob| blob.row == *row).map_or(Ok(Vec::new()), Blob::start)
    }

    /// For each row of its table, the archive and the bytes there that hold the code, compressed or not.
    pub fn places(&self) -> impl Iterator<Item = (&Origin, Range<u64>)> {
        self.blobs.iter().map(|blob| (&blob.archive, blob.place()))
    }

    /// The archives in which its library looks for a processor's code, and which are not there.
    pub fn missing_archives(&self, processor: &str) -> Vec<PathBuf> {
        let Some(library) = &self.library else { return Vec::new() };
        let paths = library.search_paths.iter().map(|search_path| library.archive_path(search_path, processor));
        paths.filter(|path| !self.present.contains(path)).collect()
    }

    /// Why its table has no rows.
    pub fn absence(&self) -> Fault {
        match &self.present[..] {
            [] => invalid!("its GPU code is in a kpack archive that is missing: {}", list(&self.missing_archives("*"))),
            present => invalid!("some of its GPU code is in none of its kpack archives: {}", list(present)),
        }
    }
}

/// What tells one file from another: its real path, or its name in a package, and that package.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct FileKey {
    is_on_disk: bool,
    path: PathBuf,
    package: Option<Origin>,
}

impl FileKey {
    fn of(origin: &Origin) -> Self {
        match origin.members.split_last() {
            Some((member, outer)) => {
                let package = Some(Origin { path: origin.path.clone(), members: outer.into() });
                Self { is_on_disk: false, path: member.into(), package }
            }
            None => {
                let path = fs::canonicalize(&origin.path).unwrap_or_else(|_| origin.path.to_path_buf());
                Self { is_on_disk: true, path, package: None }
            }
        }
    }
}

struct Archive {
    origin: Origin,
    contents: kpack::Contents,
    /// The libraries in it that have yet to be listed.
    unclaimed: BTreeSet<String>,
}

/// The split libraries and the archives that a search has met.
#[derive(Debug, Default)]
pub(crate) struct KpackIndex {
    pending: Mutex<Pending>,
    spool: Spool,
}

#[derive(Debug, Default)]
struct Pending {
    libraries: Vec<Library>,
    archives: Vec<(Origin, Region)>,
}

impl KpackIndex {
    pub fn add_library(&self, library: Library) {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner).libraries.push(library);
    }

    pub fn add_archive(&self, origin: &Origin, file: Region) -> Result<(), Fault> {
        let file = self.spool.keep_out_of_memory(file)?;
        self.pending.lock().unwrap_or_else(PoisonError::into_inner).archives.push((origin.clone(), file));
        Ok(())
    }

    /// Empties it. The order does not depend on that in which it was filled.
    pub fn take_bundles(&mut self) -> Vec<Found<Bundle>> {
        let Pending { mut libraries, mut archives } =
            std::mem::take(self.pending.get_mut().unwrap_or_else(PoisonError::into_inner));
        libraries.sort_by(|a, b| a.origin.cmp(&b.origin));
        archives.sort_by(|a, b| a.0.cmp(&b.0));
        let mut join = Join::default();
        for (origin, file) in archives {
            let archive = join.add(&origin, || Ok(file));
            archive.unclaimed = archive.contents.keys().cloned().collect();
        }
        for library in libraries {
            join.follow(library);
        }
        join.finish()
    }
}

#[derive(Default)]
struct Join {
    archives: BTreeMap<FileKey, Archive>,
    found: Vec<Found<Bundle>>,
}

impl Join {
    /// Reads an archive's table, once.
    fn add(&mut self, origin: &Origin, open: impl FnOnce() -> Result<Region, Fault>) -> &mut Archive {
        self.archives.entry(FileKey::of(origin)).or_insert_with(|| {
            let contents = open().and_then(|file| kpack::read(origin, &file)).unwrap_or_else(|fault| {
                self.found.push(Err(origin.unreadable(fault)));
                kpack::Contents::new()
            });
            Archive { origin: origin.clone(), contents, unclaimed: BTreeSet::new() }
        })
    }

    fn archive_at(&mut self, library: &Library, path: &Path) -> Option<&mut Archive> {
        if library.is_on_disk() {
            path.is_file().then(|| self.add(&Origin::new(path), || Ok(Region::open(path)?)))
        } else {
            // Packages are installed into one tree, so another may have it. The library's own comes first.
            let own = FileKey { path: path.to_owned(), ..FileKey::of(&library.origin) };
            let first = if self.archives.contains_key(&own) { own } else { FileKey { package: None, ..own } };
            let (key, archive) = self.archives.range_mut(first..).next()?;
            (!key.is_on_disk && key.path == path).then_some(archive)
        }
    }

    /// What may stand for the placeholder in a search path; only `None` if it has none.
    fn targets_for(&self, library: &Library, search_path: &str) -> Vec<Option<String>> {
        let Some((before, after)) = search_path.split_once(PLACEHOLDER) else { return vec![None] };
        let targets = if library.is_on_disk() {
            library.targets_on_disk(before, after)
        } else {
            let bundles = self.archives.values().filter_map(|archive| archive.contents.get(&library.name));
            let blobs = bundles.flat_map(BTreeMap::values).flatten();
            blobs.filter_map(|blob| blob.row.target.as_ref().map(TargetId::to_string)).collect()
        };
        targets
            .into_iter()
            .filter(|target| target.starts_with("gfx") || target.starts_with("amdgcn"))
            .map(Some)
            .collect()
    }

    fn follow(&mut self, library: Library) {
        let mut bundles: BTreeMap<_, _> = library.bundles.iter().map(|&number| (number, Vec::<Blob>::new())).collect();
        let mut present = Vec::new();
        for search_path in &library.search_paths {
            for target in self.targets_for(&library, search_path) {
                let path = library.archive_path(search_path, target.as_deref().unwrap_or_default());
                let Some(archive) = self.archive_at(&library, &path).filter(|_| !present.contains(&path)) else {
                    continue;
                };
                present.push(path);
                archive.unclaimed.remove(&library.name);
                // An archive that is named for one processor is never opened for another.
                let named = target.as_deref().map(hsaco_gpu::target::from_file);
                for (number, blobs) in archive.contents.get(&library.name).into_iter().flatten() {
                    if let Some(bundle) = bundles.get_mut(number) {
                        bundle.extend(blobs.iter().filter(|blob| is_for_processor(blob, named.as_ref())).cloned());
                    }
                }
            }
        }
        // Without any archive, each bundle would only repeat what the first says.
        let count = if present.is_empty() { 1 } else { bundles.len() };
        let (library, present) = (Arc::new(library), Arc::<[PathBuf]>::from(present));
        for (number, blobs) in bundles.into_iter().take(count) {
            let split =
                Split { blobs: in_runtime_order(blobs), library: Some(library.clone()), present: present.clone() };
            self.found.push(Ok(Bundle::in_archives(&library.origin, number, split)));
        }
    }

    fn finish(mut self) -> Vec<Found<Bundle>> {
        for Archive { origin, contents, unclaimed } in self.archives.into_values() {
            for (name, bundles) in contents.into_iter().filter(|(name, _)| unclaimed.contains(name)) {
                let origin = origin.member(&name);
                for (number, blobs) in bundles {
                    let split = Split { blobs: in_runtime_order(blobs), library: None, present: Arc::new([]) };
                    self.found.push(Ok(Bundle::in_archives(&origin, number, split)));
                }
            }
        }
        self.found
    }
}

/// Unlike in a bundle, the target that states the most features comes first.
fn in_runtime_order(mut blobs: Vec<Blob>) -> Vec<Blob> {
    blobs.sort_by_key(|blob| blob.row.target.as_ref().map(unstated_features));
    blobs
}

fn unstated_features(target: &TargetId) -> (bool, bool) {
    (target.sramecc().is_none(), target.xnack().is_none())
}

/// True also if either names no target.
fn is_for_processor(blob: &Blob, wanted: Option<&TargetId>) -> bool {
    match (&blob.row.target, wanted) {
        (Some(held), Some(wanted)) => held.processor_name() == wanted.processor_name(),
        _ => true,
    }
}

fn list(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(", ")
}
