//! Decides how each address in a piece of code is written.

use hsaco_abi::distance::{Bound, Relation};
use hsaco_code::{Address, ControlFlow, Form, Part, Step, Usage, addresses, steps};

use super::anchors::{Anchors, Site};
use super::image::Image;
use super::marks::Scope;
use super::pieces::{Content, Piece};
use super::zero_sources::Fitting;

pub const LOST: &str =
    "this computed address could not be recovered, so asm will refuse an edit that moves code or data";

#[derive(Default)]
pub struct Trace {
    /// By address.
    pub references: Vec<Reference>,
    /// Those among them that may belong to other data than they are tied to.
    pub doubtful: Vec<Doubt>,
    /// The instructions whose address is not among them, in order.
    pub lost: Vec<u64>,
    /// Where a lost address may lead, if there is one: each block, and the end.
    pub block_starts: Vec<u64>,
    pub zero_sources: Fitting,
}

/// An instruction that holds the distance from `base` to `offset` bytes after `anchor`, or a part of it.
#[derive(Clone, Copy)]
pub struct Reference {
    pub address: u64,
    pub argument: Option<usize>,
    pub base: u64,
    pub anchor: u64,
    pub offset: i64,
    pub form: Form,
    /// If not, it stays a number.
    pub is_expression: bool,
    /// What the distance to `anchor` must keep to, for the parts that stay numbers.
    pub bound: Option<Bound>,
}

pub struct Doubt {
    pub origin: u64,
    pub anchor: u64,
}

pub fn trace(image: &Image, anchors: &Anchors, piece: &Piece) -> Trace {
    let Content::Code { wave_size, .. } = piece.content else { return Trace::default() };
    let isa = image.isa.with_wave_size(wave_size);
    let steps: Vec<_> = steps(&isa, piece.bytes, 0..piece.bytes.len()).collect();
    let (mut trace, found) = (Trace { zero_sources: Fitting::of(&isa, &steps), ..Trace::default() }, addresses(&steps));
    let start = piece.range.start;
    for address in &found {
        match anchor(image, anchors, piece, address, &steps) {
            Some((anchor, is_doubtful)) => {
                trace.add(image, piece, address, anchor);
                trace.doubtful.extend(is_doubtful.then_some(Doubt { origin: start + address.origin as u64, anchor }));
            }
            None => trace.lost.push(start + address.origin as u64),
        }
    }
    trace.references.sort_by_key(|reference| reference.address);
    trace.lose_shared_parts();
    if !trace.lost.is_empty() {
        let blocks = ControlFlow::of(&steps, &found).blocks;
        trace.block_starts = blocks.iter().map(|block| start + steps[block.steps.start].offset as u64).collect();
        trace.block_starts.push(piece.range.end);
    }
    trace
}

/// The place that an address is tied to, and whether it might belong to another. `None` if it is lost.
fn anchor(image: &Image, anchors: &Anchors, piece: &Piece, address: &Address, steps: &[Step]) -> Option<(u64, bool)> {
    let (target, first) = (piece.range.start.wrapping_add(address.target()), address.parts[0]?);
    if !address.is_complete {
        return None;
    }
    if first.form == Form::Branch {
        return Some((target, false)).filter(|_| is_in_section(image, piece, target));
    }
    // Only a linker can have put in the distance to another section, and it needs literals to do so.
    let may_be_linked = Scope::of(first.form) == Scope::Fixed && address.parts().all(|part| part.is_literal);
    match (anchors.site(target), address.usage(steps)) {
        (Site::Data, _) | (Site::Function | Site::Code, Usage::Jump) | (Site::Function, Usage::Other) => {
            Some((target, false))
        }
        (Site::Code, Usage::Other) => Some((target, may_be_linked)),
        // A jump into a run of cases, or else an element of a table.
        (Site::Function | Site::Code, Usage::Indexed) => None,
        (Site::Outside(_), Usage::Jump) if is_in_section(image, piece, target) => Some((target, false)),
        (Site::Outside(table), _) => Some((table?, true)),
    }
}

fn is_in_section(image: &Image, piece: &Piece, target: u64) -> bool {
    let section = &image.sections[piece.section];
    (section.header.address..section.end()).contains(&target) || image.section_near(target) == Some(piece.section)
}

impl Trace {
    fn add(&mut self, image: &Image, piece: &Piece, address: &Address, anchor: u64) {
        let (start, Some(first)) = (piece.range.start, address.parts[0]) else { return };
        let (base, offset) =
            (start + address.base as u64, start.wrapping_add(address.target()).wrapping_sub(anchor) as i64);
        let has_relocation = Scope::of(first.form) == Scope::Fixed;
        let is_expression =
            is_editable(address) && (has_relocation || offset == 0 && is_in_section(image, piece, anchor));
        let is_backward = address.distance < 0;
        let bound = match (first.form, address.parts[1]) {
            _ if !is_expression => Some((Relation::Exactly, address.distance)),
            (Form::Branch, _) | (_, Some(Part { is_literal: true, .. })) => None,
            (Form::Whole, _) if !first.is_short => None,
            // Their upper half is a constant, which is only the sign.
            (Form::NegatedLow, _) => Some((Relation::AtMost, 0)),
            _ if is_backward => Some((Relation::AtMost, -1)),
            _ => Some((Relation::AtLeast, 0)),
        };
        let mut bound = bound.map(|(relation, bytes)| Bound { relation, bytes: bytes.wrapping_sub(offset) });
        for part in address.parts().filter(|part| *part == first || part.is_literal && is_expression) {
            let Part { argument, form, .. } = part;
            let (address, bound) = (start + part.offset as u64, bound.take());
            self.references.push(Reference { address, argument, base, anchor, offset, form, is_expression, bound });
        }
    }

    /// An instruction that adds to one of several copies of the program counter, by the path, has no one target.
    fn lose_shared_parts(&mut self) {
        for run in self.references.chunk_by(|left, right| left.address == right.address) {
            if run.iter().any(|other| (other.base, other.anchor) != (run[0].base, run[0].anchor)) {
                self.lost.push(run[0].address);
            }
        }
        self.lost.sort_unstable();
        self.lost.dedup();
    }
}

/// Whether an expression can take the place of its distance.
fn is_editable(address: &Address) -> bool {
    match address.parts {
        [Some(first), _] if !first.is_literal => false,
        [_, Some(Part { form: Form::NegatedHigh, is_literal, .. })] => {
            !is_literal && u32::try_from(address.distance.wrapping_neg()).is_ok()
        }
        [_, Some(Part { is_literal: false, .. })] => i32::try_from(address.distance).is_ok(),
        [first, _] => first.is_some_and(|first| first.form != Form::NegatedWhole),
    }
}
