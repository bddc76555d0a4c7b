//! From what becomes of each entry to the pieces of the new file, and the check that the written file must pass.

use hsaco_container::compressed::{Compression, Method};
use hsaco_container::{Bundle, Format, Found, Origin, Row, Search};
use hsaco_gpu::TargetId;
use hsaco_io::{Fault, Kind, Region, Spool, invalid};
use hsaco_runtime as runtime;
use hsaco_runtime::Linked;
use rayon::prelude::*;

use super::pieces::{Pieces, are_equal};
use super::repack::{EntryEdit, NewBundle};
use super::{BundleReport, Error, FileReport, Report, host, zip};

/// Every runtime that reads compressed bundles reads this kind.
const MOST_PORTABLE: Compression = Compression { version: 2, method: Method::Zstd };

pub(crate) const IS_SPLIT: &str = "its GPU code is in kpack archives: prune the folder that holds it and them";

/// One job, on any kind of file.
pub(crate) struct Job<'a> {
    /// What becomes of each row of a bundle's table.
    pub edits: &'a (dyn Fn(&Bundle, &[Row]) -> Vec<EntryEdit> + Sync),
    /// The GPUs for which a zip keeps its loose files, if not for all.
    pub keep: Option<&'a [TargetId]>,
    /// The one member of a zip that is to change, if not all are.
    pub only: Option<&'a Origin>,
    pub compress: bool,
    /// What new code asks of the runtime.
    pub need: Option<runtime::Feature>,
    /// Goes ahead where the new file would lose all its code, or might not load.
    pub force: bool,
    pub spool: Spool,
}

/// Judges a file that was read back.
pub(crate) type Check = Box<dyn Fn(&Region) -> Result<(), Fault> + Send + Sync>;

pub(crate) struct Plan {
    pub pieces: Pieces,
    pub check: Check,
}

impl Job<'_> {
    /// `None` if nothing in the file changes.
    pub fn plan(&self, origin: &Origin, file: &Region, report: &mut Report) -> Result<Option<Plan>, Error> {
        let kind = file.kind().map_err(Error::io(&origin.path))?;
        if kind == Kind::Zip {
            return zip::plan(self, origin, file, report);
        }
        let mut search = Search::within(origin.clone(), file.clone());
        let found: Found<Vec<_>> = if kind.is_package() || kind == Kind::Archive {
            // It can be huge, and one bundle is enough to say that it is left.
            search.find(|found| found.as_ref().map_or(true, is_for_amdgpu)).into_iter().collect()
        } else {
            search.collect()
        };
        let found = found.map_err(Error::damaged)?;
        let (bundles, others): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|bundle| obstacle(kind, bundle).is_none());
        if let Some(other) = others.iter().find(|bundle| is_for_amdgpu(bundle))
            && let Some(why) = obstacle(kind, other)
        {
            report.passed_over.push((origin.clone(), why));
        }
        if bundles.is_empty() { Ok(None) } else { self.plan_bundles(kind, file, &bundles, report) }
    }

    fn plan_bundles(
        &self,
        kind: Kind,
        file: &Region,
        old: &[Bundle],
        report: &mut Report,
    ) -> Result<Option<Plan>, Error> {
        let origin = &old[0].origin;
        let compression = self.compress.then(|| own_compression(old).unwrap_or(MOST_PORTABLE));
        let rebuilt: Vec<_> = old.par_iter().with_max_len(1).map(|old| self.rebuild(old, compression)).collect();
        let (mut new, mut bundles): (Vec<_>, Vec<_>) =
            rebuilt.into_iter().collect::<Found<_>>().map_err(Error::damaged)?;
        let mut warnings = Vec::new();
        if !self.force && is_emptied(&bundles) {
            new.clear();
            for bundle in &mut bundles {
                bundle.kept.append(&mut bundle.removed);
            }
            warnings.push("it is left as it is, because none of its code would stay".to_owned());
        }
        let mut plan = None;
        if new.iter().any(Option::is_some) {
            let need = if self.compress { need_of_compression(old, &bundles) } else { self.need };
            if let Some(need) = need.filter(|_| !self.force) {
                check_runtime(origin, file, old, need)?;
            }
            let new = new
                .into_iter()
                .zip(old)
                .map(|(new, old)| new.unwrap_or_else(|| NewBundle::Stored(old.data.clone())))
                .collect();
            plan = Some(
                Plan::of(kind, file, old, new, &mut warnings)
                    .map_err(|fault| Error::unsafe_to_change(origin, fault))?,
            );
        }
        let new_size = plan.as_ref().map_or(file.size(), |plan| plan.pieces.size());
        report.files.push(FileReport { origin: origin.clone(), old_size: file.size(), new_size, bundles });
        report.warnings.extend(warnings.iter().map(|warning| format!("{origin}: {warning}")));
        Ok(plan)
    }

    /// No new bundle if the old one will do.
    fn rebuild(&self, old: &Bundle, compression: Option<Compression>) -> Found<(Option<NewBundle>, BundleReport)> {
        let rows = old.table()?;
        let edits = (self.edits)(old, &rows);
        let is_kept_whole = edits.iter().all(|edit| matches!(edit, EntryEdit::Keep));
        let will_do = is_kept_whole && !old.is_cut() && (compression.is_none() || old.format() != Format::Plain);
        let new = if will_do { None } else { Some(NewBundle::build(old, &edits, compression, &self.spool)?) };
        let mut report = BundleReport::default();
        for (row, edit) in rows.into_iter().zip(&edits).filter(|(row, _)| row.is_for_amdgpu()) {
            match edit {
                EntryEdit::Remove => report.removed.push(row),
                EntryEdit::Keep | EntryEdit::Replace(_) => report.kept.push(row),
            }
        }
        Ok((new, report))
    }
}

