//! Most kernels have the same list of arguments as one shortly before them, and those lists are most of a document.

use hsaco_elf::Result;

use super::{Reader, Token};

/// How many collections a kernel's lists lie in: the document, its kernels, and the kernel.
pub(super) const LIST_DEPTH: usize = 3;

/// For each length, the last list that had it, and what was made of that.
pub(super) struct Repeats<'a, T = ()>([Kept<'a, T>; 32]);

#[derive(Default)]
struct Kept<'a, T> {
    length: u32,
    items: &'a [u8],
    made: T,
}

/// A list that is being read, from its first item on.
#[derive(Clone, Copy)]
pub(super) struct OpenList<'a> {
    pub length: u32,
    pub start: Reader<'a>,
}

impl<'a, T: Default> Repeats<'a, T> {
    pub fn new() -> Self {
        Self(Default::default())
    }

    /// Steps over the items of a list that has just been entered, if they are those of a kept one.
    pub fn take(&self, length: u32, reader: &mut Reader<'a>) -> Option<&T> {
        let kept = &self.0[length as usize % self.0.len()];
        (kept.length == length && reader.skip_bytes(kept.items)).then_some(&kept.made)
    }

    /// Keeps a list that has been read up to `end`. The caller renews what was made of it.
    pub fn keep(&mut self, list: OpenList<'a>, end: &Reader) -> &mut T {
        let kept = &mut self.0[list.length as usize % self.0.len()];
        (kept.length, kept.items) = (list.length, list.start.bytes_until(end));
        &mut kept.made
    }
}

impl<'a> Repeats<'a> {
    /// As [`Reader::skip`], for a value that is likely to be a repeated list.
    pub fn skip(&mut self, reader: &mut Reader<'a>) -> Result<()> {
        let mut start = *reader;
        let Token::Array(length) = start.token()? else { return reader.skip() };
        let mut after = start;
        if self.take(length, &mut after).is_some() {
            *reader = after;
        } else {
            reader.skip()?;
            self.keep(OpenList { length, start }, reader);
        }
        Ok(())
    }
}
