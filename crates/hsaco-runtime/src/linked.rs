//! Which release of ROCm a file is for.

use std::io;

use hsaco_abi::amdgpu::AmdHeader;
use hsaco_container::{Bundle, Format, Payload};
use hsaco_elf::{Elf, versions};
use hsaco_io::Region;
use memchr::memmem;
use object::LittleEndian as LE;
use object::elf::{DT_NEEDED, DT_RPATH, DT_RUNPATH, SHT_GNU_VERNEED};
use object::read::pe::PeFile64;

use crate::release::{COMPRESSED_BUNDLES, COMPRESSED_VERSION_3, Feature, GENERIC_CODE, Release, code_object_version};

pub(crate) const HIP_LIBRARY: &str = "libamdhip64";
/// What comes before a release's number in the paths and the compiler versions of AMD's builds.
const RELEASE_MARKS: [&[u8]; 3] = [b"roc-", b"rocm-", b"rocm-rel-"];

/// The oldest runtime that a file may meet, as far as the file shows.
#[derive(Debug, PartialEq, Eq)]
pub struct Linked(Release);

/// The runtime that a library or a program is linked to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RuntimeLink {
    /// Its minor number is 0 unless the link is to a copy.
    pub release: Release,
    /// Whether it is to one release's library, which comes with the file.
    pub is_own_copy: bool,
    /// The newest release that brought a function which the file calls.
    pub newest_call: Option<Release>,
}

impl RuntimeLink {
    pub fn of(file: &[u8]) -> Option<Self> {
        let Evidence { linked, is_own_copy, floors, .. } = Evidence::in_host(file);
        Some(Self { release: linked?, is_own_copy, newest_call: floors.into_iter().max() })
    }
}

/// What a file shows of its runtime.
#[derive(Default)]
struct Evidence {
    /// From the name of the runtime's library.
    linked: Option<Release>,
    is_own_copy: bool,
    /// Of the tools that built it.
    built_with: Vec<Release>,
    /// Releases before which it would not work as it is.
    floors: Vec<Release>,
}

impl Linked {
    /// `None` if nothing in a library, a program or a file of bundles names a release.
    pub fn of(file: &Region, bundles: &[Bundle]) -> io::Result<Option<Self>> {
        let mut evidence = file.with_bytes(Evidence::in_host)?;
        evidence.add_bundles(bundles)?;
        Ok(evidence.oldest_release().map(Self))
    }

    /// Why the runtime may not load `feature`.
    pub fn lacks(&self, feature: Feature) -> Option<String> {
        let (Self(oldest), Feature { since, .. }) = (self, feature);
        let doubt =
            if oldest.major == since.major { format!(", and nothing in it shows {since}") } else { String::new() };
        (*oldest < since).then(|| format!("it is built for ROCm {}{doubt}; it would hold {feature}", oldest.major))
    }
}

impl Evidence {
    fn in_host(bytes: &[u8]) -> Self {
        let mut evidence = Self::default();
        match Elf::parse(bytes) {
            Ok(elf) => evidence.add_elf(&elf),
            Err(_) => evidence.add_pe(bytes),
        }
        evidence
    }

    /// A library of one major version does not load with another's runtime, so only that one's releases count.
    fn oldest_release(&self) -> Option<Release> {
        let named = self.linked.or(self.built_with.iter().copied().max())?;
        let others = self.built_with.iter().chain(&self.floors).filter(|release| release.major == named.major);
        others.copied().chain([named]).max()
    }

    fn add_elf(&mut self, elf: &Elf) {
        self.add_comment(elf);
        for (tag, text) in dynamic_strings(elf).unwrap_or_default() {
            match tag {
                // A wheel's own copy has a hash in its name, and its whole version.
                DT_NEEDED if text.starts_with(HIP_LIBRARY.as_bytes()) => {
                    self.linked = releases_after(b".so.", text).next();
                    self.is_own_copy = text.iter().filter(|&&byte| byte == b'.').count() > 2;
                }
                DT_RPATH | DT_RUNPATH => self.add_marked_releases(text),
                _ => {}
            }
        }
        let needs = elf.section_of_kind(SHT_GNU_VERNEED).ok().flatten();
        for dependency in needs.iter().flat_map(|section| versions::dependencies(elf, section)).flatten() {
            for version in dependency.versions {
                self.floors.extend(releases_after(b"hip_", version.name));
            }
        }
    }

