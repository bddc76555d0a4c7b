//! How many registers an image instruction's data and address take.

use hsaco_table::{AddressParts, ImageAddress, Rules, Set};

use crate::{File, Instruction, Register};

/// For each value of `dim`: the coordinates of a texel, and the gradients at it.
const DIMENSIONS: [(u8, u8); 8] = [(1, 2), (2, 4), (3, 6), (3, 4), (2, 2), (3, 4), (3, 4), (4, 4)];

/// The most registers that an address is spread over.
pub const MOST_PARTS: usize = 13;

/// The size of each register or tuple in an address, followed by zeros.
pub type Parts = [u8; MOST_PARTS];

fn parts(sizes: &[u8]) -> Parts {
    std::array::from_fn(|index| sizes.get(index).copied().unwrap_or(0))
}

impl Instruction {
    /// The data registers from number `first` on. Where the bits ask for a tuple that cannot be, LLVM shows the shortest.
    pub(crate) fn image_data_count(&self, first: u32) -> u8 {
        let (count, rules) = (self.image_data_asked(), self.shape().rules);
        let shortest = 1 + u8::from(rules.intersects(Rules::COMPARES | Rules::GATHER));
        let longest = if rules.contains(Rules::ATOMIC) { 2 * shortest + 1 } else { 5 };
        let is_possible = (shortest..=longest).contains(&count) && first + u32::from(count) <= 256;
        if is_possible || self.is_parsed() { count } else { shortest }
    }

    fn image_data_asked(&self) -> u8 {
        let channels = if self.shape().rules.contains(Rules::GATHER) {
            4
        } else {
            self.modifier("dmask").count_ones().max(1) as u8
        };
        // The first processors with 16-bit data give each channel a register all the same.
        let is_packed = self.modifier("d16") != 0 && self.set != Set::Gfx801;
        (if is_packed { channels.div_ceil(2) } else { channels }) + self.modifier("tfe") as u8
    }

    /// The registers in an address. Before gfx10, where the bits do not tell, the fewest it may have.
    pub(crate) fn address_count(&self, address: &ImageAddress) -> u8 {
        let a16 = self.modifier("a16") != 0;
        match address.parts {
            AddressParts::AnyOf(_) if self.is_parsed() => self.literal.value as u8,
            AddressParts::AnyOf(sizes) => sizes.trailing_zeros() as u8 + 1,
            AddressParts::Ray(node, extent, last) => {
                node + extent
                    + 3
                    + if last > 0 {
                        3 + last
                    } else if a16 {
                        3
                    } else {
                        6
                    }
            }
            AddressParts::Texel { extra, gradient_bits, coordinates, level } => {
                let (dimension_coordinates, gradients) = DIMENSIONS[self.modifier("dim") as usize];
                let place = u8::from(coordinates) * dimension_coordinates + u8::from(level);
                let gradients = match gradient_bits {
                    0 => 0,
                    16 => (gradients / 2).next_multiple_of(2),
                    _ => gradients,
                };
                extra + gradients + if a16 { place.div_ceil(2) } else { place }
            }
        }
    }

    /// How the address is spread over the fields of the encoding; none if it does not suit them.
    pub(crate) fn address_parts(&self, address: &ImageAddress) -> Option<Parts> {
        let (count, fields) = (self.address_count(address), address.field_count);
        if fields == 1 {
            // An older way to write five to seven registers is as eight, and the parser keeps that.
            let written = if self.is_parsed() { self.literal.value as u8 } else { 0 };
            return Some(parts(&[count.max(written)]));
        }
        if let (AddressParts::Ray(node, extent, last), true) = (address.parts, self.set >= Set::Gfx1100) {
            return Some(parts(
                &[node, extent, 3, 3, count - (node + extent + 6)]
                    .map(|size| if last > 0 { size.max(1) } else { size }),
            ));
        }
        let mut sizes = parts(&[1; MOST_PARTS][..count.min(fields).into()]);
        // From gfx11 on, the last field holds a tuple of all that is left.
        sizes[usize::from(fields) - 1] = count.saturating_sub(fields - 1);
        let fits = match self.set {
            set if set >= Set::Gfx1200 => true,
            set if set >= Set::Gfx1100 => count > 1,
            _ => count <= fields && count + 4 > fields,
        };
        fits.then_some(sizes)
    }

    pub(crate) fn address_registers(&self, address: &ImageAddress) -> impl Iterator<Item = Register> + Clone {
        let sizes = self.address_parts(address).unwrap_or_default();
        let (words, fields) = (self.words, address.fields);
        let register = move |(at, count)| Register {
            file: File::Vgpr,
            first: words.get(hsaco_table::Field { at, width: 8 }) as u16,
            count,
        };
        fields.into_iter().zip(sizes).take_while(|entry| entry.1 > 0).map(register)
    }
}
