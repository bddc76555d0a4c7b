//! Works out what an expression comes to, with what is known so far.

use foldhash::HashMap;

use super::{Binary, Deferred, Expr, Known, Node, Specifier, Unary};
use crate::asm::lex::shown;
use crate::asm::limits;
use crate::asm::symbol::{Definition, SymbolId};
use crate::asm::unit::{Position, Unit};

/// `add - subtract + constant`, which is all that a relocation can express.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    pub add: Option<SymbolId>,
    pub subtract: Option<SymbolId>,
    pub constant: i64,
    pub specifier: Option<&'static Specifier>,
}

impl Sum {
    fn number(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }

    pub fn as_number(&self) -> Result<i64, Unknown> {
        self.add.or(self.subtract).map_or(Ok(self.constant), |symbol| Err(Unknown::NotNumber(symbol)))
    }

    fn negated(self) -> Result<Self, Unknown> {
        match (self.specifier, self.add) {
            (Some(_), Some(symbol)) => Err(Unknown::NotNumber(symbol)),
            _ => Ok(Self { add: self.subtract, subtract: self.add, constant: self.constant.wrapping_neg(), ..self }),
        }
    }
}

/// Why an expression has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unknown {
    /// This symbol is an address or undefined, where only a number will do.
    NotNumber(SymbolId),
    Cycle(SymbolId),
    DivisionByZero,
    TooDeep,
}

/// It remembers the variables that it has worked out, so it must not outlive a change to the unit.
pub struct Evaluator<'u> {
    unit: &'u Unit,
    /// Whether to go on past a symbol that is not a number, in the hope of a difference or a relocation.
    addresses: bool,
    variables: HashMap<SymbolId, Result<Sum, Unknown>>,
    depth: usize,
}

impl<'u> Evaluator<'u> {
    pub fn new(unit: &'u Unit) -> Self {
        Self { unit, addresses: true, variables: HashMap::default(), depth: 0 }
    }

    /// The value, if it follows from numbers alone. A difference of labels does not.
    pub fn constant(unit: &'u Unit, expr: Expr) -> Option<i64> {
        Self { addresses: false, ..Self::new(unit) }.number(expr).ok()
    }

    pub fn number(&mut self, expr: Expr) -> Result<i64, Unknown> {
        self.sum(expr)?.as_number()
    }

    pub fn sum(&mut self, expr: Expr) -> Result<Sum, Unknown> {
        let index = match expr {
            Known(value) => return Ok(Sum::number(value)),
            Deferred(_) if self.depth == limits::EXPRESSION_DEPTH => return Err(Unknown::TooDeep),
            Deferred(index) => index,
        };
        self.depth += 1;
        let sum = match self.unit.nodes.get(index) {
            &Node::Symbol(symbol, specifier) => self.symbol(symbol, specifier),
            &Node::Unary(Unary::Plus, operand) => self.sum(operand),
            &Node::Unary(Unary::Minus, operand) => self.sum(operand).and_then(Sum::negated),
            &Node::Unary(operator, operand) => self.number(operand).map(|value| Sum::number(operator.apply(value))),
            &Node::Binary(operator, left, right) => self.binary(operator, left, right),
            Node::Call(function, arguments) => self.call(*function, arguments),
        };
        self.depth -= 1;
        sum
    }

    fn call(&mut self, function: super::Function, arguments: &[Expr]) -> Result<Sum, Unknown> {
        let mut values = Vec::new();
        for &argument in arguments {
            values.push(self.number(argument)?);
        }
        function.apply(&values, self.unit.target.processor()).map(Sum::number).ok_or(Unknown::DivisionByZero)
    }

