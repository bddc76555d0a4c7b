//! Looks in a linked code object for what would fail on a GPU, because the runtime's own errors say nothing.

use std::collections::BTreeSet;

use ::object::elf::*;
use hsaco_isa::{HighestRegisters, Isa};

use super::program::shown;
use crate::TargetId;
use crate::disasm::steps;
use crate::object::amdgpu::{NOTE_OWNER_AMDGPU, NT_AMDGPU_METADATA};
use crate::object::descriptor::{self, Role, SGPR_BLOCKS, SGPR_GRANULE, VGPR_BLOCKS, WAVE32};
use crate::object::metadata::Reader;
use crate::object::{Elf, Result, Symbol, bytes_at};

const ENTRY_ALIGNMENT: u64 = 256;

/// A warning for each.
pub fn doubts(code_object: &[u8]) -> Vec<String> {
    let mut doubts = Vec::new();
    if let Err(error) = find(code_object, &mut doubts) {
        doubts.push(format!("the runtime may not be able to read this code object: {error}"));
    }
    doubts
}

fn find(code_object: &[u8], doubts: &mut Vec<String>) -> Result<()> {
    let elf = Elf::parse(code_object)?;
    if elf.header.code_object_version().is_none_or(|version| version < 3) {
        return Ok(());
    }
    let mut described = described_kernels(&elf, doubts)?;
    let (table, isa) = (elf.symbols(SHT_SYMTAB)?, TargetId::of_object(&elf).and_then(|target| target.isa()));
    let mut functions: Vec<_> = table.iter().filter(|symbol| symbol.kind() == STT_FUNC).collect();
    functions.sort_by_key(|symbol| (symbol.value, !symbol.size));
    let mut has_kernel = !described.is_empty();
    for symbol in table.iter().filter(|symbol| !symbol.is_undefined()) {
        let name = table.name(&symbol)?;
        let is_described = described.remove(name);
        let Some(kernel) = name.strip_suffix(b".kd").or(is_described.then_some(name)) else { continue };
        let mut doubt = |cause: &str| doubts.push(format!("kernel '{}' {cause}", shown(kernel)));
        has_kernel = true;
        if !is_described {
            doubt("has no metadata, so the runtime cannot launch it: list it in an '.amdgpu_metadata' block");
        }
        if symbol.binding() == STB_LOCAL {
            doubt("is local or hidden, so the runtime will not find it: declare it '.globl' before '.amdhsa_kernel'");
        }
        let Some(bytes) = loaded_from(&elf, symbol.value, SHF_ALLOC).and_then(|rest| rest.get(..descriptor::SIZE))
        else {
            doubt("has a descriptor that is cut short");
            continue;
        };
        let entry = symbol.value.wrapping_add(descriptor::ENTRY.get(bytes));
        if !symbol.value.is_multiple_of(descriptor::SIZE as u64) {
            doubt("has a descriptor that is not aligned to 64 bytes: put '.p2align 6' before '.amdhsa_kernel'");
        }
        if !entry.is_multiple_of(ENTRY_ALIGNMENT) {
            doubt("does not start at a multiple of 256 bytes: put '.p2align 8' before its label");
        }
        match (code_at(&elf, entry, &functions), &isa) {
            (None, _) => doubt("starts outside the code"),
            (Some(code), Some(isa)) => shortages(code, bytes, isa).iter().for_each(|shortage| doubt(shortage)),
            _ => {}
        }
    }
    for name in described {
        doubts.push(format!(
            "the metadata lists '{}', but there is no such descriptor: add an '.amdhsa_kernel' block",
            shown(name)
        ));
    }
    if !has_kernel && elf.sections()?.any(|section| section.is_code() && section.size != 0) {
        doubts.push(
            "there is code but no kernel descriptor, so nothing can be launched: add an '.amdhsa_kernel' block".into(),
        );
    }
    Ok(())
}

/// What the runtime compares between metadata notes, as MessagePack, and the descriptors that a note lists.
#[derive(Default)]
struct Metadata<'a> {
    version: &'a [u8],
    printf: Option<&'a [u8]>,
    descriptors: Vec<&'a [u8]>,
}

/// The names of the descriptors in the metadata notes.
fn described_kernels<'a>(elf: &Elf<'a>, doubts: &mut Vec<String>) -> Result<BTreeSet<&'a [u8]>> {
    let (mut names, mut version, mut printf) = (BTreeSet::new(), None, None);
    let notes = elf
        .notes()
        .filter(|it| it.as_ref().is_ok_and(|it| (it.owner, it.kind) == (NOTE_OWNER_AMDGPU, NT_AMDGPU_METADATA)));
    for (note, number) in notes.zip(1..) {
        let metadata = read_metadata(note?.data)?;
        let difference = if *version.get_or_insert(metadata.version) != metadata.version {
            Some("amdhsa.version")
        } else {
            metadata.printf.filter(|own| printf.get_or_insert(*own) != own).map(|_| "amdhsa.printf")
        };
        if let Some(key) = difference {
            let lost: Vec<_> =
                metadata.descriptors.iter().map(|name| shown(name.strip_suffix(b".kd").unwrap_or(name))).collect();
            doubts.push(format!(
                "the runtime will drop metadata note {number}, whose '{key}' differs from an earlier one's, \
                 and with it these kernels: {}",
                lost.join(", ")
            ));
        }
        names.extend(metadata.descriptors);
    }
    Ok(names)
}