fn is_emptied(bundles: &[BundleReport]) -> bool {
    bundles.iter().all(|bundle| bundle.kept.is_empty()) && bundles.iter().any(|bundle| !bundle.removed.is_empty())
}

/// What compressing the plain bundles asks of the runtime.
fn need_of_compression(old: &[Bundle], new: &[BundleReport]) -> Option<runtime::Feature> {
    let mut need = None;
    for (_, new) in old.iter().zip(new).filter(|(old, _)| old.format() == Format::Plain) {
        if new.kept.iter().filter_map(|row| row.target.as_ref()).any(hsaco_gpu::target::is_generic) {
            return Some(runtime::COMPRESSED_GENERIC_CODE);
        }
        need = Some(runtime::COMPRESSED_BUNDLES);
    }
    need
}

/// Refuses what [`Job::plan`] would refuse of compressing a library for `keep`, from its tables alone.
pub(crate) fn check_compression(
    origin: &Origin,
    file: &Region,
    bundles: &[Bundle],
    keep: &[TargetId],
) -> Result<(), Error> {
    let bundles: Vec<_> = bundles.iter().filter(|bundle| bundle.section.is_some()).cloned().collect();
    let mut reports = Vec::new();
    for bundle in &bundles {
        let rows = bundle.table().map_err(Error::damaged)?;
        let kept = runtime::picks(&rows, keep).into_iter().map(|index| rows[index].clone()).collect();
        reports.push(BundleReport { kept, removed: Vec::new() });
    }
    match need_of_compression(&bundles, &reports) {
        Some(need) if reports.iter().any(|report| !report.kept.is_empty()) => {
            check_runtime(origin, file, &bundles, need)
        }
        _ => Ok(()),
    }
}

fn check_runtime(origin: &Origin, file: &Region, bundles: &[Bundle], need: runtime::Feature) -> Result<(), Error> {
    let linked = Linked::of(file, bundles).map_err(Error::io(&origin.path))?;
    match linked.and_then(|linked| linked.lacks(need)) {
        Some(why) => Err(Error::NeedsForce(format!("{origin}: {why}"))),
        None => Ok(()),
    }
}

