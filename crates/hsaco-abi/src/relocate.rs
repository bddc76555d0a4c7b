//! Fills in the addresses that an object file leaves to the linker, as far as debug and unwind sections need it.

use std::borrow::Cow;

use hsaco_elf::{Elf, Relocation, Result, Section, Writer, bytes_at, error};
use object::elf::*;

use crate::amdgpu::{R_AMDGPU_ABS32, R_AMDGPU_ABS64, R_AMDGPU_REL32};

/// The unpacked bytes of a section, as if each section were at the address that `address_of` gives for its index.
pub fn relocated_data<'a>(elf: &Elf<'a>, section: &Section, address_of: fn(usize) -> u64) -> Result<Cow<'a, [u8]>> {
    let mut bytes = elf.unpacked_data(section)?;
    for table in elf.sections()? {
        if elf.header.kind != ET_REL
            || !matches!(table.kind, SHT_REL | SHT_RELA)
            || table.info as usize != section.index
        {
            continue;
        }
        let symbols = elf.symbols_in(&elf.section(table.link as usize)?)?;
        for relocation @ Relocation { offset, .. } in elf.relocations(&table)? {
            let Some((size, is_relative)) = size_and_kind(elf.header.machine, relocation.kind) else { continue };
            let field = bytes_at(&bytes, offset, size as u64);
            let field = field.ok_or_else(|| error!("a relocation at {offset:#x} is past the end of its section"))?;
            let mut field = elf.encoding.fields(field);
            let stored = if size == 8 { field.u64() } else { field.u32().into() };
            let addend = relocation.addend.map_or(stored, |addend| addend as u64);
            let symbol = symbols.get(relocation.symbol)?;
            let address = symbols.section_index(&symbol)?.map_or(0, address_of).wrapping_add(symbol.value);
            let base = if is_relative { address_of(section.index).wrapping_add(offset) } else { 0 };
            let mut value = Writer::new(elf.encoding);
            value.integer(address.wrapping_add(addend).wrapping_sub(base), size);
            bytes.to_mut()[offset as usize..][..size].copy_from_slice(&value.bytes);
        }
    }
    Ok(bytes)
}

/// The bytes that a relocation fills, and whether it counts from its own place. The dump tools read host objects too.
fn size_and_kind(machine: u16, kind: u32) -> Option<(usize, bool)> {
    match (machine, kind) {
        (EM_AMDGPU, R_AMDGPU_ABS32) | (EM_X86_64, R_X86_64_32) | (EM_AARCH64, R_AARCH64_ABS32) => Some((4, false)),
        (EM_AMDGPU, R_AMDGPU_ABS64) | (EM_X86_64, R_X86_64_64) | (EM_AARCH64, R_AARCH64_ABS64) => Some((8, false)),
        (EM_AMDGPU, R_AMDGPU_REL32) | (EM_X86_64, R_X86_64_PC32) | (EM_AARCH64, R_AARCH64_PREL32) => Some((4, true)),
        _ => None,
    }
}
