//! Works out what an expression comes to, with what is known so far.

use foldhash::HashMap;
use hsaco_lex::shown;

use super::{Binary, Deferred, Expr, Function, Known, Node, Specifier, Unary};
use crate::limits;
use crate::symbol::{Definition, SymbolId};
use crate::unit::{Position, Unit};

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

    fn symbol(symbol: SymbolId, specifier: Option<&'static Specifier>) -> Self {
        Self { add: Some(symbol), specifier, ..Self::default() }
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

/// A node that waits for the value of an operand.
enum Pending<'u> {
    Variable(SymbolId, Option<&'static Specifier>),
    Unary(Unary),
    Left { operator: Binary, right: Expr },
    Right { operator: Binary, left: Sum },
    Call { function: Function, arguments: &'u [Expr], values: Vec<i64> },
}

/// What comes next in a walk over an expression.
enum Step {
    Evaluate(Expr),
    /// Hand this to the innermost pending node.
    Return(Sum),
}

/// It remembers the variables that it has worked out, so it must not outlive a change to the unit.
pub struct Evaluator<'u> {
    unit: &'u Unit,
    /// Whether to go on past a symbol that is not a number, in the hope of a difference or a relocation.
    addresses: bool,
    variables: HashMap<SymbolId, Result<Sum, Unknown>>,
    /// The nodes from the root down to the one being worked out.
    pending: Vec<Pending<'u>>,
}

impl<'u> Evaluator<'u> {
    pub fn new(unit: &'u Unit) -> Self {
        Self { unit, addresses: true, variables: HashMap::default(), pending: Vec::new() }
    }

    /// The value, if it follows from numbers alone. A difference of labels does not.
    pub fn constant(unit: &'u Unit, expr: Expr) -> Option<i64> {
        Self { addresses: false, ..Self::new(unit) }.number(expr).ok()
    }

    pub fn number(&mut self, expr: Expr) -> Result<i64, Unknown> {
        self.sum(expr)?.as_number()
    }

    pub fn sum(&mut self, expr: Expr) -> Result<Sum, Unknown> {
        // Nearly all expressions are like `label`, `label + 4` or `end - start`, which need no stack.
        if let Some(sum) = self.leaf(expr) {
            return sum;
        }
        if let Deferred(index) = expr
            && let Node::Binary(operator, left, right) = *self.unit.nodes.get(index)
            && let Some(left) = self.leaf(left).transpose()?
            && let Some(right) = self.leaf(right).transpose()?
        {
            return self.binary(operator, left, right);
        }
        self.walk(expr).inspect_err(|&unknown| self.abandon(unknown))
    }

    /// The value of a number, or of a symbol that is no variable.
    #[inline]
    fn leaf(&self, expr: Expr) -> Option<Result<Sum, Unknown>> {
        let node = match expr {
            Known(value) => return Some(Ok(Sum::number(value))),
            Deferred(index) => self.unit.nodes.get(index),
        };
        let Node::Symbol(symbol, specifier) = *node else { return None };
        match self.unit.symbols[symbol].definition {
            Definition::Variable(_) => None,
            _ => Some(self.address(symbol, specifier)),
        }
    }

    fn address(&self, symbol: SymbolId, specifier: Option<&'static Specifier>) -> Result<Sum, Unknown> {
        if self.addresses { Ok(Sum::symbol(symbol, specifier)) } else { Err(Unknown::NotNumber(symbol)) }
    }

    fn walk(&mut self, root: Expr) -> Result<Sum, Unknown> {
        let mut step = Step::Evaluate(root);
        loop {
            step = match step {
                Step::Evaluate(Known(value)) => Step::Return(Sum::number(value)),
                Step::Evaluate(Deferred(index)) => self.descend(index)?,
                Step::Return(value) => match self.pending.pop() {
                    Some(node) => self.resume(node, value)?,
                    None => return Ok(value),
                },
            };
        }
    }

    /// Gives up on the pending nodes. The variables among them have no value, for the same reason.
    fn abandon(&mut self, unknown: Unknown) {
        for node in self.pending.drain(..) {
            if let Pending::Variable(symbol, _) = node {
                self.variables.insert(symbol, Err(unknown));
            }
        }
    }

    /// Starts on a node.
    fn descend(&mut self, index: u32) -> Result<Step, Unknown> {
        if self.pending.len() == limits::EXPRESSION_DEPTH {
            return Err(Unknown::TooDeep);
        }
        let (node, operand) = match *self.unit.nodes.get(index) {
            Node::Symbol(symbol, specifier) => {
                let Definition::Variable(expr) = self.unit.symbols[symbol].definition else {
                    return self.address(symbol, specifier).map(Step::Return);
                };
                if let Some(value) = self.begin_variable(symbol, expr) {
                    return self.reference(symbol, specifier, value?).map(Step::Return);
                }
                (Pending::Variable(symbol, specifier), expr)
            }
            Node::Unary(operator, operand) => (Pending::Unary(operator), operand),
            Node::Binary(operator, left, right) => (Pending::Left { operator, right }, left),
            Node::Call(function, ref arguments) => return self.call(function, arguments, Vec::new()),
        };
        self.pending.push(node);
        Ok(Step::Evaluate(operand))
    }

    /// Goes on with a node, now that it has the value that it waited for.
    fn resume(&mut self, node: Pending<'u>, value: Sum) -> Result<Step, Unknown> {
        Ok(Step::Return(match node {
            Pending::Variable(symbol, specifier) => {
                self.variables.insert(symbol, Ok(value));
                self.reference(symbol, specifier, value)?
            }
            Pending::Unary(Unary::Plus) => value,
            Pending::Unary(Unary::Minus) => value.negated()?,
            Pending::Unary(operator) => Sum::number(operator.apply(value.as_number()?)),
            Pending::Left { operator, right } => {
                self.pending.push(Pending::Right { operator, left: value });
                return Ok(Step::Evaluate(right));
            }
            Pending::Right { operator, left } => self.binary(operator, left, value)?,
            Pending::Call { function, arguments, mut values } => {
                values.push(value.as_number()?);
                return self.call(function, arguments, values);
            }
        }))
    }

    /// Goes on with a call whose first arguments came to `values`.
    fn call(&mut self, function: Function, arguments: &'u [Expr], values: Vec<i64>) -> Result<Step, Unknown> {
        if let Some(&argument) = arguments.get(values.len()) {
            self.pending.push(Pending::Call { function, arguments, values });
            return Ok(Step::Evaluate(argument));
        }
        let value = function.apply(&values, self.unit.target.processor()).ok_or(Unknown::DivisionByZero)?;
        Ok(Step::Return(Sum::number(value)))
    }

    fn is_label_or_alias(&self, symbol: SymbolId) -> bool {
        // Only an alias of a label, or a variable with a specifier, is left standing in a sum.
        matches!(self.unit.symbols[symbol].definition, Definition::Label(_) | Definition::Variable(_))
    }

    /// What the name of a variable that has this value stands for.
    fn reference(&self, symbol: SymbolId, specifier: Option<&'static Specifier>, value: Sum) -> Result<Sum, Unknown> {
        let itself = Sum::symbol(symbol, specifier);
        match (value.add, value.subtract, specifier) {
            // Another name for a place in a section is a symbol of its own to the linker.
            (Some(base), None, _) if value.specifier.is_none() && self.is_label_or_alias(base) => Ok(itself),
            (_, _, None) => Ok(value),
            (None, None, Some(_)) => Ok(itself),
            (Some(_), None, Some(_)) if value.specifier.is_none() => Ok(Sum { specifier, ..value }),
            _ => Err(Unknown::NotNumber(symbol)),
        }
    }

    /// The value of a variable whose definition is `expr`.
    pub fn variable(&mut self, symbol: SymbolId, expr: Expr) -> Result<Sum, Unknown> {
        if let Some(value) = self.begin_variable(symbol, expr) {
            return value;
        }
        // `position` comes here during a walk, but only for the variables in a sum, which were found above.
        debug_assert!(self.pending.is_empty());
        let value = self.sum(expr);
        self.variables.insert(symbol, value);
        value
    }

    /// A variable's value, if that needs no work. Otherwise it is a cycle to ask again before the value is stored.
    fn begin_variable(&mut self, symbol: SymbolId, expr: Expr) -> Option<Result<Sum, Unknown>> {
        if let Known(value) = expr {
            return Some(Ok(Sum::number(value)));
        }
        if let Some(&value) = self.variables.get(&symbol) {
            return Some(value);
        }
        self.variables.insert(symbol, Err(Unknown::Cycle(symbol)));
        None
    }

    fn binary(&mut self, operator: Binary, left: Sum, right: Sum) -> Result<Sum, Unknown> {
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
        Ok(Sum { add: at_most_one(added)?, subtract: at_most_one(subtracted)?, constant, specifier })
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
        match unknown {
            Unknown::NotNumber(symbol) if self.unit.symbols[symbol].definition == Definition::Undefined => {
                format!("expected a number, but {} is not defined", self.describe(symbol))
            }
            Unknown::NotNumber(symbol) => format!("expected a number, but {} is an address", self.describe(symbol)),
            Unknown::Cycle(symbol) => format!("{} is defined in terms of itself", self.describe(symbol)),
            Unknown::DivisionByZero => "division by zero".into(),
            Unknown::TooDeep => format!("the expression is more than {} levels deep", limits::EXPRESSION_DEPTH),
        }
    }

    fn describe(&self, symbol: SymbolId) -> String {
        match self.unit.symbols.name(symbol) {
            b"" => "a label".to_owned(),
            name => format!("'{}'", shown(name)),
        }
    }
}

/// A relocation has room for one symbol of each sign.
fn at_most_one(symbols: [Option<SymbolId>; 2]) -> Result<Option<SymbolId>, Unknown> {
    match symbols {
        [Some(_), Some(second)] => Err(Unknown::NotNumber(second)),
        [first, second] => Ok(first.or(second)),
    }
}
