//! An operand that is a register or a constant, with its signs: `-|v1|`, `neg(0.5)`, `lit(1)`.

use hsaco_table::{Accepts, Habits, Half, Number, Operand, Rules, Value, Width};

use super::attempt::Attempt;
use super::register::Written;
use super::{Cursor, Fault, Parse};
use crate::constant::{self, LITERAL, WIDE_LITERAL};
use crate::instruction::{Literal, Mark, Origin};
use crate::{Extent, File, Register};

/// What is written around a register or a constant.
#[derive(Clone, Copy, Default)]
struct Wrapping {
    neg: bool,
    abs: bool,
    sext: bool,
    mark: Mark,
    /// Whether `abs` is written with bars.
    barred: bool,
    parentheses: u8,
}

#[derive(Clone, Copy)]
enum Constant {
    Integer(i64),
    Float(f64),
    Deferred(u32),
}

impl Wrapping {
    fn open(cursor: &mut Cursor) -> Parse<Self> {
        let (start, mut wrapping) = (cursor.position(), Self::default());
        // Before a number, a minus sign belongs to the number.
        let minus = cursor.take(b'-');
        if cursor.peek() == b'-' {
            return Err(cursor.fault("write `neg(…)` to negate a negative number"));
        }
        wrapping.neg = minus && (cursor.peek() == b'|' || cursor.word() == b"abs" || cursor.is_at_register());
        if !wrapping.neg {
            cursor.seek(start);
        }
        let sext = !minus && wrapping.take_call(cursor, "sext");
        let (neg, abs) =
            (!sext && !minus && wrapping.take_call(cursor, "neg"), !sext && wrapping.take_call(cursor, "abs"));
        let mark = if wrapping.take_call(cursor, "lit") {
            Mark::Lit
        } else if wrapping.take_call(cursor, "lit64") {
            Mark::Lit64
        } else {
            Mark::None
        };
        if matches!(cursor.word(), b"neg" | b"abs" | b"lit" | b"lit64") {
            return Err(cursor.fault("expected `(` after this modifier, with `neg`, `abs` and `lit` in that order"));
        }
        let barred = !sext && !abs && cursor.take(b'|');
        Ok(Self { neg: neg || wrapping.neg, abs: abs || barred, sext, mark, barred, ..wrapping })
    }

    fn take_call(&mut self, cursor: &mut Cursor, name: &str) -> bool {
        if !cursor.take_call(name) {
            return false;
        }
        self.parentheses += 1;
        true
    }

    fn close(self, cursor: &mut Cursor) -> Parse<()> {
        if self.barred {
            cursor.expect(b'|')?;
        }
        for _ in 0..self.parentheses {
            cursor.expect(b')')?;
        }
        Ok(())
    }

    fn constant(self, cursor: &mut Cursor) -> Parse<Constant> {
        let (at, extent) = (cursor.position(), if self.barred { Extent::Primary } else { Extent::Whole });
        if let Some(integer) = cursor.take_plain_integer(extent) {
            return Ok(Constant::Integer(integer));
        }
        if let Some(float) = cursor.take_float() {
            return Ok(Constant::Float(float));
        }
        match cursor.expression(extent)? {
            crate::Value::Known(integer) => Ok(Constant::Integer(integer)),
            crate::Value::Deferred(_) if self.neg || self.abs || self.sext => {
                Err(cursor.fault_at(at, "a value with a sign modifier must be known here"))
            }
            crate::Value::Deferred(expression) => Ok(Constant::Deferred(expression)),
        }
    }
}

/// What an operand takes, in words.
fn expectation(value: &Value) -> &'static str {
    let has = |class| value.accepts.intersects(class);
    match (has(Accepts::VGPR), has(Accepts::AGPR), has(Accepts::SGPR), has(Accepts::INLINE)) {
        (true, _, true, _) => "this operand does not take this register",
        (true, true, false, false) => "expected a VGPR or an AGPR",
        (true, true, false, true) => "expected a VGPR, an AGPR or an inline constant",
        (true, false, false, false) => "expected a VGPR",
        (true, false, false, true) => "expected a VGPR or an inline constant",
        (false, true, ..) => "expected an AGPR",
        (false, false, true, false) => "expected a scalar register that this operand takes",
        (false, false, true, true) => "expected a constant, or a scalar register that this operand takes",
        (false, false, false, true) => "expected `m0` or an inline constant",
        (false, false, false, false) => "expected `null`",
    }
}

