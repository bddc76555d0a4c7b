//! Registers in text: `v3`, `s[4:7]`, `v[N+1]`, `[s0,s1]`, `vcc_lo`, `v2.h`.

use hsaco_table::{Habits, VCC};

use super::{Cursor, Parse};
use crate::register::{Named, Span, first_ttmp, scalar_alignment, sgpr_count};
use crate::{File, Isa, Register};

const MISALIGNED: &str =
    "a pair of scalar registers must start at an even one, and a longer tuple at a multiple of four";

/// A register as written.
#[derive(Clone, Copy)]
pub struct Written {
    pub register: Register,
    /// `Some(true)` for `.h`, `Some(false)` for `.l`.
    pub high: Option<bool>,
    /// Whether it stands for as many registers as the operand has, as `null` does.
    pub stretches: bool,
}

/// The file that a word starts with, and the rest of the word.
#[inline]
fn split_file(word: &[u8]) -> Option<(File, &[u8])> {
    match word {
        [b'v', rest @ ..] => Some((File::Vgpr, rest)),
        [b's', rest @ ..] => Some((File::Sgpr, rest)),
        [b'a', b'c', b'c', rest @ ..] | [b'a', rest @ ..] => Some((File::Agpr, rest)),
        [b't', b't', b'm', b'p', rest @ ..] => Some((File::Ttmp, rest)),
        _ => None,
    }
}

/// The number and the half in `12` or `12.h`.
#[inline]
fn split_number(text: &[u8]) -> Option<(u32, Option<bool>)> {
    let (digits, high) = match text {
        [digits @ .., b'.', half @ (b'l' | b'h')] => (digits, Some(*half == b'h')),
        digits => (digits, None),
    };
    if digits.is_empty() {
        return None;
    }
    let mut number = 0u32;
    for &digit in digits {
        if !digit.is_ascii_digit() {
            return None;
        }
        number = number.saturating_mul(10).saturating_add((digit - b'0').into());
    }
    Some((number, high))
}

/// A number of up to three digits that is not octal, and what follows it.
#[inline(always)]
fn short_number(text: &[u8]) -> Option<(u32, &[u8])> {
    let digit = |byte: u8| u32::from(byte - b'0');
    match *text {
        [a @ b'1'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9', ref rest @ ..] => {
            Some((100 * digit(a) + 10 * digit(b) + digit(c), rest))
        }
        [a @ b'1'..=b'9', b @ b'0'..=b'9', ref rest @ ..] => Some((10 * digit(a) + digit(b), rest)),
        [a @ b'0'..=b'9', ref rest @ ..] => Some((digit(a), rest)),
        _ => None,
    }
}

/// `12` or `[4:7]`, as the first number and the count, and what follows.
#[inline(always)]
fn plain_numbers(text: &[u8]) -> Option<(u32, u32, &[u8])> {
    let Some(inside) = text.strip_prefix(b"[") else { return short_number(text).map(|(first, rest)| (first, 1, rest)) };
    let (first, rest) = short_number(inside)?;
    let (last, rest) = short_number(rest.strip_prefix(b":")?)?;
    Some((first, last.checked_sub(first)? + 1, rest.strip_prefix(b"]")?))
}

/// Most words are no register, and their start shows it. A name may lack its `src_`.
#[inline]
fn may_be_named(named: &Named, word: &[u8]) -> bool {
    let name = named.name.as_bytes();
    [0, "src_".len()].iter().any(|&at| name.get(at..).and_then(<[u8]>::first_chunk::<2>) == word.first_chunk())
}

/// Every register with this name, in any set, with its code and its size.
fn with_name(word: &[u8]) -> impl Iterator<Item = (&'static Named, u16, u8)> {
    Named::all().filter(move |named| may_be_named(named, word)).filter_map(move |named| {
        let name = named.name.as_bytes();
        match (word.strip_prefix(name), named.span) {
            (Some([]), Span::Pair) => Some((named, named.code, 2)),
            (Some(b"_lo"), Span::Pair) | (Some([]), _) => Some((named, named.code, 1)),
            (Some(b"_hi"), Span::Pair) => Some((named, named.code + 1, 1)),
            _ => (name.strip_prefix(b"src_") == Some(word) && !word.starts_with(b"flat"))
                .then_some((named, named.code, 1)),
        }
    })
}

