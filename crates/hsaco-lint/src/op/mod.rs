//! An instruction as the checks see it. Most instructions of a code object are repeats, so each is worked out once.

mod matrix;
mod registers;
mod traits;
mod uses;

use std::ops::{Index, Range};

use foldhash::HashMap;
use hsaco_code::Step;
use hsaco_gpu::Generation;
use hsaco_isa::{Argument, HighVgprs, Instruction, Isa};
pub use registers::{Conflict, FIRST_AGPR, FIRST_VGPR, Registers, Roles, SCC, Signature, Span, Use, conflict};
pub use traits::Traits;

use crate::counters::Counting;
use crate::hazards::{Membership, Table};

/// The table starts again after so many, to stay in the processor's cache.
const MOST_KEPT: usize = 1 << 14;
/// From here on, gfx8 and gfx9 have registers with names, which lie wherever a wave's SGPRs end.
const AFTER_SGPRS: u16 = 102;
/// The message `MSG_DEALLOC_VGPRS`.
const DEALLOC_VGPRS: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpId(u32);

impl OpId {
    /// That of bytes that are no instruction, or are never reached.
    pub const NONE: Self = Self(0);
}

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
    /// See [`matrix::duration`].
    pub duration: u8,
    pub counting: Counting,
    pub hazards: Membership,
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

/// The words of an instruction that has at most three, and the high bits of its VGPRs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Encoding(u64, u32, HighVgprs);

/// The instructions of one instruction set that have been seen.
pub struct Ops {
    pub isa: Isa,
    pub hazards: Table,
    ops: Vec<Op>,
    uses: Vec<Use>,
    by_encoding: HashMap<Encoding, OpId>,
    by_form: HashMap<usize, (Traits, u16)>,
    mnemonics: HashMap<&'static str, u16>,
}

impl Index<OpId> for Ops {
    type Output = Op;

    #[inline]
    fn index(&self, id: OpId) -> &Op {
        &self.ops[id.0 as usize]
    }
}

impl Ops {
    pub fn new(isa: Isa, hazards: Table) -> Self {
        let (uses, by_encoding, by_form, mnemonics) = Default::default();
        Self { isa, hazards, ops: vec![Op::default()], uses, by_encoding, by_form, mnemonics }
    }

    pub fn generation(&self) -> Generation {
        self.isa.processor().set.generation()
    }

    #[inline]
    pub fn uses(&self, op: &Op) -> &[Use] {
        &self.uses[op.uses.start as usize..op.uses.end as usize]
    }

    /// Makes room for the next function, after which no earlier [`OpId`] holds.
    pub fn trim(&mut self) {
        if self.ops.len() > MOST_KEPT {
            self.ops.truncate(1);
            self.uses.clear();
            self.by_encoding.clear();
        }
    }

    #[inline]
    pub fn intern(&mut self, step: &Step, high_vgprs: HighVgprs) -> OpId {
        let Some(instruction) = &step.instruction else { return OpId::NONE };
        let key = match *step.bytes.as_chunks().0 {
            [first] => Encoding(u32::from_le_bytes(first).into(), 0, high_vgprs),
            [first, second] => Encoding(join(first, second), 0, high_vgprs),
            [first, second, third] => Encoding(join(first, second), u32::from_le_bytes(third), high_vgprs),
            _ => return self.add(&instruction.with_high_vgprs(high_vgprs)),
        };
        if let Some(&id) = self.by_encoding.get(&key) {
            return id;
        }
        let id = self.add(&instruction.with_high_vgprs(high_vgprs));
        self.by_encoding.insert(key, id);
        id
    }

    #[inline(never)]
    fn add(&mut self, instruction: &Instruction) -> OpId {
        let (named, mnemonic) = self.named(instruction);
        let mut op = Op { traits: named | traits::by_effects(instruction), mnemonic, ..Op::default() };
        op.traits.set(Traits::DPP, instruction.is_dpp());
        let start = self.uses.len();
        uses::add_uses(instruction, op.traits, &mut self.uses);
        op.uses = start as u32..self.uses.len() as u32;
        summarise(&self.uses[start..], &mut op);
        op.traits |= self.by_operands(instruction, &op);
        self.time(instruction, &mut op);
        op.counting = Counting::of(instruction, &mut op.traits, self.generation());
        op.hazards = self.hazards.membership(&op, &self.uses[start..]);
        self.ops.push(op);
        OpId(self.ops.len() as u32 - 1)
    }

    fn named(&mut self, instruction: &Instruction) -> (Traits, u16) {
        *self.by_form.entry(instruction.form_index()).or_insert_with(|| {
            let next = self.mnemonics.len() as u16;
            (traits::by_name(instruction.name()), *self.mnemonics.entry(instruction.name()).or_insert(next))
        })
    }

    fn by_operands(&self, instruction: &Instruction, op: &Op) -> Traits {
        let (mut traits, uses) = (Traits::empty(), self.uses(op));
        if op.is(Traits::VALU) {
            match self.generation() {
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
        } else if op.is(Traits::SENDS_M0) && self.generation() >= Generation::Gfx11 {
            traits.set(Traits::FREES_VGPRS, immediate(instruction) == DEALLOC_VGPRS);
        }
        if op.is(Traits::BUFFER) {
            let offsets = uses.iter().filter(|it| !it.roles.intersects(Roles::VECTOR | Roles::IMPLICIT));
            traits.set(Traits::SGPR_OFFSET, offsets.count() > 1);
            traits.set(Traits::ODD_OFFSET, instruction.modifier("offset") & 6 != 0);
        }
        traits
    }

    fn time(&self, instruction: &Instruction, op: &mut Op) {
        op.states = if op.is(Traits::NOP) { (immediate(instruction) & 15) as u8 + 1 } else { 1 };
        op.cost = op.states;
        if op.is(Traits::MATRIX) {
            op.duration = matrix::duration(instruction, op.traits, self.generation());
            op.cost = op.duration.max(1);
        } else if op.is(Traits::TRANS | Traits::VMEM | Traits::BRANCH) {
            op.cost = 4;
        } else if op.is(Traits::PACKED_PAIRS | Traits::LDS) {
            op.cost = 2;
        }
    }
}

fn join(first: [u8; 4], second: [u8; 4]) -> u64 {
    u64::from(u32::from_le_bytes(first)) | u64::from(u32::from_le_bytes(second)) << 32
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
