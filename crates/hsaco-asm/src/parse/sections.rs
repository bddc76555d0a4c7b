//! Directives that choose the section.

use hsaco_lex::{Cursor, Result, SourceLoc, bail, fault, shown};
use object::elf::{self, SHF_ALLOC, SHF_EXECINSTR, SHF_MERGE, SHF_TLS, SHF_WRITE};

use super::Parser;
use crate::listing::{Quoted, list};
use crate::symbol::Definition;
use crate::unit::{Attributes, SectionKey};

/// The letters of the flags, in the order in which LLVM prints them.
const FLAGS: [(u8, u32); 10] = [
    (b'a', SHF_ALLOC),
    (b'e', elf::SHF_EXCLUDE),
    (b'x', SHF_EXECINSTR),
    (b'w', SHF_WRITE),
    (b'M', SHF_MERGE),
    (b'S', elf::SHF_STRINGS),
    (b'T', SHF_TLS),
    (b'o', elf::SHF_LINK_ORDER),
    (b'G', elf::SHF_GROUP),
    (b'R', elf::SHF_GNU_RETAIN),
];

const TYPES: [(&str, u32); 8] = [
    ("progbits", elf::SHT_PROGBITS),
    ("nobits", elf::SHT_NOBITS),
    ("note", elf::SHT_NOTE),
    ("init_array", elf::SHT_INIT_ARRAY),
    ("fini_array", elf::SHT_FINI_ARRAY),
    ("preinit_array", elf::SHT_PREINIT_ARRAY),
    ("llvm_offloading", 0x6fff_4c0b),
    ("llvm_lto", 0x6fff_4c0c),
];

/// The type and flags that a name implies, alone or before a dot.
const FAMILIES: [(&str, u32, u32); 13] = [
    (".text", elf::SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR),
    (".init", elf::SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR),
    (".fini", elf::SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR),
    (".rodata", elf::SHT_PROGBITS, SHF_ALLOC),
    (".rodata1", elf::SHT_PROGBITS, SHF_ALLOC),
    (".data", elf::SHT_PROGBITS, SHF_ALLOC | SHF_WRITE),
    (".data1", elf::SHT_PROGBITS, SHF_ALLOC | SHF_WRITE),
    (".bss", elf::SHT_NOBITS, SHF_ALLOC | SHF_WRITE),
    (".tdata", elf::SHT_PROGBITS, SHF_ALLOC | SHF_WRITE | SHF_TLS),
    (".tbss", elf::SHT_NOBITS, SHF_ALLOC | SHF_WRITE | SHF_TLS),
    (".init_array", elf::SHT_INIT_ARRAY, SHF_ALLOC | SHF_WRITE),
    (".fini_array", elf::SHT_FINI_ARRAY, SHF_ALLOC | SHF_WRITE),
    (".preinit_array", elf::SHT_PREINIT_ARRAY, SHF_ALLOC | SHF_WRITE),
];

fn implied(name: &[u8]) -> Attributes {
    let belongs =
        |family: &str| name.strip_prefix(family.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'.', ..]));
    match FAMILIES.iter().find(|(family, ..)| belongs(family)) {
        Some(&(_, kind, flags)) => Attributes { kind, flags, entry_size: 0 },
        None if name.starts_with(b".note") => Attributes { kind: elf::SHT_NOTE, ..Attributes::data(0) },
        None => Attributes::data(0),
    }
}

/// A section of constants of one size, which the linker merges.
fn constants(entry_size: u64) -> Attributes {
    Attributes { entry_size, ..Attributes::data(SHF_ALLOC | SHF_MERGE) }
}

/// A name in `.section`, in quotes if it needs them.
fn listed_name(name: &[u8]) -> String {
    let text = String::from_utf8_lossy(name);
    if name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(byte)) {
        text.into()
    } else {
        format!("\"{text}\"")
    }
}

/// What a section is if the source gives only its name.
fn usual(name: &[u8]) -> Attributes {
    match name {
        b".debug_str" | b".debug_line_str" => Attributes::STRINGS,
        b".eh_frame" | b".gcc_except_table" => Attributes::data(SHF_ALLOC),
        b".rodata.cst4" => constants(4),
        b".rodata.cst8" => constants(8),
        b".rodata.cst16" => constants(16),
        b".rodata.cst32" => constants(32),
        _ => implied(name),
    }
}

/// A section and subsection.
type Choice = (usize, u32);

#[derive(Default)]
pub struct Stack {
    previous: Option<Choice>,
    /// The current and previous choice at each `.pushsection`.
    pushed: Vec<(Choice, Option<Choice>)>,
    /// Whether the listing has named a section yet.
    listed: bool,
}

/// What follows a section's name.
struct Description {
    attributes: Attributes,
    gives_flags: bool,
    gives_type: bool,
    comdat: bool,
}

