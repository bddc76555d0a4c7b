//! An instruction as a small value: its form and its bits, from which the operands are read.

use hsaco_table::{
    Accepts, Bit, Dialect, Habits, Half, Modifier, Number, Operand, Rules, Set, Syntax, VCC, Value, Variant, Width,
    Words,
};

use crate::constant::{self, LITERAL, WIDE_LITERAL};
use crate::register::{FIRST_AGPR, FIRST_VGPR};
use crate::symbolic::{counters, hwreg};
use crate::table::{Form, Shape};
use crate::{File, HighVgprs, Isa, Register};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub(crate) form: &'static Form,
    pub(crate) words: Words,
    pub(crate) literal: Literal,
    pub(crate) set: Set,
    pub(crate) wave32: bool,
    pub(crate) dialect: Dialect,
    pub(crate) origin: Origin,
    /// Decoded, with an operand whose text may not assemble back to it.
    pub(crate) is_doubtful: bool,
    /// The scalar registers and literals among its decoded sources.
    pub(crate) scalars: u8,
    pub(crate) high_vgprs: HighVgprs,
}

/// The one constant that may follow an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Literal {
    /// If decoded, its bytes. If parsed, the value that the operand reads, or the number as written.
    pub value: u64,
    /// In bytes: 0, 4 or 8.
    pub size: u8,
    pub mark: Mark,
    /// That of the operand which is always a literal, where the text may differ from a source that shares it.
    pub attached_mark: Mark,
    /// Whether `value` is only the assembler's name for an expression.
    pub is_deferred: bool,
}

/// How the text asks for a literal where an inline constant would do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Mark {
    #[default]
    None,
    Lit,
    Lit64,
}

/// LLVM prints a few things in one way after decoding and in another after parsing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Decoded,
    /// Decoded, with an operand that the instruction does not accept.
    Irregular,
    Parsed,
    /// Parsed, and a double lost its low half to fit a literal.
    Rounded,
    /// Parsed with the hint that returns a value, but with no register for it.
    ReturnsUnnamed,
    /// Parsed without `op_sel`, which is then not printed.
    Unselected,
}

/// An operand as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Register(Register),
    /// The bits of a constant that has an operand code of its own.
    Inline(u64),
    /// The bits of a constant that follows the instruction.
    Literal(u64),
    /// A number in a field of the instruction.
    Immediate(u32),
}

/// One more than the highest numbered register of each file that an instruction names, or else 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterEnds {
    pub sgpr: u16,
    pub vgpr: u16,
    pub agpr: u16,
}

impl RegisterEnds {
    #[inline]
    #[must_use]
    pub fn max(self, other: Self) -> Self {
        Self { sgpr: self.sgpr.max(other.sgpr), vgpr: self.vgpr.max(other.vgpr), agpr: self.agpr.max(other.agpr) }
    }

    #[inline(always)]
    fn add(&mut self, register: Register) {
        let end = register.last() + 1;
        match register.file {
            File::Sgpr => self.sgpr = self.sgpr.max(end.min(VCC)),
            File::Vgpr => self.vgpr = self.vgpr.max(end),
            File::Agpr => self.agpr = self.agpr.max(end),
            File::Ttmp | File::Named => {}
        }
    }
}

impl Instruction {
    #[inline(always)]
    pub(crate) fn new(isa: &Isa, form: &'static Form, words: Words, origin: Origin) -> Self {
        Self {
            form,
            words,
            literal: Literal::default(),
            set: isa.set(),
            wave32: isa.wave32(),
            dialect: isa.mode().dialect(),
            origin,
            is_doubtful: false,
            scalars: 0,
            high_vgprs: HighVgprs::default(),
        }
    }

