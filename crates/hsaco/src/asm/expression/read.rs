//! Reads expressions, with the operators and precedence of LLVM's assembler.

use hsaco_isa::{Expressions, Extent, SyntaxError};

use super::{Binary, Deferred, Evaluator, Expr, Function, Known, Node, SPECIFIERS, Specifier, Unary};
use crate::asm::lex::{Cursor, Number, Result, bail, fault, is_word, shown};
use crate::asm::limits;
use crate::asm::parse::Parser;
use crate::asm::source::Place;
use crate::asm::symbol::{Definition, SymbolId};

impl Expressions for Parser<'_> {
    fn parse(&mut self, text: &[u8], at: usize, extent: Extent) -> std::result::Result<(Expr, usize), SyntaxError> {
        self.operands.has_expression = true;
        let mut cursor = Cursor::new(text, Place::default());
        cursor.at = at.min(text.len());
        let expr = match extent {
            Extent::Whole => self.expression(&mut cursor),
            Extent::Primary => self.primary(&mut cursor, 0).map(|expr| self.fold(expr)),
        };
        let end = text[..cursor.at].trim_ascii_end().len().max(at);
        expr.map(|expr| (expr, end)).map_err(|fault| *fault)
    }
}

/// The binary operator that comes next, and its length.
#[inline]
fn operator(cursor: &mut Cursor) -> Option<(Binary, usize)> {
    Some(match (cursor.peek(), cursor.ahead(1)) {
        (b'|', b'|') => (Binary::LogicalOr, 2),
        (b'&', b'&') => (Binary::LogicalAnd, 2),
        (b'=', b'=') => (Binary::Equal, 2),
        (b'!', b'=') | (b'<', b'>') => (Binary::NotEqual, 2),
        (b'<', b'=') => (Binary::LessOrEqual, 2),
        (b'>', b'=') => (Binary::GreaterOrEqual, 2),
        (b'<', b'<') => (Binary::ShiftLeft, 2),
        (b'>', b'>') => (Binary::ShiftRight, 2),
        (b'/', b'/' | b'*') => return None,
        (b'<', _) => (Binary::Less, 1),
        (b'>', _) => (Binary::Greater, 1),
        (b'+', _) => (Binary::Add, 1),
        (b'-', _) => (Binary::Subtract, 1),
        (b'|', _) => (Binary::Or, 1),
        (b'!', _) => (Binary::OrNot, 1),
        (b'^', _) => (Binary::Xor, 1),
        (b'&', _) => (Binary::And, 1),
        (b'*', _) => (Binary::Multiply, 1),
        (b'/', _) => (Binary::Divide, 1),
        (b'%', _) => (Binary::Remainder, 1),
        _ => return None,
    })
}

fn specifier(name: &[u8], at: usize) -> Result<&'static Specifier> {
    Specifier::named(name).ok_or_else(|| {
        let mut fault = fault(at, format!("'@{}' is not a kind of relocation", shown(name)));
        let names: Vec<_> = SPECIFIERS.iter().map(|specifier| specifier.name).collect();
        fault.help = Some(format!("the kinds are @{}", names.join(", @")));
        fault
    })
}