    fn add_pe(&mut self, bytes: &[u8]) {
        for name in imported_libraries(bytes).unwrap_or_default() {
            match name.to_ascii_lowercase() {
                // The name has had a number since ROCm 6.
                name if name == b"amdhip64.dll" => self.linked = Some(Release { major: 5, minor: 0 }),
                name => self.linked = releases_after(b"amdhip64_", &name).next().or(self.linked),
            }
        }
    }

    /// One compiler made all of a bundle, and as a rule all of a file, so the first code object stands for them.
    fn add_bundles(&mut self, bundles: &[Bundle]) -> io::Result<()> {
        for bundle in bundles {
            if let Format::Compressed(compression) = bundle.format() {
                self.floors.push(COMPRESSED_BUNDLES.since);
                self.floors.extend((compression.version >= 3).then_some(COMPRESSED_VERSION_3.since));
            }
            let rows = bundle.table().unwrap_or_default();
            if rows.iter().filter_map(|row| row.target.as_ref()).any(hsaco_gpu::target::is_generic) {
                self.floors.push(GENERIC_CODE.since);
            }
        }
        let mut entries = bundles.iter().flat_map(Bundle::entries).flatten();
        let Some(first) = entries.find(|entry| entry.payload == Payload::CodeObject) else { return Ok(()) };
        first.data.with_bytes(|bytes| {
            if let Ok(elf) = Elf::parse(bytes) {
                self.add_comment(&elf);
                self.floors.extend(elf.header.code_object_version().and_then(code_object_version).map(|it| it.since));
            }
        })
    }

    fn add_comment(&mut self, elf: &Elf) {
        if let Ok(Some(section)) = elf.section_named(".comment") {
            self.add_marked_releases(elf.section_data(&section).unwrap_or_default());
        }
    }

    fn add_marked_releases(&mut self, text: &[u8]) {
        for mark in RELEASE_MARKS {
            self.built_with.extend(releases_after(mark, text));
        }
    }
}

/// The entries of the dynamic table, each with the string that its value would stand for.
pub(crate) fn dynamic_strings<'a>(elf: &Elf<'a>) -> Option<Vec<(u32, &'a [u8])>> {
    let table = elf.dynamic_table().ok()?;
    let strings = table.strings().ok()??;
    let entries =
        table.entries.iter().filter_map(|entry| Some((entry.tag.try_into().ok()?, strings.get(entry.value)?)));
    Some(entries.collect())
}

fn imported_libraries(image: &[u8]) -> Option<Vec<&[u8]>> {
    let table = PeFile64::parse(image).ok()?.import_table().ok()??;
    let mut descriptors = table.descriptors().ok()?;
    let mut names = Vec::new();
    while let Ok(Some(descriptor)) = descriptors.next() {
        names.extend(table.name(descriptor.name.get(LE)));
    }
    Some(names)
}

/// Each `MAJOR` or `MAJOR.MINOR` that follows `mark` in `text`.
pub(crate) fn releases_after<'a>(mark: &'a [u8], text: &'a [u8]) -> impl Iterator<Item = Release> + 'a {
    memmem::find_iter(text, mark).filter_map(|at| {
        let (major, rest) = leading_number(&text[at + mark.len()..])?;
        let minor = rest.strip_prefix(b".").and_then(leading_number).map_or(0, |(minor, _)| minor);
        Some(Release { major, minor })
    })
}

fn leading_number(text: &[u8]) -> Option<(u32, &[u8])> {
    let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    Some((str::from_utf8(digits).ok()?.parse().ok()?, rest))
}
