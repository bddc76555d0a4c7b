//! The MessagePack metadata of code objects v3 and later, and of PAL.
//!
//! A note can be megabytes long, so it is read as a stream of [`Token`]s and never built in memory. [`Value`] is for
//! those who make or change a document.

mod kernels;
mod read_yaml;
mod reader;
mod repeats;
pub mod scalar;
mod schema;
mod value;
mod writer;
mod yaml;

use std::borrow::Cow;
use std::io::{self, Write};

use hsaco_elf::Result;
pub use kernels::{Argument, KernelMetadata, Note, Signature, documents, kernels, notes, signatures};
pub use read_yaml::read_yaml;
pub use reader::{Reader, Token};
pub use value::{Key, Value};
pub use yaml::Radix;

/// A well-formed document whose maps are in the order in which LLVM prints them.
#[derive(Clone, Debug)]
pub struct Document<'a> {
    bytes: Cow<'a, [u8]>,
}

impl<'a> Document<'a> {
    /// Checks the value at the start of `bytes`. What follows it is ignored.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        if Reader::new(bytes).has_ordered_keys()? {
            return Ok(Self { bytes: Cow::Borrowed(bytes) });
        }
        Ok(Value::from_msgpack(bytes)?.to_document())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader::new(&self.bytes)
    }

    /// Whether the document is a map or an array, and not a lone scalar.
    pub fn is_collection(&self) -> bool {
        matches!(self.reader().token(), Ok(Token::Map(_) | Token::Array(_)))
    }

    /// Whether any top-level key is one of HSA's. PAL's documents have none.
    pub fn is_hsa(&self) -> bool {
        self.has_key_with_prefix(b"amdhsa.").unwrap_or(false)
    }

    fn has_key_with_prefix(&self, prefix: &[u8]) -> Result<bool> {
        let mut reader = self.reader();
        for _ in 0..reader.map()? {
            if matches!(reader.token()?, Token::String(key) if key.starts_with(prefix)) {
                return Ok(true);
            }
            reader.skip()?;
        }
        Ok(false)
    }

    /// Checks that this is valid HSA metadata, by LLVM's rules. The error names the entry at fault.
    pub fn verify(&self) -> Result<()> {
        schema::verify(self.reader())
    }

    /// Writes the document as LLVM does, from `---` to `...` and its newline.
    pub fn write_yaml(&self, radix: Radix, out: &mut dyn Write) -> io::Result<()> {
        yaml::write(self.reader(), radix, out)
    }
}

/// `left == right`, without the call to `memcmp`, which would be a quarter of the time spent on a document.
#[inline(always)]
fn is_same(left: &[u8], right: &[u8]) -> bool {
    fn ends<const N: usize>(text: &[u8]) -> (Option<[u8; N]>, Option<[u8; N]>) {
        (text.first_chunk().copied(), text.last_chunk().copied())
    }
    match left.len() {
        length if length != right.len() => false,
        4..8 => ends::<4>(left) == ends(right),
        8..16 => ends::<8>(left) == ends(right),
        16..=32 => ends::<16>(left) == ends(right),
        _ => left == right,
    }
}

#[cfg(test)]
mod tests;