impl Attempt<'_> {
    #[inline(always)]
    pub(super) fn value(&mut self, index: usize, value: &Value, cursor: &mut Cursor) -> Parse<()> {
        let at = cursor.position();
        let Some(register) = cursor.take_plain_register(self.isa) else {
            return self.other_value(index, value, cursor);
        };
        if !register.is_vector() {
            self.possible_scalars += 1;
        }
        let written = Written { register, high: None, stretches: false };
        self.register(index, value, written).map_err(|cause| Fault { at, cause })
    }

    #[inline(never)]
    fn other_value(&mut self, index: usize, value: &Value, cursor: &mut Cursor) -> Parse<()> {
        let at = cursor.position();
        self.possible_scalars += 1;
        match cursor.take_register(self.isa)? {
            Some(written) => self.register(index, value, written).map_err(|cause| Fault { at, cause }),
            None => self.wrapped_value(index, value, cursor),
        }
    }

    fn wrapped_value(&mut self, index: usize, value: &Value, cursor: &mut Cursor) -> Parse<()> {
        let at = cursor.position();
        let fault = |cause| Fault { at, cause };
        if cursor.is_at_end() {
            return Err(fault("an operand is missing"));
        }
        if matches!(value.width, Width::BufferAddress(..)) && cursor.take_word("off") {
            return Ok(());
        }
        let mut wrapping = if cursor.peek().is_ascii_digit() { Wrapping::default() } else { Wrapping::open(cursor)? };
        if let Some(written) = cursor.take_register(self.isa)?.filter(|_| wrapping.mark == Mark::None) {
            self.register(index, value, written).map_err(fault)?;
        } else if value.accepts.intersects(Accepts::CONSTANT) {
            let constant = wrapping.constant(cursor)?;
            // An encoding with no bit for a sign applies it to the constant, if another has one.
            let folded = Wrapping {
                neg: wrapping.neg && !value.neg.exists(),
                abs: wrapping.abs && !value.abs.exists(),
                ..wrapping
            };
            if (folded.neg || folded.abs)
                && !value.neg.exists()
                && !self.instruction.shape().rules.contains(Rules::DUAL)
                && self.other_form_has(index, |other| other.neg.exists())
            {
                (wrapping.neg, wrapping.abs) = (false, false);
                self.constant(
                    value,
                    fold(constant, folded, value.number).ok_or(fault("only a float can have this sign here"))?,
                    wrapping.mark,
                    at,
                )?;
            } else {
                if wrapping.sext && !value.sext.exists() && self.other_form_has(index, |other| other.sext.exists()) {
                    wrapping.sext = false;
                }
                self.constant(value, constant, wrapping.mark, at)?;
                let is_literal = self.instruction.is_literal(value.code(&self.instruction.words));
                if (wrapping.neg || wrapping.abs)
                    && is_literal
                    && value.number == Number::F64
                    && matches!(constant, Constant::Integer(_))
                {
                    return Err(fault("only a float can have this sign here"));
                }
            }
        } else {
            return Err(fault(expectation(value)));
        }
        wrapping.close(cursor)?;
        for (bit, wanted) in [(value.neg, wrapping.neg), (value.abs, wrapping.abs), (value.sext, wrapping.sext)] {
            if wanted && !bit.exists() {
                return Err(fault("this operand does not take this sign modifier"));
            }
            self.instruction.words.set(bit.field(), wanted.into());
        }
        Ok(())
    }

    fn other_form_has(&self, index: usize, wanted: impl Fn(&Value) -> bool) -> bool {
        let mut forms = self.name.into_iter().flat_map(|name| name.forms(self.instruction.set));
        forms.any(|form| matches!(form.shape().operands().get(index), Some(Operand::Value(other)) if wanted(other)))
    }

    #[inline(always)]
    fn register(&mut self, index: usize, value: &Value, written: Written) -> Result<(), &'static str> {
        let Written { mut register, high, stretches } = written;
        if matches!(value.width, Width::Fixed(_) | Width::LaneMask) {
            let count = self.instruction.count(value);
            register.count = if stretches { count } else { register.count };
            if register.count != count {
                return Err(match value.width {
                    Width::LaneMask if count == 1 => "a lane mask is one register in waves of 32 lanes",
                    Width::LaneMask => "a lane mask is two registers in waves of 64 lanes",
                    _ => "wrong number of registers for this operand",
                });
            }
        }
        if !self.instruction.accepts(value, register) {
            return Err(if value.half == Half::Below128 && register.file == File::Vgpr {
                BELOW_128
            } else {
                expectation(value)
            });
        }
        self.counts[index] = register.count;
        let mut code = register.code(self.instruction.set);
        if register.is_vector() {
            code = Register { file: File::Vgpr, ..register }.code(self.instruction.set);
            if value.acc.exists() && !self.decide(value.acc, register.file == File::Agpr) {
                return Err("these operands must be all VGPRs or all AGPRs");
            }
        }
        match (value.half, high, register.file == File::Vgpr) {
            (Half::Whole | Half::Below128, None, _) | (_, None, false) => {}
            (Half::InField, Some(_), true) if register.first >= 128 => return Err(BELOW_128),
            (Half::InField, Some(high), true) => code |= u16::from(high) << 7,
            (Half::InBit(bit), Some(high), true) => drop(self.decide(bit, high)),
            (_, None, true) => return Err("expected half a register: `.l` or `.h`"),
            (_, Some(_), _) => return Err("expected a whole register; halves need the feature `real-true16`"),
        }
        value.set_code(&mut self.instruction.words, code);
        if matches!(value.coding, hsaco_table::Coding::OppositeParity(_)) && value.code(&self.instruction.words) != code
        {
            return Err("one destination must be an even register and the other an odd one");
        }
        Ok(())
    }

    fn constant(&mut self, value: &Value, constant: Constant, mark: Mark, at: usize) -> Parse<()> {
        let (set, number) = (self.instruction.set, value.number);
        let fault = |cause| Fault { at, cause };
        let (may_be_wide, is_short) =
            (set.has_wide_literals() && number.bits() == 64, self.instruction.shape().size == 4);
        let stays_short = mark == Mark::Lit && self.isa.has(Habits::SHORT_LIT);
        let has_room = may_be_wide && is_short && !stays_short;
        if may_be_wide && !is_short && mark == Mark::Lit64 && !self.isa.has(Habits::OVERLONG_LIT64) {
            return Err(fault("this encoding has no room for a 64-bit literal"));
        }
        if stays_short && matches!(constant, Constant::Integer(integer) if !(-(1 << 31)..1 << 32).contains(&integer)) {
            return Err(fault("`lit` holds only 32 bits: write `lit64`"));
        }
        let literal = match constant {
            Constant::Deferred(_) if number != Number::B32 && !(number == Number::I64 && has_room) => {
                return Err(fault(NOT_KNOWN));
            }
            Constant::Deferred(expression) => Literal {
                value: expression.into(),
                size: if has_room { 8 } else { 4 },
                mark,
                is_deferred: true,
                ..Literal::default()
            },
            _ => {
                let bits = self.bits_of(constant, number, mark, has_room).map_err(fault)?;
                if let Some(code) = constant::inline_code(set, bits, number)
                    .filter(|_| mark == Mark::None && value.accepts.contains(Accepts::INLINE))
                {
                    value.set_code(&mut self.instruction.words, code);
                    return Ok(());
                }
                if number == Number::I64 && matches!(constant, Constant::Float(_)) {
                    return Err(fault("a 64-bit integer operand takes only the floats that are inline constants"));
                }
                let shares_wide = self.instruction.shape().operands().contains(&Operand::Literal(Number::F64));
                let is_wide =
                    has_room && (mark != Mark::None || shares_wide || constant::wants_wide_literal(bits, number));
                // A long encoding takes no value that needs 64 bits, but the mark still gives it that many.
                let is_wide = is_wide || (mark == Mark::Lit64 && may_be_wide);
                // Without the mark, the text of a double that has only low bits would be read as its high half.
                let mark = if is_wide && number == Number::F64 && bits >> 32 == 0 { Mark::Lit64 } else { mark };
                self.known_literal(bits, number, if is_wide { 8 } else { 4 }, mark)
            }
        };
        if !value.accepts.contains(Accepts::LITERAL) {
            return Err(fault("this operand takes only inline constants: -16 to 64, and a few floats such as 0.5"));
        }
        value.set_code(&mut self.instruction.words, if literal.size == 8 { WIDE_LITERAL } else { LITERAL });
        self.use_literal(literal, number, at);
        Ok(())
    }

    /// The value that an operand reads from a constant as written.
    fn bits_of(&self, constant: Constant, number: Number, mark: Mark, has_room: bool) -> Result<u64, &'static str> {
        let integer = match constant {
            Constant::Float(float) => {
                return constant::from_float(float, number).ok_or("this float is out of the operand's range");
            }
            Constant::Deferred(_) => return Err(NOT_KNOWN),
            Constant::Integer(integer) => integer,
        };
        let fits = |bits: u32| (-(1 << (bits - 1))..1 << bits).contains(&integer);
        let is_inline =
            || mark == Mark::None && constant::inline_code(self.instruction.set, integer as u64, number).is_some();
        match number {
            _ if number.bits() < 64 => {
                fits(number.bits()).then_some(integer as u64).ok_or("this number does not fit the operand")
            }
            _ if is_inline() || (mark == Mark::Lit64 && has_room) => Ok(integer as u64),
            Number::F64 if fits(32) && mark == Mark::Lit64 && self.instruction.set.has_wide_literals() => {
                Ok(integer as u64)
            }
            // An integer of 32 bits is the high half of a double.
            Number::F64 if fits(32) => Ok((integer as u64) << 32),
            Number::F64 if self.instruction.set.has_wide_literals() && integer as u32 == 0 => Ok(integer as u64),
            _ if fits(32) && mark == Mark::Lit => Ok((integer as u32).into()),
            _ if fits(32) || has_room => Ok(integer as u64),
            _ => Err("a literal holds only 32 bits here"),
        }
    }

    fn known_literal(&mut self, mut value: u64, number: Number, size: u8, mark: Mark) -> Literal {
        if number == Number::F64 && size == 4 && value as u32 != 0 {
            (value, self.instruction.origin) = (value >> 32 << 32, Origin::Rounded);
        }
        Literal { value, size, mark, ..Literal::default() }
    }

    /// Operands may share the one literal, if they want the same bytes.
    fn use_literal(&mut self, literal: Literal, number: Number, at: usize) {
        let earlier = self.instruction.literal;
        if earlier.size == 0 {
            self.instruction.literal = literal;
            return;
        }
        if earlier.mark == Mark::None {
            self.instruction.literal.mark = literal.mark;
        }
        let earlier_number = self.instruction.literal_number();
        if earlier.is_deferred
            || literal.is_deferred
            || earlier.size != literal.size
            || stored_bits(earlier, earlier_number) != stored_bits(literal, number)
        {
            self.other_literal.get_or_insert(Fault { at, cause: "an instruction has room for only one literal" });
        }
    }

    /// The constant of an instruction that always has one.
    pub(super) fn attached_literal(&mut self, number: Number, cursor: &mut Cursor) -> Parse<()> {
        let (at, wrapping) = (cursor.position(), Wrapping::open(cursor)?);
        self.possible_scalars += 1;
        if wrapping.neg || wrapping.abs || wrapping.sext || cursor.is_at_register() {
            return Err(cursor.fault_at(at, "expected a constant"));
        }
        let size = if number == Number::F64 { 8 } else { 4 };
        let mark = if size == 8 && wrapping.mark == Mark::None { Mark::Lit } else { wrapping.mark };
        let constant = wrapping.constant(cursor)?;
        let value = self.bits_of(constant, number, mark, size == 8).map_err(|cause| Fault { at, cause })?;
        // Without the mark, the text of a double that has only low bits would be read as its high half.
        let is_low = size == 8 && matches!(constant, Constant::Float(_)) && value >> 32 == 0;
        let mark = if is_low && wrapping.mark == Mark::None { Mark::Lit64 } else { wrapping.mark };
        self.use_literal(Literal { value, size, ..Literal::default() }, number, at);
        self.instruction.literal.attached_mark = mark;
        wrapping.close(cursor)
    }
}

const BELOW_128: &str = "a 16-bit operand in this encoding must be in v0 to v127";
const NOT_KNOWN: &str = "this operand's value must be known here: it cannot be an address or be defined later";

/// What follows the instruction, for a literal that an operand reads as `number`.
fn stored_bits(literal: Literal, number: Number) -> u64 {
    if literal.size == 4 { constant::to_short_literal(literal.value, number).into() } else { literal.value }
}

/// A constant with `abs` and `neg` applied to its sign bit. That of an integer is lost in a double.
fn fold(constant: Constant, signs: Wrapping, number: Number) -> Option<Constant> {
    let apply = |bits: u64, sign: u64| (if signs.abs { bits & !sign } else { bits }) ^ if signs.neg { sign } else { 0 };
    match constant {
        Constant::Float(float) => Some(Constant::Float(f64::from_bits(apply(float.to_bits(), 1 << 63)))),
        Constant::Integer(integer) if number.bits() < 64 => {
            let (low, sign) = (integer as u64 & ((1 << number.bits()) - 1), 1 << (number.bits() - 1));
            let fits = (-(sign as i64)..2 * sign as i64).contains(&integer);
            fits.then_some(Constant::Integer(apply(low, sign) as i64))
        }
        _ => None,
    }
}