    /// Its length in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        usize::from(self.shape().size + self.literal.size)
    }

    /// Its mnemonic, without a suffix for the encoding.
    pub fn name(&self) -> &'static str {
        self.form.name()
    }

    /// A small number that it shares with the instructions of its mnemonic and encoding, to keep facts about them by.
    #[inline]
    pub fn form_index(&self) -> usize {
        self.form.index()
    }

    /// Whether its first source comes from other lanes.
    pub fn is_dpp(&self) -> bool {
        matches!(self.shape().variant, Variant::Dpp | Variant::E64Dpp)
    }

    /// The counters that `s_waitcnt` or `s_waitcnt_depctr` waits on, by name, each with the count that it allows.
    pub fn waited_counters(&self) -> impl Iterator<Item = (&'static str, u32)> {
        let (value, all) = match *self.shape().operands() {
            [Operand::Immediate(field, Syntax::Waitcnt)] => (self.words.get(field), counters::wait_counters(self.set)),
            [Operand::Immediate(field, Syntax::Depctr)] => {
                (self.words.get(field), counters::dependency_counters(self.set))
            }
            _ => (0, &[][..]),
        };
        counters::waited(all, value)
    }

    /// The first bit and the number of bits that its `hwreg(…)` names.
    pub fn hardware_bits(&self) -> Option<(u32, u32)> {
        self.shape().operands().iter().find_map(|operand| {
            let Operand::Immediate(field, Syntax::Hwreg) = *operand else { return None };
            let (_, first, count) = hwreg::split(self.words.get(field));
            Some((first, count))
        })
    }

    /// How far it branches, in words from the next instruction.
    #[inline]
    pub fn branch_offset(&self) -> Option<i16> {
        match self.shape().operands().last()? {
            &Operand::Immediate(field, Syntax::Branch) => Some(self.words.get(field) as i16),
            _ => None,
        }
    }

    /// What the assembler or the disassembler should say about it, though it is legal.
    #[inline]
    pub fn warning(&self) -> Option<&'static str> {
        let (shape, result_field) = (self.shape(), 0xff);
        Some(match self.origin {
            Origin::Rounded => "a literal holds only the high half of a double: the low half is set to zero",
            Origin::ReturnsUnnamed => "this atomic names no result, but its hint returns one, in v0",
            _ if self.is_parsed() && !self.form.lasts_until(self.dialect) => {
                "only an earlier release of LLVM takes this instruction here: the GPU may not run it as written"
            }
            _ if self.words.has(Bit::SPARE) => "a modifier of this instruction has no bit here, and so no effect",
            Origin::Decoded | Origin::Irregular
                if shape.rules.contains(Rules::LONG_COMPARE)
                    && (self.words.bits() ^ self.form.fixed()) & !shape.held & result_field != 0 =>
            {
                "potentially undefined instruction encoding"
            }
            _ => return None,
        })
    }

    /// Its operands in the order of the text, without modifiers and without those that are `off`.
    pub fn arguments(&self) -> impl Iterator<Item = Argument> {
        self.shape().operands().iter().flat_map(move |operand| self.arguments_of(operand))
    }

    /// None for an operand that is `off`, and several for a list of addresses.
    pub(crate) fn arguments_of(&self, operand: &'static Operand) -> impl Iterator<Item = Argument> {
        let (single, address) = match operand {
            Operand::Value(value) => (self.argument(value), None),
            Operand::Vcc(_) => (Some(Argument::Register(self.vcc())), None),
            Operand::Literal(number) => (Some(Argument::Literal(self.literal_value(*number))), None),
            Operand::Immediate(field, _) => (Some(Argument::Immediate(self.words.get(*field))), None),
            Operand::Exported(index, compressed) => (self.exported(*index, *compressed).map(Argument::Register), None),
            Operand::ImageAddress(address) => (None, Some(self.address_registers(address))),
            Operand::Off | Operand::Partner(_) => (None, None),
        };
        single.into_iter().chain(address.into_iter().flatten().map(Argument::Register))
    }

    pub fn register_ends(&self) -> RegisterEnds {
        let mut ends = RegisterEnds::default();
        for operand in self.shape().operands() {
            let register = match operand {
                Operand::Value(value) => match (self.code(value), self.count(value)) {
                    (VCC..FIRST_VGPR, _) | (_, 0) => None,
                    (code, words) => Register::at(self.set, code, words),
                },
                Operand::Exported(index, compressed) => self.exported(*index, *compressed),
                Operand::ImageAddress(address) => {
                    self.address_registers(address).for_each(|register| ends.add(register));
                    None
                }
                _ => None,
            };
            if let Some(register) = register {
                ends.add(register);
            }
        }
        ends
    }

    #[inline]
    pub(crate) fn shape(&self) -> &'static Shape {
        self.form.shape()
    }

    #[inline]
    pub(crate) fn has(&self, habit: Habits) -> bool {
        Habits::of(self.dialect).contains(habit)
    }

    #[inline]
    pub(crate) fn is_parsed(&self) -> bool {
        !matches!(self.origin, Origin::Decoded | Origin::Irregular)
    }

    /// Its operands that are a register or a constant.
    pub(crate) fn values(&self) -> impl Iterator<Item = &'static Value> + Clone + use<> {
        self.shape()
            .operands()
            .iter()
            .filter_map(|operand| if let Operand::Value(value) = operand { Some(value) } else { None })
    }

    /// The value of a modifier; 0 if the instruction has none of that name.
    pub fn modifier(&self, keyword: &str) -> u32 {
        if self.may_have_modifier_set() { self.optional_modifier(keyword).unwrap_or(0) } else { 0 }
    }

    /// If not, every modifier is 0, as in most instructions.
    #[inline]
    pub(crate) fn may_have_modifier_set(&self) -> bool {
        self.words.bits() & self.shape().modifier_bits != 0 || self.words.0[4..] != [0; 4]
    }

    #[inline(always)]
    pub fn optional_modifier(&self, keyword: &str) -> Option<u32> {
        Some(self.words.gather(&self.find_modifier(keyword)?.bits))
    }

    #[inline(always)]
    pub(crate) fn find_modifier(&self, keyword: &str) -> Option<&'static Modifier> {
        // Inlined, this compares with a constant.
        self.shape().modifiers().find(|modifier| {
            usize::from(modifier.keyword.length) == keyword.len()
                && modifier.keyword.bytes.starts_with(keyword.as_bytes())
        })
    }

    /// An operand's code, with AGPRs above the VGPRs and without the bit that picks a half.
    #[inline(always)]
    pub(crate) fn code(&self, value: &Value) -> u16 {
        let code = value.code(&self.words);
        if value.half != Half::InField && !value.accepts.contains(Accepts::AGPR) || code < FIRST_VGPR {
            code
        } else if value.half == Half::InField {
            code & !0x80
        } else if self.words.has(value.acc) || !value.acc.exists() {
            code + (FIRST_AGPR - FIRST_VGPR)
        } else {
            code
        }
    }

    /// How many registers an operand spans; 0 if it is `off`.
    #[inline(always)]
    pub(crate) fn count(&self, value: &Value) -> u8 {
        match value.width {
            Width::Fixed(count) => count,
            _ => self.varying_count(value),
        }
    }

    fn varying_count(&self, value: &Value) -> u8 {
        let is_set = |bit| u8::from(self.words.has(bit));
        match value.width {
            Width::Fixed(count) => count,
            Width::LaneMask => self.vcc().count,
            Width::WithStatus(count, tfe) => count + is_set(tfe),
            Width::BufferAddress(offen, idxen, addr64) => is_set(offen) + is_set(idxen) + 2 * is_set(addr64),
            Width::ImageData => self.image_data_count(self.words.get(value.field)),
            Width::Matrix(count, matrix) => {
                let keywords = [["cbsz", "matrix_a_fmt"], ["blgp", "matrix_b_fmt"]][usize::from(matrix)];
                match keywords.iter().map(|keyword| self.modifier(keyword)).sum() {
                    2 | 3 => count / 4 * 3,
                    4 => count / 2,
                    _ => count,
                }
            }
        }
    }

    #[inline]
    pub(crate) fn vcc(&self) -> Register {
        Register { file: File::Named, first: VCC, count: if self.wave32 { 1 } else { 2 } }
    }

    /// Whether an operand names the high half of its register.
    #[inline]
    pub(crate) fn is_high(&self, value: &Value) -> bool {
        match value.half {
            Half::InField => value.code(&self.words) & 0x80 != 0,
            Half::InBit(bit) => self.words.has(bit),
            Half::Whole | Half::Below128 => false,
        }
    }

    #[inline]
    pub(crate) fn is_literal(&self, code: u16) -> bool {
        code == LITERAL || (code == WIDE_LITERAL && self.set.has_wide_literals())
    }

    /// The value that the literal gives an operand.
    #[inline]
    pub(crate) fn literal_value(&self, number: Number) -> u64 {
        match self.literal {
            Literal { value, size: 4, .. } if !self.is_parsed() => constant::from_short_literal(value as u32, number),
            // A double and a shorter operand may share the bytes.
            Literal { value, size: 4, is_deferred: false, .. }
                if (number == Number::F64) != (self.literal_number() == Number::F64) =>
            {
                constant::from_short_literal(constant::to_short_literal(value, self.literal_number()), number)
            }
            Literal { value, .. } => value,
        }
    }

    #[inline]
    pub(crate) fn argument(&self, value: &Value) -> Option<Argument> {
        match (self.code(value), self.count(value)) {
            (_, 0) => None,
            (code, _) if constant::is_inline(code) => {
                Some(Argument::Inline(constant::inline_value(code, value.number)))
            }
            (code, _) if self.is_literal(code) => Some(Argument::Literal(self.literal_value(value.number))),
            (code, count) => Register::at(self.set, code, count).map(Argument::Register),
        }
    }

    pub(crate) fn register(&self, value: &Value) -> Option<Register> {
        if let Some(Argument::Register(register)) = self.argument(value) { Some(register) } else { None }
    }

    /// One of the four sources of an export. Compressed, the text names each of two registers twice.
    pub(crate) fn exported(&self, index: u8, compressed: Bit) -> Option<Register> {
        let field = Operand::exported_field(index >> u8::from(self.words.has(compressed)));
        let register = Register { file: File::Vgpr, first: self.words.get(field) as u16, count: 1 };
        self.words.has(Bit(index)).then_some(register)
    }

    /// Whether the instruction takes this register in this operand.
    #[inline]
    pub(crate) fn accepts(&self, value: &Value, register: Register) -> bool {
        // With 32 lanes, `m0` can hold a mask wherever `exec_lo` can.
        let class = match register.class(self.set) {
            Accepts::M0 if value.width == Width::LaneMask => Accepts::EXEC,
            Accepts::NULL if self.set.null().is_none() => Accepts::SGPR,
            class => class,
        };
        value.accepts.intersects(class)
            && !(value.half == Half::Below128 && register.file == File::Vgpr && register.first >= 128)
    }

    /// Whether a vector tuple starts at an odd register where it must not.
    #[inline]
    pub(crate) fn is_misaligned(&self, register: Register) -> bool {
        register.first % 2 == 1
            && register.count > 1
            && register.is_vector()
            && self.set.aligns_vectors()
            && !(register.count == 3 && self.shape().rules.contains(Rules::UNALIGNED))
    }
}
