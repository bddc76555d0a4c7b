//! The debug sections that are spelled out under `DWARF`, and not given as bytes.

use hsaco_elf::debug_tables::{RangeList, Unit};
use hsaco_elf::{Elf, Section, debug_tables, llvm};
use object::elf::{SHF_COMPRESSED, SHF_MERGE, SHF_STRINGS, SHT_PROGBITS};

use crate::yaml::tree::{Map, Tree, hex, list, map, text, word};

/// The name and the description of each such section that is there and has the ordinary form.
pub fn describe<'a>(elf: &Elf<'a>) -> Vec<(&'static str, Tree<'a>)> {
    crate::yaml::DWARF_SECTIONS.into_iter().filter_map(|name| Some((name, describe_section(elf, name)?))).collect()
}

fn uncompressed_data<'a>(elf: &Elf<'a>, name: &str) -> Option<&'a [u8]> {
    let section = elf.section_named(name).ok()??;
    if section.has_flag(SHF_COMPRESSED) { None } else { elf.section_data(&section).ok() }
}

fn describe_section<'a>(elf: &Elf<'a>, name: &str) -> Option<Tree<'a>> {
    let (data, encoding) = (uncompressed_data(elf, name)?, elf.encoding);
    Some(match name {
        ".debug_str" => Tree::List(llvm::string_list(data).ok()?.into_iter().map(text).collect()),
        ".debug_aranges" => list(debug_tables::address_ranges(data, encoding)?.into_iter().map(address_ranges)),
        ".debug_addr" => {
            // LLVM applies the relocations of this section, and of no other.
            let data = hsaco_abi::relocated_data(elf, &elf.section_named(name).ok()??, |_| 0).ok()?;
            list(debug_tables::address_tables(&data, encoding)?.into_iter().map(addresses))
        }
        _ => {
            let size = debug_tables::address_size(uncompressed_data(elf, ".debug_info")?, encoding)?;
            list(debug_tables::range_lists(data, size, encoding)?.into_iter().map(|it| range_list(it, size)))
        }
    })
}

/// Whether a section's header is the one that `yaml2obj` makes for an entry of `DWARF`.
pub fn has_implied_header(section: &Section, name: &[u8]) -> bool {
    let (flags, entry_size) = if name == b".debug_str" { ((SHF_MERGE | SHF_STRINGS).into(), 1) } else { (0, 0) };
    *section == Section { kind: SHT_PROGBITS, flags, address: 0, link: 0, info: 0, align: 1, entry_size, ..*section }
}

fn unit_start<'a>(unit: &Unit) -> Map<'a> {
    map().with_some("Format", unit.is_64.then(|| word("DWARF64"))).with("Length", hex(unit.length))
}

fn address_ranges(mut unit: Unit<'_>) -> Map<'_> {
    let start = unit_start(&unit).with("Version", word(unit.version)).with("CuOffset", hex(unit.unit_offset));
    let mut ranges = Vec::new();
    while let (Some(address), Some(length)) = (unit.addresses.next(), unit.addresses.next()) {
        ranges.push(map().with("Address", hex(address)).with("Length", hex(length)));
    }
    start
        .with("AddressSize", hex(unit.address_size))
        .with_some("Descriptors", (!ranges.is_empty()).then(|| list(ranges)))
}

fn addresses<'a>(unit: Unit) -> Map<'a> {
    let entries = unit.addresses.iter().map(|address| map().with_nonzero("Address", address, hex));
    let start = unit_start(&unit).with("Version", hex(unit.version)).with("AddressSize", hex(unit.address_size));
    start.with_some("Entries", (!unit.addresses.is_empty()).then(|| list(entries)))
}

fn range_list<'a>(RangeList { offset, ranges }: RangeList, address_size: u8) -> Map<'a> {
    let ranges = ranges.into_iter().map(|[low, high]| map().with("LowOffset", hex(low)).with("HighOffset", hex(high)));
    map().with("Offset", hex(offset)).with("AddrSize", hex(address_size)).with("Entries", list(ranges))
}
