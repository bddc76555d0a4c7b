//! The sections that LLVM adds to ELF.

use super::{Encoding, Result, error};

pub const SHT_LLVM_LINKER_OPTIONS: u32 = 0x6fff_4c01;
pub const SHT_LLVM_ADDRSIG: u32 = 0x6fff_4c03;
pub use object::elf::SHT_LLVM_DEPENDENT_LIBRARIES;
pub const SHT_LLVM_CALL_GRAPH_PROFILE: u32 = 0x6fff_4c09;

/// The name of the sections that `-fstack-size-section` makes.
pub const STACK_SIZES: &str = ".stack_sizes";

/// One function's entry in a `.stack_sizes` section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackSize {
    /// Where the entry starts in its section.
    pub offset: u64,
    pub address: u64,
    pub size: u64,
}

pub fn stack_sizes(bytes: &[u8], encoding: Encoding) -> Result<Vec<StackSize>> {
    let (mut fields, mut entries) = (encoding.fields(bytes), Vec::new());
    while fields.left() > 0 {
        let (offset, address) = ((bytes.len() - fields.left()) as u64, fields.address());
        let size = fields.uleb128().ok_or_else(|| error!("the stack size at offset {offset:#x} is malformed"))?;
        entries.push(StackSize { offset, address, size });
    }
    Ok(entries)
}

/// The indices of the symbols in an `SHT_LLVM_ADDRSIG` section.
pub fn address_significant(bytes: &[u8]) -> Result<Vec<u64>> {
    let (mut fields, mut indices) = (Encoding::AMDGCN.fields(bytes), Vec::new());
    while fields.left() > 0 {
        let offset = bytes.len() - fields.left();
        indices.push(fields.uleb128().ok_or_else(|| error!("malformed uleb128 at offset {offset:#x}"))?);
    }
    Ok(indices)
}

/// The strings of a section that holds nothing else, as those of linker options and dependent libraries do.
pub fn string_list(bytes: &[u8]) -> Result<Vec<&[u8]>> {
    match bytes {
        [] => Ok(Vec::new()),
        [strings @ .., 0] => Ok(strings.split(|&byte| byte == 0).collect()),
        _ => Err(error!("the content is not null-terminated")),
    }
}

/// The keys and values in an `SHT_LLVM_LINKER_OPTIONS` section.
pub fn linker_options(bytes: &[u8]) -> Result<Vec<[&[u8]; 2]>> {
    match string_list(bytes)?.as_chunks() {
        (pairs, []) => Ok(pairs.to_vec()),
        _ => Err(error!("an incomplete key-value pair was found")),
    }
}
