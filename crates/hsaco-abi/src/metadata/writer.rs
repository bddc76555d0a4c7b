//! Writes MessagePack as LLVM does, without knowing beforehand how large a collection is.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use super::{Key, Token, Value};

pub(super) enum Scalar<'t> {
    Text(Cow<'t, [u8]>),
    Other(Token<'static>),
}

impl Scalar<'_> {
    pub fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Text(text) => write_token(Token::String(text), out),
            Self::Other(token) => write_token(*token, out),
        }
    }

    fn into_key(self) -> Key {
        match self {
            Self::Text(text) => Key::String(text.into()),
            Self::Other(token) => Value::start(token).into_key().unwrap_or(Key::Nil),
        }
    }
}

/// The place of a collection's first token, which is written once its entries have been.
pub(super) struct Opening(usize);

impl Opening {
    pub fn new(out: &mut Vec<u8>) -> Self {
        out.push(0);
        Self(out.len() - 1)
    }

    pub fn close(self, token: Token, out: &mut Vec<u8>) {
        let end = out.len();
        write_token(token, out);
        if let [byte] = out[end..] {
            out[self.0] = byte;
            out.truncate(end);
        } else {
            let bytes = out.split_off(end);
            out.splice(self.0..=self.0, bytes);
        }
    }
}

/// A map whose entries are being written. Each is listed with its place in the output.
pub(super) struct OpenMap<'t> {
    opening: Opening,
    /// All entries, as long as their keys are text and in order, as a compiler's are.
    ordered: Vec<(Scalar<'t>, Range<usize>)>,
    /// All entries after that.
    unordered: BTreeMap<Key, Range<usize>>,
}

impl<'t> OpenMap<'t> {
    pub fn new(out: &mut Vec<u8>) -> Self {
        Self { opening: Opening::new(out), ordered: Vec::with_capacity(8), unordered: BTreeMap::new() }
    }

    /// False if the map already has the key.
    pub fn add(&mut self, key: Scalar<'t>, entry: Range<usize>) -> bool {
        let is_next = match (self.ordered.last(), &key) {
            (Some((Scalar::Text(last), _)), Scalar::Text(text)) => last.iter().lt(text.iter()),
            (None, Scalar::Text(_)) => self.unordered.is_empty(),
            _ => false,
        };
        if is_next {
            self.ordered.push((key, entry));
            return true;
        }
        self.unordered.extend(self.ordered.drain(..).map(|(key, entry)| (key.into_key(), entry)));
        self.unordered.insert(key.into_key(), entry).is_none()
    }

    pub fn close(self, out: &mut Vec<u8>) {
        let count = self.ordered.len() + self.unordered.len();
        if !self.unordered.is_empty() {
            let start = self.opening.0 + 1;
            let entries = out.split_off(start);
            for entry in self.unordered.values() {
                out.extend_from_slice(&entries[entry.start - start..entry.end - start]);
            }
        }
        self.opening.close(Token::Map(count as u32), out);
    }
}

/// Writes a marker, and a number in as few bytes as hold `bits`.
///
/// The markers of each family count up from that of the one-byte size: 1, 2, 4 and 8 bytes.
fn write_sized(first_marker: u8, bits: u32, number: u64, out: &mut Vec<u8>) {
    let size = bits.div_ceil(8).next_power_of_two() as usize;
    out.push(first_marker + size.ilog2() as u8);
    out.extend(&number.to_be_bytes()[8 - size..]);
}

fn write_unsigned(first_marker: u8, least_bits: u32, number: u64, out: &mut Vec<u8>) {
    write_sized(first_marker, least_bits.max(u64::BITS - number.leading_zeros()), number, out);
}

/// Writes a token in its shortest form.
pub(super) fn write_token(token: Token, out: &mut Vec<u8>) {
    match token {
        Token::Int(number @ 0..) => write_token(Token::UInt(number as u64), out),
        Token::Int(small @ -32..) => out.push(small as u8),
        Token::Int(number) => write_sized(0xd0, u64::BITS + 1 - number.leading_ones(), number as u64, out),
        Token::UInt(small @ ..128) => out.push(small as u8),
        Token::UInt(number) => write_unsigned(0xcc, 8, number, out),
        Token::Nil => out.push(0xc0),
        Token::Bool(value) => out.push(0xc2 + u8::from(value)),
        // LLVM narrows whatever is in the range of an `f32`, exact or not.
        Token::Float(number) if (f32::MIN_POSITIVE.into()..=f32::MAX.into()).contains(&number.abs()) => {
            write_sized(0xc8, 32, (number as f32).to_bits().into(), out);
        }
        Token::Float(number) => write_sized(0xc8, 64, number.to_bits(), out),
        Token::String(text) if text.len() < 32 => out.push(0xa0 | text.len() as u8),
        Token::String(text) => write_unsigned(0xd9, 8, text.len() as u64, out),
        Token::Binary(bytes) => write_unsigned(0xc4, 8, bytes.len() as u64, out),
        Token::Array(count @ ..16) => out.push(0x90 | count as u8),
        Token::Array(count) => write_unsigned(0xdb, 16, count.into(), out),
        Token::Map(count @ ..16) => out.push(0x80 | count as u8),
        Token::Map(count) => write_unsigned(0xdd, 16, count.into(), out),
    }
    if let Token::String(bytes) | Token::Binary(bytes) = token {
        out.extend(bytes);
    }
}
