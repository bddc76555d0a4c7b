//! A function's instructions, or a constant's words, as lines in which no address is left.

use std::cell::OnceCell;
use std::fmt::Write;

use foldhash::{HashMap, HashSet};
use hsaco_abi::amdgpu::*;
use hsaco_abi::{Function, SectionOffset};
use hsaco_code::{Address, Part, Reference, Step, addresses, steps};
use hsaco_isa::{Argument, Isa};

use super::places::{Owner, OwnerKind, Places, stable_name};
use crate::{CodeObject, Error};

/// How many bytes of a constant share a line.
const ROW_SIZE: usize = 16;

/// A line of a symbolic listing. A label's number is kept apart, because it changes when another label is added.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Line {
    /// Empty if the line defines its label.
    pub text: String,
    pub label: Option<usize>,
    /// Where in the text the label goes.
    pub label_at: usize,
}

/// A function or a constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Item {
    start: SectionOffset,
    size: usize,
    is_code: bool,
    /// That of the kernel that reaches it.
    is_wave32: bool,
}

impl Item {
    pub fn code(function: &Function, is_wave32: bool) -> Self {
        Self { start: function.start, size: function.code.len(), is_code: true, is_wave32 }
    }

    pub fn is_code(&self) -> bool {
        self.is_code
    }
}

#[derive(Default)]
pub struct Listing {
    pub lines: Vec<Line>,
    /// How many labels it defines. Their numbers start at 0.
    pub labels: usize,
    /// What its lines refer to, in order and each once.
    pub reached: Vec<Reached>,
}

pub struct Reached {
    pub name: String,
    pub item: Item,
}

/// Lists items so that equal ones give equal lines, wherever they and what they refer to lie.
pub struct Lister<'a> {
    places: Places<'a>,
    isa: Isa,
    /// Where any code refers to data that no symbol covers, in order. Each is taken to start a constant.
    unnamed_starts: OnceCell<Vec<SectionOffset>>,
}

enum Target {
    /// An offset in the function.
    Local(usize),
    Named(String),
}

impl<'a> Lister<'a> {
    pub fn new(object: &CodeObject<'a>) -> Result<Self, Error> {
        let isa = hsaco_abi::isa_of(&object.elf).map_err(Error::new)?;
        Ok(Self { places: Places::new(object).map_err(Error::new)?, isa, unnamed_starts: OnceCell::new() })
    }

    pub fn list(&self, item: Item) -> Listing {
        let Walk { mut listing, unnamed, .. } = self.walk(item);
        for start in unnamed {
            let name = String::from_utf8_lossy(self.places.program.sections[start.section].name).into_owned();
            let item = Item { start, size: self.unnamed_size(start), is_code: false, ..item };
            listing.reached.push(Reached { name, item });
        }
        listing
    }

    fn walk(&self, item: Item) -> Walk<'_, 'a> {
        let isa = self.isa.with_wave_size(self.isa.processor().wave_size(item.is_wave32));
        let (listing, unnamed, seen) = Default::default();
        let mut walk = Walk { places: &self.places, isa, item, listing, unnamed, seen };
        let bytes = self.places.program.sections[item.start.section].bytes.get(item.start.offset..).unwrap_or_default();
        let bytes = &bytes[..item.size.min(bytes.len())];
        if item.is_code {
            walk.list_code(bytes)
        } else {
            walk.list_data(bytes)
        }
        walk
    }

    /// Up to the next symbol or unnamed constant, without the zeros at the end, which may be padding.
    fn unnamed_size(&self, start: SectionOffset) -> usize {
        let starts = self.unnamed_starts.get_or_init(|| self.find_unnamed_starts());
        let next = starts.get(starts.partition_point(|&other| other <= start));
        let to_next = next.filter(|next| next.section == start.section).map(|next| next.offset - start.offset);
        let size = self.places.unlabelled_size(start).min(to_next.unwrap_or(usize::MAX));
        let section = &self.places.program.sections[start.section];
        let bytes = section.bytes.get(start.offset..start.offset + size).unwrap_or_default();
        let has_pointers =
            section.references_from(start.offset).len() > section.references_from(start.offset + size).len();
        if has_pointers { size } else { bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1) }
    }

    fn find_unnamed_starts(&self) -> Vec<SectionOffset> {
        let mut starts = Vec::new();
        for function in &self.places.functions {
            starts.extend(self.walk(Item::code(function, self.isa.wave32())).unnamed);
        }
        starts.sort_unstable();
        starts
    }
}

