//! `.macro`, `.rept`, `.irp` and `.irpc`.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use hsaco_lex::{Cursor, Result, SourceLoc, bail, fault, shown};

use super::arguments::{Arguments, Parameter, Substitution, find_reference, plain_argument};
use super::stack::FrameKind;
use crate::limits;
use crate::parse::{Flow, Parser};

pub struct Macro {
    parameters: Vec<Parameter>,
    body: Box<[u8]>,
    /// The place of the body's first line.
    start: SourceLoc,
    calls: Cell<u64>,
}

/// A `.rept`, `.irp` or `.irpc` that is being read.
pub(super) struct Repeat {
    /// The body, if it has anything to replace. Otherwise each round reads the same text.
    pub template: Option<Vec<u8>>,
    /// The place of the body's first line.
    pub start: SourceLoc,
    /// That of `.irp` or `.irpc`, which has one of the values in each round.
    parameter: Option<Parameter>,
    values: Arguments,
    rounds: Range<u64>,
    calls: Option<u64>,
    alternate: bool,
    /// The directive's offset in the text around it.
    at: usize,
}

/// The directives that open a kind of block, and those that close it.
type Brackets = (&'static [&'static str], &'static [&'static str]);
const MACRO: Brackets = (&[".macro"], &[".endm", ".endmacro"]);
const REPEAT: Brackets = (&[".rept", ".rep", ".irp", ".irpc"], &[".endr"]);

fn is_among(word: &[u8], names: &[&str]) -> bool {
    names.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(word))
}

/// The lines from the next to the one that closes the block, and the place of the first.
fn body<'t>(cursor: &mut Cursor<'t>, (open, close): Brackets, at: usize) -> Result<(&'t [u8], SourceLoc)> {
    cursor.end()?;
    cursor.next_line();
    let (start, mut depth) = (cursor.at, 0);
    let place = cursor.place(start);
    while !cursor.is_done() {
        let line = cursor.at;
        let word = if cursor.peek() == b'.' { cursor.word().unwrap_or_default() } else { &[] };
        let closes = is_among(word, close);
        if closes && depth == 0 {
            cursor.end()?;
            return Ok((&cursor.text[start..line], place));
        }
        depth += i32::from(is_among(word, open)) - i32::from(closes);
        if cursor.peek() != b'#' {
            cursor.skip_statement();
        }
        cursor.next_line();
    }
    bail!(at, "this block has no '{}'", close[0])
}

fn parameter(cursor: &mut Cursor) -> Result<Parameter> {
    let mut parameter = Parameter { name: cursor.name()?.into(), ..Parameter::default() };
    if cursor.eat(b':') {
        parameter.required = cursor.eat_word("req");
        parameter.variadic = !parameter.required && cursor.eat_word("vararg");
        if !parameter.required && !parameter.variadic {
            return Err(cursor.unexpected("'req' or 'vararg'"));
        }
    }
    if cursor.eat(b'=') {
        plain_argument(cursor, &mut parameter.default)?;
    }
    Ok(parameter)
}

/// The `name` of `name=value`, if that comes next.
fn keyword<'t>(cursor: &mut Cursor<'t>) -> Option<&'t [u8]> {
    let start = cursor.at;
    let name = cursor.word().filter(|_| cursor.peek() == b'=' && cursor.ahead(1) != b'=');
    cursor.at = if name.is_some() { cursor.at + 1 } else { start };
    name
}

