//! Operand kinds: what each piece of an instruction's text is, and which bits hold it.
//!
//! These values hold no pointers, so that tables of them need no work when a program starts.
//! Their `Debug` output is Rust source: that is how the build script writes those tables.

use std::fmt;

use bitflags::bitflags;

use crate::vocabulary::Vocabulary;
use crate::{Bit, Field, Spread, Words};

/// The operand code of `vcc`.
pub const VCC: u16 = 106;
/// The operand code of the constant 0.
pub const ZERO: u16 = 128;

macro_rules! debug_as_source {
    ($flags:ident) => {
        impl std::fmt::Debug for $flags {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                write!(f, "{}::from_bits_retain({:#x})", stringify!($flags), self.bits())
            }
        }
    };
}

/// Everything about one form of an instruction but its name and its opcode.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// In bytes, without a literal.
    pub size: u8,
    /// The bits that must be as in `fixed` for words to be this instruction.
    pub checked: u128,
    /// Those of them that must be so in compiled code too, which other assemblers than LLVM's may have written.
    pub essential: u128,
    /// Those of them that a dialect with [`Habits::LOOSE_SOURCES`](crate::Habits::LOOSE_SOURCES) does not check.
    pub loose: u128,
    /// The value of every bit that no operand or modifier holds, and the default of each modifier.
    pub fixed: u128,
    /// The bits of the second word that put the constant 0 into the sources that it does not read.
    pub zero_sources: u32,
    pub variant: Variant,
    pub rules: Rules,
    pub operands: Vec<Operand>,
    pub modifiers: Vec<Modifier>,
}

/// The encoding that a suffix on the mnemonic asks for. Without one they are tried in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Variant {
    E32,
    E64,
    Sdwa,
    Dpp,
    E64Dpp,
}

impl Variant {
    /// Longer suffixes come before the ones that they end with.
    pub const ALL: [Variant; 5] = [Self::E32, Self::E64, Self::Sdwa, Self::E64Dpp, Self::Dpp];

    pub fn suffix(self) -> &'static str {
        ["_e32", "_e64", "_sdwa", "_dpp", "_e64_dpp"][self as usize]
    }
}

