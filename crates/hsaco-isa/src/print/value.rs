//! The text of registers and constants.

use hsaco_table::{Accepts, Habits, Half, Number, Rules, Set, VCC, Value};

use super::{Deferred, Text};
use crate::constant;
use crate::instruction::{Mark, Origin};
use crate::register::{Named, Span};
use crate::{File, HighVgprs, Instruction, Register};

/// Ready text for the operand codes that mean the same everywhere, as one, two and four registers.
/// The last byte is the length, or 0 where the long way must be taken.
static COMMON: [[[u8; 16]; 512]; 3] = [common(1), common(2), common(4)];

const fn common(count: usize) -> [[u8; 16]; 512] {
    const fn push(text: &mut [u8; 16], byte: u8) {
        text[text[15] as usize] = byte;
        text[15] += 1;
    }
    const fn number(text: &mut [u8; 16], value: usize) {
        if value >= 10 {
            number(text, value / 10);
        }
        push(text, b'0' + (value % 10) as u8);
    }
    let mut table = [[0; 16]; 512];
    let mut code = 0;
    while code < table.len() {
        let (text, first) = (&mut table[code], code % 256);
        if let Some(integer) = constant::inline_integer(code as u16) {
            if integer < 0 {
                push(text, b'-');
            }
            number(text, integer.unsigned_abs() as usize);
        } else if code >= 256 || (code < 102 && code % count == 0) {
            push(text, if code >= 256 { b'v' } else { b's' });
            if count == 1 {
                number(text, first);
            } else {
                push(text, b'[');
                number(text, first);
                push(text, b':');
                number(text, first + count - 1);
                push(text, b']');
            }
        }
        code += 1;
    }
    table
}

pub fn print_register(register: Register, set: Set, out: &mut Vec<u8>) {
    match register.file {
        File::Sgpr if register.runs_into_vcc() => return print_list(register, set, out),
        File::Sgpr => out.push(b's'),
        File::Vgpr => out.push(b'v'),
        File::Agpr => out.push(b'a'),
        File::Ttmp => out.text("ttmp"),
        File::Named => {
            let Some(named) = Named::at(set, register.first, register.count) else { return };
            out.text(named.name);
            if named.span == Span::Pair && register.count == 1 {
                out.text(if register.first == named.code { "_lo" } else { "_hi" });
            }
            return;
        }
    }
    if register.count == 1 {
        return out.decimal(register.first.into());
    }
    out.push(b'[');
    out.decimal(register.first.into());
    out.push(b':');
    out.decimal(register.last().into());
    out.push(b']');
}

/// A tuple as each of its registers: `[s104,s105,vcc_lo]`.
#[cold]
fn print_list(tuple: Register, set: Set, out: &mut Vec<u8>) {
    out.push(b'[');
    out.joined(",", tuple.first..=tuple.last(), |out, first| {
        print_register(Register { file: if first < VCC { File::Sgpr } else { File::Named }, first, count: 1 }, set, out)
    });
    out.push(b']');
}

pub fn print_inline(code: u16, number: Number, out: &mut Vec<u8>) {
    match constant::inline_integer(code) {
        Some(integer) => out.decimal(integer),
        None => out.text(constant::float_text(code, number)),
    }
}

impl Instruction {
    #[inline(always)]
    pub(crate) fn print_value(&self, value: &Value, out: &mut Vec<u8>, deferred: Deferred) {
        let (code, count) = (self.code(value), self.count(value));
        let has_signs = self.words.has(value.neg) | self.words.has(value.abs) | self.words.has(value.sext);
        if let (1 | 2 | 4, ..512, Half::Whole | Half::Below128) = (count, code, value.half) {
            let text = &COMMON[usize::from(count / 2)][usize::from(code)];
            if text[15] != 0
                && !has_signs
                && self.origin != Origin::Irregular
                && self.high_vgprs == HighVgprs::default()
            {
                return out.leading(text, text[15].into());
            }
        }
        self.print_with_signs(value, out, deferred, |_| false);
    }

