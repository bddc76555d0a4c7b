//! The stencils that have been made, and the three loops that use them.

use super::fillings::{Fillings, HOLES, Holes, PaddedText, cost_in};
use super::index::Index;
use super::{StencilText, StretchCode, Window, cut};
use crate::Isa;

pub const FIXED_TEXT: usize = 32;
/// Above this many stencils, all is forgotten. Each literal and each offset makes one.
const MOST_STENCILS: usize = 12_000;
/// Room is made once: growing in steps leaves touched memory behind.
const USUAL_STENCILS: usize = MOST_STENCILS / 4;

pub struct Stock {
    pub isa: Isa,
    only_canonical: bool,
    index: Index,
    /// In the order of their numbers in the index.
    stencils: Vec<Stencil>,
    /// The parts after the first of long stencils.
    later_parts: Vec<Part>,
    fillings: Fillings,
}

/// Measuring reads only its first line of the processor's cache.
#[repr(C, align(64))]
struct Stencil {
    later_start: u32,
    later_count: u8,
    /// The fillings of its holes must together cost less.
    budget: u8,
    is_branch: bool,
    first: Part,
}

/// Holes between two texts, which are padded with spaces.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Part {
    pub holes: Holes,
    pub head_length: u8,
    pub tail_length: u8,
    pub head: [u8; FIXED_TEXT],
    pub tail: [u8; FIXED_TEXT],
}

impl Default for Part {
    fn default() -> Self {
        let spaces = [b' '; FIXED_TEXT];
        Self { holes: Default::default(), head_length: 0, tail_length: 0, head: spaces, tail: spaces }
    }
}

/// How the text of one instruction is put together.
#[derive(Clone, Copy, Default)]
pub struct Plan {
    /// From the start of its stretch.
    pub offset: u16,
    pub size: u8,
    pub length: u8,
    pub is_branch: bool,
    stencil: u16,
    first: PartPlan,
}

impl Plan {
    #[inline(always)]
    pub fn end(&self) -> usize {
        usize::from(self.offset) + usize::from(self.size)
    }
}

#[derive(Clone, Copy, Default)]
struct PartPlan {
    fillings: [u16; HOLES],
    /// Where each filling starts in the text.
    starts: [u8; HOLES],
    tail_start: u8,
    end: u8,
}

impl Stock {
    pub fn new(isa: Isa, only_canonical: bool) -> Self {
        let (index, fillings) = (Index::new(isa.set()), Fillings::new(only_canonical));
        let stencils = Vec::with_capacity(USUAL_STENCILS);
        Self { isa, only_canonical, index, stencils, later_parts: Vec::new(), fillings }
    }

    /// Earlier plans are then void.
    pub fn make_room(&mut self) {
        if self.stencils.len() >= MOST_STENCILS || self.fillings.is_full() {
            *self = Self::new(self.isa, self.only_canonical);
        }
    }

    /// Plans the instructions that lie in the first `length` bytes, as far as it can. Returns how many.
    pub fn plan(&mut self, code: &StretchCode, length: usize, plans: &mut [Plan]) -> usize {
        let (mut found, mut at) = self.look_up(code, 0, length, plans);
        while at < length && !code.is_zero_at(at) && self.choose(&mut plans[found], code, at) {
            let more;
            (more, at) = self.look_up(code, plans[found].end(), length, &mut plans[found + 1..]);
            found += 1 + more;
        }
        let (plans, mut count) = (&mut plans[..found], 0);
        loop {
            count += self.measure(code, &mut plans[count..]);
            // A likely stencil may lack a filling, as it does for a literal.
            let Some(plan) = plans.get_mut(count) else { break };
            let likely_size = plan.size;
            if !(self.choose(plan, code, plan.offset.into()) && self.complete(plan, code)) {
                break;
            }
            count += 1;
            if plan.size != likely_size {
                break;
            }
        }
        count - usize::from(plans[..count].last().is_some_and(|last| last.end() > length))
    }

    /// Gives instructions from `at` on their likely stencils. Returns how many have one, and where they end.
    #[inline(never)]
    fn look_up(&self, code: &StretchCode, mut at: usize, length: usize, plans: &mut [Plan]) -> (usize, usize) {
        let mut count = 0;
        while at < length && count < plans.len() && !code.is_zero_at(at) {
            // The next instruction waits only for the likely size, and not for the test of it.
            let (size, layout) = (self.index.likely_size(code.window(at)), self.index.first_layout(code.window(at)));
            let Some(stencil) = self.index.find(layout, code.window(at)).filter(|_| size == layout.size().into())
            else {
                break;
            };
            (plans[count].offset, plans[count].size, plans[count].stencil) = (at as u16, size as u8, stencil);
            (count, at) = (count + 1, at + size);
        }
        (count, at)
    }

    /// Completes plans as long as their stencils serve, and returns how many.
    #[inline(never)]
    fn measure(&self, code: &StretchCode, plans: &mut [Plan]) -> usize {
        plans.iter_mut().position(|plan| !self.complete(plan, code)).unwrap_or(plans.len())
    }

