//! The operands that indexing applies to: `gpr_idx(SRC0,DST)`.

use super::position;
use crate::parse::{Cursor, Parse};
use crate::print::Text;

const OPERANDS: [&str; 4] = ["SRC0", "SRC1", "SRC2", "DST"];

pub fn print(value: u32, out: &mut Vec<u8>) {
    if value > 15 {
        return out.hex(value.into());
    }
    out.text("gpr_idx(");
    out.joined(",", (0..4).filter(|index| value >> index & 1 != 0), |out, index| out.text(OPERANDS[index]));
    out.push(b')');
}

pub fn parse(cursor: &mut Cursor) -> Parse<u32> {
    if !cursor.take_call("gpr_idx") {
        return cursor.in_range(0, 15, "expected gpr_idx(…) or a number from 0 to 15");
    }
    let mut value = 0;
    while !cursor.take(b')') {
        if value != 0 {
            cursor.expect(b',')?;
        }
        let unseen = |name: &[u8]| position(&OPERANDS, name).filter(|index| value >> index & 1 == 0);
        value |= 1 << cursor.name(unseen, "expected SRC0, SRC1, SRC2 or DST, each at most once")?;
    }
    Ok(value)
}
