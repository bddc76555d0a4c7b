//! The target of an export: `mrt0`, `pos1`, `param7`.

use hsaco_table::Set::{self, *};

use crate::parse::{Cursor, Parse};
use crate::print::Text;

/// A name, its first target, how many it numbers (0 for none), and the first and last set with it.
#[rustfmt::skip]
const TARGETS: [(&str, u32, u32, Set, Set); 9] = [
    ("mrtz",           8,  0,  Set::FIRST, Set::LAST),
    ("mrt",            0,  8,  Set::FIRST, Set::LAST),
    ("null",           9,  0,  Set::FIRST, Gfx1030),
    ("pos",            12, 4,  Set::FIRST, Gfx950),
    ("pos",            12, 5,  Gfx1010,    Set::LAST),
    ("prim",           20, 0,  Gfx1010,    Set::LAST),
    ("dual_src_blend", 21, 2,  Gfx1100,    Set::LAST),
    ("param",          32, 32, Set::FIRST, Gfx1030),
    ("param",          32, 32, Gfx1310,    Set::LAST),
];

fn targets(set: Set) -> impl Iterator<Item = (&'static str, u32, u32)> {
    TARGETS.into_iter().filter(move |row| set.within(row.3, row.4)).map(|row| (row.0, row.1, row.2))
}

pub fn print(target: u32, set: Set, out: &mut Vec<u8>) {
    let found = targets(set).find(|&(_, first, count)| (first..first + count.max(1)).contains(&target));
    let (name, first, count) = found.unwrap_or(("invalid_target_", 0, 1));
    out.text(name);
    if count > 0 {
        out.decimal((target - first).into());
    }
}

pub fn parse(set: Set, cursor: &mut Cursor) -> Parse<u32> {
    let target = |text: &[u8]| {
        targets(set).find_map(|(name, first, count)| match text.strip_prefix(name.as_bytes())? {
            [] => (count == 0).then_some(first),
            digits => (0..count).find(|index| index.to_string().as_bytes() == digits).map(|index| first + index),
        })
    };
    cursor.name(target, "this processor has no such export target")
}
