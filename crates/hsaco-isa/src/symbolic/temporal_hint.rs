//! How long data should stay in the caches, from gfx12 on: `th:TH_LOAD_NT`.

use hsaco_table::Rules;

use super::position;
use crate::parse::{Cursor, Parse};
use crate::print::Text;

const SYSTEM_SCOPE: u32 = 3;
/// The value that reads as `BYPASS` at system scope.
const BYPASS: u32 = 3;

/// The names by value; empty where there is none.
fn names(rules: Rules) -> (&'static str, [&'static str; 8]) {
    if rules.contains(Rules::ATOMIC) {
        ("TH_ATOMIC_", ["RT", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "CASCADE_RT", "CASCADE_NT", "CASCADE_NT"])
    } else if rules.contains(Rules::STORE) {
        ("TH_STORE_", ["RT", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"])
    } else {
        ("TH_LOAD_", ["RT", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT", ""])
    }
}

pub fn print(value: u32, rules: Rules, scope: u32, out: &mut Vec<u8>) {
    let (prefix, names) = names(rules);
    match names[value as usize] {
        "" => out.hex(value.into()),
        name if name.starts_with("CASCADE") && scope < 2 => {
            out.text(prefix);
            out.hex(value.into());
        }
        "LU" | "WB" if scope == SYSTEM_SCOPE => out.joined("", [prefix, "BYPASS"], Vec::text),
        name => out.joined("", [prefix, name], Vec::text),
    }
}

/// The value, and whether it was written as `BYPASS`.
pub fn parse(rules: Rules, cursor: &mut Cursor) -> Parse<(u32, bool)> {
    let (prefix, names) = names(rules);
    let read = |name: &[u8]| match name.strip_prefix(prefix.as_bytes()) {
        // A hint of zero does nothing, so it suits any kind of access.
        _ if matches!(name, b"TH_DEFAULT" | b"TH_LOAD_RT" | b"TH_STORE_RT" | b"TH_ATOMIC_RT") => Some((0, false)),
        Some(b"RT_RETURN") if rules.contains(Rules::ATOMIC) => Some((1, false)),
        Some(b"BYPASS") if !rules.contains(Rules::ATOMIC) => Some((BYPASS, true)),
        rest => position(&names, rest.filter(|rest| !rest.is_empty())?).map(|value| (value, false)),
    };
    let scalar = |&(value, _): &(u32, bool)| value < 4 || !rules.contains(Rules::SCALAR_MEMORY);
    cursor.name(|name| read(name).filter(scalar), "this kind of access has no such temporal hint")
}

/// Whether a hint was written by the name that it has at this scope.
pub fn suits_scope(value: u32, as_bypass: bool, scope: u32) -> bool {
    value != BYPASS || as_bypass == (scope == SYSTEM_SCOPE)
}
