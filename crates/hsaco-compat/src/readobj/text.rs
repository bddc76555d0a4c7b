//! Buffered output that knows its column. A failed write is kept and reported later, so that printers stay simple.

use std::fmt::{self, Display};
use std::io::{self, Write};

use crate::Console;

const BUFFER_SIZE: usize = 1 << 16;

/// Appends formatted text.
macro_rules! put {
    ($text:expr, $($format:tt)*) => { $text.format(format_args!($($format)*)) };
}
pub(super) use put;

pub struct Text<'c, 'a> {
    console: &'c mut Console<'a>,
    /// Always holds the whole of the current line, but for JSON's.
    buffer: Vec<u8>,
    failure: Option<io::Error>,
}

impl<'c, 'a> Text<'c, 'a> {
    pub fn new(console: &'c mut Console<'a>) -> Self {
        Self { console, buffer: Vec::new(), failure: None }
    }

    #[inline]
    pub fn raw(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.buffer.extend_from_slice(bytes.as_ref());
        self
    }

    pub fn format(&mut self, arguments: fmt::Arguments) -> &mut Self {
        // Writing to a vector cannot fail.
        let _ = self.buffer.write_fmt(arguments);
        self
    }

    #[inline]
    pub fn decimal(&mut self, number: u64) -> &mut Self {
        self.raw(itoa::Buffer::new().format(number))
    }

    pub fn spaces(&mut self, count: usize) -> &mut Self {
        self.buffer.resize(self.buffer.len() + count, b' ');
        self
    }

    /// Moves on to a column, by at least one space.
    pub fn column(&mut self, column: usize) -> &mut Self {
        let line = self.buffer.iter().rev().take_while(|&&byte| byte != b'\n');
        let width = line.filter(|&&byte| byte & 0xc0 != 0x80).count();
        self.spaces(column.saturating_sub(width).max(1))
    }

    /// Bytes as ASCII, with a dot for each that cannot be printed.
    pub fn printable(&mut self, bytes: &[u8]) -> &mut Self {
        self.buffer.extend(bytes.iter().map(|&byte| if matches!(byte, b' '..=b'~') { byte } else { b'.' }));
        self
    }

    /// Up to 16 bytes in four groups of hexadecimal digits, padded to the full width.
    pub fn hex_row(&mut self, bytes: &[u8], digits: &[u8; 16]) -> &mut Self {
        let mut row = [b' '; 35];
        for (index, byte) in bytes.iter().enumerate() {
            let at = 2 * index + index / 4;
            (row[at], row[at + 1]) = (digits[usize::from(byte >> 4)], digits[usize::from(byte & 0xf)]);
        }
        self.raw(row)
    }

    /// Ends the line.
    #[inline]
    pub fn end(&mut self) {
        self.buffer.push(b'\n');
        self.hand_on_if_full();
    }

    #[inline]
    pub fn hand_on_if_full(&mut self) {
        if self.buffer.len() >= BUFFER_SIZE {
            self.stream(|_| Ok(()));
        }
    }

    /// Lets `write` print straight to the console, after all that came before.
    pub fn stream(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        if self.failure.is_none() {
            self.failure = self.console.out.write_all(&self.buffer).and_then(|()| write(self.console.out)).err();
        }
        self.buffer.clear();
    }

    pub fn warning(&mut self, message: impl Display) -> io::Result<()> {
        self.finish()?;
        self.console.warning(message)
    }

    /// Reports a write that has failed.
    pub fn check(&mut self) -> io::Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.stream(|_| Ok(()));
        self.check()
    }
}
