//! Looks in a linked code object for what would fail on a GPU, because the runtime's own errors say nothing.

use hsaco_abi::amdgpu::AmdHeader;
use hsaco_abi::descriptor::{self, Descriptor, ENTRY_ALIGNMENT};
use hsaco_abi::metadata::{self, Note};
use hsaco_abi::{Functions, Kernel, KernelSymbol, Setup};
use hsaco_code::steps;
use hsaco_elf::{Elf, Result};
use hsaco_io::text::printable_bytes;
use hsaco_isa::{HighestRegisters, Isa};
use object::elf::STB_LOCAL;

const NO_KERNEL: &str =
    "there is code but no kernel descriptor, so nothing can be launched: add an '.amdhsa_kernel' block";
const NO_METADATA: &str = "has no metadata, so the runtime cannot launch it: list it in an '.amdgpu_metadata' block";
const LOCAL: &str = "is local or hidden, so the runtime will not find it: declare it '.globl' before '.amdhsa_kernel'";
const MISALIGNED_DESCRIPTOR: &str =
    "has a descriptor that is not aligned to 64 bytes: put '.p2align 6' before '.amdhsa_kernel'";
const MISALIGNED_ENTRY: &str = "does not start at a multiple of 256 bytes: put '.p2align 8' before its label";

/// A warning for each fault.
pub fn check_launch(code_object: &[u8]) -> Vec<String> {
    let mut findings = Vec::new();
    if let Err(error) = check_object(code_object, &mut findings) {
        findings.push(format!("the runtime may not be able to read this code object: {error}"));
    }
    findings
}

fn check_object(code_object: &[u8], findings: &mut Vec<String>) -> Result<()> {
    let elf = Elf::parse(code_object)?;
    if elf.header.code_object_version().is_none_or(|version| version < 3) {
        return Ok(());
    }
    let notes = metadata::notes(&elf)?;
    findings.extend(dropped_notes(&notes));
    let functions = Functions::read(elf)?;
    let kernels = Kernel::join(&functions, notes.into_iter().flat_map(|note| note.kernels).collect());
    for kernel in &kernels {
        findings.extend(missing_descriptor(kernel));
        let Some(symbol) = &kernel.symbol else { continue };
        let mut faults = kernel_faults(&elf, &functions, symbol)?;
        if kernel.metadata.as_ref().is_none_or(|metadata| metadata.lacks_suffix) {
            faults.insert(0, NO_METADATA.into());
        }
        findings.extend(faults.iter().map(|fault| format!("kernel '{}' {fault}", printable_bytes(symbol.name))));
    }
    if kernels.is_empty() && elf.sections()?.any(|section| section.is_code() && section.size != 0) {
        findings.push(NO_KERNEL.into());
    }
    Ok(())
}

/// The runtime joins the notes, but for those that disagree with an earlier one.
fn dropped_notes(notes: &[Note]) -> Vec<String> {
    let (mut findings, mut printf) = (Vec::new(), None);
    for (note, number) in notes.iter().zip(1..) {
        let key = match &note.printf {
            _ if note.version != notes[0].version => "amdhsa.version",
            Some(own) if *printf.get_or_insert(own) != own => "amdhsa.printf",
            _ => continue,
        };
        let lost: Vec<_> = note.kernels.iter().map(|kernel| printable_bytes(kernel.symbol())).collect();
        findings.push(format!(
            "the runtime will drop metadata note {number}, whose '{key}' differs from an earlier one's, \
             and with it these kernels: {}",
            lost.join(", ")
        ));
    }
    findings
}

fn missing_descriptor(kernel: &Kernel) -> Option<String> {
    let metadata = kernel.metadata.as_ref().filter(|metadata| metadata.lacks_suffix || kernel.symbol.is_none())?;
    let (suffix, remedy) =
        if metadata.lacks_suffix { ("", "its name ends in '.kd'") } else { (".kd", "add an '.amdhsa_kernel' block") };
    let name = printable_bytes(metadata.symbol());
    Some(format!("the metadata lists '{name}{suffix}', but there is no such descriptor: {remedy}"))
}

fn kernel_faults<'a>(elf: &Elf, functions: &Functions<'a>, kernel: &KernelSymbol<'a>) -> Result<Vec<String>> {
    let mut faults = Vec::new();
    if kernel.symbol.binding() == STB_LOCAL {
        faults.push(LOCAL.into());
    }
    let Some(Setup::Descriptor(descriptor)) = kernel.setup else {
        faults.push("has a descriptor that is cut short".into());
        return Ok(faults);
    };
    let entry = descriptor.entry(kernel.symbol.value);
    if !kernel.symbol.value.is_multiple_of(descriptor::SIZE as u64) {
        faults.push(MISALIGNED_DESCRIPTOR.into());
    }
    if !entry.is_multiple_of(ENTRY_ALIGNMENT) {
        faults.push(MISALIGNED_ENTRY.into());
    }
    match functions.body(kernel)? {
        Some(body) if elf.section(body.start.section)?.address.wrapping_add(body.start.offset as u64) == entry => {
            if let Ok(isa) = hsaco_abi::isa_of(elf) {
                faults.extend(shortages(
                    highest_registers(&isa.with_wave_size(descriptor.wave_size()), body.code),
                    descriptor,
                ));
            }
        }
        _ => faults.push("starts outside the code".into()),
    }
    Ok(faults)
}

fn highest_registers(isa: &Isa, code: &[u8]) -> HighestRegisters {
    let mut highest = HighestRegisters::default();
    for named in steps(isa, code, 0..code.len()).filter_map(|step| Some(step.instruction?.highest_registers())) {
        highest.sgpr = highest.sgpr.max(named.sgpr);
        highest.vgpr = highest.vgpr.max(named.vgpr);
        highest.agpr = highest.agpr.max(named.agpr);
    }
    highest
}

/// The register files of which a kernel names more than its descriptor allocates.
fn shortages(highest: HighestRegisters, descriptor: Descriptor) -> Vec<String> {
    let (all, first_agpr) = (descriptor.vgprs(), descriptor.accum_offset());
    let vgprs = match first_agpr {
        Some(first) if highest.agpr.is_some() && first < all => shortage("VGPRs", highest.vgpr, first, "accum_offset"),
        _ => shortage("VGPRs", highest.vgpr, all + descriptor.shared_vgprs(), "next_free_vgpr"),
    };
    let agprs = shortage("AGPRs", highest.agpr, all.saturating_sub(first_agpr.unwrap_or(0)), "next_free_vgpr");
    let sgprs = descriptor.sgprs().and_then(|count| shortage("SGPRs", highest.sgpr, count, "next_free_sgpr"));
    [vgprs, agprs, sgprs].into_iter().flatten().collect()
}

fn shortage(file: &str, highest: Option<u16>, count: u32, directive: &str) -> Option<String> {
    let highest = highest.filter(|&highest| u32::from(highest) >= count)?;
    let letter = file[..1].to_ascii_lowercase();
    Some(format!("names {letter}{highest}, but its descriptor allocates {count} {file}: raise '.amdhsa_{directive}'"))
}