bitflags! {
    /// What the assembler must check, beyond each operand alone. A row names them in lower case.
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    pub struct Rules: u64 {
        /// Its scalar sources share the constant bus.
        const VECTOR_ALU = 1 << 0;
        /// The encoding has no room for a literal, whatever its operands accept.
        const NO_LITERAL = 1 << 1;
        /// It reads `vcc` without naming it, which takes the constant bus.
        const READS_VCC = 1 << 2;
        /// It reads `m0` without naming it.
        const READS_M0 = 1 << 3;
        /// It takes one scalar source where others take two.
        const ONE_SCALAR = 1 << 4;
        /// `m0` as the lane number does not take the constant bus.
        const LANE_IN_M0 = 1 << 5;
        /// The code of `exec_hi` means `off` in its scalar address.
        const SCRATCH = 1 << 6;
        /// The accumulator is the destination, or does not overlap it.
        const ACCUMULATES = 1 << 7;
        /// Two operations issued together, whose registers must lie in different banks.
        const DUAL = 1 << 8;
        /// It runs on the 64-bit unit, which has only the lane controls that broadcast within a row.
        const WIDE_DPP = 1 << 9;
        const STORE = 1 << 10;
        const ATOMIC = 1 << 11;
        /// An atomic in the form that returns the old value.
        const RETURNS = 1 << 12;
        /// A scalar access through a buffer resource, whose offset cannot be negative.
        const BUFFER = 1 << 13;
        const SCALAR_MEMORY = 1 << 14;
        /// Where tuples are aligned, so is its single vector register.
        const EVEN_REGISTER = 1 << 15;
        /// It reads one channel of four texels.
        const GATHER = 1 << 16;
        /// Only multisampled images.
        const MSAA = 1 << 17;
        /// An image atomic whose data is two values.
        const COMPARES = 1 << 18;
        /// Both operations of a pair only move, so the second can read through another port.
        const MOVES = 1 << 19;
        /// LLVM prints two spaces after its name.
        const GAP = 1 << 20;
        /// A scalar source gives its low word to both halves, so `op_sel` cannot pick another.
        const PACKED_F32 = 1 << 21;
        /// Its tuple of three registers may start at an odd one.
        const UNALIGNED = 1 << 22;
        /// It reads its destination as its third source. In a pair, the first operation does.
        const ADDS_TO_DST = 1 << 23;
        /// The second does.
        const PARTNER_ADDS_TO_DST = 1 << 24;
        /// LLVM shows an inline float in its 16-bit integer source as a float, not as the bits of a half.
        const SHOWS_FLOATS = 1 << 25;
        /// LLVM leaves the signs of its sources out of the text.
        const HIDES_SIGNS = 1 << 26;
        /// After parsing, LLVM prints `op_sel` only if it was written.
        const QUIET_SELECT = 1 << 27;
        /// A comparison in a long encoding. If it names no result, that field must say `exec`.
        const LONG_COMPARE = 1 << 28;
        /// Another row has its opcode, and is what the bits decode to.
        const ASSEMBLED_ONLY = 1 << 29;
        /// The bits that its format passes over must have their usual values.
        const EXACT = 1 << 30;
        /// A pair that starts with it has this encoding even where a shorter one would do.
        const PREFERRED = 1 << 31;
        /// LLVM does not hold a pair with it to the rule on the banks of sources.
        const ANY_BANKS = 1 << 32;
        /// Its text may ask for another encoding, which the parser tries first.
        const SHADOWED = 1 << 33;
        /// Its unused sources hold `s0` in every dialect.
        const NO_ZERO_SOURCES = 1 << 34;
    }

    /// What may stand in a register-or-constant operand.
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    pub struct Accepts: u16 {
        const VGPR = 1 << 0;
        const AGPR = 1 << 1;
        /// Numbered scalar and trap registers.
        const SGPR = 1 << 2;
        /// `vcc` and the other register pairs with names, but for `exec`.
        const VCC = 1 << 3;
        const M0 = 1 << 4;
        const EXEC = 1 << 5;
        const NULL = 1 << 6;
        /// The read-only values named `src_…`.
        const STATUS = 1 << 7;
        /// `src_lds_direct`.
        const LDS = 1 << 8;
        const INLINE = 1 << 9;
        const LITERAL = 1 << 10;
    }
}

debug_as_source!(Rules);
debug_as_source!(Accepts);

impl Accepts {
    pub const VECTOR: Self = Self::VGPR.union(Self::AGPR);
    pub const SCALAR: Self =
        Self::SGPR.union(Self::VCC).union(Self::M0).union(Self::EXEC).union(Self::NULL).union(Self::STATUS);
    pub const CONSTANT: Self = Self::INLINE.union(Self::LITERAL);

    /// The letters that stand for groups of these in a row.
    pub const LETTERS: [(char, Self); 5] = [
        ('v', Self::VGPR.union(Self::LDS)),
        ('a', Self::AGPR),
        ('s', Self::SCALAR),
        ('i', Self::INLINE),
        ('l', Self::LITERAL),
    ];
}

/// A short keyword, held in place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Keyword {
    /// Padded with zeros.
    pub bytes: [u8; 24],
    pub length: u8,
}

impl Keyword {
    pub const fn new(text: &str) -> Self {
        let mut bytes = [0; 24];
        bytes.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        Self { bytes, length: text.len() as u8 }
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }
}

impl fmt::Display for Keyword {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.as_bytes().escape_ascii().fmt(f)
    }
}

impl fmt::Debug for Keyword {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Keyword::new(\"{self}\")")
    }
}

/// An operand that is told by its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Value(Value),
    /// `vcc`, which the encoding implies. True if it is read.
    Vcc(bool),
    /// `off`, in place of an address register.
    Off,
    /// A constant that always follows the instruction.
    Literal(Number),
    Immediate(Field, Syntax),
    /// One of an export's four sources: its index, and the bit that says they are compressed.
    Exported(u8, Bit),
    ImageAddress(ImageAddress),
    /// The `::` and the second mnemonic of a dual instruction.
    Partner(Keyword),
}

