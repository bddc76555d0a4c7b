//! Names the addresses that something refers to, and lists what stands between the bytes: symbols, labels and sizes.

use foldhash::HashMap;
use hsaco_code::Form;
use hsaco_io::digits;
use object::elf::STV_DEFAULT;

use super::anchors::Anchors;
use super::guards::Guard;
use super::image::{Image, Symbol};
use super::pieces::{Content, Piece};
use super::spelling::{self, put};
use super::trace::Trace;

pub struct Marks {
    /// For each section, in order.
    pub by_section: Vec<Vec<(u64, Mark)>>,
    /// The labels of GOT slots, which say what the slots point to.
    slots: HashMap<u64, String>,
}

/// Those at one address come in this order, with any padding between the ends and the starts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    /// The end of the symbol with this index.
    End(usize),
    EndLabel,
    Symbol(usize),
    Label,
}

impl Mark {
    pub fn is_end(self) -> bool {
        matches!(self, Self::End(_) | Self::EndLabel)
    }
}

/// Which symbols can stand for an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Those whose distance the assembler knows.
    Local,
    /// Also those whose distance the linker knows.
    Fixed,
}

impl Scope {
    /// Only the halves and the whole of a distance have a relocation.
    pub fn of(form: Form) -> Self {
        if matches!(form, Form::Low | Form::High | Form::Whole) { Self::Fixed } else { Self::Local }
    }
}

/// Where a symbol ends, if it has a size that stays within its section.
pub fn end_of(image: &Image, symbol: &Symbol) -> Option<u64> {
    let (section, start) = (&image.sections[symbol.section?], symbol.entry.value);
    start
        .checked_add(symbol.entry.size)
        .filter(|&end| section.header.address <= start && start < end && end <= section.end())
}

fn symbol_for<'i>(image: &'i Image, address: u64, scope: Scope) -> Option<&'i Symbol<'i>> {
    for (_, symbol) in image.symbols_at(address) {
        let is_fixed = scope == Scope::Fixed && symbol.entry.visibility() != STV_DEFAULT;
        // One at the end of its section would not move with the next, which may start there.
        let is_inside = symbol.section.is_some_and(|section| address < image.sections[section].end());
        if symbol.is_operand && is_inside && (symbol.is_local() || is_fixed) {
            return Some(symbol);
        }
    }
    None
}

pub fn place(image: &Image, pieces: &[Piece], traces: &[Trace], anchors: &Anchors, guards: &[Guard]) -> Marks {
    let mut marks = Marks { by_section: vec![Vec::new(); image.sections.len()], slots: HashMap::default() };
    for (index, symbol) in image.placed_symbols() {
        let own = &mut marks.by_section[symbol.section.unwrap_or_default()];
        own.push((symbol.entry.value, Mark::Symbol(index)));
        own.extend(end_of(image, symbol).map(|end| (end, Mark::End(index))));
    }
    for reference in traces.iter().flat_map(|trace| &trace.references) {
        marks.label(image, reference.anchor, Scope::of(reference.form));
    }
    for &place in guards.iter().flat_map(|guard| &guard.places) {
        marks.label(image, place, Scope::Fixed);
    }
    let mut has_slot = vec![false; image.symbols.len()];
    for piece in pieces {
        match piece.content {
            Content::Descriptor { entry, .. } => marks.label(image, entry, Scope::Fixed),
            Content::Distance { base, target, is_certain: true } => {
                marks.label(image, base, Scope::Local);
                marks.label(image, target, Scope::Fixed);
            }
            Content::Unwound { start, end } => {
                marks.label(image, start, Scope::Local);
                marks.by_section[image.section_near(start).unwrap_or_default()].push((end, Mark::EndLabel));
            }
            Content::Pointer(index) => {
                let pointer = &image.pointers[index];
                if pointer.symbol.is_none() {
                    marks.label(image, anchors.of_pointer(pointer.addend as u64), Scope::Fixed);
                }
                let symbol = pointer.symbol.or_else(|| Some(image.symbols_at(pointer.addend as u64).next()?.0));
                if let Some(symbol) = symbol.filter(|_| image.sections[piece.section].name == b".got")
                    && spelling::is_plain(&image.symbols[symbol].name)
                    && !std::mem::replace(&mut has_slot[symbol], true)
                {
                    marks.slots.insert(pointer.address, format!(".Lgot.{}", image.symbols[symbol].name));
                }
            }
            _ => {}
        }
    }
    for own in &mut marks.by_section {
        own.sort_unstable();
        own.dedup();
    }
    marks
}

impl Marks {
    fn label(&mut self, image: &Image, address: u64, scope: Scope) {
        if symbol_for(image, address, scope).is_none()
            && let Some(section) = image.section_near(address)
        {
            self.by_section[section].push((address, Mark::Label));
        }
    }

    /// Appends the symbol or the label that stands for an address.
    pub fn push_name(&self, image: &Image, address: u64, scope: Scope, out: &mut Vec<u8>) {
        match symbol_for(image, address, scope) {
            Some(symbol) => out.extend(symbol.name.as_bytes()),
            None => self.push_label(address, out),
        }
    }

    pub fn push_label(&self, address: u64, out: &mut Vec<u8>) {
        if let Some(name) = self.slots.get(&address) {
            return put!(out, "{name}");
        }
        out.extend(b".L");
        digits::push_hex(out, address, 1);
    }
}
