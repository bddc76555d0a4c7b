//! Puts a code object back in the place of the one that it was made from.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use ::object::elf::{ET_DYN, ET_REL, SHT_DYNSYM, SHT_SYMTAB, STB_LOCAL, STT_OBJECT};

use super::plan::Edit;
use super::repack::Fate;
use super::stash::Stash;
use super::{Error, Rewritten, open};
use crate::TargetId;
use crate::container::{Bundle, Entry, Fault, Found, Origin, Payload, Region, Row, Search, invalid};
use crate::object::amdgpu::STT_AMDGPU_HSA_KERNEL;
use crate::object::{self, Elf, Header, demangle};

const MOST_NAMES_SHOWN: usize = 3;

/// An entry of a bundle.
#[derive(Clone, Debug)]
pub struct Place {
    pub origin: Origin,
    /// The [`Bundle::index`].
    pub bundle: usize,
    pub row: Row,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let target = self.row.target.as_ref().map_or(self.row.id.clone(), TargetId::to_string);
        write!(f, "{target} in bundle {} of {}", self.bundle, self.origin)
    }
}

/// Replaces the entry of `path` that has the target and the kernels of the code object in `object`.
/// `entries` gives those of a bundle that may be chosen: [`Bundle::entries`], or fewer.
pub fn replace(
    path: &Path,
    object: &Path,
    entries: impl Fn(&Bundle) -> Vec<Found<Entry>> + Sync,
) -> Result<(Rewritten, Place), Error> {
    replace_region(open(path)?, open(object)?, entries)
}

pub(super) fn replace_region(
    (origin, file): (Origin, Region),
    (object_origin, object): (Origin, Region),
    entries: impl Fn(&Bundle) -> Vec<Found<Entry>> + Sync,
) -> Result<(Rewritten, Place), Error> {
    let object = only_code_object(&object_origin, object)?;
    let refuse = |why: String| Error::refused(&object_origin, why);
    let new = Interface::of(&object).map_err(|fault| refuse(fault.to_string()))?;
    let candidates = Search::within(origin.clone(), file.clone()).map_all(|bundle| {
        let compare = |entry: Entry| Candidate::of(entry, &new).map_err(|fault| bundle.damage(fault)).transpose();
        entries(&bundle).into_iter().filter_map(|found| found.map_or_else(|it| Some(Err(it)), compare)).collect()
    });
    let (candidates, damage): (Vec<_>, Vec<_>) = candidates.into_iter().partition(Found::is_ok);
    let mut candidates: Vec<_> = candidates.into_iter().flatten().collect();
    candidates.sort_by_key(|candidate| Reverse(candidate.rank()));
    // Damage matters in the file that changes, and where the right place may be hidden by it.
    let matters = |origin: &Origin| candidates.first().is_none_or(|it| it.place.origin == *origin || it.shared == 0);
    if let Some(damage) = damage.into_iter().filter_map(Found::err).find(|damage| matters(&damage.origin)) {
        return Err(damage.into());
    }
    let Some(best) = candidates.first() else {
        let processor = new.target.processor_name();
        return Err(refuse(format!("it is for {processor}, and {origin} offers no code object for that to replace")));
    };
    let equals: Vec<_> = candidates.iter().take_while(|candidate| candidate.rank() == best.rank()).collect();
    if best.shared == 0 && candidates.len() > 1 && !new.kernels.is_empty() {
        return Err(refuse(format!("none of its kernels is in a code object for {} in {origin}", new.target)));
    }
    if let Some(why) = best.objection(&new) {
        return Err(refuse(why));
    }
    if equals.len() > 1 {
        return Err(Error::Ambiguous(equals.iter().map(|candidate| candidate.place.clone()).collect()));
    }
    let mut replaced = put(&origin, &file, &best.place, &object)?;
    replaced.other_input = Some(object_origin.path.to_path_buf());
    replaced.report.warnings.extend(best.warnings(&new).map(|warning| format!("{object_origin}: {warning}")));
    Ok((replaced, best.place.clone()))
}

fn put(origin: &Origin, file: &Region, place: &Place, object: &Region) -> Result<Rewritten, Error> {
    let fates = |bundle: &Bundle, rows: &[Row]| {
        let is_there = bundle.origin == place.origin && bundle.index == place.bundle;
        let is_place = |row: &Row| is_there && (&row.id, row.offset) == (&place.row.id, place.row.offset);
        rows.iter().map(|row| if is_place(row) { Fate::Become(object.clone()) } else { Fate::Keep }).collect()
    };
    let edit = Edit { fates: &fates, only: Some(&place.origin), compress: false, stash: Stash::default() };
    let replaced = Rewritten::plan(&edit, origin, file)?;
    if !replaced.is_changed() {
        let nested = || Error::refused(origin, format!("{place} is packed in a way that cannot be rewritten"));
        return Err(replaced.report.obstacle().unwrap_or_else(nested));
    }
    Ok(replaced)
}

/// Compilers hand out a code object alone or in a bundle, so any container will do.
fn only_code_object(origin: &Origin, file: Region) -> Result<Region, Error> {
    let refuse = |why: String| Error::refused(origin, why);
    let entries = Search::within(origin.clone(), file).flat_map(|found| match found {
        Ok(bundle) => bundle.entries(),
        Err(damage) => vec![Err(damage)],
    });
    let mut entries = entries.collect::<Found<Vec<_>>>().map_err(|damage| refuse(damage.fault.to_string()))?;
    entries.retain(|entry| entry.payload == Payload::CodeObject);
    match &entries[..] {
        [entry] => Ok(entry.data.clone()),
        [] => Err(refuse("this is no AMD GPU code object".into())),
        many => Err(refuse(format!("it holds {} code objects, where one is needed", many.len()))),
    }
}

