//! Prints instructions without decoding them, from stencils: the text of an earlier one, with holes for its registers.
//!
//! A million compiled instructions need about a thousand stencils, which stay in the processor's cache, and filling
//! one takes no branch. Nothing here knows a rule of the instruction set: the decoder and the printer make each stencil
//! and each text for a hole, the first time that it is needed.

mod cut;
mod fillings;

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use hsaco_table::{Field, Words};

use self::fillings::{Fillings, Hole};
use crate::{Isa, table};

/// Above this many stencils, all is forgotten. Each literal and each offset makes one.
const MOST_STENCILS: usize = 14_000;
/// Of one cell. They are tried in turn.
const MOST_LAYOUTS: usize = 8;
const HOLES: usize = 4;
const FIXED_TEXT: usize = 32;
/// The bytes that are looked at: four words, and a few more so that a hole needs no test of bounds.
const WINDOW: usize = 20;

/// Room for the longest text, and for what a copy of fixed size writes beyond it.
pub type StencilText = [u8; 256 + FIXED_TEXT];

/// The stencils of one instruction set in one mode.
pub struct Stencils {
    isa: Isa,
    only_canonical: bool,
    /// For each cell of the decoder's index.
    first_layouts: Vec<LayoutNumber>,
    layouts: Vec<Layout>,
    stencils: HashTable<Stencil>,
    /// The parts after the first of long stencils.
    later_parts: Vec<Part>,
    fillings: Fillings,
}

/// What [`Stencils::print`] wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stencilled {
    /// Of the instruction, in bytes.
    pub size: usize,
    /// Of its text.
    pub length: u8,
    /// If it is a branch, its distance in words. That is its only operand, and the text ends before it.
    pub branch_offset: Option<i16>,
}

/// One more than the index, or 0 for none.
type LayoutNumber = u16;

/// Which bits pick the stencil, for some of the instructions of a cell: those with a literal, say.
struct Layout {
    pinned: u128,
    size: u8,
    next: LayoutNumber,
}

struct Stencil {
    /// The pinned bits.
    key: u128,
    layout: LayoutNumber,
    /// The fillings of its holes must together cost less.
    budget: u8,
    branch: Option<Field>,
    first: Part,
    /// In `later_parts`.
    later: (u32, u8),
}

#[derive(Clone, Copy, Default)]
struct Part {
    head: FixedText,
    holes: [Hole; HOLES],
    tail: FixedText,
}

#[derive(Clone, Copy, Default)]
struct FixedText {
    bytes: [u8; FIXED_TEXT],
    length: u8,
}

#[inline(always)]
fn hash(key: u128, layout: LayoutNumber) -> u64 {
    FixedState::default().hash_one(key ^ u128::from(layout) << 112)
}

/// Writes all of `bytes` at `end`, and moves that past the first `length` of them.
#[inline(always)]
fn put<const N: usize>(text: &mut StencilText, end: &mut u8, bytes: &[u8; N], length: u8) {
    text[usize::from(*end)..][..N].copy_from_slice(bytes);
    *end = end.wrapping_add(length);
}

impl Stencils {
    /// In bytes. A longer one must be decoded.
    pub const LONGEST_INSTRUCTION: usize = 16;

    /// They give the text of [`Isa::print`], where the [high bits of VGPRs](crate::HighVgprs) are zero and stay so.
    pub fn new(isa: Isa) -> Self {
        Self {
            isa,
            only_canonical: false,
            first_layouts: vec![0; table::cell_count()],
            layouts: Vec::new(),
            stencils: HashTable::new(),
            later_parts: Vec::new(),
            fillings: Fillings::new(),
        }
    }

    /// The same, but only for instructions that are [canonical](Isa::is_canonical).
    pub fn of_canonical(isa: Isa) -> Self {
        Self { only_canonical: true, ..Self::new(isa) }
    }

    /// Writes the text of the instruction that `code` starts with. `None` if it is so unusual, or so near the end of
    /// the code, that it must be decoded.
    #[inline(always)]
    pub fn print(&mut self, code: &[u8], text: &mut StencilText) -> Option<Stencilled> {
        let window = code.first_chunk()?;
        match self.print_known(window, text) {
            None => self.learn_and_print(window, text),
            known => known,
        }
    }

    #[inline(always)]
    fn print_known(&self, window: &[u8; WINDOW], text: &mut StencilText) -> Option<Stencilled> {
        let bits = bits_of(window);
        for (number, layout) in self.layouts_of(bits) {
            if let Some(stencil) = self.find(bits & layout.pinned, number)
                && let Some(length) = self.fill(stencil, window, text)
            {
                let branch_offset = stencil.branch.map(|field| Words::from_bits(bits).get(field) as i16);
                return Some(Stencilled { size: layout.size.into(), length, branch_offset });
            }
        }
        None
    }