    fn symbol(&mut self, symbol: SymbolId, specifier: Option<&'static Specifier>) -> Result<Sum, Unknown> {
        let itself = Sum { add: Some(symbol), specifier, ..Sum::default() };
        let Definition::Variable(expr) = self.unit.symbols[symbol].definition else {
            return if self.addresses { Ok(itself) } else { Err(Unknown::NotNumber(symbol)) };
        };
        let value = self.variable(symbol, expr)?;
        // A variable is left standing in a sum only by the first rule here.
        let is_place =
            |base| matches!(self.unit.symbols[base].definition, Definition::Label(_) | Definition::Variable(_));
        match (value.add, value.subtract, specifier) {
            // Another name for a place in a section is a symbol of its own to the linker.
            (Some(base), None, _) if value.specifier.is_none() && is_place(base) => Ok(itself),
            (_, _, None) => Ok(value),
            (None, None, Some(_)) => Ok(itself),
            (Some(_), None, Some(_)) if value.specifier.is_none() => Ok(Sum { specifier, ..value }),
            _ => Err(Unknown::NotNumber(symbol)),
        }
    }

    /// The value of a variable whose definition is `expr`.
    pub fn variable(&mut self, symbol: SymbolId, expr: Expr) -> Result<Sum, Unknown> {
        if let Known(value) = expr {
            return Ok(Sum::number(value));
        }
        if let Some(value) = self.variables.get(&symbol) {
            return *value;
        }
        self.variables.insert(symbol, Err(Unknown::Cycle(symbol)));
        let value = self.sum(expr);
        self.variables.insert(symbol, value);
        value
    }

    fn binary(&mut self, operator: Binary, left: Expr, right: Expr) -> Result<Sum, Unknown> {
        let (left, right) = (self.sum(left)?, self.sum(right)?);
        match operator {
            Binary::Add => self.add(left, right),
            Binary::Subtract => self.add(left, right.negated()?),
            _ => operator.apply(left.as_number()?, right.as_number()?).map(Sum::number).ok_or(Unknown::DivisionByZero),
        }
    }

    fn add(&mut self, left: Sum, right: Sum) -> Result<Sum, Unknown> {
        let mut constant = left.constant.wrapping_add(right.constant);
        let (mut added, mut subtracted) = ([left.add, right.add], [left.subtract, right.subtract]);
        let specifier = left.specifier.or(right.specifier);
        for (plus, minus) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            if let (Some(to), Some(from), None) = (added[plus], subtracted[minus], specifier)
                && let Some(distance) = if to == from { Some(0) } else { self.distance(from, to) }
            {
                constant = constant.wrapping_add(distance);
                (added[plus], subtracted[minus]) = (None, None);
            }
        }
        let only = |symbols: [Option<SymbolId>; 2]| match symbols {
            [Some(_), Some(second)] => Err(Unknown::NotNumber(second)),
            [first, second] => Ok(first.or(second)),
        };
        Ok(Sum { add: only(added)?, subtract: only(subtracted)?, constant, specifier })
    }

    fn distance(&mut self, from: SymbolId, to: SymbolId) -> Option<i64> {
        self.unit.distance(self.position(from)?, self.position(to)?)
    }

    /// Where a label is, or a variable that stands for one and an offset.
    pub fn position(&mut self, mut symbol: SymbolId) -> Option<Position> {
        let mut offset = 0usize;
        for _ in 0..limits::EXPRESSION_DEPTH {
            match self.unit.symbols[symbol].definition {
                Definition::Label(at) => return Some(Position { offset: at.offset.wrapping_add(offset), ..at }),
                Definition::Variable(expr) => {
                    let value = self.variable(symbol, expr).ok()?;
                    symbol = value.add.filter(|_| value.subtract.is_none() && value.specifier.is_none())?;
                    offset = offset.wrapping_add(value.constant as usize);
                }
                _ => break,
            }
        }
        None
    }

    pub fn explain(&self, unknown: Unknown) -> String {
        let name = |symbol| match self.unit.symbols.name(symbol) {
            b"" => "a label".to_owned(),
            name => format!("'{}'", shown(name)),
        };
        match unknown {
            Unknown::NotNumber(symbol) if self.unit.symbols[symbol].definition == Definition::Undefined => {
                format!("expected a number, but {} is not defined", name(symbol))
            }
            Unknown::NotNumber(symbol) => format!("expected a number, but {} is an address", name(symbol)),
            Unknown::Cycle(symbol) => format!("{} is defined in terms of itself", name(symbol)),
            Unknown::DivisionByZero => "division by zero".into(),
            Unknown::TooDeep => format!("the expression is more than {} levels deep", limits::EXPRESSION_DEPTH),
        }
    }
}
