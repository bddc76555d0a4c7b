//! Cuts the written sections into pieces that each hold one kind of thing.

use std::ops::Range;

use ::object::elf::*;
use foldhash::HashMap;

use super::image::{Area, Image};
use crate::link::unwind;
use crate::object::amdgpu::{NOTE_OWNER_AMDGPU, NT_AMDGPU_METADATA, STT_AMDGPU_HSA_KERNEL};
use crate::object::{bytes_at, descriptor, kernel_header};

pub const KERNEL_ALIGNMENT: u64 = 256;

pub struct Piece<'a> {
    /// An index into [`Image::areas`].
    pub area: usize,
    pub range: Range<u64>,
    /// Empty in a section without contents.
    pub bytes: &'a [u8],
    pub content: Content<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content<'a> {
    Data,
    Code {
        wave64: bool,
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
    /// A whole note, and the MessagePack in it.
    Metadata(&'a [u8]),
    /// The address and the size of the code that an entry of `.eh_frame` describes.
    Unwound {
        start: u64,
        end: u64,
    },
}

type Claim<'a> = (Range<u64>, Content<'a>);

/// Each written section has at least one piece.
pub fn cut<'a>(image: &Image<'a>) -> Vec<Piece<'a>> {
    let descriptors = descriptors(image);
    let waves = Waves::of(image, &descriptors);
    let mut pieces = Vec::new();
    for (index, area) in image.areas.iter().enumerate().filter(|(_, area)| area.is_written()) {
        let pointers = image.pointers.iter().enumerate();
        let mut claims: Vec<_> =
            pointers.map(|(index, it)| (it.address..it.address.wrapping_add(8), Content::Pointer(index))).collect();
        claims.extend(descriptors.iter().cloned());
        match area.name {
            b".note" if image.system() == "amdhsa" => claims.extend(metadata_notes(image, area)),
            b".eh_frame" => claims.extend(unwound_code(image, area)),
            _ => {}
        }
        let functions = if area.is_code() { claim_in_code(image, index, &waves, &mut claims) } else { Vec::new() };
        let start = area.header.address;
        claims.retain(|(range, _)| {
            start <= range.start && range.start <= range.end && range.end <= start + area.bytes.len() as u64
        });
        claims.sort_by_key(|(range, _)| (range.start, range.end));

        let mut cutter = Cutter { index, area, functions: &functions, waves: &waves, at: start, pieces: &mut pieces };
        for (range, content) in claims {
            if range.start >= cutter.at {
                cutter.fill_to(range.start);
                cutter.push(range.end, content);
            }
        }
        cutter.fill_to(area.end());
        if area.header.size == 0 {
            cutter.push(start, Content::Data);
        }
    }
    pieces
}

struct Cutter<'a, 'c> {
    index: usize,
    area: &'c Area<'a>,
    /// By their starts.
    functions: &'c [Range<u64>],
    waves: &'c Waves,
    at: u64,
    pieces: &'c mut Vec<Piece<'a>>,
}

impl<'a> Cutter<'a, '_> {
    fn push(&mut self, end: u64, content: Content<'a>) {
        let bytes = bytes_at(self.area.bytes, self.at - self.area.header.address, end - self.at).unwrap_or_default();
        self.pieces.push(Piece { area: self.index, range: self.at..end, bytes, content });
        self.at = end;
    }

    /// Adds what nothing has claimed: data, or code up to each start or end of a function.
    fn fill_to(&mut self, end: u64) {
        while self.at < end {
            let (earlier, later) = self.functions.split_at(self.functions.partition_point(|it| it.start <= self.at));
            let around = earlier.last().filter(|function| function.end > self.at);
            let cuts = later.first().map(|next| next.start).into_iter().chain(around.map(|function| function.end));
            let wave64 = self.waves.is_64(earlier.last().map(|function| function.start));
            let code = Content::Code { wave64, is_in_function: around.is_some() };
            self.push(cuts.fold(end, u64::min), if self.area.is_code() { code } else { Content::Data });
        }
    }
}

/// The wave size of each kernel, by its address.
struct Waves {
    kernels: HashMap<u64, bool>,
    /// Other functions are read as wave64 if every kernel is.
    others: bool,
}

impl Waves {
    fn of(image: &Image, descriptors: &[Claim]) -> Self {
        let wave64 = |(range, content): &Claim| {
            let Content::Descriptor { symbol, entry, .. } = *content else { return None };
            let bytes = descriptor_bytes(&image.areas[image.symbols[symbol].area?], range.start)?;
            Some((entry, descriptor::WAVE32.get(bytes) == 0))
        };
        let kernels: HashMap<_, _> = descriptors.iter().filter_map(wave64).collect();
        Self { others: !kernels.is_empty() && kernels.values().all(|&wave64| wave64), kernels }
    }

    fn is_64(&self, function: Option<u64>) -> bool {
        function.and_then(|start| self.kernels.get(&start).copied()).unwrap_or(self.others)
    }
}

