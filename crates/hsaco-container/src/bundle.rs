//! One set of entries that were packed together, whatever the format.

use std::fmt::Display;

use hsaco_elf::{Elf, Header};
use hsaco_gpu::TargetId;
use hsaco_io::{Fault, Kind, Loaded, Region, invalid};

use super::compressed::{self, Compression, Packed};
use super::plain::Table;
use super::{Damage, Found, HostSection, Image, Origin, Search, Split, limits, offload, start_of};

/// How a [`Bundle`] is packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Plain,
    Compressed(Compression),
    OffloadBinary,
    /// A host object from `-fgpu-rdc`, with a section for each entry.
    Sections,
    /// No packing: a code object that is a file, or plain data in a host file.
    Bare,
    /// Moved out of a library into kpack archives.
    Kpack,
}

impl Format {
    /// As in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "bundle",
            Self::Compressed(compression) if compression.method == compressed::Method::Zlib => "zlib-bundle",
            Self::Compressed(_) => "zstd-bundle",
            Self::OffloadBinary => "offload-binary",
            Self::Sections => "sections",
            Self::Bare => "none",
            Self::Kpack => "kpack",
        }
    }
}

/// One line of a bundle's table. These are the file's claims: [`Bundle::entries`] checks them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// Such as `hipv4-amdgcn-amd-amdhsa--gfx942`. Made up in that form for an offload binary; empty if bare.
    pub id: String,
    pub target: Option<TargetId>,
    /// From the start of [`Bundle::unpacked`].
    pub offset: u64,
    pub size: u64,
    /// Only in an offload binary.
    pub image: Option<Image>,
}

impl Row {
    pub(crate) fn with_id(id: &str, offset: u64, size: u64) -> Self {
        Self { id: id.to_owned(), target: hsaco_gpu::target::from_bundle_id(id), offset, size, image: None }
    }

    /// This entry's part of [`Bundle::unpacked`].
    pub fn data_in(&self, unpacked: &Region) -> Result<Region, Fault> {
        let offset = if self.size == 0 { 0 } else { self.offset };
        unpacked.slice(offset, self.size, format_args!("entry '{}'", self.id))
    }

    /// Its target, for a message.
    pub fn target_name(&self) -> String {
        self.target.as_ref().map_or("an unknown GPU".to_owned(), TargetId::to_string)
    }

    /// Says that its code object cannot be read.
    pub fn fault(&self, cause: impl Display) -> Fault {
        invalid!("the code object for {}: {cause}", self.target_name())
    }

    /// Whether the ID promises code for an AMD GPU.
    pub fn is_for_amdgpu(&self) -> bool {
        let processor = self.target.as_ref().map_or("", TargetId::processor_name);
        processor.starts_with("gfx")
            || processor.starts_with("amdgcn")
            || self.id.contains("-amdgcn-")
            || self.id.contains("-spirv")
    }
}

/// What an [`Entry`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Payload {
    CodeObject,
    Bitcode,
    SpirV,
}

impl Payload {
    /// As in JSON.
    pub const fn name(self) -> &'static str {
        match self {
            Self::CodeObject => "code-object",
            Self::Bitcode => "bitcode",
            Self::SpirV => "spirv",
        }
    }
}

/// A piece of GPU code.
#[derive(Clone, Debug)]
pub struct Entry {
    pub origin: Origin,
    /// The [`Bundle::index`] of its bundle.
    pub bundle: usize,
    pub format: Format,
    /// Its line of the table. Where that names no target, the target is the code object's own.
    pub row: Row,
    /// Where it starts in the file that `origin` names, unless it is compressed there.
    pub file_offset: Option<u64>,
    pub payload: Payload,
    pub data: Region,
}

impl Entry {
    pub fn damage(&self, fault: impl Into<Fault>) -> Damage {
        Damage { origin: self.origin.clone(), offset: self.file_offset, fault: fault.into() }
    }

