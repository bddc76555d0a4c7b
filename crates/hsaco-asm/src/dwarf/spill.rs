//! `.cfi_llvm_*`: where a register is saved when that takes an expression, as in some lanes of a VGPR.

use super::frame::Operand::{self, Number, Register};
use crate::unit::leb128;

const DW_CFA_EXPRESSION: u8 = 0x10;
const DW_OP_SWAP: u8 = 0x16;
const DW_OP_REG0: u8 = 0x50;
const DW_OP_REGX: u8 = 0x90;
const DW_OP_PIECE: u8 = 0x93;
const DW_OP_DEREF_SIZE: u8 = 0x94;
const DW_OP_BIT_PIECE: u8 = 0x9d;
/// LLVM's own operations, each after `DW_OP_LLVM_user`.
const OFFSET_UCONST: [u8; 2] = [0xe9, 0x05];
const CALL_FRAME_ENTRY_REG: [u8; 2] = [0xe9, 0x07];
const SELECT_BIT_PIECE: [u8; 2] = [0xe9, 0x0c];

pub struct Spill {
    /// What follows `.cfi_`.
    pub name: &'static str,
    /// The first is the register that is saved.
    pub operands: &'static [Operand],
    /// The operands that may come again, any number of times.
    pub repeated: &'static [Operand],
    describe: fn(&mut Expression, &[i64]),
}

pub static SPILLS: [Spill; 4] = [
    Spill {
        name: "llvm_register_pair",
        operands: &[Register, Register, Number, Register, Number],
        repeated: &[],
        describe: Expression::register_pair,
    },
    Spill {
        name: "llvm_vector_registers",
        operands: &[Register, Register, Number, Number],
        repeated: &[Register, Number, Number],
        describe: Expression::lanes,
    },
    Spill {
        name: "llvm_vector_offset",
        operands: &[Register, Number, Register, Number, Number],
        repeated: &[],
        describe: Expression::masked_in_memory,
    },
    Spill {
        name: "llvm_vector_register_mask",
        operands: &[Register, Register, Number, Register, Number],
        repeated: &[],
        describe: Expression::masked_in_register,
    },
];

impl Spill {
    /// The call frame instruction for a directive with these operands.
    pub fn encode(&self, operands: &[i64]) -> Vec<u8> {
        let (mut location, mut rule) = (Expression::default(), Expression::default());
        (self.describe)(&mut location, operands);
        rule.add(&[DW_CFA_EXPRESSION], &[operands[0], location.0.len() as i64]);
        [rule.0, location.0].concat()
    }
}

#[derive(Default)]
struct Expression(Vec<u8>);

impl Expression {
    fn add(&mut self, operation: &[u8], operands: &[i64]) {
        self.0.extend(operation);
        for &operand in operands {
            leb128(operand, false, 0, &mut self.0);
        }
    }

    fn register(&mut self, number: i64) {
        match number {
            0..32 => self.0.push(DW_OP_REG0 + number as u8),
            _ => self.add(&[DW_OP_REGX], &[number]),
        }
    }

    fn register_pair(&mut self, operands: &[i64]) {
        for &[register, bits] in operands[1..].as_chunks().0 {
            self.register(register);
            self.add(&[DW_OP_PIECE], &[bits / 8]);
        }
    }

    fn lanes(&mut self, operands: &[i64]) {
        let lanes = operands[1..].as_chunks().0;
        for &[register, lane, bits] in lanes {
            self.register(register);
            match lanes.len() {
                1 => self.add(&OFFSET_UCONST, &[lane.wrapping_mul(bits) / 8]),
                _ => self.add(&[DW_OP_BIT_PIECE], &[bits, lane.wrapping_mul(bits)]),
            }
        }
    }

    fn masked_in_memory(&mut self, operands: &[i64]) {
        let &[register, lane_bits, mask, mask_bits, offset] = operands else { return };
        self.register(register);
        self.0.push(DW_OP_SWAP);
        self.add(&OFFSET_UCONST, &[offset]);
        self.select(lane_bits, mask, mask_bits);
    }

    fn masked_in_register(&mut self, operands: &[i64]) {
        let &[register, copy, lane_bits, mask, mask_bits] = operands else { return };
        self.register(register);
        self.register(copy);
        self.select(lane_bits, mask, mask_bits);
    }

    /// Takes each lane from one of the last two locations, by what a mask held at the function's entry.
    fn select(&mut self, lane_bits: i64, mask: i64, mask_bits: i64) {
        self.add(&CALL_FRAME_ENTRY_REG, &[mask]);
        self.0.extend([DW_OP_DEREF_SIZE, (mask_bits / 8) as u8]);
        self.add(&SELECT_BIT_PIECE, &[lane_bits, mask_bits]);
    }
}
