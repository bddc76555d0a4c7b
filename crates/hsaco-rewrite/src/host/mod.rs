//! What is around the bundles: the same questions for each kind of host file.

mod elf;
mod pe;
mod wrappers;

use std::ops::Range;

use hsaco_container::{Bundle, HostSection};
use hsaco_io::{Fault, Kind, Region, invalid};

use super::pieces::{Pieces, Splices, are_equal, overlap};
use super::repack::{NewBundle, Run};

/// A format of libraries and programs.
trait Format: Sync {
    /// The changes that make `run` the contents of `section`.
    fn rewrite(
        &self,
        file: &Region,
        section: &HostSection,
        run: Run,
        warnings: &mut Vec<String>,
    ) -> Result<Splices, Fault>;

    /// For each wrapper, the place in the file that is loaded where it points.
    fn wrapper_targets(&self, file: &[u8], section: &HostSection) -> Result<Vec<Option<u64>>, Fault>;

    /// Every other section that has contents, in order.
    fn parts(&self, file: &[u8], section: &HostSection) -> Result<Vec<Part>, Fault>;
}

/// A section, as a loader finds it.
struct Part {
    anchor: Anchor,
    in_file: Range<u64>,
}

/// What leads to a section, and so must still lead to it after a rewrite.
#[derive(PartialEq, Eq)]
enum Anchor {
    Address(u64),
    /// The kinds of the headers that hold its address, if nothing else does.
    Headers(Vec<u64>),
}

/// A new run of bundles, with the addresses at which the old one was loaded and this one will be.
struct MovedRun<'a> {
    run: &'a Run,
    old_start: u64,
    new_start: u64,
}

impl MovedRun<'_> {
    /// The new address of the bundle that started at `old`.
    fn bundle_address(&self, old: u64) -> Option<u64> {
        Some(self.new_start + self.run.move_from(old.checked_sub(self.old_start)?)?.to)
    }

    /// The same, but the start of the section has a new address even if no bundle was there.
    fn address(&self, old: u64) -> Option<u64> {
        match self.run.move_from(old.wrapping_sub(self.old_start)) {
            Some(bundle) => Some(self.new_start + bundle.to),
            None => (old == self.old_start).then_some(self.new_start),
        }
    }
}

/// What a host file was like, and must still be like when it has been rewritten.
pub(super) struct Invariants {
    format: &'static dyn Format,
    /// For each wrapper, the number of its bundle.
    wrapped: Vec<Option<usize>>,
    /// With their bytes, unless those are to change.
    parts: Vec<(Part, Option<Region>)>,
}

/// The file with `new` in the place of the bundles `old`. A file that is only bundles has no invariants.
pub(super) fn rewrite(
    kind: Kind,
    file: &Region,
    old: &[Bundle],
    new: &[NewBundle],
    warnings: &mut Vec<String>,
) -> Result<(Pieces, Option<Invariants>), Fault> {
    let Some(section) = only_section(old)? else { return Ok((Run::pack(old, new, 0).pieces, None)) };
    let format: &dyn Format = if kind == Kind::Pe { &pe::Pe } else { &elf::HostElf };
    let bytes = file.load()?;
    let run = Run::pack(old, new, section.offset).padded_for_runtime(section.size);
    let splices = format.rewrite(file, section, run, warnings)?;
    let mut parts = Vec::new();
    for part in format.parts(&bytes, section)? {
        let Range { start, end } = part.in_file;
        let unchanged_bytes = if splices.touch(start..end) { None } else { Some(file.window(start, end - start)) };
        parts.push((part, unchanged_bytes));
    }
    let wrapped = bundles_at(format.wrapper_targets(&bytes, section)?, old);
    Ok((splices.apply(file)?, Some(Invariants { format, wrapped, parts })))
}

impl Invariants {
    /// Judges a file that was read back, and the bundles that were found in it.
    pub fn check(&self, written: &Region, bundles: &[Bundle]) -> Result<(), Fault> {
        let section = only_section(bundles)?.ok_or_else(|| invalid!("its bundles are in no section"))?;
        let bytes = written.load()?;
        if bundles_at(self.format.wrapper_targets(&bytes, section)?, bundles) != self.wrapped {
            return Err(invalid!("a wrapper does not lead to its bundle"));
        }
        let parts = self.format.parts(&bytes, section)?;
        if parts.len() != self.parts.len() {
            return Err(invalid!("it has {} other sections, and should have {}", parts.len(), self.parts.len()));
        }
        for (new, (old, old_bytes)) in parts.iter().zip(&self.parts) {
            let new_bytes = written.window(new.in_file.start, new.in_file.end - new.in_file.start);
            let is_in_place = new.anchor == old.anchor && new_bytes.size() == old.in_file.end - old.in_file.start;
            if !is_in_place || !old_bytes.as_ref().map_or(Ok(true), |old| are_equal(old, &new_bytes))? {
                return Err(invalid!("the section that was at offset {:#x} has changed", old.in_file.start));
            }
        }
        Ok(())
    }
}

fn only_section(bundles: &[Bundle]) -> Result<Option<&HostSection>, Fault> {
    if bundles.iter().any(|bundle| bundle.section != bundles[0].section) {
        return Err(invalid!("its bundles lie in more than one section"));
    }
    Ok(bundles.first().and_then(|bundle| bundle.section.as_ref()))
}

/// Which of `bundles` starts at each offset.
fn bundles_at(offsets: Vec<Option<u64>>, bundles: &[Bundle]) -> Vec<Option<usize>> {
    offsets.into_iter().map(|offset| bundles.binary_search_by_key(&offset?, |bundle| bundle.offset).ok()).collect()
}

fn is_zero(file: &[u8], range: Range<u64>) -> bool {
    file.get(range.start as usize..range.end as usize).is_some_and(|bytes| bytes.iter().all(|&byte| byte == 0))
}

/// A warning if anything but zeros follows the last part that the headers describe.
fn trailer_warning(file: &[u8], trailer: Range<u64>) -> Option<String> {
    let is_unknown = !trailer.is_empty() && !is_zero(file, trailer);
    is_unknown.then(|| "it ends with data that no header describes: a signature or offsets there no longer hold".into())
}
