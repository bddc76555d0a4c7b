//! Whether a kernel's symbols, descriptor and metadata are there and agree.

use foldhash::HashSet;
use hsaco_abi::descriptor::{self, Descriptor, ENTRY_ALIGNMENT};
use hsaco_abi::metadata::{KernelMetadata, Signature};
use hsaco_abi::{Functions, Kernel, KernelSymbol, Setup};
use hsaco_elf::Elf;
use hsaco_gpu::Processor;
use hsaco_io::text::printable_bytes;
use object::elf::STB_LOCAL;

use super::finding;
use crate::{Finding, Rule, rules};

const LARGEST_WORKGROUP: u32 = 1024;

pub struct Object<'o, 'a> {
    pub elf: &'o Elf<'a>,
    pub functions: &'o Functions<'a>,
    /// If not, a part that is missing may come from another object, and nothing has its address yet.
    pub is_linked: bool,
    pub function_names: HashSet<&'a [u8]>,
}

/// The findings about one kernel.
struct Findings {
    name: String,
    all: Vec<Finding>,
}

impl Findings {
    /// `fault` goes on from the kernel's name.
    fn add(&mut self, rule: &'static Rule, fault: impl std::fmt::Display, help: impl ToString) {
        let message = format!("kernel '{}' {fault}", hsaco_io::text::printable(&self.name));
        self.all.push(Finding { kernel: Some(self.name.clone()), ..finding(rule, message, help) });
    }
}

impl<'a> Object<'_, 'a> {
    pub fn check(&self, kernel: &Kernel<'a>, signature: Option<&Signature>) -> Vec<Finding> {
        let name = String::from_utf8_lossy(kernel.symbol.map_or(kernel.name(), |symbol| symbol.name)).into_owned();
        let mut findings = Findings { name, all: Vec::new() };
        if self.is_linked {
            self.check_parts(kernel, &mut findings);
        }
        let Some(symbol) = &kernel.symbol else { return findings.all };
        let Some(Setup::Descriptor(descriptor)) = symbol.setup else {
            findings.add(&rules::DESCRIPTOR, "has a descriptor that is cut short", "write it with '.amdhsa_kernel'");
            return findings.all;
        };
        if self.is_linked {
            self.check_addresses(symbol, descriptor, &mut findings);
        }
        check_lds(descriptor, kernel.metadata.as_ref(), &mut findings);
        if let Some(metadata) = &kernel.metadata {
            check_agreement(descriptor, metadata, &mut findings);
            check_workgroup(metadata, &mut findings);
            signature.iter().for_each(|signature| check_arguments(metadata, signature, &mut findings));
        }
        findings.all
    }

    fn check_parts(&self, kernel: &Kernel, findings: &mut Findings) {
        if let Some(metadata) = kernel.metadata.as_ref().filter(|it| it.lacks_suffix || kernel.symbol.is_none()) {
            let (suffix, help) = match metadata.lacks_suffix {
                true => ("", "its name ends in '.kd'"),
                false => (".kd", "add an '.amdhsa_kernel' block"),
            };
            let name = printable_bytes(metadata.symbol());
            let message = format!("the metadata lists '{name}{suffix}', but there is no such descriptor");
            let kernel = Some(findings.name.clone());
            findings.all.push(Finding { kernel, ..finding(&rules::DESCRIPTOR, message, help) });
        }
        let Some(symbol) = &kernel.symbol else { return };
        if kernel.metadata.as_ref().is_none_or(|metadata| metadata.lacks_suffix) {
            let fault = "has no metadata, so the runtime cannot launch it";
            findings.add(&rules::METADATA_MISSING, fault, "list it in an '.amdgpu_metadata' block");
        }
        if symbol.symbol.binding() == STB_LOCAL {
            let fault = "is local or hidden, so the runtime will not find it";
            findings.add(&rules::KERNEL_SYMBOL, fault, "declare it '.globl' before '.amdhsa_kernel'");
        }
        let name = printable_bytes(kernel.name());
        if kernel.name() != symbol.name && !self.function_names.contains(kernel.name()) {
            let fault = format!("is called '{name}' in the metadata, so the runtime will not find it");
            findings.add(&rules::KERNEL_SYMBOL, fault, "give '.name' the name of its symbol");
        } else if kernel.metadata.is_some() && !self.function_names.contains(kernel.name()) {
            let fault = "has no symbol of a function, so the runtime will not find it";
            findings.add(&rules::KERNEL_SYMBOL, fault, format!("add '.type {name},@function'"));
        }
    }

    fn check_addresses(&self, symbol: &KernelSymbol<'a>, descriptor: Descriptor, findings: &mut Findings) {
        let entry = descriptor.entry(symbol.symbol.value);
        if !symbol.symbol.value.is_multiple_of(descriptor::SIZE as u64) {
            let fault = "has a descriptor that is not aligned to 64 bytes";
            findings.add(&rules::DESCRIPTOR, fault, "put '.p2align 6' before '.amdhsa_kernel'");
        }
        if !entry.is_multiple_of(ENTRY_ALIGNMENT) {
            let fault = "does not start at a multiple of 256 bytes";
            findings.add(&rules::DESCRIPTOR, fault, "put '.p2align 8' before its label");
        }
        let start = self.functions.body(symbol).ok().flatten().map(|body| body.start);
        let address =
            start.and_then(|at| Some(self.elf.section(at.section).ok()?.address.wrapping_add(at.offset as u64)));
        if address != Some(entry) {
            findings.add(&rules::DESCRIPTOR, "starts outside the code", "put its label in '.text'");
        }
    }
}

