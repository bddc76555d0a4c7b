//! Shares the equal constants and strings of `SHF_MERGE` sections.

use foldhash::{HashMap, HashMapExt};
use object::elf::*;
use xxhash_rust::xxh3::xxh3_64;

use super::live::Live;
use super::program::{InputSection, Program, SectionId};
use super::{Merging, Options};

/// Input sections that are cut into pieces and put together anew.
#[derive(Default)]
pub struct Pool {
    pub members: Vec<SectionId>,
    pub align: u64,
    pub bytes: Vec<u8>,
    /// Those of each member, in order.
    pub pieces: Vec<Vec<Piece>>,
}

#[derive(Clone, Copy)]
pub struct Piece {
    /// In its input section.
    pub start: u64,
    /// In the pool; `None` if it is left out.
    pub output_offset: Option<u64>,
}

impl Pool {
    /// Where a byte of the member with this index went.
    #[inline]
    pub fn output_offset(&self, member: usize, offset: u64) -> Option<u64> {
        let pieces = &self.pieces[member];
        let piece = pieces[..pieces.partition_point(|piece| piece.start <= offset)].last()?;
        Some(piece.output_offset?.wrapping_add(offset - piece.start))
    }
}

pub fn is_mergeable(section: &InputSection, options: &Options) -> bool {
    let header = &section.header;
    (options.merging != Merging::Nothing || options.is_relocatable())
        && header.has_flag(SHF_MERGE)
        && !header.has_flag(SHF_WRITE)
        && header.entry_size != 0
        && !section.data.is_empty()
        && section.relocations.is_empty()
}

/// Whether two mergeable sections of one output section share a pool.
pub fn are_alike(left: &InputSection, right: &InputSection) -> bool {
    let (left, right) = (&left.header, &right.header);
    (left.flags ^ right.flags) & !u64::from(SHF_GROUP) == 0
        && left.entry_size == right.entry_size
        && (left.align == right.align || !left.has_flag(SHF_STRINGS))
}

/// A piece that is in the output.
struct Constant<'a> {
    bytes: &'a [u8],
    member: usize,
    piece: usize,
}

pub fn merge(members: Vec<SectionId>, program: &Program, live: &Live, options: &Options) -> Result<Pool, String> {
    let align = members.iter().map(|&id| program.sections[id].header.align).max().unwrap_or(1);
    let (mut pieces, mut constants) = (Vec::new(), Vec::new());
    for (member, &id) in members.iter().enumerate() {
        let (section, mut own) = (&program.sections[id], Vec::new());
        let mut rest = &*section.data;
        while !rest.is_empty() {
            let start = (section.data.len() - rest.len()) as u64;
            let bytes = first_size(section, rest).and_then(|size| rest.split_off(..size));
            let bytes =
                bytes.ok_or_else(|| format!("{}: the last entry is cut short", program.describe_place(id, start)))?;
            if !section.header.is_loaded() || live.uses_bytes(id, start, start + bytes.len() as u64) {
                constants.push(Constant { bytes, member, piece: own.len() });
            }
            own.push(Piece { start, output_offset: None });
        }
        pieces.push(own);
    }
    if align.saturating_mul(constants.len() as u64) > super::layout::MOST_PADDING {
        return Err(format!("{}: its entries are aligned to {align} bytes", program.describe_place(members[0], 0)));
    }

    let header = program.sections[members[0]].header;
    let terminator = if header.has_flag(SHF_STRINGS) { header.entry_size as usize } else { 0 };
    let shares_tails = terminator != 0 && options.merging == Merging::Tails;
    if shares_tails {
        constants.sort_by(|left, right| right.bytes.iter().rev().cmp(left.bytes.iter().rev()));
    } else {
        // lld's order: 32 groups, by five bits of a hash.
        constants.sort_by_cached_key(|it| xxh3_64(&it.bytes[..it.bytes.len() - terminator]) as u32 >> 27);
    }
    let (mut bytes, mut output_offsets) = (Vec::new(), HashMap::with_capacity(constants.len()));
    let mut last: &[u8] = &[];
    for constant in constants {
        let output_offset = *output_offsets.entry(constant.bytes).or_insert_with(|| {
            let is_tail = shares_tails && last.ends_with(constant.bytes);
            if !is_tail || !(bytes.len() - constant.bytes.len()).is_multiple_of(align as usize) {
                bytes.resize(bytes.len().next_multiple_of(align as usize), 0);
                bytes.extend_from_slice(constant.bytes);
                last = constant.bytes;
            }
            (bytes.len() - constant.bytes.len()) as u64
        });
        pieces[constant.member][constant.piece].output_offset = Some(output_offset);
    }
    Ok(Pool { members, align, bytes, pieces })
}

/// The size of the constant or the string at the start of `bytes`.
fn first_size(section: &InputSection, bytes: &[u8]) -> Option<usize> {
    let unit = usize::try_from(section.header.entry_size).ok()?;
    let units = match (section.header.has_flag(SHF_STRINGS), unit) {
        (false, _) => 0,
        (true, 1) => memchr::memchr(0, bytes)?,
        (true, _) => bytes.chunks_exact(unit).position(|character| character.iter().all(|&byte| byte == 0))?,
    };
    Some((units + 1) * unit)
}
