//! `-d`: which instruction set, and which sections.

use std::collections::BTreeSet;
use std::sync::Mutex;

use hsaco_abi::amdgpu::{AmdHeader, EF_AMDGPU_FEATURE_SRAMECC_V4, EF_AMDGPU_FEATURE_XNACK_V4, Feature};
use hsaco_asm::{Os, Target};
use hsaco_code::Program;
use hsaco_gpu::target;
use hsaco_io::write_in_order_with;
use hsaco_isa::{Habits, Isa, Processor};
use object::elf::SHT_NOBITS;

use super::listing::Listing;
use super::options::View;
use super::pieces::batches;
use super::source::Source;
use super::{Dump, failure};
use crate::{Failure, elf_names};

/// So much code is listed sooner than threads start.
const MOST_ON_ONE_THREAD: usize = 32 << 10;

impl<'a> Dump<'a, '_> {
    pub(super) fn print_code(&mut self) -> Result<(), Failure> {
        let (settings, isa) = (self.settings, self.isa()?);
        if Habits::of(self.console.dialect).contains(Habits::LISTS_TARGET) {
            self.print_target()?;
        }
        let mut program = self.check(Program::new(self.elf))?;
        let every_section = settings.all_sections || !settings.sections.is_empty() || !settings.symbols.is_empty();
        let mut listed = Vec::new();
        for (header, _) in self.sections()? {
            if header.size > 0 && (every_section || header.is_code() && header.kind != SHT_NOBITS) {
                let section = self.check(program.load(header.index))?;
                if settings.symbolize_operands {
                    section.label_branch_targets(&isa);
                }
                section.label_start();
                listed.push(header.index);
            }
        }
        if settings.shows(View::Relocations) {
            self.check(program.load_references())?;
        }
        let mut missing: BTreeSet<&[u8]> = settings.symbols.iter().map(|name| name.as_bytes()).collect();
        let sections: Vec<_> = listed.into_iter().map(|index| &program.sections[index]).collect();
        for section in &sections {
            for label in section.labelled_ranges().flat_map(|block| block.labels) {
                if missing.is_empty() {
                    break;
                }
                missing.remove(&*settings.shown(&section.names.of(label)));
            }
        }
        let source = (settings.line_numbers || settings.source).then(|| Mutex::new(Source::new(&self.elf, settings)));
        let listing = Listing { program: &program, isa, settings, source };
        let size: usize = sections.iter().map(|section| section.bytes.len()).sum();
        // Whether a source line is printed depends on the one before it.
        let is_parallel = size > MOST_ON_ONE_THREAD && listing.source.is_none();
        write_in_order_with(
            sections.iter().flat_map(|section| batches(section, settings, &isa)),
            || self.stencils.loan(),
            |stencils, batch, out| listing.print(&batch, stencils.of(isa), out),
            is_parallel,
            self.console.out,
        )?;
        for warning in listing.source.and_then(|source| source.into_inner().ok()).into_iter().flat_map(Source::warnings)
        {
            self.warn(warning)?;
        }
        for name in missing {
            self.warn(format_args!("failed to disassemble missing symbol {}", String::from_utf8_lossy(name)))?;
        }
        Ok(())
    }

    /// Like LLVM, this reads the header's flags as those of code object v4, whatever the version.
    fn print_target(&mut self) -> std::io::Result<()> {
        let header = self.elf.header;
        let Some(processor) = header.processor() else { return Ok(()) };
        let sramecc = Feature::from_flags(header.flags, EF_AMDGPU_FEATURE_SRAMECC_V4).setting();
        let xnack = Feature::from_flags(header.flags, EF_AMDGPU_FEATURE_XNACK_V4).setting();
        let id = target::new(
            processor.name,
            sramecc.filter(|_| processor.has_sramecc),
            xnack.filter(|_| processor.has_xnack),
        );
        let own = format!("amdgpu-amd-{}", Os::of_header(&header).name());
        let target = Target::new(
            self.settings.triple.as_deref().unwrap_or(&own),
            Isa::new(processor).with_dialect(self.console.dialect),
        );
        writeln!(self.console.out, "\t.amdgcn_target \"{}-{id}\"", target.triple())
    }

    /// The flags decide, then the file. Like LLVM, this takes no feature from the file, so not the wave size.
    fn isa(&mut self) -> Result<Isa, Failure> {
        let settings = self.settings;
        let named =
            settings.triple.as_deref().or(settings.arch_name.as_deref().filter(|name| !name.starts_with("gfx")));
        let own = if self.elf.is_amdgpu() && elf_names::architecture(&self.elf) != "r600" {
            "amdgcn"
        } else {
            elf_names::architecture(&self.elf)
        };
        let architecture = named.map_or(own, |triple| triple.split('-').next().unwrap_or(triple));
        if !target::is_gpu_architecture(architecture) {
            let hint = if self.elf.is_amdgpu() { "" } else { "; `hsaco disasm` lists the GPU code in a host file" };
            return Err(failure(
                self.origin,
                format_args!("only amdgcn instructions can be disassembled, not {architecture}{hint}"),
            ));
        }
        let processor: &Processor = match &settings.cpu {
            Some(name) => target::processor(&target::from_file(name))
                .ok_or_else(|| Failure::Message(format!("'{name}' is not a recognized processor for this target")))?,
            None => hsaco_abi::target_of(&self.elf).as_ref().and_then(target::processor).ok_or_else(|| {
                failure(self.origin, "the file names no processor that is known; name one with --mcpu")
            })?,
        };
        let mut isa = Isa::new(processor).with_dialect(self.console.dialect);
        for feature in &settings.features {
            if !isa.set_feature(feature.trim_start_matches(['+', '-']), !feature.starts_with('-')) {
                writeln!(
                    self.console.err,
                    "'{feature}' is not a recognized feature for this target (ignoring feature)"
                )?;
            }
        }
        Ok(isa)
    }
}
