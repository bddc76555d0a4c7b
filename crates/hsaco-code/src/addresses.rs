//! The addresses in code: the targets of branches, and the constants that are added to the program counter.
//!
//! Code has no absolute addresses. It reads the program counter into a pair of SGPRs and adds a distance, in one
//! instruction or in several. `counter.rs` follows each such pair.

use hsaco_isa::{Argument, Arithmetic, Flow, Instruction, Memory, Register};

use crate::counter::{Tracker, reads};
use crate::{Step, index_at};

/// How far an address is followed to see what it is for.
const USE_REACH: usize = 64;

/// One address that code works out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// The offset of the branch, or of the instruction that reads the program counter.
    pub origin: usize,
    /// The offset from which the distance counts.
    pub base: usize,
    pub distance: i64,
    /// The instructions that hold the distance, in order. There is none if it is no constant.
    pub parts: [Option<Part>; 2],
    /// If not, the distance is at most what was added to the low half.
    pub is_complete: bool,
    /// The offset of the instruction that gives its low half, and the register that gets it.
    pub(crate) low_half: Option<(usize, Register)>,
}

/// What the first instruction to read an address does with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// It jumps there, calls it or prefetches it.
    Jump,
    /// It adds to it.
    Indexed,
    Other,
}

/// An operand that holds a distance, or a part of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    /// Of its instruction.
    pub offset: usize,
    /// Its index among the instruction's arguments. A branch's distance has none.
    pub argument: Option<usize>,
    pub form: Form,
    /// If not, it is an inline constant, which has room for few values.
    pub is_literal: bool,
    /// Whether it is a literal that is stored in one word.
    pub is_short: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    Branch,
    Low,
    High,
    Whole,
    /// The halves of the distance with its sign turned, to be subtracted.
    NegatedLow,
    NegatedHigh,
    NegatedWhole,
    /// The distance less a constant that is added to it, in 32 bits, as in Tensile's long branches.
    Less(i32),
}

impl Address {
    /// As an offset in the code. It may lie before or after that.
    pub fn target(&self) -> u64 {
        (self.base as u64).wrapping_add_signed(self.distance)
    }

    pub fn parts(&self) -> impl Iterator<Item = Part> + use<> {
        self.parts.into_iter().flatten()
    }

    /// `steps` are those in which it was found.
    pub fn usage(&self, steps: &[Step]) -> Usage {
        let Some((offset, register)) = self.low_half else { return Usage::Jump };
        let later = &steps[index_at(steps, offset as u64).map_or(steps.len(), |index| index + 1)..];
        for instruction in later.iter().take(USE_REACH).map_while(|step| step.instruction.as_ref()) {
            match instruction.arithmetic() {
                _ if !reads(instruction, register) => {}
                _ if only_goes_there(instruction) => return Usage::Jump,
                None | Some(Arithmetic::Move | Arithmetic::Move64 | Arithmetic::WriteLane) => return Usage::Other,
                Some(_) => return Usage::Indexed,
            }
            if !falls_through(instruction) {
                break;
            }
        }
        Usage::Other
    }

    pub(crate) fn unknown(step: &Step) -> Self {
        Self {
            origin: step.offset,
            base: step.end(),
            distance: 0,
            parts: [None; 2],
            is_complete: false,
            low_half: None,
        }
    }

    fn of_one_part(step: &Step, part: Part, distance: i64) -> Self {
        Self { parts: [Some(part), None], distance, is_complete: true, ..Self::unknown(step) }
    }
}

/// Whether an instruction does no more with an address than jump there or prefetch it.
pub(crate) fn only_goes_there(instruction: &Instruction) -> bool {
    instruction.arithmetic() == Some(Arithmetic::SetPc) || instruction.memory() == Some(Memory::Cache)
}

pub(crate) fn falls_through(instruction: &Instruction) -> bool {
    !matches!(instruction.flow(), Flow::Jump | Flow::IndirectJump | Flow::End | Flow::Illegal)
}

/// Every address in a run of steps, by origin. One copy of the program counter may be the origin of several, or of none.
pub fn addresses(steps: &[Step]) -> Vec<Address> {
    let (mut found, mut tracker) = (Vec::new(), Tracker::new(steps));
    for (index, step) in steps.iter().enumerate() {
        let Some(instruction) = &step.instruction else { continue };
        if let Some(words) = instruction.branch_offset() {
            let part =
                Part { offset: step.offset, argument: None, form: Form::Branch, is_literal: true, is_short: false };
            found.push(Address::of_one_part(step, part, i64::from(words) * 4));
        } else if instruction.arithmetic() == Some(Arithmetic::AddToPc) {
            found.push(match Constant::first(step, instruction) {
                Some(constant) => Address::of_one_part(step, constant.part(Form::Whole), constant.wide()),
                None => Address::unknown(step),
            });
        } else if instruction.arithmetic() == Some(Arithmetic::GetPc)
            && let Some(Argument::Register(pair)) = instruction.arguments().next()
        {
            tracker.follow(index, pair, &mut found);
        }
    }
    found
}

/// A constant operand.
#[derive(Clone, Copy)]
pub(crate) struct Constant {
    offset: usize,
    argument: usize,
    pub bits: u64,
    pub is_literal: bool,
    is_short: bool,
}

