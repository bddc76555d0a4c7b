//! The addresses in code: the targets of branches, and the constants that are added to the program counter.
//!
//! Code has no absolute addresses. It reads the program counter into a pair of SGPRs and adds a distance, in one
//! instruction or in several. This follows each such pair down the function, until it is an address or is lost.

use hsaco_isa::{Argument, Arithmetic, Flow, Instruction, Location, Register};

use crate::Step;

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
}

/// An operand that holds a distance, or a part of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    /// Of its instruction.
    pub offset: usize,
    /// Its index among the instruction's arguments. A branch's distance has none.
    pub argument: Option<usize>,
    pub form: Form,
    /// If not, it is an inline constant, which has room for few values.
    pub is_literal: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

    fn unknown(step: &Step) -> Self {
        Self { origin: step.offset, base: step.end(), distance: 0, parts: [None; 2], is_complete: false }
    }

    fn complete(&mut self, part: Part, distance: i64) {
        self.parts[usize::from(self.parts[0].is_some())] = Some(part);
        (self.distance, self.is_complete) = (distance, true);
    }
}

/// Every address in a run of steps, by origin.
pub fn addresses(steps: &[Step]) -> Vec<Address> {
    let (mut found, mut counters) = (Vec::new(), Vec::<Counter>::new());
    for step in steps {
        let Some(instruction) = &step.instruction else { continue };
        if !counters.is_empty() {
            found.extend(counters.extract_if(.., |counter| !counter.follow(step, instruction)).map(|it| it.address));
        }
        let mut address = Address::unknown(step);
        if let Some(words) = instruction.branch_offset() {
            let part = Part { offset: step.offset, argument: None, form: Form::Branch, is_literal: true };
            address.complete(part, i64::from(words) * 4);
            found.push(address);
        } else if instruction.arithmetic() == Some(Arithmetic::AddToPc) {
            if let Some(constant) = Constant::first(step, instruction) {
                address.complete(constant.part(Form::Whole), constant.wide());
            }
            found.push(address);
        } else if instruction.arithmetic() == Some(Arithmetic::GetPc)
            && let Some(Argument::Register(pair)) = instruction.arguments().next()
        {
            counters.push(Counter { address, pair, ready: None });
        }
    }
    found.extend(counters.into_iter().map(|counter| counter.address));
    found.sort_by_key(|address| address.origin);
    found
}

/// A constant operand.
#[derive(Clone, Copy)]
struct Constant {
    offset: usize,
    argument: usize,
    bits: u64,
    is_literal: bool,
    /// Whether it is a literal that is stored in one word.
    is_short: bool,
}

impl Constant {
    fn all<'i>(step: &Step, instruction: &'i Instruction) -> impl Iterator<Item = Self> + use<'i> {
        let (offset, is_short) = (step.offset, step.bytes.len() == 8);
        instruction.arguments().enumerate().filter_map(move |(argument, value)| match value {
            Argument::Literal(bits) => Some(Self { offset, argument, bits, is_literal: true, is_short }),
            Argument::Inline(bits) => Some(Self { offset, argument, bits, is_literal: false, is_short: false }),
            _ => None,
        })
    }

    fn first(step: &Step, instruction: &Instruction) -> Option<Self> {
        Self::all(step, instruction).next()
    }

    /// Its value as an operand of 64 bits.
    fn wide(self) -> i64 {
        if self.is_short { (self.bits as i32).into() } else { self.bits as i64 }
    }

    fn part(self, form: Form) -> Part {
        Part { offset: self.offset, argument: Some(self.argument), form, is_literal: self.is_literal }
    }
}

/// A copy of the program counter that is on its way to becoming an address.
struct Counter {
    address: Address,
    pair: Register,
    /// A distance that is ready in a register of its own.
    ready: Option<(Register, Part, i64)>,
}

impl Counter {
    /// False once the address is complete, or lost.
    fn follow(&mut self, step: &Step, instruction: &Instruction) -> bool {
        if let Some(operation) = instruction.arithmetic()
            && self.apply(operation, step, instruction)
        {
            return !self.address.is_complete;
        }
        let waiting = if self.address.parts[0].is_some() { self.half(1) } else { self.pair };
        !matches!(instruction.flow(), Flow::Jump | Flow::IndirectJump | Flow::End) && !touches(instruction, waiting)
    }

