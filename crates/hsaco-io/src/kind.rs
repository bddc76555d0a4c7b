//! What a file is, by its first bytes.

use std::fmt;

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
    /// One compressed file, which may be a tarball.
    Compressed(Codec),
    Tar,
    Cpio,
    Rpm,
    /// AOTriton's archive of code objects.
    Aks2,
    Unread(Unread),
    Bitcode,
    SpirV,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

/// A format that can hold GPU code, and that is recognised but not opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unread {
    /// MIOpen and rocFFT keep compiled kernels in SQLite.
    Database,
    Other(&'static str),
}

impl fmt::Display for Unread {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Database => "an SQLite database",
            Self::Other(what) => what,
        })
    }
}

const fn unread(what: &'static str) -> Kind {
    Kind::Unread(Unread::Other(what))
}

const XZ_MAGIC: &[u8] = b"\xfd7zXZ\0";
/// The header of a cpio archive's member: a magic and 13 numbers, all in hexadecimal digits.
pub const CPIO_HEADER_SIZE: usize = 110;
const TAR_HEADER_SIZE: usize = 512;

/// The start of an object file with more than 65,279 sections.
const BIG_COFF: &[u8] = b"\0\0\xff\xff\x02\0";

impl Kind {
    /// How many bytes [`Kind::of`] needs.
    pub const START_SIZE: u64 = TAR_HEADER_SIZE as u64;

    pub fn of(start: &[u8]) -> Self {
        const MAGIC: &[(&[u8], Kind)] = &[
            (PLAIN_BUNDLE_MAGIC, Kind::PlainBundle),
            (COMPRESSED_BUNDLE_MAGIC, Kind::CompressedBundle),
            (OFFLOAD_BINARY_MAGIC, Kind::OffloadBinary),
            (KPACK_MAGIC, Kind::Kpack),
            (b"!<arch>\n", Kind::Archive),
            (b"!<thin>\n", Kind::Archive),
            (b"PK\x03\x04", Kind::Zip),
            (b"\x1f\x8b\x08", Kind::Compressed(Codec::Gzip)),
            (b"\x28\xb5\x2f\xfd", Kind::Compressed(Codec::Zstd)),
            // The frame with which pzstd starts.
            (b"\x50\x2a\x4d\x18", Kind::Compressed(Codec::Zstd)),
            (XZ_MAGIC, Kind::Compressed(Codec::Xz)),
            (b"\xed\xab\xee\xdb", Kind::Rpm),
            (b"SQLite format 3\0", Kind::Unread(Unread::Database)),
            (b"7z\xbc\xaf\x27\x1c", unread("a 7z archive")),
            (b"Rar!\x1a\x07", unread("a RAR archive")),
            (b"MSCF\0\0\0\0", unread("a Windows cabinet")),
            (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", unread("a Windows installer or compound file")),
            (b"\x04\x22\x4d\x18", unread("compressed with LZ4")),
            (b"LZIP\x01", unread("compressed with lzip")),
            (b"BC\xc0\xde", Kind::Bitcode),
            (b"\xde\xc0\x17\x0b", Kind::Bitcode),
            (b"\x03\x02\x23\x07", Kind::SpirV),
            (b"\x07\x23\x02\x03", Kind::SpirV),
            (b"MZ", Kind::Pe),
            (BIG_COFF, Kind::Coff),
        ];
        // First, because a tarball starts with a file's name, which can spell any magic.
        if is_tar(start) {
            return Self::Tar;
        }
        if start.starts_with(&ELFMAG) {
            return if is_for_amdgpu(start) { Self::CodeObject } else { Self::HostElf };
        }
        match MAGIC.iter().find(|(magic, _)| start.starts_with(magic)) {
            Some(&(_, kind)) => kind,
            None if is_coff(start) => Self::Coff,
            None => Self::with_magic_in_letters(start),
        }
    }

    /// Text can start like these, so it takes more than the magic.
    fn with_magic_in_letters(start: &[u8]) -> Self {
        match start {
            [b'B', b'Z', b'h', _, block @ ..] if block.starts_with(b"1AY&SY") => Self::Compressed(Codec::Bzip2),
            [b'A', b'K', b'S', b'2', ..] if start.get(16..22) == Some(XZ_MAGIC) => Self::Aks2,
            [b'h', b's', b'q', b's', ..] if start.get(28..30) == Some(&[4, 0]) => unread("a SquashFS image"),
            // A FlatBuffer's name follows the offset of its root, and may have a size before that.
            [_, _, _, 0, b'I', b'R', b'E', b'E', ..] | [_, _, _, _, _, _, _, 0, b'I', b'R', b'E', b'E', ..] => {
                unread("an IREE module")
            }
            _ if is_cpio(start) => Self::Cpio,
            _ => Self::Unknown,
        }
    }

    /// Whether it is a way to ship files, whose contents can only be read from the start.
    pub fn is_package(self) -> bool {
        matches!(self, Self::Compressed(_) | Self::Tar | Self::Cpio | Self::Rpm)
    }

    /// Whether a file of this kind is GPU code, or can have some inside it.
    pub fn may_hold_code(self) -> bool {
        self.is_container() || self == Self::CodeObject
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

/// The oldest form has no magic, and only its checksum tells it.
fn is_tar(start: &[u8]) -> bool {
    let Some(header) = start.get(..TAR_HEADER_SIZE) else { return false };
    if matches!(&header[257..265], b"ustar\x0000" | b"ustar  \0") {
        return true;
    }
    let field = str::from_utf8(&header[148..156]).ok().filter(|field| field.contains('\0'));
    let stated = field.and_then(|field| u32::from_str_radix(field.trim_matches([' ', '\0']), 8).ok());
    let summed = header[..148].iter().chain(b"        ").chain(&header[156..]);
    stated == Some(summed.map(|&byte| u32::from(byte)).sum())
}

pub fn is_cpio(start: &[u8]) -> bool {
    (start.starts_with(b"070701") || start.starts_with(b"070702"))
        && start.get(..CPIO_HEADER_SIZE).is_some_and(|header| header.iter().all(u8::is_ascii_hexdigit))
}

/// COFF has no magic: an object starts with its machine, and has no optional header.
fn is_coff(start: &[u8]) -> bool {
    let machines = [IMAGE_FILE_MACHINE_AMD64, IMAGE_FILE_MACHINE_ARM64, IMAGE_FILE_MACHINE_I386];
    machines.iter().any(|machine| start.starts_with(&machine.to_le_bytes())) && start.get(16..18) == Some(&[0, 0])
}
