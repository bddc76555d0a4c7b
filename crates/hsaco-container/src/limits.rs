//! How much a container may ask for. docs/limits.md states each of these.

use hsaco_io::{Fault, invalid};

/// Containers inside one another. A file can hold itself.
const NESTING: usize = 8;
/// How many times the size of their container entries may add up to, by sharing bytes.
const SHARING: u64 = 32;
/// Bytes in a name that many records can share.
const NAME: u64 = 4096;
/// Bytes in a bundle's table, which HIP limits to 4096. A compressed one could claim anything.
pub const TABLE_SIZE: u64 = 1 << 20;
/// Entries and strings of an offload binary.
pub const OFFLOAD_RECORDS: u64 = 1 << 16;
/// Bytes between one file of a compressed tarball and the next: long names, attributes and padding.
pub const TAR_HEADERS: u64 = 16 << 20;
/// Bytes in an image's manifest or index, as registries limit them.
pub const MANIFEST_SIZE: u64 = 4 << 20;
/// Layers and manifests of the images in one file, which can each name another many times.
pub const IMAGE_PARTS: usize = 4096;
/// Bytes of history that an xz stream may ask for.
pub const XZ_MEMORY: u64 = 2 << 30;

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
    check_name_size(name.len() as u64)
}

pub fn check_name_size(size: u64) -> Result<(), Fault> {
    if size > NAME { Err(invalid!("a name has {size} bytes, and the limit is {NAME}")) } else { Ok(()) }
}
