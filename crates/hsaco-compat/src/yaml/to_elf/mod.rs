//! Builds an ELF file from its description: plan the parts, write them in order, then fill in the headers.

mod content;
mod dwarf;
mod plan;
mod segments;

use hsaco_elf::llvm::{SHT_LLVM_ADDRSIG, SHT_LLVM_CALL_GRAPH_PROFILE};
use hsaco_elf::{Encoding, Header, Record, Section, Segment, Writer};
use object::elf::*;
use plan::{Kind, Part, Plan};

use super::node::{Node, Result};
use super::{default_entry_size, without_suffix};
use crate::elf_names::{self as names, MACHINES, OS_ABIS};

/// Where a part went.
#[derive(Clone, Copy, Default)]
struct Extent {
    offset: u64,
    size: u64,
    align: u64,
    is_in_file: bool,
}

/// The file so far.
struct Output<'a> {
    writer: Writer,
    /// The address after the last part, which a loaded section takes if it has no other.
    next_address: u64,
    max_size: u64,
    root: &'a Node<'a>,
}

pub fn build<'a>(root: &'a Node<'a>, max_size: u64) -> Result<Vec<u8>> {
    let description = root.require("FileHeader")?;
    let (mut header, encoding) = identity(description)?;
    let plan = Plan::new(root, header, encoding)?;
    let segment_size = Segment::size(encoding);
    let mut out = Output { writer: Writer::new(encoding), next_address: 0, max_size, root };
    out.grow_to((Header::size(encoding) + plan.segments.len() * segment_size) as u64)?;

    let mut sections = vec![Section::default(); plan.section_count];
    let mut extents = Vec::new();
    for (position, part) in plan.parts.iter().enumerate() {
        extents.push(match (part.kind, part.node) {
            (Kind::Section(kind), _) => {
                let section = out.section(&plan, position, kind)?;
                sections[section.index] = with_overrides(section, part, &plan)?;
                let Section { offset, size, align, .. } = section;
                Extent { offset, size, align, is_in_file: kind != SHT_NOBITS }
            }
            (Kind::Fill, Some(node)) => out.fill(node)?,
            _ if plan.listed_count == 0 => Extent::default(),
            _ => {
                let size = (plan.listed_count * Section::size(encoding)) as u64;
                header.sections_offset = out.start_part(part, encoding.address_size() as u64)?;
                out.grow_to(header.sections_offset + size)?;
                out.next_address = out.next_address.wrapping_add(size);
                Extent { offset: header.sections_offset, size, align: 1, is_in_file: true }
            }
        });
    }

    let mut table = Writer::new(encoding);
    for section in &sections[..plan.listed_count] {
        table.section(section);
    }
    out.writer.bytes[header.sections_offset as usize..][..table.bytes.len()].copy_from_slice(&table.bytes);

    let mut front = Writer::new(encoding);
    front.header(&with_tables(header, description, &plan)?);
    for segment in &plan.segments {
        front.segment(&segment.header(&extents)?);
    }
    out.writer.bytes[..front.bytes.len()].copy_from_slice(&front.bytes);
    Ok(out.writer.bytes)
}

/// The part of the file header that says what the file is.
fn identity(node: &Node) -> Result<(Header, Encoding)> {
    let class = node.require("Class")?.named(&names::CLASSES)?;
    let order = node.require("Data")?.named(&names::BYTE_ORDERS)?;
    let mut header = Header { version: EV_CURRENT.into(), entry: node.or("Entry", 0)?, ..Header::default() };
    header.ident[..4].copy_from_slice(&ELFMAG);
    header.ident[4..9].copy_from_slice(&[class, order, EV_CURRENT, 0, node.or("ABIVersion", 0)?]);
    header.kind = node.require("Type")?.named(&names::FILE_TYPES)?;
    if let Some(abi) = node.get("OSABI") {
        let name = abi.text()?;
        header.ident[7] = abi.number_or(OS_ABIS.iter().find(|row| row.1[0] == name).map(|row| row.0.into()))?;
    }
    if let Some(machine) = node.get("Machine") {
        let name = machine.text()?;
        header.machine =
            machine.number_or(MACHINES.iter().find(|row| row.name == name).map(|row| row.number.into()))?;
    }
    let known = names::header_flags(&header);
    for flag in node.list_or_empty("Flags")? {
        let name = flag.text()?;
        let found = known.iter().find(|known| known.name == name);
        header.flags |= found.ok_or_else(|| flag.error(format!("no flag '{name}' for this machine and ABI")))?.value;
    }
    Ok((header, Encoding { is_64: class == ELFCLASS64, is_big_endian: order != ELFDATA2LSB }))
}

