//! An instruction to bytes.

use hsaco_table::{Accepts, Habits, Number, Operand, Rules, Words};

use crate::constant::{self, LITERAL, WIDE_LITERAL};
use crate::instruction::{Literal, Mark};
use crate::{Fixup, FixupKind, Instruction, Isa, Numbers};

/// An instruction's bytes.
#[derive(Clone, Copy, Debug)]
pub struct Encoding {
    pub(crate) bytes: [u8; 32],
    size: u8,
    fixup: Option<Fixup>,
}

impl Encoding {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.size.into()]
    }

    #[inline]
    pub fn fixup(&self) -> Option<Fixup> {
        self.fixup
    }
}

impl Isa {
    /// The bytes that LLVM gives an instruction. For a decoded one these need not be the bytes that
    /// it came from: bits that mean nothing are reset. [`Isa::reproduces`] tells whether they are.
    #[inline]
    pub fn encode(&self, instruction: &Instruction) -> Encoding {
        let (mut words, literal) = if instruction.is_parsed() {
            (instruction.words, instruction.literal_bytes())
        } else {
            instruction.tidied()
        };
        words.0[1] |= self.zero_source_bits(instruction);
        let (size, mut bytes) = (instruction.shape().size, [0; 32]);
        for (chunk, word) in bytes.as_chunks_mut().0.iter_mut().zip(words.0) {
            *chunk = word.to_le_bytes();
        }
        let fixup = literal.is_deferred.then(|| {
            let (offset, kind) = match literal.size {
                0 => (0, FixupKind::Branch),
                4 => (size, FixupKind::Literal32),
                _ => (size, FixupKind::Literal64),
            };
            Fixup { offset, kind, expression: literal.value as u32 }
        });
        if fixup.is_none() {
            bytes[size.into()..][..8].copy_from_slice(&literal.value.to_le_bytes());
        }
        Encoding { bytes, size: size + literal.size, fixup }
    }

    /// Whether the text of an instruction assembles to exactly `bytes`.
    pub fn reproduces(&self, instruction: &Instruction, bytes: &[u8]) -> bool {
        let mut text = Vec::with_capacity(128);
        self.print(instruction, &mut text, &|_, _| {});
        self.parse(&text, &mut Numbers).is_ok_and(|parsed| self.encode(&parsed).bytes() == bytes)
    }
}

impl Instruction {
    /// Whether it has a field for a source that it does not read.
    pub fn has_unused_sources(&self) -> bool {
        self.shape().zero_sources != 0
    }

    /// How the first operand that uses the literal reads it.
    pub(crate) fn literal_number(&self) -> Number {
        let number = |operand: &Operand| match operand {
            Operand::Literal(number) => Some(*number),
            Operand::Value(value) if self.is_literal(self.code(value)) => Some(value.number),
            _ => None,
        };
        self.shape().operands().iter().find_map(number).unwrap_or(Number::B32)
    }

    /// The literal of a parsed instruction, with its bytes as its value.
    #[inline]
    fn literal_bytes(&self) -> Literal {
        match self.literal {
            Literal { value, size: 4, is_deferred: false, .. } => {
                Literal { value: constant::to_short_literal(value, self.literal_number()).into(), ..self.literal }
            }
            literal => literal,
        }
    }

    /// The words and the literal of a decoded instruction, as its operands' values encode anew.
    fn tidied(&self) -> (Words, Literal) {
        let shape = self.shape();
        let mut words = Words::from_bits(self.words.bits() & shape.held | self.form.fixed() & !shape.held);
        words.0[4] = self.words.0[4];
        let mut literal = if self.literal_is_inline() { Literal::default() } else { self.literal };
        for operand in shape.operands() {
            match operand {
                Operand::Value(value) => self.tidy_value(value, &mut words, &mut literal),
                Operand::ImageAddress(address) => {
                    let used = self.address_registers(address).count();
                    address.fields().skip(used).for_each(|field| words.set(field, 0));
                }
                _ => {}
            }
        }
        (words, literal)
    }

    /// Whether there is a literal, and every operand that reads it is shown as an inline constant.
    fn literal_is_inline(&self) -> bool {
        let mut readers = self.shape().operands().iter().filter_map(|operand| match operand {
            Operand::Literal(_) => Some(false),
            Operand::Value(value) if self.is_literal(self.code(value)) => {
                Some(self.shown_as_inline(value, self.code(value)).is_some())
            }
            _ => None,
        });
        readers.next() == Some(true) && readers.all(|is_inline| is_inline)
    }

    fn tidy_value(&self, value: &hsaco_table::Value, words: &mut Words, literal: &mut Literal) {
        let (code, count) = (self.code(value), self.count(value));
        if count == 0 {
            words.set(value.field, 0);
        } else if let Some(register) = self.register(value) {
            if !register.is_vector() {
                value.set_code(words, register.code(self.set));
            }
        } else if self.refuses_constants(value) {
            // LLVM stores what fits of the constant itself.
            let bits =
                if constant::is_inline(code) { constant::inline_value(code, Number::B32) } else { literal.value };
            words.set(value.field, bits as u32);
            if self.is_literal(code) {
                *literal = Literal::default();
            }
        } else if let Some(inline) = self.shown_as_inline(value, code) {
            value.set_code(words, inline);
        } else if let Some(half) = self.shown_as_half(value, code) {
            value.set_code(words, LITERAL);
            let has_room = value.accepts.contains(Accepts::LITERAL) && !self.shape().rules.contains(Rules::NO_LITERAL);
            if literal.size == 0 && has_room {
                *literal = Literal { value: half.into(), size: 4, ..*literal };
            }
        } else if self.is_literal(code) && value.number.bits() == 64 && self.set.has_wide_literals() {
            let bits = self.literal_value(value.number);
            let is_wide = match self.literal_mark(value.number) {
                Mark::None => constant::wants_wide_literal(bits, value.number),
                Mark::Lit => !self.has(Habits::SHORT_LIT),
                Mark::Lit64 => true,
            };
            if is_wide && self.shape().size == 4 && code == LITERAL {
                value.set_code(words, WIDE_LITERAL);
                *literal = Literal { value: bits, size: 8, ..*literal };
            }
        } else if code == LITERAL
            && !self.shape().operands().iter().any(|operand| matches!(operand, Operand::Literal(_)))
        {
            literal.value = constant::to_short_literal(self.literal_value(value.number), value.number).into();
        }
    }
}
