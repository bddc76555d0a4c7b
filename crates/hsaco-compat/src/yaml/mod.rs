//! `yaml2obj` and `obj2yaml`: binary files as text, and back.

mod coff;
mod from_elf;
mod node;
mod obj2yaml;
mod offload;
mod to_elf;
mod tree;
mod yaml2obj;

use std::ffi::OsString;
use std::path::PathBuf;

use hsaco_elf::llvm::SHT_LLVM_CALL_GRAPH_PROFILE;
use hsaco_elf::{Dynamic, Encoding, Record, Relocation, Symbol};
pub use obj2yaml::OBJ2YAML;
use object::elf::*;
pub use yaml2obj::YAML2OBJ;

use crate::Failure;

/// The sections that a description spells out under `DWARF`, in the order in which they are listed and laid out.
const DWARF_SECTIONS: [&str; 4] = [".debug_str", ".debug_aranges", ".debug_ranges", ".debug_addr"];

fn set_only_input(input: &mut Option<PathBuf>, path: OsString) -> Result<(), Failure> {
    match input.replace(path.into()) {
        Some(_) => Err(Failure::Message("only one input file can be given".to_owned())),
        None => Ok(()),
    }
}

/// A description tells equal names apart as `name`, `name (1)`, `name (2)`; empty ones as `(1)`.
fn without_suffix(name: &str) -> &str {
    match name.strip_suffix(')').and_then(|name| name.rsplit_once('(')) {
        Some(("", _)) => "",
        Some((stem, _)) => stem.strip_suffix(' ').unwrap_or(name),
        None => name,
    }
}

/// The `sh_entsize` that a description need not state.
fn default_entry_size(kind: u32, name: &[u8], encoding: Encoding) -> u64 {
    let size = match kind {
        SHT_SYMTAB | SHT_DYNSYM => Symbol::size(encoding),
        SHT_RELA => Relocation::size(encoding),
        SHT_REL => 2 * encoding.address_size(),
        SHT_RELR => encoding.address_size(),
        SHT_DYNAMIC => Dynamic::size(encoding),
        SHT_LLVM_CALL_GRAPH_PROFILE => 8,
        SHT_GROUP | SHT_HASH | SHT_SYMTAB_SHNDX => 4,
        SHT_GNU_VERSYM => 2,
        _ => usize::from(name == b".debug_str"),
    };
    size as u64
}
