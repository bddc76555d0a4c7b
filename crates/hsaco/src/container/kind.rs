//! What a file is, by its first bytes.

use ::object::pe::{IMAGE_FILE_MACHINE_AMD64, IMAGE_FILE_MACHINE_ARM64, IMAGE_FILE_MACHINE_I386};

use super::{compressed, kpack, offload, plain};
use crate::object::{Elf, Encoding};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    CodeObject,
    /// Any other ELF file, a sound one or not.
    HostElf,
    /// A Windows image.
    Pe,
    /// A Windows object file.
    Coff,
    PlainBundle,
    CompressedBundle,
    OffloadBinary,
    Kpack,
    Archive,
    Zip,
    Bitcode,
    SpirV,
    Unknown,
}

/// The start of an object file with more than 65,279 sections.
const BIG_COFF: &[u8] = b"\0\0\xff\xff\x02\0";

impl Kind {
    /// How many bytes [`Kind::of`] needs.
    pub const START_SIZE: u64 = 64;

    pub fn of(start: &[u8]) -> Self {
        const MAGIC: &[(&[u8], Kind)] = &[
            (plain::MAGIC, Kind::PlainBundle),
            (compressed::MAGIC, Kind::CompressedBundle),
            (offload::MAGIC, Kind::OffloadBinary),
            (kpack::MAGIC, Kind::Kpack),
            (b"!<arch>\n", Kind::Archive),
            (b"!<thin>\n", Kind::Archive),
            (b"PK\x03\x04", Kind::Zip),
            (b"BC\xc0\xde", Kind::Bitcode),
            (b"\xde\xc0\x17\x0b", Kind::Bitcode),
            (b"\x03\x02\x23\x07", Kind::SpirV),
            (b"\x07\x23\x02\x03", Kind::SpirV),
            (b"MZ", Kind::Pe),
            (BIG_COFF, Kind::Coff),
        ];
        if Elf::has_magic(start) {
            return if Elf::parse(start).is_ok_and(|elf| elf.is_amdgpu()) { Self::CodeObject } else { Self::HostElf };
        }
        match MAGIC.iter().find(|(magic, _)| start.starts_with(magic)) {
            Some(&(_, kind)) => kind,
            None if is_coff(start) => Self::Coff,
            None => Self::Unknown,
        }
    }

    /// Whether a file of this kind can have GPU code packed inside it.
    pub fn is_container(self) -> bool {
        !matches!(self, Self::CodeObject | Self::Bitcode | Self::SpirV | Self::Unknown)
    }
}

/// COFF has no magic: an object starts with its machine, and has no optional header.
fn is_coff(start: &[u8]) -> bool {
    let machines = [IMAGE_FILE_MACHINE_AMD64, IMAGE_FILE_MACHINE_ARM64, IMAGE_FILE_MACHINE_I386];
    machines.contains(&Encoding::AMDGCN.fields(start).u16()) && start.get(16..18) == Some(&[0, 0])
}