impl Parser<'_> {
    fn switch(&mut self, choice: Choice) {
        self.sections.previous = Some(self.unit.here());
        self.resume(choice);
    }

    fn resume(&mut self, choice: Choice) {
        if self.listing.is_some() && (choice != self.unit.here() || !self.sections.listed) {
            self.sections.listed = true;
            self.list_section(choice);
        }
        self.unit.lines.forget_location();
        self.unit.switch(choice);
    }

    fn subsection_number(&mut self, cursor: &mut Cursor) -> Result<u32> {
        Ok(if cursor.at_end() { 0 } else { self.number_in(cursor, 0..=i32::MAX.into(), "the subsection")? as u32 })
    }

    pub(super) fn usual_section(&mut self, cursor: &mut Cursor, name: &str) -> Result {
        let subsection = self.subsection_number(cursor)?;
        let section = self.unit.plain_section(name, usual(name.as_bytes()));
        self.switch((section, subsection));
        Ok(())
    }

    pub(super) fn subsection(&mut self, cursor: &mut Cursor) -> Result {
        let subsection = self.subsection_number(cursor)?;
        self.switch((self.unit.here().0, subsection));
        Ok(())
    }

    pub(super) fn pop_section(&mut self, cursor: &mut Cursor, at: usize) -> Result {
        let (choice, previous) = self.sections.pushed.pop().ok_or_else(|| fault(at, "no section has been pushed"))?;
        self.sections.previous = previous;
        self.resume(choice);
        self.list_gap(cursor);
        Ok(())
    }

    pub(super) fn previous_section(&mut self, cursor: &mut Cursor, at: usize) -> Result {
        self.switch(self.sections.previous.ok_or_else(|| fault(at, "there is no previous section"))?);
        self.list_gap(cursor);
        Ok(())
    }

    pub(super) fn section(&mut self, cursor: &mut Cursor, at: usize, push: bool) -> Result {
        let mut key = SectionKey { name: section_name(cursor)?.to_vec(), ..SectionKey::default() };
        let mut more = cursor.eat(b',');
        let mut subsection = 0;
        if push && more && cursor.peek() != b'"' {
            subsection = self.subsection_number(cursor)?;
            more = cursor.eat(b',');
        }
        let mut described =
            Description { attributes: implied(&key.name), gives_flags: false, gives_type: false, comdat: false };
        if more {
            self.describe(cursor, &mut key, &mut described)?;
        }
        cursor.end()?;
        let Description { mut attributes, gives_flags, gives_type, comdat } = described;
        let place = self.keep_place(cursor, at);
        if !gives_flags && !gives_type {
            attributes = usual(&key.name);
        }
        let section = self.unit.find_section(&key).unwrap_or_else(|| self.unit.add_section(key, attributes, place));
        self.unit.sections[section].comdat |= comdat;
        if push {
            self.sections.pushed.push((self.unit.here(), self.sections.previous));
        }
        self.switch((section, subsection));
        let Attributes { kind, flags, entry_size } = self.unit.sections[section].attributes;
        if gives_type && kind != attributes.kind {
            bail!(at, "this section already has the type {kind:#x}");
        }
        if (gives_flags || gives_type) && (flags, entry_size) != (attributes.flags, attributes.entry_size) {
            bail!(at, "this section already has the flags {flags:#x} and the entry size {entry_size}");
        }
        Ok(())
    }

    fn describe(&mut self, cursor: &mut Cursor, key: &mut SectionKey, described: &mut Description) -> Result {
        let at = cursor.start();
        let (mut flags, same_group) = section_flags(cursor)?;
        described.gives_flags = flags != 0;
        described.gives_type = cursor.eat(b',');
        if described.gives_type {
            described.attributes.kind = self.section_type(cursor)?;
        } else if flags & (SHF_MERGE | elf::SHF_GROUP) != 0 {
            bail!(at, "a section with the flag M or G needs a type");
        }
        if flags & SHF_MERGE != 0 {
            cursor.expect(b',')?;
            described.attributes.entry_size = self.number_in(cursor, 1..=u32::MAX.into(), "the entry size")? as u64;
        }
        if flags & elf::SHF_LINK_ORDER != 0 {
            cursor.expect(b',')?;
            let at = cursor.start();
            if !cursor.eat(b'0') {
                key.linked = self.unit.symbols.find(&cursor.name()?);
                if !key.linked.is_some_and(|id| matches!(self.unit.symbols[id].definition, Definition::Label(_))) {
                    bail!(at, "the linked symbol is not in a section");
                }
            }
        }
        let mut more = cursor.eat(b',');
        if flags & elf::SHF_GROUP != 0 {
            let name = if cursor.peek().is_ascii_digit() { section_name(cursor)?.into() } else { cursor.name()? };
            key.group = Some(self.unit.symbols.named(&name));
            more = cursor.eat(b',');
            if more && cursor.eat_word("comdat") {
                (described.comdat, more) = (true, cursor.eat(b','));
            }
        } else if same_group && let Some(group) = self.unit.section().key.group {
            (key.group, described.comdat) = (Some(group), self.unit.section().comdat);
            flags |= elf::SHF_GROUP;
        }
        if more {
            if !cursor.eat_word("unique") {
                return Err(cursor.unexpected("'unique'"));
            }
            cursor.expect(b',')?;
            key.unique = Some(self.number_in(cursor, 0..=i64::from(u32::MAX) - 1, "the unique number")? as u32);
        }
        described.attributes.flags |= flags;
        Ok(())
    }

    fn section_type(&mut self, cursor: &mut Cursor) -> Result<u32> {
        let at = cursor.start();
        if !(cursor.eat(b'@') || cursor.eat(b'%') || cursor.peek() == b'"') {
            return Err(cursor.unexpected("a type such as '@progbits'"));
        }
        if cursor.peek().is_ascii_digit() {
            return Ok(self.number_in(cursor, 0..=u32::MAX.into(), "the type")? as u32);
        }
        let name = cursor.name()?;
        let known = TYPES.iter().find(|(known, _)| *known.as_bytes() == *name);
        known.map(|(_, kind)| *kind).ok_or_else(|| fault(at, format!("'{}' is not a type of section", shown(&name))))
    }

    fn list_section(&mut self, (section, subsection): Choice) {
        let Some(listing) = &mut self.listing else { return };
        let section = &self.unit.sections[section];
        let (key, Attributes { kind, flags, entry_size }) = (&section.key, section.attributes);
        if matches!(&key.name[..], b".text" | b".data") && key.unique.is_none() && key.group.is_none() {
            let subsection = if subsection == 0 { String::new() } else { format!("\t{subsection}") };
            return listing.add(format_args!("\t{}{subsection}\n", listed_name(&key.name)));
        }
        let letters: String = FLAGS.iter().filter(|flag| flags & flag.1 != 0).map(|flag| char::from(flag.0)).collect();
        let kind =
            TYPES.iter().find(|known| known.1 == kind).map_or_else(|| format!("{kind:#x}"), |known| known.0.into());
        let mut parts = vec![listed_name(&key.name), format!("\"{letters}\""), format!("@{kind}")];
        if entry_size != 0 {
            parts.push(entry_size.to_string());
        }
        if flags & elf::SHF_LINK_ORDER != 0 {
            parts.push(key.linked.map_or("0".into(), |symbol| listed_name(self.unit.symbols.name(symbol))));
        }
        if let Some(group) = key.group {
            parts.push(listed_name(self.unit.symbols.name(group)));
        }
        if section.comdat {
            parts.push("comdat".into());
        }
        if let Some(number) = key.unique {
            parts.push(format!("unique,{number}"));
        }
        listing.add(format_args!("\t.section\t{}\n", parts.join(",")));
        if subsection != 0 {
            listing.add(format_args!("\t.subsection\t{subsection}\n"));
        }
    }

    pub(super) fn ident(&mut self, cursor: &mut Cursor) -> Result {
        let text = cursor.raw_string()?;
        list!(self, "\t.ident\t{}\n", Quoted(text));
        let comments = self.unit.plain_section(".comment", Attributes::STRINGS);
        self.unit.within(comments, |unit| {
            let bytes = unit.bytes();
            bytes.extend(bytes.is_empty().then_some(0));
            bytes.extend([text, &[0]].concat());
        });
        Ok(())
    }
}

