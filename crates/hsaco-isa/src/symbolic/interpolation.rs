//! What an interpolation reads: `attr3.y` and `p10`.

use super::position;
use crate::parse::{Cursor, Parse};
use crate::print::Text;

const CHANNELS: [&str; 4] = [".x", ".y", ".z", ".w"];
const SLOTS: [&str; 3] = ["p10", "p20", "p0"];

pub fn print_attribute(attribute: u32, channel: u32, out: &mut Vec<u8>) {
    out.text("attr");
    out.decimal(attribute.into());
    out.text(CHANNELS[channel as usize]);
}

/// The attribute and the channel.
pub fn parse_attribute(cursor: &mut Cursor) -> Parse<(u32, u32)> {
    let read = |name: &[u8]| {
        let (digits, channel) = name.strip_prefix(b"attr")?.split_last_chunk::<2>()?;
        let attribute = std::str::from_utf8(digits).ok()?.parse().ok().filter(|&attribute| attribute <= 32)?;
        Some((attribute, position(&CHANNELS, channel)?))
    };
    cursor.name(read, "expected an attribute from attr0.x to attr32.w")
}

pub fn print_slot(slot: u32, out: &mut Vec<u8>) {
    match SLOTS.get(slot as usize) {
        Some(name) => out.text(name),
        None => {
            out.text("invalid_param_");
            out.decimal(slot.into());
        }
    }
}

pub fn parse_slot(cursor: &mut Cursor) -> Parse<u32> {
    cursor.name(|name| position(&SLOTS, name), "expected p0, p10 or p20")
}
