//! MessagePack as a stream of tokens.

use hsaco_elf::{Error, Result, error};

use super::repeats::{LIST_DEPTH, OpenList, Repeats};

/// How deep maps and arrays may nest. Real metadata reaches 6.
pub(super) const MAX_DEPTH: usize = 200;

/// A scalar, or the start of a collection. Scalars are ordered as LLVM orders the keys of a map.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Token<'a> {
    /// A number in one of the signed encodings.
    Int(i64),
    UInt(u64),
    Nil,
    Bool(bool),
    Float(f64),
    /// Meant to be UTF-8, but not checked.
    String(&'a [u8]),
    Binary(&'a [u8]),
    /// This many values follow.
    Array(u32),
    /// This many pairs of a key and a value follow.
    Map(u32),
}

/// A place in a MessagePack document. Copy it to come back to that place.
#[derive(Clone, Copy, Debug)]
pub struct Reader<'a> {
    rest: &'a [u8],
    size: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, size: bytes.len() }
    }

    /// How many bytes have been read.
    pub fn offset(&self) -> usize {
        self.size - self.rest.len()
    }

    pub(super) fn bytes_until(&self, later: &Reader) -> &'a [u8] {
        &self.rest[..self.rest.len() - later.rest.len()]
    }

    /// Steps over these bytes, if they come next.
    pub(super) fn skip_bytes(&mut self, bytes: &[u8]) -> bool {
        self.rest.strip_prefix(bytes).map(|rest| self.rest = rest).is_some()
    }

    /// The next token, if it is a string of under 32 bytes, as nearly every key is.
    #[inline(always)]
    fn short_string(&mut self) -> Option<&'a [u8]> {
        let [marker @ 0xa0..=0xbf, ref rest @ ..] = *self.rest else { return None };
        let (text, rest) = rest.split_at_checked(usize::from(marker & 0x1f))?;
        self.rest = rest;
        Some(text)
    }

    #[inline(always)]
    pub fn token(&mut self) -> Result<Token<'a>> {
        // Nearly all of a real document is in the forms with a one-byte header.
        if let Some(text) = self.short_string() {
            return Ok(Token::String(text));
        }
        match *self.rest {
            [small @ 0x00..=0x7f, ref rest @ ..] => {
                self.rest = rest;
                Ok(Token::UInt(small.into()))
            }
            [marker @ 0x80..=0x8f, ref rest @ ..] => {
                self.rest = rest;
                Ok(Token::Map((marker & 0xf).into()))
            }
            _ => {
                let start = *self;
                self.longer_token().ok_or_else(|| start.unreadable())
            }
        }
    }

    fn longer_token(&mut self) -> Option<Token<'a>> {
        let [marker] = self.take()?;
        Some(match marker {
            0x90..=0x9f => Token::Array((marker & 0xf).into()),
            0xc0 => Token::Nil,
            0xc2 | 0xc3 => Token::Bool(marker == 0xc3),
            0xc4..=0xc6 => Token::Binary(self.counted_bytes(marker - 0xc4)?),
            0xca => Token::Float(f32::from_be_bytes(self.take()?).into()),
            0xcb => Token::Float(f64::from_be_bytes(self.take()?)),
            0xcc..=0xcf => Token::UInt(self.number(marker - 0xcc)?),
            0xd0..=0xd3 => {
                let unused_bits = 64 - (8 << (marker - 0xd0));
                Token::Int((self.number(marker - 0xd0)? << unused_bits) as i64 >> unused_bits)
            }
            0xd9..=0xdb => Token::String(self.counted_bytes(marker - 0xd9)?),
            0xdc | 0xdd => Token::Array(self.number(marker - 0xdb)? as u32),
            0xde | 0xdf => Token::Map(self.number(marker - 0xdd)? as u32),
            0xe0..=0xff => Token::Int((marker as i8).into()),
            _ => return None,
        })
    }

    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(*bytes)
    }

    /// A big-endian number of `1 << size_log2` bytes.
    fn number(&mut self, size_log2: u8) -> Option<u64> {
        let bytes = self.rest.split_off(..1 << size_log2)?;
        Some(bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn counted_bytes(&mut self, count_size_log2: u8) -> Option<&'a [u8]> {
        let count = self.number(count_size_log2)?;
        self.rest.split_off(..count as usize)
    }

    #[cold]
    fn unreadable(&self) -> Error {
        match self.rest.first() {
            Some(marker @ (0xc1 | 0xc7..=0xc9 | 0xd4..=0xd8)) => self.fault(&format!("unsupported type {marker:#x}")),
            _ => self.fault("a value is cut short"),
        }
    }

    #[cold]
    pub(super) fn fault(&self, cause: &str) -> Error {
        error!("at byte {} of the metadata: {cause}", self.offset())
    }

    /// Steps over the next value, with all that it holds.
    #[inline]
    pub fn skip(&mut self) -> Result<()> {
        let mut left = 1_u64;
        while left > 0 {
            left = (left - 1).saturating_add(match self.token()? {
                Token::Array(count) => count.into(),
                Token::Map(count) => 2 * u64::from(count),
                _ => 0,
            });
        }
        Ok(())
    }

    /// Enters a map, and gives its number of entries.
    pub fn map(&mut self) -> Result<u32> {
        self.expect("expected a map", |token| if let Token::Map(count) = token { Some(count) } else { None })
    }

    /// Enters an array, and gives its length.
    pub fn array(&mut self) -> Result<u32> {
        self.expect("expected an array", |token| if let Token::Array(count) = token { Some(count) } else { None })
    }

    #[inline]
    pub fn string(&mut self) -> Result<&'a [u8]> {
        self.expect("expected a string", |token| if let Token::String(text) = token { Some(text) } else { None })
    }

    #[inline]
    pub fn unsigned(&mut self) -> Result<u64> {
        self.expect("expected a number that is not negative", |token| match token {
            Token::UInt(number) => Some(number),
            Token::Int(number) => number.try_into().ok(),
            _ => None,
        })
    }

    pub fn boolean(&mut self) -> Result<bool> {
        self.expect("expected true or false", |token| if let Token::Bool(value) = token { Some(value) } else { None })
    }

    #[inline]
    fn expect<T>(&mut self, cause: &str, pick: impl FnOnce(Token<'a>) -> Option<T>) -> Result<T> {
        let start = *self;
        pick(self.token()?).ok_or_else(|| start.fault(cause))
    }

    /// Reads a whole value, and tells whether every map in it has scalar keys in ascending order, as LLVM writes them.
    pub(super) fn has_ordered_keys(mut self) -> Result<bool> {
        let Some(mut current) = Collection::opened_by(self.token()?) else { return Ok(true) };
        let (mut previous_key, mut outer) = (None, Vec::new());
        let (mut ordered_lists, mut list) = (Repeats::<()>::new(), None);
        loop {
            if current.remaining == 0 {
                let Some(parent) = outer.pop() else { return Ok(true) };
                (current, previous_key) = parent;
                if let Some(list) = list.take_if(|_| outer.len() + 1 == LIST_DEPTH) {
                    ordered_lists.keep(list, &self);
                }
                continue;
            }
            current.remaining -= 1;
            if current.is_map {
                let key = self.token()?;
                if !may_follow(previous_key, key) {
                    return Ok(false);
                }
                previous_key = Some(key);
            }
            if outer.len() == MAX_DEPTH {
                return Ok(false);
            }
            if let Some(inner) = Collection::opened_by(self.token()?) {
                if !inner.is_map && outer.len() + 1 == LIST_DEPTH {
                    if ordered_lists.take(inner.remaining, &mut self).is_some() {
                        continue;
                    }
                    list = Some(OpenList { length: inner.remaining, start: self });
                }
                outer.push((current, previous_key));
                (current, previous_key) = (inner, None);
            }
        }
    }
}

#[inline(always)]
fn may_follow(previous: Option<Token>, key: Token) -> bool {
    match (previous, key) {
        (_, Token::Binary(_) | Token::Array(_) | Token::Map(_)) => false,
        // Keys differ within their first few bytes: a loop beats a call to `memcmp`.
        (Some(Token::String(previous)), Token::String(key)) => previous.iter().lt(key),
        _ => previous < Some(key),
    }
}

/// A map or an array that is being read. Walks keep a stack of these, and do not recurse.
#[derive(Clone, Copy)]
pub(super) struct Collection {
    pub is_map: bool,
    /// How many items or entries are yet to come.
    pub remaining: u32,
}

impl Collection {
    /// `None` for a scalar, and for a collection that is empty.
    #[inline(always)]
    pub fn opened_by(token: Token) -> Option<Self> {
        match token {
            Token::Array(remaining @ 1..) => Some(Self { is_map: false, remaining }),
            Token::Map(remaining @ 1..) => Some(Self { is_map: true, remaining }),
            _ => None,
        }
    }
}
