//! Puts a code object back in the place of the one that it was made from.

use std::cmp::Reverse;
use std::fmt;
use std::path::Path;

use hsaco_abi::amdgpu::AmdHeader;
use hsaco_container::{Bundle, Entry, Found, Origin, Payload, Row, Search};
use hsaco_gpu::TargetId;
use hsaco_io::Spool;
use hsaco_io::{Fault, Region};
use hsaco_runtime as runtime;

use super::interface::Interface;
use super::new_errors::new_errors;
use super::plan::Job;
use super::repack::EntryEdit;
use super::{Error, Rewritten, open};

/// An entry of a bundle.
#[derive(Clone, Debug)]
pub struct EntryLocation {
    pub origin: Origin,
    /// The [`Bundle::index`].
    pub bundle: usize,
    pub row: Row,
}

impl fmt::Display for EntryLocation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let target = self.row.target.as_ref().map_or(self.row.id.clone(), TargetId::to_string);
        write!(f, "{target} in bundle {} of {}", self.bundle, self.origin)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ReplaceError {
    /// The new code object would fit each of these places equally well.
    #[error("the code object fits {} places", .0.len())]
    Ambiguous(Vec<EntryLocation>),
    #[error(transparent)]
    Failed(#[from] Error),
}

/// Gives the entries of a bundle that may be chosen: [`Bundle::entries`], or fewer.
pub type Choices<'a> = &'a (dyn Fn(&Bundle) -> Vec<Found<Entry>> + Sync);

/// Replaces the entry of `path` that has the target and the kernels of the code object in `object`. With `force`, it
/// does so even if the host code could not use the new one, or if `lint` finds new errors in it.
pub fn replace(
    path: &Path,
    object: &Path,
    choices: Choices,
    force: bool,
) -> Result<(Rewritten, EntryLocation), ReplaceError> {
    replace_region(open(path)?, open(object)?, choices, force)
}

/// The same with a code object that is already open, or in memory.
pub fn replace_with(
    path: &Path,
    object: (Origin, Region),
    choices: Choices,
    force: bool,
) -> Result<(Rewritten, EntryLocation), ReplaceError> {
    replace_region(open(path)?, object, choices, force)
}

pub(crate) fn replace_region(
    (origin, file): (Origin, Region),
    (object_origin, object): (Origin, Region),
    choices: Choices,
    force: bool,
) -> Result<(Rewritten, EntryLocation), ReplaceError> {
    let object = only_code_object(&object_origin, object)?;
    let new = Interface::of(&object).map_err(|fault| Error::refused(&object_origin, fault))?;
    let candidates = ranked_candidates(&origin, &file, &new, choices)?;
    let best = best_of(&candidates, &new, &origin).map_err(|why| Error::refused(&object_origin, why))?;
    if let Some(why) = best.objection.as_ref().filter(|_| !force) {
        return Err(Error::NeedsForce(format!("{object_origin}: it cannot stand in for {}: {why}", best.place)).into());
    }
    let equals = candidates.iter().take_while(|candidate| candidate.rank() == best.rank());
    if equals.clone().count() > 1 {
        return Err(ReplaceError::Ambiguous(equals.map(|candidate| candidate.place.clone()).collect()));
    }
    if !force
        && let Some(why) = new_errors(&best.data, &object).map_err(|fault| Error::refused(&object_origin, fault))?
    {
        return Err(Error::NeedsForce(format!("{object_origin}: {why}")).into());
    }
    let mut replaced = put(&origin, &file, &best.place, &object, best.new_need.filter(|_| !force))?;
    replaced.other_input = Some((object_origin.path.to_path_buf(), object));
    if let Some(need) = best.new_need {
        replaced.report.warnings.push(format!("{object_origin}: unlike the old object, it is {need}"));
    }
    Ok((replaced, best.place.clone()))
}

/// The entries for the new object's processor, best first.
fn ranked_candidates(
    origin: &Origin,
    file: &Region,
    new: &Interface,
    choices: Choices,
) -> Result<Vec<Candidate>, Error> {
    let found = Search::within(origin.clone(), file.clone()).map_all(|bundle| {
        let mut found = Vec::new();
        for entry in choices(&bundle) {
            let candidate = entry.and_then(|entry| Candidate::of(entry, new).map_err(|fault| bundle.damage(fault)));
            found.extend(candidate.transpose());
        }
        found
    });
    let (candidates, damage): (Vec<_>, Vec<_>) = found.into_iter().partition(Found::is_ok);
    let mut candidates: Vec<_> = candidates.into_iter().flatten().collect();
    candidates.sort_by_key(|candidate| Reverse(candidate.rank()));
    for damage in damage.into_iter().filter_map(Found::err) {
        // Damage matters in the file that changes, and where the right place may be hidden by it.
        if candidates.first().is_none_or(|best| best.place.origin == damage.origin || best.shared == 0) {
            return Err(Error::damaged(damage));
        }
    }
    Ok(candidates)
}

fn best_of<'a>(candidates: &'a [Candidate], new: &Interface, file: &Origin) -> Result<&'a Candidate, String> {
    let target = &new.target;
    match candidates {
        [] => {
            Err(format!("it is for {}, and {file} offers no code object for that to replace", target.processor_name()))
        }
        [best, _, ..] if best.shared == 0 && new.kernel_count() > 0 => {
            Err(format!("none of its kernels is in a code object for {target} in {file}"))
        }
        [best, ..] => Ok(best),
    }
}