fn read_metadata(bytes: &[u8]) -> Result<Metadata<'_>> {
    let (mut reader, mut metadata) = (Reader::new(bytes), Metadata::default());
    for _ in 0..reader.map()? {
        let (key, start) = (reader.string()?, reader.offset());
        if key != b"amdhsa.kernels" {
            reader.skip()?;
            match key {
                b"amdhsa.version" => metadata.version = &bytes[start..reader.offset()],
                b"amdhsa.printf" => metadata.printf = Some(&bytes[start..reader.offset()]),
                _ => {}
            }
            continue;
        }
        for _ in 0..reader.array()? {
            for _ in 0..reader.map()? {
                match reader.string()? {
                    b".symbol" => metadata.descriptors.push(reader.string()?),
                    _ => reader.skip()?,
                }
            }
        }
    }
    Ok(metadata)
}

/// The bytes from an address to the end of its section, which must have this flag.
fn loaded_from<'a>(elf: &Elf<'a>, address: u64, flag: u32) -> Option<&'a [u8]> {
    let mut sections = elf.sections().ok()?.filter(|section| section.is_loaded() && section.has_flag(flag));
    let section = sections.find(|section| address.wrapping_sub(section.address) < section.size)?;
    elf.section_data(&section).ok()?.get((address - section.address) as usize..)
}

/// The function that starts at an address: as much as its size says, or else all up to the next one.
fn code_at<'a>(elf: &Elf<'a>, address: u64, functions: &[Symbol]) -> Option<&'a [u8]> {
    let rest = loaded_from(elf, address, SHF_EXECINSTR)?;
    let later = &functions[functions.partition_point(|symbol| symbol.value < address)..];
    let size = later.iter().find_map(|symbol| match symbol.value - address {
        0 => Some(symbol.size).filter(|&size| size != 0),
        distance => Some(distance),
    });
    size.and_then(|size| bytes_at(rest, 0, size)).or(Some(rest))
}

/// The register files of which a kernel names more than its descriptor allocates.
fn shortages(code: &[u8], descriptor: &[u8], isa: &Isa) -> Vec<String> {
    let (processor, mut isa) = (isa.processor(), *isa);
    let wave32 = processor.version.major >= 10 && WAVE32.get(descriptor) != 0;
    let _ = isa.set_feature("wavefrontsize64", !wave32);
    let mut highest = HighestRegisters::default();
    for named in steps(&isa, code, 0..code.len()).filter_map(|step| Some(step.instruction?.highest_registers())) {
        highest.sgpr = highest.sgpr.max(named.sgpr);
        highest.vgpr = highest.vgpr.max(named.vgpr);
        highest.agpr = highest.agpr.max(named.agpr);
    }

    let field = |wanted: fn(&descriptor::Field) -> bool| {
        descriptor::fields(processor).find(|field| wanted(field)).map(|it| it.bits.get(descriptor))
    };
    let vectors = (VGPR_BLOCKS.get(descriptor) + 1) * u64::from(descriptor::vgpr_granule(processor, wave32));
    let shared = field(|field| field.name == "shared_vgpr_count").map_or(0, |blocks| 8 * blocks);
    // With one file for both, the AGPRs start at this VGPR.
    let split = field(|field| field.role == Role::AccumOffset).map(|blocks| 4 * (blocks + 1));
    let vgprs = match split.filter(|&split| highest.agpr.is_some() && split < vectors) {
        Some(split) => (split, "accum_offset"),
        None => (vectors + shared, "next_free_vgpr"),
    };
    let sgprs = (SGPR_BLOCKS.get(descriptor) + 1) * u64::from(SGPR_GRANULE);
    let files = [
        ("VGPRs", 'v', highest.vgpr, vgprs),
        ("AGPRs", 'a', highest.agpr, (vectors.saturating_sub(split.unwrap_or(0)), "next_free_vgpr")),
        // From gfx10 every wave gets all the SGPRs.
        ("SGPRs", 's', highest.sgpr.filter(|_| processor.version.major < 10), (sgprs, "next_free_sgpr")),
    ];
    let shortage = |(file, letter, highest, (count, directive)): (&str, char, Option<u16>, (u64, &str))| {
        let highest = highest.filter(|&highest| u64::from(highest) >= count)?;
        Some(format!(
            "names {letter}{highest}, but its descriptor allocates {count} {file}: raise '.amdhsa_{directive}'"
        ))
    };
    files.into_iter().filter_map(shortage).collect()
}