/// Adds the places and sizes of the two tables, unless the description gives others.
fn with_tables(header: Header, node: &Node, plan: &Plan) -> Result<Header> {
    let (header_size, segment_count) = (Header::size(plan.encoding), plan.segments.len());
    let (segments_offset, segment_size) =
        if segment_count == 0 { (0, 0) } else { (header_size, Segment::size(plan.encoding)) };
    Ok(Header {
        header_size: header_size as u16,
        segments_offset: node.or("EPhOff", segments_offset as u64)?,
        segment_entry_size: node.or("EPhEntSize", segment_size as u16)?,
        segment_count: node.or("EPhNum", segment_count as u16)?,
        sections_offset: node.or("EShOff", header.sections_offset)?,
        section_entry_size: node.or("EShEntSize", Section::size(plan.encoding) as u16)?,
        section_count: node.or("EShNum", plan.listed_count as u16)?,
        section_names_index: node.or("EShStrNdx", plan.listed_index(plan.section_names_table).unwrap_or(0) as u16)?,
        ..header
    })
}

/// Applies the keys that change a section's header and nothing else, with which tests make damaged files.
fn with_overrides(section: Section, part: &Part, plan: &Plan) -> Result<Section> {
    let Some(node) = part.node else { return Ok(section) };
    let kinds = names::section_types(plan.header.machine);
    Ok(Section {
        name_offset: node.or("ShName", section.name_offset)?,
        kind: node.get("ShType").map_or(Ok(section.kind), |kind| kind.named(&kinds))?,
        flags: node.or("ShFlags", section.flags)?,
        offset: node.or("ShOffset", section.offset)?,
        size: node.or("ShSize", section.size)?,
        align: node.or("ShAddrAlign", section.align)?,
        ..section
    })
}

