//! Bytes to an instruction.

use hsaco_table::{
    Accepts, Coding, Generation, Habits, Half, Mode, Number, Operand, Rules, Set, Style, Syntax, VCC, Value, Width,
    Words,
};

use crate::constant::{self, LITERAL};
use crate::instruction::Origin;
use crate::register::{EXEC_HI, sgpr_count};
use crate::symbolic::{counters, delay};
use crate::{File, Instruction, Isa, Processor, Register, table};

impl Isa {
    /// As [`Isa::decode`], and also what compilers and other assemblers emit that LLVM does not decode with these features.
    #[inline]
    pub fn decode_compiled(&self, bytes: &[u8]) -> Option<Instruction> {
        match self.decode_in::<true>(self.mode(), bytes) {
            Some(instruction) if instruction.origin == Origin::Decoded => Some(instruction),
            doubtful => self.decode_as_relative(bytes).or(doubtful),
        }
    }

    /// As [`Isa::decode_compiled`], if that gives an instruction of this mode with nothing irregular in it.
    pub(crate) fn decode_regular(&self, bytes: &[u8]) -> Option<Instruction> {
        self.decode_in::<true>(self.mode(), bytes).filter(|instruction| instruction.origin == Origin::Decoded)
    }

    #[cold]
    fn decode_as_relative(&self, bytes: &[u8]) -> Option<Instruction> {
        let is_image = |instruction: &Instruction| instruction.values().any(|value| value.width == Width::ImageData);
        let is_regular = |instruction: &Instruction| instruction.origin == Origin::Decoded;
        let found = match self.set().generation() {
            // These have no image unit, but the runtime's image kernels are built for them all the same.
            Generation::Cdna3 => Isa::new(Processor::named(Set::Gfx90a.processor())?).decode(bytes).filter(is_image),
            // Nothing in a file says which release wrote it, or whether its code names halves of registers.
            _ => {
                return self
                    .related_modes()
                    .skip(1)
                    .find_map(|mode| self.decode_in::<true>(mode, bytes).filter(is_regular));
            }
        };
        found.filter(is_regular)
    }

    /// The instruction at the start of `bytes`, if there is one.
    #[inline]
    pub fn decode(&self, bytes: &[u8]) -> Option<Instruction> {
        self.decode_in::<false>(self.mode(), bytes)
    }

    #[inline]
    fn decode_in<const IS_COMPILED: bool>(&self, mode: Mode, bytes: &[u8]) -> Option<Instruction> {
        let mut padded = [0; 20];
        let head = bytes.first_chunk().unwrap_or_else(|| {
            padded[..bytes.len()].copy_from_slice(bytes);
            &padded
        });
        let mut words = Words::default();
        for (word, &chunk) in words.0.iter_mut().zip(head.as_chunks().0) {
            *word = u32::from_le_bytes(chunk);
        }
        let (set, bits) = (self.set(), words.bits());
        for form in table::candidates(set, words.0[0]) {
            let (shape, differing) = (form.shape(), bits ^ form.fixed());
            if differing & shape.essential != 0 || !form.has_mode(mode) {
                continue;
            }
            if !IS_COMPILED
                && differing & shape.checked != 0
                && (differing & shape.checked & !shape.loose != 0 || !self.has(Habits::LOOSE_SOURCES))
            {
                continue;
            }
            let mut instruction = Instruction::new(self, form, words, Origin::Decoded);
            if instruction.read_operands().is_some() && instruction.size() <= bytes.len() {
                instruction.finish();
                return Some(instruction);
            }
        }
        None
    }
}

impl Instruction {
    /// Whether its bytes decode to it whatever follows them. A few instructions can also start a longer one.
    #[inline]
    pub fn stands_alone(&self) -> bool {
        let first = self.words.0[0];
        let mut earlier = table::candidates(self.set, first).take_while(|&form| !std::ptr::eq(form, self.form));
        earlier.all(|form| {
            form.shape().size <= self.shape().size || (first ^ form.fixed() as u32) & form.shape().essential as u32 != 0
        })
    }

    /// Checks that every operand code means something, and finds the size of the literal.
    #[inline(always)]
    fn read_operands(&mut self) -> Option<()> {
        for operand in self.shape().operands() {
            match operand {
                Operand::Value(value) => self.read_value(value)?,
                Operand::Literal(number) => {
                    self.needs_literal(if *number == Number::F64 { 8 } else { 4 })?;
                    self.scalars += 1;
                    self.is_doubtful |= *number != Number::B32;
                }
                Operand::Immediate(field, Syntax::Waitcnt) => {
                    self.is_doubtful |= counters::has_stray_bits(self.words.get(*field), self.set);
                }
                Operand::Immediate(field, Syntax::DelayAlu) => {
                    self.is_doubtful |= !delay::is_named(self.words.get(*field))
                }
                Operand::Exported(..) => self.is_doubtful = true,
                Operand::ImageAddress(address) => {
                    self.is_doubtful = true;
                    self.address_parts(address)?;
                    self.address_registers(address).all(|register| register.last() < 256).then_some(())?;
                }
                _ => {}
            }
        }
        if self.shape().shows_modifiers {
            return self.read_modifiers();
        }
        Some(())
    }