    /// False if its stencil does not serve its bytes.
    #[inline(always)]
    fn complete(&self, plan: &mut Plan, code: &StretchCode) -> bool {
        let (stencil, window) = (&self.stencils[usize::from(plan.stencil)], code.window(plan.offset.into()));
        let mut cost = self.plan_part(&stencil.first, window, 0, &mut plan.first);
        (plan.length, plan.is_branch) = (plan.first.end, stencil.is_branch);
        if stencil.later_count > 0 {
            cost += self.measure_later_parts(stencil, window, &mut plan.length);
        }
        cost < stencil.budget.into()
    }

    /// Returns the cost of its fillings.
    #[inline(always)]
    fn plan_part(&self, part: &Part, window: &Window, start: u8, plan: &mut PartPlan) -> u32 {
        // The length never outgrows the low byte.
        let mut sum = u32::from(start) + u32::from(part.head_length);
        plan.fillings = part.holes.fillings_for(window);
        for index in 0..HOLES {
            plan.starts[index] = sum as u8;
            sum += u32::from(self.fillings.measure(plan.fillings[index]));
        }
        (plan.tail_start, plan.end) = (sum as u8, part.tail_length.wrapping_add(sum as u8));
        cost_in(sum)
    }

    /// Adds to the length, and returns the cost.
    #[inline(never)]
    fn measure_later_parts(&self, stencil: &Stencil, window: &Window, length: &mut u8) -> u32 {
        let (mut plan, mut cost) = (PartPlan::default(), 0);
        for part in stencil.later_parts(&self.later_parts) {
            cost += self.plan_part(part, window, *length, &mut plan);
            *length = plan.end;
        }
        cost
    }

    #[inline(always)]
    pub fn writer(&self) -> Writer<'_> {
        Writer { stock: self, stencils: &self.stencils, texts: self.fillings.texts() }
    }

    /// Gives a plan a stencil that serves the bytes at an offset. False if none can be made.
    #[cold]
    #[inline(never)]
    fn choose(&mut self, plan: &mut Plan, code: &StretchCode, at: usize) -> bool {
        let Some((stencil, size)) = self.find(code.window(at)).or_else(|| self.make(code.window(at))) else {
            return false;
        };
        self.index.note_size(code.window(at), size);
        (plan.offset, plan.size, plan.stencil) = (at as u16, size, stencil);
        true
    }

    fn make(&mut self, window: &Window) -> Option<(u16, u8)> {
        let cut = cut::cut(&self.isa, window, self.only_canonical, &mut self.fillings)?;
        let (&first, rest) = cut.parts.split_first()?;
        self.index.add(cut.pinned, cut.size, window)?;
        let (later_start, later_count) = (self.later_parts.len() as u32, rest.len() as u8);
        self.later_parts.extend(rest);
        self.stencils.push(Stencil { later_start, later_count, budget: cut.budget, is_branch: cut.is_branch, first });
        self.find(window)
    }

    /// It makes the fillings that the stencils lack.
    fn find(&mut self, window: &Window) -> Option<(u16, u8)> {
        for (number, size) in self.index.all(window) {
            let (stencil, mut cost) = (&self.stencils[usize::from(number)], 0);
            for part in [&stencil.first].into_iter().chain(stencil.later_parts(&self.later_parts)) {
                for filling in part.holes.fillings_for(window) {
                    cost += u32::from(self.fillings.cost_of(filling));
                }
            }
            if cost < stencil.budget.into() {
                return Some((number, size));
            }
        }
        None
    }
}

/// What writing reads of a stock, where a loop can keep it in registers.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    stock: &'a Stock,
    stencils: &'a [Stencil],
    texts: &'a [PaddedText],
}

impl Writer<'_> {
    #[inline(always)]
    pub fn write(self, plan: &Plan, window: &Window, text: &mut StencilText) {
        let stencil = &self.stencils[usize::from(plan.stencil)];
        write_part(&stencil.first, &plan.first, 0, self.texts, text);
        if plan.length != plan.first.end {
            write_later_parts(self.stock, plan, window, text);
        }
    }
}

/// Each piece is copied whole, and the next one covers what it has too much.
#[inline(always)]
fn write_part(part: &Part, plan: &PartPlan, start: u8, texts: &[PaddedText], text: &mut StencilText) {
    put(text, start, &part.head);
    for index in 0..HOLES {
        put(text, plan.starts[index], &texts[usize::from(plan.fillings[index])]);
    }
    put(text, plan.tail_start, &part.tail);
}

#[inline(never)]
fn write_later_parts(stock: &Stock, plan: &Plan, window: &Window, text: &mut StencilText) {
    let mut later = plan.first;
    for part in stock.stencils[usize::from(plan.stencil)].later_parts(&stock.later_parts) {
        let start = later.end;
        stock.plan_part(part, window, start, &mut later);
        write_part(part, &later, start, stock.fillings.texts(), text);
    }
}

impl Stencil {
    fn later_parts<'a>(&self, all: &'a [Part]) -> &'a [Part] {
        &all[self.later_start as usize..][..self.later_count.into()]
    }
}

#[inline(always)]
fn put<const N: usize>(text: &mut StencilText, start: u8, bytes: &[u8; N]) {
    text[start.into()..][..N].copy_from_slice(bytes);
}
