//! Offload binaries of version 1, to and from YAML. Each member is a whole binary with one image.

use std::collections::HashMap;

use hsaco_elf::{Encoding, StringTable, Strings, Writer, bytes_at};

use super::node::{self, Node};
use super::tree::{Map, Tree, list, map, named, text, word};
use crate::elf_names::Names;

pub const MAGIC: &[u8] = b"\x10\xff\x10\xad";
const HEADER_SIZE: u64 = 32;
const ENTRY_SIZE: u64 = 40;
const STRING_RECORD_SIZE: u64 = 16;
const ALIGN: usize = 8;

const IMAGE_KINDS: Names =
    Names::new("IMG_", &[(0, "None"), (1, "Object"), (2, "Bitcode"), (3, "Cubin"), (4, "Fatbinary"), (5, "PTX")]);
const PRODUCERS: Names = Names::new("OFK_", &[(0, "None"), (1, "OpenMP"), (2, "Cuda"), (4, "HIP")]);

pub fn build(root: &Node) -> node::Result<Vec<u8>> {
    let mut out = Writer::new(Encoding::AMDGCN);
    for member in root.require("Members")?.list()? {
        let mut pairs: Vec<[&[u8]; 2]> = Vec::new();
        let mut places = HashMap::new();
        for pair in member.list_or_empty("String")? {
            let (key, value) = (pair.require("Key")?.text()?.as_bytes(), pair.require("Value")?.text()?.as_bytes());
            let place = *places.entry(key).or_insert(pairs.len());
            match pairs.get_mut(place) {
                Some(earlier) => earlier[1] = value,
                None => pairs.push([key, value]),
            }
        }
        let (strings, image) = (StringTable::new(pairs.concat()), member.bytes_or_empty("Content")?);
        let strings_offset = HEADER_SIZE + ENTRY_SIZE + STRING_RECORD_SIZE * pairs.len() as u64;
        let image_offset = (strings_offset + strings.bytes.len() as u64).next_multiple_of(ALIGN as u64);
        let size = image_offset + image.len().next_multiple_of(ALIGN) as u64;

        out.raw(MAGIC).u32(root.or("Version", 1)?).u64(root.or("Size", size)?);
        out.u64(root.or("EntryOffset", HEADER_SIZE)?).u64(root.or("EntrySize", ENTRY_SIZE)?);
        out.u16(member.named_or_zero("ImageKind", &IMAGE_KINDS)?).u16(member.named_or_zero("OffloadKind", &PRODUCERS)?);
        out.u32(member.or("Flags", 0)?).u64(HEADER_SIZE + ENTRY_SIZE).u64(pairs.len() as u64);
        out.u64(image_offset).u64(image.len() as u64);
        for string in pairs.as_flattened() {
            out.u64(strings_offset + u64::from(strings.offset(string)));
        }
        out.raw(&strings.bytes).align(ALIGN).raw(&image).align(ALIGN);
    }
    Ok(out.bytes)
}

pub fn describe(bytes: &[u8]) -> Result<Map<'_>, String> {
    let (mut rest, mut members) = (bytes, Vec::new());
    while !rest.is_empty() {
        let offset = bytes.len() - rest.len();
        let Some(member) = describe_member(&mut rest) else {
            return Err(format!("the offload binary at {offset:#x} is damaged, or is not of version 1"));
        };
        members.push(member);
    }
    Ok(map().with("Members", list(members)))
}

/// Describes the binary at the start of `rest`, and steps over it.
fn describe_member<'a>(rest: &mut &'a [u8]) -> Option<Map<'a>> {
    let mut header = Encoding::AMDGCN.fields(rest.strip_prefix(MAGIC)?);
    let (1, size @ HEADER_SIZE.., entry_offset) = (header.u32(), header.u64(), header.u64()) else { return None };
    let binary = rest.split_off(..size.try_into().ok()?)?;
    let mut entry = Encoding::AMDGCN.fields(bytes_at(binary, entry_offset, ENTRY_SIZE)?);
    let member = map()
        .with("ImageKind", named(entry.u16(), &IMAGE_KINDS))
        .with("OffloadKind", named(entry.u16(), &PRODUCERS))
        .with("Flags", word(entry.u32()));
    let records = bytes_at(binary, entry.u64(), entry.u64().checked_mul(STRING_RECORD_SIZE)?)?;
    let (mut records, mut pairs) = (Encoding::AMDGCN.fields(records), Vec::new());
    while records.left() > 0 {
        let key = Strings(binary).get(records.u64())?;
        let value = Strings(binary).get(records.u64())?;
        pairs.push(map().with("Key", text(key)).with("Value", text(value)));
    }
    let image = bytes_at(binary, entry.u64(), entry.u64())?;
    let member = member.with_some("String", (!pairs.is_empty()).then(|| list(pairs)));
    Some(member.with_some("Content", (!image.is_empty()).then_some(Tree::Bytes(image))))
}