fn descriptor_bytes<'a>(area: &Area<'a>, address: u64) -> Option<&'a [u8]> {
    bytes_at(area.bytes, address.checked_sub(area.header.address)?, descriptor::SIZE as u64)
}

fn descriptors<'a>(image: &Image<'a>) -> Vec<Claim<'a>> {
    let claim = |(index, symbol): (usize, &super::image::Symbol)| {
        let (kernel_name, start) = (symbol.original_name.strip_suffix(b".kd")?, symbol.entry.value);
        let entry = start.wrapping_add(descriptor::ENTRY.get(descriptor_bytes(&image.areas[symbol.area?], start)?));
        image.area_near(entry).filter(|&area| image.areas[area].is_code())?;
        // The directive decides these traits of the two symbols.
        let is_usual = (symbol.entry.kind(), symbol.entry.size) == (STT_OBJECT, descriptor::SIZE as u64);
        let kernel = image.symbols_at(entry).find(|(_, kernel)| {
            kernel.original_name == kernel_name
                && kernel.entry.binding() == symbol.entry.binding()
                && kernel.entry.visibility() == STV_PROTECTED
                && !kernel.is_local()
        });
        let kernel = kernel.filter(|_| is_usual && image.system() == "amdhsa").map(|(index, _)| index);
        Some((start..start + descriptor::SIZE as u64, Content::Descriptor { symbol: index, kernel, entry }))
    };
    image.placed_symbols().filter_map(claim).collect()
}

fn metadata_notes<'a>(image: &Image<'a>, area: &Area) -> Vec<Claim<'a>> {
    /// The sizes, the type and the owner's name.
    const HEADER_SIZE: u64 = 20;
    let notes = image.elf.section_notes(&area.header).into_iter().flatten().flatten();
    let claim = |note: crate::object::Note<'a>| {
        let start = area.header.address + (note.data_offset - area.header.offset);
        (start - HEADER_SIZE..start + note.data.len().next_multiple_of(4) as u64, Content::Metadata(note.data))
    };
    notes.filter(|note| (note.owner, note.kind) == (NOTE_OWNER_AMDGPU, NT_AMDGPU_METADATA)).map(claim).collect()
}

fn unwound_code<'a>(image: &Image, area: &Area) -> Vec<Claim<'a>> {
    let claim = |entry: unwind::Entry| {
        // After the length and the link to the common entry.
        let mut fields = image.elf.encoding.fields(area.bytes[entry.range.clone()].get(8..16)?);
        let address = area.header.address + entry.range.start as u64 + 8;
        let start = address.wrapping_add_signed((fields.u32() as i32).into());
        let (code, end) = (&image.areas[image.area_near(start)?], start.wrapping_add(fields.u32().into()));
        let is_code = code.is_code() && code.header.address <= start && start < end && end <= code.end();
        (entry.common.is_some() && is_code).then_some((address..address + 8, Content::Unwound { start, end }))
    };
    unwind::entries(area.bytes).unwrap_or_default().into_iter().filter_map(claim).collect()
}

/// Claims the data and the padding in a section of code, and returns where its functions lie.
fn claim_in_code(image: &Image, index: usize, waves: &Waves, claims: &mut Vec<Claim>) -> Vec<Range<u64>> {
    let (area, mut functions) = (&image.areas[index], Vec::<Range<u64>>::new());
    let is_inside = |address: u64| (area.header.address..area.end()).contains(&address);
    for (_, symbol) in image.placed_symbols().filter(|(_, it)| it.area == Some(index) && is_inside(it.entry.value)) {
        let (start, kind) = (symbol.entry.value, symbol.entry.kind());
        let range = start..start.saturating_add(symbol.entry.size);
        let is_kernel = kind == STT_AMDGPU_HSA_KERNEL || waves.kernels.contains_key(&start);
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
                claims.extend(padding(area, end..start, is_kernel));
                functions.push(range);
            }
        }
    }
    functions
}

/// What aligns a function: the equal words at the end of the gap before it. A kernel is aligned even without a gap.
fn padding<'a>(area: &Area, gap: Range<u64>, is_kernel: bool) -> Option<Claim<'a>> {
    let bytes = bytes_at(area.bytes, gap.start - area.header.address, gap.end - gap.start)?;
    let words = || bytes.as_rchunks().1.iter().rev().map(|&word| u32::from_le_bytes(word));
    let word = words().next().filter(|word| super::code::FILLERS.contains(word));
    let size = 4 * words().take_while(|&other| Some(other) == word).count() as u64;
    let align = if is_kernel { KERNEL_ALIGNMENT } else { (size + 1).next_power_of_two() };
    let is_aligned = gap.end.is_multiple_of(align) && align <= area.header.align && gap.end != area.header.address;
    (is_aligned && (is_kernel || size != 0))
        .then_some((gap.end - size % align..gap.end, Content::Padding { align, word }))
}