fn put(
    origin: &Origin,
    file: &Region,
    place: &EntryLocation,
    object: &Region,
    need: Option<runtime::Feature>,
) -> Result<Rewritten, Error> {
    let job = Job {
        edits: &|bundle, rows| edits_to_replace(place, object, bundle, rows),
        keep: None,
        only: Some(&place.origin),
        compress: false,
        need,
        force: false,
        spool: Spool::default(),
    };
    let replaced = Rewritten::plan(&job, origin, file)?;
    if !replaced.is_changed() {
        let nested = Error::refused(origin, format!("{place} is packed in a way that cannot be rewritten"));
        return Err(replaced.report.obstacle().unwrap_or(nested));
    }
    Ok(replaced)
}

/// Puts `object` at `place`, if that is in this bundle, and keeps every other row.
fn edits_to_replace(place: &EntryLocation, object: &Region, bundle: &Bundle, rows: &[Row]) -> Vec<EntryEdit> {
    let mut edits = vec![EntryEdit::Keep; rows.len()];
    if bundle.origin == place.origin && bundle.index == place.bundle {
        for (row, edit) in rows.iter().zip(&mut edits) {
            if row.id == place.row.id && row.offset == place.row.offset {
                *edit = EntryEdit::Replace(object.clone());
            }
        }
    }
    edits
}

/// Compilers hand out a code object alone or in a bundle, so any container will do.
fn only_code_object(origin: &Origin, file: Region) -> Result<Region, Error> {
    let entries = Search::within(origin.clone(), file).flat_map(|found| match found {
        Ok(bundle) => bundle.checking_hashes().entries(),
        Err(damage) => vec![Err(damage)],
    });
    let mut entries = entries.collect::<Found<Vec<_>>>().map_err(|damage| Error::refused(origin, damage.fault))?;
    entries.retain(|entry| entry.payload == Payload::CodeObject);
    match &entries[..] {
        [entry] => Ok(entry.data.clone()),
        [] => Err(Error::refused(origin, "this is no AMD GPU code object")),
        many => Err(Error::refused(origin, format!("it holds {} code objects, where one is needed", many.len()))),
    }
}

/// How an entry for the same processor compares with the new object.
struct Candidate {
    place: EntryLocation,
    data: Region,
    /// How many of its kernels the new object has, and how many it lacks.
    shared: usize,
    lost: usize,
    /// Whether the new object loads wherever this entry is picked.
    is_compatible: bool,
    has_same_target: bool,
    /// Why the new object cannot stand in for it.
    objection: Option<String>,
    /// What the new object asks of the runtime beyond what this one does.
    new_need: Option<runtime::Feature>,
}

impl Candidate {
    fn of(entry: Entry, new: &Interface) -> Result<Option<Self>, Fault> {
        let Some(listed) = &entry.row.target else { return Ok(None) };
        if entry.payload != Payload::CodeObject || listed.processor_name() != new.target.processor_name() {
            return Ok(None);
        }
        let old = Interface::of(&entry.data)?;
        let is_compatible = [TargetId::xnack, TargetId::sramecc]
            .iter()
            .all(|feature| [None, feature(listed), feature(&old.target)].contains(&feature(&new.target)));
        let mut objection = old.difference_from(new);
        if !is_compatible {
            objection.get_or_insert(format!("it is for {}, and would not load everywhere that one does", new.target));
        }
        let lost = old.kernels_lost_in(new).len();
        let version = new.header.code_object_version().filter(|&new| Some(new) > old.header.code_object_version());
        Ok(Some(Self {
            shared: old.kernel_count() - lost,
            lost,
            is_compatible,
            has_same_target: new.target == old.target,
            objection,
            new_need: version.and_then(runtime::code_object_version),
            data: entry.data,
            place: EntryLocation { origin: entry.origin, bundle: entry.bundle, row: entry.row },
        }))
    }

    /// Shared kernels count most. Else an object that lost a kernel by mistake would be taken for that of another
    /// bundle, whose few kernels it happens to have.
    fn rank(&self) -> impl Ord + use<> {
        (self.shared, Reverse(self.lost), self.is_compatible, self.has_same_target)
    }
}
