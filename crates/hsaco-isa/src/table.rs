//! The compiled table: static arrays without pointers, and the ways to look things up in them.

use hsaco_table::{Dialect, Effects, Field, Mode, Modifier, Operand, Rules, SPAN_LENGTH_BITS, Set, Variant, name_hash};

/// A run of items in one of the arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Span(u32);

impl Span {
    #[inline]
    fn start(self) -> usize {
        (self.0 >> SPAN_LENGTH_BITS) as usize
    }

    #[inline]
    fn length(self) -> usize {
        (self.0 & ((1 << SPAN_LENGTH_BITS) - 1)) as usize
    }

    #[inline]
    fn of<T>(self, items: &[T]) -> &[T] {
        &items[self.start()..][..self.length()]
    }

    /// The items whose numbers are this run of `indices`.
    #[inline]
    fn through<T>(self, indices: &'static [[u8; 2]], items: &'static [T]) -> impl Iterator<Item = &'static T> + Clone {
        self.of(indices).iter().map(|&index| &items[usize::from(u16::from_le_bytes(index))])
    }
}

/// One instruction in one encoding.
#[derive(Debug, PartialEq, Eq)]
pub struct Form {
    name: Span,
    /// Whether its printed mnemonic ends in the suffix of its variant.
    pub suffixed: bool,
    opcode: u32,
    shape: u16,
    modes: u8,
}

/// A [`hsaco_table::Shape`] as it is stored.
#[derive(Debug, PartialEq, Eq)]
pub struct Shape {
    pub size: u8,
    pub checked: u128,
    pub essential: u128,
    pub loose: u128,
    fixed: u128,
    /// The bits of its operands and modifiers.
    pub held: u128,
    pub modifier_bits: u128,
    pub zero_sources: u32,
    /// The bits whose text may not bring them back, unless they have their `fixed` values.
    pub watched: u128,
    /// With fewer scalar registers and literals than this among its sources, it breaks no rule that spans operands.
    pub safe_scalars: u8,
    /// Whether some modifier may be printed though `modifier_bits` have their default values.
    pub shows_modifiers: bool,
    pub variant: Variant,
    pub rules: Rules,
    operands: Span,
    modifiers: Span,
}

/// A mnemonic that the parser knows.
pub struct Name {
    text: Span,
    /// Its place in `NAMES`, and in each set's part of `MEANINGS`.
    number: u16,
}

mod generated {
    use hsaco_table::AddressParts::*;
    use hsaco_table::Coding::*;
    use hsaco_table::Half::*;
    use hsaco_table::Number::*;
    use hsaco_table::Operand::*;
    use hsaco_table::Port::*;
    use hsaco_table::Presence::*;
    use hsaco_table::Style::*;
    use hsaco_table::Syntax::*;
    use hsaco_table::Width::*;
    use hsaco_table::vocabulary::Vocabulary::*;
    use hsaco_table::{
        Accepts, AccessWidth, Arithmetic, Bit, Class, Flow, ImageAddress, Keyword, Masking, Memory, Spread, Uses, Value,
    };

    use super::*;

    include!(concat!(env!("OUT_DIR"), "/table.rs"));
}
use generated::*;

/// The words that share their top nine bits are told apart by one field. Returns that, and the cell for its value 0.
#[inline]
pub fn bucket(set: Set, top: u32) -> (Field, u32) {
    let [at, width, first_cell @ ..] = BUCKETS[(set as usize) << 9 | top as usize];
    (Field { at, width }, u32::from_le_bytes(first_cell))
}

/// The forms that may start with this word, in the order to try them.
#[inline]
pub fn candidates(set: Set, word: u32) -> impl Iterator<Item = &'static Form> {
    let (field, first_cell) = bucket(set, word >> 23);
    let cell = first_cell + (word >> field.at & field.largest());
    Span(u32::from_le_bytes(CELLS[cell as usize])).through(&CANDIDATES, &FORMS)
}

impl Name {
    pub fn all() -> &'static [Name] {
        &NAMES
    }

    #[inline]
    pub fn find(text: &[u8]) -> Option<&'static Name> {
        let probed = (name_hash(text)..)
            .map_while(|slot| NAMES.get(usize::from(u16::from_le_bytes(NAME_SLOTS[slot % NAME_SLOTS.len()]))));
        { probed }.find(|name| name.text.of(NAME_TEXT) == text)
    }

    pub fn text(&self) -> &'static str {
        std::str::from_utf8(self.text.of(NAME_TEXT)).unwrap_or_default()
    }

    /// Its forms in a set, in any mode, in the order to try them.
    #[inline]
    pub fn forms(&self, set: Set) -> impl Iterator<Item = &'static Form> + Clone + use<> {
        Span(u32::from_le_bytes(MEANINGS[set as usize * NAMES.len() + usize::from(self.number)]))
            .through(&FORM_LISTS, &FORMS)
    }
}

impl Form {
    /// Its mnemonic, without a suffix.
    pub fn name(&self) -> &'static str {
        std::str::from_utf8(self.name.of(NAME_TEXT)).unwrap_or_default()
    }

    /// Bytes that start with its mnemonic, and the mnemonic's length.
    #[inline]
    pub fn padded_name(&self) -> (&'static [u8; 48], usize) {
        (NAME_TEXT[self.name.start()..].first_chunk().expect("the text ends in padding"), self.name.length())
    }

    #[inline]
    pub fn shape(&self) -> &'static Shape {
        &SHAPES[usize::from(self.shape)]
    }

    #[inline]
    pub fn has_mode(&self, mode: Mode) -> bool {
        self.modes >> mode.index() & 1 != 0
    }

    /// Whether this dialect or a later one has it, in any mode.
    #[inline]
    pub fn lasts_until(&self, dialect: Dialect) -> bool {
        self.modes >> dialect.mode().index() != 0
    }

    /// Its place in `FORMS`, where every form lies. To work that out keeps forms small.
    #[inline]
    pub fn index(&self) -> usize {
        (std::ptr::from_ref(self).addr() - FORMS.as_ptr().addr()) / size_of::<Self>()
    }

    /// What it does on a set that has it.
    #[inline]
    pub fn effects(&self, set: Set) -> &'static Effects {
        let by_set = usize::from(u16::from_le_bytes(FORM_EFFECTS[self.index()])) * Set::ALL.len();
        &EFFECTS[usize::from(u16::from_le_bytes(EFFECTS_BY_SET[by_set + set as usize]))]
    }

    /// Its bits with every operand zero and every modifier at its default.
    #[inline]
    pub fn fixed(&self) -> u128 {
        self.shape().fixed | u128::from(self.opcode)
    }
}

impl Shape {
    /// Its `zero_sources`, if the dialects with that habit give them to it.
    #[inline]
    pub fn usual_zero_sources(&self) -> u32 {
        if self.rules.contains(Rules::NO_ZERO_SOURCES) { 0 } else { self.zero_sources }
    }

    #[inline]
    pub fn operands(&self) -> &'static [Operand] {
        self.operands.of(&OPERANDS)
    }

    #[inline]
    pub fn modifiers(&self) -> impl Iterator<Item = &'static Modifier> + Clone + use<> {
        self.modifiers.through(&MODIFIER_LISTS, &MODIFIERS)
    }
}