impl Constant {
    pub fn all<'i>(step: &Step, instruction: &'i Instruction) -> impl Iterator<Item = Self> + use<'i> {
        let (offset, is_short) = (step.offset, step.bytes.len() == 8);
        instruction.arguments().enumerate().filter_map(move |(argument, value)| match value {
            Argument::Literal(bits) => Some(Self { offset, argument, bits, is_literal: true, is_short }),
            Argument::Inline(bits) => Some(Self { offset, argument, bits, is_literal: false, is_short: false }),
            _ => None,
        })
    }

    pub fn first(step: &Step, instruction: &Instruction) -> Option<Self> {
        Self::all(step, instruction).next()
    }

    /// Its value as an operand of 64 bits.
    pub fn wide(self) -> i64 {
        if self.is_short { (self.bits as i32).into() } else { self.bits as i64 }
    }

    pub fn part(self, form: Form) -> Part {
        Part {
            offset: self.offset,
            argument: Some(self.argument),
            form,
            is_literal: self.is_literal,
            is_short: self.is_short,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::step::tests::with_steps;

    /// The target and the forms of each address, after `s_getpc_b64 s[4:5]`.
    fn found(gpu: &str, lines: &str) -> String {
        with_steps(gpu, &format!("s_getpc_b64 s[4:5]; {lines}"), |steps| {
            let shown = addresses(steps).into_iter().map(|address| {
                let forms: Vec<_> = address.parts().map(|part| part.form).collect();
                format!("{}{} {forms:?}", address.target() as i64, if address.is_complete { "" } else { "?" })
            });
            shown.collect::<Vec<_>>().join(", ")
        })
    }

    #[test]
    fn follows_each_way_to_add_a_distance() {
        for (gpu, lines, address) in [
            ("gfx942", "s_add_u32 s4, s4, 1000; s_nop 0; s_addc_u32 s5, s5, 0", "1004 [Low, High]"),
            ("gfx942", "s_add_u32 s6, -1000, s4; s_addc_u32 s7, -1, s5", "-996 [Low, High]"),
            ("gfx942", "s_add_u32 s4, s4, -1000; s_addc_u32 s5, s5, 0", "4294966300 [Low, High]"),
            ("gfx1201", "s_sub_co_u32 s4, s4, 1000; s_sub_co_ci_u32 s5, s5, 0", "-996 [NegatedLow, NegatedHigh]"),
            ("gfx1201", "s_sext_i32_i16 s5, s5; s_add_co_u32 s4, s4, 8; s_add_co_ci_u32 s5, s5, 0", "12 [Low, High]"),
            (
                "gfx942",
                "s_add_i32 s6, -1000, 4; s_abs_i32 s6, s6; s_sub_u32 s4, s4, s6; s_subb_u32 s5, s5, 0",
                "-992 [Less(4)]",
            ),
            ("gfx942", "s_add_i32 s6, 1000, 4; s_add_u32 s4, s4, s6; s_addc_u32 s5, s5, 0", "1008 [Less(4)]"),
            ("gfx1250", "s_add_nc_u64 s[4:5], s[4:5], 1000; s_add_pc_i64 2000", "1004 [Whole], 2020 [Whole]"),
        ] {
            assert_eq!(found(gpu, lines), address, "{lines}");
        }
    }

    #[test]
    fn one_counter_feeds_any_number_of_addresses() {
        let (first, second) =
            ("s_add_u32 s6, s4, 1000; s_addc_u32 s7, s5, 0", "s_add_u32 s8, s4, 2000; s_addc_u32 s9, s5, 0");
        assert_eq!(found("gfx942", &format!("{first}; {second}")), "1004 [Low, High], 2004 [Low, High]");
        // The second lies on the path of a branch, behind an end.
        let apart = found("gfx942", &format!("s_cbranch_scc0 4; {first}; s_endpgm; {second}"));
        assert_eq!(apart, "1004 [Low, High], 2004 [Low, High], 24 [Branch]");
        assert_eq!(found("gfx942", "s_load_dwordx4 s[4:7], s[0:1], 0; s_add_u32 s4, s4, 1000"), "");
        let prefetch = "s_prefetch_inst s[4:5], 0x1000, m0, 31";
        assert_eq!(found("gfx1250", &format!("{prefetch}; s_endpgm")), "");
        let spill = "v_writelane_b32 v9, s4, 1; v_writelane_b32 v9, s5, 2; s_mov_b64 s[4:5], 0";
        let reload = "v_readlane_b32 s6, v9, 1; v_readlane_b32 s7, v9, 2; s_add_nc_u64 s[6:7], s[6:7], 1000; s_endpgm";
        assert_eq!(found("gfx1250", &format!("{prefetch}; {spill}; {reload}")), "1004 [Whole]");
    }

    #[test]
    fn says_what_it_could_not_follow() {
        for (lines, address) in [
            ("s_add_u32 s4, s4, s9; s_addc_u32 s5, s5, 0", "4? []"),
            ("s_sub_u32 s4, 1000, s4; s_subb_u32 s5, s5, 0", "4? []"),
            ("s_add_u32 s4, s4, 1000; s_mov_b32 s5, 0; s_addc_u32 s5, s5, 0", "1004? [Low]"),
            ("s_load_dword s6, s[4:5], 0x100", "4? []"),
            ("s_mov_b64 s[6:7], s[4:5]", "4? []"),
            ("s_setpc_b64 s[30:31]", "4? []"),
            ("s_branch 1; s_add_u32 s4, s4, 1000", "4? [], 12 [Branch]"),
        ] {
            assert_eq!(found("gfx942", lines), address, "{lines}");
        }
    }
}
