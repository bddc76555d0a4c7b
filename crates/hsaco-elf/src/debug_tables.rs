//! The DWARF sections that are plain tables of addresses. Each reader gives `None` for anything out of the ordinary.

use super::{Encoding, Fields, Table};

/// One contribution to `.debug_aranges` or `.debug_addr`.
#[derive(Clone, Debug)]
pub struct Unit<'a> {
    pub is_64: bool,
    pub length: u64,
    pub version: u16,
    /// The offset of its compilation unit; only in `.debug_aranges`.
    pub unit_offset: u64,
    pub address_size: u8,
    /// In `.debug_aranges` these are starts and lengths in turn, without the zeros that end them.
    pub addresses: Table<'a, u64>,
}

impl Unit<'_> {
    fn offset(&self, fields: &mut Fields) -> u64 {
        if self.is_64 { fields.u64() } else { fields.u32().into() }
    }
}

/// Reads a unit's length and version, and gives the rest of it.
fn start_unit<'a>(section: &mut Fields<'a>) -> Option<(Unit<'a>, Fields<'a>)> {
    let short_length = section.u32();
    let is_64 = short_length == u32::MAX;
    let length = if is_64 { section.u64() } else { short_length.into() };
    let mut body = section.encoding.fields(section.take(length)?);
    let version = body.u16();
    Some((Unit { is_64, length, version, unit_offset: 0, address_size: 0, addresses: Table::empty() }, body))
}

fn units<'a>(
    bytes: &'a [u8],
    encoding: Encoding,
    finish: fn(&mut Unit<'a>, Fields<'a>) -> Option<()>,
) -> Option<Vec<Unit<'a>>> {
    let (mut section, mut units) = (encoding.fields(bytes), Vec::new());
    while section.left() > 0 {
        let (mut unit, body) = start_unit(&mut section)?;
        finish(&mut unit, body)?;
        units.push(unit);
    }
    Some(units)
}

fn addresses(bytes: &[u8], size: u8, encoding: Encoding) -> Option<Table<'_, u64>> {
    let is_whole = matches!(size, 4 | 8) && bytes.len().is_multiple_of(size.into());
    is_whole.then(|| Table::new(bytes, Encoding { is_64: size == 8, ..encoding }))
}

/// Reads `.debug_addr`.
pub fn address_tables(bytes: &[u8], encoding: Encoding) -> Option<Vec<Unit<'_>>> {
    units(bytes, encoding, |unit, mut body| {
        let (5, &[address_size, 0]) = (unit.version, body.take(2)?) else { return None };
        unit.address_size = address_size;
        unit.addresses = addresses(body.take(body.left() as u64)?, address_size, body.encoding)?;
        Some(())
    })
}

/// Reads `.debug_aranges`.
pub fn address_ranges(bytes: &[u8], encoding: Encoding) -> Option<Vec<Unit<'_>>> {
    units(bytes, encoding, |unit, mut body| {
        unit.unit_offset = unit.offset(&mut body);
        let &[address_size @ (4 | 8), 0] = body.take(2)? else { return None };
        let pair_size = 2 * u64::from(address_size);
        let header_size: u64 = if unit.is_64 { 24 } else { 12 };
        body.take(header_size.next_multiple_of(pair_size) - header_size)?;
        let pairs = body.take(body.left() as u64)?.strip_suffix(&[0; 16][..pair_size as usize])?;
        unit.address_size = address_size;
        unit.addresses = addresses(pairs, address_size, body.encoding).filter(|table| table.len() % 2 == 0)?;
        Some(())
    })
}

/// The size of an address in the first unit of `.debug_info`.
pub fn address_size(debug_info: &[u8], encoding: Encoding) -> Option<u8> {
    let (unit, mut body) = start_unit(&mut encoding.fields(debug_info))?;
    // What comes first: the unit's type from version 5 on, and before that the offset of its abbreviations.
    let _ = if unit.version >= 5 { body.u8().into() } else { unit.offset(&mut body) };
    Some(body.u8())
}

/// One list in `.debug_ranges`.
#[derive(Clone, Debug)]
pub struct RangeList {
    pub offset: u64,
    pub ranges: Vec<[u64; 2]>,
}

/// Reads `.debug_ranges`.
pub fn range_lists(bytes: &[u8], address_size: u8, encoding: Encoding) -> Option<Vec<RangeList>> {
    let (mut words, mut lists) = (addresses(bytes, address_size, encoding)?, Vec::new());
    while !words.is_empty() {
        let offset = (bytes.len() - words.len() * usize::from(address_size)) as u64;
        let mut list = RangeList { offset, ranges: Vec::new() };
        while let Some(range) = Some([words.next()?, words.next()?]).filter(|range| *range != [0, 0]) {
            list.ranges.push(range);
        }
        lists.push(list);
    }
    Some(lists)
}
