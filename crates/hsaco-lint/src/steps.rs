//! A function's instructions, by step. Each is stored once, in [`Ops`], however often the code has it.

use hsaco_code::Step;
use hsaco_isa::Instruction;

use crate::op::{OpId, Ops};

pub struct Decoded<'a> {
    pub code: &'a [u8],
    /// That of each step, then the end.
    pub offsets: Vec<usize>,
    /// The op of each step where VGPRs have no high bits.
    pub ids: Vec<OpId>,
}

#[derive(Clone, Copy)]
pub struct Steps<'a> {
    pub decoded: &'a Decoded<'a>,
    pub ops: &'a Ops,
}

impl<'a> Steps<'a> {
    pub fn len(self) -> usize {
        self.decoded.ids.len()
    }

    pub fn offset(self, step: usize) -> u64 {
        self.decoded.offsets[step] as u64
    }

    #[inline]
    pub fn instruction(self, step: usize) -> Option<&'a Instruction> {
        self.ops.instruction(self.decoded.ids[step])
    }

    #[inline]
    pub fn get(self, step: usize) -> Step<'a> {
        let (offset, end) = (self.decoded.offsets[step], self.decoded.offsets[step + 1]);
        Step { offset, bytes: &self.decoded.code[offset..end], instruction: self.instruction(step).copied() }
    }

    /// The step that starts at an offset.
    pub fn index_at(self, offset: u64) -> Option<usize> {
        self.decoded.offsets[..self.len()].binary_search_by_key(&offset, |&start| start as u64).ok()
    }
}
