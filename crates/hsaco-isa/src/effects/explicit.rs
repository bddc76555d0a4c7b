//! The accesses to the registers that an instruction's operands name.

use hsaco_table::{Bit, Half, Operand, Rules, Set, Uses, Value, Width};

use super::AccessKind::{PartialWrite, Read, Write};
use super::{Access, Accesses, Location, RegisterHalf};
use crate::register::{EXEC, SRC_EXECZ, SRC_LDS_DIRECT, SRC_SCC, SRC_VCCZ};
use crate::{Argument, File, Instruction, Register};

/// The value of `dst_sel` for a whole register, and that of `dst_unused` which keeps the other bits.
const SDWA_DWORD: u32 = 6;
const SDWA_PRESERVE: u32 = 2;
/// The element of `op_sel` that picks the half of the result.
const RESULT_SELECT: Bit = Bit(14);

impl Instruction {
    pub(super) fn add_explicit_accesses(&self, mut uses: Uses, accesses: &mut Accesses) {
        // The position counts from the start of an operation, of which a dual instruction has two.
        let (mut argument, mut position) = (0, 0);
        for operand in self.shape().operands() {
            match operand {
                Operand::Partner(_) => {
                    uses.set(Uses::READS_DST, self.shape().rules.contains(Rules::PARTNER_ADDS_TO_DST));
                    position = 0;
                    continue;
                }
                Operand::Value(value) => {
                    let found = self.argument(value);
                    match found.and_then(|found| self.read_of(found, operand, argument)) {
                        Some(read) if position == 0 => self.add_first(value, uses, read, accesses),
                        Some(read) => self.add_later(value, position, uses, read, accesses),
                        None => {}
                    }
                    if found.is_some() {
                        argument += 1;
                    }
                }
                _ => argument = self.add_other(operand, argument, uses, accesses),
            }
            position += 1;
        }
    }

    /// An operand that is no [`Value`]. Returns the number of the argument after it.
    fn add_other(&self, operand: &'static Operand, mut argument: u8, uses: Uses, accesses: &mut Accesses) -> u8 {
        for (part, found) in self.arguments_of(operand).enumerate() {
            if let Some(read) = self.read_of(found, operand, argument) {
                match operand {
                    Operand::Vcc(false) => accesses.push(Access { kind: Write, ..read }),
                    // The origin and the direction follow the node and the extent.
                    Operand::ImageAddress(_) if uses.contains(Uses::UPDATES_RAY) && matches!(part, 2 | 3) => {
                        accesses.push(read);
                        accesses.push(Access { kind: PartialWrite, ..read });
                    }
                    _ => accesses.push(read),
                }
            }
            argument += 1;
        }
        argument
    }

    /// The reading of an argument, if it is a register.
    #[inline(always)]
    fn read_of(&self, found: Argument, operand: &Operand, argument: u8) -> Option<Access> {
        let Argument::Register(register) = found else { return None };
        let location = self.location_of(self.with_high_bits(register, operand))?;
        Some(Access { argument: Some(argument), ..Access::implicit(location, Read) })
    }

    #[inline]
    fn with_high_bits(&self, register: Register, operand: &Operand) -> Register {
        match operand {
            Operand::Value(value) if register.file == File::Vgpr => {
                Register { first: register.first + self.high_vgprs.offset(value.port), ..register }
            }
            _ => register,
        }
    }

    /// What an operand's value comes from.
    #[inline]
    fn location_of(&self, register: Register) -> Option<Location> {
        if register.file != File::Named {
            return Some(Location::Register(register));
        }
        Some(match register.first {
            SRC_SCC => Location::Scc,
            SRC_VCCZ => Location::Register(self.vcc()),
            SRC_EXECZ => Location::named(EXEC, self.vcc().count),
            SRC_LDS_DIRECT => Location::named(self.set.m0(), 1),
            // Sets without `null` decode its code all the same.
            code if code == self.set.m0() ^ 1 => return None,
            _ => Location::Register(register),
        })
    }

    /// The first operand: the result, or the data of a memory access.
    #[inline]
    fn add_first(&self, value: &Value, uses: Uses, read: Access, accesses: &mut Accesses) {
        let read = Access { half: self.named_half(value), is_indexed: uses.contains(Uses::INDEXED_DST), ..read };
        let is_result = self.is_result(value) && !uses.contains(Uses::NO_DST);
        if !is_result && !uses.contains(Uses::LOADS_DATA) {
            return self.add_data(value, uses, read, accesses);
        }
        let half = self.result_half(value, uses);
        if uses.intersects(Uses::READS_DST | Uses::SWAPS) {
            accesses.push(Access { half, ..read });
        }
        let is_partial = half.is_some() || uses.intersects(Uses::PARTIAL | Uses::INDEXED_DST);
        let keeps_bits = value.width != Width::LaneMask && self.modifiers_keep_result();
        accesses.push(Access { kind: if is_partial || keeps_bits { PartialWrite } else { Write }, half, ..read });
    }