    /// False if the instruction is no step towards the address.
    fn apply(&mut self, operation: Arithmetic, step: &Step, instruction: &Instruction) -> bool {
        use Arithmetic::*;

        if let Some((register, part, distance)) = self.ready
            && takes(instruction, operation, register)
            && (operation == Absolute || operation == Add && takes(instruction, operation, self.half(0)))
        {
            self.address.complete(part, distance);
            return true;
        }
        if operation == SignExtend16 {
            return takes(instruction, operation, self.half(1));
        }
        let Some(constant) = Constant::first(step, instruction) else { return false };
        let (low, high) = (constant.bits as i32, (constant.bits as i64) << 32);
        let takes = [self.pair, self.half(0), self.half(1)].map(|register| takes(instruction, operation, register));
        let address = &mut self.address;
        match (operation, address.parts[0].map(|part| part.form), takes) {
            (Add64, None, [true, _, _]) => address.complete(constant.part(Form::Whole), constant.wide()),
            (Subtract64, None, [true, _, _]) => {
                address.complete(constant.part(Form::NegatedWhole), constant.wide().wrapping_neg());
            }
            (Add, None, [_, true, _]) => {
                (address.parts[0], address.distance) = (Some(constant.part(Form::Low)), low.into())
            }
            (Subtract, None, [_, true, _]) => {
                (address.parts[0], address.distance) = (Some(constant.part(Form::NegatedLow)), -i64::from(low));
            }
            (AddWithCarry, Some(Form::Low), [_, _, true]) => {
                address.complete(constant.part(Form::High), high | i64::from(address.distance as u32));
            }
            (SubtractWithBorrow, Some(Form::NegatedLow), [_, _, true]) => {
                let subtracted = high | i64::from(-address.distance as u32);
                address.complete(constant.part(Form::NegatedHigh), subtracted.wrapping_neg());
            }
            (AddSigned, None, _) => return self.prepare_distance(step, instruction),
            _ => return false,
        }
        true
    }

    /// Notes the sum of a literal and an inline constant, which may turn out to be the distance.
    fn prepare_distance(&mut self, step: &Step, instruction: &Instruction) -> bool {
        let literal = Constant::all(step, instruction).find(|constant| constant.is_literal);
        let inline = Constant::all(step, instruction).find(|constant| !constant.is_literal);
        match (instruction.arguments().next(), literal, inline) {
            (Some(Argument::Register(register)), Some(literal), Some(inline)) if !register.overlaps(self.pair) => {
                let more = inline.bits as i32;
                self.ready =
                    Some((register, literal.part(Form::Less(more)), (literal.bits as i32).wrapping_add(more).into()));
                true
            }
            _ => false,
        }
    }

    fn half(&self, half: u16) -> Register {
        Register { first: self.pair.first + half, count: 1, ..self.pair }
    }
}

/// Whether `register` is a source. Of a subtraction only the first counts.
fn takes(instruction: &Instruction, operation: Arithmetic, register: Register) -> bool {
    let subtracts = matches!(operation, Arithmetic::Subtract | Arithmetic::SubtractWithBorrow | Arithmetic::Subtract64);
    instruction.arguments().skip(1).take(if subtracts { 1 } else { 2 }).any(|it| it == Argument::Register(register))
}

fn touches(instruction: &Instruction, register: Register) -> bool {
    instruction.accesses().iter().any(|it| matches!(it.location, Location::Register(other) if other.overlaps(register)))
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
            ("gfx942", "s_add_i32 s6, 1000, 4; s_abs_i32 s6, s6", "1008 [Less(4)]"),
            ("gfx942", "s_add_i32 s6, 1000, 4; s_add_u32 s4, s4, s6", "1008 [Less(4)]"),
            ("gfx1250", "s_add_nc_u64 s[4:5], s[4:5], 1000; s_add_pc_i64 2000", "1004 [Whole], 2020 [Whole]"),
        ] {
            assert_eq!(found(gpu, lines), address, "{lines}");
        }
    }

    #[test]
    fn says_what_it_could_not_follow() {
        for (lines, address) in [
            ("s_add_u32 s4, s4, s9; s_addc_u32 s5, s5, 0", "4? []"),
            ("s_sub_u32 s4, 1000, s4; s_subb_u32 s5, s5, 0", "4? []"),
            ("s_add_u32 s4, s4, 1000; s_mov_b32 s5, 0; s_addc_u32 s5, s5, 0", "1004? [Low]"),
            ("s_load_dwordx4 s[4:7], s[0:1], 0; s_add_u32 s4, s4, 1000", "4? []"),
            ("s_branch 1; s_add_u32 s4, s4, 1000", "4? [], 12 [Branch]"),
        ] {
            assert_eq!(found("gfx942", lines), address, "{lines}");
        }
    }
}
