//! Writes the source: its head, and each section's pieces with the symbols and labels between them.

use hsaco_abi::amdgpu::{AmdHeader, STT_AMDGPU_HSA_KERNEL};
use hsaco_asm::{Assembler, CODE_OBJECT_VERSIONS, format};
use hsaco_elf::{Elf, demangle};
use object::elf::*;
use rayon::prelude::*;

use super::anchors::Anchors;
use super::guards::{self, Guard};
use super::image::{Image, LoadedSection, Symbol};
use super::marks::{self, Mark, Marks};
use super::pieces::{Content, Piece};
use super::spelling::{self, push_offset, put, shown};
use super::trace::Trace;
use super::{Verify, zero_sources};

#[derive(Clone, Copy)]
pub struct Printer<'a> {
    pub image: &'a Image<'a>,
    pub marks: &'a Marks,
    pub anchors: &'a Anchors<'a>,
    pub guards: &'a [Guard],
    pub verify: Verify,
}

/// Writes one piece.
pub struct PieceWriter<'a> {
    pub printer: Printer<'a>,
    pub piece: &'a Piece<'a>,
    /// The piece's marks that are still to be written.
    pub marks: &'a [(u64, Mark)],
    pub out: Vec<u8>,
}

impl<'a> Printer<'a> {
    pub fn print(self, pieces: &'a [Piece<'a>], traces: &[Trace]) -> Vec<u8> {
        let (mut parts, zeros) = (vec![self.head()], zero_sources::settings(traces.iter().map(|it| it.zero_sources)));
        parts.par_extend(
            (0..pieces.len()).into_par_iter().map(|index| self.piece(pieces, &traces[index], &zeros, index)),
        );
        let mut text = parts.concat();
        guards::print(self.guards, self.image, self.marks, &mut text);
        text
    }

    fn target(self) -> Vec<u8> {
        let (image, mut out) = (self.image, Vec::new());
        let (processor, is_hsa) = (image.isa.processor(), image.system() == "amdhsa");
        let sramecc = image.target.sramecc().filter(|_| is_hsa && processor.has_sramecc);
        let xnack = image.target.xnack().filter(|_| is_hsa && processor.has_xnack);
        let id = hsaco_gpu::target::new(processor.name, sramecc, xnack);
        put!(out, "\t.amdgcn_target \"amdgcn-amd-{}--{id}\"\n", image.system());
        if let Some(version) = image.elf.header.code_object_version().filter(|_| is_hsa) {
            let version = version.clamp(*CODE_OBJECT_VERSIONS.start(), *CODE_OBJECT_VERSIONS.end());
            put!(out, "\t.amdhsa_code_object_version {version}\n");
        }
        out
    }

    fn head(self) -> Vec<u8> {
        let (image, mut out) = (self.image, Vec::new());
        put!(out, "{}{}\n", format::FIRST_LINE, format::NEWEST);
        let is_debug = |name: &[u8]| name.starts_with(b".debug");
        if image.elf.sections().into_iter().flatten().any(|it| image.elf.section_name(&it).is_ok_and(is_debug)) {
            put!(out, "; The debug information is left out, because an edit would make it wrong.\n");
        }
        out.extend(self.target());
        let comment =
            image.elf.section_named(".comment").ok().flatten().and_then(|it| image.elf.section_data(&it).ok());
        for line in comment.unwrap_or_default().split(|&byte| byte == 0) {
            if !line.is_empty() && !line.starts_with(b"Linker: ") {
                put!(out, "\t.ident ");
                spelling::push_string(line, &mut out);
                out.push(b'\n');
            }
        }
        put!(out, "\n; The order of these decides that of the dynamic symbol table.\n");
        for symbol in image.symbols.iter().filter(|symbol| !symbol.is_local()) {
            put!(out, "\t.{} {}\n", if symbol.entry.binding() == STB_WEAK { "weak" } else { "globl" }, symbol.name);
            if symbol.section.is_none() {
                describe(symbol, &mut out);
                if !symbol.entry.is_undefined() {
                    put!(
                        out,
                        "\t.set {0}, {1:#x}\n\t.size {0}, {2}\n",
                        symbol.name,
                        symbol.entry.value,
                        symbol.entry.size
                    );
                }
            }
        }
        out
    }

    fn piece(self, pieces: &'a [Piece<'a>], trace: &Trace, zeros: &[Option<bool>], index: usize) -> Vec<u8> {
        let (piece, earlier) = (&pieces[index], &pieces[..index]);
        let of_section = |other: &&Piece| other.section == piece.section;
        let (previous, next) = (earlier.last().filter(of_section), pieces.get(index + 1).filter(of_section));
        // Padding may be empty, and then comes between the marks of one address.
        let all = &self.marks.by_section[piece.section];
        let boundary = |later: &Piece| {
            all.partition_point(|&(at, mark)| at < later.range.start || at == later.range.start && mark.is_end())
        };
        let marks = &all[previous.map_or(0, |_| boundary(piece))..next.map_or(all.len(), boundary)];
        let mut writer = PieceWriter { printer: self, piece, marks, out: Vec::with_capacity(8 * piece.bytes.len()) };
        if previous.is_none() {
            start_section(&self.image.sections[piece.section], &mut writer.out);
        }
        match piece.content {
            Content::Code { wave_size, is_in_function } => {
                if self.image.isa.wave32() && earlier.iter().rev().find_map(Piece::wave_size) != Some(wave_size) {
                    put!(writer.out, "\t.hsaco_wave_size {}\n", wave_size.lanes());
                }
                match zeros[index] {
                    same if same == zeros[..index].last().copied().flatten() => {}
                    Some(on) => put!(writer.out, "\t.hsaco_zero_unused_sources {}\n", u8::from(on)),
                    None => put!(writer.out, "\t.hsaco_zero_unused_sources default\n"),
                }
                let isa = self.image.isa.with_wave_size(wave_size).with_zero_sources(zeros[index]);
                writer.code(&isa, is_in_function, trace);
            }
            Content::Padding { align, word } => writer.padding(align, word),
            Content::Data | Content::Distance { is_certain: false, .. } => writer.data(piece.range.clone()),
            Content::Distance { base, target, .. } => writer.distance(base, target),
            Content::Pointer(index) => writer.pointer(&self.image.pointers[index]),
            Content::Descriptor { symbol, kernel, entry } => writer.descriptor(symbol, kernel, entry),
            Content::Metadata(document) => writer.metadata(document),
            Content::Unwound { start, end } => writer.unwound(start, end),
        }
        std::mem::take(&mut writer.marks)
            .iter()
            .for_each(|&(address, mark)| writer.mark(piece.range.end, address, mark));
        writer.out
    }

    /// Whether a part of a source puts these bytes into a section. With [`Verify::WholeObject`] it is taken to.
    pub fn gives(self, part: &[u8], section: &str, bytes: &[u8]) -> bool {
        let assemble = || {
            let object = Assembler::new().assemble("", &[&self.target(), part].concat()).ok()?.object;
            let elf = Elf::parse(&object).ok()?;
            Some(elf.section_data(&elf.section_named(section).ok()??).ok()? == bytes)
        };
        self.verify == Verify::WholeObject || assemble() == Some(true)
    }
}

