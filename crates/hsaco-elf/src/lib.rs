//! A borrowed, checked view of an ELF file, and a writer. This crate is internal to hsaco.
//!
//! [`Elf::parse`] reads only the file header. Everything else is read, and checked, when it is asked for, so one
//! damaged table leaves the others readable. The generic ELF constants are those of `object::elf`.

mod content;
pub mod debug_tables;
mod demangle;
mod dynamic;
mod elf;
mod hash;
pub mod llvm;
mod note;
mod records;
mod symbols;
mod table;
pub mod unwind;
pub mod versions;
mod write;

pub use content::CompressionHeader;
pub use demangle::{Demangler, demangle, without_parameters};
pub use dynamic::{DynamicTable, PackedRelocation};
pub use elf::Elf;
pub use hash::{GnuHashTable, HashTable};
pub use note::{Note, Notes};
pub use records::{Dynamic, Header, Relocation, Section, Segment, Symbol};
pub use symbols::{Strings, Symbols};
pub use table::{Encoding, Fields, Record, Table};
pub use write::{StringTable, Writer};

/// Something in an ELF file that cannot be so. The message has the place and the bad value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    pub fn new(message: String) -> Self {
        Self(message)
    }

    /// The same fault, with what was being done put before it.
    pub fn within(self, context: impl std::fmt::Display) -> Self {
        Self(format!("{context}: {}", self.0))
    }
}

impl From<Error> for hsaco_io::Fault {
    fn from(error: Error) -> Self {
        Self::Invalid(error.0)
    }
}

pub type Result<T> = std::result::Result<T, Error>;

/// An [`Error`] with a formatted message.
#[macro_export]
macro_rules! error {
    ($($message:tt)*) => { $crate::Error::new(format!($($message)*)) };
}

/// The `size` bytes at `offset`, if all of them are there.
pub fn bytes_at(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?)
}