    /// Such as `libfoo.so, bundle 3: gfx942`.
    pub fn title(&self) -> String {
        let place = if self.format == Format::Bare { String::new() } else { format!(", bundle {}", self.bundle) };
        format!("{}{place}: {}", self.origin, self.row.target_name())
    }

    /// What `work` makes of its bytes. An error gets the entry's place and target.
    pub fn read<T, E: Display>(&self, work: impl FnOnce(&[u8]) -> Result<T, E>) -> Found<T> {
        self.checked(work(&self.load()?))
    }

    /// Whoever reads these bytes calls [`Entry::verify`] before trusting the result.
    pub fn load(&self) -> Found<Loaded> {
        self.data.load().map_err(|error| self.damage(error))
    }

    /// Fails if its file has changed since it was opened.
    pub fn verify(&self) -> Found<()> {
        self.data.verify().map_err(|error| self.damage(error))
    }

    /// What was made of its bytes, unless its file has changed meanwhile.
    pub fn checked<T, E: Display>(&self, outcome: Result<T, E>) -> Found<T> {
        self.verify()?;
        outcome.map_err(|cause| self.damage(self.row.fault(cause)))
    }
}

#[derive(Clone, Debug)]
enum Contents {
    Listed(Format, Vec<Row>),
    Packed(Packed),
    Split(Split),
}

/// A bundle, an offload binary, or a code object on its own.
#[derive(Clone, Debug)]
pub struct Bundle {
    pub origin: Origin,
    /// Its number among the bundles of that file.
    pub index: usize,
    /// Where it starts in that file.
    pub offset: u64,
    /// The section that it is in, if it is one for GPU code.
    pub section: Option<HostSection>,
    /// The whole library, program or object that holds it.
    pub host: Option<Region>,
    /// Its bytes as they are stored.
    pub data: Region,
    contents: Contents,
    checks_hashes: bool,
}

impl Bundle {
    pub(crate) fn listed(origin: &Origin, offset: u64, data: Region, format: Format, rows: Vec<Row>) -> Self {
        Self::new(origin, offset, data, Contents::Listed(format, rows))
    }

    pub(crate) fn bare(origin: &Origin, offset: u64, data: Region) -> Self {
        let row = Row::with_id("", 0, data.size());
        Self::listed(origin, offset, data, Format::Bare, vec![row])
    }

    pub(crate) fn in_archives(origin: &Origin, index: usize, split: Split) -> Self {
        Self { index, ..Self::new(origin, 0, Vec::new().into(), Contents::Split(split)) }
    }

    fn new(origin: &Origin, offset: u64, data: Region, contents: Contents) -> Self {
        Self {
            origin: origin.clone(),
            index: 0,
            offset,
            section: None,
            host: None,
            data,
            contents,
            checks_hashes: false,
        }
    }

    /// Reads the header of the bundle that starts `rest`, which is at `offset` in its file.
    pub fn read(origin: &Origin, offset: u64, rest: &Region, kind: Kind) -> Result<Self, Fault> {
        match kind {
            Kind::PlainBundle => {
                let Table { rows, size } = Table::read(rest.clone(), rest.size())?;
                let ends = rows.iter().filter_map(|row| row.offset.checked_add(row.size));
                let size = ends.filter(|&end| end <= rest.size()).fold(size, u64::max);
                Ok(Self::listed(origin, offset, rest.window(0, size), Format::Plain, rows))
            }
            Kind::CompressedBundle => {
                let packed = Packed::read(rest)?;
                Ok(Self::new(origin, offset, rest.window(0, packed.size()), Contents::Packed(packed)))
            }
            Kind::OffloadBinary => {
                let (data, rows) = offload::read(rest)?;
                Ok(Self::listed(origin, offset, data, Format::OffloadBinary, rows))
            }
            _ => Err(invalid!("neither a bundle nor padding starts here")),
        }
    }

