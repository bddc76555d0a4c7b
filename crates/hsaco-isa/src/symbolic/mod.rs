//! Operands with a small language of their own. Each module prints one and parses it.

pub mod buffer_format;
pub mod counters;
pub mod delay;
pub mod event;
pub mod export;
pub mod gpr_index;
pub mod hwreg;
pub mod interpolation;
pub mod lanes;
pub mod sendmsg;
pub mod swizzle;
pub mod temporal_hint;
pub mod version;

use hsaco_table::Set;

/// A name for a number, and the first and last set in which it is one.
struct Entry(&'static str, u32, Set, Set);

impl Entry {
    fn is_in(&self, set: Set) -> bool {
        set.within(self.2, self.3)
    }
}

/// The first name that a number has in a set.
fn name_of(entries: &[Entry], value: u32, set: Set) -> Option<&'static str> {
    entries.iter().find(|entry| entry.1 == value && entry.is_in(set)).map(|entry| entry.0)
}

/// What a name means in a set: nothing if no set has it, and `Some(None)` if only others do.
fn value_of(entries: &[Entry], name: &[u8], set: Set) -> Option<Option<u32>> {
    let mut named = entries.iter().filter(|entry| entry.0.as_bytes() == name).peekable();
    named.peek()?;
    Some(named.find(|entry| entry.is_in(set)).map(|entry| entry.1))
}

fn position(names: &[&str], name: &[u8]) -> Option<u32> {
    names.iter().position(|known| known.as_bytes() == name).map(|index| index as u32)
}
