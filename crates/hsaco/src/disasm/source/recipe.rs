//! Works out how a code object was linked. [`crate::link::recipe`] reads what this writes.

use ::object::elf::*;

use super::image::Image;
use super::spelling::{push_string, put};
use crate::link::recipe::SECTION;
use crate::object::{Dynamic, Header, bytes_at};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Addresses {
    /// Each section follows the last, as lld 22 would place it.
    Free,
    /// No section starts before its old address.
    Pinned,
}

/// `assembled` is the header that the source gives.
pub fn settings(image: &Image, assembled: Option<Header>, addresses: Addresses) -> Vec<String> {
    let (elf, mut settings) = (&image.elf, Vec::new());
    let identity = |header: Header| (header.os_abi(), header.abi_version(), header.flags);
    if assembled.map(identity) != Some(identity(elf.header)) {
        let (os_abi, abi_version, flags) = identity(elf.header);
        settings.push(format!("header {os_abi} {abi_version} {flags:#x}"));
    }
    let of_kind = |kind: u32| image.areas.iter().find(|area| area.header.kind == kind);
    let named = |name: &[u8]| image.areas.iter().find(|area| area.name == name);
    let tag = |tag: u32| {
        let mut entries = elf.table::<Dynamic>(&of_kind(SHT_DYNAMIC)?.header).ok()?;
        entries.find(|entry| entry.tag == u64::from(tag)).map(|entry| entry.value)
    };
    let has_flag = |word: u32, flag: u32| tag(word).is_some_and(|flags| flags & u64::from(flag) != 0);
    let is_pie = has_flag(DT_FLAGS_1, DF_1_PIE);
    let exports = elf.symbols(SHT_DYNSYM).is_ok_and(|table| table.iter().any(|symbol| !symbol.is_undefined()));
    let has_relro = elf.segments().is_ok_and(|mut all| all.any(|segment| segment.kind == PT_GNU_RELRO));
    let is_undefined = |symbol: usize| image.symbols[symbol].entry.is_undefined();
    let is_applied = |address: u64| {
        let stored = image.areas.iter().find_map(|it| bytes_at(it.bytes, address.checked_sub(it.header.address)?, 8));
        stored.is_some_and(|stored| stored != [0; 8])
    };
    let switches = [
        ("pie", is_pie),
        ("export-dynamic", is_pie && exports),
        ("symbolic", has_flag(DT_FLAGS, DF_SYMBOLIC)),
        ("bind-now", has_flag(DT_FLAGS, DF_BIND_NOW)),
        ("text-relocations", has_flag(DT_FLAGS, DF_TEXTREL)),
        ("allow-undefined", image.pointers.iter().filter_map(|pointer| pointer.symbol).any(is_undefined)),
        ("apply-dynamic-relocs", image.pointers.iter().any(|pointer| is_applied(pointer.address))),
        ("no-gnu-hash", of_kind(SHT_GNU_HASH).is_none()),
        ("no-sysv-hash", of_kind(SHT_HASH).is_none()),
        ("no-relro", !has_relro),
        ("no-relro-padding", named(b".relro_padding").is_none()),
    ];
    settings.extend(switches.iter().filter(|(_, is_on)| *is_on).map(|(name, _)| name.to_string()));

    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let soname = || elf.linked_strings(&of_kind(SHT_DYNAMIC)?.header).ok()?.get(tag(DT_SONAME)?);
    let build_id = || elf.section_notes(&named(b".note.gnu.build-id")?.header).ok()?.next()?.ok();
    let entry = image.symbols_at(elf.header.entry).find(|(_, symbol)| !symbol.is_local() && elf.header.entry != 0);
    settings.extend(soname().map(|name| format!("soname {}", text(name))));
    settings.extend(build_id().map(|note| format!("build-id {}", hex::encode(note.data))));
    settings.extend(entry.map(|(_, symbol)| format!("entry {}", text(symbol.original_name))));
    settings.extend(image.areas.iter().map(|area| match addresses {
        Addresses::Free => format!("section {}", text(area.name)),
        Addresses::Pinned => format!("section-at {:#x} {}", area.header.address, text(area.name)),
    }));
    settings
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
