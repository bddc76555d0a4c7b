//! `.if` and its family.

use hsaco_lex::{Cursor, Result, SourceLoc, bail};

use super::Expansion;
use crate::expression::Evaluator;
use crate::parse::Parser;
use crate::symbol::Definition;

pub struct Condition {
    /// Whether a branch has been read, or none may be.
    settled: bool,
    in_else: bool,
    inside_skipped: bool,
    place: SourceLoc,
}

type Test = fn(&mut Parser, &mut Cursor) -> Result<bool>;

/// What a directive that opens a condition asks.
fn test(name: &[u8]) -> Option<Test> {
    Some(match name {
        b".if" | b".ifne" => |p, c| Ok(p.number(c)? != 0),
        b".ifeq" => |p, c| Ok(p.number(c)? == 0),
        b".ifge" => |p, c| Ok(p.number(c)? >= 0),
        b".ifgt" => |p, c| Ok(p.number(c)? > 0),
        b".ifle" => |p, c| Ok(p.number(c)? <= 0),
        b".iflt" => |p, c| Ok(p.number(c)? < 0),
        b".ifb" => |_, c| Ok(c.rest().is_empty()),
        b".ifnb" => |_, c| Ok(!c.rest().is_empty()),
        b".ifc" => |_, c| same_text(c),
        b".ifnc" => |_, c| Ok(!same_text(c)?),
        b".ifeqs" => |p, c| same_strings(p, c),
        b".ifnes" => |p, c| Ok(!same_strings(p, c)?),
        b".ifdef" => |p, c| p.is_defined(c),
        b".ifndef" | b".ifnotdef" => |p, c| Ok(!p.is_defined(c)?),
        _ => return None,
    })
}

fn same_text(cursor: &mut Cursor) -> Result<bool> {
    let start = cursor.start();
    while !cursor.at_end() && cursor.peek() != b',' {
        if cursor.peek() == b'"' { cursor.skip_quoted() } else { cursor.at += 1 }
    }
    let first = cursor.text[start..cursor.at].trim_ascii_end();
    cursor.expect(b',')?;
    Ok(first == cursor.rest())
}

fn same_strings(parser: &mut Parser, cursor: &mut Cursor) -> Result<bool> {
    let first = cursor.raw_string()?;
    cursor.expect(b',')?;
    let second = cursor.raw_string()?;
    parser.list_gap(cursor);
    Ok(first == second)
}

impl Expansion {
    fn start_else(&mut self, at: usize) -> Result {
        let condition = self.open_condition(at)?;
        condition.in_else = true;
        self.skipping = condition.settled;
        Ok(())
    }

    fn end_condition(&mut self, at: usize) -> Result {
        let Some(condition) = self.conditions.pop() else { bail!(at, "there is no '.if' for this to end") };
        self.skipping = condition.inside_skipped;
        Ok(())
    }

    /// The condition that `.else` or `.elseif` goes on with.
    fn open_condition(&mut self, at: usize) -> Result<&mut Condition> {
        match self.conditions.last_mut() {
            Some(condition) if !condition.in_else => Ok(condition),
            _ => bail!(at, "this does not follow an '.if' or an '.elseif'"),
        }
    }
}

impl Parser<'_> {
    /// Passes over a statement in a branch that is not taken. Only conditions count there.
    pub fn skip(&mut self, name: &[u8], cursor: &mut Cursor, at: usize) -> Result {
        if let [b'.', b'i' | b'e' | b'I' | b'E', ..] = name {
            let lowered = name.iter().any(u8::is_ascii_uppercase).then(|| name.to_ascii_lowercase());
            if let Some(result) = self.condition(lowered.as_deref().unwrap_or(name), cursor, at) {
                return result;
            }
        }
        cursor.skip_statement();
        Ok(())
    }

    /// Runs a directive of the `.if` family, if `name` is one.
    pub fn condition(&mut self, name: &[u8], cursor: &mut Cursor, at: usize) -> Option<Result> {
        Some(match name {
            b".endif" => self.expansion.end_condition(at),
            b".else" => self.expansion.start_else(at),
            b".elseif" => self.branch(test(b".if")?, cursor, at),
            _ => {
                let (test, skipping) = (test(name)?, self.expansion.skipping);
                let place = SourceLoc { call: 0, ..cursor.place(at) };
                let condition = Condition { settled: skipping, in_else: false, inside_skipped: skipping, place };
                self.expansion.conditions.push(condition);
                self.branch(test, cursor, at)
            }
        })
    }

    /// Starts a branch of the innermost condition. One whose test is faulty is read, for the errors in it.
    fn branch(&mut self, test: Test, cursor: &mut Cursor, at: usize) -> Result {
        self.expansion.skipping = self.expansion.open_condition(at)?.settled;
        if self.expansion.skipping {
            cursor.skip_statement();
            return Ok(());
        }
        let taken = test(self, cursor)?;
        self.expansion.open_condition(at)?.settled = taken;
        self.expansion.skipping = !taken;
        Ok(())
    }

    fn is_defined(&self, cursor: &mut Cursor) -> Result<bool> {
        let Some(id) = self.unit.symbols.find(&cursor.name()?) else { return Ok(false) };
        let mut evaluator = Evaluator::new(&self.unit);
        Ok(match self.unit.symbols[id].definition {
            Definition::Label(_) => true,
            Definition::Variable(value) => {
                evaluator.sum(value).is_ok_and(|sum| sum.add.is_none() || sum.subtract.is_some())
                    || evaluator.position(id).is_some()
            }
            _ => false,
        })
    }

    pub fn finish_conditions(&mut self) {
        if let Some(condition) = self.expansion.conditions.last() {
            self.sources.error(condition.place, "this condition has no '.endif'");
        }
    }
}
