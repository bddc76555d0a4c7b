//! Reading a statement as one form.

use hsaco_table::{Bit, Field, ImageAddress, Number, Operand, Rules, Set, Style, Syntax, Variant, Width, Words};

use super::{Cursor, Fault, Parse};
use crate::image::{MOST_PARTS, Parts};
use crate::instruction::{Literal, Origin};
use crate::symbolic::{buffer_format, counters, delay, event, export, gpr_index, hwreg, interpolation, sendmsg};
use crate::table::{Form, Name};
use crate::{Extent, File, Instruction, Isa, Register, Value};

/// The most operands that a form has: those of a dual instruction.
pub const MOST_OPERANDS: usize = 12;

pub struct Attempt<'a> {
    pub isa: &'a Isa,
    /// The mnemonic, whose other forms decide what a sign on a constant means.
    pub name: Option<&'static Name>,
    pub instruction: Instruction,
    /// The bits that pick a register file or a half, as far as an operand has decided them.
    pub decided: u128,
    /// Where each operand starts.
    pub starts: [usize; MOST_OPERANDS],
    /// How many registers each operand named, where that depends on modifiers.
    pub counts: [u8; MOST_OPERANDS],
    pub address: Parts,
    /// Where the modifiers start.
    pub end: usize,
    /// The modifiers that were given, by their index.
    pub given: u32,
    /// A second literal that differs from the first.
    pub other_literal: Option<Fault>,
    pub as_bypass: bool,
    /// At least as many as the operands that may take the constant bus, but for an implied `vcc`.
    pub possible_scalars: u8,
}

impl<'a> Attempt<'a> {
    #[inline]
    pub fn new(isa: &'a Isa, form: &'static Form, name: Option<&'static Name>) -> Self {
        Self {
            isa,
            name,
            instruction: Instruction::new(isa, form, Words::from_bits(form.fixed()), Origin::Parsed),
            decided: 0,
            starts: [0; MOST_OPERANDS],
            counts: [0; MOST_OPERANDS],
            address: [0; MOST_PARTS],
            end: 0,
            given: 0,
            other_literal: None,
            as_bypass: false,
            possible_scalars: 0,
        }
    }

    #[inline]
    pub fn read(&mut self, cursor: &mut Cursor) -> Parse<()> {
        let operands = self.instruction.shape().operands();
        let mut names_vcc = None;
        for (index, operand) in operands.iter().enumerate() {
            self.starts[index] = cursor.position();
            match *operand {
                Operand::Value(ref value) => {
                    if index == 3 {
                        self.leading_format(cursor)?;
                    }
                    self.value(index, value, cursor)?;
                }
                Operand::Vcc(_) => self.vcc(&mut names_vcc, cursor)?,
                Operand::Off => cursor.take_word("off").then_some(()).ok_or(cursor.fault("expected `off`"))?,
                Operand::Literal(number) => self.attached_literal(number, cursor)?,
                Operand::Immediate(field, syntax) => {
                    let value = self.immediate(field, syntax, cursor)?;
                    self.instruction.words.set(field, value);
                }
                Operand::Exported(source, _) => self.exported(source, cursor)?,
                Operand::ImageAddress(address) => self.image_address(&address, cursor)?,
                Operand::Partner(_) => {
                    cursor
                        .expect(b':')
                        .and_then(|()| cursor.expect(b':'))
                        .map_err(|_| cursor.fault("expected `::`"))?;
                    cursor.identifier();
                }
            }
            cursor.take(b',');
        }
        self.end = cursor.position();
        self.modifiers(cursor)?;
        self.check_counts()
    }

    /// Sets a bit that other operands may share, unless one of them has set it otherwise.
    #[inline]
    pub fn decide(&mut self, bit: Bit, on: bool) -> bool {
        let agrees = self.decided & bit.mask() == 0 || self.instruction.words.has(bit) == on;
        self.decided |= bit.mask();
        self.instruction.words.set(bit.field(), on.into());
        agrees
    }

    /// Whether the text may leave out `vcc`. It must then do so everywhere.
    fn may_omit_vcc(&self) -> bool {
        let (shape, set) = (self.instruction.shape(), self.instruction.set);
        match shape.operands() {
            _ if set >= Set::Gfx1010 => true,
            _ if shape.variant != Variant::E32 => false,
            [_, Operand::Vcc(_), .., Operand::Vcc(_)] => false,
            [_, Operand::Vcc(_), ..] => set >= Set::Gfx9Generic,
            _ => true,
        }
    }

