//! Symbol versions, which host libraries have and code objects do not.

use super::{Elf, Fields, Result, Section, Strings, error};

/// An entry of `SHT_GNU_verdef`.
#[derive(Clone, Debug)]
pub struct Definition<'a> {
    /// In the section, as are all offsets here.
    pub offset: u64,
    pub revision: u16,
    pub flags: u16,
    pub index: u16,
    pub hash: u32,
    /// Its own name and then those of its parents, each with its offset.
    pub names: Vec<(u64, &'a [u8])>,
}

/// An entry of `SHT_GNU_verneed`.
#[derive(Clone, Debug)]
pub struct Dependency<'a> {
    pub offset: u64,
    pub revision: u16,
    pub file: &'a [u8],
    pub versions: Vec<NeededVersion<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct NeededVersion<'a> {
    pub offset: u64,
    pub hash: u32,
    pub flags: u16,
    pub index: u16,
    pub name: &'a [u8],
}

/// Follows the linked lists in one section.
struct Lists<'a> {
    section: Fields<'a>,
    strings: Strings<'a>,
    /// Entries cannot overlap, so this many bytes of them are still to come at most.
    room: u64,
}

impl<'a> Lists<'a> {
    fn new(elf: &Elf<'a>, section: &Section) -> Result<Self> {
        let bytes = elf.section_data(section)?;
        Ok(Self {
            section: elf.encoding.fields(bytes),
            strings: elf.linked_strings(section)?,
            room: bytes.len() as u64,
        })
    }

    /// Reads `count` entries of `size` bytes, each of which ends with the distance to the next.
    fn read<T>(
        &mut self,
        mut offset: u64,
        count: u32,
        size: u64,
        entry: impl Fn(&mut Self, u64, &mut Fields<'a>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut entries = Vec::new();
        for _ in 0..count {
            let mut fields = self.section;
            if fields.take(offset).is_none() || size > self.room.min(fields.left() as u64) {
                return Err(error!("the entry at {offset:#x} goes past the end of the section"));
            }
            self.room -= size;
            entries.push(entry(self, offset, &mut fields)?);
            offset += u64::from(fields.u32());
        }
        Ok(entries)
    }

    fn string(&self, offset: u32) -> Result<&'a [u8]> {
        self.strings.get(offset.into()).ok_or_else(|| error!("the name at {offset:#x} is past the string table"))
    }
}

pub fn definitions<'a>(elf: &Elf<'a>, section: &Section) -> Result<Vec<Definition<'a>>> {
    Lists::new(elf, section)?.read(0, section.info, 20, |lists, offset, fields| {
        let (revision, flags, index, count, hash) =
            (fields.u16(), fields.u16(), fields.u16(), fields.u16(), fields.u32());
        let names = lists.read(offset + u64::from(fields.u32()), count.into(), 8, |lists, offset, fields| {
            Ok((offset, lists.string(fields.u32())?))
        })?;
        Ok(Definition { offset, revision, flags, index, hash, names })
    })
}

pub fn dependencies<'a>(elf: &Elf<'a>, section: &Section) -> Result<Vec<Dependency<'a>>> {
    Lists::new(elf, section)?.read(0, section.info, 16, |lists, offset, fields| {
        let (revision, count, file) = (fields.u16(), fields.u16(), lists.string(fields.u32())?);
        let versions = lists.read(offset + u64::from(fields.u32()), count.into(), 16, |lists, offset, fields| {
            let (hash, flags, index) = (fields.u32(), fields.u16(), fields.u16());
            Ok(NeededVersion { offset, hash, flags, index, name: lists.string(fields.u32())? })
        })?;
        Ok(Dependency { offset, revision, file, versions })
    })
}