    /// Makes it an error if it, or a bundle inside it, does not fit the hash that it was compressed with. This is for
    /// whoever passes its bytes on, and takes longer than decompressing them.
    #[must_use]
    pub fn checking_hashes(self) -> Self {
        Self { checks_hashes: true, ..self }
    }

    pub fn format(&self) -> Format {
        match &self.contents {
            Contents::Listed(format, _) => *format,
            Contents::Packed(packed) => Format::Compressed(packed.compression),
            Contents::Split(_) => Format::Kpack,
        }
    }

    /// What a compressed bundle claims to unpack to, and else its own size.
    pub fn unpacked_size(&self) -> u64 {
        if let Contents::Packed(packed) = &self.contents { packed.plain_size } else { self.data.size() }
    }

    /// Where its code is, if that is in kpack archives.
    pub fn split(&self) -> Option<&Split> {
        if let Contents::Split(split) = &self.contents { Some(split) } else { None }
    }

    /// Whether an entry lies beyond what there is, so that the bundle's end is not known.
    pub fn is_cut(&self) -> bool {
        matches!(&self.contents, Contents::Listed(_, rows) if rows.iter().any(|row| row.data_in(&self.data).is_err()))
    }

    /// Every entry's ID and place, the host's included. Of a compressed bundle only the start is read.
    pub fn table(&self) -> Found<Vec<Row>> {
        match &self.contents {
            Contents::Listed(_, rows) => Ok(rows.clone()),
            Contents::Packed(packed) => read_packed_table(packed).map_err(|fault| self.damage(fault)),
            Contents::Split(split) => Ok(split.blobs.iter().map(|blob| blob.row.clone()).collect()),
        }
    }

    /// For some rows of its table, the bytes that tell an entry's kind and hold a code object's header. A compressed
    /// bundle is read up to the last of them.
    pub fn starts(&self, rows: &[&Row]) -> Found<Vec<Vec<u8>>> {
        let starts = match &self.contents {
            Contents::Listed(..) => rows.iter().map(|row| Ok(start_of(row.data_in(&self.data)?)?)).collect(),
            Contents::Packed(packed) => packed.starts(rows).map_err(compressed::corrupt),
            Contents::Split(split) => rows.iter().map(|row| split.start_of(row)).collect(),
        };
        starts.map_err(|fault| self.damage(fault))
    }

    /// The table, and the bytes that its offsets count in.
    pub fn unpacked(&self) -> Found<(Vec<Row>, Region)> {
        match &self.contents {
            Contents::Listed(_, rows) => Ok((rows.clone(), self.data.clone())),
            Contents::Packed(packed) => {
                unpack_with_table(packed, self.checks_hashes).map_err(|fault| self.damage(fault))
            }
            Contents::Split(_) => Err(self.damage(invalid!("its GPU code is in kpack archives, not in a bundle"))),
        }
    }

    /// The GPU code in it, and in any container that is one of its entries.
    pub fn entries(&self) -> Vec<Found<Entry>> {
        if let Some(split) = self.split() {
            return self.split_entries(split);
        }
        let (rows, unpacked) = match self.unpacked() {
            Ok(parts) => parts,
            Err(damage) => return vec![Err(damage)],
        };
        let sizes = rows.iter().flat_map(|row| row.data_in(&unpacked)).map(|data| data.size());
        if let Err(fault) = limits::check_sharing(sizes, unpacked.size()) {
            return vec![Err(self.damage(fault))];
        }
        let mut found = Vec::with_capacity(rows.len());
        // Entries that overlap could make a small file a very large search.
        let mut nested_room = unpacked.size();
        for row in rows.into_iter().filter(|row| row.size > 0) {
            if let Err(fault) = self.add_entry(row, &unpacked, &mut nested_room, &mut found) {
                found.push(Err(self.damage(fault)));
            }
        }
        found
    }

