//! Joins the `.eh_frame` sections: equal common entries are shared, and the entries of code that is gone are dropped.

use std::ops::Range;

use foldhash::HashMap;

use super::live::Live;
use super::merge::{Piece, Pool};
use super::program::{Definition, Program, SectionId};

/// Where in an entry its link to the common entry is, after the length.
const LINK: usize = 4;

pub struct Entry {
    pub range: Range<usize>,
    /// The start of the common entry of a function's entry.
    pub common: Option<usize>,
}

fn word_at(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

fn damaged(program: &Program, section: SectionId, at: usize) -> String {
    format!("{}: the unwind entry is damaged", program.describe_place(section, at as u64))
}

/// The entries up to the end or a terminator. The error is the offset of one that is damaged.
pub fn entries(bytes: &[u8]) -> Result<Vec<Entry>, usize> {
    let (mut entries, mut start) = (Vec::new(), 0);
    while start < bytes.len() {
        let end = match word_at(bytes, start) {
            Some(0) => break,
            Some(length @ 4..) if length <= bytes.len() - start - LINK => start + LINK + length,
            _ => return Err(start),
        };
        let common = match word_at(bytes, start + LINK).ok_or(start)? {
            0 => None,
            distance => Some((start + LINK).checked_sub(distance).ok_or(start)?),
        };
        entries.push(Entry { range: start..end, common });
        start = end;
    }
    Ok(entries)
}

/// An entry, and the member and the piece that it is.
type Found<'a> = (&'a [u8], usize, usize);

pub fn join(members: Vec<SectionId>, program: &Program, live: &Live) -> Result<Pool, String> {
    // Each is a common entry, and then the entries that use it.
    let mut families = Vec::<Vec<Found>>::new();
    let (mut family_of, mut pieces) = (HashMap::default(), Vec::new());
    for (member, &id) in members.iter().enumerate() {
        let section = &program.sections[id];
        let mut references: Vec<_> = section.relocations.iter().map(|it| (it.offset as usize, it.symbol)).collect();
        references.sort_unstable();
        let entries = entries(&section.data).map_err(|at| damaged(program, id, at))?;
        let mut own_families = HashMap::default();
        for (piece, Entry { range, common }) in entries.iter().enumerate() {
            let found = (&section.data[range.clone()], member, piece);
            let next = references.get(references.partition_point(|&(at, _)| at < range.start));
            let symbol = next.filter(|(at, _)| range.contains(at)).map(|&(_, symbol)| symbol);
            let Some(common) = common else {
                let family = *family_of.entry((found.0, symbol)).or_insert_with(|| {
                    families.push(vec![found]);
                    families.len() - 1
                });
                own_families.insert(range.start, family);
                continue;
            };
            let family = *own_families.get(common).ok_or_else(|| damaged(program, id, range.start))?;
            if symbol.is_some_and(
                |id| matches!(program.symbols[id].definition, Definition::Section(code) if live.sections[code]),
            ) {
                families[family].push(found);
            }
        }
        let starts = entries.iter().map(|entry| entry.range.start).chain(entries.last().map(|last| last.range.end));
        pieces.push(starts.map(|start| Piece { start: start as u64, output_offset: None }).collect::<Vec<_>>());
    }

    let mut bytes = Vec::new();
    for family in families {
        let common = bytes.len();
        for (entry, member, piece) in family {
            let start = bytes.len();
            pieces[member][piece].output_offset = Some(start as u64);
            bytes.extend_from_slice(entry);
            if start != common {
                bytes[start + LINK..][..4].copy_from_slice(&((start + LINK - common) as u32).to_le_bytes());
            }
        }
    }
    bytes.extend_from_slice(&[0; 4]);
    let align = members.iter().map(|&id| program.sections[id].header.align).max().unwrap_or(1);
    Ok(Pool { members, align, bytes, pieces })
}
