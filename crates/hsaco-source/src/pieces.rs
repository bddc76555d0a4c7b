//! Cuts the written sections into pieces that each hold one kind of thing.

use std::ops::Range;

use hsaco_abi::amdgpu::{NOTE_OWNER_AMDGPU, NT_AMDGPU_METADATA, STT_AMDGPU_HSA_KERNEL};
use hsaco_abi::{KernelSymbol, Setup, descriptor, kernel_header};
use hsaco_elf::bytes_at;
use hsaco_gpu::WaveSize;
use hsaco_link::unwind;
use object::elf::*;

use super::image::{Image, LoadedSection, Symbol};
use super::{distances, guards};

pub struct Piece<'a> {
    /// An index into [`Image::sections`].
    pub section: usize,
    pub range: Range<u64>,
    /// Empty in a section without contents.
    pub bytes: &'a [u8],
    pub content: Content<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content<'a> {
    Data,
    Code {
        wave_size: WaveSize,
        /// Whether the size of a function covers it.
        is_in_function: bool,
    },
    /// Copies of a word that bring the next function to a multiple of `align`. There may be none.
    Padding {
        align: u64,
        word: Option<u32>,
    },
    /// An index into [`Image::pointers`].
    Pointer(usize),
    /// With the indices of its symbol and, if `.amdhsa_kernel` can make both, of its kernel's.
    Descriptor {
        symbol: usize,
        kernel: Option<usize>,
        entry: u64,
    },
    /// A word that is the distance from `base` to a function, or unless it is certain, may be.
    Distance {
        base: u64,
        target: u64,
        is_certain: bool,
    },
    /// A whole note, and the MessagePack in it.
    Metadata(&'a [u8]),
    /// The address and the size of the code that an entry of `.eh_frame` describes.
    Unwound {
        start: u64,
        end: u64,
    },
}

impl Piece<'_> {
    /// `None` if it is no code.
    pub fn wave_size(&self) -> Option<WaveSize> {
        if let Content::Code { wave_size, .. } = self.content { Some(wave_size) } else { None }
    }
}

pub type Claim<'a> = (Range<u64>, Content<'a>);

/// Each written section has at least one piece.
pub fn cut<'a>(image: &Image<'a>) -> Vec<Piece<'a>> {
    let pointers = image.pointers.iter().enumerate();
    let mut records: Vec<Claim> =
        pointers.map(|(index, it)| (it.address..it.address.wrapping_add(8), Content::Pointer(index))).collect();
    records.extend(image.functions.kernels().iter().filter_map(|it| descriptor_claim(image, it)));
    records.sort_by_key(|(range, _)| range.start);
    let mut entries: Vec<_> = guards::second_entries(image).collect();
    entries.sort_unstable();
    let (mut pieces, starts) = (Vec::new(), distances::function_starts(image));
    for (index, section) in image.sections.iter().enumerate().filter(|(_, section)| section.is_written()) {
        let [first, end] =
            [section.header.address, section.end()].map(|at| records.partition_point(|(range, _)| range.start < at));
        let mut claims = records[first..end].to_vec();
        match section.name {
            b".note" if image.system() == "amdhsa" => claims.extend(metadata_notes(image, section)),
            b".eh_frame" => claims.extend(unwound_code(image, section)),
            _ if section.header.kind == SHT_PROGBITS && !section.is_code() => {
                distances::claim(image, index, &starts, &mut claims)
            }
            _ => {}
        }
        let functions = if section.is_code() { claim_in_code(image, index, &entries, &mut claims) } else { Vec::new() };
        let start = section.header.address;
        claims.retain(|(range, _)| {
            start <= range.start && range.start <= range.end && range.end <= start + section.bytes.len() as u64
        });
        claims.sort_by_key(|(range, content)| {
            (range.start, !range.is_empty(), matches!(content, Content::Distance { .. }), range.end)
        });

        let mut cutter = Cutter { index, section, functions: &functions, image, at: start, pieces: &mut pieces };
        for (range, content) in claims {
            if range.start >= cutter.at {
                cutter.fill_to(range.start);
                cutter.push(range.end, content);
            }
        }
        cutter.fill_to(section.end());
        if section.header.size == 0 {
            cutter.push(start, Content::Data);
        }
    }
    pieces
}

struct Cutter<'a, 'c> {
    index: usize,
    section: &'c LoadedSection<'a>,
    /// By their starts.
    functions: &'c [Range<u64>],
    image: &'c Image<'a>,
    at: u64,
    pieces: &'c mut Vec<Piece<'a>>,
}

impl<'a> Cutter<'a, '_> {
    fn push(&mut self, end: u64, content: Content<'a>) {
        let bytes =
            bytes_at(self.section.bytes, self.at - self.section.header.address, end - self.at).unwrap_or_default();
        self.pieces.push(Piece { section: self.index, range: self.at..end, bytes, content });
        self.at = end;
    }

    /// Adds what nothing has claimed: data, or code up to each start or end of a function.
    fn fill_to(&mut self, end: u64) {
        while self.at < end {
            let (earlier, later) = self.functions.split_at(self.functions.partition_point(|it| it.start <= self.at));
            let around = earlier.last().filter(|function| function.end > self.at);
            let cuts = later.first().map(|next| next.start).into_iter().chain(around.map(|function| function.end));
            let start = earlier.last().map_or(self.section.header.address, |function| function.start);
            let wave_size = self.image.functions.wave_size_at(self.image.section_offset(self.index, start));
            let code = Content::Code { wave_size, is_in_function: around.is_some() };
            self.push(cuts.fold(end, u64::min), if self.section.is_code() { code } else { Content::Data });
        }
    }
}