fn check_lds(descriptor: Descriptor, metadata: Option<&KernelMetadata>, findings: &mut Findings) {
    let Processor { name, hardware, .. } = descriptor.processor;
    let asked = descriptor.get(descriptor::LDS_BYTES).max(metadata.and_then(|it| it.lds_bytes).unwrap_or(0));
    if asked > hardware.lds_bytes && descriptor.processor != Processor::unknown() {
        let fault =
            format!("asks for {asked} bytes of LDS, and a work-group on {name} can have {}", hardware.lds_bytes);
        findings.add(&rules::LDS_SIZE, fault, "lower 'group_segment_fixed_size'");
    }
}

fn check_agreement(descriptor: Descriptor, metadata: &KernelMetadata, findings: &mut Findings) {
    // Older compilers leave the size of the arguments out of the descriptor.
    let kernarg_bytes = Some(descriptor.get(descriptor::KERNARG_BYTES)).filter(|&size| size != 0);
    for (key, stated, own) in [
        ("wavefront_size", metadata.wave_size, Some(descriptor.wave_size().lanes())),
        ("group_segment_fixed_size", metadata.lds_bytes, Some(descriptor.get(descriptor::LDS_BYTES))),
        ("private_segment_fixed_size", metadata.scratch_bytes, Some(descriptor.get(descriptor::SCRATCH_BYTES))),
        ("kernarg_segment_size", metadata.kernarg_bytes, kernarg_bytes),
    ] {
        if let Some((stated, own)) = stated.zip(own).filter(|(stated, own)| stated != own) {
            let fault = format!("has '.{key}: {stated}' in its metadata, and {own} in its descriptor");
            findings.add(&rules::METADATA_MISMATCH, fault, "make the two agree");
        }
    }
}

fn check_workgroup(metadata: &KernelMetadata, findings: &mut Findings) {
    let Some(most) = metadata.max_workgroup_size else { return };
    if most == 0 {
        let help = format!("set '.max_flat_workgroup_size' to between 1 and {LARGEST_WORKGROUP}");
        findings.add(&rules::WORKGROUP_SIZE, "allows work-groups of no work-items", help);
    } else if let Some(required) = metadata.required_workgroup_size.filter(|&size| size > most.min(LARGEST_WORKGROUP)) {
        let fault =
            format!("requires work-groups of {required} work-items, and can have {}", most.min(LARGEST_WORKGROUP));
        findings.add(&rules::WORKGROUP_SIZE, fault, "make '.reqd_workgroup_size' fit '.max_flat_workgroup_size'");
    }
}

fn check_arguments(metadata: &KernelMetadata, signature: &Signature, findings: &mut Findings) {
    let ends = signature.arguments.iter().filter_map(|argument| Some(argument.offset?.saturating_add(argument.size)));
    if let Some((end, size)) = ends.max().zip(metadata.kernarg_bytes).filter(|&(end, size)| end > size.into()) {
        let fault = format!("has arguments that take {end} bytes, in a segment of {size}");
        findings.add(&rules::ARGUMENTS, fault, "raise '.kernarg_segment_size'");
    }
}
