//! The role of each register in an instruction.

use hsaco_isa::{Access, Argument, File, Instruction, Location, RegisterHalf};

use super::registers::{HIGH_HALF, LOW_HALF};
use super::{Roles, Span, Traits, Use};

const SDWA_DWORD: u32 = 6;
/// The operand codes of `src_vccz` and `src_execz`.
const ZERO_FLAGS: [u16; 2] = [251, 252];

/// Appends them to `uses`.
pub fn add_uses(instruction: &Instruction, traits: Traits, uses: &mut Vec<Use>) {
    let (accesses, start) = (instruction.accesses(), uses.len());
    let first_source =
        accesses.iter().filter(|it| it.is_write()).filter_map(|it| it.argument).max().map_or(0, |it| it + 1);
    let operands = Operands { instruction, traits, first_source };
    for access in accesses.iter() {
        let Some(span) = Span::of(access.location) else { continue };
        let halves = match access.half {
            Some(RegisterHalf::Low) => LOW_HALF,
            Some(RegisterHalf::High) => HIGH_HALF,
            None => LOW_HALF | HIGH_HALF,
        };
        let mut roles = Roles::of(access.location, access.is_write());
        roles.set(Roles::IMPLICIT, access.is_implicit());
        roles.set(Roles::INDEXED, access.is_indexed);
        roles.set(Roles::HARDWARE, traits.contains(Traits::SALU) && matches!(access.location, Location::Hardware(_)));
        let mut found = Use { span, halves, roles };
        if traits.contains(Traits::VALU) {
            operands.refine_arithmetic(access, &mut found);
        }
        uses.push(found);
    }
    if traits.contains(Traits::STORE) {
        mark_data(&mut uses[start..], traits, stored_halves(instruction.name()));
    }
}

/// Those that a store takes of each register. Compilers wait for only that half of a pair of 16-bit loads.
fn stored_halves(name: &str) -> u8 {
    match name {
        _ if name.contains("d16_hi") => HIGH_HALF,
        _ if ["_b8", "_b16", "_byte", "_short"].iter().any(|size| name.ends_with(size)) => LOW_HALF,
        _ => LOW_HALF | HIGH_HALF,
    }
}

/// A buffer or an image access names its data first. The others name it after the address, if there is one.
fn mark_data(uses: &mut [Use], traits: Traits, halves: u8) {
    let count = uses.iter().filter(|found| found.roles.contains(Roles::READ_VECTOR)).count();
    let data = if traits.intersects(Traits::BUFFER | Traits::IMAGE) || count == 1 { 0..1 } else { 1..count };
    let sources = uses.iter_mut().filter(|found| found.roles.contains(Roles::READ_VECTOR));
    for found in sources.take(data.end).skip(data.start) {
        found.roles |= Roles::STORED;
        found.halves &= halves;
        let is_wide = found.span.count > 2 && traits.contains(Traits::VMEM) && !traits.contains(Traits::IMAGE);
        found.roles.set(Roles::WIDE_DATA, is_wide);
    }
}

struct Operands<'a> {
    instruction: &'a Instruction,
    traits: Traits,
    /// The argument that follows the results.
    first_source: u8,
}

impl Operands<'_> {
    fn refine_arithmetic(&self, access: &Access, found: &mut Use) {
        // `None` if it is implied, or is the old value of a result.
        let source = access.argument.and_then(|argument| argument.checked_sub(self.first_source));
        if found.roles.contains(Roles::WRITE_VECTOR) {
            found.roles.set(Roles::PLACED_RESULT, self.places_result(access));
            found.roles.set(Roles::LATER_SOURCE, self.traits.contains(Traits::DPP));
        } else if found.roles.contains(Roles::READ_VECTOR) {
            found.roles |= self.vector_source(source);
        } else if found.roles.intersects(Roles::READ) {
            found.roles |= self.scalar_source(access, source);
        }
        if let Some(source) = source.filter(|_| self.traits.contains(Traits::PACKED_PAIRS) && found.span.count == 2) {
            found.span = self.picked_from(found.span, source);
        }
    }

    fn places_result(&self, access: &Access) -> bool {
        match self.instruction.optional_modifier("dst_sel") {
            Some(select) => select != SDWA_DWORD,
            None if self.traits.contains(Traits::BYTE_RESULT) => true,
            None if self.instruction.optional_modifier("op_sel_hi").is_some() => false,
            None => {
                // The byte of a conversion is picked by the last two bits.
                let picks_byte = self.instruction.modifier("op_sel") >> 2 != 0;
                let is_high = access.half == Some(RegisterHalf::High);
                if picks_byte != is_high && self.instruction.name().contains("_sr_") { picks_byte } else { is_high }
            }
        }
    }

    fn vector_source(&self, source: Option<u8>) -> Roles {
        let order = if source == Some(0) { Roles::FIRST_SOURCE } else { Roles::LATER_SOURCE };
        match source {
            _ if !self.traits.intersects(Traits::MATRIX | Traits::DOT) => order,
            None => order | Roles::ACCUMULATOR,
            Some(2) if !self.traits.contains(Traits::SPARSE) => order | Roles::ACCUMULATOR,
            Some(_) => order | Roles::FACTOR,
        }
    }

    fn scalar_source(&self, access: &Access, source: Option<u8>) -> Roles {
        let Some(argument) = access.argument else {
            // A pair of operations implies the mask of its select.
            return match access.location.is_vcc() {
                true if self.traits.contains(Traits::DIV_FMAS) => Roles::SCALAR_OPERAND,
                true => Roles::MASK,
                false => Roles::empty(),
            };
        };
        match source {
            Some(2) if self.traits.contains(Traits::MASKED) => Roles::MASK,
            Some(1) if self.traits.intersects(Traits::READ_LANE | Traits::WRITE_LANE) => {
                Roles::SCALAR_OPERAND | Roles::LANE_SELECT
            }
            _ if (access.location.is_vcc() || access.location.is_exec()) && self.is_zero_flag(argument) => {
                Roles::SCALAR_OPERAND | Roles::ZERO_FLAG
            }
            _ => Roles::SCALAR_OPERAND,
        }
    }

    fn is_zero_flag(&self, argument: u8) -> bool {
        let named = self.instruction.arguments().nth(argument.into());
        matches!(named, Some(Argument::Register(it)) if it.file == File::Named && ZERO_FLAGS.contains(&it.first))
    }

    /// The registers of a pair that the two halves of a packed operation read.
    fn picked_from(&self, pair: Span, source: u8) -> Span {
        let [low, high] =
            ["op_sel", "op_sel_hi"].map(|select| (self.instruction.modifier(select) >> source & 1) as u16);
        // A move takes one register from each source.
        if low == high || self.traits.contains(Traits::COPY) {
            Span { first: pair.first + low, count: 1 }
        } else {
            pair
        }
    }
}
