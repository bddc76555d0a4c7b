//! Searches that look at sixteen bytes at once.
//!
//! Words and lines are too short for a call to `memchr` to pay, and a loop over single bytes mispredicts its end.

use std::ops::Range;

use wide::{CmpEq, CmpGt, i8x16 as Bytes};

const LANES: usize = 16;

#[inline(always)]
fn is(bytes: Bytes, wanted: u8) -> Bytes {
    bytes.cmp_eq(Bytes::splat(wanted as i8))
}

#[inline(always)]
fn is_within(bytes: Bytes, first: u8, last: u8) -> Bytes {
    bytes.cmp_gt(Bytes::splat(first as i8 - 1)) & Bytes::splat(last as i8 + 1).cmp_gt(bytes)
}

/// The offset of the first byte from `at` on that passes a test, which a newline must. The text ends as if with one.
#[inline(always)]
fn find(text: &[u8], mut at: usize, test: impl Fn(Bytes) -> i32) -> usize {
    loop {
        match test(chunk_at(text, at)) as u16 {
            0 => at += LANES,
            passed => return at + passed.trailing_zeros() as usize,
        }
    }
}

#[inline(always)]
fn chunk_at(text: &[u8], at: usize) -> Bytes {
    let whole = text.get(at..at.wrapping_add(LANES)).and_then(<[u8]>::first_chunk);
    bytemuck::cast::<[u8; LANES], Bytes>(whole.copied().unwrap_or_else(|| padded(&text[at..])))
}

#[cold]
fn padded(end: &[u8]) -> [u8; LANES] {
    let mut chunk = [b'\n'; LANES];
    chunk[..end.len()].copy_from_slice(end);
    chunk
}

#[inline]
pub fn starts_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'@'..=b'Z' | b'_' | b'.' | b'$')
}

#[inline]
pub fn is_word(byte: u8) -> bool {
    starts_word(byte) || matches!(byte, b'0'..=b'9' | b'?')
}

#[inline]
pub fn word_end(text: &[u8], at: usize) -> usize {
    find(text, at, |bytes| {
        let ranges = is_within(bytes, b'a', b'z') | is_within(bytes, b'?', b'Z') | is_within(bytes, b'0', b'9');
        !(ranges | is(bytes, b'_') | is(bytes, b'.') | is(bytes, b'$')).move_mask()
    })
}

#[inline]
pub fn blanks_end(text: &[u8], at: usize) -> usize {
    find(text, at, |bytes| !(is(bytes, b' ') | is(bytes, b'\t')).move_mask())
}

#[inline]
pub fn line_end(text: &[u8], at: usize) -> usize {
    find(text, at, |bytes| (is(bytes, b'\n') | is(bytes, b'\r')).move_mask())
}

/// The next byte that may end a statement, or start something inside which it cannot end.
#[inline]
pub fn next_stop(text: &[u8], at: usize) -> usize {
    find(text, at, |bytes| {
        let ends = is(bytes, b'\n') | is(bytes, b'\r') | is(bytes, b';');
        (ends | is(bytes, b'/') | is(bytes, b'"') | is(bytes, b'\'')).move_mask()
    })
}

/// The next byte inside a string that does not stand for itself.
#[inline]
pub fn next_string_stop(text: &[u8], at: usize) -> usize {
    find(text, at, |bytes| (is(bytes, b'\n') | is(bytes, b'\r') | is(bytes, b'"') | is(bytes, b'\\')).move_mask())
}

/// How many newlines a part of a text has, and the offset after the last.
#[inline]
pub fn newlines(text: &[u8], part: Range<usize>) -> (u32, Option<usize>) {
    if part.len() > 16 * LANES {
        let last = memchr::memrchr(b'\n', &text[part.clone()]).map(|newline| part.start + newline + 1);
        return (memchr::memchr_iter(b'\n', &text[part]).count() as u32, last);
    }
    let (mut count, mut last, mut at) = (0, None, part.start);
    while at < part.end {
        let mut found = is(chunk_at(text, at), b'\n').move_mask() as u32 & ((1 << LANES.min(part.end - at)) - 1);
        while found != 0 {
            (count, last) = (count + 1, Some(at + found.trailing_zeros() as usize + 1));
            found &= found - 1;
        }
        at += LANES;
    }
    (count, last)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn newlines_are_counted_in_any_part() {
        let text: Vec<_> = (0..400).map(|at| if at % 37 % 11 == 0 { b'\n' } else { b' ' }).collect();
        for part in (0..=400).step_by(5).flat_map(|start| (start..=400).map(move |end| start..end)) {
            let ends: Vec<_> = part.clone().filter(|&at| text[at] == b'\n').map(|at| at + 1).collect();
            assert_eq!(newlines(&text, part), (ends.len() as u32, ends.last().copied()));
        }
    }

    #[test]
    fn a_word_ends_where_its_bytes_do() {
        for (byte, length) in (0..=u8::MAX).flat_map(|byte| (0..40).map(move |length| (byte, length))) {
            let text = [vec![b'a'; length], vec![byte]].concat();
            assert_eq!(word_end(&text, 0), length + usize::from(is_word(byte)), "{byte:#x} after {length}");
        }
    }
}
