//! The notes that AMD defines, for every code object version. Their integers are always little-endian.

use hsaco_elf::{Elf, Encoding, Note, Result, Table, error};

use super::amdgpu::*;

/// The content of `NT_AMD_HSA_ISA_VERSION`, which names the processor in code objects v1 and v2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IsaVersion<'a> {
    pub vendor: &'a [u8],
    pub architecture: &'a [u8],
    pub major: u32,
    pub minor: u32,
    pub stepping: u32,
}

#[derive(Clone, Debug)]
pub enum AmdNote<'a> {
    CodeObjectVersion {
        major: u32,
        minor: u32,
    },
    Hsail {
        major: u32,
        minor: u32,
        profile: u8,
        machine_model: u8,
        default_rounding: u8,
    },
    IsaVersion(IsaVersion<'a>),
    /// The YAML metadata of code object v2, without its last byte, which is meant to be a NUL.
    YamlMetadata(&'a [u8]),
    IsaName(&'a [u8]),
    /// Registers and their values, in turn.
    PalRegisters(Table<'a, u32>),
    /// MessagePack, for [`super::metadata`].
    Metadata(&'a [u8]),
}

impl<'a> AmdNote<'a> {
    /// `None` for a note that AMD does not define, and an error for one of the wrong size.
    pub fn parse(note: &Note<'a>) -> Option<Result<Self>> {
        let (data, size) = (note.data, note.data.len());
        let mut fields = Encoding::AMDGCN.fields(data);
        let parsed = match (note.owner, note.kind) {
            (NOTE_OWNER_AMD, NT_AMD_HSA_CODE_OBJECT_VERSION) => {
                (size == 8).then(|| Self::CodeObjectVersion { major: fields.u32(), minor: fields.u32() })
            }
            (NOTE_OWNER_AMD, NT_AMD_HSA_HSAIL) => (size == 12).then(|| Self::Hsail {
                major: fields.u32(),
                minor: fields.u32(),
                profile: fields.u8(),
                machine_model: fields.u8(),
                default_rounding: fields.u8(),
            }),
            (NOTE_OWNER_AMD, NT_AMD_HSA_ISA_VERSION) => IsaVersion::parse(data).map(Self::IsaVersion),
            (NOTE_OWNER_AMD, NT_AMD_HSA_METADATA) => Some(Self::YamlMetadata(&data[..size.saturating_sub(1)])),
            (NOTE_OWNER_AMD, NT_AMD_HSA_ISA_NAME) => Some(Self::IsaName(data)),
            (NOTE_OWNER_AMD, NT_AMD_PAL_METADATA) => {
                (size % 8 == 0).then(|| Self::PalRegisters(Table::new(data, Encoding::AMDGCN)))
            }
            (NOTE_OWNER_AMDGPU, NT_AMDGPU_METADATA) => Some(Self::Metadata(data)),
            _ => return None,
        };
        let (kind, offset) = (note.kind, note.data_offset);
        Some(parsed.ok_or_else(|| error!("the AMD note of type {kind} at {offset:#x} is malformed ({size} bytes)")))
    }
}

impl<'a> IsaVersion<'a> {
    fn parse(data: &'a [u8]) -> Option<Self> {
        let (numbers, mut names) = data.split_at_checked(16)?;
        let mut fields = Encoding::AMDGCN.fields(numbers);
        // Each length counts a closing NUL.
        let mut name = || Some(names.split_off(..usize::from(fields.u16()))?.split_last()?.1);
        let (vendor, architecture) = (name()?, name()?);
        Some(Self { vendor, architecture, major: fields.u32(), minor: fields.u32(), stepping: fields.u32() })
    }
}

/// Every note, padded to 4 bytes as in all code objects, though the section of a version 1 object says 8.
pub fn padded_notes<'a>(elf: &Elf<'a>) -> impl Iterator<Item = Result<Note<'a>>> + use<'a> {
    elf.notes_aligned(Some(4))
}

/// The notes of some types that AMD defines, in order. A linked file may have several with metadata.
pub fn amd_notes<'a>(elf: &Elf<'a>, kinds: &'a [u32]) -> impl Iterator<Item = Result<AmdNote<'a>>> + use<'a> {
    padded_notes(elf).filter_map(|note| match note {
        Ok(note) => AmdNote::parse(&note).filter(|_| kinds.contains(&note.kind)),
        Err(error) => Some(Err(error)),
    })
}
