//! How far compressed data may expand. docs/limits.md states these limits.

use std::io::{self, Read};

use crate::{Fault, invalid};

/// Bytes that one bundle, member or code object may unpack to.
pub const UNPACKED_SIZE: u64 = 16 << 30;
/// How many times larger than on disk data may get, through all layers of compression. Each alone reaches less.
const EXPANSION: u64 = 100_000;
/// The same for data above [`LARGE`]. It is beyond deflate, and zstd reaches it only with little but one byte repeated.
const EXPANSION_IF_LARGE: u64 = 2000;
const LARGE: u64 = 256 << 20;

pub fn check_size(size: u64) -> Result<(), Fault> {
    if size > UNPACKED_SIZE {
        return Err(invalid!("it claims {size} bytes, and the limit for unpacked data is {} GiB", UNPACKED_SIZE >> 30));
    }
    Ok(())
}

/// The expansion of `size` bytes that are packed into `packed_size`, which have the expansion `outer` themselves.
pub fn checked(outer: f64, packed_size: u64, size: u64) -> Result<f64, Fault> {
    let expansion = outer * size as f64 / packed_size.max(1) as f64;
    let limit = if size > LARGE { EXPANSION_IF_LARGE } else { EXPANSION };
    if expansion > limit as f64 {
        Err(invalid!("it claims {size} bytes, {expansion:.0} times its size on disk, and the limit is {limit} times"))
    } else {
        Ok(expansion.max(1.0))
    }
}

/// A decompressor that fails once it has yielded more than [`checked`] allows.
pub struct Limited<R> {
    pub reader: R,
    pub outer: f64,
    pub packed_size: u64,
    pub position: u64,
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.position += count as u64;
        checked(self.outer, self.packed_size, self.position).map_err(io::Error::other)?;
        Ok(count)
    }
}
