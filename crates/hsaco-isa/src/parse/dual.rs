//! Two operations issued together, which read their vector registers through shared banks.

use hsaco_table::{Habits, Operand, Rules, Set, Variant};

use super::attempt::Attempt;
use super::{Fault, Parse, split_suffix};
use crate::table::Form;
use crate::{File, Register};

/// The mnemonic after the `::` in `operands`, without its suffix.
pub fn second_mnemonic(operands: &[u8]) -> &[u8] {
    let after =
        operands.windows(2).position(|pair| pair == b"::").map_or(&[][..], |at| operands[at + 2..].trim_ascii_start());
    split_suffix(after.split(u8::is_ascii_whitespace).next().unwrap_or_default()).0
}

/// Whether that is the second one of this form.
pub fn has_partner(form: &Form, written: &[u8]) -> bool {
    form.shape()
        .operands()
        .iter()
        .any(|operand| matches!(operand, Operand::Partner(name) if name.as_bytes().eq_ignore_ascii_case(written)))
}

/// The VGPRs of one operation, with where they stand: its destination and its three sources.
type Ports = [Option<(usize, Register)>; 4];

impl Attempt<'_> {
    fn ports(&self) -> [Ports; 2] {
        let mut halves = [Ports::default(); 2];
        let (mut half, mut port) = (0, 0);
        for (operand, at) in self.instruction.shape().operands().iter().zip(self.starts) {
            if let Operand::Value(value) = operand {
                halves[half][port] = self
                    .instruction
                    .register(value)
                    .filter(|register| register.file == File::Vgpr)
                    .map(|register| (at, register));
            }
            (half, port) = if matches!(operand, Operand::Partner(_)) { (1, 0) } else { (half, port + 1) };
        }
        for (ports, rule) in halves.iter_mut().zip([Rules::ADDS_TO_DST, Rules::PARTNER_ADDS_TO_DST]) {
            if self.instruction.shape().rules.contains(rule) {
                ports[3] = ports[0];
            }
        }
        halves
    }

    pub(super) fn check_banks(&self) -> Parse<()> {
        let ([x, y], shape, set) = (self.ports(), self.instruction.shape(), self.instruction.set);
        let is_long = shape.variant == Variant::E64;
        if let (Some((_, first)), Some((at, second))) = (x[0], y[0])
            && first.overlaps(second)
        {
            return Err(Fault { at, cause: "the two destinations must be different registers" });
        }
        if (shape.rules.contains(Rules::MOVES) && set >= Set::Gfx1170) || shape.rules.contains(Rules::ANY_BANKS) {
            return Ok(());
        }
        let may_share =
            set >= Set::Gfx125Generic || (set >= Set::Gfx1200 && self.isa.reads(Habits::SHARED_DUAL_SOURCE));
        for (port, banks) in [(1, 4), (2, 4), (3, if is_long { 4 } else { 2 })] {
            let (Some((_, first)), Some((at, second))) = (x[port], y[port]) else { continue };
            let bank_set = |register: Register| {
                (register.first..=register.last()).fold(0, |set, number| set | 1 << (number % banks))
            };
            if bank_set(first) & bank_set(second) != 0 && !(first == second && may_share) {
                return Err(Fault {
                    at,
                    cause: "the same source of the two operations must lie in different register banks",
                });
            }
        }
        Ok(())
    }
}
