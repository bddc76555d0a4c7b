//! Notes, as LLVM words them.

use hsaco_abi::amdgpu::*;
use hsaco_abi::metadata::Document;
use hsaco_abi::{AmdNote, IsaVersion};
use hsaco_elf::{Encoding, Error, Note, Notes, Table};
use object::elf::*;

use super::Walk;
use crate::readobj::view::{NoteContent, NoteGroup, NoteRow, View};

/// Owner, type and name. The rows without an owner hold for every owner that has none of its own.
#[rustfmt::skip]
static KINDS: &[(&[u8], u32, &str)] = &[
    (NOTE_OWNER_AMDGPU, NT_AMDGPU_METADATA, "NT_AMDGPU_METADATA (AMDGPU Metadata)"),
    (NOTE_OWNER_AMD, NT_AMD_HSA_CODE_OBJECT_VERSION, "NT_AMD_HSA_CODE_OBJECT_VERSION (AMD HSA Code Object Version)"),
    (NOTE_OWNER_AMD, NT_AMD_HSA_HSAIL, "NT_AMD_HSA_HSAIL (AMD HSA HSAIL Properties)"),
    (NOTE_OWNER_AMD, NT_AMD_HSA_ISA_VERSION, "NT_AMD_HSA_ISA_VERSION (AMD HSA ISA Version)"),
    (NOTE_OWNER_AMD, NT_AMD_HSA_METADATA, "NT_AMD_HSA_METADATA (AMD HSA Metadata)"),
    (NOTE_OWNER_AMD, NT_AMD_HSA_ISA_NAME, "NT_AMD_HSA_ISA_NAME (AMD HSA ISA Name)"),
    (NOTE_OWNER_AMD, NT_AMD_PAL_METADATA, "NT_AMD_PAL_METADATA (AMD PAL Metadata)"),
    (ELF_NOTE_GNU, NT_GNU_ABI_TAG, "NT_GNU_ABI_TAG (ABI version tag)"),
    (ELF_NOTE_GNU, NT_GNU_HWCAP, "NT_GNU_HWCAP (DSO-supplied software HWCAP info)"),
    (ELF_NOTE_GNU, NT_GNU_BUILD_ID, "NT_GNU_BUILD_ID (unique build ID bitstring)"),
    (ELF_NOTE_GNU, NT_GNU_GOLD_VERSION, "NT_GNU_GOLD_VERSION (gold version)"),
    (ELF_NOTE_GNU, NT_GNU_PROPERTY_TYPE_0, "NT_GNU_PROPERTY_TYPE_0 (property note)"),
    (b"", 1, "NT_VERSION (version)"),
    (b"", 2, "NT_ARCH (architecture)"),
    (b"", 0x100, "OPEN"),
    (b"", 0x101, "func"),
];

const X86_ISAS: &[&str] = &["x86-64-baseline", "x86-64-v2", "x86-64-v3", "x86-64-v4"];
const X86_UNITS: &[&str] = &["x86", "x87", "MMX", "XMM", "YMM", "ZMM", "FXSR", "XSAVE", "XSAVEOPT", "XSAVEC"];

/// The GNU properties that are sets of bits, with the bits' names from the lowest.
static PROPERTIES: &[(u32, &str, &[&str])] = &[
    (GNU_PROPERTY_AARCH64_FEATURE_1_AND, "aarch64 feature", &["BTI", "PAC", "GCS"]),
    (GNU_PROPERTY_X86_FEATURE_1_AND, "x86 feature", &["IBT", "SHSTK"]),
    (0xc000_8001, "x86 feature needed", X86_UNITS),
    (0xc001_0001, "x86 feature used", X86_UNITS),
    (GNU_PROPERTY_X86_ISA_1_NEEDED, "x86 ISA needed", X86_ISAS),
    (GNU_PROPERTY_X86_ISA_1_USED, "x86 ISA used", X86_ISAS),
];

impl<'a> Walk<'a> {
    pub(super) fn notes(&self) -> View<'a> {
        let mut groups = Vec::new();
        if self.sections.is_empty() || self.elf.header.kind == ET_CORE {
            for segment in self.segments().filter(|segment| segment.kind == PT_NOTE) {
                let notes = self.note_rows("PT_NOTE segment", segment.index, self.elf.segment_notes(&segment));
                groups.push(NoteGroup { name: None, offset: segment.offset, size: segment.file_size, notes });
            }
        } else {
            for header in self.sections_of(SHT_NOTE) {
                let name = Some(self.named(header).name);
                let notes = self.note_rows("SHT_NOTE section", header.index, self.elf.section_notes(&header));
                groups.push(NoteGroup { name, offset: header.offset, size: header.size, notes });
            }
        }
        View::Notes(groups)
    }

    fn note_rows(&self, holder: &str, index: usize, notes: Result<Notes<'a>, Error>) -> Vec<NoteRow<'a>> {
        let context = format!("unable to read notes from the {holder} with index {index}");
        let notes = self.ok(&context, notes).into_iter().flatten().filter_map(|note| self.ok(&context, note));
        notes.map(|note| row(note, self.elf.encoding)).collect()
    }
}

