//! How much a container may ask for. docs/limits.md states each of these.

use super::{Fault, invalid};

/// Containers inside one another. A file can hold itself.
const NESTING: usize = 8;
/// Bytes that one bundle, member or code object may unpack to.
const UNPACKED_SIZE: u64 = 16 << 30;
/// How many times larger than on disk data may get, through all layers of compression. Each alone reaches less.
const EXPANSION: u64 = 100_000;
/// The same for data above [`LARGE`]. It is beyond deflate, and zstd reaches it only with little but one byte repeated.
const EXPANSION_IF_LARGE: u64 = 2000;
const LARGE: u64 = 256 << 20;
/// How many times the size of their container entries may add up to, by sharing bytes.
const SHARING: u64 = 32;
/// Bytes in a name that many records can share.
const NAME: usize = 4096;
/// Bytes in a bundle's table, which HIP limits to 4096. A compressed one could claim anything.
pub const TABLE_SIZE: u64 = 1 << 20;
/// Entries and strings of an offload binary.
pub const OFFLOAD_RECORDS: u64 = 1 << 16;

pub fn check_nesting(depth: usize) -> Result<(), Fault> {
    if depth > NESTING { Err(invalid!("containers nest more than {NESTING} deep")) } else { Ok(()) }
}

/// The expansion of `size` bytes that are packed into `packed_size`, which have the expansion `outer` themselves.
pub fn expansion(outer: f64, packed_size: u64, size: u64) -> Result<f64, Fault> {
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

pub fn check_sharing(entry_sizes: impl Iterator<Item = u64>, container_size: u64) -> Result<(), Fault> {
    if entry_sizes.fold(0, u64::saturating_add) / SHARING > container_size {
        return Err(invalid!("its entries overlap, and the limit for their total is {SHARING} times its size"));
    }
    Ok(())
}

pub fn check_name(name: &[u8]) -> Result<(), Fault> {
    if name.len() > NAME { Err(invalid!("a name has {} bytes, and the limit is {NAME}", name.len())) } else { Ok(()) }
}
