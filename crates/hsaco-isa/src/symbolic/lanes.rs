//! Which lane each lane reads from in DPP: `row_shl:1`, `quad_perm:[0,1,2,3]`, `dpp8:[…]`.

use hsaco_table::Rules;
use hsaco_table::Set::{self, *};

use crate::Instruction;
use crate::parse::{Cursor, Parse};
use crate::print::Text;

/// A keyword, the control for its least number, its least and greatest number, and the sets with it.
struct Control(&'static str, u32, Option<(u32, u32)>, Set, Set);

#[rustfmt::skip]
const CONTROLS: [Control; 14] = [
    Control("row_shl",         0x101, Some((1, 15)),  Set::FIRST, Set::LAST),
    Control("row_shr",         0x111, Some((1, 15)),  Set::FIRST, Set::LAST),
    Control("row_ror",         0x121, Some((1, 15)),  Set::FIRST, Set::LAST),
    Control("wave_shl",        0x130, Some((1, 1)),   Set::FIRST, Gfx950),
    Control("wave_rol",        0x134, Some((1, 1)),   Set::FIRST, Gfx950),
    Control("wave_shr",        0x138, Some((1, 1)),   Set::FIRST, Gfx950),
    Control("wave_ror",        0x13c, Some((1, 1)),   Set::FIRST, Gfx950),
    Control("row_mirror",      0x140, None,           Set::FIRST, Set::LAST),
    Control("row_half_mirror", 0x141, None,           Set::FIRST, Set::LAST),
    Control("row_bcast",       0x142, Some((15, 15)), Set::FIRST, Gfx950),
    Control("row_bcast",       0x143, Some((31, 31)), Set::FIRST, Gfx950),
    Control("row_newbcast",    0x150, Some((0, 15)),  Gfx90a,     Gfx950),
    Control("row_share",       0x150, Some((0, 15)),  Gfx1010,    Set::LAST),
    Control("row_xmask",       0x160, Some((0, 15)),  Gfx1010,    Set::LAST),
];

/// Whether a control broadcasts one lane of each row, which is all that 64-bit operands allow.
pub fn is_row_broadcast(control: u32) -> bool {
    (0x150..0x160).contains(&control)
}

pub fn print_list(value: u32, lanes: u32, width: u32, out: &mut Vec<u8>) {
    out.push(b'[');
    out.joined(",", 0..lanes, |out, lane| out.push(b'0' + (value >> (lane * width) & ((1 << width) - 1)) as u8));
    out.push(b']');
}

pub fn parse_list(lanes: u32, width: u32, cursor: &mut Cursor) -> Parse<u32> {
    let mut value = 0;
    for lane in 0..lanes {
        cursor.expect(if lane == 0 { b'[' } else { b',' })?;
        value |= cursor.in_range(0, (lanes - 1).into(), "there is no such lane in the group")? << (lane * width);
    }
    cursor.expect(b']')?;
    Ok(value)
}

pub fn print_control(value: u32, instruction: &Instruction, out: &mut Vec<u8>) {
    if instruction.shape().rules.contains(Rules::WIDE_DPP) && !is_row_broadcast(value) {
        return out.text("/* DP ALU dpp only supports row_newbcast */");
    }
    if value < 0x100 {
        out.text("quad_perm:");
        return print_list(value, 4, 2, out);
    }
    for &Control(keyword, first, numbers, first_set, last_set) in &CONTROLS {
        let (least, most) = numbers.unwrap_or_default();
        if instruction.set.within(first_set, last_set) && (first..=first + most - least).contains(&value) {
            out.text(keyword);
            if numbers.is_some() {
                out.push(b':');
                out.decimal((value - first + least).into());
            }
            return;
        }
    }
    out.text("/* Invalid dpp_ctrl value */");
}

pub fn is_control(keyword: &[u8]) -> bool {
    keyword == b"quad_perm" || CONTROLS.iter().any(|control| control.0.as_bytes() == keyword)
}

/// Reads what follows a keyword for which [`is_control`] holds.
pub fn parse_control(keyword: &[u8], set: Set, cursor: &mut Cursor) -> Parse<u32> {
    if keyword == b"quad_perm" {
        cursor.expect(b':')?;
        return parse_list(4, 2, cursor);
    }
    let mut controls = CONTROLS
        .iter()
        .filter(|control| control.0.as_bytes() == keyword && set.within(control.3, control.4))
        .peekable();
    if let &&Control(_, value, None, ..) =
        controls.peek().ok_or(cursor.fault("this processor has no such lane control"))?
    {
        return Ok(value);
    }
    cursor.expect(b':')?;
    let (at, number) = (cursor.position(), cursor.integer()?);
    let value = |&Control(_, first, numbers, ..): &Control| {
        let ((least, most), number) = (numbers?, u32::try_from(number).ok()?);
        (least..=most).contains(&number).then(|| first + number - least)
    };
    controls.find_map(value).ok_or(cursor.fault_at(at, "this lane control does not take this number"))
}
