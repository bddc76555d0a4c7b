//! Named addresses. An object can have one for each block, and all are read before threads can share its code. So a
//! label is small, and its name is looked up only when it is asked for.

use std::borrow::Cow;

use hsaco_abi::amdgpu::STT_AMDGPU_HSA_KERNEL;
use hsaco_elf::{Section, Strings, Symbol};
use object::elf::*;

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
    pub(crate) fn sort(&self, labels: &mut Vec<Label>) {
        *labels = by_address(labels);
        for group in labels.chunk_by_mut(|a, b| a.address == b.address).filter(|group| group.len() > 1) {
            group.sort_by_cached_key(|label| (self.of(label), label.kind, label.size));
        }
    }
}

/// A bucket sort. Labels are spread evenly over their code, so it takes a third of the time of a general one.
fn by_address(labels: &[Label]) -> Vec<Label> {
    let addresses = labels.iter().map(|label| label.address);
    let Some((lowest, highest)) = addresses.clone().min().zip(addresses.max()) else { return Vec::new() };
    // There are no more buckets than labels.
    let shift = ((highest - lowest) / labels.len() as u64).max(1).ilog2() + 1;
    let bucket_of = |label: &Label| (label.address - lowest).unbounded_shr(shift) as usize;
    let mut places = vec![0_u32; labels.len() + 1];
    for label in labels {
        places[bucket_of(label) + 1] += 1;
    }
    for bucket in 1..places.len() {
        places[bucket] += places[bucket - 1];
    }
    let mut sorted = labels.to_vec();
    for label in labels {
        let place = &mut places[bucket_of(label)];
        sorted[*place as usize] = *label;
        *place += 1;
    }
    for bucket in sorted.chunk_by_mut(|a, b| bucket_of(a) == bucket_of(b)) {
        bucket.sort_unstable_by_key(|label| label.address);
    }
    sorted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_sorted_however_they_are_spread() {
        let scattered = |mask: u64| (1..500).map(|it: u64| it.wrapping_mul(0x9e37_79b9_7f4a_7c15) & mask).collect();
        let few = [vec![], vec![7], vec![7; 3], vec![u64::MAX, 0], vec![u64::MAX, 2, 1, u64::MAX - 1]];
        for mut addresses in few.into_iter().chain([0xff, 0xfffc, 1 << 63 | 0xfff, u64::MAX].map(scattered)) {
            let labels: Vec<_> = addresses.iter().map(|&address| Label::of_branch(address, 0)).collect();
            addresses.sort_unstable();
            assert_eq!(Vec::from_iter(by_address(&labels).iter().map(|label| label.address)), addresses);
        }
    }
}
