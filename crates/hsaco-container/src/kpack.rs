//! kpack archives (`KPAK`): the code objects of split libraries, with a MessagePack table at the end.

use std::collections::BTreeMap;
use std::ops::Range;

use hsaco_abi::metadata::{Key, Value};
use hsaco_io::{Fault, Region, invalid};

use super::{Origin, Row, limits};

const HEADER_SIZE: u64 = 16;
/// What messages call the compressed frames.
const CODE: &str = "the kpack archive's code";

/// One code object, as it lies in an archive.
#[derive(Clone, Debug)]
pub(crate) struct Blob {
    pub row: Row,
    pub archive: Origin,
    stored: Region,
    /// Of `stored`, in the archive.
    offset: u64,
    is_compressed: bool,
}

impl Blob {
    pub fn place(&self) -> Range<u64> {
        self.offset..self.offset + self.stored.size()
    }

    pub fn start(&self) -> Result<Vec<u8>, Fault> {
        let start = match self.is_compressed {
            true => super::start_of(super::compressed::zstd_reader(&self.stored)?),
            false => super::start_of(self.stored.clone()),
        };
        start.map_err(|error| self.corrupt(error.into()))
    }

    fn corrupt(&self, cause: Fault) -> Fault {
        cause.while_unpacking(format_args!("entry '{}' in {}", self.row.id, self.archive))
    }

    pub fn unpack(&self) -> Result<Region, Fault> {
        if !self.is_compressed {
            return Ok(self.stored.clone());
        }
        let plain = self.stored.unpack(super::compressed::zstd_reader(&self.stored)?, self.row.size);
        plain.map_err(|cause| self.corrupt(cause))
    }
}

/// For each library that an archive serves, by the number of each of its bundles, the code for each target.
pub(crate) type Contents = BTreeMap<String, BTreeMap<usize, Vec<Blob>>>;

pub(crate) fn read(origin: &Origin, file: &Region) -> Result<Contents, Fault> {
    let header = file.slice(0, HEADER_SIZE, "the kpack archive's header")?.rest(4).load()?;
    let mut fields = super::fields(&header);
    let (version, table_offset) = (fields.u32(), fields.u64());
    if version != 1 {
        return Err(invalid!("the kpack archive has version {version}, and only 1 is known"));
    }
    file.slice(table_offset, 1, "the kpack archive's table")?;
    let table = Fields::parse(&file.rest(table_offset).load()?, "the kpack archive's table")?;
    let table = Fields(&table);
    let (stored, is_compressed) = match &*table.text("compression_scheme")? {
        "none" => (plain_blobs(table, file)?, false),
        "zstd-per-kernel" => (zstd_frames(table, file)?, true),
        scheme => return Err(invalid!("the kpack archive has the unknown compression '{scheme}'")),
    };
    let mut contents = Contents::new();
    for (key, targets) in table.map("toc")?.entries() {
        limits::check_name(key.as_bytes())?;
        let numbered = key.rsplit_once('#').and_then(|(library, number)| Some((library, number.parse().ok()?)));
        let (library, number) = numbered.unwrap_or((&key, 0));
        for (target, entry) in targets.entries() {
            let ordinal = entry.number("ordinal")?;
            let stored = stored.get(ordinal as usize).cloned();
            let (offset, stored) =
                stored.ok_or_else(|| invalid!("'{key}' is code object {ordinal}, which the archive lacks"))?;
            let size = if is_compressed { entry.number("original_size")? } else { stored.size() };
            let (id, target) = (format!("{key}:{target}"), Some(hsaco_gpu::target::from_file(&target)));
            let row = Row { id, target, offset: 0, size, image: None };
            let blobs = contents.entry(library.to_owned()).or_default().entry(number).or_default();
            blobs.push(Blob { row, archive: origin.clone(), stored, offset, is_compressed });
        }
    }
    let blobs = contents.values().flat_map(BTreeMap::values).flatten();
    limits::check_sharing(blobs.map(|blob| blob.stored.size()), file.size())?;
    Ok(contents)
}

/// Each with its offset.
fn plain_blobs(table: Fields, file: &Region) -> Result<Vec<(u64, Region)>, Fault> {
    let mut blobs = Vec::new();
    for blob in table.array("blobs")?.iter().map(Fields) {
        let offset = blob.number("offset")?;
        blobs.push((offset, file.slice(offset, blob.number("size")?, "a code object of the archive")?));
    }
    Ok(blobs)
}

/// A count, then each frame after its size.
fn zstd_frames(table: Fields, file: &Region) -> Result<Vec<(u64, Region)>, Fault> {
    let start = table.number("zstd_offset")?;
    let code = file.slice(start, table.number("zstd_size")?, CODE)?;
    let mut frames = Vec::new();
    let mut at = 4;
    for _ in 0..u32_at(&code, 0)? {
        let frame = code.slice(at + 4, u32_at(&code, at)?.into(), CODE)?;
        at += 4 + frame.size();
        if frame.size() == 0 {
            return Err(invalid!("{CODE} has an empty frame at +{at:#x}"));
        }
        frames.push((start + at - frame.size(), frame));
    }
    Ok(frames)
}

fn u32_at(code: &Region, offset: u64) -> Result<u32, Fault> {
    Ok(super::fields(&code.slice(offset, 4, CODE)?.load()?).u32())
}

/// A MessagePack map with text keys. Any other value reads as an empty one.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a>(pub &'a Value);

impl<'a> Fields<'a> {
    pub fn parse(bytes: &[u8], what: &str) -> Result<Value, Fault> {
        Value::from_msgpack(bytes).map_err(|error| invalid!("{what} cannot be read: {error}"))
    }

    fn get<T>(self, key: &str, kind: &str, pick: impl FnOnce(&'a Value) -> Option<T>) -> Result<T, Fault> {
        let value = if let Value::Map(map) = self.0 { map.get(&Key::from(key)) } else { None };
        value.and_then(pick).ok_or_else(|| invalid!("a kpack table has no {kind} '{key}'"))
    }

    fn number(self, key: &str) -> Result<u64, Fault> {
        self.get(key, "number", |value| if let Value::UInt(number) = value { Some(*number) } else { None })
    }

    pub fn text(self, key: &str) -> Result<String, Fault> {
        self.get(key, "text", as_text)
    }

    pub fn array(self, key: &str) -> Result<&'a [Value], Fault> {
        self.get(key, "list", |value| if let Value::Array(items) = value { Some(&items[..]) } else { None })
    }

    fn map(self, key: &str) -> Result<Self, Fault> {
        self.get(key, "map", |value| matches!(value, Value::Map(_)).then_some(Self(value)))
    }

    fn entries(self) -> impl Iterator<Item = (String, Self)> {
        let map = if let Value::Map(map) = self.0 { Some(map) } else { None };
        map.into_iter().flatten().filter_map(|(key, value)| match key {
            Key::String(key) => Some((String::from_utf8_lossy(key).into_owned(), Self(value))),
            _ => None,
        })
    }
}

pub(crate) fn as_text(value: &Value) -> Option<String> {
    if let Value::String(text) = value { Some(String::from_utf8_lossy(text).into_owned()) } else { None }
}