    #[inline(always)]
    pub(crate) fn read_value(&mut self, value: &Value) -> Option<()> {
        let (code, count) = (self.code(value), self.count(value));
        let is_regular = if count == 0 {
            self.is_doubtful |= self.words.get(value.field) != 0;
            true
        } else if constant::is_inline(code) {
            (code != constant::INVERSE_TWO_PI || self.set >= Set::Gfx801).then_some(())?;
            let is_exact = matches!(value.number, Number::B32 | Number::I64 | Number::F64);
            self.is_doubtful |= !is_exact && self.is_doubtful_half(value, code);
            value.accepts.contains(Accepts::INLINE)
        } else if self.is_literal(code) {
            // LLVM reads a literal for a source that takes no constant, and then complains of it.
            let is_shown = !value.accepts.contains(Accepts::INLINE) && !value.is_destination && self.set >= Set::Gfx801;
            (value.field.width == 9 || value.accepts.contains(Accepts::LITERAL) || is_shown).then_some(())?;
            self.needs_literal(if code == LITERAL { 4 } else { 8 })?;
            self.scalars += 1;
            self.is_doubtful |= !self.is_plain_literal(value, code);
            value.accepts.intersects(Accepts::CONSTANT)
        } else {
            let register = Register::at(self.set, code, count)?;
            if value.is_destination && value.half == Half::Below128 && register.first >= 128 {
                return None;
            }
            if !register.is_vector() {
                if register.runs_into_vcc() && !self.has(Habits::TUPLES_INTO_VCC) {
                    return None;
                }
                self.scalars += u8::from(!value.is_destination);
                self.is_doubtful |= !self.is_plain_scalar(value, register, code);
            }
            self.accepts(value, register) && !self.is_misaligned(register)
        };
        if !is_regular {
            (self.origin, self.is_doubtful) = (Origin::Irregular, true);
        }
        Some(())
    }

    /// For an inline constant in an operand of halves. Some floats are shown as bits, and a constant has no high half.
    #[inline]
    fn is_doubtful_half(&self, value: &Value, code: u16) -> bool {
        let is_float = constant::inline_integer(code).is_none();
        value.number == Number::LiteralF16
            || (is_float && !(value.number == Number::F16 && self.set >= Set::Gfx801))
            || self.picks_high(value)
    }

    #[inline]
    fn is_plain_literal(&self, value: &Value, code: u16) -> bool {
        let has_room = value.accepts.contains(Accepts::LITERAL) && !self.shape().rules.contains(Rules::NO_LITERAL);
        let has_signs = self.words.has(value.neg) | self.words.has(value.abs);
        code == LITERAL && value.number == Number::B32 && has_room && !has_signs && !self.picks_high(value)
    }

    /// Whether it is aligned, and one that every processor of the set has.
    #[inline]
    fn is_plain_scalar(&self, value: &Value, register: Register, code: u16) -> bool {
        let is_here = match register.file {
            File::Sgpr => register.first == code && register.last() < sgpr_count(self.set),
            File::Named => code == VCC || (124..EXEC_HI).contains(&code) && (code != 125 || self.set.null().is_some()),
            _ => false,
        };
        // There `vcc` has more than one code.
        is_here && !self.picks_high(value) && !matches!(value.coding, Coding::VccUnless(_))
    }

    #[inline]
    fn picks_high(&self, value: &Value) -> bool {
        matches!(value.half, Half::InBit(bit) if self.words.has(bit))
    }

    #[inline]
    fn needs_literal(&mut self, size: u8) -> Option<()> {
        let agrees = self.literal.size == 0 || self.literal.size == size;
        self.literal.size = size;
        (agrees && self.size() <= 20).then_some(())
    }

    fn read_modifiers(&self) -> Option<()> {
        let is_known = |modifier: &hsaco_table::Modifier| match (modifier.style, self.words.gather(&modifier.bits)) {
            (Style::Named(names), value) if modifier.presence.is_always() => (value as usize) < names.names().len(),
            (Style::FetchInactive, value) => matches!(value, 1 | 2),
            _ => true,
        };
        self.shape().modifiers().all(is_known).then_some(())
    }

    /// Takes the literal, and drops the words that belong to what follows.
    #[inline(always)]
    fn finish(&mut self) {
        let end = usize::from(self.shape().size / 4) % 6;
        let following = u64::from(self.words.0[end]) | u64::from(self.words.0[end + 1]) << 32;
        self.literal.value = following & u64::MAX.checked_shr(64 - 8 * u32::from(self.literal.size)).unwrap_or(0);
        for (index, word) in self.words.0.iter_mut().enumerate() {
            *word = if index < end { *word } else { 0 };
        }
    }
}
