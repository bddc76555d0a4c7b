//! Prints instructions without decoding them, from stencils: the text of an earlier one, with holes for its registers.
//!
//! A million compiled instructions need about a thousand stencils, which stay in the processor's cache, and filling
//! one takes no branch. Nothing here knows a rule of the instruction set: the decoder and the printer make each stencil
//! and each text for a hole, the first time that it is needed.
//!
//! A stretch of code is looked up, then measured, then written. In loops as short as those, the processor works on
//! several instructions at once. In one loop it cannot, where a virtual machine lets no load pass a store.

mod cut;
mod fillings;
mod index;
mod pool;
mod stock;

use std::ops::Range;

pub use self::pool::{StencilLoan, StencilPool};
use self::stock::{FIXED_TEXT, Plan, Stock, Writer};

/// The bytes that are planned at a time. The end of each loop costs as much as several instructions.
const STRETCH: usize = 1024;
const SHORTEST_STRETCH: usize = 128;

/// An instruction and what follows it, so much that no byte's number needs a test of bounds.
type Window = [u8; 256 + 1];

/// Room for the longest text, and for what a copy of fixed size writes beyond it.
pub type StencilText = [u8; 256 + FIXED_TEXT];

/// The stencils of one instruction set in one mode, from a [`StencilPool`].
pub struct Stencils<'c> {
    stock: Stock,
    stretch: Box<Stretch>,
    /// The plans that have not been in a run yet.
    ahead: Range<usize>,
    /// The code that those are for.
    rest: &'c [u8],
}

/// A copy of some code, and a plan for each of its instructions.
struct Stretch {
    code: StretchCode,
    plans: [Plan; STRETCH / 4],
}

struct StretchCode([u8; STRETCH + size_of::<Window>()]);

/// Instructions that follow one another.
pub struct Run<'a> {
    writer: Writer<'a>,
    code: &'a StretchCode,
    /// Not empty.
    plans: &'a [Plan],
    longest: u8,
}

/// An instruction whose text is ready to be written.
pub struct Stencilled<'a> {
    writer: Writer<'a>,
    plan: &'a Plan,
    window: &'a Window,
}

impl<'c> Stencils<'c> {
    /// In bytes. A longer one must be decoded.
    pub const LONGEST_INSTRUCTION: usize = 12;

    fn with(stock: Stock) -> Self {
        let code = StretchCode([0; size_of::<StretchCode>()]);
        Self {
            stock,
            stretch: Box::new(Stretch { code, plans: [Plan::default(); STRETCH / 4] }),
            ahead: 0..0,
            rest: &[],
        }
    }

    /// Some of the instructions that start in the first `length` bytes of `code`, from the first on. `None` if that
    /// one must be decoded: it is unusual or cut short, or it starts with a word of zeros.
    ///
    /// The rest of the code is planned too, for a next call that goes on after this run.
    #[inline]
    pub fn run(&mut self, code: &'c [u8], length: usize) -> Option<Run<'_>> {
        self.take::<false>(code, length)
    }

    /// The same, but only the last can be a branch.
    #[inline]
    pub fn run_to_branch(&mut self, code: &'c [u8], length: usize) -> Option<Run<'_>> {
        self.take::<true>(code, length)
    }

    #[inline]
    fn take<const ENDS_AT_BRANCH: bool>(&mut self, code: &'c [u8], length: usize) -> Option<Run<'_>> {
        if !self.is_planned(code) {
            self.plan(code);
        }
        let ahead = &self.stretch.plans[self.ahead.clone()];
        let (start, mut count, mut longest) = (usize::from(ahead.first()?.offset), 0, 0);
        for plan in ahead {
            (count, longest) = (count + 1, plan.length.max(longest));
            if ENDS_AT_BRANCH && plan.is_branch || plan.end() >= start + length {
                break;
            }
        }
        self.ahead.start += count;
        self.rest = code.get(ahead[count - 1].end() - start..).unwrap_or_default();
        Some(Run { writer: self.stock.writer(), code: &self.stretch.code, plans: &ahead[..count], longest })
    }

    #[inline]
    fn is_planned(&self, code: &[u8]) -> bool {
        !self.ahead.is_empty() && std::ptr::eq(code, self.rest)
    }

    fn plan(&mut self, code: &[u8]) {
        // Where plans keep going to waste, as between relocations, fewer are made.
        let used = self.ahead.start.checked_sub(1).map_or(0, |last| self.stretch.plans[last].end());
        let length = (2 * used).clamp(SHORTEST_STRETCH, STRETCH).min(code.len());
        let (Stretch { code: copy, plans }, code) = (&mut *self.stretch, &code[..length]);
        copy.0[..code.len()].copy_from_slice(code);
        self.stock.make_room();
        self.ahead = 0..self.stock.plan(copy, code.len(), plans);
    }
}

impl StretchCode {
    #[inline(always)]
    fn window(&self, offset: usize) -> &Window {
        self.0[offset % STRETCH..].first_chunk().expect("there is room after the stretch")
    }

    #[inline(always)]
    fn is_zero_at(&self, offset: usize) -> bool {
        self.window(offset).starts_with(&[0; 4])
    }
}

impl Run<'_> {
    #[inline]
    pub fn instructions(&self) -> impl ExactSizeIterator<Item = Stencilled<'_>> + DoubleEndedIterator {
        let (writer, code) = (self.writer, self.code);
        self.plans.iter().map(move |plan| Stencilled { writer, plan, window: code.window(plan.offset.into()) })
    }

    /// In bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.plans[self.plans.len() - 1].end() - usize::from(self.plans[0].offset)
    }

    /// The length of its longest text.
    #[inline]
    pub fn longest(&self) -> usize {
        self.longest.into()
    }
}

impl Stencilled<'_> {
    /// In bytes.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.plan.size.into()
    }

    /// One of its first three words. Beyond its size, it may be anything.
    #[inline(always)]
    pub fn word(&self, index: usize) -> u32 {
        u32::from_le_bytes(self.window.as_chunks().0[index])
    }

    /// If it is a branch, its distance in words. That is its only operand, and its text ends before it.
    #[inline(always)]
    pub fn branch_offset(&self) -> Option<i16> {
        self.plan.is_branch.then(|| self.word(0) as i16)
    }

    /// Of its text.
    #[inline(always)]
    pub fn length(&self) -> usize {
        self.plan.length.into()
    }

    /// It writes 32 bytes at least, and only spaces stay after the text.
    #[inline(always)]
    pub fn write(&self, text: &mut StencilText) {
        self.writer.write(self.plan, self.window, text);
    }
}
