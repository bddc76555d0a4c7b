//! How far compressed data may expand. docs/limits.md states these limits.

use crate::{Fault, invalid};

/// Bytes that one bundle, member or code object may unpack to.
const UNPACKED_SIZE: u64 = 16 << 30;
/// How many times larger than on disk data may get, through all layers of compression. Each alone reaches less.
const EXPANSION: u64 = 100_000;
/// The same for data above [`LARGE`]. It is beyond deflate, and zstd reaches it only with little but one byte repeated.
const EXPANSION_IF_LARGE: u64 = 2000;
const LARGE: u64 = 256 << 20;

/// The expansion of `size` bytes that are packed into `packed_size`, which have the expansion `outer` themselves.
pub fn checked(outer: f64, packed_size: u64, size: u64) -> Result<f64, Fault> {
    let expansion = outer * size as f64 / packed_size.max(1) as f64;
    let limit = if size > LARGE { EXPANSION_IF_LARGE } else { EXPANSION };
    if size > UNPACKED_SIZE {
        Err(invalid!("it claims {size} bytes, and the limit for unpacked data is {} GiB", UNPACKED_SIZE >> 30))
    } else if expansion > limit as f64 {
        Err(invalid!("it claims {size} bytes, {expansion:.0} times its size on disk, and the limit is {limit} times"))
    } else {
        Ok(expansion.max(1.0))
    }
}