    #[inline(always)]
    fn layouts_of(&self, bits: u128) -> impl Iterator<Item = (LayoutNumber, &Layout)> {
        let mut next = self.first_layouts[table::cell(self.isa.set(), bits as u32)];
        std::iter::from_fn(move || {
            let layout = self.layouts.get(usize::from(next).wrapping_sub(1))?;
            Some((std::mem::replace(&mut next, layout.next), layout))
        })
    }

    #[inline(always)]
    fn find(&self, key: u128, layout: LayoutNumber) -> Option<&Stencil> {
        self.stencils.find(hash(key, layout), |stencil| stencil.key == key && stencil.layout == layout)
    }

    fn later_parts_of(&self, stencil: &Stencil) -> &[Part] {
        &self.later_parts[stencil.later.0 as usize..][..stencil.later.1.into()]
    }

    /// Returns the length of the text.
    #[inline(always)]
    fn fill(&self, stencil: &Stencil, window: &[u8; WINDOW], text: &mut StencilText) -> Option<u8> {
        let mut end = 0;
        let mut cost = self.fill_part(&stencil.first, window, text, &mut end);
        if stencil.later.1 > 0 {
            for part in self.later_parts_of(stencil) {
                cost += self.fill_part(part, window, text, &mut end);
            }
        }
        (cost < stencil.budget.into()).then_some(end)
    }

    /// Returns the cost of its fillings.
    #[inline(always)]
    fn fill_part(&self, part: &Part, window: &[u8; WINDOW], text: &mut StencilText, end: &mut u8) -> u32 {
        let mut cost = 0;
        put(text, end, &part.head.bytes, part.head.length);
        for hole in &part.holes {
            let filling = self.fillings.get(hole, window);
            put(text, end, filling.padded_text(), filling.length());
            cost += u32::from(filling.cost());
        }
        put(text, end, &part.tail.bytes, part.tail.length);
        cost
    }

    #[cold]
    #[inline(never)]
    fn learn_and_print(&mut self, window: &[u8; WINDOW], text: &mut StencilText) -> Option<Stencilled> {
        if self.learn_fillings(window)
            && let Some(stencilled) = self.print_known(window, text)
        {
            return Some(stencilled);
        }
        if self.stencils.len() >= MOST_STENCILS || self.fillings.is_full() {
            *self = Self { only_canonical: self.only_canonical, ..Self::new(self.isa) };
        }
        self.learn_stencil(window)?;
        self.print_known(window, text)
    }

    /// Makes the fillings that the stencils for these bytes lack. False if they lack none.
    fn learn_fillings(&mut self, window: &[u8; WINDOW]) -> bool {
        let (bits, mut lacking) = (bits_of(window), Vec::new());
        for (number, layout) in self.layouts_of(bits) {
            let Some(stencil) = self.find(bits & layout.pinned, number) else { continue };
            let holes = [&stencil.first].into_iter().chain(self.later_parts_of(stencil)).flat_map(|part| part.holes);
            lacking.extend(holes.filter(|hole| self.fillings.get(hole, window).is_unknown()));
        }
        for hole in &lacking {
            self.fillings.learn(hole, window, self.only_canonical);
        }
        !lacking.is_empty()
    }

    fn learn_stencil(&mut self, window: &[u8; WINDOW]) -> Option<()> {
        let cut = cut::cut(&self.isa, window, self.only_canonical, &mut self.fillings)?;
        let layout = self.layout_for(bits_of(window), cut.pinned, cut.size)?;
        let (key, (&first, rest)) = (bits_of(window) & cut.pinned, cut.parts.split_first()?);
        if self.find(key, layout).is_none() {
            let later = (self.later_parts.len() as u32, rest.len() as u8);
            self.later_parts.extend(rest);
            let stencil = Stencil { key, layout, budget: cut.budget, branch: cut.branch, first, later };
            self.stencils.insert_unique(hash(key, layout), stencil, |it| hash(it.key, it.layout));
        }
        Some(())
    }

    /// Finds or adds a layout in the cell of `bits`. Those that pin the fewest bits serve the most, so they go first.
    fn layout_for(&mut self, bits: u128, pinned: u128, size: u8) -> Option<LayoutNumber> {
        let (mut before, mut count) = (None, 0);
        for (number, layout) in self.layouts_of(bits) {
            if (layout.pinned, layout.size) == (pinned, size) {
                return Some(number);
            }
            if layout.pinned.count_ones() <= pinned.count_ones() {
                before = Some(usize::from(number) - 1);
            }
            count += 1;
        }
        (count < MOST_LAYOUTS).then_some(())?;
        let number = LayoutNumber::try_from(self.layouts.len() + 1).ok()?;
        let link = match before {
            Some(index) => &mut self.layouts[index].next,
            None => &mut self.first_layouts[table::cell(self.isa.set(), bits as u32)],
        };
        let next = std::mem::replace(link, number);
        self.layouts.push(Layout { pinned, size, next });
        Some(number)
    }
}

#[inline(always)]
fn bits_of(window: &[u8; WINDOW]) -> u128 {
    let [words @ .., _, _, _, _] = *window;
    u128::from_le_bytes(words)
}