/// A register or a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub field: Field,
    pub coding: Coding,
    pub width: Width,
    pub number: Number,
    pub accepts: Accepts,
    pub half: Half,
    /// Set for an AGPR, where either register file will do.
    pub acc: Bit,
    pub neg: Bit,
    pub abs: Bit,
    pub sext: Bit,
    pub is_destination: bool,
    pub port: Port,
}

/// Which two bits of `s_set_vgpr_msb` extend the number of a VGPR, in their order there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Port {
    Src0,
    Src1,
    Src2,
    Dst,
    /// None do.
    Low,
}

/// How a field gives an operand code: 0 to 255 scalars and constants, 256 to 511 vector registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Coding {
    /// The field is the code.
    Direct,
    /// The number of a vector register.
    Vector,
    /// The code of a scalar tuple without this many low bits.
    Scaled(u8),
    /// A scalar code if the bit is set, else a vector register.
    ScalarIf(Bit),
    /// A scalar code if the bit is set, else `vcc`.
    VccUnless(Bit),
    /// A vector register without its low bit, which is the opposite of this bit.
    OppositeParity(Bit),
}

/// How many 32-bit registers an operand spans.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    Fixed(u8),
    /// One bit for each lane.
    LaneMask,
    /// One more if the bit (`tfe`) is set.
    WithStatus(u8, Bit),
    /// By `offen`, `idxen` and `addr64`. With none of them the operand is `off`.
    BufferAddress(Bit, Bit, Bit),
    /// By `dmask`, `d16` and `tfe`.
    ImageData,
    /// This many for 8-bit elements, and fewer by the format of matrix A (0) or B (1).
    Matrix(u8, u8),
}

/// How an operand reads a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    I16,
    F16,
    Bf16,
    B32,
    I64,
    F64,
    PackedF16,
    PackedBf16,
    /// Two halves, and an inline constant fills both.
    SplatF16,
    /// Two halves, and every constant is a literal.
    LiteralF16,
}

/// Whether an operand names half a vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    Whole,
    /// The whole register is named, but bit 7 of its number would pick the high half.
    Below128,
    /// Bit 7 of the register number picks the half.
    InField,
    InBit(Bit),
}

/// The text of a number that stands as an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Syntax {
    /// Decimal if it is small, else hexadecimal.
    Count,
    /// Hexadecimal; it may be written as a negative number.
    Pattern,
    /// Hexadecimal, and never negative.
    UnsignedPattern,
    /// Decimal, and left out if it is zero.
    Omissible,
    /// A distance in words, or a label.
    Branch,
    SignedOffset,
    UnsignedOffset,
    Waitcnt,
    Depctr,
    DelayAlu,
    Sendmsg,
    Hwreg,
    GprIdx,
    Version,
    /// What `s_wait_event` waits for.
    Event,
    /// `attr3.y`: the attribute's number above the channel.
    Attribute,
    /// The same, with the channel above the number.
    SwappedAttribute,
    InterpSlot,
    ExportTarget,
}

/// The address registers of an image instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageAddress {
    /// Where the register numbers lie. One field holds a tuple; more hold a list.
    pub fields: [u8; 13],
    pub field_count: u8,
    pub parts: AddressParts,
}

/// What an image address consists of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressParts {
    /// Before gfx10 the encoding does not say. Bit N is set if N + 1 registers are allowed.
    AnyOf(u16),
    Texel {
        /// Offset, bias and comparison value: a register each.
        extra: u8,
        /// The bits in each gradient, or 0.
        gradient_bits: u8,
        coordinates: bool,
        /// A level of detail, a clamp or a mip level.
        level: bool,
    },
    /// The registers of a ray's node pointer, its extent and what follows its direction.
    Ray(u8, u8, u8),
}

impl Presence {
    /// Whether it is printed even with its default value.
    #[inline]
    pub fn is_always(self) -> bool {
        matches!(self, Self::Shown | Self::Required)
    }
}

