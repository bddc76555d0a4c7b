//! The pattern of `ds_swizzle_b32`: `offset:swizzle(SWAP,4)`.

use hsaco_table::Set;

use super::position;
use crate::parse::{Cursor, Parse};
use crate::print::Text;

const QUAD_PERM: u32 = 0x8000;
const ROTATE: u32 = 0xc000;
const FFT: u32 = 0xe000;
const MODES: [&str; 7] = ["QUAD_PERM", "BITMASK_PERM", "SWAP", "REVERSE", "BROADCAST", "ROTATE", "FFT"];

/// A lane reads from `((lane & and) | or) ^ xor`.
fn masks(and: u32, or: u32, xor: u32) -> u32 {
    and | or << 5 | xor << 10
}

fn print_call(out: &mut Vec<u8>, mode: &str, numbers: &[u32]) {
    out.joined("", ["swizzle(", mode, ","], Vec::text);
    out.joined(",", numbers, |out, &number| out.decimal(number.into()));
    out.push(b')');
}

pub fn print(value: u32, set: Set, out: &mut Vec<u8>) {
    let (and, or, xor) = (value & 31, value >> 5 & 31, value >> 10 & 31);
    let group = 32 - and;
    match value {
        FFT.. if set >= Set::Gfx9Generic => print_call(out, "FFT", &[and]),
        ROTATE.. if set >= Set::Gfx9Generic => print_call(out, "ROTATE", &[xor & 1, or]),
        _ if value & 0xff00 == QUAD_PERM => print_call(out, "QUAD_PERM", &[0, 2, 4, 6].map(|shift| value >> shift & 3)),
        QUAD_PERM.. => out.decimal(value.into()),
        _ if (and, or) == (31, 0) && xor.is_power_of_two() => print_call(out, "SWAP", &[xor]),
        _ if (and, or) == (31, 0) && xor > 0 && (xor + 1).is_power_of_two() => print_call(out, "REVERSE", &[xor + 1]),
        _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => {
            print_call(out, "BROADCAST", &[group, or])
        }
        _ => {
            // What each bit of a lane's number becomes when it is 0 and when it is 1.
            let (from_zero, from_one) = (or ^ xor, (and | or) ^ xor);
            out.text("swizzle(BITMASK_PERM,\"");
            out.extend((0..5).rev().map(|bit| b"0pi1"[(2 * (from_zero >> bit & 1) + (from_one >> bit & 1)) as usize]));
            out.text("\")");
        }
    }
}

pub fn parse(set: Set, cursor: &mut Cursor) -> Parse<u32> {
    if !cursor.take_call("swizzle") {
        return cursor.in_range(0, 0xffff, "expected swizzle(…) or a number of 16 bits");
    }
    let known = if set >= Set::Gfx9Generic { &MODES[..] } else { &MODES[..5] };
    let mode = cursor.name(|name| position(known, name), "this processor has no such swizzle mode")?;
    let value = match MODES[mode as usize] {
        "QUAD_PERM" => {
            let mut value = QUAD_PERM;
            for lane in 0..4 {
                value |= next_number(cursor, 3)? << (2 * lane);
            }
            value
        }
        "SWAP" => masks(31, 0, next_group_size(cursor, 1, 16)?),
        "REVERSE" => masks(31, 0, next_group_size(cursor, 2, 32)? - 1),
        "BROADCAST" => {
            let size = next_group_size(cursor, 2, 32)?;
            masks(32 - size, next_number(cursor, size - 1)?, 0)
        }
        "ROTATE" => ROTATE | masks(0, 0, next_number(cursor, 1)?) | masks(0, next_number(cursor, 31)?, 0),
        "FFT" => FFT | next_number(cursor, 31)?,
        _ => parse_bit_mask(cursor)?,
    };
    cursor.expect(b')')?;
    Ok(value)
}

fn next_number(cursor: &mut Cursor, most: u32) -> Parse<u32> {
    cursor.expect(b',')?;
    cursor.in_range(0, most.into(), "this number is out of range for the mode")
}

fn next_group_size(cursor: &mut Cursor, least: u32, most: u32) -> Parse<u32> {
    match next_number(cursor, most)? {
        size if size >= least && size.is_power_of_two() => Ok(size),
        _ => Err(cursor.fault("the size of a group must be a power of two, and in range for the mode")),
    }
}

fn parse_bit_mask(cursor: &mut Cursor) -> Parse<u32> {
    cursor.expect(b',')?;
    cursor.expect(b'"')?;
    let effects = [(b'0', masks(0, 0, 0)), (b'1', masks(0, 1, 0)), (b'p', masks(1, 0, 0)), (b'i', masks(1, 0, 1))];
    let mut value = 0;
    for bit in (0..5).rev() {
        let effect = effects.iter().find(|effect| cursor.take_adjacent(effect.0));
        value |= effect.ok_or(cursor.fault("expected five of 0, 1, p and i"))?.1 << bit;
    }
    cursor.expect(b'"')?;
    Ok(value)
}
