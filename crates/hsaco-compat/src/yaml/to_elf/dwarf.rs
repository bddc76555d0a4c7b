//! The four debug sections that `obj2yaml` spells out under `DWARF`.

use hsaco_elf::Writer;

use crate::yaml::node::{Node, Result};

/// What `DWARF` says about a section.
pub fn description<'a, 'n>(root: &'n Node<'a>, section: &str) -> Option<&'n Node<'a>> {
    crate::yaml::DWARF_SECTIONS.contains(&section).then(|| root.get("DWARF")?.get(&section[1..]))?
}

pub fn write(section: &str, description: &Node, out: &mut Writer) -> Result<()> {
    let start = out.offset();
    for item in description.list()? {
        match section {
            ".debug_str" => drop(out.string(item.text()?.as_bytes())),
            ".debug_aranges" => unit(item, out, address_ranges)?,
            ".debug_addr" => unit(item, out, addresses)?,
            _ => range_list(item, out.offset() - start, out)?,
        }
    }
    Ok(())
}

/// Writes a length, and then the body that `write` makes. That is told the size of an offset.
fn unit(node: &Node, out: &mut Writer, write: fn(&Node, usize, &mut Writer) -> Result<()>) -> Result<()> {
    let offset_size = match node.text_or_empty("Format")? {
        "" | "DWARF32" => 4,
        "DWARF64" => 8,
        _ => return Err(node.error("'Format' must be DWARF32 or DWARF64")),
    };
    let mut body = Writer::new(out.encoding);
    body.u16(node.require("Version")?.number()?);
    write(node, offset_size, &mut body)?;
    if offset_size == 8 {
        out.u32(u32::MAX);
    }
    out.integer(node.or("Length", body.offset())?, offset_size).raw(&body.bytes);
    Ok(())
}

fn field_size(node: &Node, key: &str, default: usize) -> Result<usize> {
    Some(node.or(key, default)?).filter(|size| *size <= 8).ok_or_else(|| node.error(format!("'{key}' is over 8")))
}

/// Pairs of addresses, and the pair of zeros that ends them.
fn pairs(list: &[Node], keys: [&str; 2], size: usize, out: &mut Writer) -> Result<()> {
    for pair in list {
        for key in keys {
            out.integer(pair.require(key)?.number()?, size);
        }
    }
    out.integer(0, size).integer(0, size);
    Ok(())
}

fn address_ranges(node: &Node, offset_size: usize, out: &mut Writer) -> Result<()> {
    let size = field_size(node, "AddressSize", out.encoding.address_size())?;
    out.integer(node.require("CuOffset")?.number()?, offset_size);
    out.u8(size as u8).u8(node.or("SegmentSelectorSize", 0)?);
    // The pairs are aligned to their own size, counted from the length.
    let header_size = out.bytes.len() + if offset_size == 8 { 12 } else { 4 };
    out.raw(&[0; 16][..header_size.next_multiple_of((2 * size).max(1)) - header_size]);
    pairs(node.list_or_empty("Descriptors")?, ["Address", "Length"], size, out)
}

fn addresses(node: &Node, _: usize, out: &mut Writer) -> Result<()> {
    let size = field_size(node, "AddressSize", out.encoding.address_size())?;
    let selector_size = field_size(node, "SegmentSelectorSize", 0)?;
    out.u8(size as u8).u8(selector_size as u8);
    for entry in node.list_or_empty("Entries")? {
        out.integer(entry.or("Segment", 0)?, selector_size).integer(entry.or("Address", 0)?, size);
    }
    Ok(())
}

fn range_list(node: &Node, offset: u64, out: &mut Writer) -> Result<()> {
    const LARGEST_GAP: u64 = 1 << 16;
    let gap = node.or("Offset", offset)?.checked_sub(offset).filter(|gap| *gap <= LARGEST_GAP);
    let gap = gap.ok_or_else(|| node.error(format!("'Offset' must be from {offset:#x} to 64 KiB after that")))?;
    out.raw(&vec![0; gap as usize]);
    let size = field_size(node, "AddrSize", out.encoding.address_size())?;
    pairs(node.require("Entries")?.list()?, ["LowOffset", "HighOffset"], size, out)
}
