//! An instruction as the checks see it.

mod matrix;
mod registers;
mod table;
mod traits;
mod uses;

use std::ops::Range;

use hsaco_gpu::Generation;
use hsaco_isa::{Argument, Arithmetic, Flow, Instruction};
pub use registers::{Conflict, FIRST_AGPR, FIRST_VGPR, Registers, Roles, SCC, Signature, Span, Use, conflict};
pub use table::{OpId, Ops};
pub use traits::Traits;

use crate::counters::Counting;
use crate::hazards::Membership;

/// From here on, gfx8 and gfx9 have registers with names, which lie wherever a wave's SGPRs end.
const AFTER_SGPRS: u16 = 102;
/// The message `MSG_DEALLOC_VGPRS`.
const DEALLOC_VGPRS: u32 = 3;

#[derive(Clone, Debug, Default)]
pub struct Op {
    pub traits: Traits,
    /// Those of all its uses.
    pub roles: Roles,
    uses: Range<u32>,
    pub reads: Signature,
    pub writes: Signature,
    /// Two that read the same registers have the same key, and likewise for writing.
    pub read_key: u32,
    pub write_key: u32,
    /// One more than the highest SGPR, VGPR and AGPR that it names, as [`Span`] numbers them, or else 0.
    pub ends: [u16; 3],
    /// It tells mnemonics apart, whatever their encoding.
    pub mnemonic: u16,
    /// The wait states that it counts as.
    pub states: u8,
    /// Those that it is likely to take, which are more where it holds its unit for longer.
    pub cost: u8,
    /// Whether it is a branch that may skip the code after it.
    pub skips: bool,
    /// For a branch on SCC, the value that takes it.
    pub taken_if_scc: Option<bool>,
    /// See [`matrix::duration`].
    pub duration: u8,
    pub course: Course,
    pub counting: Counting,
    pub hazards: Membership,
}

/// What an instruction has to do with the flow of control.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Course {
    Straight,
    /// It may do something else than go on to the next.
    #[default]
    Turns,
    /// It starts an address, which other instructions may work on.
    ReadsPc,
}

impl Course {
    fn of(instruction: &Instruction) -> Self {
        match instruction.arithmetic() {
            Some(Arithmetic::GetPc | Arithmetic::AddToPc) => Self::ReadsPc,
            _ if instruction.flow() != Flow::Next || instruction.branch_offset().is_some() => Self::Turns,
            _ => Self::Straight,
        }
    }
}

impl Op {
    #[inline]
    pub fn is(&self, any: Traits) -> bool {
        self.traits.intersects(any)
    }

    #[inline]
    pub fn touches(&self, registers: Signature) -> bool {
        self.reads.meets(registers) || self.writes.meets(registers)
    }
}

fn by_operands(instruction: &Instruction, op: &Op, uses: &[Use], generation: Generation) -> Traits {
    let mut traits = Traits::empty();
    if op.is(Traits::VALU) {
        match generation {
            Generation::Cdna3 => traits.set(Traits::SELECTS_HIGH, instruction.modifier("op_sel_hi") & 1 != 0),
            Generation::Gfx11 => {
                traits.set(Traits::LITERAL, instruction.arguments().any(|it| matches!(it, Argument::Literal(_))));
            }
            _ => {}
        }
    } else if op.is(Traits::SMEM | Traits::VMEM | Traits::LDS) {
        traits.set(Traits::LOAD, op.roles.intersects(Roles::WRITE));
        traits.set(Traits::OVERWRITES_SOURCE, conflict((uses, Roles::READ), (uses, Roles::WRITE)).is_some());
        traits.set(Traits::LONG_IMAGE, op.is(Traits::IMAGE) && instruction.size() >= 16);
    } else if op.is(Traits::SENDS_M0) && generation >= Generation::Gfx11 {
        traits.set(Traits::FREES_VGPRS, immediate(instruction) == DEALLOC_VGPRS);
    }
    if op.is(Traits::BUFFER) {
        let offsets = uses.iter().filter(|it| !it.roles.intersects(Roles::VECTOR | Roles::IMPLICIT));
        traits.set(Traits::SGPR_OFFSET, offsets.count() > 1);
        traits.set(Traits::ODD_OFFSET, instruction.modifier("offset") & 6 != 0);
    }
    traits
}

fn time(instruction: &Instruction, op: &mut Op, generation: Generation) {
    op.states = if op.is(Traits::NOP) { (immediate(instruction) & 15) as u8 + 1 } else { 1 };
    op.cost = op.states;

    if op.is(Traits::MATRIX) {
        op.duration = matrix::duration(instruction, op.traits, generation);
        op.cost = op.duration.max(1);
    } else if op.is(Traits::TRANS | Traits::VMEM | Traits::BRANCH) {
        op.cost = 4;
    } else if op.is(Traits::PACKED_PAIRS | Traits::LDS) {
        op.cost = 2;
    }
}

fn describe_branch(instruction: &Instruction, op: &mut Op) {
    op.skips = instruction.flow() == Flow::ConditionalJump && instruction.branch_offset() > Some(0);
    op.taken_if_scc = instruction.name().strip_prefix("s_cbranch_scc").map(|value| value == "1");
}

fn summarise(uses: &[Use], op: &mut Op) {
    for found in uses {
        op.roles |= found.roles;
        let file = match found.span.first {
            FIRST_AGPR.. => Some(2),
            FIRST_VGPR.. => Some(1),
            _ => (found.span.end() <= AFTER_SGPRS && !found.roles.contains(Roles::IMPLICIT)).then_some(0),
        };
        if let Some(file) = file {
            op.ends[file] = op.ends[file].max(found.span.end());
        }
        let (signature, key) = match found.is_write() {
            true => (&mut op.writes, &mut op.write_key),
            false => (&mut op.reads, &mut op.read_key),
        };
        *signature |= Signature::of(found.span);
        let bits = u32::from(found.span.first) << 10 | u32::from(found.span.count) << 2 | u32::from(found.halves);
        *key = (key.rotate_left(13) ^ bits).wrapping_mul(0x9e37_79b1);
    }
}

/// Its last operand, if that is a number in a field, or else 0.
pub fn immediate(instruction: &Instruction) -> u32 {
    if let Some(Argument::Immediate(value)) = instruction.arguments().last() { value } else { 0 }
}
