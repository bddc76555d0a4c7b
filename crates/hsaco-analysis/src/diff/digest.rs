//! Digests of what a kernel is made of. Where two kernels' are equal, that part needs no closer look.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashSet;
use foldhash::quality::FixedState;
use hsaco_abi::{Setup, descriptor};
use object::elf::{ET_REL, SHT_NOTE, SHT_PROGBITS, SHT_RELA};

use crate::CodeObject;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Digests {
    /// Of its own bytes.
    pub code: u64,
    /// Of all that it might call or read. `None` before linking, when bytes do not tell that.
    surroundings: Option<u64>,
    /// Of its descriptor, and of the whole object's metadata.
    pub interface: u64,
}

impl Digests {
    pub fn of_kernels(object: &CodeObject) -> Vec<Self> {
        let state = FixedState::default();
        let (notes, shared) = (notes_digest(object), surroundings_digest(object));
        let mut digests = Vec::with_capacity(object.sites.len());
        for site in &object.sites {
            // The same distance from another place leads to something else.
            let placed = shared.map(|shared| state.hash_one((shared, site.body.map(|body| body.start))));
            digests.push(Self {
                code: state.hash_one(site.body.map(|body| body.code)),
                surroundings: (object.elf.header.kind != ET_REL).then_some(placed.unwrap_or_default()),
                interface: state.hash_one((notes, site.setup.map(|setup| setup.placeless_bytes()))),
            });
        }
        digests
    }

    /// Whether both surely run the same instructions on the same constants.
    pub fn has_same_code(&self, other: &Self) -> bool {
        self.surroundings.is_some() && (self.code, self.surroundings) == (other.code, other.surroundings)
    }
}

fn notes_digest(object: &CodeObject) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    for section in object.elf.sections().into_iter().flatten().filter(|section| section.kind == SHT_NOTE) {
        object.elf.section_data(&section).ok().hash(&mut hasher);
    }
    hasher.finish()
}

/// `None` if the object holds nothing but the wanted kernels and their descriptors.
fn surroundings_digest(object: &CodeObject) -> Option<u64> {
    let (mut hasher, mut is_empty) = (FixedState::default().build_hasher(), true);
    let (mut descriptors, mut bodies) = (HashSet::default(), Vec::new());
    for site in &object.sites {
        if let Some(Setup::Descriptor(record)) = site.setup {
            descriptors.insert(record.bytes.as_ptr());
        }
        bodies.extend(site.body.map(|body| (body.start, body.code.len())));
    }
    bodies.sort_unstable();
    for section in object.elf.sections().into_iter().flatten() {
        if !section.is_loaded() || !matches!(section.kind, SHT_PROGBITS | SHT_RELA) {
            continue;
        }
        let bytes = object.elf.section_data(&section).unwrap_or_default();
        let first = bodies.partition_point(|(start, _)| start.section < section.index);
        let kernels = bodies[first..].iter().take_while(|(start, _)| start.section == section.index);
        let mut at = 0;
        for (start, size) in kernels.map(|(start, size)| (start.offset, *size)).chain([(bytes.len(), 0)]) {
            for piece in bytes.get(at..start).unwrap_or_default().chunks(descriptor::SIZE) {
                if !(descriptors.contains(&piece.as_ptr()) || section.is_code() && is_padding(piece)) {
                    (section.address, piece.as_ptr().addr() - bytes.as_ptr().addr(), piece).hash(&mut hasher);
                    is_empty = false;
                }
            }
            at = at.max(start + size);
        }
    }
    (!is_empty).then(|| hasher.finish())
}

fn is_padding(bytes: &[u8]) -> bool {
    bytes.as_chunks().0.iter().all(|&word| hsaco_code::FILLERS.contains(&u32::from_le_bytes(word)))
}
