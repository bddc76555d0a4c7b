//! What a file is, by its first bytes.

use object::elf::{ELFCLASS32, ELFCLASS64, ELFDATA2LSB, ELFDATA2MSB, ELFMAG, EM_AMDGPU};
use object::pe::{IMAGE_FILE_MACHINE_AMD64, IMAGE_FILE_MACHINE_ARM64, IMAGE_FILE_MACHINE_I386};

pub const PLAIN_BUNDLE_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub const COMPRESSED_BUNDLE_MAGIC: &[u8] = b"CCOB";
pub const OFFLOAD_BINARY_MAGIC: &[u8] = b"\x10\xff\x10\xad";
pub const KPACK_MAGIC: &[u8] = b"KPAK";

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
            (PLAIN_BUNDLE_MAGIC, Kind::PlainBundle),
            (COMPRESSED_BUNDLE_MAGIC, Kind::CompressedBundle),
            (OFFLOAD_BINARY_MAGIC, Kind::OffloadBinary),
            (KPACK_MAGIC, Kind::Kpack),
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
        if start.starts_with(&ELFMAG) {
            return if is_for_amdgpu(start) { Self::CodeObject } else { Self::HostElf };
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

/// Whether an ELF file has a whole header, and that names the machine.
fn is_for_amdgpu(start: &[u8]) -> bool {
    let machine = match *start {
        [_, _, _, _, ELFCLASS32, ..] if start.len() >= 52 => [start[18], start[19]],
        [_, _, _, _, ELFCLASS64, ..] if start.len() >= 64 => [start[18], start[19]],
        _ => return false,
    };
    [(ELFDATA2LSB, EM_AMDGPU.to_le_bytes()), (ELFDATA2MSB, EM_AMDGPU.to_be_bytes())].contains(&(start[5], machine))
}

/// COFF has no magic: an object starts with its machine, and has no optional header.
fn is_coff(start: &[u8]) -> bool {
    let machines = [IMAGE_FILE_MACHINE_AMD64, IMAGE_FILE_MACHINE_ARM64, IMAGE_FILE_MACHINE_I386];
    machines.iter().any(|machine| start.starts_with(&machine.to_le_bytes())) && start.get(16..18) == Some(&[0, 0])
}
