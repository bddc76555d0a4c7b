//! Text to an instruction: each form of the mnemonic is tried in turn, operand by operand.

mod attempt;
mod check;
mod cursor;
mod dual;
mod modifier;
mod register;
mod unknown;
mod value;

use hsaco_table::{Mode, Rules, Variant, Width};

pub use cursor::{Cursor, Parse, plain_integer};

use attempt::Attempt;
use cursor::Fault;

use crate::table::Name;
use crate::{Expressions, Instruction, Isa, SyntaxError};

/// A mnemonic without its suffix, and the encoding that the suffix asks for.
#[inline]
fn split_suffix(mnemonic: &[u8]) -> (&[u8], Option<Variant>) {
    for variant in Variant::ALL {
        if let Some(base) = mnemonic.strip_suffix(variant.suffix().as_bytes()) {
            return (base, Some(variant));
        }
    }
    (mnemonic, None)
}

/// Takes a mnemonic that is in lower case and has a blank after it, as nearly all do.
#[inline]
fn take_plain_mnemonic(cursor: &mut Cursor) -> Option<(&'static Name, Option<Variant>)> {
    let mnemonic = cursor.up_to_blank();
    let (base, variant) = split_suffix(mnemonic);
    let name = Name::find(base)?;
    cursor.seek(cursor.position() + mnemonic.len());
    Some((name, variant))
}

fn take_mnemonic(cursor: &mut Cursor) -> Option<(&'static Name, Option<Variant>)> {
    let mnemonic = cursor.identifier()?.to_ascii_lowercase();
    let (base, variant) = split_suffix(&mnemonic);
    Some((Name::find(base)?, variant))
}

impl Isa {
    /// Reads one instruction: from its mnemonic to the end of the statement, with no comment.
    pub fn parse(&self, statement: &[u8], expressions: &mut dyn Expressions) -> Result<Instruction, SyntaxError> {
        self.parse_in(self.mode(), statement, expressions)
            .or_else(|error| self.parse_otherwise(error, statement, expressions))
    }

    /// Tries the other modes that are allowed. If none fits, the error is that of the one which got furthest.
    #[cold]
    fn parse_otherwise(
        &self,
        mut error: SyntaxError,
        statement: &[u8],
        expressions: &mut dyn Expressions,
    ) -> Result<Instruction, SyntaxError> {
        for isa in [*self].into_iter().chain(self.with_other_wave()) {
            let modes =
                isa.related_modes().filter(|&mode| mode != self.mode() && (self.is_lenient() || mode == isa.mode()));
            for mode in modes {
                match isa.parse_in(mode, statement, expressions) {
                    Ok(mut instruction) => {
                        if instruction.values().all(|value| value.width != Width::LaneMask) {
                            instruction.wave32 = self.wave32();
                        }
                        return Ok(instruction);
                    }
                    Err(other) if isa == *self && other.at > error.at => error = other,
                    Err(_) => {}
                }
            }
        }
        Err(error)
    }

    /// Tries the forms of `mode`. The rules and the bytes are those of our own dialect all the same.
    fn parse_in(
        &self,
        mode: Mode,
        statement: &[u8],
        expressions: &mut dyn Expressions,
    ) -> Result<Instruction, SyntaxError> {
        let mut cursor = Cursor::new(statement, expressions);
        let start = cursor.position();
        let Some((name, variant)) = take_plain_mnemonic(&mut cursor).or_else(|| take_mnemonic(&mut cursor)) else {
            return Err(self.unknown_mnemonic(cursor, start));
        };
        let (operands, mut partner) = (cursor.position(), None);
        // The form that got furthest is most likely the one that was meant.
        let mut best: Option<(usize, Fault)> = None;
        for form in name.forms(self.set()) {
            if !form.has_mode(mode) || variant.is_some_and(|variant| variant != form.shape().variant) {
                continue;
            }
            cursor.seek(operands);
            if form.shape().rules.contains(Rules::DUAL)
                && !dual::has_partner(form, partner.get_or_insert_with(|| dual::second_mnemonic(cursor.rest())))
            {
                best.get_or_insert((
                    0,
                    cursor.fault("expected `::` and an operation that can be issued with this one"),
                ));
                continue;
            }
            let mut attempt = Attempt::new(self, form, Some(name));
            let (progress, fault) = match attempt.read(&mut cursor).map(|()| attempt.check()) {
                Ok(Ok(())) => return Ok(attempt.instruction),
                Ok(Err(fault)) => (usize::MAX, fault),
                Err(fault) => (cursor.position().max(fault.at) + 1, fault),
            };
            best = best.filter(|best| best.0 >= progress).or(Some((progress, fault)));
            // A longer encoding breaks the same rules, but for that of the dual instructions.
            if progress == usize::MAX && !form.shape().rules.contains(Rules::DUAL) {
                break;
            }
        }
        Err(match (best, cursor.expression_error.take()) {
            (None, _) => self.unknown_mnemonic(cursor, start),
            (Some((_, Fault { cause: "", .. })), Some(error)) => error,
            (Some((_, Fault { at, cause })), _) => SyntaxError { at, message: cause.into(), help: None },
        })
    }

    #[cold]
    fn unknown_mnemonic(&self, mut cursor: Cursor, start: usize) -> SyntaxError {
        cursor.seek(start);
        let mnemonic = cursor.word().to_ascii_lowercase();
        let (base, variant) = split_suffix(&mnemonic);
        unknown::explain(self, base, variant, start)
    }
}