    fn vcc(&mut self, names_vcc: &mut Option<bool>, cursor: &mut Cursor) -> Parse<()> {
        let (at, wave32) = (cursor.position(), self.instruction.wave32);
        if !self.may_omit_vcc() {
            *names_vcc = Some(true);
        }
        let is_named = *names_vcc != Some(false)
            && cursor.take_register(self.isa)?.is_some_and(|written| written.register == self.instruction.vcc());
        if *names_vcc.get_or_insert(is_named) && !is_named {
            cursor.seek(at);
            return Err(cursor.fault(if wave32 {
                "expected `vcc_lo`, for waves of 32 lanes"
            } else {
                "expected `vcc`, for waves of 64 lanes"
            }));
        }
        if !is_named {
            cursor.seek(at);
        }
        Ok(())
    }

    /// A typed buffer access may give its format before its offset register.
    fn leading_format(&mut self, cursor: &mut Cursor) -> Parse<()> {
        if let Some(format) =
            self.instruction.shape().modifiers().next().filter(|first| first.style == Style::BufferFormat)
            && let Some(value) = buffer_format::parse_leading(self.instruction.set, cursor)?
        {
            self.instruction.words.set(format.bits.0[0], value);
            self.given |= 1;
        }
        Ok(())
    }

    pub fn immediate(&mut self, field: Field, syntax: Syntax, cursor: &mut Cursor) -> Parse<u32> {
        let set = self.instruction.set;
        if syntax != Syntax::ExportTarget && cursor.is_at_register() {
            return Err(cursor.fault("this operand cannot be a register"));
        }
        match syntax {
            Syntax::Count => self.count(field, cursor),
            Syntax::Pattern | Syntax::Version => cursor.bits(field.width),
            Syntax::Omissible if cursor.is_at_end() => Ok(0),
            Syntax::UnsignedPattern | Syntax::Omissible => {
                cursor.in_range(0, 0xffff, "expected a number from 0 to 65535")
            }
            Syntax::Branch => self.branch(cursor),
            Syntax::SignedOffset | Syntax::UnsignedOffset => self.offset(field, syntax, cursor),
            Syntax::Waitcnt => counters::parse_waitcnt(set, cursor),
            Syntax::Depctr => counters::parse_depctr(set, cursor),
            Syntax::DelayAlu => delay::parse(cursor),
            Syntax::Sendmsg => sendmsg::parse(self.isa, cursor),
            Syntax::Event => event::parse(set, cursor),
            Syntax::Hwreg => hwreg::parse(set, cursor),
            Syntax::GprIdx => gpr_index::parse(cursor),
            Syntax::Attribute => {
                interpolation::parse_attribute(cursor).map(|(attribute, channel)| attribute << 2 | channel)
            }
            Syntax::SwappedAttribute => {
                interpolation::parse_attribute(cursor).map(|(attribute, channel)| channel << 6 | attribute)
            }
            Syntax::InterpSlot => interpolation::parse_slot(cursor),
            Syntax::ExportTarget => export::parse(set, cursor),
        }
    }

    /// A plain number. It is kept as written, which is how LLVM prints it back.
    fn count(&mut self, field: Field, cursor: &mut Cursor) -> Parse<u32> {
        let at = cursor.position();
        let value = match cursor.take_float().filter(|_| field.width == 32) {
            Some(float) => crate::constant::from_float(float, Number::B32)
                .ok_or(cursor.fault_at(at, "this number does not fit a float"))? as i64,
            None => {
                cursor.seek(at);
                cursor.integer()?
            }
        };
        self.instruction.literal.value = value as u64;
        Ok(value as u32)
    }

    fn branch(&mut self, cursor: &mut Cursor) -> Parse<u32> {
        let (at, label) = (cursor.position(), cursor.word());
        let is_quoted = cursor.peek() == b'"';
        match cursor.expression(Extent::Whole)? {
            Value::Known(distance @ -0x8000..=0xffff) => {
                self.instruction.literal.value = distance as u64;
                Ok(distance as u32)
            }
            Value::Known(_) => Err(cursor.fault_at(at, "a branch distance must fit 16 bits")),
            Value::Deferred(expression) => {
                let end = cursor.position();
                cursor.seek(at + label.len());
                if cursor.position() != end && !is_quoted {
                    return Err(cursor.fault_at(at, "a branch goes to a label, or by a distance that is known here"));
                }
                cursor.seek(end);
                self.instruction.literal =
                    Literal { value: expression.into(), is_deferred: true, ..Literal::default() };
                Ok(0)
            }
        }
    }