/// The listing of one item.
struct Walk<'l, 'a> {
    places: &'l Places<'a>,
    isa: Isa,
    item: Item,
    listing: Listing,
    /// The data that it refers to and no symbol covers.
    unnamed: Vec<SectionOffset>,
    seen: HashSet<SectionOffset>,
}

impl Walk<'_, '_> {
    fn list_code(&mut self, code: &[u8]) {
        let isa = self.isa;
        let steps: Vec<_> = steps(&isa, code, 0..code.len()).collect();
        let addresses = addresses(&steps);
        let mut parts = HashMap::default();
        for address in &addresses {
            parts.extend(address.parts().map(|part| (part.offset, (part, address))));
        }
        let mut found: Vec<Line> = steps.iter().map(|step| self.line(step, parts.get(&step.offset))).collect();
        // A target inside an instruction gets the label of that instruction.
        for target in found.iter_mut().filter_map(|line| line.label.as_mut()) {
            *target = steps.partition_point(|step| step.offset <= *target) - 1;
        }
        let mut labelled: Vec<usize> = found.iter().filter_map(|line| line.label).collect();
        labelled.sort_unstable();
        labelled.dedup();
        for (index, line) in found.into_iter().enumerate() {
            if let Ok(number) = labelled.binary_search(&index) {
                self.listing.lines.push(Line { label: Some(number), ..Line::default() });
            }
            let label = line.label.map(|target| labelled.partition_point(|&other| other < target));
            self.listing.lines.push(Line { label, ..line });
        }
        self.listing.labels = labelled.len();
    }

    fn list_data(&mut self, bytes: &[u8]) {
        let SectionOffset { section, offset: start } = self.item.start;
        let mut at = 0;
        for reference in self.places.program.sections[section].references_from(start) {
            let offset = reference.relocation.offset as usize - start;
            if offset >= bytes.len() {
                break;
            }
            self.list_words(bytes.get(at..offset).unwrap_or_default());
            let is_wide = matches!(reference.relocation.kind, R_AMDGPU_ABS64 | R_AMDGPU_REL64 | R_AMDGPU_RELATIVE64);
            let (directive, size) = if is_wide { (".quad", 8) } else { (".long", 4) };
            let text = format!("{directive} {}", self.relocated(reference, None));
            self.listing.lines.push(Line { text, ..Line::default() });
            at = offset + size;
        }
        self.list_words(bytes.get(at..).unwrap_or_default());
    }

    fn list_words(&mut self, bytes: &[u8]) {
        let (whole, odd) = bytes.split_at(bytes.len() / 4 * 4);
        for row in whole.chunks(ROW_SIZE) {
            let words: Vec<_> =
                row.as_chunks().0.iter().map(|&word| format!("{:#010x}", u32::from_le_bytes(word))).collect();
            self.listing.lines.push(Line { text: format!(".long {}", words.join(", ")), ..Line::default() });
        }
        for byte in odd {
            self.listing.lines.push(Line { text: format!(".byte {byte:#04x}"), ..Line::default() });
        }
    }

