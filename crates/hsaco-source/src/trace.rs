//! Decides which of the addresses in a piece of code can be written as names.

use hsaco_asm::unused;
use hsaco_code::{Address, Form, Part, Step, addresses, steps};
use hsaco_isa::Isa;

use super::image::Image;
use super::marks::Scope;
use super::pieces::{Content, Piece};

pub const LOST: &str = "this computed address could not be recovered, so it will be wrong if code or data moves";

#[derive(Default)]
pub struct Trace {
    /// By address.
    pub references: Vec<Reference>,
    /// The instructions whose address is not among them, in order.
    pub lost: Vec<u64>,
    /// Whether the first instruction with a source that it does not read has the constant 0 there.
    pub zeroes_unused: Option<bool>,
}

/// An instruction that holds the distance from `base` to `target`, or a part of it.
#[derive(Clone, Copy)]
pub struct Reference {
    pub address: u64,
    pub argument: Option<usize>,
    pub base: u64,
    pub target: u64,
    pub form: Form,
}

pub fn trace(image: &Image, piece: &Piece) -> Trace {
    let Content::Code { wave_size, .. } = piece.content else { return Trace::default() };
    let isa = super::code::isa(image, wave_size);
    let steps: Vec<_> = steps(&isa, piece.bytes, 0..piece.bytes.len()).collect();
    let mut trace =
        Trace { zeroes_unused: steps.iter().find_map(|step| zeroes_unused(&isa, step)), ..Trace::default() };
    let start = piece.range.start;
    for found in addresses(&steps) {
        let (base, target) = (start + found.base as u64, start.wrapping_add(found.target()));
        if !is_editable(&found) || !found.parts().all(|part| can_have_label(image, piece, target, part.form)) {
            trace.lost.push(start + found.origin as u64);
            continue;
        }
        // An upper half without a literal is only the sign, which stays as long as the order of things does.
        for Part { offset, argument, form, .. } in found.parts().filter(|part| part.is_literal) {
            trace.references.push(Reference { address: start + offset as u64, argument, base, target, form });
        }
    }
    trace.references.sort_by_key(|reference| reference.address);
    trace
}

/// `None` if the instruction has no source that it does not read.
fn zeroes_unused(isa: &Isa, step: &Step) -> Option<bool> {
    let plain = isa.encode(step.instruction.as_ref().filter(|_| step.bytes.len() > 4)?);
    (unused::zero_sources(isa, plain.bytes()) != 0).then(|| plain.bytes() != step.bytes)
}

/// Whether an expression can take the place of its distance.
fn is_editable(address: &Address) -> bool {
    match address.parts {
        [Some(first), _] if !address.is_complete || !first.is_literal => false,
        [_, Some(Part { form: Form::NegatedHigh, is_literal, .. })] => {
            !is_literal && u32::try_from(address.distance.wrapping_neg()).is_ok()
        }
        [first, _] => first.is_some_and(|first| first.form != Form::NegatedWhole),
    }
}

fn can_have_label(image: &Image, piece: &Piece, target: u64, form: Form) -> bool {
    let section = &image.sections[piece.section];
    (section.header.address..section.end()).contains(&target)
        || image.section_near(target).is_some_and(|near| near == piece.section || Scope::of(form) == Scope::Fixed)
}