    /// The offset of a scalar memory access, which may be left out.
    fn offset(&mut self, field: Field, syntax: Syntax, cursor: &mut Cursor) -> Parse<u32> {
        let shape = self.instruction.shape();
        if cursor.is_at_end() || shape.modifiers().any(|modifier| modifier.keyword.as_bytes() == cursor.word()) {
            return Ok(0);
        }
        let half = 1 << (field.width - 1);
        match (syntax, shape.rules.contains(Rules::BUFFER)) {
            (Syntax::UnsignedOffset, _) => cursor.in_range(0, 2 * half - 1, "this offset is negative or too large"),
            (_, true) => cursor.in_range(0, half - 1, "this offset is negative or too large"),
            (_, false) => cursor.in_range(-half, half - 1, "this offset is too large"),
        }
    }

    fn vgpr(&self, cursor: &mut Cursor, cause: &'static str) -> Parse<Register> {
        let fault = cursor.fault(cause);
        let written = cursor
            .take_register(self.isa)?
            .filter(|written| written.register.file == File::Vgpr && written.high.is_none());
        written.map(|written| written.register).ok_or(fault)
    }

    fn exported(&mut self, source: u8, cursor: &mut Cursor) -> Parse<()> {
        const CAUSE: &str = "expected one VGPR, or `off`";
        if !cursor.take_word("off") {
            let fault = cursor.fault(CAUSE);
            let register = Some(self.vgpr(cursor, CAUSE)?).filter(|register| register.count == 1).ok_or(fault)?;
            self.instruction.words.set(Operand::exported_field(source), register.first.into());
            self.instruction.words.set(Bit(source).field(), 1);
        }
        Ok(())
    }

    fn image_address(&mut self, address: &ImageAddress, cursor: &mut Cursor) -> Parse<()> {
        let is_list = self.instruction.set >= Set::Gfx1010 && cursor.take(b'[');
        for (part, field) in address.fields().enumerate() {
            let register = self.vgpr(cursor, "expected the VGPRs of an address")?;
            self.instruction.words.set(field, register.first.into());
            self.address[part] = register.count;
            if !is_list || part + 1 == address.field_count.into() || !cursor.take(b',') {
                break;
            }
        }
        self.instruction.literal.value = self.address[0].into();
        if is_list { cursor.expect(b']') } else { Ok(()) }
    }

    /// Now that the modifiers are known: has each operand as many registers as they call for?
    #[inline]
    fn check_counts(&mut self) -> Parse<()> {
        for (index, operand) in self.instruction.shape().operands().iter().enumerate() {
            let instruction = &self.instruction;
            let cause = match operand {
                Operand::Value(value) if matches!(value.width, Width::Fixed(_) | Width::LaneMask) => continue,
                Operand::Value(value) if instruction.count(value) != self.counts[index] => match value.width {
                    Width::BufferAddress(..) => {
                        "the address takes one VGPR each for `idxen` and `offen`, two for `addr64`, or else `off`"
                    }
                    Width::ImageData => "the number of data registers does not suit `dmask`, `d16` and `tfe`",
                    Width::Matrix(..) => "the number of registers does not suit the matrix's format",
                    _ => "wrong number of data registers; `tfe` takes one more",
                },
                Operand::ImageAddress(address) if !self.address_suits(address) => {
                    "the number of address registers does not suit the instruction, `dim` and `a16`"
                }
                &Operand::Exported(3, compressed) if instruction.words.has(compressed) => {
                    self.compress_export();
                    continue;
                }
                _ => continue,
            };
            return Err(Fault { at: self.starts[index], cause });
        }
        Ok(())
    }

    fn address_suits(&self, address: &ImageAddress) -> bool {
        let (count, written) = (self.instruction.address_count(address), self.address[0]);
        match address.parts {
            hsaco_table::AddressParts::AnyOf(sizes) => u32::from(sizes) >> (written - 1) & 1 != 0,
            _ if address.field_count == 1 => written == count || (written == 8 && (5..8).contains(&count)),
            _ => self.instruction.address_parts(address) == Some(self.address),
        }
    }

    /// The text of a compressed export names each register twice; the bits hold the two side by side.
    fn compress_export(&mut self) {
        let words = &mut self.instruction.words;
        let [first, _, second, _] = words.0[1].to_le_bytes();
        words.0[1] = u32::from_le_bytes([first, second, 0, 0]);
        words.set(Field::new(3, 0), (words.0[0] & 0b0101) * 3);
    }
}
