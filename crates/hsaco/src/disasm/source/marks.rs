//! Names the addresses that something refers to, and lists what stands between the bytes: symbols, labels and sizes.

use ::object::elf::STV_DEFAULT;
use foldhash::HashMap;

use super::image::{Image, Symbol};
use super::pieces::{Content, Piece};
use super::spelling::{self, put};
use super::trace::Trace;
use crate::disasm::digits;

pub struct Marks {
    /// For each area, in order.
    pub by_area: Vec<Vec<(u64, Mark)>>,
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
pub enum Need {
    /// Those whose distance the assembler knows.
    Local,
    /// Also those whose distance the linker knows.
    Fixed,
}

impl Need {
    pub fn of(form: super::trace::Form) -> Self {
        if form.is_local() { Self::Local } else { Self::Fixed }
    }
}

/// Where a symbol ends, if it has a size that stays within its section.
pub fn end_of(image: &Image, symbol: &Symbol) -> Option<u64> {
    let (area, start) = (&image.areas[symbol.area?], symbol.entry.value);
    start.checked_add(symbol.entry.size).filter(|&end| area.header.address <= start && start < end && end <= area.end())
}

fn symbol_for<'i>(image: &'i Image, address: u64, need: Need) -> Option<&'i Symbol<'i>> {
    image.symbols_at(address).map(|(_, symbol)| symbol).find(|symbol| {
        let is_fixed = need == Need::Fixed && symbol.entry.visibility() != STV_DEFAULT;
        // One at the end of its section would not move with the next, which may start there.
        let is_inside = symbol.area.is_some_and(|area| address < image.areas[area].end());
        symbol.is_operand && is_inside && (symbol.is_local() || is_fixed)
    })
}

pub fn place(image: &Image, pieces: &[Piece], traces: &[Trace]) -> Marks {
    let mut marks = Marks { by_area: vec![Vec::new(); image.areas.len()], slots: HashMap::default() };
    for (index, symbol) in image.placed_symbols() {
        let own = &mut marks.by_area[symbol.area.unwrap_or_default()];
        own.push((symbol.entry.value, Mark::Symbol(index)));
        own.extend(end_of(image, symbol).map(|end| (end, Mark::End(index))));
    }
    for reference in traces.iter().flat_map(|trace| &trace.references) {
        marks.label(image, reference.target, Need::of(reference.form));
    }
    let mut has_slot = vec![false; image.symbols.len()];
    for piece in pieces {
        match piece.content {
            Content::Descriptor { entry, .. } => marks.label(image, entry, Need::Fixed),
            Content::Unwound { start, end } => {
                marks.label(image, start, Need::Local);
                marks.by_area[image.area_near(start).unwrap_or_default()].push((end, Mark::EndLabel));
            }
            Content::Pointer(index) => {
                let pointer = &image.pointers[index];
                if pointer.symbol.is_none() {
                    marks.label(image, pointer.addend as u64, Need::Fixed);
                }
                let symbol = pointer.symbol.or_else(|| Some(image.symbols_at(pointer.addend as u64).next()?.0));
                if let Some(symbol) = symbol.filter(|_| image.areas[piece.area].name == b".got")
                    && spelling::is_plain(&image.symbols[symbol].name)
                    && !std::mem::replace(&mut has_slot[symbol], true)
                {
                    marks.slots.insert(pointer.address, format!(".Lgot.{}", image.symbols[symbol].name));
                }
            }
            _ => {}
        }
    }
    for own in &mut marks.by_area {
        own.sort_unstable();
        own.dedup();
    }
    marks
}

impl Marks {
    fn label(&mut self, image: &Image, address: u64, need: Need) {
        if symbol_for(image, address, need).is_none()
            && let Some(area) = image.area_near(address)
        {
            self.by_area[area].push((address, Mark::Label));
        }
    }

    /// Appends the symbol or the label that stands for an address.
    pub fn push_name(&self, image: &Image, address: u64, need: Need, out: &mut Vec<u8>) {
        match symbol_for(image, address, need) {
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
