//! The text of modifiers.

use hsaco_table::{Modifier, Presence, Style};

use super::{Text, sign_extended};
use crate::Instruction;
use crate::instruction::Origin;
use crate::symbolic::{buffer_format, lanes, swizzle, temporal_hint};

impl Instruction {
    pub(super) fn print_modifiers(&self, out: &mut Vec<u8>) {
        for modifier in self.shape().modifiers() {
            let value = self.words.gather(&modifier.bits);
            if (value != modifier.default.into() || modifier.presence.is_always()) && !self.withholds(modifier) {
                out.push(b' ');
                self.print_modifier(modifier, value, out);
            }
        }
    }

    #[inline]
    fn withholds(&self, modifier: &Modifier) -> bool {
        modifier.presence == Presence::Hidden
            || (self.origin == Origin::Unselected && matches!(modifier.style, Style::List(_)))
    }

    #[inline(always)]
    fn print_modifier(&self, modifier: &Modifier, value: u32, out: &mut Vec<u8>) {
        match modifier.style {
            Style::OutputScale => return out.text(["", "mul:2", "mul:4", "div:2"][value as usize]),
            Style::LaneControl => return lanes::print_control(value, self, out),
            _ => out.leading(&modifier.keyword.bytes, modifier.keyword.length.into()),
        }
        out.leading(b":", (modifier.style != Style::Flag).into());
        match modifier.style {
            Style::Flag | Style::OutputScale | Style::LaneControl => {}
            Style::Unsigned(_) | Style::BoundControl => out.decimal(value.into()),
            Style::Signed => out.decimal(sign_extended(value, modifier.bits.width())),
            Style::Hex => out.hex(value.into()),
            Style::TruthTable if value <= 10 => out.decimal(value.into()),
            Style::TruthTable => out.hex(value.into()),
            Style::FetchInactive => out.push(b'1'),
            Style::Like(syntax) => self.print_immediate(modifier.bits.0[0], syntax, out),
            Style::List(_) => {
                out.push(b'[');
                out.joined(",", 0..modifier.bits.width(), |out, index| out.push(b'0' + (value >> index & 1) as u8));
                out.push(b']');
            }
            Style::Named(names) => match names.names().get(value as usize) {
                Some(name) => {
                    out.text(names.prefix());
                    out.text(name);
                }
                None => out.decimal(value.into()),
            },
            Style::LaneList => lanes::print_list(value, 8, 3, out),
            Style::TemporalHint => temporal_hint::print(value, self.shape().rules, self.modifier("scope"), out),
            Style::Swizzle => swizzle::print(value, self.set, out),
            Style::BufferFormat => buffer_format::print(value, self.set, out),
        }
    }
}