    fn split_entries(&self, split: &Split) -> Vec<Found<Entry>> {
        if split.blobs.is_empty() {
            return vec![Err(self.damage(split.absence()))];
        }
        let mut found = Vec::new();
        for blob in &split.blobs {
            let added =
                blob.unpack().and_then(|data| self.add_entry(blob.row.clone(), &data, &mut data.size(), &mut found));
            if let Err(fault) = added {
                found.push(Err(self.damage(fault)));
            }
        }
        found
    }

    fn add_entry(
        &self,
        mut row: Row,
        unpacked: &Region,
        nested_room: &mut u64,
        found: &mut Vec<Found<Entry>>,
    ) -> Result<(), Fault> {
        let data = row.data_in(unpacked)?;
        let start = data.window(0, Kind::START_SIZE).load()?;
        let payload = match Kind::of(&start) {
            Kind::CodeObject => {
                let header = Elf::parse(&start).map_err(|error| invalid!("{error}"))?.header;
                check_extent(&header, &data, &row)?;
                if row.target.is_none() {
                    row.target = own_target(&header, &data)?;
                }
                Payload::CodeObject
            }
            Kind::Bitcode if row.is_for_amdgpu() => Payload::Bitcode,
            Kind::SpirV => Payload::SpirV,
            Kind::Unknown | Kind::HostElf | Kind::Compressed(_) if row.is_for_amdgpu() => {
                return Err(invalid!("entry '{}' at {:#x} is no code object, bitcode or SPIR-V", row.id, row.offset));
            }
            // SYCL compresses the images for other GPUs.
            kind if kind.is_container() && !kind.is_package() => {
                let room = nested_room.checked_sub(row.size);
                *nested_room = room.ok_or_else(|| invalid!("entry '{}' overlaps another", row.id))?;
                for bundle in Search::within(self.origin.member(&row.id), data) {
                    match bundle {
                        Ok(bundle) => found.extend(Self { checks_hashes: self.checks_hashes, ..bundle }.entries()),
                        Err(damage) => found.push(Err(damage)),
                    }
                }
                return Ok(());
            }
            _ => return Ok(()),
        };
        let (origin, format) = (self.origin.clone(), self.format());
        let file_offset = (!matches!(format, Format::Compressed(_) | Format::Kpack)).then(|| self.offset + row.offset);
        found.push(Ok(Entry { origin, bundle: self.index, format, row, file_offset, payload, data }));
        Ok(())
    }

    pub fn damage(&self, fault: impl Into<Fault>) -> Damage {
        let offset = self.split().is_none().then_some(self.offset);
        Damage { origin: self.origin.clone(), offset, fault: fault.into() }
    }
}

/// Decompresses no more than the table.
fn read_packed_table(packed: &Packed) -> Result<Vec<Row>, Fault> {
    match Table::read(packed.reader()?, packed.plain_size) {
        Err(Fault::Io(error)) => Err(compressed::corrupt(error)),
        table => Ok(table?.rows),
    }
}

fn unpack_with_table(packed: &Packed, checks_hash: bool) -> Result<(Vec<Row>, Region), Fault> {
    let plain = packed.unpack(checks_hash)?;
    Ok((Table::read(plain.clone(), plain.size())?.rows, plain))
}

/// The section table ends a code object, so the header alone shows whether one has been cut.
fn check_extent(header: &Header, object: &Region, row: &Row) -> Result<(), Fault> {
    let size = u64::from(header.section_count) * u64::from(header.section_entry_size);
    let name = if row.id.is_empty() { "the code object" } else { &row.id };
    object.slice(header.sections_offset, size, format_args!("the section table of {name}")).map(drop)
}

fn own_target(header: &Header, object: &Region) -> Result<Option<TargetId>, Fault> {
    Ok(match hsaco_abi::target_in_header(header) {
        None => object.with_bytes(|bytes| hsaco_abi::target_of(&Elf::parse(bytes).ok()?))?,
        target => target,
    })
}
