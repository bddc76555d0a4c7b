//! The rules that span operands. An instruction that breaks one would not do what it says.

use hsaco_table::vocabulary::Vocabulary;
use hsaco_table::{Habits, Operand, Rules, Set, Style, Value, Width};

use super::attempt::Attempt;
use super::{Fault, Parse};
use crate::register::EXEC_HI;
use crate::symbolic::{lanes, temporal_hint};
use crate::{Instruction, Isa};

impl Isa {
    /// Whether a decoded instruction keeps the rules that span operands.
    pub(crate) fn allows(&self, instruction: &Instruction) -> bool {
        let mut attempt = Attempt::new(self, instruction.form, None);
        (attempt.instruction, attempt.given, attempt.possible_scalars) = (*instruction, u32::MAX, u8::MAX);
        attempt.starts = std::array::from_fn(|index| index);
        attempt.check().is_ok()
    }
}

impl Attempt<'_> {
    #[inline(always)]
    pub fn check(&self) -> Parse<()> {
        let (instruction, rules) = (&self.instruction, self.instruction.shape().rules);
        self.other_literal.map_or(Ok(()), Err)?;
        if rules.contains(Rules::NO_LITERAL) && instruction.literal.size > 0 {
            let at = self
                .values()
                .find(|entry| instruction.is_literal(instruction.code(entry.1)))
                .map_or(0, |entry| entry.0);
            return Err(Fault {
                at,
                cause: "this encoding has no room for a literal on this processor: use an inline constant or a register",
            });
        }
        if rules.contains(Rules::VECTOR_ALU) && self.possible_scalars >= instruction.shape().safe_scalars {
            self.check_constant_bus()?;
        }
        if instruction.set.aligns_vectors() {
            self.check_alignment()?;
        }
        if rules.contains(Rules::ACCUMULATES) {
            self.check_accumulator()?;
        }
        if rules.contains(Rules::SCRATCH)
            && let Some((at, _)) = self.values().find(|entry| instruction.code(entry.1) == EXEC_HI)
        {
            return Err(Fault { at, cause: "`exec_hi` cannot be a scratch address" });
        }
        if rules.contains(Rules::DUAL) {
            self.check_banks()?;
        }
        if rules.contains(Rules::PACKED_F32) {
            self.check_packed_scalars()?;
        }
        if self.given != 0 || self.address[0] != 0 {
            self.check_modifiers().map_err(|cause| Fault { at: self.end, cause })?;
        }
        Ok(())
    }

    /// Each register-or-constant operand, with where it starts.
    pub(super) fn values(&self) -> impl Iterator<Item = (usize, &'static Value)> {
        let operands = self.instruction.shape().operands().iter().zip(self.starts);
        operands.filter_map(|(operand, at)| if let Operand::Value(value) = operand { Some((at, value)) } else { None })
    }

    /// A vector instruction reads scalar registers and literals through one bus, which carries one
    /// value, or two from gfx10 on.
    fn check_constant_bus(&self) -> Parse<()> {
        let (instruction, set) = (&self.instruction, self.instruction.set);
        let rules = instruction.shape().rules;
        let limit = if set < Set::Gfx1010 || rules.contains(Rules::ONE_SCALAR) { 1 } else { 2 };
        let vcc = (hsaco_table::VCC, instruction.vcc().count);
        // The different things on the bus: an operand code, and a width in registers or bits.
        let (mut carried, mut load) = ([(0, 0); 3], 0);
        let mut carry = |item: (u16, u8), at| {
            if !carried[..load].contains(&item) {
                (carried[load], load) = (item, load + 1);
            }
            let cause = if limit == 1 { TOO_MANY_FOR_ONE } else { TOO_MANY_FOR_TWO };
            if load > limit { Err(Fault { at, cause }) } else { Ok(()) }
        };
        // Where `vcc` is read unnamed, it is read whole, and apart from a `vcc_lo` that is named.
        for (rule, item) in [(Rules::READS_VCC, (hsaco_table::VCC, 2)), (Rules::READS_M0, (set.m0(), 1))] {
            if rules.contains(rule) {
                carry(item, 0)?;
            }
        }
        for (operand, &at) in instruction.shape().operands().iter().zip(&self.starts) {
            match operand {
                Operand::Vcc(true) => carry(vcc, at)?,
                Operand::Literal(number) => carry((255, (number.bits() == 64).into()), at)?,
                Operand::Value(value) if !value.is_destination => match value.code(&instruction.words) {
                    256.. => {}
                    code if instruction.is_literal(code) => carry((255, (value.number.bits() == 64).into()), at)?,
                    code if crate::constant::is_inline(code) || code == 254 || Some(code) == set.null() => {}
                    code if code == set.m0()
                        && rules.contains(Rules::LANE_IN_M0)
                        && set < Set::Gfx1010
                        && at != self.starts[1] => {}
                    code => carry((code, if code > 127 { 1 } else { instruction.count(value) }), at)?,
                },
                _ => {}
            }
        }
        Ok(())
    }

    #[inline]
    fn check_alignment(&self) -> Parse<()> {
        let instruction = &self.instruction;
        let needs_even = instruction.shape().rules.contains(Rules::EVEN_REGISTER);
        for (operand, &at) in instruction.shape().operands().iter().zip(&self.starts) {
            let is_odd = match operand {
                Operand::Value(value) if value.code(&instruction.words) & 0x101 == 0x101 => {
                    needs_even
                        || instruction.register(value).is_some_and(|register| instruction.is_misaligned(register))
                }
                Operand::ImageAddress(address) => {
                    instruction.address_registers(address).any(|register| instruction.is_misaligned(register))
                }
                _ => false,
            };
            if is_odd {
                return Err(Fault { at, cause: "on this processor these vector registers must start at an even one" });
            }
        }
        Ok(())
    }

    fn check_accumulator(&self) -> Parse<()> {
        let mut registers = self.values().map(|(at, value)| (at, self.instruction.register(value)));
        match (registers.next(), registers.nth(2)) {
            (Some((_, Some(result))), Some((at, Some(source))))
                if source.overlaps(result) && source != result && result.count > 4 =>
            {
                Err(Fault { at, cause: "the accumulator must be the destination, or not overlap it" })
            }
            _ => Ok(()),
        }
    }

    fn check_packed_scalars(&self) -> Parse<()> {
        let selects = self.instruction.modifier("op_sel") | self.instruction.modifier("op_sel_hi");
        let selected_scalars = selects & self.instruction.packed_scalars();
        for (index, (at, _)) in self.values().skip(1).enumerate() {
            if selected_scalars >> index & 1 != 0 {
                return Err(Fault {
                    at,
                    cause: "a scalar source of packed floats needs 0 in `op_sel` and in `op_sel_hi`",
                });
            }
        }
        Ok(())
    }

    fn check_modifiers(&self) -> Result<(), &'static str> {
        let (instruction, rules) = (&self.instruction, self.instruction.shape().rules);
        for modifier in instruction.shape().modifiers() {
            let value = || instruction.words.gather(&modifier.bits);
            match modifier.style {
                Style::LaneControl if rules.contains(Rules::WIDE_DPP) && !lanes::is_row_broadcast(value()) => {
                    return Err("this instruction has only the lane control that broadcasts within a row");
                }
                Style::Named(Vocabulary::SdwaSelect)
                    if rules.contains(Rules::ADDS_TO_DST)
                        && modifier.keyword.as_bytes() == b"dst_sel"
                        && value() != modifier.default.into() =>
                {
                    return Err("an instruction that adds to its destination needs dst_sel:DWORD");
                }
                Style::Named(Vocabulary::MatrixFormat)
                    if self.isa.has(Habits::CHECKS_SCALES) && !self.scales_suit() =>
                {
                    return Err("only an FP4 matrix takes scales other than E8, and two of them take the same");
                }
                Style::TemporalHint
                    if !temporal_hint::suits_scope(value(), self.as_bypass, instruction.modifier("scope")) =>
                {
                    return Err("at SCOPE_SYS this hint must be BYPASS, which no other scope has");
                }
                _ => {}
            }
        }
        match instruction.values().next().map(|value| value.width) {
            Some(Width::ImageData) => self.check_image(),
            _ if instruction.set < Set::Gfx801
                && instruction.modifier("addr64") != 0
                && instruction.modifier("offen") | instruction.modifier("idxen") != 0 =>
            {
                Err("`addr64` excludes `offen` and `idxen`")
            }
            _ => Ok(()),
        }
    }

    fn scales_suit(&self) -> bool {
        const FP4: u32 = 4;
        let [a, b, a_scale, b_scale] = ["matrix_a_fmt", "matrix_b_fmt", "matrix_a_scale_fmt", "matrix_b_scale_fmt"]
            .map(|keyword| self.instruction.modifier(keyword));
        if a == FP4 && b == FP4 { a_scale == b_scale } else { (a == FP4 || a_scale == 0) && (b == FP4 || b_scale == 0) }
    }

    fn check_image(&self) -> Result<(), &'static str> {
        let (rules, dmask) = (self.instruction.shape().rules, self.instruction.modifier("dmask"));
        // LLVM goes by the number of registers, so it lets the one for `tfe` make up a comparison's pair.
        let atomic_masks: &[_] = match (rules.contains(Rules::COMPARES), self.instruction.modifier("tfe")) {
            (false, _) => &[1, 3],
            (true, 0) => &[3, 15],
            (true, _) => &[1, 3, 15],
        };
        if rules.contains(Rules::GATHER) && !dmask.is_power_of_two() {
            Err("a gather reads one channel: `dmask` must have one bit")
        } else if rules.contains(Rules::ATOMIC) && !atomic_masks.contains(&dmask) {
            Err("the `dmask` of an atomic must cover its 32-bit or 64-bit data")
        } else if rules.contains(Rules::MSAA) && self.instruction.modifier("dim") < 6 {
            Err("`dim` must be a multisampled one")
        } else {
            Ok(())
        }
    }
}

const TOO_MANY_FOR_ONE: &str = "this instruction can read only one scalar register or literal (the constant bus limit)";
const TOO_MANY_FOR_TWO: &str =
    "this instruction can read only two scalar registers or literals (the constant bus limit)";
