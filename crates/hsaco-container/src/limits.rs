//! How much a container may ask for. docs/limits.md states each of these.

use hsaco_io::{Fault, invalid};

/// Containers inside one another. A file can hold itself.
const NESTING: usize = 8;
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

pub fn check_sharing(entry_sizes: impl Iterator<Item = u64>, container_size: u64) -> Result<(), Fault> {
    if entry_sizes.fold(0, u64::saturating_add) / SHARING > container_size {
        return Err(invalid!("its entries overlap, and the limit for their total is {SHARING} times its size"));
    }
    Ok(())
}

pub fn check_name(name: &[u8]) -> Result<(), Fault> {
    if name.len() > NAME { Err(invalid!("a name has {} bytes, and the limit is {NAME}", name.len())) } else { Ok(()) }
}