impl Cursor<'_> {
    #[inline]
    fn may_be_at_register(&self) -> bool {
        matches!(self.peek(), b'a'..=b'z' | b'[')
    }

    pub(super) fn is_at_register(&self) -> bool {
        if !self.may_be_at_register() {
            return false;
        }
        let word = self.word();
        match split_file(word) {
            Some((_, [])) => self.rest()[word.len()..].trim_ascii_start().starts_with(b"["),
            Some((_, rest)) if split_number(rest).is_some() => true,
            _ => self.peek() == b'[' || with_name(word).next().is_some(),
        }
    }

    /// Takes a register like `v3` or `s[4:7]` that ends an operand, which is how most operands are written.
    #[inline(always)]
    pub(super) fn take_plain_register(&mut self, isa: &Isa) -> Option<Register> {
        let text = self.rest();
        let file = match text.first()? {
            b'v' => File::Vgpr,
            b's' => File::Sgpr,
            _ => return None,
        };
        let (first, count, rest) = plain_numbers(&text[1..])?;
        // A half may follow a range after blanks.
        if !matches!(rest, [] | [b',', ..] | [b' ', b'a'..=b'z' | b':', ..]) {
            return None;
        }
        let register = numbered(isa, file, first, count).ok()?;
        self.seek(self.position() + text.len() - rest.len());
        Some(register)
    }

    /// Takes a register, if one comes next.
    #[inline]
    pub(super) fn take_register(&mut self, isa: &Isa) -> Parse<Option<Written>> {
        if self.may_be_at_register() { self.take_any_register(isa) } else { Ok(None) }
    }

    fn take_any_register(&mut self, isa: &Isa) -> Parse<Option<Written>> {
        let (at, word) = (self.position(), self.word());
        let (file, first, count, high) = match split_file(word) {
            Some((file, [])) if self.is_at_register() => {
                self.seek(at + word.len());
                let (first, count) = self.range()?;
                (file, first, count, self.take_name(|word| matches!(word, b".l" | b".h").then(|| word == b".h")))
            }
            Some((file, [b'0'..=b'9', ..])) => {
                let Some((first, high)) = split_file(word).and_then(|(_, rest)| split_number(rest)) else {
                    return Ok(None);
                };
                self.seek(at + word.len());
                (file, first, 1, high)
            }
            _ if self.peek() == b'[' => return self.list(isa).map(Some),
            _ => return self.take_named(isa),
        };
        let register = numbered(isa, file, first, count).map_err(|cause| self.fault_at(at, cause))?;
        Ok(Some(Written { register, high, stretches: false }))
    }

    /// `[3]` or `[4:7]`, as the first number and the count.
    #[inline]
    fn range(&mut self) -> Parse<(u32, u32)> {
        const CAUSE: &str = "there is no register with this number";
        self.expect(b'[')?;
        let (at, first) = (self.position(), self.in_range(0, 1023, CAUSE)?);
        let last = if self.take(b':') { self.in_range(0, 1023, CAUSE)? } else { first };
        self.expect(b']')?;
        if last < first {
            Err(self.fault_at(at, "the first register of a range must not be after the last"))
        } else {
            Ok((first, last - first + 1))
        }
    }

    fn take_named(&mut self, isa: &Isa) -> Parse<Option<Written>> {
        let (at, word) = (self.position(), self.word());
        let mut registers = with_name(word).peekable();
        if registers.peek().is_none() {
            return Ok(None);
        }
        let is_here =
            |named: &Named| named.is_in(isa.set()) && (named.name != "xnack_mask" || isa.processor().has_xnack);
        let (named, first, count) =
            registers.find(|entry| is_here(entry.0)).ok_or(self.fault("this processor has no such register"))?;
        self.seek(at + word.len());
        let register = Register { file: File::Named, first, count };
        Ok(Some(Written { register, high: None, stretches: matches!(named.span, Span::Either | Span::Any) }))
    }

    /// `[s0,s1]` or `[exec_lo,exec_hi]`: single registers that follow one another.
    fn list(&mut self, isa: &Isa) -> Parse<Written> {
        let at = self.position();
        self.expect(b'[')?;
        let mut whole = self.list_element(isa)?;
        let (Register { file, first, .. }, mut count) = (whole.register, 1);
        while self.take(b',') {
            let (at, next) = (self.position(), self.list_element(isa)?.register);
            let is_vcc = file == File::Sgpr && next.file == File::Named && (VCC..VCC + 2).contains(&next.first);
            let is_next = (next.file == file || (is_vcc && isa.reads(Habits::TUPLES_INTO_VCC)))
                && u32::from(next.first) == u32::from(first) + count;
            let pairs = file != File::Named
                || Named::at(isa.set(), first, 2).is_some_and(|named| named.span == Span::Pair && count == 1);
            if !is_next || !pairs {
                return Err(self.fault_at(at, "the registers of a list must follow one another"));
            }
            count += 1;
        }
        self.expect(b']')?;
        whole.register = match file {
            File::Named => Register { file, first, count: count as u8 },
            File::Sgpr if u32::from(first) + count > VCC.into() => {
                let tuple = Register::at(isa.set(), first, count as u8).filter(|tuple| tuple.first == first);
                tuple.ok_or(self.fault_at(at, MISALIGNED))?
            }
            _ => numbered(isa, file, first.into(), count).map_err(|cause| self.fault_at(at, cause))?,
        };
        Ok(whole)
    }

    fn list_element(&mut self, isa: &Isa) -> Parse<Written> {
        let fault = self.fault("expected a single register");
        let element = if self.peek() == b'[' { None } else { self.take_register(isa)? };
        element.filter(|written| written.register.count == 1).ok_or(fault)
    }
}

