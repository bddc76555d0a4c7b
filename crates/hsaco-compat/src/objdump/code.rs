//! `-d`: which instruction set, which sections, and the pieces that they are listed in.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Mutex;

use hsaco_abi::amdgpu::{
    AmdHeader, EF_AMDGPU_FEATURE_SRAMECC_V4, EF_AMDGPU_FEATURE_XNACK_V4, Feature, STT_AMDGPU_HSA_KERNEL,
};
use hsaco_abi::{descriptor, kernel_header};
use hsaco_asm::{Os, Target};
use hsaco_code::{CodeSection, Label, LabelledRange, Program, steps};
use hsaco_gpu::target;
use hsaco_io::write_in_order;
use hsaco_isa::{Habits, HighVgprs, Isa, Processor};
use object::elf::SHT_NOBITS;

use super::listing::Listing;
use super::options::View;
use super::source::Source;
use super::{Dump, failure};
use crate::{Failure, elf_names};

/// How much code a thread takes at a time: its text still fits the cache.
const BATCH_SIZE: usize = 16 << 10;
/// A longer block is cut, to bound memory and share the work. Finding where costs an extra decoding.
const LONGEST_PIECE: usize = 512 << 10;

/// A part of the listing that can be rendered on its own.
pub struct Piece<'a> {
    pub section: &'a CodeSection<'a>,
    pub opens_section: bool,
    /// The labels to print before it.
    pub labels: Vec<&'a Label<'a>>,
    /// The kernel descriptor or header that it starts with.
    pub record: Option<&'a Label<'a>>,
    pub range: Range<usize>,
    pub is_data: bool,
}

impl Piece<'_> {
    /// Where its instructions or data start.
    pub fn body_start(&self) -> usize {
        let size =
            |label: &Label| if label.kind == STT_AMDGPU_HSA_KERNEL { kernel_header::SIZE } else { descriptor::SIZE };
        self.range.start + self.record.map_or(0, size)
    }
}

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
        let mut pieces = Vec::new();
        for section in listed.into_iter().map(|index| &program.sections[index]) {
            let first = pieces.len();
            pieces.extend(section.labelled_ranges().filter_map(|block| self.piece(section, block, &mut missing)));
            pieces.get_mut(first).into_iter().for_each(|piece| piece.opens_section = true);
        }
        let source = (settings.line_numbers || settings.source).then(|| Mutex::new(Source::new(&self.elf, settings)));
        let listing = Listing { program: &program, isa, settings, source, recent: Mutex::default() };
        let size: usize = pieces.iter().map(|piece| piece.range.len()).fold(0, usize::saturating_add);
        let render = |batch: Vec<Piece>, out: &mut Vec<u8>| listing.print_all(&batch, out);
        let pieces = pieces.into_iter().flat_map(|piece| cut(piece, &isa));
        // Whether a source line is printed depends on the one before it.
        write_in_order(batches(pieces), render, size > 2 * BATCH_SIZE && listing.source.is_none(), self.console.out)?;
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

    /// What the flags leave of a block.
    fn piece<'p>(
        &self,
        section: &'p CodeSection,
        block: LabelledRange<'p>,
        missing: &mut BTreeSet<&[u8]>,
    ) -> Option<Piece<'p>> {
        let settings = self.settings;
        let labels: Vec<&Label> = match &settings.symbols[..] {
            [] if settings.all_symbols => block.labels.iter().collect(),
            [] => block.labels.last().into_iter().collect(),
            wanted => {
                let is_wanted =
                    |label: &&Label| wanted.iter().any(|name| name.as_bytes() == &*settings.shown(&label.name));
                let found: Vec<_> = block.labels.iter().filter(is_wanted).collect();
                missing.retain(|name| !found.iter().any(|label| *name == &*settings.shown(&label.name)));
                if settings.all_symbols && !found.is_empty() { block.labels.iter().collect() } else { found }
            }
        };
        let offset =
            |address: u64| usize::try_from(address.saturating_sub(section.header.address)).unwrap_or(usize::MAX);
        let addresses = settings.addresses();
        let range = block.range.start.max(offset(addresses.start))..block.range.end.min(offset(addresses.end));
        let has_record = |label: &&Label| label.kind == STT_AMDGPU_HSA_KERNEL || label.described_kernel().is_some();
        let record = block.labels.iter().find(has_record).filter(|_| range.start == block.range.start);
        let is_data = !settings.all_sections && section.header.is_code() && labels.iter().all(|label| label.is_data());
        (!labels.is_empty() && !range.is_empty()).then_some(Piece {
            section,
            opens_section: false,
            labels,
            record,
            range,
            is_data,
        })
    }
}

/// Cuts a long piece between instructions, and never in a run of zeros.
fn cut<'a>(piece: Piece<'a>, isa: &'a Isa) -> impl Iterator<Item = Piece<'a>> {
    let mut rest = Some(piece);
    std::iter::from_fn(move || {
        let mut piece = rest.take()?;
        let (code, start, end) = (piece.section.bytes, piece.body_start(), piece.range.end);
        // The high bits of VGPR numbers depend on the lines before.
        if piece.range.len() <= LONGEST_PIECE || code.is_empty() || HighVgprs::exist_in(isa) {
            return Some(piece);
        }
        let at = if piece.is_data {
            Some(start + LONGEST_PIECE / 2)
        } else {
            let mut starts = steps(isa, code, start..end).map(|step| step.offset);
            starts.find(|&at| at >= start + LONGEST_PIECE / 2 && code[at] != 0)
        };
        if let Some(at) = at {
            rest = Some(Piece { opens_section: false, labels: Vec::new(), record: None, range: at..end, ..piece });
            piece.range.end = at;
        }
        Some(piece)
    })
}

fn batches<'a>(mut pieces: impl Iterator<Item = Piece<'a>>) -> impl Iterator<Item = Vec<Piece<'a>>> {
    std::iter::from_fn(move || {
        let (mut batch, mut size) = (Vec::new(), 0usize);
        while size < BATCH_SIZE
            && let Some(piece) = pieces.next()
        {
            size = size.saturating_add(piece.range.len());
            batch.push(piece);
        }
        (!batch.is_empty()).then_some(batch)
    })
}
