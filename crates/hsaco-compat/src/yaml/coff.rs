//! COFF objects that have sections but no symbols or relocations: enough to carry GPU code in a test.

use std::error::Error;

use hsaco_elf::{Encoding, Writer};
use object::LittleEndian as LE;
use object::pe::{IMAGE_SCN_ALIGN_MASK, IMAGE_SIZEOF_FILE_HEADER, IMAGE_SIZEOF_SECTION_HEADER, ImageFileHeader};
use object::read::coff::CoffHeader;

use super::node::{self, Node};
use super::tree::{Map, Tree, bits, list, map, named, text, word};
use crate::elf_names::Names;

const MACHINES: Names =
    Names::new("IMAGE_FILE_MACHINE_", &[(0, "UNKNOWN"), (0x8664, "AMD64"), (0xaa64, "ARM64"), (0x14c, "I386")]);

#[rustfmt::skip]
const FILE_FLAGS: Names = Names::new("IMAGE_FILE_", &[
    (0x1, "RELOCS_STRIPPED"), (0x2, "EXECUTABLE_IMAGE"), (0x4, "LINE_NUMS_STRIPPED"), (0x8, "LOCAL_SYMS_STRIPPED"),
    (0x20, "LARGE_ADDRESS_AWARE"), (0x100, "32BIT_MACHINE"), (0x200, "DEBUG_STRIPPED"), (0x2000, "DLL"),
]);

#[rustfmt::skip]
const SECTION_FLAGS: Names = Names::new("IMAGE_SCN_", &[
    (0x20, "CNT_CODE"), (0x40, "CNT_INITIALIZED_DATA"), (0x80, "CNT_UNINITIALIZED_DATA"), (0x200, "LNK_INFO"),
    (0x800, "LNK_REMOVE"), (0x1000, "LNK_COMDAT"), (0x200_0000, "MEM_DISCARDABLE"), (0x1000_0000, "MEM_SHARED"),
    (0x2000_0000, "MEM_EXECUTE"), (0x4000_0000, "MEM_READ"), (0x8000_0000, "MEM_WRITE"),
]);

const ALIGN_SHIFT: u32 = IMAGE_SCN_ALIGN_MASK.trailing_zeros();
const SHORT_NAME_SIZE: usize = 8;

pub fn build(root: &Node) -> node::Result<Vec<u8>> {
    let (header, sections) = (root.require("header")?, root.require("sections")?.list()?);
    if let Some(symbol) = root.require("symbols")?.list()?.first() {
        return Err(symbol.error("COFF symbols are not supported"));
    }
    let data_start = IMAGE_SIZEOF_FILE_HEADER + sections.len() * IMAGE_SIZEOF_SECTION_HEADER;
    let [mut table, mut data, mut long_names, mut out] = [Encoding::AMDGCN; 4].map(Writer::new);
    for section in sections {
        let mut name = section.require("Name")?.text()?.to_owned();
        if name.len() > SHORT_NAME_SIZE {
            // Offsets count the four bytes of the string table's size.
            let reference = format!("/{}", 4 + long_names.offset());
            long_names.string(std::mem::replace(&mut name, reference).as_bytes());
        }
        let bytes = section.bytes_or_empty("SectionData")?;
        let offset = if bytes.is_empty() { 0 } else { data_start as u64 + data.align(4).offset() };
        data.raw(&bytes);
        let align = match section.or("Alignment", 0_u32)? {
            0 => 0,
            align @ ..=8192 if align.is_power_of_two() => (align.ilog2() + 1) << ALIGN_SHIFT,
            _ => return Err(section.error("'Alignment' must be a power of 2, up to 8192")),
        };
        let mut name = name.into_bytes();
        name.resize(SHORT_NAME_SIZE, 0);
        table.raw(&name).u32(section.or("VirtualSize", 0)?).u32(section.or("VirtualAddress", 0)?);
        table.u32(section.or("SizeOfRawData", bytes.len() as u32)?).u32(offset as u32).raw(&[0; 12]);
        table.u32(align | section.require("Characteristics")?.bits::<u32>(&SECTION_FLAGS)?);
    }
    let has_names = !long_names.bytes.is_empty();
    out.u16(header.require("Machine")?.named(&MACHINES)?).u16(sections.len() as u16).u32(0);
    out.u32(if has_names { (data_start + data.bytes.len()) as u32 } else { 0 }).u32(0).u16(0);
    out.u16(header.get("Characteristics").map_or(Ok(0), |flags| flags.bits(&FILE_FLAGS))?);
    out.raw(&table.bytes).raw(&data.bytes);
    if has_names {
        out.u32(4 + long_names.offset() as u32).raw(&long_names.bytes);
    }
    Ok(out.bytes)
}

/// A COFF object starts with its machine.
pub fn has_magic(bytes: &[u8]) -> bool {
    let machine = Encoding::AMDGCN.fields(bytes).u16();
    machine != 0 && MACHINES.short(machine).is_some()
}

pub fn describe(bytes: &[u8]) -> Result<Map<'_>, Box<dyn Error>> {
    let mut offset = 0;
    let header = ImageFileHeader::parse(bytes, &mut offset)?;
    let (symbols, table) = (header.symbols(bytes)?, header.sections(bytes, offset)?);
    if !symbols.is_empty() || table.iter().any(|section| section.number_of_relocations.get(LE) > 0) {
        return Err("COFF symbols and relocations are not supported".into());
    }
    let mut sections = Vec::new();
    for section in table.iter() {
        let flags = section.characteristics.get(LE);
        let data = section.coff_data(bytes).map_err(|()| "a section goes past the end of the file")?;
        let described = map()
            .with("Name", text(section.name(symbols.strings())?))
            .with("Characteristics", bits(flags, &SECTION_FLAGS))
            .with_nonzero("VirtualAddress", section.virtual_address.get(LE), word)
            .with_nonzero("VirtualSize", section.virtual_size.get(LE), word)
            .with_nonzero("Alignment", (1 << ((flags & IMAGE_SCN_ALIGN_MASK) >> ALIGN_SHIFT)) >> 1, word)
            .with("SectionData", Tree::Bytes(data));
        sections.push(described.with_nonzero("SizeOfRawData", section.size_of_raw_data.get(LE), word));
    }
    let header = map()
        .with("Machine", named(header.machine(), &MACHINES))
        .with("Characteristics", bits(header.characteristics(), &FILE_FLAGS));
    Ok(map().with("header", Tree::Map(header)).with("sections", list(sections)).with("symbols", list([])))
}
