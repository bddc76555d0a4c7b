//! The relocation types: what each computes, and the field that takes the result.

use std::ops::RangeInclusive;

use hsaco_abi::amdgpu::*;

use super::program::SymbolId;

/// One whose field is known to lie inside its section.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub kind: &'static Kind,
    pub symbol: SymbolId,
    pub addend: i64,
}

#[derive(Debug)]
pub struct Kind {
    pub number: u32,
    pub formula: Formula,
    pub field: Field,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Formula {
    /// The symbol plus the addend.
    Address,
    /// That, less the address of the field.
    Distance,
    /// The same for the symbol's slot in the GOT.
    DistanceToSlot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    None,
    Whole64,
    Low32,
    High32,
    Signed32,
    /// Signed or unsigned.
    Any32,
    /// The signed count of words from the next instruction.
    Branch16,
}

const fn kind(number: u32, formula: Formula, field: Field) -> Kind {
    Kind { number, formula, field }
}

/// All but `R_AMDGPU_RELATIVE64`, which only the linker makes.
static KINDS: &[Kind] = &[
    kind(R_AMDGPU_NONE, Formula::Address, Field::None),
    kind(R_AMDGPU_ABS32_LO, Formula::Address, Field::Low32),
    kind(R_AMDGPU_ABS32_HI, Formula::Address, Field::High32),
    kind(R_AMDGPU_ABS64, Formula::Address, Field::Whole64),
    kind(R_AMDGPU_REL32, Formula::Distance, Field::Signed32),
    kind(R_AMDGPU_REL64, Formula::Distance, Field::Whole64),
    kind(R_AMDGPU_ABS32, Formula::Address, Field::Any32),
    kind(R_AMDGPU_GOTPCREL, Formula::DistanceToSlot, Field::Signed32),
    kind(R_AMDGPU_GOTPCREL32_LO, Formula::DistanceToSlot, Field::Low32),
    kind(R_AMDGPU_GOTPCREL32_HI, Formula::DistanceToSlot, Field::High32),
    kind(R_AMDGPU_REL32_LO, Formula::Distance, Field::Low32),
    kind(R_AMDGPU_REL32_HI, Formula::Distance, Field::High32),
    kind(R_AMDGPU_REL16, Formula::Distance, Field::Branch16),
];

impl Kind {
    pub fn with_number(number: u32) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.number == number)
    }

    pub fn name(&self) -> &'static str {
        relocation_name(self.number).unwrap_or_default()
    }
}

impl Field {
    pub fn size(self) -> usize {
        match self {
            Self::None => 0,
            Self::Branch16 => 2,
            Self::Whole64 => 8,
            _ => 4,
        }
    }

    /// The addend of a REL entry, which is at the start of `place`. It is whole even where the result is a high half.
    pub fn read_addend(self, place: &[u8]) -> i64 {
        let mut bytes = [0; 8];
        bytes[8 - self.size()..].copy_from_slice(&place[..self.size()]);
        let stored = i64::from_le_bytes(bytes).wrapping_shr(64 - 8 * self.size() as u32);
        if self == Self::Branch16 { stored * 4 + 4 } else { stored }
    }

    /// The reverse of [`Field::read_addend`].
    pub fn encode_addend(self, addend: i64) -> Result<[u8; 8], String> {
        if matches!(self, Self::Low32 | Self::High32) { Self::Signed32 } else { self }.encode(addend)
    }

    /// Bytes that start with those to store for a result, or why it does not fit.
    #[inline]
    pub fn encode(self, value: i64) -> Result<[u8; 8], String> {
        let stored = match self {
            Self::None | Self::Whole64 | Self::Low32 => value,
            Self::High32 => value >> 32,
            Self::Signed32 => within(value, i32::MIN.into()..=i32::MAX.into())?,
            Self::Any32 => within(value, i32::MIN.into()..=u32::MAX.into())?,
            Self::Branch16 if value % 4 != 0 => return Err(format!("is misaligned: {value} is not a multiple of 4")),
            Self::Branch16 => within(value / 4 - 1, i16::MIN.into()..=i16::MAX.into())?,
        };
        Ok(stored.to_le_bytes())
    }
}

#[inline]
fn within(value: i64, range: RangeInclusive<i64>) -> Result<i64, String> {
    if !range.contains(&value) {
        return Err(format!("out of range: {value} is not in [{}, {}]", range.start(), range.end()));
    }
    Ok(value)
}
