//! The section headers, short and long.

use hsaco_elf::{Elf, Section};
use object::elf::*;

use super::digits;
use crate::elf_names::{self as names, SHF_X86_64_LARGE};
use crate::readobj::text::{Text, put};
use crate::readobj::view::SectionRow;

/// Each flag's letter and its word. The long form has no word for the last two.
static FLAGS: &[(u32, char, &str)] = &[
    (SHF_WRITE, 'W', "WRITE"),
    (SHF_ALLOC, 'A', "ALLOC"),
    (SHF_EXECINSTR, 'X', "EXEC"),
    (SHF_MERGE, 'M', "MERGE"),
    (SHF_STRINGS, 'S', "STRINGS"),
    (SHF_INFO_LINK, 'I', "INFO LINK"),
    (SHF_LINK_ORDER, 'L', "LINK ORDER"),
    (SHF_OS_NONCONFORMING, 'O', "OS NONCONF"),
    (SHF_GROUP, 'G', "GROUP"),
    (SHF_TLS, 'T', "TLS"),
    (SHF_COMPRESSED, 'C', "COMPRESSED"),
    (SHF_GNU_RETAIN, 'R', ""),
    (SHF_X86_64_LARGE, 'l', ""),
    (SHF_EXCLUDE, 'E', "EXCLUDE"),
];

pub fn table(out: &mut Text, elf: &Elf, rows: &[SectionRow], is_long: bool) {
    if rows.is_empty() {
        return out.raw("\nThere are no sections in this file.").end();
    }
    let (count, offset, width) = (rows.len(), elf.header.sections_offset, digits(elf));
    put!(out, "There are {count} section headers, starting at offset {offset:#x}:\n\nSection Headers:").end();
    if is_long {
        let address = if elf.encoding.is_64 { "Address" } else { "Addr" };
        put!(out, "  [Nr] Name\n       Type            {address:width$} Off    Size   ES   Lk Inf Al\n       Flags")
            .end();
        for row in rows {
            long_row(out, elf, row);
        }
        return;
    }
    put!(out, "  [Nr] Name              Type            {:width$} Off    Size   ES Flg Lk Inf Al", "Address").end();
    for SectionRow { section, .. } in rows {
        let header @ Section { index, link, info, align, .. } = &section.header;
        put!(out, "  [{index:2}] ").raw(section.name).column(25).raw(kind(header.kind, elf.header.machine)).column(41);
        put!(extent(out, elf, header), " {:>3} {link:2} {info:3} {align:2}", letters(header.flags, elf)).end();
    }
    let large = if elf.header.machine == EM_X86_64 { "l (large), " } else { "" };
    out.raw("Key to Flags:\n  W (write), A (alloc), X (execute), M (merge), S (strings), I (info),").end();
    out.raw("  L (link order), O (extra OS processing required), G (group), T (TLS),").end();
    out.raw("  C (compressed), x (unknown), o (OS specific), E (exclude),").end();
    put!(out, "  R (retain), {large}p (processor specific)").end();
}

fn extent<'t, 'c, 'a>(out: &'t mut Text<'c, 'a>, elf: &Elf, section: &Section) -> &'t mut Text<'c, 'a> {
    let (Section { address, offset, size, entry_size, .. }, width) = (section, digits(elf));
    put!(out, "{address:0width$x} {offset:06x} {size:06x} {entry_size:02x}")
}

fn long_row(out: &mut Text, elf: &Elf, row: &SectionRow) {
    let (header, width) = (&row.section.header, digits(elf));
    put!(out, "  [{:2}] ", header.index).raw(row.section.name).end();
    extent(out.spaces(7).raw(kind(header.kind, elf.header.machine)).column(23), elf, header);
    out.column(43 + width).decimal(header.link.into()).column(47 + width).decimal(header.info.into());
    out.column(50 + width).decimal(header.align).end();

    let named = FLAGS.iter().filter(|(bit, _, word)| header.has_flag(*bit) && !word.is_empty());
    let mut rest = named.clone().fold(header.flags, |rest, (bit, ..)| rest & !u64::from(*bit));
    let mut words: Vec<_> = named.map(|(.., word)| word.to_string()).collect();
    for (label, mask) in [("OS", SHF_MASKOS.into()), ("PROC", SHF_MASKPROC.into()), ("UNKNOWN", u64::MAX)] {
        words.extend((rest & mask != 0).then(|| format!("{label} ({:0width$x})", rest & mask)));
        rest &= !mask;
    }
    put!(out, "       [{:0width$x}]: {}", header.flags, words.join(", ")).end();

    if let Some(compression) = row.compression {
        match compression.method {
            ELFCOMPRESS_ZLIB => out.raw("       ZLIB"),
            ELFCOMPRESS_ZSTD => out.raw("       ZSTD"),
            method => put!(out, "       [<unknown>: {method:#x}]"),
        };
        put!(out, ", {:0width$x}, {}", compression.size, compression.align).end();
    } else if header.has_flag(SHF_COMPRESSED) {
        out.raw("       [<corrupt>]").end();
    }
}

fn kind(kind: u32, machine: u16) -> String {
    match (names::section_types(machine).short(kind), kind) {
        (_, SHT_SYMTAB_SHNDX) => "SYMTAB SECTION INDICES".to_owned(),
        (Some(name), SHT_GNU_HASH) => name.to_owned(),
        (Some(name), _) => name.trim_start_matches("GNU_").to_uppercase(),
        (None, SHT_LOOS..=SHT_HIOS) => format!("LOOS+{:#x}", kind - SHT_LOOS),
        (None, SHT_LOPROC..=SHT_HIPROC) => format!("LOPROC+{:#x}", kind - SHT_LOPROC),
        (None, SHT_LOUSER..) => format!("LOUSER+{:#x}", kind - SHT_LOUSER),
        (None, _) => format!("{kind:#x}: <unknown>"),
    }
}

/// The known flags from the lowest bit, then one letter for each range that has an unknown one.
fn letters(mut flags: u64, elf: &Elf) -> String {
    let (mut known, mut ranges) = (String::new(), [None; 3]);
    while flags != 0 {
        let bit = 1 << flags.trailing_zeros();
        let applies = bit != u64::from(SHF_X86_64_LARGE) || elf.header.machine == EM_X86_64;
        let mut done = bit;
        match FLAGS.iter().find(|row| applies && bit == u64::from(row.0)) {
            Some((_, letter, _)) => known.push(*letter),
            // An unknown flag hides the higher ones of its range.
            None if bit & u64::from(SHF_MASKOS) != 0 => (ranges[0], done) = (Some('o'), SHF_MASKOS.into()),
            None if bit & u64::from(SHF_MASKPROC) != 0 => (ranges[1], done) = (Some('p'), SHF_MASKPROC.into()),
            None => ranges[2] = Some('x'),
        }
        flags &= !done;
    }
    known.extend(ranges.into_iter().flatten());
    known
}