    /// Its label is still an offset in the function. `part` is what it holds of an address.
    fn line(&mut self, step: &Step, part: Option<&(Part, &Address)>) -> Line {
        let (mut text, mut line) = (Vec::with_capacity(48), Line::default());
        match self.target(step, part) {
            None => step.print(&self.isa, &mut text),
            Some((argument, Target::Named(name))) => {
                step.print_naming(&self.isa, argument, |out| out.extend(name.bytes()), &mut text);
            }
            Some((argument, Target::Local(offset))) => {
                step.print_naming(
                    &self.isa,
                    argument,
                    |out| (line.label, line.label_at) = (Some(offset), out.len()),
                    &mut text,
                );
            }
        }
        Line { text: String::from_utf8(text).unwrap_or_default(), ..line }
    }

    /// Which operand of an instruction stands for an address, and for which.
    fn target(&mut self, step: &Step, part: Option<&(Part, &Address)>) -> Option<(Option<usize>, Target)> {
        let SectionOffset { section, offset: start } = self.item.start;
        if let Some(reference) = self.places.program.sections[section].reference_in(start, step) {
            let literal = step.instruction.as_ref()?.arguments().position(|it| matches!(it, Argument::Literal(_)));
            let base = part.filter(|(part, _)| part.argument.is_some()).map(|(_, address)| start + address.base);
            return Some((literal, Target::Named(self.relocated(reference, base))));
        }
        let (part, address) = part?;
        Some((part.argument, self.target_of(address)))
    }

    fn target_of(&mut self, address: &Address) -> Target {
        let (places, start, offset) = (self.places, self.item.start, address.target() as usize);
        if offset < self.item.size {
            return Target::Local(offset);
        }
        let offset = start.offset.wrapping_add(offset);
        let place = if places.program.is_relocatable() {
            Some(SectionOffset { offset, ..start })
        } else {
            places.at_address(places.program.sections[start.section].address_of(offset))
        };
        Target::Named(match (place, place.and_then(|place| places.got_slot(place))) {
            (_, Some(slot)) => self.relocated(slot, None) + "@got",
            (Some(place), None) => self.reach(place),
            (None, None) => format!("pc{:+}", address.distance),
        })
    }

    /// What a relocation will point to. `from` is the program counter to which its value is added.
    fn relocated(&mut self, reference: &Reference, from: Option<usize>) -> String {
        let Reference { relocation, symbol } = *reference;
        let slack = from.map_or(0, |from| relocation.offset.wrapping_sub(from as u64) as i64);
        let offset = relocation.addend.unwrap_or_default().wrapping_sub(slack);
        let mut name = match symbol.map(|symbol| (symbol, self.places.named(symbol))) {
            None => self.places.at_address(offset as u64).map_or(format!("{offset:#x}"), |place| self.reach(place)),
            Some((symbol, None)) => with_offset(stable_name(symbol), offset),
            Some((symbol, Some(start))) if self.places.program.sections[start.section].name == symbol => {
                self.reach(SectionOffset { offset: offset as usize, ..start })
            }
            Some((_, Some(start))) => with_offset(self.reach(start), offset),
        };
        if matches!(relocation.kind, R_AMDGPU_GOTPCREL | R_AMDGPU_GOTPCREL32_LO | R_AMDGPU_GOTPCREL32_HI) {
            name += "@got";
        }
        name
    }

    /// Names a place, and notes that what lies there is to be compared too. Without a symbol, only the section is
    /// named: an offset in it would be noise.
    fn reach(&mut self, place: SectionOffset) -> String {
        let Some(Owner { name, start, size, kind }) = self.places.owner(place) else {
            let section = &self.places.program.sections[place.section];
            if place.offset < section.bytes.len() && self.seen.insert(place) {
                self.unnamed.push(place);
            }
            return String::from_utf8_lossy(section.name).into_owned();
        };
        if kind != OwnerKind::Opaque && start != self.item.start && self.seen.insert(start) {
            let item = Item { start, size, is_code: kind == OwnerKind::Code, ..self.item };
            self.listing.reached.push(Reached { name: name.clone(), item });
        }
        with_offset(name, (place.offset - start.offset) as i64)
    }
}

fn with_offset(mut name: String, offset: i64) -> String {
    if offset != 0 {
        let _ = write!(name, "{offset:+}");
    }
    name
}
