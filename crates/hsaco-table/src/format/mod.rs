//! The encoding formats: where each field lies, in each generation.

mod dual;
mod image;
mod matrix;
mod memory;
mod scalar;
mod vector;

use crate::*;

/// One encoding in one instruction set.
#[derive(Clone, Debug)]
pub struct Format {
    /// What a row calls it, with its siblings: `VOP2`.
    pub family: &'static str,
    /// Which of the family it is: `sdwa`.
    pub form: &'static str,
    pub variant: Variant,
    /// Whether the printed mnemonic ends in the variant's suffix.
    pub suffixed: bool,
    pub size: u8,
    pub rules: Rules,
    /// The bits that tell this format from others.
    pub identity: u128,
    /// Their values, and those of bits that are not zero when unused.
    pub fixed: u128,
    /// The bits that a decoder passes over unless the instruction uses them.
    pub ignored: u128,
    /// Those of them that it passes over even in an `exact` instruction.
    pub always_ignored: u128,
    /// The bits that LLVM checks, and that other assemblers set otherwise in code that runs.
    pub tolerated: u128,
    /// Those of them that some dialects do not check: see [`Habits::LOOSE_SOURCES`].
    pub loose: u128,
    /// The source fields that hold `s0` or the constant 0 when they are not read, by the dialect.
    pub long_sources: Vec<Field>,
    pub opcode: Spread,
    /// What is added to a row's opcode, and how many opcodes follow from there.
    pub opcode_range: (u16, u16),
    /// The operands that a row may name.
    pub operands: Vec<(&'static str, Operand)>,
    /// The modifiers in printing order, by the name that a row lists.
    pub modifiers: Vec<(&'static str, Modifier)>,
    /// The modifiers that every instruction of the format has.
    pub implied: Vec<&'static str>,
}

/// Every format of an instruction set.
pub fn formats(set: Set) -> Vec<Format> {
    let families = [scalar::all, vector::all, matrix::all, dual::all, memory::all, image::all];
    families.iter().flat_map(|family| family(set)).collect()
}

impl Format {
    fn new(family: &'static str, size: u8) -> Self {
        Self {
            family,
            form: "",
            variant: Variant::E32,
            suffixed: false,
            size,
            rules: Rules::empty(),
            identity: 0,
            fixed: 0,
            ignored: 0,
            always_ignored: 0,
            tolerated: 0,
            loose: 0,
            long_sources: Vec::new(),
            opcode: Spread::of(&[]),
            opcode_range: (0, 1),
            operands: Vec::new(),
            modifiers: Vec::new(),
            implied: Vec::new(),
        }
    }

    /// The bits of a row's opcode.
    pub fn opcode_bits(&self, opcode: u16) -> u128 {
        self.opcode.place((opcode + self.opcode_range.0).into())
    }

    /// The row's opcode, if `bits` are of this format.
    pub fn opcode_of(&self, bits: u128) -> Option<u16> {
        let opcode = (Words::from_bits(bits).gather(&self.opcode) as u16).checked_sub(self.opcode_range.0)?;
        ((bits ^ self.fixed) & self.identity == 0 && opcode < self.opcode_range.1).then_some(opcode)
    }

    fn form(mut self, form: &'static str) -> Self {
        self.form = form;
        self
    }

    fn variant(mut self, variant: Variant, suffixed: bool) -> Self {
        (self.variant, self.suffixed) = (variant, suffixed);
        self
    }

    fn rules(mut self, rules: Rules) -> Self {
        self.rules |= rules;
        self
    }

    /// Bits that every instruction of the format has.
    fn marked(mut self, field: Field, value: u32) -> Self {
        self.identity |= field.mask();
        self.preset(field, value)
    }

    /// The value of bits when nothing uses them.
    fn preset(mut self, field: Field, value: u32) -> Self {
        self.fixed = self.fixed & !field.mask() | field.place(value);
        self
    }

    fn ignoring(mut self, fields: &[Field]) -> Self {
        self.ignored |= fields.iter().fold(0, |mask, field| mask | field.mask());
        self
    }

    fn always_ignoring(mut self, fields: &[Field]) -> Self {
        self.always_ignored |= fields.iter().fold(0, |mask, field| mask | field.mask());
        self.ignoring(fields)
    }

    fn tolerating(mut self, fields: &[Field]) -> Self {
        self.tolerated |= fields.iter().fold(0, |mask, field| mask | field.mask());
        self
    }

    fn loose_source(mut self, field: Field) -> Self {
        self.loose |= field.mask();
        self.tolerating(&[field])
    }

    fn with_long_sources(mut self) -> Self {
        self.long_sources = vec![bits(40, 32), bits(49, 41), bits(58, 50)];
        self
    }

    fn opcode(mut self, bits: impl Into<Spread>) -> Self {
        self.opcode = bits.into();
        self.opcodes(0, 0)
    }

    /// Narrows the opcodes to `first..end`; an `end` of 0 is the end of the field.
    fn opcodes(mut self, first: u16, end: u16) -> Self {
        let end = if end == 0 { 1 << self.opcode.width() } else { end };
        self.opcode_range = (first, end - first);
        self
    }

    /// Adds an operand, or replaces the one of that name.
    fn operand(mut self, name: &'static str, operand: impl Into<Operand>) -> Self {
        self.operands.retain(|entry| entry.0 != name);
        self.operands.push((name, operand.into()));
        self
    }

    /// Adds a modifier that a row may list under `name`.
    fn choice(mut self, name: &'static str, mut modifier: Modifier) -> Self {
        let previous = self.modifiers.last().map(|entry| entry.1);
        let shares_rank = previous.is_some_and(|previous| previous.is_cache_policy() && modifier.is_cache_policy());
        modifier.rank = previous.map_or(0, |previous| previous.rank + u8::from(!shares_rank));
        self.modifiers.push((name, modifier));
        self
    }

    /// Adds a modifier that a row may list by its keyword.
    fn listed(self, keyword: &'static str, bits: impl Into<Spread>, style: Style) -> Self {
        self.choice(keyword, modifier(keyword, bits, style))
    }

    fn flag(self, keyword: &'static str, at: u8) -> Self {
        self.listed(keyword, bit(at), Style::Flag)
    }

    /// Gives the last modifier to every instruction of the format.
    fn always(mut self, presence: Presence) -> Self {
        self.implied.extend(self.modifiers.last().map(|entry| entry.0));
        self.presence(presence)
    }

    fn presence(mut self, presence: Presence) -> Self {
        self.modifiers.last_mut().expect("a modifier was added").1.presence = presence;
        self
    }

    fn default(mut self, value: u8) -> Self {
        self.modifiers.last_mut().expect("a modifier was added").1.default = value;
        self
    }

    fn when(self, condition: bool, change: impl FnOnce(Self) -> Self) -> Self {
        if condition { change(self) } else { self }
    }
}

const fn bits(high: u8, low: u8) -> Field {
    Field::new(high, low)
}

const fn bit(at: u8) -> Field {
    Field::new(at, at)
}

fn modifier(keyword: &str, bits: impl Into<Spread>, style: Style) -> Modifier {
    Modifier {
        keyword: Keyword::new(keyword),
        bits: bits.into(),
        style,
        presence: Presence::Optional,
        default: 0,
        rank: 0,
    }
}

/// The bits of a list modifier, one for each element.
fn list(positions: &[u8]) -> Spread {
    Spread::of(&positions.iter().map(|&at| bit(at)).collect::<Vec<_>>())
}

impl Modifier {
    /// Whether it is one of the cache controls, which may be written in any order.
    pub fn is_cache_policy(&self) -> bool {
        let names = ["glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "th", "scope", "nv", "scale_offset"];
        names.iter().any(|name| name.as_bytes() == self.keyword.as_bytes())
    }
}

fn value(field: Field, coding: Coding, accepts: Accepts) -> Value {
    Value {
        field,
        coding,
        width: Width::Fixed(1),
        number: Number::B32,
        accepts,
        half: Half::Whole,
        acc: Bit::NONE,
        neg: Bit::NONE,
        abs: Bit::NONE,
        sext: Bit::NONE,
        is_destination: false,
        port: Port::Low,
    }
}

/// A vector register in the eight bits from `at`.
fn vgpr(at: u8) -> Value {
    value(Field { at, width: 8 }, Coding::Vector, Accepts::VGPR)
}

/// A scalar register in the seven bits from `at`.
fn sgpr(at: u8) -> Value {
    value(Field { at, width: 7 }, Coding::Direct, Accepts::SCALAR - Accepts::STATUS)
}

/// An aligned scalar tuple, stored without the low `shift` bits of its number.
fn sgpr_tuple(at: u8, shift: u8) -> Value {
    value(Field { at, width: 7 - shift }, Coding::Scaled(shift), Accepts::SCALAR - Accepts::STATUS)
}

/// A scalar register or a constant in the eight bits from `at`.
fn scalar_source(at: u8) -> Value {
    value(Field { at, width: 8 }, Coding::Direct, Accepts::SCALAR | Accepts::CONSTANT)
}

/// Any register or constant in the nine bits from `at`.
fn source(at: u8) -> Value {
    value(Field { at, width: 9 }, Coding::Direct, Accepts::VGPR | Accepts::SCALAR | Accepts::CONSTANT)
}

impl Value {
    fn written(self) -> Self {
        Self { is_destination: true, ..self }
    }

    fn with(self, more: Accepts) -> Self {
        Self { accepts: self.accepts | more, ..self }
    }

    fn without(self, less: Accepts) -> Self {
        Self { accepts: self.accepts - less, ..self }
    }

    fn half(self, half: Half) -> Self {
        Self { half, ..self }
    }

    fn width(self, width: Width) -> Self {
        Self { width, ..self }
    }

    fn signs(self, neg: Bit, abs: Bit, sext: Bit) -> Self {
        Self { neg, abs, sext, ..self }
    }

    /// Lets it be an AGPR too, if there is a bit to say so.
    fn acc(self, acc: Bit) -> Self {
        if acc.exists() { Self { acc, ..self.with(Accepts::AGPR) } } else { self }
    }
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}
