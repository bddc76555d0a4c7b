//! Bundled host objects: the host's ELF object, with one more section for each entry.

use hsaco_container::plain::MAGIC;
use hsaco_elf::{Elf, Header, Result, Section, Writer};
use object::elf::{SHF_EXCLUDE, SHN_LORESERVE, SHN_XINDEX, SHT_NOBITS, SHT_PROGBITS};

/// The host's entry holds this, because the object itself is the entry.
pub const HOST_ENTRY: &[u8] = &[0];

/// The object with a section for each `(ID, contents)`.
pub fn add_entries(elf: &Elf, entries: &[(&str, &[u8])]) -> Result<Vec<u8>> {
    let mut sections: Vec<Section> = elf.sections()?.collect();
    let mut out = start(elf, &sections);
    let mut names = elf.section_names()?.0.to_vec();
    let mut added = Vec::new();
    for (id, contents) in entries {
        let (name_offset, size) = (names.len() as u32, contents.len() as u64);
        added.push(Section {
            name_offset,
            kind: SHT_PROGBITS,
            flags: SHF_EXCLUDE.into(),
            size,
            align: 1,
            ..Section::default()
        });
        names.extend([MAGIC, id.as_bytes(), b"\0"].concat());
    }
    let names_index = match elf.header.section_names_index {
        SHN_XINDEX => elf.section(0)?.link as usize,
        index => index.into(),
    };
    sections[names_index] = Section { offset: out.offset(), size: names.len() as u64, ..elf.section(names_index)? };
    out.raw(&names);
    for (section, (_, contents)) in added.into_iter().zip(entries) {
        sections.push(Section { offset: out.offset(), ..section });
        out.raw(contents);
    }
    Ok(finish(elf, sections, out))
}

/// The object without its entries. One that is not among the last is emptied, so that no index changes.
pub fn remove_entries(elf: &Elf) -> Result<Vec<u8>> {
    let mut sections: Vec<Section> = elf.sections()?.collect();
    while sections.pop_if(|section| is_entry(elf, section)).is_some() {}
    for section in sections.iter_mut().filter(|section| is_entry(elf, section)) {
        *section = Section { name_offset: 0, offset: 0, size: 0, ..*section };
    }
    let out = start(elf, &sections);
    Ok(finish(elf, sections, out))
}

fn is_entry(elf: &Elf, section: &Section) -> bool {
    elf.section_name(section).is_ok_and(|name| name.starts_with(MAGIC))
}

/// The file as far as these sections need it.
fn start(elf: &Elf, sections: &[Section]) -> Writer {
    let stored = sections.iter().skip(1).filter(|section| section.kind != SHT_NOBITS);
    let end = stored.map(|section| section.offset.saturating_add(section.size)).max().unwrap_or(u64::MAX);
    let end = end.max(size_of::<object::elf::FileHeader64<object::Endianness>>() as u64).min(elf.bytes.len() as u64);
    Writer { bytes: elf.bytes[..end as usize].to_vec(), encoding: elf.encoding }
}

/// Appends the section table, and points the file header at it.
fn finish(elf: &Elf, mut sections: Vec<Section>, mut out: Writer) -> Vec<u8> {
    let count = sections.len();
    let section_count = u16::try_from(count).ok().filter(|&count| count < SHN_LORESERVE).unwrap_or(0);
    if let Some(first) = sections.first_mut() {
        first.size = if section_count == 0 { count as u64 } else { 0 };
    }
    let mut header = Writer::new(elf.encoding);
    header.header(&Header { sections_offset: out.align(8).offset(), section_count, ..elf.header });
    for section in &sections {
        out.section(section);
    }
    out.bytes[..header.bytes.len()].copy_from_slice(&header.bytes);
    out.bytes
}
