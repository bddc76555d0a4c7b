//! Reads expressions, with the operators and precedence of LLVM's assembler.

use hsaco_isa::{Expressions, Extent, SyntaxError};
use hsaco_lex::{Cursor, Number, Result, SourceLoc, bail, fault, is_word, shown};

use super::{Binary, Deferred, Evaluator, Expr, Function, Known, Node, SPECIFIERS, Specifier, Unary};
use crate::limits;
use crate::parse::Parser;
use crate::symbol::{Definition, SymbolId};

/// What has been read of an expression, and waits for an operand. It is kept between expressions for its memory.
#[derive(Default)]
pub struct OperatorStack {
    pending: Vec<Pending>,
    /// How many of those are signs, brackets and calls.
    depth: usize,
    /// The finished arguments of the calls among them.
    arguments: Vec<Expr>,
}

/// `nodes` is how many there were when the operand began. Those after them are dropped if it comes to a number.
#[derive(Clone, Copy)]
enum Pending {
    Sign(Unary),
    Operator { left: Expr, operator: Binary, at: usize },
    Bracket { close: u8, nodes: usize },
    Call { function: Function, at: usize, first_argument: usize, nodes: usize },
}

enum Operand {
    Value(Expr),
    /// The name of a function. Its parenthesis comes next.
    Function(Function),
}

impl OperatorStack {
    fn clear(&mut self) {
        self.pending.clear();
        self.arguments.clear();
        self.depth = 0;
    }

    fn open(&mut self, pending: Pending) {
        self.pending.push(pending);
        self.depth += 1;
    }

    fn close(&mut self) {
        self.pending.pop();
        self.depth -= 1;
    }
}

