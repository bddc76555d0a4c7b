//! Each instruction, reduced to what liveness needs of it.

use std::ops::Range;

use hsaco_isa::{Access, AccessKind, File, Flow, Instruction, Location, Register};

use super::masks::{MaskWrite, push_mask_writes};
use super::set::{Span, register_in};
use crate::{ControlFlow, Exit, Step};

/// Arguments and results lie in this many VGPRs and SGPRs, from the first on.
const PASSED_REGISTERS: u8 = 32;
/// How many registers an index is taken to reach: as many as the largest tuple has.
const INDEXED_REGISTERS: u8 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UseKind {
    /// In the active lanes.
    Read,
    /// Whichever lanes are active.
    WaveRead,
    /// The old value is gone, in the active lanes.
    Overwrite,
    PartialWrite,
    /// A callee may leave its result there.
    MaybeWrite,
}

#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub span: Span,
    pub kind: UseKind,
}

#[derive(Default)]
pub struct Ops {
    uses: Vec<Use>,
    mask_writes: Vec<MaskWrite>,
    /// For each step, where its parts of the two lists end.
    ends: Vec<(u32, u32)>,
}

impl Ops {
    pub fn of(steps: &[Step], flow: &ControlFlow, mask_size: u8) -> Self {
        let (mut ops, mut is_indexing) = (Self::default(), false);
        for block in &flow.blocks {
            let mut since_call = ops.uses.len();
            for (index, step) in steps[block.steps.clone()].iter().enumerate() {
                if let Some(instruction) = &step.instruction {
                    ops.add(instruction, mask_size, &mut is_indexing);
                    let is_call = matches!(instruction.flow(), Flow::Call | Flow::IndirectCall);
                    if is_call || index + 1 == block.steps.len() && block.exit == Some(Exit::Indirect) {
                        ops.add_passed(since_call, is_call);
                        since_call = ops.uses.len();
                    }
                }
                ops.ends.push((ops.uses.len() as u32, ops.mask_writes.len() as u32));
            }
        }
        ops
    }

    pub fn uses(&self, step: usize) -> &[Use] {
        &self.uses[self.range(step, |ends| ends.0)]
    }

    pub fn mask_writes(&self, step: usize) -> &[MaskWrite] {
        &self.mask_writes[self.range(step, |ends| ends.1)]
    }

    fn range(&self, step: usize, end: fn((u32, u32)) -> u32) -> Range<usize> {
        step.checked_sub(1).map_or(0, |before| end(self.ends[before]) as usize)..end(self.ends[step]) as usize
    }

    /// `is_indexing` is whether M0 is added to the VGPRs of arithmetic, as after `s_set_gpr_idx_on`.
    fn add(&mut self, instruction: &Instruction, mask_size: u8, is_indexing: &mut bool) {
        let accesses = instruction.accesses();
        if instruction.renumbers_registers() {
            *is_indexing = accesses.iter().any(|access| access.location.is_m0());
        }
        let obeys_exec = accesses.iter().any(|access| access.location.is_exec() && !access.is_write());
        let (may_index, first) = (*is_indexing && instruction.class().is_vector_alu(), self.uses.len());
        for access in accesses.iter() {
            let Location::Register(mut register) = access.location else { continue };
            let is_indexed = access.is_indexed || may_index && register.file == File::Vgpr;
            let kind = match access.kind {
                AccessKind::Read if register.is_vector() && obeys_exec => UseKind::Read,
                AccessKind::Read => UseKind::WaveRead,
                _ if !is_indexed && overwrites(instruction, access) => UseKind::Overwrite,
                _ => UseKind::PartialWrite,
            };
            if is_indexed && !access.is_write() {
                register.count = INDEXED_REGISTERS;
            }
            self.uses.extend(Span::of(register, access.half).map(|span| Use { span, kind }));
        }
        // It reads before it writes.
        self.uses[first..].sort_by_key(|it| !matches!(it.kind, UseKind::Read | UseKind::WaveRead));
        push_mask_writes(instruction, &accesses, mask_size, &mut self.mask_writes);
    }

    /// A call or a return is taken to read what has been written for it: the registers of the calling convention that
    /// nothing has read since, among the uses from `first` on.
    fn add_passed(&mut self, first: usize, is_call: bool) {
        let own = self.ends.last().map_or(0, |ends| ends.0 as usize);
        let mut unread: Vec<Register> = Vec::new();
        for used in &self.uses[first..own] {
            for register in used.span.slots().map(register_in) {
                unread.retain(|other| *other != register);
                let is_passed = register.file != File::Agpr && register.first < PASSED_REGISTERS.into();
                if is_passed && matches!(used.kind, UseKind::Overwrite | UseKind::PartialWrite) {
                    unread.push(register);
                }
            }
        }
        for register in unread {
            let kind = if register.is_vector() { UseKind::Read } else { UseKind::WaveRead };
            self.uses.extend(Span::of(register, None).map(|span| Use { span, kind }));
        }
        for file in [File::Vgpr, File::Sgpr].into_iter().filter(|_| is_call) {
            let span = Span::of(Register { file, first: 0, count: PASSED_REGISTERS }, None);
            self.uses.extend(span.map(|span| Use { span, kind: UseKind::MaybeWrite }));
        }
    }
}

/// A write to a half is whole for that half, unless lanes may be left out.
fn overwrites(instruction: &Instruction, access: &Access) -> bool {
    access.kind == AccessKind::Write || access.half.is_some() && !instruction.is_dpp()
}
