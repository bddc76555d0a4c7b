//! Works out how a code object was linked. [`hsaco_link::recipe`] reads what this writes.

use hsaco_elf::{Dynamic, Header, Section, bytes_at};
use hsaco_link::recipe::SECTION;
use object::elf::*;

use super::image::Image;
use super::spelling::{push_string, put};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Addresses {
    /// Each section follows the last, as lld 22 would place it.
    Free,
    /// No section starts before its old address.
    Pinned,
}

/// `assembled` is the header that the source gives.
pub fn settings(image: &Image, assembled: Option<Header>, addresses: Addresses) -> Vec<String> {
    let mut settings = Vec::new();
    let original @ (os_abi, abi_version, flags) = identity(image.elf.header);
    if assembled.map(identity) != Some(original) {
        settings.push(format!("header {os_abi} {abi_version} {flags:#x}"));
    }
    settings.extend(switches(image).into_iter().filter(|&(_, is_on)| is_on).map(|(name, _)| name.to_owned()));
    if let Some(name) = soname(image) {
        settings.push(format!("soname {}", String::from_utf8_lossy(name)));
    }
    if let Some(id) = build_id(image) {
        settings.push(format!("build-id {}", hex::encode(id)));
    }
    if let Some(name) = entry_symbol(image) {
        settings.push(format!("entry {}", String::from_utf8_lossy(name)));
    }
    for section in &image.sections {
        let name = String::from_utf8_lossy(section.name);
        settings.push(match addresses {
            Addresses::Free => format!("section {name}"),
            Addresses::Pinned => format!("section-at {:#x} {name}", section.header.address),
        });
    }
    settings
}

/// What a header says of the target.
fn identity(header: Header) -> (u8, u8, u32) {
    (header.os_abi(), header.abi_version(), header.flags)
}

/// The settings that take no argument, and whether the image shows each.
fn switches(image: &Image) -> [(&'static str, bool); 11] {
    let is_pie = has_flag(image, DT_FLAGS_1, DF_1_PIE);
    let exports = image.elf.symbols(SHT_DYNSYM).is_ok_and(|table| table.iter().any(|symbol| !symbol.is_undefined()));
    let has_relro = image.elf.segments().is_ok_and(|mut all| all.any(|segment| segment.kind == PT_GNU_RELRO));
    let mut targets = image.pointers.iter().filter_map(|pointer| pointer.symbol);
    [
        ("pie", is_pie),
        ("export-dynamic", is_pie && exports),
        ("symbolic", has_flag(image, DT_FLAGS, DF_SYMBOLIC)),
        ("bind-now", has_flag(image, DT_FLAGS, DF_BIND_NOW)),
        ("text-relocations", has_flag(image, DT_FLAGS, DF_TEXTREL)),
        ("allow-undefined", targets.any(|symbol| image.symbols[symbol].entry.is_undefined())),
        ("apply-dynamic-relocs", image.pointers.iter().any(|pointer| is_filled_in(image, pointer.address))),
        ("no-gnu-hash", section_of_kind(image, SHT_GNU_HASH).is_none()),
        ("no-sysv-hash", section_of_kind(image, SHT_HASH).is_none()),
        ("no-relro", !has_relro),
        ("no-relro-padding", section_named(image, b".relro_padding").is_none()),
    ]
}

fn section_of_kind<'i>(image: &'i Image, kind: u32) -> Option<&'i Section> {
    image.sections.iter().map(|section| &section.header).find(|header| header.kind == kind)
}

fn section_named<'i>(image: &'i Image, name: &[u8]) -> Option<&'i Section> {
    image.sections.iter().find(|section| section.name == name).map(|section| &section.header)
}

fn dynamic_value(image: &Image, tag: u32) -> Option<u64> {
    let mut entries = image.elf.table::<Dynamic>(section_of_kind(image, SHT_DYNAMIC)?).ok()?;
    entries.find(|entry| entry.tag == u64::from(tag)).map(|entry| entry.value)
}

fn has_flag(image: &Image, tag: u32, flag: u32) -> bool {
    dynamic_value(image, tag).is_some_and(|flags| flags & u64::from(flag) != 0)
}

/// Whether the linker has stored a value where the loader will put a pointer.
fn is_filled_in(image: &Image, address: u64) -> bool {
    let stored = image.sections.iter().find_map(|it| bytes_at(it.bytes, address.checked_sub(it.header.address)?, 8));
    stored.is_some_and(|stored| stored != [0; 8])
}

fn soname<'a>(image: &Image<'a>) -> Option<&'a [u8]> {
    image.elf.linked_strings(section_of_kind(image, SHT_DYNAMIC)?).ok()?.get(dynamic_value(image, DT_SONAME)?)
}

fn build_id<'a>(image: &Image<'a>) -> Option<&'a [u8]> {
    Some(image.elf.section_notes(section_named(image, b".note.gnu.build-id")?).ok()?.next()?.ok()?.data)
}

fn entry_symbol<'a>(image: &Image<'a>) -> Option<&'a [u8]> {
    let entry = Some(image.elf.header.entry).filter(|&entry| entry != 0)?;
    image.symbols_at(entry).find(|(_, symbol)| !symbol.is_local()).map(|(_, symbol)| symbol.original_name)
}

pub fn print(settings: &[String], out: &mut Vec<u8>) {
    put!(
        out,
        "\n; How the original was linked. It is not part of the output.\n\t.section {SECTION}, \"e\", @progbits\n"
    );
    for setting in settings {
        out.extend(b"\t.asciz ");
        push_string(setting.as_bytes(), out);
        out.push(b'\n');
    }
}
