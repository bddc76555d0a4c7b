//! Appending small pieces of text without `core::fmt`.

pub trait Text {
    fn text(&mut self, text: &str);
    /// Appends the first `length` of `bytes`. Copying them all and cutting back is the quicker way.
    fn leading<const N: usize>(&mut self, bytes: &[u8; N], length: usize);
    fn decimal(&mut self, value: i64);
    /// With `0x`.
    fn hex(&mut self, value: u64);
    /// Appends each item, with `separator` between them.
    fn joined<T>(&mut self, separator: &str, items: impl IntoIterator<Item = T>, each: impl FnMut(&mut Self, T));
}

impl Text for Vec<u8> {
    #[inline(always)]
    fn text(&mut self, text: &str) {
        self.extend_from_slice(text.as_bytes());
    }

    #[inline(always)]
    fn leading<const N: usize>(&mut self, bytes: &[u8; N], length: usize) {
        let end = self.len() + length;
        self.extend_from_slice(bytes);
        self.truncate(end);
    }

    #[inline]
    fn decimal(&mut self, value: i64) {
        if value < 0 {
            self.push(b'-');
        }
        let mut rest = value.unsigned_abs();
        let (mut digits, length) = ([0; 20], rest.checked_ilog10().unwrap_or(0) as usize + 1);
        for digit in digits[..length].iter_mut().rev() {
            (*digit, rest) = (b'0' + (rest % 10) as u8, rest / 10);
        }
        self.leading(&digits, length);
    }

    #[inline]
    fn hex(&mut self, value: u64) {
        let length = value.checked_ilog2().unwrap_or(0) / 4 + 1;
        let mut text = *b"0x................";
        for (digit, place) in text[2..].iter_mut().zip((0..length).rev()) {
            *digit = b"0123456789abcdef"[(value >> (4 * place)) as usize & 15];
        }
        self.leading(&text, 2 + length as usize);
    }

    #[inline]
    fn joined<T>(&mut self, separator: &str, items: impl IntoIterator<Item = T>, mut each: impl FnMut(&mut Self, T)) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.text(separator);
            }
            each(self, item);
        }
    }
}