impl Plan {
    fn of(
        kind: Kind,
        file: &Region,
        old: &[Bundle],
        new: Vec<NewBundle>,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Fault> {
        let (pieces, invariants) = host::rewrite(kind, file, old, &new, warnings)?;
        let origin = old[0].origin.clone();
        Ok(Self {
            pieces,
            check: Box::new(move |written| check_bundles(&origin, kind, written, &new, invariants.as_ref())),
        })
    }

    /// The plan for a file in which nothing changes.
    pub fn copy_of(file: &Region) -> Self {
        let old = file.clone();
        Self { pieces: file.clone().into(), check: Box::new(move |written| check_copy(&old, written)) }
    }
}

fn check_copy(old: &Region, written: &Region) -> Result<(), Fault> {
    if are_equal(old, written)? { Ok(()) } else { Err(invalid!("it is no copy")) }
}

/// Checks that a file that was read back has the `planned` bundles, and that its host still leads to them.
fn check_bundles(
    origin: &Origin,
    kind: Kind,
    written: &Region,
    planned: &[NewBundle],
    invariants: Option<&host::Invariants>,
) -> Result<(), Fault> {
    let found = Search::within(origin.clone(), written.clone()).collect::<Found<Vec<_>>>();
    let mut found = found.map_err(|damage| damage.fault)?;
    found.retain(|bundle| obstacle(kind, bundle).is_none());
    if found.len() != planned.len() {
        return Err(invalid!("it has {} bundles, and should have {}", found.len(), planned.len()));
    }
    if let Some(invariants) = invariants {
        invariants.check(written, &found)?;
    }
    planned.par_iter().zip(&found).try_for_each(|(planned, found)| planned.check(found))
}

/// Why a bundle in a file of some kind cannot be rewritten.
fn obstacle(kind: Kind, bundle: &Bundle) -> Option<&'static str> {
    Some(match (kind, bundle.format()) {
        (Kind::CodeObject, _) => "it is one code object, and not a bundle or a library that holds some",
        (Kind::Aks2, _) => "an AKS2 archive cannot be rewritten: prune the folder that holds it",
        _ if kind.is_package() || bundle.origin.members.iter().any(|name| name.starts_with("data.tar")) => {
            "a package cannot be rewritten: unpack it, and prune the folder"
        }
        (Kind::Archive, _) => "a static archive cannot be rewritten: take its members, or what is linked from it",
        (Kind::Coff, _) => "a COFF object cannot be rewritten: take the DLL or program that is linked from it",
        (_, Format::Kpack) => IS_SPLIT,
        (_, Format::OffloadBinary) => "its GPU code is in offload binaries, which cannot be rewritten",
        (_, Format::Sections) => "an -fgpu-rdc object cannot be rewritten: take what is linked from it",
        (Kind::HostElf | Kind::Pe, _) if bundle.section.is_none() => {
            "it carries its GPU code as plain data, which cannot be rewritten: what refers to that is not known"
        }
        (_, Format::Plain | Format::Compressed(_)) => return None,
        _ => "its GPU code is not in bundles",
    })
}

/// SYCL packs code for other GPUs in the same ways.
fn is_for_amdgpu(bundle: &Bundle) -> bool {
    matches!(bundle.format(), Format::Bare | Format::Kpack)
        || bundle.table().is_ok_and(|rows| rows.iter().any(Row::is_for_amdgpu))
}

/// A file that has compressed bundles shows which kind its runtime reads.
fn own_compression(bundles: &[Bundle]) -> Option<Compression> {
    bundles.iter().find_map(|bundle| match bundle.format() {
        Format::Compressed(compression) if compression.version > 1 => Some(compression),
        _ => None,
    })
}