/// An operand that is told by its keyword.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Modifier {
    pub keyword: Keyword,
    pub bits: Spread,
    pub style: Style,
    pub presence: Presence,
    pub default: u8,
    /// Modifiers are written in order of rank; those of one rank in any order.
    pub rank: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Presence {
    /// Printed unless it has its default value.
    Optional,
    /// Always printed, but it may be left out.
    Shown,
    Required,
    /// Printed if it is set, but the instruction must not have it.
    Refused,
    /// It has no text. A decoded instruction keeps its bits.
    Hidden,
}

/// The text of a modifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Style {
    Flag,
    /// Decimal, with this many bits in use.
    Unsigned(u8),
    Signed,
    Hex,
    /// As the operand of that syntax.
    Like(Syntax),
    /// `[0,1,1]`. The mask has the elements that must be 0.
    List(u8),
    Named(Vocabulary),
    /// `mul:2`, `mul:4`, `div:2`.
    OutputScale,
    /// `quad_perm:[…]`, `row_shl:1` and the like.
    LaneControl,
    LaneList,
    /// `bound_ctrl:0` and `bound_ctrl:1` both set the bit.
    BoundControl,
    /// `fi:1` turns the code 0xe9 into 0xea.
    FetchInactive,
    TemporalHint,
    Swizzle,
    BufferFormat,
    TruthTable,
}

impl Value {
    /// Its operand code in `words`.
    #[inline]
    pub fn code(&self, words: &Words) -> u16 {
        let stored = words.get(self.field) as u16;
        match self.coding {
            Coding::Direct => stored,
            Coding::Vector => 256 + stored,
            Coding::Scaled(shift) => stored << shift,
            Coding::ScalarIf(bit) => {
                if words.has(bit) {
                    stored
                } else {
                    256 + stored
                }
            }
            Coding::VccUnless(bit) => {
                if words.has(bit) {
                    stored
                } else {
                    VCC
                }
            }
            Coding::OppositeParity(bit) => 256 + 2 * stored + u16::from(!words.has(bit)),
        }
    }

    /// Stores an operand code. The field must be able to hold it.
    #[inline]
    pub fn set_code(&self, words: &mut Words, code: u16) {
        let code = u32::from(code);
        match self.coding {
            Coding::Direct | Coding::Vector => words.set(self.field, code),
            Coding::Scaled(shift) => words.set(self.field, code >> shift),
            Coding::ScalarIf(bit) => {
                words.set(self.field, code);
                words.set(bit.field(), (code < 256).into());
            }
            Coding::VccUnless(bit) => {
                words.set(self.field, if code == VCC.into() { 0 } else { code });
                words.set(bit.field(), (code != VCC.into()).into());
            }
            Coding::OppositeParity(_) => words.set(self.field, code >> 1),
        }
    }

    /// The bits that hold it.
    pub fn mask(&self) -> u128 {
        let selector = match self.coding {
            Coding::ScalarIf(bit) | Coding::VccUnless(bit) => bit,
            _ => Bit::NONE,
        };
        let half = if let Half::InBit(bit) = self.half { bit } else { Bit::NONE };
        [selector, half, self.acc, self.neg, self.abs, self.sext]
            .iter()
            .fold(self.field.mask(), |mask, bit| mask | bit.mask())
    }
}

impl Operand {
    /// The bits that hold it.
    pub fn mask(&self) -> u128 {
        match *self {
            Self::Value(value) => value.mask(),
            Self::Immediate(field, _) => field.mask(),
            Self::Exported(index, _) => Bit(index).mask() | Self::exported_field(index).mask(),
            Self::ImageAddress(address) => address.fields().fold(0, |mask, field| mask | field.mask()),
            Self::Vcc(_) | Self::Off | Self::Literal(_) | Self::Partner(_) => 0,
        }
    }

    /// The register number of an export's source.
    pub fn exported_field(index: u8) -> Field {
        Field { at: 32 + 8 * index, width: 8 }
    }
}

impl ImageAddress {
    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.fields.into_iter().take(self.field_count.into()).map(|at| Field { at, width: 8 })
    }
}
