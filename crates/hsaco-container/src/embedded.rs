//! GPU code that no table points to: plain data in a host file, or what follows a damaged part.
//!
//! A magic number is only a hint here. Programs that read these formats hold the magic too, so a candidate that
//! does not parse is passed over in silence.

use std::io;

use hsaco_elf::Elf;
use hsaco_io::{Kind, Region};
use memchr::memmem;
use object::elf::SHT_NOBITS;

use super::{Bundle, Found, Origin, compressed, offload, plain};

/// How much of a file is mapped at a time.
const WINDOW: u64 = 8 << 20;
const ELF64_MAGIC: &[u8] = b"\x7fELF\x02\x01\x01";

/// Every sound bundle and code object in a host file.
pub(crate) fn bundles(origin: &Origin, file: &Region) -> Vec<Found<Bundle>> {
    let mut found = Vec::new();
    // The host's own header is at 0.
    let mut candidates = Candidates::new(file, 1);
    loop {
        let bundle = match candidates.next() {
            Ok(Some((at, Kind::CodeObject))) => code_object(&file.rest(at)).map(|data| Bundle::bare(origin, at, data)),
            Ok(Some((at, kind))) => sound_bundle(origin, file, at, kind),
            Ok(None) => return found,
            Err(error) => {
                found.push(Err(origin.damage(candidates.from, error)));
                return found;
            }
        };
        if let Some(bundle) = bundle {
            candidates.from = bundle.offset + bundle.data.size();
            found.push(Ok(bundle));
        }
    }
}

/// The first sound bundle from `from` on.
pub(crate) fn next_bundle(origin: &Origin, run: &Region, from: u64) -> io::Result<Option<(u64, Kind)>> {
    let mut candidates = Candidates::new(run, from);
    while let Some((at, kind)) = candidates.next()? {
        if sound_bundle(origin, run, at, kind).is_some() {
            return Ok(Some((at, kind)));
        }
    }
    Ok(None)
}

fn sound_bundle(origin: &Origin, file: &Region, at: u64, kind: Kind) -> Option<Bundle> {
    let bundle = Bundle::read(origin, at, &file.rest(at), kind).ok()?;
    bundle.table().ok()?.iter().any(|row| row.target.is_some()).then_some(bundle)
}

/// The code object that starts `rest`. It ends with its last section or its section table.
fn code_object(rest: &Region) -> Option<Region> {
    let bytes = rest.load().ok()?;
    let elf = Elf::parse(&bytes).ok()?;
    let sections = elf.sections().ok().filter(|sections| !sections.is_empty())?;
    let mut end = elf.header.sections_offset + sections.len() as u64 * u64::from(elf.header.section_entry_size);
    for section in sections.filter(|section| section.kind != SHT_NOBITS) {
        end = end.max(section.offset.saturating_add(section.size));
    }
    rest.slice(0, end, "").ok()
}

/// The places where a magic number stands, in order.
struct Candidates<'a> {
    file: &'a Region,
    /// Places before this are skipped.
    from: u64,
    searched_to: u64,
    /// Those of the last window, last first.
    waiting: Vec<(u64, Kind)>,
}

impl<'a> Candidates<'a> {
    fn new(file: &'a Region, from: u64) -> Self {
        Self { file, from, searched_to: from, waiting: Vec::new() }
    }

    fn next(&mut self) -> io::Result<Option<(u64, Kind)>> {
        loop {
            match self.waiting.pop() {
                Some((at, _)) if at < self.from => {}
                None if self.searched_to.max(self.from) < self.file.size() => self.search_window()?,
                candidate => return Ok(candidate),
            }
        }
    }

    fn search_window(&mut self) -> io::Result<()> {
        let start = self.searched_to.max(self.from);
        // Growing windows keep a search that ends soon cheap.
        let size = (self.searched_to - self.from.min(self.searched_to)).clamp(64 << 10, WINDOW);
        let bytes = self.file.window(start, size + Kind::START_SIZE).load()?;
        for magic in [ELF64_MAGIC, plain::MAGIC, compressed::MAGIC, offload::MAGIC] {
            let places = memmem::find_iter(&bytes, magic).filter(|&at| (at as u64) < size);
            self.waiting.extend(places.map(|at| (start + at as u64, Kind::of(&bytes[at..]))));
        }
        self.waiting.sort_unstable_by_key(|&(at, _)| std::cmp::Reverse(at));
        self.searched_to = start + size;
        Ok(())
    }
}
