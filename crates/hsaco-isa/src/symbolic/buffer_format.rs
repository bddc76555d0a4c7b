//! The data format of a typed buffer access: `format:[BUF_FMT_32_FLOAT]`.

use hsaco_table::{Generation, Set};

use super::position;
use crate::parse::{Cursor, Parse};
use crate::print::Text;

const NORMAL: u8 = 0b0011_1111;
const ALL: u8 = 0b1011_1111;
const WIDE: u8 = 0b1011_0000;

/// Each layout of the channels, with the kinds of number that it has in gfx10 and from gfx11 on.
/// Those sets number every pairing in this order; the earlier ones have a field for each.
#[rustfmt::skip]
const LAYOUTS: [(&str, u8, u8); 16] = [
    ("INVALID",     0,      0),
    ("8",           NORMAL, NORMAL),
    ("16",          ALL,    ALL),
    ("8_8",         NORMAL, NORMAL),
    ("32",          WIDE,   WIDE),
    ("16_16",       ALL,    ALL),
    ("10_11_11",    ALL,    0b1000_0000),
    ("11_11_10",    ALL,    0b1000_0000),
    ("10_10_10_2",  NORMAL, 0b0011_0011),
    ("2_10_10_10",  NORMAL, NORMAL),
    ("8_8_8_8",     NORMAL, NORMAL),
    ("32_32",       WIDE,   WIDE),
    ("16_16_16_16", ALL,    ALL),
    ("32_32_32",    WIDE,   WIDE),
    ("32_32_32_32", WIDE,   WIDE),
    ("RESERVED_15", 0,      0),
];

/// The layout and the kind of number that stand when the other is given alone.
const DEFAULT: (u32, u32) = (1, 0);

fn kinds(set: Set) -> [&'static str; 8] {
    let sixth = if set.generation() <= Generation::Gfx7 { "SNORM_OGL" } else { "RESERVED_6" };
    ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", sixth, "FLOAT"]
}

fn is_unified(set: Set) -> bool {
    set >= Set::Gfx1010
}

/// The layout and the kind of each unified format, from number 1 on.
fn unified(set: Set) -> impl Iterator<Item = (u32, u32)> {
    LAYOUTS.iter().zip(0..).flat_map(move |(&(_, gfx10, gfx11), layout)| {
        let kinds = if set >= Set::Gfx1100 { gfx11 } else { gfx10 };
        (0..8).filter(move |kind| kinds >> kind & 1 != 0).map(move |kind| (layout, kind))
    })
}

pub fn print(value: u32, set: Set, out: &mut Vec<u8>) {
    let names = |(layout, kind): (u32, u32)| (LAYOUTS[layout as usize].0, kinds(set)[kind as usize]);
    if !is_unified(set) {
        let (layout, kind) = names((value & 15, value >> 4));
        let parts =
            [("BUF_DATA_FORMAT_", layout, value & 15 != DEFAULT.0), ("BUF_NUM_FORMAT_", kind, value >> 4 != DEFAULT.1)];
        out.push(b'[');
        out.joined(",", parts.iter().filter(|part| part.2), |out, part| out.joined("", [part.0, part.1], Vec::text));
        out.push(b']');
    } else if value == 0 {
        out.text("[BUF_FMT_INVALID]");
    } else if let Some((layout, kind)) = unified(set).nth(value as usize - 1).map(names) {
        out.joined("", ["[BUF_FMT_", layout, "_", kind, "]"], Vec::text);
    } else {
        out.decimal(value.into());
    }
}

fn layout_named(name: &[u8]) -> Option<u32> {
    position(&LAYOUTS.map(|layout| layout.0), name)
}

fn unified_number(pairing: (u32, u32), set: Set) -> Option<u32> {
    if pairing == (0, 0) {
        return Some(0);
    }
    unified(set).position(|known| known == pairing).map(|index| index as u32 + 1)
}

/// The number of a name such as `BUF_FMT_32_FLOAT`.
fn unified_named(name: &[u8], set: Set) -> Option<u32> {
    match name.strip_prefix(b"BUF_FMT_").filter(|_| is_unified(set))? {
        b"INVALID" => Some(0),
        name => {
            let split = name.iter().rposition(|&byte| byte == b'_')?;
            unified_number((layout_named(&name[..split])?, position(&kinds(set), &name[split + 1..])?), set)
        }
    }
}

/// Which part a name gives, the layout (0) or the kind (1), and its value.
fn part_named(name: &[u8], set: Set) -> Option<(usize, u32)> {
    match name.strip_prefix(b"BUF_DATA_FORMAT_") {
        Some(layout) => Some((0, layout_named(layout)?)),
        None => Some((1, position(&kinds(set), name.strip_prefix(b"BUF_NUM_FORMAT_")?)?)),
    }
}

/// Reads what follows `format:`.
pub fn parse(set: Set, cursor: &mut Cursor) -> Parse<u32> {
    if !cursor.take(b'[') {
        return cursor.in_range(0, 127, "expected a format in brackets, or its number from 0 to 127");
    }
    let at = cursor.position();
    let value = match cursor.take_name(|name| unified_named(name, set)) {
        Some(value) => value,
        None => {
            let (layout, kind) = parse_parts(set, cursor)?;
            let value = if is_unified(set) { unified_number((layout, kind), set) } else { Some(layout | kind << 4) };
            value.ok_or(cursor.fault_at(at, "this processor has no such format"))?
        }
    };
    cursor.expect(b']')?;
    Ok(value)
}

/// A layout, a kind of number, or one of each in either order.
fn parse_parts(set: Set, cursor: &mut Cursor) -> Parse<(u32, u32)> {
    let mut parts = [None; 2];
    for _ in 0..2 {
        let (index, value) = cursor.name(
            |name| part_named(name, set).filter(|&(index, _)| parts[index].is_none()),
            "this processor has no such format, or that part is given twice",
        )?;
        parts[index] = Some(value);
        if parts.iter().all(Option::is_some) || !cursor.take(b',') {
            break;
        }
    }
    Ok((parts[0].unwrap_or(DEFAULT.0), parts[1].unwrap_or(DEFAULT.1)))
}

/// The older way, before the offset register: `format:22,` from gfx10 on, else `dfmt:4, nfmt:7,`.
pub fn parse_leading(set: Set, cursor: &mut Cursor) -> Parse<Option<u32>> {
    if is_unified(set) {
        let value = cursor
            .take_keyword("format")
            .then(|| cursor.in_range(0, 127, "the format must be from 0 to 127"))
            .transpose()?;
        cursor.take(b',');
        return Ok(value);
    }
    let mut parts = [None; 2];
    for (index, keyword, most) in [(0, "dfmt", 15), (1, "nfmt", 7), (0, "dfmt", 15)] {
        if parts[index].is_none() && cursor.take_keyword(keyword) {
            parts[index] = Some(cursor.in_range(0, most, "this part of the format is out of range")?);
            cursor.take(b',');
        }
    }
    Ok((parts != [None; 2]).then(|| parts[0].unwrap_or(DEFAULT.0) | parts[1].unwrap_or(DEFAULT.1) << 4))
}
