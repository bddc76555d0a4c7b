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
    pub(super) fn is_at_register(&self) -> bool {
        let word = self.word();
        match split_file(word) {
            Some((_, [])) => self.rest()[word.len()..].trim_ascii_start().starts_with(b"["),
            Some((_, rest)) if split_number(rest).is_some() => true,
            _ => self.peek() == b'[' || with_name(word).next().is_some(),
        }
    }

    /// Takes a register, if one comes next.
    #[inline]
    pub(super) fn take_register(&mut self, isa: &Isa) -> Parse<Option<Written>> {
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
            _ if !self.peek().is_ascii_lowercase() => return Ok(None),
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

#[inline]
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