impl Expressions for Parser<'_> {
    fn parse(&mut self, text: &[u8], at: usize, extent: Extent) -> std::result::Result<(Expr, usize), SyntaxError> {
        self.operands.has_expression = true;
        let mut cursor = Cursor::new(text, SourceLoc::default());
        cursor.at = at.min(text.len());
        let expr = match extent {
            Extent::Whole => self.expression(&mut cursor),
            Extent::Primary => self.read_expression(&mut cursor, Extent::Primary),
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
    #[inline(always)]
    pub fn expression(&mut self, cursor: &mut Cursor) -> Result<Expr> {
        let start = cursor.start();
        if let Some(value) = cursor.small_decimal() {
            if matches!(cursor.peek(), b'\n' | b',' | b';' | b':' | b']' | b')' | b'0'..=b'9' | b'a'..=b'z') {
                return Ok(Known(value));
            }
            cursor.at = start;
        }
        self.read_expression(cursor, Extent::Whole)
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

    #[inline(never)]
    fn read_expression(&mut self, cursor: &mut Cursor, extent: Extent) -> Result<Expr> {
        let nodes = self.unit.nodes.len();
        self.operators.clear();
        let mut value = self.next_operand(cursor)?;
        loop {
            value = self.apply_signs(value);
            if matches!(extent, Extent::Primary) && self.operators.pending.is_empty() {
                return Ok(self.fold(value));
            }
            if let Some((operator, length)) = operator(cursor) {
                let left = self.apply_operators(value, operator.precedence())?;
                self.operators.pending.push(Pending::Operator { left, operator, at: cursor.at });
                cursor.at += length;
                value = self.next_operand(cursor)?;
                continue;
            }
            value = self.apply_operators(value, 0)?;
            match self.operators.pending.last() {
                Some(&Pending::Bracket { close, nodes }) => {
                    value = self.end_subexpression(cursor, value, nodes)?;
                    self.operators.close();
                    cursor.expect(close)?;
                }
                Some(&Pending::Call { function, at, first_argument, nodes }) => {
                    let argument = self.end_subexpression(cursor, value, nodes)?;
                    self.operators.arguments.push(argument);
                    self.operators.close();
                    if cursor.eat(b',') {
                        self.operators.open(Pending::Call {
                            function,
                            at,
                            first_argument,
                            nodes: self.unit.nodes.len(),
                        });
                        value = self.next_operand(cursor)?;
                    } else {
                        value = self.end_call(cursor, function, first_argument, at)?;
                    }
                }
                _ => return self.end_subexpression(cursor, value, nodes),
            }
        }
    }

    /// Takes the specifier that may follow a whole expression, and makes that a number if it can be.
    #[inline]
    fn end_subexpression(&mut self, cursor: &mut Cursor, expr: Expr, nodes: usize) -> Result<Expr> {
        if cursor.peek() == b'@' {
            let at = cursor.at;
            let specifier = specifier(&cursor.word().unwrap_or(b"@")[1..], at)?;
            if !self.unit.nodes.specify(expr, specifier) {
                bail!(at, "'@{}' needs a symbol that has no other '@'", specifier.name);
            }
        }
        let expr = self.fold(expr);
        if let Known(_) = expr {
            self.unit.nodes.truncate(nodes);
        }
        Ok(expr)
    }

    #[inline]
    fn apply_signs(&mut self, mut operand: Expr) -> Expr {
        while let Some(&Pending::Sign(sign)) = self.operators.pending.last() {
            self.operators.close();
            operand = match operand {
                Known(value) if self.listing.is_none() => Known(sign.apply(value)),
                _ => self.unit.nodes.add(Node::Unary(sign, operand)),
            };
        }
        operand
    }

    /// Applies the operators before `right` that bind at least as tightly as `least`.
    #[inline]
    fn apply_operators(&mut self, mut right: Expr, least: u8) -> Result<Expr> {
        while let Some(&Pending::Operator { left, operator, at }) = self.operators.pending.last()
            && operator.precedence() >= least
        {
            self.operators.pending.pop();
            // A listing shows the parts of an unknown expression as they were written.
            right = match self.listing {
                None => self.unit.nodes.binary(left, operator, right),
                Some(_) => self.unit.nodes.add(Node::Binary(operator, left, right)),
            };
            if self.unit.nodes.depth(right) as usize >= limits::EXPRESSION_DEPTH {
                let Known(value) = self.fold(right) else {
                    bail!(at, "the expression is more than {} levels deep", limits::EXPRESSION_DEPTH);
                };
                right = Known(value);
            }
        }
        Ok(right)
    }

    /// The next number or symbol. The signs, brackets and calls before it are left pending.
    fn next_operand(&mut self, cursor: &mut Cursor) -> Result<Expr> {
        loop {
            let at = cursor.start();
            if let Some(value) = cursor.small_decimal() {
                return Ok(Known(value));
            }
            if self.operators.depth == limits::PARENTHESES {
                bail!(at, "parentheses and signs nest more than {} deep", limits::PARENTHESES);
            }
            let nodes = self.unit.nodes.len();
            let pending = match cursor.ahead(0) {
                b'+' => Pending::Sign(Unary::Plus),
                b'-' => Pending::Sign(Unary::Minus),
                b'~' => Pending::Sign(Unary::Not),
                b'!' => Pending::Sign(Unary::LogicalNot),
                b'(' => Pending::Bracket { close: b')', nodes },
                b'[' => Pending::Bracket { close: b']', nodes },
                _ => match self.operand(cursor)? {
                    Operand::Value(value) => return Ok(value),
                    Operand::Function(function) => {
                        Pending::Call { function, at, first_argument: self.operators.arguments.len(), nodes }
                    }
                },
            };
            cursor.at += 1;
            self.operators.open(pending);
        }
    }

    #[inline]
    fn operand(&mut self, cursor: &mut Cursor) -> Result<Operand> {
        let at = cursor.at;
        match cursor.ahead(0) {
            b'\'' => return Ok(Operand::Value(Known(cursor.character()?.into()))),
            b'"' => {
                let name = cursor.name()?;
                let suffix = if cursor.ahead(0) == b'@' { cursor.word() } else { None };
                let specifier = suffix.map(|suffix| specifier(&suffix[1..], at)).transpose()?;
                let symbol = self.unit.symbols.named(&name);
                return Ok(Operand::Value(self.reference(symbol, specifier)));
            }
            b'$' | b'@' if !is_word(cursor.ahead(1)) => return Err(cursor.unexpected("an expression")),
            _ => {}
        }
        let Some(word) = cursor.word() else { return self.literal(cursor).map(Operand::Value) };
        if word == b"." {
            let here = self.operands.here.unwrap_or_else(|| self.label_here());
            self.operands.here = self.operands.are_open.then_some(here);
            return Ok(Operand::Value(self.reference(here, None)));
        }
        if cursor.peek() == b'('
            && let Some(function) = Function::named(word)
        {
            return Ok(Operand::Function(function));
        }
        let (name, specifier) = match word[1..].iter().position(|&byte| byte == b'@') {
            Some(sign) => (&word[..=sign], Some(specifier(&word[sign + 2..], at + sign + 1)?)),
            None => (word, None),
        };
        let symbol = self.unit.symbols.named(name);
        Ok(Operand::Value(self.reference(symbol, specifier)))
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

    fn end_call(&mut self, cursor: &mut Cursor, function: Function, first_argument: usize, at: usize) -> Result<Expr> {
        let arguments: Box<[Expr]> = self.operators.arguments.drain(first_argument..).collect();
        cursor.expect(b')')?;
        if !function.arities().is_empty() && !function.arities().contains(&arguments.len()) {
            let counts: Vec<_> = function.arities().iter().map(usize::to_string).collect();
            bail!(at, "'{}' takes {} arguments, not {}", function.name(), counts.join(" or "), arguments.len());
        }
        Ok(self.unit.nodes.add(Node::Call(function, arguments)))
    }
}