fn descriptor_claim<'a>(image: &Image, kernel: &KernelSymbol) -> Option<Claim<'a>> {
    let Setup::Descriptor(record) = kernel.setup? else { return None };
    let (start, entry) = (kernel.symbol.value, record.entry(kernel.symbol.value));
    image.section_near(entry).filter(|&section| image.sections[section].is_code())?;
    let mut there = image.symbols_at(start);
    let (symbol, own) = there.find(|(_, it)| it.original_name.strip_suffix(descriptor::SUFFIX) == Some(kernel.name))?;
    let code = image.symbols_at(entry).find(|(_, code)| code.original_name == kernel.name && is_as_directed(own, code));
    let kernel = code.filter(|_| image.system() == "amdhsa").map(|(index, _)| index);
    Some((start..start + descriptor::SIZE as u64, Content::Descriptor { symbol, kernel, entry }))
}

/// Whether two symbols have the traits that `.amdhsa_kernel` gives them.
fn is_as_directed(descriptor: &Symbol, code: &Symbol) -> bool {
    (descriptor.entry.kind(), descriptor.entry.size) == (STT_OBJECT, descriptor::SIZE as u64)
        && code.entry.binding() == descriptor.entry.binding()
        && code.entry.visibility() == STV_PROTECTED
        && !code.is_local()
}

fn metadata_notes<'a>(image: &Image<'a>, section: &LoadedSection) -> Vec<Claim<'a>> {
    /// The sizes, the type and the owner's name.
    const HEADER_SIZE: u64 = 20;
    let notes = image.elf.section_notes(&section.header).into_iter().flatten().flatten();
    let mut claims = Vec::new();
    for note in notes.filter(|note| (note.owner, note.kind) == (NOTE_OWNER_AMDGPU, NT_AMDGPU_METADATA)) {
        let start = section.header.address + (note.data_offset - section.header.offset);
        let end = start + note.data.len().next_multiple_of(4) as u64;
        claims.push((start - HEADER_SIZE..end, Content::Metadata(note.data)));
    }
    claims
}

fn unwound_code<'a>(image: &Image, section: &LoadedSection) -> Vec<Claim<'a>> {
    let entries = unwind::entries(section.bytes).unwrap_or_default();
    entries.iter().filter_map(|entry| unwind_claim(image, section, entry)).collect()
}

/// The address and size fields of an FDE, if they describe code.
fn unwind_claim<'a>(image: &Image, section: &LoadedSection, entry: &unwind::Entry) -> Option<Claim<'a>> {
    // After the length and the link to the common entry.
    let mut fields = image.elf.encoding.fields(section.bytes[entry.range.clone()].get(8..16)?);
    let address = section.header.address + entry.range.start as u64 + 8;
    let start = address.wrapping_add_signed((fields.u32() as i32).into());
    let (code, end) = (&image.sections[image.section_near(start)?], start.wrapping_add(fields.u32().into()));
    let is_code = code.is_code() && code.header.address <= start && start < end && end <= code.end();
    (entry.common.is_some() && is_code).then_some((address..address + 8, Content::Unwound { start, end }))
}

/// Claims the data and the padding in a section of code, and returns where its functions lie.
fn claim_in_code(image: &Image, index: usize, entries: &[[u64; 2]], claims: &mut Vec<Claim>) -> Vec<Range<u64>> {
    let (section, mut functions) = (&image.sections[index], Vec::<Range<u64>>::new());
    let extent = section.header.address..section.end();
    for (_, symbol) in image.symbols_in(extent.clone()).filter(|(_, symbol)| symbol.section == Some(index)) {
        let (start, kind) = (symbol.entry.value, symbol.entry.kind());
        let range = start..start.saturating_add(symbol.entry.size);
        let is_kernel = image.is_kernel(index, start);
        match kind {
            STT_OBJECT => claims.push((range.clone(), Content::Data)),
            STT_AMDGPU_HSA_KERNEL => claims.push((start..start + kernel_header::SIZE as u64, Content::Data)),
            _ => {}
        }
        match functions.last_mut() {
            _ if !symbol.is_function() && !is_kernel => {}
            Some(same) if same.start == start => same.end = same.end.max(range.end),
            previous => {
                let end =
                    previous.filter(|previous| !previous.is_empty()).map_or(start, |previous| previous.end.min(start));
                claims.extend(padding(section, end..start, is_kernel));
                functions.push(range);
            }
        }
    }
    // The prologue before a second entry may then shrink, and grow into its padding.
    let later = &entries[entries.partition_point(|&[first, _]| first < extent.start)..];
    for &[first, second] in later.iter().take_while(|[_, second]| extent.contains(second)) {
        claims.extend(padding(section, first + 4..second, true).filter(|(range, _)| !range.is_empty()));
    }
    functions
}

/// What aligns a function: the equal words at the end of the gap before it. A kernel is aligned even without a gap.
fn padding<'a>(section: &LoadedSection, gap: Range<u64>, is_kernel: bool) -> Option<Claim<'a>> {
    let bytes = bytes_at(section.bytes, gap.start - section.header.address, gap.end - gap.start)?;
    let words = bytes.as_rchunks().1.iter().rev().map(|&word| u32::from_le_bytes(word));
    let word = words.clone().next().filter(|word| hsaco_code::FILLERS.contains(word));
    let size = 4 * words.take_while(|&other| Some(other) == word).count() as u64;
    let align = if is_kernel { descriptor::ENTRY_ALIGNMENT } else { (size + 1).next_power_of_two() };
    let is_aligned =
        gap.end.is_multiple_of(align) && align <= section.header.align && gap.end != section.header.address;
    (is_aligned && (is_kernel || size != 0))
        .then_some((gap.end - size % align..gap.end, Content::Padding { align, word }))
}
