//! What keeps the runtime from loading or launching a kernel. Its own errors say nothing of the cause.

mod code;
mod kernel;

pub use code::check_code;
use foldhash::{HashMap, HashSet};
use hsaco_abi::amdgpu::{self, AmdHeader};
use hsaco_abi::metadata::{Note, Signature};
use hsaco_abi::{Functions, Kernel};
use hsaco_elf::{Elf, Error, Relocation, Result, Symbols};
use hsaco_io::text::printable_bytes;
use object::elf::{ET_REL, SHT_DYNSYM, SHT_RELA, SHT_SYMTAB, STT_FUNC, STT_OBJECT};

use crate::{Finding, Rule, Severity, rules};

/// The relocations that the loader applies.
const LOADABLE: [u32; 5] = [
    amdgpu::R_AMDGPU_ABS32,
    amdgpu::R_AMDGPU_ABS32_LO,
    amdgpu::R_AMDGPU_ABS32_HI,
    amdgpu::R_AMDGPU_ABS64,
    amdgpu::R_AMDGPU_RELATIVE64,
];

fn finding(rule: &'static Rule, message: impl ToString, help: impl ToString) -> Finding {
    Finding::new(rule, message.to_string(), Some(help.to_string()))
}

/// Whether it is of a version that the runtime loads by descriptors and MessagePack.
fn is_checked(elf: &Elf) -> bool {
    elf.header.code_object_version().is_some_and(|version| version >= 3)
}

/// The runtime joins the notes, but for those that disagree with an earlier one.
pub fn check_notes(elf: &Elf, notes: &[Note], unreadable: Option<&Error>) -> Vec<Finding> {
    let (mut findings, mut printf) = (Vec::new(), None);
    if let Some(error) = unreadable.filter(|_| is_checked(elf)) {
        let message = format!("the runtime may not be able to read the metadata: {error}");
        findings.push(Finding::new(&rules::METADATA_MISSING, message, None));
    }
    for (note, number) in notes.iter().zip(1..).filter(|_| is_checked(elf)) {
        let key = match &note.printf {
            _ if note.version != notes[0].version => "amdhsa.version",
            Some(own) if *printf.get_or_insert(own) != own => "amdhsa.printf",
            _ => continue,
        };
        let lost: Vec<_> = note.kernels.iter().map(|kernel| printable_bytes(kernel.symbol())).collect();
        let message = format!(
            "the runtime will drop metadata note {number}, whose '{key}' differs from an earlier one's, \
             and with it these kernels: {}",
            lost.join(", ")
        );
        findings.push(Finding::new(&rules::METADATA_MISSING, message, None));
    }
    findings
}

pub fn check_object<'a>(
    elf: &Elf<'a>,
    functions: &Functions<'a>,
    kernels: &[Kernel<'a>],
    signatures: &HashMap<Vec<u8>, Signature>,
) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    if !is_checked(elf) {
        return Ok(findings);
    }
    let is_linked = elf.header.kind != ET_REL;
    let object = kernel::Object { elf, functions, is_linked, function_names: function_names(elf)? };
    for kernel in kernels {
        findings.extend(object.check(kernel, signatures.get(kernel.name())));
    }
    if is_linked {
        check_relocations(elf, &mut findings)?;
    }
    if is_linked && kernels.is_empty() && elf.sections()?.any(|section| section.is_code() && section.size != 0) {
        let message = "there is code but no kernel descriptor, so nothing can be launched";
        let found = finding(&rules::DESCRIPTOR, message, "add an '.amdhsa_kernel' block");
        findings.push(Finding { severity: Severity::Warning, note: Some("it may be a library of functions"), ..found });
    }
    Ok(findings)
}

fn function_names<'a>(elf: &Elf<'a>) -> Result<HashSet<&'a [u8]>> {
    let mut names = HashSet::default();
    for symbols in [elf.symbols(SHT_SYMTAB)?, elf.symbols(SHT_DYNSYM)?] {
        for symbol in symbols.iter().filter(|symbol| symbol.kind() == STT_FUNC) {
            names.insert(symbols.name(&symbol)?);
        }
    }
    Ok(names)
}

fn check_relocations(elf: &Elf, findings: &mut Vec<Finding>) -> Result<()> {
    let (symbols, mut seen) = (elf.symbols(SHT_DYNSYM)?, HashSet::default());
    for table in elf.sections()?.filter(|table| table.kind == SHT_RELA && table.info == 0) {
        for relocation in elf.relocations(&table)? {
            if seen.insert((relocation.kind, relocation.symbol)) {
                findings.extend(relocation_fault(&relocation, &symbols)?);
            }
        }
    }
    Ok(())
}

fn relocation_fault(relocation: &Relocation, symbols: &Symbols) -> Result<Option<Finding>> {
    if !LOADABLE.contains(&relocation.kind) {
        let kind = amdgpu::relocation_name(relocation.kind).map_or(relocation.kind.to_string(), String::from);
        let message = format!("the loader cannot apply the relocation of type {kind} at {:#x}", relocation.offset);
        return Ok(Some(finding(&rules::RELOCATION, message, "make its symbol '.hidden' or '.protected'")));
    }
    if relocation.symbol == 0 {
        return Ok(None);
    }
    let symbol = symbols.get(relocation.symbol)?;
    let name = printable_bytes(symbols.name(&symbol)?);
    Ok(if symbol.is_undefined() {
        let message = format!("the loader needs the address of '{name}', which nothing here defines");
        let found = finding(&rules::RELOCATION, message, "define it, or link the object that does");
        Some(Finding {
            severity: Severity::Warning,
            note: Some("the host program may define it before loading"),
            ..found
        })
    } else if !matches!(symbol.kind(), STT_OBJECT | STT_FUNC | amdgpu::STT_AMDGPU_HSA_KERNEL) {
        let message = format!("the loader needs the address of '{name}', and does not find a symbol without a type");
        Some(finding(&rules::RELOCATION, message, format!("add '.type {name},@object'")))
    } else {
        None
    })
}
