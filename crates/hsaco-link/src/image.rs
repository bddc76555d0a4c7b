//! The output file, as pieces that mostly borrow from the inputs. So it can be written without being held in memory.

use std::borrow::Cow;
use std::io::{self, Write};

/// So much of the file is put together at a time.
const WINDOW: usize = 1 << 16;

/// Zeros, with pieces laid over them, each over those before it.
pub struct Image<'a> {
    size: usize,
    pieces: Vec<(usize, Piece<'a>)>,
}

enum Piece<'a> {
    Bytes(Cow<'a, [u8]>),
    /// What a relocation stores, and its size.
    Field([u8; 8], u8),
}

impl Piece<'_> {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Field(bytes, size) => &bytes[..usize::from(*size)],
        }
    }
}

impl<'a> Image<'a> {
    pub(crate) fn new(size: usize, expected_pieces: usize) -> Self {
        Self { size, pieces: Vec::with_capacity(expected_pieces) }
    }

    pub(crate) fn put(&mut self, offset: u64, bytes: impl Into<Cow<'a, [u8]>>) {
        self.add(offset as usize, Piece::Bytes(bytes.into()));
    }

    pub(crate) fn put_field(&mut self, offset: u64, bytes: [u8; 8], size: usize) {
        self.add(offset as usize, Piece::Field(bytes, size as u8));
    }

    fn add(&mut self, offset: usize, piece: Piece<'a>) {
        if !piece.bytes().is_empty() {
            assert!(offset + piece.bytes().len() <= self.size, "the layout has room for every piece");
            self.pieces.push((offset, piece));
        }
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let mut file = vec![0; self.size];
        for (offset, piece) in &self.pieces {
            file[*offset..][..piece.bytes().len()].copy_from_slice(piece.bytes());
        }
        file
    }

    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut by_window = vec![Vec::new(); self.size.div_ceil(WINDOW)];
        for entry @ (offset, piece) in &self.pieces {
            for window in &mut by_window[offset / WINDOW..(offset + piece.bytes().len()).div_ceil(WINDOW)] {
                window.push(entry);
            }
        }
        let mut buffer = Vec::new();
        for (start, pieces) in (0..).step_by(WINDOW).zip(by_window) {
            let end = self.size.min(start + WINDOW);
            buffer.clear();
            buffer.resize(end - start, 0);
            for &(offset, ref piece) in pieces {
                let (from, to) = (offset.max(start), end.min(offset + piece.bytes().len()));
                buffer[from - start..to - start].copy_from_slice(&piece.bytes()[from - offset..to - offset]);
            }
            out.write_all(&buffer)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_by_windows_is_the_whole() {
        let long: Vec<_> = (0..2 * WINDOW).map(|at| at as u8 | 1).collect();
        let mut image = Image::new(5 * WINDOW + 3, 0);
        image.put(5 * WINDOW as u64, vec![7; 3]);
        image.put_field(8, [2; 8], 8);
        image.put(12, &long);
        image.put_field(WINDOW as u64 - 2, [4; 8], 4);
        let mut written = Vec::new();
        image.write_to(&mut written).unwrap();
        assert_eq!(written[7..14], [0, 2, 2, 2, 2, 1, 1]);
        assert_eq!(written[WINDOW - 3..WINDOW + 3], [241, 4, 4, 4, 4, 247]);
        assert!(written == image.to_vec());
    }
}
