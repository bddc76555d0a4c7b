//! The modifiers after an instruction's operands.

use hsaco_table::vocabulary::Vocabulary;
use hsaco_table::{Habits, Modifier, Presence, Rules, Set, Style};

use super::attempt::Attempt;
use super::{Cursor, Fault, Parse};
use crate::instruction::Origin;
use crate::symbolic::{buffer_format, lanes, swizzle, temporal_hint};

const OUT_OF_RANGE: &str = "this modifier cannot hold this value";

/// Whether a word starts this modifier.
#[inline]
fn starts(modifier: &Modifier, word: &[u8]) -> bool {
    match modifier.style {
        _ if matches!(modifier.presence, Presence::Refused | Presence::Hidden) => false,
        Style::OutputScale => matches!(word, b"mul" | b"div"),
        Style::LaneControl => lanes::is_control(word),
        Style::Flag => {
            modifier.keyword.as_bytes() == word || word.strip_prefix(b"no") == Some(modifier.keyword.as_bytes())
        }
        Style::Signed | Style::Unsigned(0 | 11 | 12) if word == b"inst_offset" => {
            modifier.keyword.as_bytes() == b"offset"
        }
        _ => modifier.keyword.as_bytes() == word,
    }
}

impl Attempt<'_> {
    #[inline(always)]
    pub(super) fn modifiers(&mut self, cursor: &mut Cursor) -> Parse<()> {
        if !cursor.is_at_end() {
            self.read_modifiers(cursor)?;
        }
        self.end_modifiers(cursor)
    }

    fn read_modifiers(&mut self, cursor: &mut Cursor) -> Parse<()> {
        let shape = self.instruction.shape();
        let mut rank = 0;
        while !cursor.is_at_end() {
            let (at, word) = (cursor.position(), cursor.word());
            let fault = |cause| Fault { at, cause };
            let Some((index, modifier)) = shape.modifiers().enumerate().find(|entry| starts(entry.1, word)) else {
                let is_word = word.first().is_some_and(u8::is_ascii_alphabetic) && !cursor.is_at_register();
                return Err(fault(if is_word { "this instruction has no such modifier" } else { "too many operands" }));
            };
            cursor.seek(at + word.len());
            if self.given >> index & 1 != 0 {
                return Err(fault("this modifier is given twice"));
            }
            if modifier.rank < rank {
                return Err(fault("this modifier must come before the previous one"));
            }
            (self.given, rank) = (self.given | 1 << index, modifier.rank);
            let value = self.modifier_value(modifier, word, cursor)?;
            self.store(modifier, value).ok_or(fault("`op_sel` disagrees with the halves that the registers name"))?;
            cursor.take(b',');
        }
        Ok(())
    }

    #[inline(always)]
    fn end_modifiers(&mut self, cursor: &Cursor) -> Parse<()> {
        let shape = self.instruction.shape();
        if shape.shows_modifiers && self.lacks_required() {
            return Err(cursor.fault("a modifier that this form needs is missing"));
        }
        if shape.rules.contains(Rules::QUIET_SELECT) && !self.was_given("op_sel") {
            self.instruction.origin = Origin::Unselected;
        }
        if (self.instruction.words.bits() ^ self.instruction.form.fixed()) & shape.checked != 0 {
            let is_allowed = self.instruction.set >= Set::Gfx1200 && self.isa.has(Habits::UNNAMED_RETURN);
            if is_allowed && !shape.rules.contains(Rules::RETURNS) {
                self.instruction.origin = Origin::ReturnsUnnamed;
                return Ok(());
            }
            let cause = "an atomic that names a result needs the cache control that returns it, and one that does not must not have it";
            return Err(Fault { at: self.end, cause });
        }
        Ok(())
    }

    fn lacks_required(&self) -> bool {
        let mut modifiers = self.instruction.shape().modifiers().enumerate();
        modifiers.any(|(index, modifier)| modifier.presence == Presence::Required && self.given >> index & 1 == 0)
    }

    fn was_given(&self, keyword: &str) -> bool {
        let index =
            self.instruction.shape().modifiers().position(|modifier| modifier.keyword.as_bytes() == keyword.as_bytes());
        index.is_some_and(|index| self.given >> index & 1 != 0)
    }

    /// Sets a modifier's bits. Those that a register's `.l` or `.h` has set can only be confirmed.
    fn store(&mut self, modifier: &Modifier, value: u32) -> Option<()> {
        let words = &mut self.instruction.words;
        for (field, part) in modifier.bits.split(value) {
            if self.decided & field.mask() == 0 {
                words.set(field, part);
            } else if value != 0 && words.get(field) != part {
                return None;
            }
        }
        Some(())
    }

    fn modifier_value(&mut self, modifier: &Modifier, word: &[u8], cursor: &mut Cursor) -> Parse<u32> {
        let set = self.instruction.set;
        match modifier.style {
            Style::Flag => return Ok((word == modifier.keyword.as_bytes()).into()),
            Style::LaneControl => return lanes::parse_control(word, set, cursor),
            _ => cursor.expect(b':')?,
        }
        let (at, largest) = (cursor.position(), i64::from(modifier.bits.largest()));
        match modifier.style {
            Style::Unsigned(bits) => cursor.in_range(0, (1 << bits) - 1, OUT_OF_RANGE),
            Style::Signed => cursor.in_range(-(largest + 1) / 2, largest / 2, OUT_OF_RANGE),
            Style::Hex | Style::TruthTable | Style::Flag | Style::LaneControl => {
                cursor.in_range(0, largest, OUT_OF_RANGE)
            }
            Style::Like(syntax) => self.immediate(modifier.bits.0[0], syntax, cursor),
            Style::List(refused) => match bit_list(cursor)? {
                value if value & u32::from(refused) != 0 => {
                    Err(cursor.fault_at(at, "this instruction needs a 0 in one of these places"))
                }
                value => Ok(value),
            },
            Style::Named(names) => named(names, cursor),
            Style::OutputScale => match (word, cursor.integer()?) {
                (_, 1) => Ok(0),
                (b"mul", factor @ (2 | 4)) => Ok(factor.ilog2()),
                (b"div", 2) => Ok(3),
                _ => Err(cursor.fault_at(at, "expected mul:2, mul:4 or div:2")),
            },
            Style::LaneList => lanes::parse_list(8, 3, cursor),
            // The older spelling of `bound_ctrl:1` is `bound_ctrl:0`.
            Style::BoundControl => Ok(cursor.in_range(0, 1, OUT_OF_RANGE)? | u32::from(set < Set::Gfx1100)),
            Style::FetchInactive => Ok(cursor.in_range(0, 1, OUT_OF_RANGE)? + 1),
            Style::TemporalHint => {
                let value;
                (value, self.as_bypass) = temporal_hint::parse(self.instruction.shape().rules, cursor)?;
                Ok(value)
            }
            Style::Swizzle => swizzle::parse(set, cursor),
            Style::BufferFormat => buffer_format::parse(set, cursor),
        }
    }
}