    /// A first operand that is a source. An atomic may return into it, and `tfe` adds a register for the status.
    fn add_data(&self, value: &Value, uses: Uses, read: Access, accesses: &mut Accesses) {
        let Location::Register(mut data) = read.location else { return accesses.push(read) };
        let has_status = matches!(value.width, Width::WithStatus(..) | Width::ImageData) && self.modifier("tfe") != 0;
        let status = Location::Register(Register { first: data.last(), count: 1, ..data });
        if has_status && data.count > 1 {
            data.count -= 1;
        }
        accesses.push(Access { location: Location::Register(data), ..read });
        if self.returns_in_data() {
            if uses.contains(Uses::RETURNS_HALF) {
                data.count = data.count.div_ceil(2);
            }
            accesses.push(Access { location: Location::Register(data), kind: Write, ..read });
        }
        if has_status {
            accesses.push(Access { location: status, kind: PartialWrite, ..read });
        }
    }

    /// An operand after the first: a source, or a carry out.
    #[inline]
    fn add_later(&self, value: &Value, position: usize, uses: Uses, read: Access, accesses: &mut Accesses) {
        if value.is_destination && !uses.contains(Uses::NO_DST) {
            return accesses.push(Access { kind: Write, ..read });
        }
        let read = Access { half: self.named_half(value), is_indexed: uses.contains(Uses::INDEXED_SRC), ..read };
        accesses.push(read);
        if position == 1 && uses.intersects(Uses::SWAPS | Uses::UPDATES_ADDRESS) {
            let is_partial = read.half.is_some() || read.is_indexed;
            accesses.push(Access { kind: if is_partial { PartialWrite } else { Write }, ..read });
        }
    }

    /// The half that an operand names with `.l` or `.h`.
    #[inline]
    fn named_half(&self, value: &Value) -> Option<RegisterHalf> {
        let names_half = matches!(value.half, Half::InField | Half::InBit(_)) && self.register(value)?.is_vector();
        names_half.then(|| if self.is_high(value) { RegisterHalf::High } else { RegisterHalf::Low })
    }

    /// The half that a result of 16 bits goes to, if the other half stays.
    fn result_half(&self, value: &Value, uses: Uses) -> Option<RegisterHalf> {
        if let Some(half) = self.named_half(value) {
            return Some(half);
        }
        // SDWA says for itself where the result goes, and the status of `tfe` fills a register.
        if !uses.intersects(Uses::LOW_HALF | Uses::HIGH_HALF)
            || self.optional_modifier("dst_sel").is_some_and(|select| select != SDWA_DWORD)
            || self.count(value) != 1
        {
            return None;
        }
        let selects = self.find_modifier("op_sel").is_some_and(|op_sel| op_sel.bits.mask() & RESULT_SELECT.mask() != 0);
        let is_high = uses.contains(Uses::HIGH_HALF) || (selects && self.words.has(RESULT_SELECT));
        Some(if is_high { RegisterHalf::High } else { RegisterHalf::Low })
    }

    /// Whether a modifier leaves some of the result's bits or lanes as they were.
    fn modifiers_keep_result(&self) -> bool {
        if let Some(select) = self.optional_modifier("dst_sel") {
            return select != SDWA_DWORD && self.modifier("dst_unused") == SDWA_PRESERVE;
        }
        if let Some(rows) = self.optional_modifier("row_mask") {
            // Without `bound_ctrl`, a lane whose source is off or out of range is not written.
            return rows != 15 || self.modifier("bank_mask") != 15 || self.modifier("bound_ctrl") == 0;
        }
        if !self.may_have_modifier_set() {
            return false;
        }
        let is_packed = self.modifier("d16") != 0 && self.set != Set::Gfx801;
        let is_odd = self.modifier("dmask").count_ones() % 2 == 1 && !self.shape().rules.contains(Rules::GATHER);
        // A fetch that fails writes only its status.
        (is_packed && is_odd) || self.modifier("tfe") != 0 || self.modifier("lwe") != 0
    }
}