impl Output<'_> {
    fn grow_to(&mut self, size: u64) -> Result<()> {
        if size > self.max_size {
            let advice = "use --max-size to change the limit";
            return Err(self.root.error(format!("the file would be larger than {} bytes: {advice}", self.max_size)));
        }
        let bytes = &mut self.writer.bytes;
        let size = usize::try_from(size).unwrap_or(usize::MAX).max(bytes.len());
        if bytes.try_reserve(size - bytes.len()).is_err() {
            return Err(self.root.error(format!("there is no memory for a file of {size} bytes")));
        }
        bytes.resize(size, 0);
        Ok(())
    }

    /// Moves to where a part starts: its `Offset`, or the next aligned place.
    fn start_part(&mut self, part: &Part, align: u64) -> Result<u64> {
        self.start_at(part.get("Offset"), align)
    }

    fn start_at(&mut self, offset: Option<&Node>, align: u64) -> Result<u64> {
        let current = self.writer.offset();
        let start = match offset {
            Some(node) if node.number::<u64>()? < current => {
                return Err(node.error(format!("the 'Offset' value goes backward: {current:#x} is already reached")));
            }
            Some(node) => node.number()?,
            None => current.checked_next_multiple_of(align.max(1)).unwrap_or(u64::MAX),
        };
        self.grow_to(start)?;
        Ok(start)
    }

    fn fill(&mut self, node: &Node) -> Result<Extent> {
        let (offset, size) = (self.start_at(node.get("Offset"), 1)?, node.require("Size")?.number()?);
        self.grow_to(offset.saturating_add(size))?;
        let pattern = node.bytes_or_empty("Pattern")?;
        for (byte, pattern) in self.writer.bytes[offset as usize..].iter_mut().zip(pattern.iter().cycle()) {
            *byte = *pattern;
        }
        self.next_address = self.next_address.wrapping_add(size);
        Ok(Extent { offset, size, align: 1, is_in_file: true })
    }

    /// Writes a section's bytes, and gives its header.
    fn section(&mut self, plan: &Plan, position: usize, kind: u32) -> Result<Section> {
        let part = &plan.parts[position];
        let mut section = described_header(plan, part, kind)?;
        let is_null = position == 0;
        if is_null && part.get("Offset").is_none() {
            return Ok(Section { size: part.or("Size", 0)?, address: part.or("Address", 0)?, ..section });
        }
        section.offset = self.start_part(part, section.align)?;
        if section.is_loaded() && plan.header.kind != ET_REL {
            section.address = self.next_address.checked_next_multiple_of(section.align.max(1)).unwrap_or(0);
            self.next_address = section.address;
        }
        if let Some(address) = part.get("Address") {
            section.address = address.number()?;
            self.next_address = section.address;
        }

        let written = content::write(plan, part, &mut section, &mut self.writer)?;
        section.size = part.or("Size", written)?;
        if let Some(size) = part.get("Size").filter(|_| section.size < written) {
            return Err(size.error(format!("'Size' is less than the {written} bytes of the content")));
        }
        if kind != SHT_NOBITS || plan.is_padded_into_file(position) {
            self.grow_to(section.offset.saturating_add(section.size))?;
        }
        self.next_address = self.next_address.wrapping_add(section.size);
        section.info = match kind {
            SHT_REL | SHT_RELA | SHT_GROUP => section.info,
            _ => part.or("Info", section.info)?,
        };
        Ok(section)
    }
}

/// A section's header, as far as it does not depend on its content or its place.
fn described_header(plan: &Plan, part: &Part, kind: u32) -> Result<Section> {
    let default_flags = match part.name {
        ".dynsym" | ".dynstr" => SHF_ALLOC,
        ".debug_str" if dwarf::description(plan.root, part.name).is_some() => SHF_MERGE | SHF_STRINGS,
        _ => 0,
    };
    let default_align = match (part.node, kind) {
        (Some(_), _) | (_, SHT_NULL) => 0,
        (None, SHT_SYMTAB | SHT_DYNSYM) => 8,
        (None, _) => 1,
    };
    let default_link = match kind {
        SHT_REL | SHT_RELA | SHT_GROUP | SHT_LLVM_ADDRSIG | SHT_LLVM_CALL_GRAPH_PROFILE => ".symtab",
        SHT_HASH | SHT_GNU_HASH | SHT_GNU_VERSYM => ".dynsym",
        SHT_DYNSYM | SHT_GNU_VERDEF | SHT_GNU_VERNEED => ".dynstr",
        SHT_SYMTAB => ".strtab",
        _ => "",
    };
    let flags = names::section_flags(plan.header.machine);
    let is_listed = part.index < plan.listed_count;
    Ok(Section {
        index: part.index,
        name_offset: if is_listed { plan.section_name_offset(without_suffix(part.name)) } else { 0 },
        kind,
        flags: part.get("Flags").map_or(Ok(default_flags.into()), |node| node.bits(&flags))?,
        link: match part.get("Link") {
            Some(link) => plan.section_index(link)?,
            None => plan.listed_index(default_link).unwrap_or(0),
        },
        align: part.or("AddressAlign", default_align)?,
        entry_size: part.or("EntSize", default_entry_size(kind, part.name.as_bytes(), plan.encoding))?,
        ..Section::default()
    })
}