fn row(note: Note<'_>, encoding: Encoding) -> NoteRow<'_> {
    let owner = if KINDS.iter().any(|row| row.0 == note.owner) { note.owner } else { b"" };
    let kind_name = KINDS.iter().find(|row| (row.0, row.1) == (owner, note.kind)).map(|row| row.2);
    let content = match (AmdNote::parse(&note), kind_name) {
        (Some(parsed), Some(name)) => amd_content(parsed.ok(), name),
        _ if owner == ELF_NOTE_GNU => gnu_content(&note, encoding),
        _ => None,
    };
    let content = content.unwrap_or(NoteContent::Bytes(note.data));
    NoteRow { owner: note.owner, size: note.data.len(), kind: note.kind, kind_name, content }
}

fn amd_content<'a>(note: Option<AmdNote<'a>>, kind_name: &'static str) -> Option<NoteContent<'a>> {
    let title = kind_name.split(['(', ')']).nth(1)?;
    let text = match note {
        None => format!("Invalid {title}"),
        Some(AmdNote::Metadata(bytes)) => {
            let document = Document::parse(bytes).ok().filter(Document::is_collection)?;
            let is_valid = document.verify().is_ok() || !document.is_hsa();
            return Some(NoteContent::Metadata { document, is_valid });
        }
        Some(AmdNote::YamlMetadata(text) | AmdNote::IsaName(text)) => {
            return Some(NoteContent::Amd(title, text.into()));
        }
        Some(AmdNote::CodeObjectVersion { major, minor }) => format!("[Major: {major}, Minor: {minor}]"),
        Some(AmdNote::Hsail { major, minor, profile, machine_model, default_rounding }) => format!(
            "[HSAIL Major: {major}, HSAIL Minor: {minor}, Profile: {profile}, Machine Model: {machine_model}, \
             Default Float Round: {default_rounding}]"
        ),
        Some(AmdNote::IsaVersion(IsaVersion { vendor, architecture, major, minor, stepping })) => {
            let numbers = format!(", Major: {major}, Minor: {minor}, Stepping: {stepping}]");
            let text = [b"[Vendor: ", vendor, b", Architecture: ", architecture, numbers.as_bytes()].concat();
            return Some(NoteContent::Amd(title, text.into()));
        }
        Some(AmdNote::PalRegisters(mut words)) => {
            std::iter::from_fn(|| Some(format!("[{}: {}]", words.next()?, words.next()?))).collect()
        }
    };
    Some(NoteContent::Amd(title, text.into_bytes().into()))
}

fn gnu_content<'a>(note: &Note, encoding: Encoding) -> Option<NoteContent<'a>> {
    Some(NoteContent::Fields(match note.kind {
        NT_GNU_BUILD_ID => vec![("Build ID", hex::encode(note.data))],
        NT_GNU_GOLD_VERSION => vec![("Version", String::from_utf8_lossy(note.data).into_owned())],
        NT_GNU_ABI_TAG => {
            let mut words = Table::<u32>::new(note.data, encoding);
            let system = ["Linux", "Hurd", "Solaris", "FreeBSD", "NetBSD", "Syllable"].get(words.next()? as usize);
            let version = format!("{}.{}.{}", words.next()?, words.next()?, words.next()?);
            vec![("OS", system.unwrap_or(&"Unknown").to_string()), ("ABI", version)]
        }
        NT_GNU_PROPERTY_TYPE_0 => {
            let (mut fields, mut properties) = (encoding.fields(note.data), Vec::new());
            while fields.left() > 0 {
                let (kind, size) = (fields.u32(), u64::from(fields.u32()));
                let data = fields.take(size.next_multiple_of(encoding.address_size() as u64))?;
                properties.push(property(kind, encoding.fields(data).u32()));
            }
            return Some(NoteContent::Properties(properties));
        }
        _ => return None,
    }))
}

fn property(kind: u32, bits: u32) -> String {
    let Some((_, label, names)) = PROPERTIES.iter().find(|row| row.0 == kind) else {
        return format!("<application-specific type {kind:#x}>");
    };
    let known = names.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0);
    let mut words: Vec<_> = known.map(|(_, name)| name.to_string()).collect();
    match bits >> names.len() << names.len() {
        0 if words.is_empty() => words.push("<None>".to_owned()),
        0 => {}
        unknown => words.push(format!("<unknown flags: {unknown:#x}>")),
    }
    format!("{label}: {}", words.join(", "))
}
