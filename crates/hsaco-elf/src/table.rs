//! Arrays of fixed-size records, in either class and byte order.

use std::marker::PhantomData;

/// The class and byte order of an ELF file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    pub is_64: bool,
    pub is_big_endian: bool,
}

impl Encoding {
    /// That of every amdgcn code object.
    pub const AMDGCN: Self = Self { is_64: true, is_big_endian: false };

    /// The size of an address, in bytes.
    pub fn address_size(self) -> usize {
        if self.is_64 { 8 } else { 4 }
    }

    pub fn fields(self, bytes: &[u8]) -> Fields<'_> {
        Fields { bytes, encoding: self }
    }
}

/// Reads the fields of one record in turn. The caller checks the record's size; fields past its end read as zero.
#[derive(Clone, Copy, Debug)]
pub struct Fields<'a> {
    bytes: &'a [u8],
    pub encoding: Encoding,
}

macro_rules! integer_field {
    ($($type:ident)*) => {$(
        #[inline]
        pub fn $type(&mut self) -> $type {
            let bytes = self.bytes();
            if self.encoding.is_big_endian { $type::from_be_bytes(bytes) } else { $type::from_le_bytes(bytes) }
        }
    )*};
}

impl<'a> Fields<'a> {
    #[inline]
    pub fn bytes<const N: usize>(&mut self) -> [u8; N] {
        let (field, rest) = self.bytes.split_first_chunk().unwrap_or((&[0; N], &[]));
        self.bytes = rest;
        *field
    }

    /// How many bytes have not been read.
    pub fn left(&self) -> usize {
        self.bytes.len()
    }

    integer_field!(u8 u16 u32 u64);

    /// The next `size` bytes, if they are there.
    pub fn take(&mut self, size: u64) -> Option<&'a [u8]> {
        self.bytes.split_off(..usize::try_from(size).ok()?)
    }

    /// The next `count` records, if they are there.
    pub fn table<R: Record>(&mut self, count: u32) -> Option<Table<'a, R>> {
        Some(Table::new(self.take(u64::from(count) * R::size(self.encoding) as u64)?, self.encoding))
    }

    /// `None` if the number is cut short or needs more than 64 bits.
    pub fn uleb128(&mut self) -> Option<u64> {
        let last = self.bytes.iter().position(|byte| byte & 0x80 == 0)?;
        let bytes = self.bytes.split_off(..=last)?;
        bytes.iter().rev().try_fold(0_u64, |high, byte| Some(high.checked_mul(128)? | u64::from(byte & 0x7f)))
    }

    pub fn sleb128(&mut self) -> Option<i64> {
        let last = self.bytes.iter().position(|byte| byte & 0x80 == 0)?;
        let (top, lower) = self.bytes.split_off(..=last)?.split_last()?;
        let top = i64::from((top << 1) as i8 >> 1);
        lower.iter().rev().try_fold(top, |high, byte| Some(high.checked_mul(128)? | i64::from(byte & 0x7f)))
    }

    /// The bytes up to a NUL, which is stepped over.
    pub fn string(&mut self) -> Option<&'a [u8]> {
        self.bytes.split_off(..=memchr::memchr(0, self.bytes)?)?.strip_suffix(b"\0")
    }

    /// A field as wide as the file's addresses.
    #[inline]
    pub fn address(&mut self) -> u64 {
        if self.encoding.is_64 { self.u64() } else { self.u32().into() }
    }
}

/// A row of a [`Table`].
pub trait Record: Sized {
    /// Its size in a 32-bit and in a 64-bit file.
    const SIZES: [usize; 2];

    fn read(index: usize, fields: Fields) -> Self;

    fn size(encoding: Encoding) -> usize {
        Self::SIZES[usize::from(encoding.is_64)]
    }
}

/// Records that lie in the file, decoded one at a time. It is its own iterator.
#[derive(Debug)]
pub struct Table<'a, R> {
    bytes: &'a [u8],
    stride: usize,
    encoding: Encoding,
    next: usize,
    record: PhantomData<fn() -> R>,
}

impl<R> Clone for Table<'_, R> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<'a, R: Record> Table<'a, R> {
    /// The whole records in `bytes`.
    pub fn new(bytes: &'a [u8], encoding: Encoding) -> Self {
        Self::with_stride(bytes, R::size(encoding), encoding)
    }

    pub(crate) fn with_stride(bytes: &'a [u8], stride: usize, encoding: Encoding) -> Self {
        Self { bytes, stride, encoding, next: 0, record: PhantomData }
    }

    pub fn empty() -> Self {
        Self::new(&[], Encoding::AMDGCN)
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<R> {
        let bytes = self.bytes.get(index.checked_mul(self.stride)?..)?.get(..self.stride)?;
        // With its encoding and size known, a record is read by a few plain loads.
        if self.encoding == Encoding::AMDGCN && bytes.len() == R::SIZES[1] {
            return Some(R::read(index, Encoding::AMDGCN.fields(&bytes[..R::SIZES[1]])));
        }
        Some(self.read_any(index, bytes))
    }

    #[inline(never)]
    fn read_any(&self, index: usize, bytes: &[u8]) -> R {
        R::read(index, self.encoding.fields(bytes))
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn iter(&self) -> Self {
        self.clone()
    }
}

impl<R: Record> Iterator for Table<'_, R> {
    type Item = R;

    #[inline]
    fn next(&mut self) -> Option<R> {
        let record = self.get(self.next)?;
        self.next += 1;
        Some(record)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.bytes.len() / self.stride - self.next;
        (left, Some(left))
    }
}

impl<R: Record> ExactSizeIterator for Table<'_, R> {}

impl Record for u16 {
    const SIZES: [usize; 2] = [2, 2];

    fn read(_: usize, mut fields: Fields) -> Self {
        fields.u16()
    }
}

impl Record for u32 {
    const SIZES: [usize; 2] = [4, 4];

    fn read(_: usize, mut fields: Fields) -> Self {
        fields.u32()
    }
}

/// A word as wide as the file's addresses.
impl Record for u64 {
    const SIZES: [usize; 2] = [4, 8];

    fn read(_: usize, mut fields: Fields) -> Self {
        fields.address()
    }
}
