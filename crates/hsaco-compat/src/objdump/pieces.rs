//! The pieces that code is listed in, and the batches of them that threads take.

use std::borrow::Cow;
use std::ops::Range;

use hsaco_abi::amdgpu::STT_AMDGPU_HSA_KERNEL;
use hsaco_abi::{descriptor, kernel_header};
use hsaco_code::{CodeSection, Label, LabelledRange, steps};
use hsaco_isa::{HighVgprs, Isa};

use super::options::Settings;

/// How much code a thread takes at a time: its text still fits the cache.
const BATCH_SIZE: usize = 8 << 10;
/// A longer block is cut, to bound memory and share the work. Finding where costs an extra decoding.
const LONGEST_PIECE: usize = 512 << 10;

/// A part of the listing that can be rendered on its own.
pub struct Piece<'a> {
    pub section: &'a CodeSection<'a>,
    /// The labels to print before it.
    pub labels: Cow<'a, [Label]>,
    /// The kernel descriptor or header that it starts with.
    pub record: Option<&'a Label>,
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

/// What a thread takes at a time.
pub struct Batch<'a> {
    pub section: &'a CodeSection<'a>,
    /// Where the section's first piece starts.
    pub opening: usize,
    contents: Contents<'a>,
}

enum Contents<'a> {
    /// The blocks that these labels start. Their thread makes the pieces, as there can be very many.
    Blocks(Range<usize>),
    Cut(Piece<'a>),
}

impl<'a> Batch<'a> {
    #[inline]
    pub fn for_each_piece(&self, settings: &Settings, mut work: impl FnMut(&Piece<'a>)) {
        match &self.contents {
            Contents::Cut(piece) => work(piece),
            Contents::Blocks(labels) => {
                for block in self.section.ranges_of(labels.clone()) {
                    piece(self.section, block, settings).inspect(&mut work);
                }
            }
        }
    }
}

pub fn batches<'a>(section: &'a CodeSection, settings: &'a Settings, isa: &'a Isa) -> impl Iterator<Item = Batch<'a>> {
    let first = section.labelled_ranges().find_map(|block| piece(section, block, settings));
    let (opening, labels, mut start) = (first.map_or(0, |piece| piece.range.start), &section.labels[..], 0);
    let groups = std::iter::from_fn(move || {
        let limit = labels.get(start)?.address.saturating_add(BATCH_SIZE as u64);
        let end = labels.partition_point(|label| label.address <= limit);
        // Only the last block of a batch can be long.
        let last = labels.partition_point(|label| label.address < labels[end - 1].address);
        let long = section.ranges_of(last..end).find(|block| block.range.len() > LONGEST_PIECE);
        let short = Contents::Blocks(start..if long.is_some() { last } else { end });
        let long = long.and_then(|block| piece(section, block, settings));
        start = end;
        Some([short].into_iter().chain(long.into_iter().flat_map(|piece| cut(piece, isa)).map(Contents::Cut)))
    });
    groups.flatten().map(move |contents| Batch { section, opening, contents })
}

/// What the flags leave of a block.
#[inline(always)]
fn piece<'p>(section: &'p CodeSection, block: LabelledRange<'p>, settings: &Settings) -> Option<Piece<'p>> {
    let labels: Cow<[Label]> = match &settings.symbols[..] {
        [] if settings.all_symbols => block.labels.into(),
        [] => std::slice::from_ref(block.labels.last()?).into(),
        wanted => {
            let mut found = block.labels.to_vec();
            found.retain(|label| {
                wanted.iter().any(|name| name.as_bytes() == &*settings.shown(&section.names.of(label)))
            });
            if settings.all_symbols && !found.is_empty() { block.labels.into() } else { found.into() }
        }
    };
    let Range { start, end } = settings.addresses();
    let [start, end] =
        [start, end].map(|it| usize::try_from(it.saturating_sub(section.header.address)).unwrap_or(usize::MAX));
    let range = block.range.start.max(start)..block.range.end.min(end);
    let record = block
        .labels
        .iter()
        .find(|label| label.kind == STT_AMDGPU_HSA_KERNEL || section.names.described_kernel(label).is_some());
    let record = record.filter(|_| range.start == block.range.start);
    let is_data = !settings.all_sections && section.header.is_code() && labels.iter().all(Label::is_data);
    (!labels.is_empty() && !range.is_empty()).then_some(Piece { section, labels, record, range, is_data })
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
            rest = Some(Piece { labels: Cow::default(), record: None, range: at..end, ..piece });
            piece.range.end = at;
        }
        Some(piece)
    })
}
