//! The distances that an edit must keep, because an address depends on them that no expression can give.
//!
//! Each becomes a `.hsaco_assert`, so that `asm` stops at an edit that would make the address wrong.

use hsaco_abi::Setup;
use hsaco_abi::distance::{Bound, Relation};

use super::anchors::{Anchors, Site};
use super::image::Image;
use super::marks::{Marks, Scope};
use super::pieces::{Content, Piece};
use super::spelling::{push_string, put};
use super::trace::Trace;

/// Places that must all move together.
pub struct Guard {
    pub places: Vec<u64>,
    pub reason: String,
}

pub fn find(image: &Image, pieces: &[Piece], traces: &[Trace], anchors: &Anchors) -> Vec<Guard> {
    let mut guards: Vec<_> = second_entries(image).map(second_entry_guard).collect();
    for piece in pieces {
        if let Content::Distance { base, target, is_certain: false } = piece.content {
            let reason = format!("the word at {:#x} may be this distance", piece.range.start);
            guards.push(Guard { places: vec![base, target], reason });
        }
    }
    let stray_pointers = image.pointers.iter().filter(|pointer| pointer.symbol.is_none());
    let mut stray_pointers =
        stray_pointers.filter(|it| matches!(anchors.site(it.addend as u64), Site::Outside(Some(_))));
    let doubtful = traces.iter().flat_map(|trace| &trace.doubtful);
    if let Some(first) = doubtful.clone().map(|it| it.origin).next().or_else(|| Some(stray_pointers.next()?.address)) {
        let mut places = table_starts(image, anchors);
        places.extend(doubtful.map(|it| it.anchor));
        let place = image.describe_place(first);
        guards.push(Guard {
            places,
            reason: format!("the address at {place} points outside its data, which may be any"),
        });
    }
    if let Some(&first) = traces.iter().flat_map(|trace| &trace.lost).next() {
        let mut places: Vec<_> = image.placed_symbols().map(|(_, symbol)| symbol.entry.value).collect();
        places.extend(anchors.tables.iter().map(|table| table.start));
        places.extend(traces.iter().flat_map(|trace| trace.lost.iter().chain(&trace.block_starts)));
        for trace in traces {
            places.extend(trace.references.iter().map(|reference| reference.anchor));
        }
        let place = image.describe_place(first);
        guards.push(Guard { places, reason: format!("the address at {place} is worked out at run time") });
    }
    for guard in &mut guards {
        guard.places.retain(|&place| image.section_near(place).is_some());
        guard.places.sort_unstable();
        guard.places.dedup();
    }
    guards.retain(|guard| guard.places.len() > 1);
    guards
}

/// The first and the second entry of each kernel that has two.
pub fn second_entries<'i>(image: &'i Image) -> impl Iterator<Item = [u64; 2]> + 'i {
    image.functions.kernels().iter().filter_map(|kernel| {
        let Setup::Descriptor(descriptor) = kernel.setup? else { return None };
        let entry = descriptor.entry(kernel.symbol.value);
        Some([entry, entry.wrapping_add(descriptor.second_entry()?)])
    })
}

fn second_entry_guard(entries: [u64; 2]) -> Guard {
    Guard { places: entries.into(), reason: "a kernel with preloaded arguments is also entered there".into() }
}

fn table_starts(image: &Image, anchors: &Anchors) -> Vec<u64> {
    let mut starts = Vec::new();
    for table in &anchors.tables {
        starts.push(table.start);
        starts.extend(image.symbols_in(table.clone()).map(|(_, symbol)| symbol.entry.value));
    }
    starts
}

pub fn print(guards: &[Guard], image: &Image, marks: &Marks, out: &mut Vec<u8>) {
    if !guards.is_empty() {
        put!(
            out,
            "\n; Addresses depend on these distances. Delete a line only after writing its address as an expression.\n"
        );
    }
    for Guard { places, reason } in guards {
        for (&from, &to) in places.iter().zip(&places[1..]) {
            let [mut from_name, mut to_name] = [Vec::new(), Vec::new()];
            marks.push_name(image, from, Scope::Fixed, &mut from_name);
            marks.push_name(image, to, Scope::Fixed, &mut to_name);
            let bound = Bound { relation: Relation::Exactly, bytes: (to - from) as i64 };
            push_assertion(&to_name, &from_name, bound, reason, out);
        }
    }
}

pub fn push_assertion(to: &[u8], from: &[u8], bound: Bound, reason: &str, out: &mut Vec<u8>) {
    out.extend([b"\t.hsaco_assert ", to, b" - ", from].concat());
    put!(out, " {} {}, ", bound.relation.sign(), bound.bytes);
    push_string(reason.as_bytes(), out);
    out.push(b'\n');
}