impl Parser<'_> {
    pub fn define_macro(&mut self, cursor: &mut Cursor, at: usize) -> Result {
        let name = cursor.name()?;
        cursor.eat(b',');
        let mut parameters: Vec<Parameter> = Vec::new();
        while !cursor.at_end() {
            let at = cursor.at;
            let parameter = parameter(cursor)?;
            if parameters.last().is_some_and(|last| last.variadic) {
                bail!(at, "no parameter can follow one that is 'vararg'");
            }
            if parameters.len() == limits::PARAMETERS {
                return Err(self.fatal(at, format!("a macro can have at most {} parameters", limits::PARAMETERS)));
            }
            if parameters.iter().any(|earlier| earlier.name == parameter.name) {
                bail!(at, "there is already a parameter '{}'", shown(&parameter.name));
            }
            parameters.push(parameter);
            cursor.eat(b',');
        }
        let (body, start) = body(cursor, MACRO, at)?;
        if self.expansion.macros.contains_key(&*name) {
            bail!(at, "the macro '{}' is already defined", shown(&name));
        }
        let definition = Macro { parameters, body: body.into(), start, calls: Cell::new(0) };
        self.expansion.macros.insert(name.into(), Rc::new(definition));
        // It may have the name of an instruction or a directive.
        self.ahead = None;
        self.list_gap(cursor);
        Ok(())
    }

    pub fn purge_macro(&mut self, cursor: &mut Cursor) -> Result {
        let at = cursor.start();
        let name = cursor.name()?;
        let purged = self.expansion.macros.remove(&*name);
        purged.map(drop).ok_or_else(|| fault(at, format!("there is no macro '{}'", shown(&name))))
    }

    pub fn exit_macro(&mut self, at: usize) -> Result {
        if self.expansion.bodies == 0 {
            bail!(at, "there is no macro for this to leave");
        }
        self.flow = Flow::Exit;
        Ok(())
    }

    pub fn set_alternate(&mut self, on: bool) -> Result {
        self.expansion.alternate = on;
        Ok(())
    }

    pub fn call_macro(&mut self, called: &Macro, cursor: &mut Cursor, at: usize) -> Result {
        let mut arguments = std::mem::take(&mut self.expansion.arguments);
        self.macro_arguments(called, cursor, &mut arguments, at)?;
        let substitution = Substitution {
            parameters: &called.parameters,
            values: &arguments.values,
            text: &arguments.text,
            calls: Some(self.expansion.calls),
            round: called.calls.replace(called.calls.get() + 1),
            alternate: self.expansion.alternate,
        };
        self.expansion.calls += 1;
        let mut text = self.expansion.spare_text();
        if !substitution.apply(&called.body, &mut text) {
            return Err(self.overgrown(at));
        }
        self.expansion.arguments = arguments;
        self.admit(text.len(), 1, at)?;
        let call = self.sources.enter("in the macro that is called here", cursor.place(at));
        self.enter(FrameKind::Macro { call }, text, SourceLoc { call, ..called.start });
        Ok(())
    }

    fn macro_arguments(&mut self, called: &Macro, cursor: &mut Cursor, arguments: &mut Arguments, at: usize) -> Result {
        let parameters = &called.parameters;
        arguments.text.clear();
        arguments.values.clear();
        arguments.values.resize(parameters.len(), 0..0);
        let (mut position, mut by_name) = (0, false);
        while !cursor.at_end() {
            let start = cursor.at;
            let index = match keyword(cursor) {
                Some(name) => {
                    by_name = true;
                    let index = parameters.iter().position(|parameter| parameter.name == name);
                    index.ok_or_else(|| fault(start, format!("this macro has no parameter '{}'", shown(name))))?
                }
                None if by_name => bail!(start, "an argument without a name cannot follow one with a name"),
                None if position >= parameters.len() => bail!(start, "this macro takes only {position} arguments"),
                None => position,
            };
            arguments.values[index] = self.argument(cursor, parameters[index].variadic, &mut arguments.text)?;
            position += 1;
            cursor.eat(b',');
        }
        match parameters.iter().zip(&arguments.values).find(|(parameter, value)| parameter.required && value.is_empty())
        {
            Some((missing, _)) => bail!(at, "this macro needs an argument for '{}'", shown(&missing.name)),
            None => Ok(()),
        }
    }

    pub fn repeat(&mut self, cursor: &mut Cursor, at: usize) -> Result {
        let count = self.number_in(cursor, 0..=i64::MAX, "the count")? as u64;
        self.enter_repeat(cursor, count, None, Arguments::default(), at)
    }

    pub fn repeat_for_values(&mut self, cursor: &mut Cursor, at: usize) -> Result {
        let name = cursor.name()?;
        cursor.expect(b',')?;
        let mut arguments = Arguments::default();
        while !cursor.at_end() {
            let value = self.argument(cursor, false, &mut arguments.text)?;
            arguments.values.push(value);
            cursor.eat(b',');
        }
        while arguments.values.pop_if(|last| last.start == last.end).is_some() {}
        self.enter_repeat(cursor, arguments.values.len() as u64, Some(&name), arguments, at)
    }

    pub fn repeat_for_characters(&mut self, cursor: &mut Cursor, at: usize) -> Result {
        let name = cursor.name()?;
        cursor.expect(b',')?;
        let mut text = Vec::new();
        plain_argument(cursor, &mut text)?;
        let arguments = Arguments { values: (0..text.len()).map(|index| index..index + 1).collect(), text };
        self.enter_repeat(cursor, arguments.values.len() as u64, Some(&name), arguments, at)
    }

    /// Has the block that follows read `count` times, with each of the values if it has a parameter.
    fn enter_repeat(
        &mut self,
        cursor: &mut Cursor,
        count: u64,
        parameter: Option<&[u8]>,
        values: Arguments,
        at: usize,
    ) -> Result {
        let (body, start) = body(cursor, REPEAT, at)?;
        self.admit(body.len(), count, at)?;
        if count == 0 {
            return Ok(());
        }
        let alternate = self.expansion.alternate && parameter.is_some();
        let (mut text, mut template) = (self.expansion.spare_text(), None);
        text.extend_from_slice(body);
        if find_reference(body, alternate).is_some() {
            template = Some(std::mem::replace(&mut text, self.expansion.spare_text()));
        }
        let mut repeat = Repeat {
            template,
            start,
            parameter: parameter.map(|name| Parameter { name: name.into(), ..Parameter::default() }),
            values,
            rounds: 0..count,
            calls: parameter.and(Some(self.expansion.calls)),
            alternate,
            at,
        };
        self.next_round(&mut repeat, &mut text)?;
        self.enter(FrameKind::Repeat(repeat), text, start);
        Ok(())
    }

    /// Makes `text` that of a repeat's next round. False if there is none.
    pub(super) fn next_round(&mut self, repeat: &mut Repeat, text: &mut Vec<u8>) -> Result<bool> {
        let Some(round) = repeat.rounds.next() else { return Ok(false) };
        let mut growth = 0;
        if let Some(template) = &repeat.template {
            let substitution = Substitution {
                parameters: repeat.parameter.as_slice(),
                values: repeat.values.values.get(round as usize..).unwrap_or_default(),
                text: &repeat.values.text,
                calls: repeat.calls,
                round,
                alternate: repeat.alternate,
            };
            if !substitution.apply(template, text) {
                return Err(self.overgrown(repeat.at));
            }
            growth = text.len().saturating_sub(template.len());
        }
        self.check_records(repeat.at)?;
        if growth > 0 {
            self.spend(growth, 1, repeat.at)?;
        }
        Ok(true)
    }
}
