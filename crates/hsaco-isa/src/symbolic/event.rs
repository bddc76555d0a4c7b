//! What `s_wait_event` waits for: `{ export_ready: 1 }`.

use hsaco_table::Set;

use crate::parse::{Cursor, Parse};
use crate::print::Text;

/// The one field of a set, and its bit. LLVM 23 prints `export_ready` from this bit, but assembles it into bit 0.
fn field(set: Set) -> (&'static str, u32) {
    if set >= Set::Gfx1200 { ("export_ready", 1) } else { ("dont_wait_export_ready", 0) }
}

pub fn print(value: u32, set: Set, out: &mut Vec<u8>) {
    let (name, at) = field(set);
    if value & !(1 << at) != 0 {
        return out.hex(value.into());
    }
    out.joined("", ["{ ", name, if value == 0 { ": 0 }" } else { ": 1 }" }], Vec::text);
}

pub fn parse(set: Set, cursor: &mut Cursor) -> Parse<u32> {
    if !cursor.take(b'{') {
        return cursor.in_range(0, 0xffff, "expected an event in braces, or a number of 16 bits");
    }
    if cursor.take(b'}') {
        return Ok(0);
    }
    let (name, at) = field(set);
    if !cursor.take_keyword(name) {
        return Err(cursor.fault("this processor has no such event"));
    }
    let value = cursor.in_range(0, 1, "expected 0 or 1")?;
    cursor.take(b',');
    cursor.expect(b'}')?;
    Ok(value << at)
}