/// What the runtime and the host code rely on in a code object.
struct Interface {
    header: Header,
    target: TargetId,
    kernels: BTreeSet<Vec<u8>>,
    variables: BTreeSet<Vec<u8>>,
}

impl Interface {
    fn of(object: &Region) -> Result<Self, Fault> {
        let bytes = object.load()?;
        let read = || -> object::Result<_> {
            let elf = Elf::parse(&bytes)?;
            let (mut kernels, mut variables) = (BTreeSet::new(), BTreeSet::new());
            for symbols in [elf.symbols(SHT_SYMTAB)?, elf.symbols(SHT_DYNSYM)?] {
                // The loader skips local symbols.
                for symbol in symbols.iter().filter(|it| !it.is_undefined() && it.binding() != STB_LOCAL) {
                    let name = symbols.name(&symbol)?;
                    match (symbol.kind(), name.strip_suffix(b".kd")) {
                        (STT_AMDGPU_HSA_KERNEL, _) => kernels.insert(name.to_vec()),
                        (STT_OBJECT, Some(kernel)) => kernels.insert(kernel.to_vec()),
                        // This one only tells translation units apart, and differs from build to build.
                        (STT_OBJECT, None) if !name.starts_with(b"__hip_cuid_") => variables.insert(name.to_vec()),
                        _ => false,
                    };
                }
            }
            Ok(TargetId::of_object(&elf).map(|target| Self { header: elf.header, target, kernels, variables }))
        };
        read().map_err(|error| invalid!("{error}"))?.ok_or_else(|| invalid!("the code object names no known GPU"))
    }
}

/// How an entry for the same processor compares with the new object.
struct Candidate {
    place: Place,
    header: Header,
    /// How many of its kernels the new object has.
    shared: usize,
    lost_kernels: Vec<Vec<u8>>,
    lost_variables: Vec<Vec<u8>>,
    /// Whether the new object loads wherever this entry is picked.
    is_compatible: bool,
    has_same_target: bool,
}

impl Candidate {
    fn of(entry: Entry, new: &Interface) -> Result<Option<Self>, Fault> {
        let has_processor = |target: &&TargetId| target.processor_name() == new.target.processor_name();
        let listed = entry.row.target.as_ref().filter(has_processor);
        let Some(listed) = listed.filter(|_| entry.payload == Payload::CodeObject) else { return Ok(None) };
        let old = Interface::of(&entry.data)?;
        let allows = |feature: fn(&TargetId) -> Option<bool>| {
            [None, feature(listed), feature(&old.target)].contains(&feature(&new.target))
        };
        let lost_kernels: Vec<_> = old.kernels.difference(&new.kernels).cloned().collect();
        Ok(Some(Self {
            header: old.header,
            shared: old.kernels.len() - lost_kernels.len(),
            lost_kernels,
            lost_variables: old.variables.difference(&new.variables).cloned().collect(),
            is_compatible: allows(TargetId::xnack) && allows(TargetId::sramecc),
            has_same_target: new.target == old.target,
            place: Place { origin: entry.origin, bundle: entry.bundle, row: entry.row },
        }))
    }

    /// Shared kernels count most. Else an object that lost a kernel by mistake would be taken for that of another
    /// bundle, whose few kernels it happens to have.
    fn rank(&self) -> impl Ord + use<> {
        (self.shared, Reverse(self.lost_kernels.len()), self.is_compatible, self.has_same_target)
    }

    fn objection(&self, new: &Interface) -> Option<String> {
        let place = &self.place;
        if !self.lost_kernels.is_empty() {
            Some(format!("it lacks {} of {place}", named("kernel", &self.lost_kernels)))
        } else if !self.is_compatible {
            Some(format!("it is for {}, and would not load everywhere that {place} does", new.target))
        } else if (new.header.kind, self.header.kind) == (ET_REL, ET_DYN) {
            Some("it is not linked, so the runtime cannot load it: link it with `hsaco ld -shared`".into())
        } else {
            None
        }
    }

    fn warnings(&self, new: &Interface) -> impl Iterator<Item = String> {
        let variables = (!self.lost_variables.is_empty()).then(|| {
            format!("it lacks {} of the old object, which host code may use", named("variable", &self.lost_variables))
        });
        let versions = self.header.code_object_version().zip(new.header.code_object_version());
        let version = versions.filter(|(old, new)| new > old).map(|(old, new)| {
            format!("it has code object version {new}, where the old one had {old}: an older runtime will not load it")
        });
        variables.into_iter().chain(version)
    }
}

/// `the kernel 'a'`, or `the kernels 'a', 'b', 'c' and 2 more`.
fn named(noun: &str, names: &[Vec<u8>]) -> String {
    let shown: Vec<_> = names.iter().take(MOST_NAMES_SHOWN).map(|name| format!("'{}'", demangle(name))).collect();
    let more =
        if names.len() > shown.len() { format!(" and {} more", names.len() - shown.len()) } else { String::new() };
    format!("the {noun}{} {}{more}", if names.len() == 1 { "" } else { "s" }, shown.join(", "))
}