    /// `name_constant` may append a text in the place of a constant, and says whether it did.
    #[inline(never)]
    pub(super) fn print_with_signs(
        &self,
        value: &Value,
        out: &mut Vec<u8>,
        deferred: Deferred,
        name_constant: impl FnOnce(&mut Vec<u8>) -> bool,
    ) {
        let (code, count) = (self.code(value), self.count(value));
        let shows = |bit| self.words.has(bit) && !self.shape().rules.contains(Rules::HIDES_SIGNS);
        let (neg, abs, sext) = (shows(value.neg), shows(value.abs), shows(value.sext));
        let is_constant = constant::is_inline(code) || self.is_literal(code);
        // A minus sign would read as part of the number.
        let call = if sext {
            "sext("
        } else if neg && !abs && is_constant && !self.is_marked(value, code) {
            "neg("
        } else {
            ""
        };
        out.text(if neg && call.is_empty() { "-" } else { call });
        out.leading(b"|", abs.into());
        if count == 0 {
            out.text("off");
        } else if is_constant {
            if !name_constant(out) {
                self.print_constant(value, code, out, deferred);
            }
        } else if let Some(register) = Register::at(self.set, code, count) {
            self.print_with_half(value, register, out);
            if let (File::Vgpr, offset @ 1..) = (register.file, self.high_vgprs.offset(value.port)) {
                out.text(" /*");
                self.print_with_half(value, Register { first: register.first + offset, ..register }, out);
                out.text("*/");
            }
            // LLVM has no complaint where only `null` will do.
            let is_refused =
                || (!self.accepts(value, register) && value.accepts != Accepts::NULL) || self.is_misaligned(register);
            if self.origin == Origin::Irregular && is_refused() {
                self.print_class_complaint(value, out);
            }
        }
        out.leading(b"|", abs.into());
        out.leading(b")", (!call.is_empty()).into());
    }

    fn print_with_half(&self, value: &Value, register: Register, out: &mut Vec<u8>) {
        print_register(register, self.set, out);
        if matches!(value.half, Half::InField | Half::InBit(_)) && register.is_vector() {
            out.text(if self.is_high(value) { ".h" } else { ".l" });
        }
    }

    fn is_marked(&self, value: &Value, code: u16) -> bool {
        self.is_literal(code) && (self.literal.is_deferred || self.literal_mark(value.number) != Mark::None)
    }

    /// The bits of a half, if that is how LLVM shows this code: an inline float in a 16-bit integer.
    pub(crate) fn shown_as_half(&self, value: &Value, code: u16) -> Option<u16> {
        let is_float = constant::is_inline(code) && constant::inline_integer(code).is_none();
        let is_integer = value.number == Number::I16 && value.accepts.contains(Accepts::INLINE);
        let shows_bits = self.has(Habits::FLOATS_AS_BITS) && !self.shape().rules.contains(Rules::SHOWS_FLOATS);
        (is_float && is_integer && !self.is_parsed() && shows_bits)
            .then(|| constant::inline_value(code, Number::F16) as u16)
    }

    /// The inline constant that LLVM shows for a decoded 64-bit literal of the same value, where it gives no mark.
    pub(crate) fn shown_as_inline(&self, value: &Value, code: u16) -> Option<u16> {
        let is_unmarked = value.number.bits() == 64
            && self.is_literal(code)
            && !self.is_parsed()
            && !self.refuses_constants(value)
            && self.literal_mark(value.number) == Mark::None;
        is_unmarked.then(|| constant::inline_code(self.set, self.literal_value(value.number), value.number))?
    }

    fn print_constant(&self, value: &Value, code: u16, out: &mut Vec<u8>, deferred: Deferred) {
        let code = self.shown_as_inline(value, code).unwrap_or(code);
        if let Some(half) = self.shown_as_half(value, code) {
            out.hex(half.into());
        } else if constant::is_inline(code) {
            print_inline(code, value.number, out);
        } else {
            let number = if self.refuses_constants(value) { Number::B32 } else { value.number };
            self.print_literal(number, self.literal_mark(number), out, deferred);
        }
        if self.refuses_constants(value) {
            out.text("/*Invalid immediate*/");
        }
    }

