//! A MessagePack document in memory, and its encoding.

use std::borrow::Cow;
use std::collections::BTreeMap;

use hsaco_elf::Result;

use super::reader::{Collection, MAX_DEPTH};
use super::writer::write_token;
use super::{Document, Reader, Token};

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

/// A collection that has entries yet to be read.
struct Unfinished<'a> {
    value: Value,
    collection: Collection,
    /// The key of the entry that is being read, and where it is.
    key: Option<(Key, Reader<'a>)>,
}

impl<'a> Unfinished<'a> {
    fn begin_entry(&mut self, reader: &mut Reader<'a>) -> Result<()> {
        if self.collection.is_map {
            let start = *reader;
            let key = Value::start(reader.token()?).into_key().ok_or_else(|| start.fault("a key is not a scalar"))?;
            self.key = Some((key, start));
        }
        Ok(())
    }

    fn end_entry(&mut self, value: Value) -> Result<()> {
        self.collection.remaining -= 1;
        if let Value::Array(items) = &mut self.value {
            items.push(value);
        } else if let (Value::Map(entries), Some((key, start))) = (&mut self.value, self.key.take())
            && entries.insert(key, value).is_some()
        {
            return Err(start.fault("a key appears twice"));
        }
        Ok(())
    }
}

impl Value {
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
        let mut reader = Reader::new(bytes);
        let mut open = Vec::<Unfinished>::new();
        loop {
            if let Some(parent) = open.last_mut() {
                parent.begin_entry(&mut reader)?;
            }
            if open.len() > MAX_DEPTH {
                return Err(reader.fault(&format!("values nest more than {MAX_DEPTH} deep")));
            }
            let token = reader.token()?;
            let mut value = Self::start(token);
            if let Some(collection) = Collection::opened_by(token) {
                open.push(Unfinished { value, collection, key: None });
                continue;
            }
            // A value can be the last of several collections.
            loop {
                let Some(parent) = open.last_mut() else { return Ok(value) };
                parent.end_entry(value)?;
                let Some(finished) = open.pop_if(|parent| parent.collection.remaining == 0) else { break };
                value = finished.value;
            }
        }
    }

    /// A scalar, or a collection that is still empty.
    pub(super) fn start(token: Token) -> Self {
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

    fn token(&self) -> Token<'_> {
        match self {
            Self::Int(number) => Token::Int(*number),
            Self::UInt(number) => Token::UInt(*number),
            Self::Nil => Token::Nil,
            Self::Bool(value) => Token::Bool(*value),
            Self::Float(number) => Token::Float(*number),
            Self::String(text) => Token::String(text),
            Self::Binary(bytes) => Token::Binary(bytes),
            Self::Array(items) => Token::Array(items.len() as u32),
            Self::Map(entries) => Token::Map(entries.len() as u32),
        }
    }

    /// This recurses, as dropping does, in frames so small that [`MAX_DEPTH`] of them fit a small stack.
    fn write(&self, out: &mut Vec<u8>) {
        write_token(self.token(), out);
        match self {
            Self::Array(items) => {
                for item in items {
                    item.write(out);
                }
            }
            Self::Map(entries) => {
                for (key, value) in entries {
                    write_token(key.token(), out);
                    value.write(out);
                }
            }
            _ => {}
        }
    }
}
