//! Numbers and padding for the lines of a listing. Copies have a fixed size, which compiles to a few stores.

use bytemuck::cast;
use wide::{CmpGt, i8x16, u8x16, u16x8};

/// The hexadecimal digits of four words, where `ten` is `b'a'` or `b'A'`.
#[inline(always)]
fn hex(words: [u32; 4], ten: u8) -> [[u8; 8]; 4] {
    let bytes: u8x16 = cast([words[0].to_le(), words[1].to_le(), words[2].to_le(), words[3].to_le()]);
    let high: u8x16 = cast(cast::<_, u16x8>(bytes) >> 4);
    cast([hex_of_two(u8x16::unpack_low(high, bytes), ten), hex_of_two(u8x16::unpack_high(high, bytes), ten)])
}

/// The low half of each byte is a digit, and the pairs of digits of each word are in the order of memory.
#[inline(always)]
fn hex_of_two(nibbles: u8x16, ten: u8) -> i8x16 {
    let [a, b, c, d, e, f, g, h]: [u16; 8] = cast(nibbles & u8x16::splat(0xf));
    let nibbles: i8x16 = cast([d, c, b, a, h, g, f, e]);
    nibbles + i8x16::splat(b'0' as i8) + (nibbles.cmp_gt(i8x16::splat(9)) & i8x16::splat((ten - b'0' - 10) as i8))
}

#[inline(always)]
pub fn upper(word: u32) -> [u8; 8] {
    hex([word, 0, 0, 0], b'A')[0]
}

#[inline(always)]
pub fn lower(word: u32) -> [u8; 8] {
    hex([word, 0, 0, 0], b'a')[0]
}

#[inline(always)]
pub fn upper_four(words: [u32; 4]) -> [[u8; 8]; 4] {
    hex(words, b'A')
}

/// Appends the first `count` of `bytes`. A copy of a fixed size needs no call.
#[inline]
pub fn push_first<const N: usize>(out: &mut Vec<u8>, bytes: &[u8; N], count: usize) {
    let end = out.len() + count;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

/// The `N` bytes from `start` on, which must be there.
#[inline(always)]
pub fn part_of<const N: usize>(text: &mut [u8], start: usize) -> &mut [u8; N] {
    text[start..].first_chunk_mut().expect("room was made")
}

/// Appends spaces until the line that starts at `line` has `width` bytes, of at most 64.
#[inline]
pub fn pad(out: &mut Vec<u8>, line: usize, width: usize) {
    push_first(out, &[b' '; 64], (line + width).saturating_sub(out.len()));
}

/// Appends `value` in lower-case hexadecimal, with zeros before it up to `width` digits, of 1 to 16.
#[inline]
pub fn push_hex(out: &mut Vec<u8>, value: u64, width: usize) {
    let count = (16 - value.leading_zeros() as usize / 4).max(width);
    let value = value << (64 - 4 * count);
    if count <= 8 {
        return push_first(out, &lower((value >> 32) as u32), count);
    }
    let digits = [lower((value >> 32) as u32), lower(value as u32)];
    push_first::<16>(out, digits.as_flattened().try_into().expect("two words"), count);
}

pub fn push_decimal(out: &mut Vec<u8>, value: usize) {
    if value >= 10 {
        push_decimal(out, value / 10);
    }
    out.push(b'0' + (value % 10) as u8);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_format() {
        for value in (0..64).map(|shift| 0xfedc_ba98_7654_3210u64 >> shift).chain([0]) {
            let (mut out, word) = (upper(value as u32).to_vec(), value as u32);
            let words = [word, !word, word.rotate_left(4), word / 3];
            assert_eq!(upper_four(words), words.map(upper));
            push_hex(&mut out, value, 1);
            push_hex(&mut out, value, 12);
            push_decimal(&mut out, word as usize);
            pad(&mut out, 0, 44);
            assert_eq!(out, format!("{:44}", format!("{word:08X}{value:x}{value:012x}{word}")).as_bytes());
        }
    }
}
