//! The notes in one section or segment.

use super::{Encoding, Result, bytes_at, error};

const HEADER_SIZE: u64 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Note<'a> {
    /// Without its closing NUL.
    pub owner: &'a [u8],
    pub kind: u32,
    pub data: &'a [u8],
    /// Where `data` starts in the file.
    pub data_offset: u64,
}

/// Yields notes until the end or the first that is cut short.
#[derive(Clone, Debug)]
pub struct Notes<'a> {
    bytes: &'a [u8],
    offset: u64,
    align: u64,
    encoding: Encoding,
}

impl<'a> Notes<'a> {
    /// The notes in `bytes`, which lie at `offset` in the file, in a section or segment with this alignment.
    pub fn new(bytes: &'a [u8], offset: u64, align: u64, encoding: Encoding) -> Result<Self> {
        match align {
            0 | 1 | 4 | 8 => Ok(Self { bytes, offset, align: align.max(4), encoding }),
            _ => Err(error!("alignment ({align}) is not 4 or 8")),
        }
    }
}

impl<'a> Iterator for Notes<'a> {
    type Item = Result<Note<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        let bytes = std::mem::take(&mut self.bytes);
        if bytes.is_empty() {
            return None;
        }
        let mut fields = self.encoding.fields(bytes);
        let (owner_size, data_size, kind) = (u64::from(fields.u32()), u64::from(fields.u32()), fields.u32());
        let data_start = (HEADER_SIZE + owner_size).next_multiple_of(self.align);
        let size = data_start + data_size.next_multiple_of(self.align);
        let Some(note) = bytes_at(bytes, 0, size) else {
            let (offset, left) = (self.offset, bytes.len());
            return Some(Err(error!("ELF note overflows container: at {offset:#x} it needs {size} bytes of {left}")));
        };
        let owner = &note[HEADER_SIZE as usize..][..owner_size.saturating_sub(1) as usize];
        let data = &note[data_start as usize..][..data_size as usize];
        let data_offset = self.offset + data_start;
        self.bytes = &bytes[note.len()..];
        self.offset += size;
        Some(Ok(Note { owner, kind, data, data_offset }))
    }
}
