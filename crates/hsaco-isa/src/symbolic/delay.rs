//! The operand of `s_delay_alu`: `instid0(VALU_DEP_1) | instskip(NEXT)`.

use hsaco_table::Field;

use super::position;
use crate::parse::{Cursor, Parse};
use crate::print::Text;

const DEPENDENCIES: &[&str] = &[
    "NO_DEP",
    "VALU_DEP_1",
    "VALU_DEP_2",
    "VALU_DEP_3",
    "VALU_DEP_4",
    "TRANS32_DEP_1",
    "TRANS32_DEP_2",
    "TRANS32_DEP_3",
    "FMA_ACCUM_CYCLE_1",
    "SALU_CYCLE_1",
    "SALU_CYCLE_2",
    "SALU_CYCLE_3",
];
const SKIPS: &[&str] = &["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];

/// Each part's name, bits and values, and what is printed for a value that has no name.
const PARTS: [(&str, Field, &[&str], &str); 3] = [
    ("instid0", Field::new(3, 0), DEPENDENCIES, "/* invalid instid value */"),
    ("instskip", Field::new(6, 4), SKIPS, "/* invalid instskip value */"),
    ("instid1", Field::new(10, 7), DEPENDENCIES, "/* invalid instid value */"),
];

/// Whether every bit lies in a part, and every part has a name.
#[inline]
pub fn is_named(value: u32) -> bool {
    value >> 11 == 0 && PARTS.iter().all(|part| ((value >> part.1.at & part.1.largest()) as usize) < part.2.len())
}

pub fn print(value: u32, out: &mut Vec<u8>) {
    let start = out.len();
    let parts = PARTS.iter().map(|part| (part, value >> part.1.at & part.1.largest())).filter(|entry| entry.1 != 0);
    out.joined(" | ", parts, |out, ((name, _, values, unnamed), index)| {
        out.text(name);
        out.push(b'(');
        out.text(values.get(index as usize).unwrap_or(unnamed));
        out.push(b')');
    });
    if out.len() == start {
        out.push(b'0');
    }
}

pub fn parse(cursor: &mut Cursor) -> Parse<u32> {
    if !cursor.is_at_call() {
        return cursor.bits(16);
    }
    let mut value = 0;
    loop {
        let part = |name: &[u8]| PARTS.iter().find(|part| part.0.as_bytes() == name);
        let (_, field, values, _) = cursor.name(part, "expected instid0, instskip or instid1")?;
        cursor.expect(b'(')?;
        value |= cursor.name(|name| position(values, name), "this part of a delay has no such value")? << field.at;
        cursor.expect(b')')?;
        if !cursor.take(b'|') {
            return Ok(value);
        }
    }
}