fn start_section(section: &LoadedSection, out: &mut Vec<u8>) {
    const FLAGS: [(u32, char); 3] = [(SHF_ALLOC, 'a'), (SHF_WRITE, 'w'), (SHF_EXECINSTR, 'x')];
    let flags: String =
        FLAGS.iter().filter(|(flag, _)| section.header.has_flag(*flag)).map(|(_, letter)| letter).collect();
    let kind = match section.header.kind {
        SHT_PROGBITS => "progbits".into(),
        SHT_NOBITS => "nobits".into(),
        SHT_NOTE => "note".into(),
        SHT_INIT_ARRAY => "init_array".into(),
        SHT_FINI_ARRAY => "fini_array".into(),
        other => format!("{other:#x}"),
    };
    put!(out, "\n\t.section {}, \"{flags}\", @{kind}\n", spelling::name(section.name).unwrap_or_default());
    if section.header.align > 1 {
        put!(out, "\t.p2align {}\n", section.header.align.ilog2());
    }
}

pub fn push_visibility(symbol: &Symbol, out: &mut Vec<u8>) {
    if let Some(visibility) =
        [None, Some("internal"), Some("hidden"), Some("protected")][usize::from(symbol.entry.visibility())]
    {
        put!(out, "\t.{visibility} {}\n", symbol.name);
    }
}

/// Appends a symbol's visibility and type.
fn describe(symbol: &Symbol, out: &mut Vec<u8>) {
    push_visibility(symbol, out);
    match symbol.entry.kind() {
        STT_FUNC => put!(out, "\t.type {}, @function\n", symbol.name),
        STT_OBJECT => put!(out, "\t.type {}, @object\n", symbol.name),
        STT_AMDGPU_HSA_KERNEL => put!(out, "\t.amdgpu_hsa_kernel {}\n", symbol.name),
        _ => {}
    }
}

impl PieceWriter<'_> {
    /// Writes the marks for the line that holds the bytes from `start` to `end`.
    #[inline]
    pub fn reach(&mut self, start: u64, end: u64) {
        while let Some((&(address, mark), rest)) = self.marks.split_first().filter(|(first, _)| first.0 < end) {
            self.marks = rest;
            self.mark(start, address, mark);
        }
    }

    /// Writes a mark while the assembler is at `here`.
    pub fn mark(&mut self, here: u64, address: u64, mark: Mark) {
        let (image, offset, mut name) = (self.printer.image, address.wrapping_sub(here) as i64, Vec::new());
        match mark {
            Mark::End(index) => {
                put!(self.out, "\t.size {}, .", image.symbols[index].name);
                push_offset(offset, &mut self.out);
                return put!(self.out, "-{}\n", image.symbols[index].name);
            }
            Mark::EndLabel => put!(name, ".Lend{address:x}"),
            Mark::Label => self.printer.marks.push_label(address, &mut name),
            Mark::Symbol(index) => {
                self.introduce(&image.symbols[index], offset == 0);
                name.extend(image.symbols[index].name.as_bytes());
            }
        }
        if offset == 0 {
            self.out.extend(name.iter().chain(b":\n"));
        } else {
            put!(self.out, "\t.set {}, .{offset:+}\n", String::from_utf8_lossy(&name));
        }
    }

    /// Writes what comes before a symbol's label.
    fn introduce(&mut self, symbol: &Symbol, is_here: bool) {
        let image = self.printer.image;
        if symbol.entry.kind() != STT_NOTYPE {
            let readable = demangle(symbol.original_name);
            match readable.as_bytes() {
                same if same == symbol.original_name => put!(self.out, "\n"),
                other => put!(self.out, "\n; {}\n", shown(other)),
            }
        }
        // How much alignment a variable needs is unknown, so it keeps all that it has.
        let most = image.sections[self.piece.section].header.align.max(1).ilog2();
        let align = symbol.entry.value.trailing_zeros().min(most);
        if symbol.entry.kind() == STT_OBJECT && is_here && align != 0 {
            put!(self.out, "\t.p2align {align}\n");
        }
        describe(symbol, &mut self.out);
        if symbol.entry.size != 0 && marks::end_of(image, symbol).is_none() {
            put!(self.out, "\t.size {}, {}\n", symbol.name, symbol.entry.size);
        }
    }
}
