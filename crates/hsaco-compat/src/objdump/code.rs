//! `-d`: which instruction set, which sections, and the pieces that they are listed in.

use std::borrow::Cow;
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
use hsaco_io::write_in_order_with;
use hsaco_isa::{Habits, HighVgprs, Isa, Processor};
use object::elf::SHT_NOBITS;

use super::listing::{Listing, Workspace};
use super::options::{Settings, View};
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
    pub labels: Cow<'a, [Label<'a>]>,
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
        let sections: Vec<_> = listed.into_iter().map(|index| &program.sections[index]).collect();
        for label in sections.iter().flat_map(|section| section.labelled_ranges()).flat_map(|block| block.labels) {
            if missing.is_empty() {
                break;
            }
            missing.remove(&*settings.shown(&label.name));
        }
        let source = (settings.line_numbers || settings.source).then(|| Mutex::new(Source::new(&self.elf, settings)));
        let listing = Listing { program: &program, isa, settings, source };
        let size: usize = sections.iter().map(|section| section.bytes.len()).sum();
        let pieces = sections.iter().flat_map(|section| pieces(section, settings)).flat_map(|piece| cut(piece, &isa));
        // Whether a source line is printed depends on the one before it.
        let is_parallel = size > 2 * BATCH_SIZE && listing.source.is_none();
        write_in_order_with(
            batches(pieces),
            || Workspace::new(isa),
            |workspace, batch: Vec<Piece>, out| batch.iter().for_each(|piece| listing.print(piece, workspace, out)),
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

fn pieces<'p>(section: &'p CodeSection, settings: &'p Settings) -> impl Iterator<Item = Piece<'p>> {
    let pieces = section.labelled_ranges().filter_map(|block| piece(section, block, settings));
    pieces.enumerate().map(|(index, piece)| Piece { opens_section: index == 0, ..piece })
}

/// What the flags leave of a block.
fn piece<'p>(section: &'p CodeSection, block: LabelledRange<'p>, settings: &Settings) -> Option<Piece<'p>> {
    let labels: Cow<[Label]> = match &settings.symbols[..] {
        [] if settings.all_symbols => block.labels.into(),
        [] => std::slice::from_ref(block.labels.last()?).into(),
        wanted => {
            let mut found = block.labels.to_vec();
            found.retain(|label| wanted.iter().any(|name| name.as_bytes() == &*settings.shown(&label.name)));
            if settings.all_symbols && !found.is_empty() { block.labels.into() } else { found.into() }
        }
    };
    let Range { start, end } = settings.addresses();
    let [start, end] =
        [start, end].map(|it| usize::try_from(it.saturating_sub(section.header.address)).unwrap_or(usize::MAX));
    let range = block.range.start.max(start)..block.range.end.min(end);
    let record =
        block.labels.iter().find(|label| label.kind == STT_AMDGPU_HSA_KERNEL || label.described_kernel().is_some());
    let record = record.filter(|_| range.start == block.range.start);
    let is_data = !settings.all_sections && section.header.is_code() && labels.iter().all(Label::is_data);
    (!labels.is_empty() && !range.is_empty()).then_some(Piece {
        section,
        opens_section: false,
        labels,
        record,
        range,
        is_data,
    })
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
            rest = Some(Piece { opens_section: false, labels: Cow::default(), record: None, range: at..end, ..piece });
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