#[inline(always)]
fn numbered(isa: &Isa, file: File, first: u32, count: u32) -> Result<Register, &'static str> {
    let end = match file {
        File::Sgpr => sgpr_count(isa.set()),
        File::Ttmp => 124 - first_ttmp(isa.set()),
        File::Vgpr if isa.set().has_high_vgprs() => 255 + count.min(32) as u16,
        _ => 256,
    };
    if !matches!(count, 1..=12 | 16 | 32) {
        return Err("no tuple has this many registers");
    }
    if first.saturating_add(count) > end.into() {
        return Err("this processor has no register with this number");
    }
    let register = Register { file, first: first as u16, count: count as u8 };
    if !register.is_vector() && !register.first.is_multiple_of(scalar_alignment(register.count)) {
        return Err(MISALIGNED);
    }
    Ok(register)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Numbers, Processor};

    #[test]
    fn plain_registers_are_read_as_any_other() {
        let isa = Isa::new(Processor::named("gfx1100").unwrap());
        let numbers = ["0", "1", "2", "7", "010", "12", "105", "106", "255", "256", "1000", "0x4", ""];
        let ranges = numbers.iter().flat_map(|first| numbers.map(|last| format!("[{first}:{last}]")));
        let mut taken = 0;
        for middle in ranges.chain(numbers.map(String::from)) {
            for (file, end) in
                ["v", "s"].iter().flat_map(|file| ["", ", 1", " glc", ".h", " .h", "x"].map(|it| (file, it)))
            {
                let (text, mut expressions) = (format!("{file}{middle}{end}"), Numbers);
                let mut cursor = Cursor::new(text.as_bytes(), &mut expressions);
                let Some(register) = cursor.take_plain_register(&isa) else { continue };
                let after = cursor.position();
                cursor.seek(0);
                let written = cursor.take_register(&isa).unwrap().unwrap();
                assert_eq!((written.register, written.high, cursor.position()), (register, None, after), "{text}");
                taken += 1;
            }
        }
        assert!(taken > 50);
    }
}
