//! Which release of ROCm a file is for, and what each release's HIP runtime loads.

use std::{fmt, io};

use hsaco_abi::amdgpu::AmdHeader;
use hsaco_container::{Bundle, Format, Payload};
use hsaco_elf::{Elf, versions};
use hsaco_io::Region;
use memchr::memmem;
use object::LittleEndian as LE;
use object::elf::{DT_NEEDED, DT_RPATH, DT_RUNPATH, SHT_GNU_VERNEED};
use object::read::pe::PeFile64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    major: u32,
    minor: u32,
}

/// Something that runtimes load only from some release on.
#[derive(Clone, Copy, Debug)]
pub struct Feature {
    what: &'static str,
    since: Release,
}

const fn feature(what: &'static str, major: u32, minor: u32) -> Feature {
    Feature { what, since: Release { major, minor } }
}

pub const COMPRESSED_BUNDLES: Feature = feature("a compressed bundle", 6, 2);
pub const COMPRESSED_GENERIC_CODE: Feature = feature("a compressed bundle with generic code", 7, 0);
const COMPRESSED_VERSION_3: Feature = feature("a compressed bundle of version 3", 7, 0);
const GENERIC_CODE: Feature = feature("generic code", 6, 4);

/// `None` for the versions that every HIP runtime loads.
pub fn code_object_version(version: u32) -> Option<Feature> {
    match version {
        ..=4 => None,
        5 => Some(feature("a code object of version 5", 5, 2)),
        _ => Some(feature("a code object of version 6", 6, 2)),
    }
}

/// What comes before a release's number in the paths and the compiler versions of AMD's builds.
const RELEASE_MARKS: [&[u8]; 3] = [b"roc-", b"rocm-", b"rocm-rel-"];

/// The oldest runtime that a file may meet, as far as the file shows.
#[derive(Debug, PartialEq, Eq)]
pub struct Linked(Release);

/// What a file shows of its runtime.
#[derive(Default)]
struct Evidence {
    /// From the name of the runtime's library.
    linked: Option<Release>,
    /// Of the tools that built it.
    built_with: Vec<Release>,
    /// Releases before which it would not work as it is.
    floors: Vec<Release>,
}

impl Linked {
    /// `None` if nothing in a library, a program or a file of bundles names a release.
    pub fn of(file: &Region, bundles: &[Bundle]) -> io::Result<Option<Self>> {
        let mut evidence = Evidence::default();
        file.with_bytes(|bytes| match Elf::parse(bytes) {
            Ok(elf) => evidence.add_elf(&elf),
            Err(_) => evidence.add_pe(bytes),
        })?;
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
                DT_NEEDED if text.starts_with(b"libamdhip64") => self.linked = releases_after(b".so.", text).next(),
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
fn dynamic_strings<'a>(elf: &Elf<'a>) -> Option<Vec<(u32, &'a [u8])>> {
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
fn releases_after<'a>(mark: &'a [u8], text: &'a [u8]) -> impl Iterator<Item = Release> + 'a {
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

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, which no runtime before ROCm {} loads", self.what, self.since)
    }
}