    /// Whether a decoded constant has no place in this operand. On gfx908 one may start the sum of a
    /// matrix product, but a fault of that processor makes the assembler refuse it.
    pub(crate) fn refuses_constants(&self, value: &Value) -> bool {
        let is_accumulator = value.accepts == Accepts::AGPR && self.shape().rules.contains(Rules::ACCUMULATES);
        !(value.accepts.intersects(Accepts::CONSTANT) || (is_accumulator && self.set == Set::Gfx908))
    }

    /// The mark that keeps the literal from being read back as something shorter.
    pub(crate) fn literal_mark(&self, number: Number) -> Mark {
        let value = self.literal_value(number);
        let is_inline = || constant::inline_code(self.set, value, number).is_some();
        match self.literal.size {
            _ if self.is_parsed() => self.literal.mark,
            8 if value >> 32 == 0 => Mark::Lit64,
            8 if self.has(Habits::MARKS_INLINE_DOUBLES) && number.bits() == 64 && is_inline() => Mark::Lit64,
            8 => Mark::None,
            _ if (number != Number::F64 || self.has(Habits::MARKS_INLINE_DOUBLES)) && is_inline() => Mark::Lit,
            _ => Mark::None,
        }
    }

    /// The constant of an instruction that always has one.
    pub(super) fn print_attached_literal(&self, number: Number, out: &mut Vec<u8>, deferred: Deferred) {
        let mark = if !self.is_parsed() && number == Number::F64 {
            self.literal_mark(number)
        } else {
            self.literal.attached_mark
        };
        self.print_literal(
            if number == Number::F16 && !self.is_parsed() { Number::B32 } else { number },
            mark,
            out,
            deferred,
        );
    }

    fn print_literal(&self, number: Number, mark: Mark, out: &mut Vec<u8>, deferred: Deferred) {
        let value = self.literal_value(number);
        if self.literal.is_deferred {
            return deferred(value as u32, out);
        }
        let is_short_double = number == Number::F64 && value as u32 == 0 && mark != Mark::Lit64;
        match (mark, number) {
            (Mark::None, _) if is_short_double => out.hex(value >> 32),
            (Mark::None, Number::I16 | Number::F16) => out.hex((value as u16).into()),
            (Mark::None, Number::Bf16) if !self.is_parsed() => out.hex((value as u16).into()),
            (Mark::None, Number::F64) => out.hex(value),
            (Mark::None, Number::I64) if self.set.has_wide_literals() => out.hex(value),
            (Mark::None, Number::LiteralF16) if (-16..=64).contains(&(value as i32)) => {
                out.decimal((value as i32).into())
            }
            (Mark::None, _) => out.hex((value as u32).into()),
            (Mark::Lit | Mark::Lit64, _) => {
                out.text(if mark == Mark::Lit { "lit(" } else { "lit64(" });
                out.hex(if is_short_double { value >> 32 } else { value });
                out.push(b')');
            }
        }
    }

    /// LLVM's remark on a register that the operand does not take. It names a register class.
    #[cold]
    fn print_class_complaint(&self, value: &Value, out: &mut Vec<u8>) {
        let (accepts, count) = (value.accepts, self.count(value));
        let names_half = matches!(value.half, Half::InField | Half::InBit(_));
        let bits = if names_half { 16 } else { 32 * i64::from(count) };
        out.text("/*Invalid register, operand has '");
        out.text(
            match (accepts.contains(Accepts::VGPR), accepts.contains(Accepts::AGPR), accepts.contains(Accepts::SGPR)) {
                (true, false, true) => "VS_",
                (true, false, false) => {
                    if count == 1 {
                        "VGPR_"
                    } else {
                        "VReg_"
                    }
                }
                (true, true, _) => "AV_",
                (false, true, _) => {
                    if count == 1 {
                        "AGPR_"
                    } else {
                        "AReg_"
                    }
                }
                (false, false, _) => "SReg_",
            },
        );
        out.decimal(bits);
        if matches!(value.half, Half::InField | Half::Below128) {
            out.text("_Lo128");
        } else if count > 1 && accepts.intersects(Accepts::VECTOR) && self.set.aligns_vectors() {
            out.text("_Align2");
        }
        out.text("' register class*/");
    }
}
