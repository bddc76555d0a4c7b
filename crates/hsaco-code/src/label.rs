//! Named addresses. An object can have one for each block, and all are read before threads can share its code. So a
//! label is small, and its name is looked up only when it is asked for.

use std::borrow::Cow;

use hsaco_abi::amdgpu::STT_AMDGPU_HSA_KERNEL;
use hsaco_elf::{Section, Strings, Symbol};
use object::elf::*;
use rayon::prelude::*;

#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub address: u64,
    pub size: u64,
    /// One of `STT_`.
    pub kind: u8,
    origin: Origin,
    /// The offset of its name in the strings of its origin, or the number of a branch's target.
    name: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Origin {
    Symbol,
    DynamicSymbol,
    Section,
    Branch,
}

impl Label {
    pub(crate) fn of_symbol(symbol: &Symbol, origin: Origin, address: u64) -> Self {
        Self { address, size: symbol.size, kind: symbol.kind(), origin, name: symbol.name_offset }
    }

    pub(crate) fn of_section(header: &Section) -> Self {
        let kind = if header.is_code() { STT_FUNC } else { STT_OBJECT };
        Self { address: header.address, size: 0, kind, origin: Origin::Section, name: header.name_offset }
    }

    pub(crate) fn of_branch(address: u64, number: u32) -> Self {
        Self { address, size: 0, kind: STT_NOTYPE, origin: Origin::Branch, name: number }
    }

    pub fn is_function(&self) -> bool {
        matches!(self.kind, STT_FUNC | STT_AMDGPU_HSA_KERNEL)
    }

    pub fn is_data(&self) -> bool {
        matches!(self.kind, STT_OBJECT | STT_COMMON)
    }
}

/// The names of all labels of one code object.
#[derive(Clone, Copy, Debug, Default)]
pub struct LabelNames<'a> {
    pub(crate) symbols: Strings<'a>,
    pub(crate) dynamic_symbols: Strings<'a>,
    pub(crate) sections: Strings<'a>,
}

impl<'a> LabelNames<'a> {
    #[inline]
    pub fn of(&self, label: &Label) -> Cow<'a, [u8]> {
        match label.origin {
            Origin::Branch => format!("L{}", label.name).into_bytes().into(),
            _ => self.stored(label).unwrap_or_default().into(),
        }
    }

    #[inline]
    fn stored(&self, label: &Label) -> Option<&'a [u8]> {
        let strings = match label.origin {
            Origin::Symbol => self.symbols,
            Origin::DynamicSymbol => self.dynamic_symbols,
            Origin::Section if label.name != 0 => self.sections,
            Origin::Section | Origin::Branch => return None,
        };
        strings.get(label.name.into())
    }

    /// The kernel's name, if the label is that of its descriptor.
    #[inline]
    pub fn described_kernel(&self, label: &Label) -> Option<&'a [u8]> {
        (label.kind == STT_OBJECT).then(|| self.stored(label)?.strip_suffix(hsaco_abi::descriptor::SUFFIX))?
    }

    /// By address, and then by name.
    pub(crate) fn sort(&self, labels: &mut [Label], at_once: bool) {
        if at_once {
            labels.par_sort_unstable_by_key(|label| label.address);
        } else {
            labels.sort_unstable_by_key(|label| label.address);
        }
        for group in labels.chunk_by_mut(|a, b| a.address == b.address).filter(|group| group.len() > 1) {
            group.sort_by_cached_key(|label| (self.of(label), label.kind, label.size));
        }
    }
}