impl Parser<'_> {
    /// An expression: a number if it follows from numbers and variables alone.
    #[inline]
    pub fn expression(&mut self, cursor: &mut Cursor) -> Result<Expr> {
        let start = cursor.start();
        if let Some(value) = cursor.small_decimal() {
            if matches!(cursor.peek(), b'\n' | b',' | b';' | b':' | b']' | b')' | b'0'..=b'9' | b'a'..=b'z') {
                return Ok(Known(value));
            }
            cursor.at = start;
        }
        self.nested(cursor, 0)
    }

    /// An expression that must have a value now. Differences of earlier labels have one.
    #[inline]
    pub fn number(&mut self, cursor: &mut Cursor) -> Result<i64> {
        let at = cursor.start();
        match self.expression(cursor)? {
            Known(value) => Ok(value),
            expr => self.number_now(expr, at),
        }
    }

    pub fn number_now(&self, expr: Expr, at: usize) -> Result<i64> {
        let mut evaluator = Evaluator::new(&self.unit);
        evaluator.number(expr).map_err(|unknown| fault(at, evaluator.explain(unknown)))
    }

    /// A number that must lie in a range.
    pub fn number_in(&mut self, cursor: &mut Cursor, range: std::ops::RangeInclusive<i64>, what: &str) -> Result<i64> {
        let at = cursor.start();
        let value = self.number(cursor)?;
        if !range.contains(&value) {
            bail!(at, "{what} is {value}, but must be from {} to {}", range.start(), range.end());
        }
        Ok(value)
    }

    #[inline]
    pub fn fold(&self, expr: Expr) -> Expr {
        match expr {
            Known(_) => expr,
            Deferred(_) => Evaluator::constant(&self.unit, expr).map_or(expr, Known),
        }
    }

    fn nested(&mut self, cursor: &mut Cursor, depth: usize) -> Result<Expr> {
        let nodes = self.unit.nodes.len();
        let first = self.primary(cursor, depth)?;
        let mut expr = self.operators(cursor, first, 1, depth)?;
        if cursor.peek() == b'@' {
            let at = cursor.at;
            let specifier = specifier(&cursor.word().unwrap_or(b"@")[1..], at)?;
            if !self.specify(expr, specifier) {
                bail!(at, "'@{}' needs a symbol that has no other '@'", specifier.name);
            }
        }
        expr = self.fold(expr);
        if let Known(_) = expr {
            self.unit.nodes.truncate(nodes);
        }
        Ok(expr)
    }

    /// Puts a specifier on each symbol of an expression that has just been read.
    fn specify(&mut self, expr: Expr, specifier: &'static Specifier) -> bool {
        let Deferred(index) = expr else { return false };
        match self.unit.nodes.0[index as usize].0 {
            Node::Symbol(_, ref mut slot) => slot.replace(specifier).is_none(),
            Node::Unary(_, operand) => self.specify(operand, specifier),
            Node::Binary(_, left, right) => self.specify(left, specifier) | self.specify(right, specifier),
            Node::Call(..) => false,
        }
    }

    /// Takes the operators after `left` that bind at least as tightly as `least`.
    fn operators(&mut self, cursor: &mut Cursor, mut left: Expr, least: u8, depth: usize) -> Result<Expr> {
        while let Some((operator, length)) = operator(cursor)
            && let (_, precedence) = operator.syntax()
            && precedence >= least
        {
            let at = cursor.at;
            cursor.at += length;
            let first = self.primary(cursor, depth)?;
            let right = self.operators(cursor, first, precedence + 1, depth)?;
            // A listing shows the parts of an unknown expression as they were written.
            left = match self.listing {
                None => self.unit.nodes.binary(left, operator, right),
                Some(_) => self.unit.nodes.add(Node::Binary(operator, left, right)),
            };
            if self.unit.nodes.depth(left) as usize >= limits::EXPRESSION_DEPTH {
                let Known(value) = self.fold(left) else {
                    bail!(at, "the expression is more than {} levels deep", limits::EXPRESSION_DEPTH);
                };
                left = Known(value);
            }
        }
        Ok(left)
    }

    fn primary(&mut self, cursor: &mut Cursor, depth: usize) -> Result<Expr> {
        let at = cursor.start();
        if let Some(value) = cursor.small_decimal() {
            return Ok(Known(value));
        }
        if depth == limits::PARENTHESES {
            bail!(at, "parentheses and signs nest more than {depth} deep");
        }
        let operator = match cursor.ahead(0) {
            b'+' => Unary::Plus,
            b'-' => Unary::Minus,
            b'~' => Unary::Not,
            b'!' => Unary::LogicalNot,
            open @ (b'(' | b'[') => {
                cursor.at += 1;
                let expr = self.nested(cursor, depth + 1)?;
                return cursor.expect(if open == b'(' { b')' } else { b']' }).map(|()| expr);
            }
            _ => return self.operand(cursor, depth),
        };
        cursor.at += 1;
        Ok(match self.primary(cursor, depth + 1)? {
            Known(value) if self.listing.is_none() => Known(operator.apply(value)),
            operand => self.unit.nodes.add(Node::Unary(operator, operand)),
        })
    }

    fn operand(&mut self, cursor: &mut Cursor, depth: usize) -> Result<Expr> {
        let at = cursor.at;
        match cursor.ahead(0) {
            b'\'' => return cursor.character().map(|byte| Known(byte.into())),
            b'"' => {
                let name = cursor.name()?;
                let suffix = if cursor.ahead(0) == b'@' { cursor.word() } else { None };
                let specifier = suffix.map(|suffix| specifier(&suffix[1..], at)).transpose()?;
                let symbol = self.unit.symbols.named(&name);
                return Ok(self.reference(symbol, specifier));
            }
            b'$' | b'@' if !is_word(cursor.ahead(1)) => return Err(cursor.unexpected("an expression")),
            _ => {}
        }
        let Some(word) = cursor.word() else { return self.literal(cursor) };
        if word == b"." {
            let here = self.operands.here.unwrap_or_else(|| self.label_here());
            self.operands.here = self.operands.are_open.then_some(here);
            return Ok(self.reference(here, None));
        }
        if cursor.peek() == b'('
            && let Some(function) = Function::named(word)
        {
            return self.call(cursor, function, at, depth);
        }
        let (name, specifier) = match word[1..].iter().position(|&byte| byte == b'@') {
            Some(sign) => (&word[..=sign], Some(specifier(&word[sign + 2..], at + sign + 1)?)),
            None => (word, None),
        };
        let symbol = self.unit.symbols.named(name);
        Ok(self.reference(symbol, specifier))
    }

    fn literal(&mut self, cursor: &mut Cursor) -> Result<Expr> {
        let at = cursor.at;
        if !matches!(cursor.ahead(0), b'0'..=b'9' | b'.') {
            return Err(cursor.unexpected("an expression"));
        }
        match cursor.number()? {
            Number::Integer(value) if value >> 64 != 0 => bail!(at, "this number does not fit in 64 bits"),
            Number::Integer(value) => Ok(Known(value as i64)),
            Number::Real(value) => Ok(Known(value.to_bits() as i64)),
            Number::Label { number, forward } => {
                let Some(label) = self.numeric_label(number, forward) else {
                    bail!(at, "there is no label '{number}:' before this line");
                };
                Ok(self.reference(label, None))
            }
        }
    }

    fn reference(&mut self, id: SymbolId, specifier: Option<&'static Specifier>) -> Expr {
        if let (Definition::Variable(value @ Known(_)), None) = (self.unit.symbols[id].definition, specifier) {
            return value;
        }
        self.unit.symbols[id].referenced = true;
        if !self.operands.are_open {
            self.unit.symbols.mention(id);
        }
        self.unit.nodes.add(Node::Symbol(id, specifier))
    }

    fn call(&mut self, cursor: &mut Cursor, function: Function, at: usize, depth: usize) -> Result<Expr> {
        cursor.expect(b'(')?;
        let mut arguments = vec![self.nested(cursor, depth + 1)?];
        while cursor.eat(b',') {
            arguments.push(self.nested(cursor, depth + 1)?);
        }
        cursor.expect(b')')?;
        if !function.arity().contains(&arguments.len()) {
            bail!(at, "'{}' takes {} arguments, not {}", function.name(), function.arity().start(), arguments.len());
        }
        Ok(self.unit.nodes.add(Node::Call(function, arguments.into())))
    }
}
