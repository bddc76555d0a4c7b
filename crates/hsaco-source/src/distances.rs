//! Finds the words of data that are distances to functions, as in a relative vtable. No relocation marks them.
//!
//! A number can be such a distance by chance, and must then not change with an edit. So a word is written as a distance
//! only where its whole object reads that way. Where much of it does, the source asserts the distance.

use std::ops::Range;

use foldhash::HashMap;
use hsaco_elf::bytes_at;

use super::image::Image;
use super::pieces::{Claim, Content};

/// Where the entries of a relative vtable count from: after its offset to the top, and its type.
const VTABLE_HEADER: u64 = 8;
/// An object is suspected if one word in so many is a distance.
const SUSPECT_SHARE: usize = 4;

/// The start of each function, and whether it is a kernel's. No code takes the address of a kernel.
pub type Starts = HashMap<u64, bool>;

pub fn function_starts(image: &Image) -> Starts {
    let mut starts = Starts::default();
    for (_, symbol) in image.placed_symbols().filter(|(_, symbol)| symbol.is_function()) {
        starts.insert(symbol.entry.value, image.is_kernel(symbol.section.unwrap_or_default(), symbol.entry.value));
    }
    starts
}

/// Adds those in one section of data.
pub fn claim(image: &Image, index: usize, starts: &Starts, claims: &mut Vec<Claim>) {
    let section = &image.sections[index];
    let mut cuts = vec![(section.header.address, false), (section.end(), false)];
    for (_, symbol) in image.symbols_in(section.header.address..section.end()) {
        cuts.push((symbol.entry.value, symbol.original_name.starts_with(b"_ZTV")));
        cuts.push((symbol.entry.value.saturating_add(symbol.entry.size).min(section.end()), false));
    }
    cuts.sort_unstable();
    for (&(start, is_vtable), &(end, _)) in cuts.iter().zip(&cuts[1..]) {
        if let Some(bytes) = bytes_at(section.bytes, start - section.header.address, end - start) {
            claim_in_object(start, bytes, is_vtable, starts, claims);
        }
    }
}

fn claim_in_object(start: u64, bytes: &[u8], is_vtable: bool, starts: &Starts, claims: &mut Vec<Claim>) {
    let words = (start..).step_by(4).zip(bytes.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word)));
    // These are padding, or the upper half of a distance in 64 bits.
    let words = words.filter(|&(_, word)| word != 0 && word != -1);
    let count = words.clone().count();
    let readings =
        [Some(start + VTABLE_HEADER), Some(start), None].map(|base| read_as_distances(words.clone(), base, starts));
    let Some(mut found) = readings.into_iter().max_by_key(Vec::len) else { return };
    let (is_whole, has_kernel) = (found.len() == count, found.iter().any(|(_, _, target)| starts[target]));
    if !is_whole {
        found.retain(|(_, _, target)| !starts[target]);
    }
    if is_vtable || found.len() * SUSPECT_SHARE >= count {
        let is_certain = is_vtable && !is_whole || is_whole && !has_kernel;
        claims.extend(
            found.into_iter().map(|(range, base, target)| (range, Content::Distance { base, target, is_certain })),
        );
    }
}

/// The words that lead from `base`, or else each from itself, to a function: each with both ends of its distance.
fn read_as_distances(
    words: impl Iterator<Item = (u64, i32)>,
    base: Option<u64>,
    starts: &Starts,
) -> Vec<(Range<u64>, u64, u64)> {
    let mut found = Vec::new();
    for (address, word) in words {
        let base = base.unwrap_or(address);
        let target = base.wrapping_add_signed(word.into());
        if target.is_multiple_of(4) && starts.contains_key(&target) {
            found.push((address..address + 4, base, target));
        }
    }
    found
}