/// A section's name needs no quotes even if it is not an identifier.
fn section_name<'t>(cursor: &mut Cursor<'t>) -> Result<&'t [u8]> {
    if cursor.peek() == b'"' {
        return cursor.raw_string();
    }
    let start = cursor.at;
    while !matches!(cursor.ahead(0), b',' | b' ' | b'\t') && !cursor.at_end() {
        cursor.at += 1;
    }
    if cursor.at == start { Err(cursor.unexpected("a section's name")) } else { Ok(&cursor.text[start..cursor.at]) }
}

/// The flags, and whether `?` asks for the group of the current section.
fn section_flags(cursor: &mut Cursor) -> Result<(u32, bool)> {
    let (at, mut flags) = (cursor.start(), 0);
    while cursor.eat(b'#') {
        flags |= match cursor.word() {
            Some(b"alloc") => SHF_ALLOC,
            Some(b"write") => SHF_WRITE,
            Some(b"execinstr") => SHF_EXECINSTR,
            Some(b"tls") => SHF_TLS,
            _ => bail!(at, "expected #alloc, #write, #execinstr or #tls"),
        };
        if !cursor.eat(b',') {
            return Ok((flags, false));
        }
    }
    let letters = cursor.raw_string()?;
    if letters.first().is_some_and(u8::is_ascii_digit) {
        let number = super::data::wide_integer(&mut Cursor::new(letters, SourceLoc::default())).ok();
        let flags = number.and_then(|number| u32::try_from(number).ok());
        return Ok((flags.ok_or_else(|| fault(at, "the flags are not a number of 32 bits"))?, false));
    }
    for &letter in letters.iter().filter(|&&letter| letter != b'?') {
        let Some((_, flag)) = FLAGS.iter().find(|flag| flag.0 == letter) else {
            bail!(at, "'{}' is not a section flag", letter.escape_ascii());
        };
        flags |= flag;
    }
    Ok((flags, letters.contains(&b'?')))
}
