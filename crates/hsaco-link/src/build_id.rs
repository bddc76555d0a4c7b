//! The note that identifies a build.

use std::hash::{BuildHasher, RandomState};

use hsaco_elf::{Encoding, Writer};
use md5::{Digest, Md5};
use object::elf::{ELF_NOTE_GNU, NT_GNU_BUILD_ID};
use sha1::Sha1;

use super::BuildId;

/// Where the ID starts in its note.
pub const ID_OFFSET: usize = 16;

/// The note, with zeros for the ID.
pub fn blank_note(kind: &BuildId) -> Vec<u8> {
    let size = compute(kind, &[]).len();
    let mut note = Writer::new(Encoding::AMDGCN);
    note.u32(4).u32(size as u32).u32(NT_GNU_BUILD_ID).string(ELF_NOTE_GNU).raw(&vec![0; size]);
    note.bytes
}

/// The ID of a file whose note is still blank.
pub fn compute(kind: &BuildId, file: &[u8]) -> Vec<u8> {
    match kind {
        BuildId::Fast => xxhash_rust::xxh3::xxh3_64(file).to_le_bytes().into(),
        BuildId::Md5 => Md5::digest(file).to_vec(),
        BuildId::Sha1 => Sha1::digest(file).to_vec(),
        BuildId::Uuid => [0, 1].map(|half| RandomState::new().hash_one(half).to_le_bytes()).concat(),
        BuildId::Given(id) => id.clone(),
    }
}
