//! The target that a code object names.

use hsaco_elf::{Elf, Header, Result, error};
use hsaco_gpu::{Processor, TargetId, Version, target};
use hsaco_isa::Isa;

use crate::amdgpu::{AmdHeader, NOTE_OWNER_AMD, NT_AMD_HSA_ISA_VERSION};
use crate::{metadata, padded_notes};

/// The ISA versions of code object v2 that say more than their number: it had no feature flags.
const V2_VERSIONS: &[([u32; 3], &str)] = &[
    ([8, 0, 0], "gfx802"),
    ([8, 0, 1], "gfx801:xnack+"),
    ([8, 0, 4], "gfx803"),
    ([8, 1, 0], "gfx810:xnack+"),
    ([9, 0, 0], "gfx900:xnack-"),
    ([9, 0, 1], "gfx900:xnack+"),
    ([9, 0, 2], "gfx902:xnack-"),
    ([9, 0, 3], "gfx902:xnack+"),
    ([9, 0, 4], "gfx904:xnack-"),
    ([9, 0, 5], "gfx904:xnack+"),
    ([9, 0, 6], "gfx906:sramecc-:xnack-"),
    ([9, 0, 7], "gfx906:sramecc-:xnack+"),
    ([9, 0, 12], "gfx90c:xnack-"),
];

/// The target that an ELF header names. Code objects before v3 may name theirs only in a note.
pub fn target_in_header(header: &Header) -> Option<TargetId> {
    let name = target::name_of_machine(header.flags as u8)?;
    Some(target::new(name, header.sramecc().setting(), header.xnack().setting()))
}

/// The target of a code object of any version.
pub fn target_of(elf: &Elf) -> Option<TargetId> {
    target_in_header(&elf.header).or_else(|| target_in_note(elf)).or_else(|| new_target_in_metadata(elf))
}

/// The name that a code object gives a processor that hsaco does not know.
fn new_target_in_metadata(elf: &Elf) -> Option<TargetId> {
    let text = metadata::notes(elf).ok()?.into_iter().find_map(|note| note.target)?;
    // A known name beside an unknown number in the header is no name to go by.
    Some(target::from_file(target::split_triple(&text)?.1)).filter(|id| target::processor(id).is_none())
}

/// The instruction set of a code object, in the processor's usual size of wave.
pub fn isa_of(elf: &Elf) -> Result<Isa> {
    target_of(elf).as_ref().and_then(Isa::of).ok_or_else(|| error!("hsaco does not know its instructions"))
}

fn target_in_note(elf: &Elf) -> Option<TargetId> {
    // Not `AmdNote`, which is as strict as LLVM: version 1 cuts the names after the numbers short.
    let mut notes = padded_notes(elf).flatten();
    let note = notes.find(|note| note.owner == NOTE_OWNER_AMD && note.kind == NT_AMD_HSA_ISA_VERSION)?;
    let mut fields = elf.encoding.fields(note.data.get(4..16)?);
    target_with_version([fields.u32(), fields.u32(), fields.u32()])
}

fn target_with_version(numbers: [u32; 3]) -> Option<TargetId> {
    if let Some((_, id)) = V2_VERSIONS.iter().find(|(version, _)| *version == numbers) {
        return Some(target::from_file(id));
    }
    let [major, minor, stepping] = numbers.map(|number| u8::try_from(number).ok());
    let version = Version { major: major?, minor: minor?, stepping: stepping? };
    let processor = Processor::all().iter().find(|known| known.version == version && !known.is_generic())?;
    Some(target::new(processor.name, None, None))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(target: Option<TargetId>) -> String {
        target.map(|target| target.to_string()).unwrap_or_default()
    }

    #[test]
    fn reads_flags_by_code_object_version() {
        let from_header = |abi_version, flags| {
            let mut header = Header { flags, ..Header::default() };
            header.ident[7..9].copy_from_slice(&[64, abi_version]);
            target_in_header(&header)
        };
        assert_eq!(shown(from_header(1, 0x22f)), "gfx906:sramecc+:xnack-");
        assert_eq!(shown(from_header(2, 0x63f)), "gfx90a:xnack-");
        assert_eq!(shown(from_header(3, 0xf40)), "gfx940:sramecc+:xnack+");
        assert_eq!(shown(from_header(4, 0x100_0054)), "gfx11-generic");
        assert_eq!(shown(from_header(0, 0)), "");
        assert_eq!(shown(target_with_version([9, 0, 1])), "gfx900:xnack+");
        assert_eq!(shown(target_with_version([7, 0, 1])), "gfx701");
        assert_eq!(shown(target_with_version([7, 0, 257])), "");
    }
}