/// `[0,1,1]`, with up to four elements however many the instruction has.
fn bit_list(cursor: &mut Cursor) -> Parse<u32> {
    cursor.expect(b'[')?;
    let mut value = 0;
    for index in 0..4 {
        value |= cursor.in_range(0, 1, "expected 0 or 1")? << index;
        if index == 3 || !cursor.take(b',') {
            break;
        }
    }
    cursor.expect(b']')?;
    Ok(value)
}

fn named(vocabulary: Vocabulary, cursor: &mut Cursor) -> Parse<u32> {
    const CAUSE: &str = "this modifier has no such value";
    let names = vocabulary.names();
    match cursor.take_name(|word| value_named(vocabulary, word)) {
        Some(index) => Ok(index as u32),
        None if vocabulary.takes_numbers() && !cursor.peek().is_ascii_alphabetic() => {
            cursor.in_range(0, names.len() as i64 - 1, CAUSE)
        }
        None => Err(cursor.fault(CAUSE)),
    }
}

/// A dimension may be written without its prefix.
fn value_named(vocabulary: Vocabulary, word: &[u8]) -> Option<usize> {
    let rest = match word.strip_prefix(vocabulary.prefix().as_bytes()) {
        Some(rest) => rest,
        None if vocabulary == Vocabulary::Dimension => word,
        None => return None,
    };
    vocabulary.names().iter().position(|name| name.as_bytes() == rest)
}
