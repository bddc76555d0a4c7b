//! The notes: HSA's metadata, and PAL's in both of its forms.

use std::collections::BTreeMap;

use hsaco_abi::amdgpu::{NOTE_OWNER_AMD, NOTE_OWNER_AMDGPU, NT_AMD_PAL_METADATA, NT_AMDGPU_METADATA};
use hsaco_abi::metadata::{Document, Key, Radix, Value, scalar};
use hsaco_lex::{Cursor, Result, bail, fault};
use object::elf;

use super::pal_names;
use crate::listing::list;
use crate::parse::Parser;
use crate::target::Os;
use crate::unit::{Attributes, Unit};

/// PAL has one note, which is written at the end.
pub enum PalMetadata {
    None,
    Registers(BTreeMap<u32, u32>),
    Document(Value),
}

impl Unit {
    pub(super) fn note(&mut self, owner: &[u8], kind: u32, data: &[u8]) {
        let flags = if self.target.os == Os::Hsa { elf::SHF_ALLOC } else { 0 };
        let section = self.plain_section(".note", Attributes { kind: elf::SHT_NOTE, ..Attributes::data(flags) });
        self.within(section, |unit| {
            [owner.len() as u64 + 1, data.len() as u64, kind.into()].into_iter().for_each(|word| unit.integer(word, 4));
            unit.bytes().extend([owner, &[0]].concat());
            unit.align(4);
            unit.bytes().extend_from_slice(data);
            unit.align(4);
        });
    }
}

/// Whether only blanks come before an offset on its line.
fn starts_line(text: &[u8], at: usize) -> bool {
    matches!(text[..at].iter().rfind(|byte| !matches!(byte, b' ' | b'\t')), Some(b'\n' | b'\r'))
}

/// The document from the next line to the one that starts with `end`.
fn document(cursor: &mut Cursor, end: &str, at: usize) -> Result<Document<'static>> {
    let start = cursor.at;
    let Some(length) =
        memchr::memmem::find_iter(&cursor.text[start..], end).find(|found| starts_line(cursor.text, start + found))
    else {
        cursor.at = cursor.text.len();
        bail!(at, "this block has no '{end}'");
    };
    cursor.at = start + length + end.len();
    hsaco_abi::metadata::read_yaml(&cursor.text[..start + length], start)
}

/// The map of registers in PAL's first pipeline, made if it is missing.
fn registers(document: &mut Value) -> Option<&mut BTreeMap<Key, Value>> {
    fn entry<'v>(map: &'v mut Value, key: &str, default: Value) -> Option<&'v mut Value> {
        if let Value::Map(entries) = map { Some(entries.entry(key.into()).or_insert(default)) } else { None }
    }
    const EMPTY: Value = Value::Map(BTreeMap::new());
    let Value::Array(pipelines) = entry(document, "amdpal.pipelines", Value::Array(vec![EMPTY]))? else { return None };
    let Value::Map(registers) = entry(pipelines.first_mut()?, ".registers", EMPTY)? else { return None };
    Some(registers)
}

impl Parser<'_> {
    pub fn hsa_metadata(&mut self, cursor: &mut Cursor, at: usize) -> Result {
        self.require_os(Os::Hsa, true, at)?;
        let document = document(cursor, ".end_amdgpu_metadata", at)?;
        document.verify().map_err(|error| fault(cursor.at, format!("the metadata is not valid: {error}")))?;
        self.unit.note(NOTE_OWNER_AMDGPU, NT_AMDGPU_METADATA, document.bytes());
        self.list_document("amdgpu_metadata", &document, Radix::Decimal, "\n");
        self.list_gap(cursor);
        Ok(())
    }

    fn list_document(&mut self, directive: &str, document: &Document, radix: Radix, gap: &str) {
        if let Some(listing) = &mut self.listing {
            listing.add(format_args!("\t.{directive}\n"));
            // A vector takes every write, and a document that was just encoded can be read.
            let _ = document.write_yaml(radix, &mut listing.text);
            listing.add(format_args!("{gap}\t.end_{directive}\n"));
        }
    }

    pub fn pal_document(&mut self, cursor: &mut Cursor, at: usize) -> Result {
        let document = document(cursor, ".end_amdgpu_pal_metadata", at)?;
        let mut document = Value::from_msgpack(document.bytes()).map_err(|error| fault(at, error.to_string()))?;
        let Some(registers) = registers(&mut document) else { bail!(at, "this is not a map with PAL's pipelines") };
        for (key, value) in std::mem::take(registers) {
            // A listing has a register's name after its number.
            let key = match key {
                Key::String(text) => text.split(|&byte| byte == b' ').next().and_then(scalar::unsigned).map(Key::UInt),
                key => Some(key),
            };
            registers.insert(key.ok_or_else(|| fault(at, "a register's key does not start with its number"))?, value);
        }
        self.pal = PalMetadata::Document(document);
        self.list_gap(cursor);
        Ok(())
    }

    pub fn pal_registers(&mut self, cursor: &mut Cursor, at: usize) -> Result {
        self.require_os(Os::Pal, true, at)?;
        let mut registers = match std::mem::replace(&mut self.pal, PalMetadata::None) {
            PalMetadata::Registers(registers) => registers,
            _ => BTreeMap::new(),
        };
        self.each(cursor, |parser, cursor| {
            let key = parser.number(cursor)? as u32;
            cursor.expect(b',')?;
            *registers.entry(key).or_default() |= parser.number(cursor)? as u32;
            Ok(())
        })?;
        self.pal = PalMetadata::Registers(registers);
        self.list_gap(cursor);
        Ok(())
    }

    pub fn finish_pal_metadata(&mut self) {
        match std::mem::replace(&mut self.pal, PalMetadata::None) {
            PalMetadata::None => {}
            PalMetadata::Registers(registers) => {
                let (mut data, mut listed) = (Vec::new(), Vec::new());
                for word in registers.into_iter().flat_map(|(key, value)| [key, value]) {
                    data.extend(word.to_le_bytes());
                    listed.push(format!("{word:#x}"));
                }
                self.unit.note(NOTE_OWNER_AMD, NT_AMD_PAL_METADATA, &data);
                list!(self, "\t.amd_amdgpu_pal_metadata {}\n", listed.join(","));
            }
            PalMetadata::Document(mut document) => {
                self.unit.note(NOTE_OWNER_AMDGPU, NT_AMDGPU_METADATA, &document.to_msgpack());
                if let Some(registers) = registers(&mut document).filter(|_| self.listing.is_some()) {
                    *registers = std::mem::take(registers)
                        .into_iter()
                        .map(|(key, value)| (pal_names::labelled(key), value))
                        .collect();
                    self.list_document("amdgpu_pal_metadata", &document.to_document(), Radix::Hexadecimal, "");
                }
            }
        }
    }
}
