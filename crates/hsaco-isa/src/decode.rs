//! Bytes to an instruction.

use hsaco_table::{Accepts, Generation, Half, Number, Operand, Set, Style, Value, Width, Words};

use crate::constant::{self, LITERAL};
use crate::instruction::{Literal, Origin};
use crate::{Instruction, Isa, Processor, Register, table};

impl Isa {
    /// As [`Isa::decode`], and also what compilers emit that LLVM does not decode with these features.
    #[inline]
    pub fn decode_compiled(&self, bytes: &[u8]) -> Option<Instruction> {
        match self.decode(bytes) {
            Some(instruction) if instruction.origin == Origin::Decoded => Some(instruction),
            doubtful => self.decode_as_relative(bytes).or(doubtful),
        }
    }

    #[cold]
    fn decode_as_relative(&self, bytes: &[u8]) -> Option<Instruction> {
        let is_image = |instruction: &Instruction| instruction.values().any(|value| value.width == Width::ImageData);
        let found = match self.set().generation() {
            // These have no image unit, but the runtime's image kernels are built for them all the same.
            Generation::Cdna3 => Isa::new(Processor::named(Set::Gfx90a.processor())?).decode(bytes).filter(is_image),
            // Nothing in a file says whether its code names halves of registers.
            _ => self.with_halves().decode(bytes),
        };
        found.filter(|instruction| instruction.origin == Origin::Decoded)
    }

    /// The instruction at the start of `bytes`, if there is one.
    #[inline]
    pub fn decode(&self, bytes: &[u8]) -> Option<Instruction> {
        let mut padded = [0; 20];
        let head = bytes.first_chunk().unwrap_or_else(|| {
            padded[..bytes.len()].copy_from_slice(bytes);
            &padded
        });
        let mut words = Words::default();
        for (word, &chunk) in words.0.iter_mut().zip(head.as_chunks().0) {
            *word = u32::from_le_bytes(chunk);
        }
        let (set, mode, bits) = (self.set(), self.mode(), words.bits());
        for form in table::candidates(set, words.0[0]) {
            if (bits ^ form.fixed()) & form.shape().checked != 0 || !form.has_mode(mode) {
                continue;
            }
            let mut instruction = Instruction {
                form,
                words,
                literal: Literal::default(),
                set,
                wave32: self.wave32(),
                origin: Origin::Decoded,
            };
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
            form.shape().size <= self.shape().size || (first ^ form.fixed() as u32) & form.shape().checked as u32 != 0
        })
    }

    /// Checks that every operand code means something, and finds the size of the literal.
    #[inline(always)]
    fn read_operands(&mut self) -> Option<()> {
        for operand in self.shape().operands() {
            match operand {
                Operand::Value(value) => self.read_value(value)?,
                Operand::Literal(number) => self.needs_literal(if *number == Number::F64 { 8 } else { 4 })?,
                Operand::ImageAddress(address) => {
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
    fn read_value(&mut self, value: &Value) -> Option<()> {
        let (code, count) = (self.code(value), self.count(value));
        let is_regular = if count == 0 {
            true
        } else if constant::is_inline(code) {
            (code != constant::INVERSE_TWO_PI || self.set >= Set::Gfx801).then_some(())?;
            value.accepts.contains(Accepts::INLINE)
        } else if self.is_literal(code) {
            // LLVM reads a literal for a source that takes no constant, and then complains of it.
            let is_shown = !value.accepts.contains(Accepts::INLINE) && !value.is_destination && self.set >= Set::Gfx801;
            (value.field.width == 9 || value.accepts.contains(Accepts::LITERAL) || is_shown).then_some(())?;
            self.needs_literal(if code == LITERAL { 4 } else { 8 })?;
            value.accepts.intersects(Accepts::CONSTANT)
        } else {
            let register = Register::at(self.set, code, count)?;
            if value.is_destination && value.half == Half::Below128 && register.first >= 128 {
                return None;
            }
            self.accepts(value, register) && !self.is_misaligned(register)
        };
        if !is_regular {
            self.origin = Origin::Irregular;
        }
        Some(())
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
