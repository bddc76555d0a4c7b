//! A MessagePack document in memory, and its encoding.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::reader::MAX_DEPTH;
use super::{Document, Reader, Token, scalar};
use crate::object::Result;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Int(i64),
    UInt(u64),
    Nil,
    Bool(bool),
    Float(f64),
    String(Vec<u8>),
    Binary(Vec<u8>),
    Array(Vec<Value>),
    Map(BTreeMap<Key, Value>),
}

/// The key of a map entry. The variants are in the order in which LLVM sorts them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Int(i64),
    UInt(u64),
    Nil,
    Bool(bool),
    /// The bits of an `f64`.
    Float(u64),
    String(Vec<u8>),
}

impl From<&str> for Key {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl Key {
    fn token(&self) -> Token<'_> {
        match self {
            Self::Int(number) => Token::Int(*number),
            Self::UInt(number) => Token::UInt(*number),
            Self::Nil => Token::Nil,
            Self::Bool(value) => Token::Bool(*value),
            Self::Float(bits) => Token::Float(f64::from_bits(*bits)),
            Self::String(text) => Token::String(text),
        }
    }
}

impl Value {
    /// What LLVM makes of a YAML scalar without a tag, quoted or not: a number, a boolean or else a string.
    pub fn from_untagged(text: &[u8]) -> Self {
        scalar::non_string(text).map_or_else(|| Self::String(text.into()), Self::start)
    }

    /// This value as a map's key, if it is a scalar.
    pub fn into_key(self) -> Option<Key> {
        Some(match self {
            Self::Int(number) => Key::Int(number),
            Self::UInt(number) => Key::UInt(number),
            Self::Nil => Key::Nil,
            Self::Bool(value) => Key::Bool(value),
            Self::Float(number) => Key::Float(number.to_bits()),
            Self::String(text) => Key::String(text),
            Self::Binary(_) | Self::Array(_) | Self::Map(_) => return None,
        })
    }

    pub fn from_msgpack(bytes: &[u8]) -> Result<Self> {
        Self::read(&mut Reader::new(bytes), 0)
    }

    /// A scalar, or a collection that is still empty.
    fn start(token: Token) -> Self {
        match token {
            Token::Int(number) => Self::Int(number),
            Token::UInt(number) => Self::UInt(number),
            Token::Nil => Self::Nil,
            Token::Bool(value) => Self::Bool(value),
            Token::Float(number) => Self::Float(number),
            Token::String(text) => Self::String(text.into()),
            Token::Binary(bytes) => Self::Binary(bytes.into()),
            Token::Array(_) => Self::Array(Vec::new()),
            Token::Map(_) => Self::Map(BTreeMap::new()),
        }
    }

    fn read(reader: &mut Reader, depth: usize) -> Result<Self> {
        if depth > MAX_DEPTH {
            return Err(reader.fault(&format!("values nest more than {MAX_DEPTH} deep")));
        }
        match reader.token()? {
            Token::Array(count) => {
                (0..count).map(|_| Self::read(reader, depth + 1)).collect::<Result<_>>().map(Self::Array)
            }
            Token::Map(count) => {
                let mut entries = BTreeMap::new();
                for _ in 0..count {
                    let place = *reader;
                    let key = Self::start(reader.token()?).into_key();
                    let key = key.ok_or_else(|| place.fault("a key is not a scalar"))?;
                    if entries.insert(key, Self::read(reader, depth + 1)?).is_some() {
                        return Err(place.fault("a key appears twice"));
                    }
                }
                Ok(Self::Map(entries))
            }
            scalar => Ok(Self::start(scalar)),
        }
    }

    /// The bytes that LLVM writes for this value.
    pub fn to_msgpack(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.write(&mut out);
        out
    }

    /// The encoded value, to verify, print or store.
    pub fn to_document(&self) -> Document<'static> {
        Document { bytes: Cow::Owned(self.to_msgpack()) }
    }

    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Int(number) => write_token(Token::Int(*number), out),
            Self::UInt(number) => write_token(Token::UInt(*number), out),
            Self::Nil => write_token(Token::Nil, out),
            Self::Bool(value) => write_token(Token::Bool(*value), out),
            Self::Float(number) => write_token(Token::Float(*number), out),
            Self::String(text) => write_token(Token::String(text), out),
            Self::Binary(bytes) => write_token(Token::Binary(bytes), out),
            Self::Array(items) => {
                write_token(Token::Array(items.len() as u32), out);
                items.iter().for_each(|item| item.write(out));
            }
            Self::Map(entries) => {
                write_token(Token::Map(entries.len() as u32), out);
                for (key, value) in entries {
                    write_token(key.token(), out);
                    value.write(out);
                }
            }
        }
    }
}

/// Writes a token in its shortest form.
fn write_token(token: Token, out: &mut Vec<u8>) {
    // The markers of each family count up from that of the one-byte size: 1, 2, 4 and 8 bytes.
    let mut sized = |first_marker: u8, bits: u32, least_bits: u32, number: u64| {
        let size = bits.max(least_bits).div_ceil(8).next_power_of_two() as usize;
        out.push(first_marker + size.ilog2() as u8);
        out.extend(&number.to_be_bytes()[8 - size..]);
    };
    let mut unsigned = |first_marker, least_bits, number: u64| {
        sized(first_marker, u64::BITS - number.leading_zeros(), least_bits, number);
    };
    match token {
        Token::Int(number @ 0..) => write_token(Token::UInt(number as u64), out),
        Token::Int(small @ -32..) => out.push(small as u8),
        Token::Int(number) => sized(0xd0, u64::BITS + 1 - number.leading_ones(), 8, number as u64),
        Token::UInt(small @ ..128) => out.push(small as u8),
        Token::UInt(number) => unsigned(0xcc, 8, number),
        Token::Nil => out.push(0xc0),
        Token::Bool(value) => out.push(0xc2 + u8::from(value)),
        // LLVM narrows whatever is in the range of an `f32`, exact or not.
        Token::Float(number) if (f32::MIN_POSITIVE.into()..=f32::MAX.into()).contains(&number.abs()) => {
            sized(0xc8, 32, 32, (number as f32).to_bits().into());
        }
        Token::Float(number) => sized(0xc8, 64, 64, number.to_bits()),
        Token::String(text) if text.len() < 32 => out.push(0xa0 | text.len() as u8),
        Token::String(text) => unsigned(0xd9, 8, text.len() as u64),
        Token::Binary(bytes) => unsigned(0xc4, 8, bytes.len() as u64),
        Token::Array(count @ ..16) => out.push(0x90 | count as u8),
        Token::Array(count) => unsigned(0xdb, 16, count.into()),
        Token::Map(count @ ..16) => out.push(0x80 | count as u8),
        Token::Map(count) => unsigned(0xdd, 16, count.into()),
    }
    if let Token::String(bytes) | Token::Binary(bytes) = token {
        out.extend(bytes);
    }
}
