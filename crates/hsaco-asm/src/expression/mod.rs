//! Expressions. One whose value is known is just that number; only the others are stored, as trees.
//!
//! A tree can be a thousand levels deep, so each walk keeps its own stack and does not recurse.

mod evaluate;
mod functions;
mod print;
mod read;
mod simplify;

pub use evaluate::{Evaluator, Sum};
pub use functions::Function;
use hsaco_abi::amdgpu;
pub use hsaco_isa::Value::{self as Expr, Deferred, Known};
pub use read::OperatorStack;

use super::symbol::SymbolId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Plus,
    Minus,
    Not,
    LogicalNot,
}

impl Unary {
    fn sign(self) -> &'static str {
        match self {
            Self::Plus => "+",
            Self::Minus => "-",
            Self::Not => "~",
            Self::LogicalNot => "!",
        }
    }

    fn apply(self, value: i64) -> i64 {
        match self {
            Self::Plus => value,
            Self::Minus => value.wrapping_neg(),
            Self::Not => !value,
            Self::LogicalNot => i64::from(value == 0),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    LogicalOr,
    LogicalAnd,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Or,
    OrNot,
    Xor,
    And,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
}

impl Binary {
    /// How it is written, and how tightly it binds.
    fn syntax(self) -> (&'static str, u8) {
        match self {
            Self::LogicalOr => ("||", 1),
            Self::LogicalAnd => ("&&", 2),
            Self::Equal => ("==", 3),
            Self::NotEqual => ("!=", 3),
            Self::Less => ("<", 3),
            Self::LessOrEqual => ("<=", 3),
            Self::Greater => (">", 3),
            Self::GreaterOrEqual => (">=", 3),
            Self::Add => ("+", 4),
            Self::Subtract => ("-", 4),
            Self::Or => ("|", 5),
            Self::OrNot => ("!", 5),
            Self::Xor => ("^", 5),
            Self::And => ("&", 5),
            Self::Multiply => ("*", 6),
            Self::Divide => ("/", 6),
            Self::Remainder => ("%", 6),
            Self::ShiftLeft => ("<<", 6),
            Self::ShiftRight => (">>", 6),
        }
    }

    fn precedence(self) -> u8 {
        self.syntax().1
    }

    /// `None` for a division by zero.
    fn apply(self, left: i64, right: i64) -> Option<i64> {
        Some(match self {
            Self::LogicalOr => i64::from(left != 0 || right != 0),
            Self::LogicalAnd => i64::from(left != 0 && right != 0),
            Self::Equal => -i64::from(left == right),
            Self::NotEqual => -i64::from(left != right),
            Self::Less => -i64::from(left < right),
            Self::LessOrEqual => -i64::from(left <= right),
            Self::Greater => -i64::from(left > right),
            Self::GreaterOrEqual => -i64::from(left >= right),
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Or => left | right,
            Self::OrNot => left | !right,
            Self::Xor => left ^ right,
            Self::And => left & right,
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide | Self::Remainder if right == 0 => return None,
            Self::Divide => left.wrapping_div(right),
            Self::Remainder => left.wrapping_rem(right),
            Self::ShiftLeft => left.wrapping_shl(right as u32),
            Self::ShiftRight => (left as u64).wrapping_shr(right as u32) as i64,
        })
    }
}

/// What `@` after a symbol asks for.
#[derive(Debug, PartialEq, Eq)]
pub struct Specifier {
    pub name: &'static str,
    pub relocation: u32,
    pub absolute: bool,
}

const fn specifier(name: &'static str, relocation: u32, absolute: bool) -> Specifier {
    Specifier { name, relocation, absolute }
}

static SPECIFIERS: &[Specifier] = &[
    specifier("rel32@lo", amdgpu::R_AMDGPU_REL32_LO, false),
    specifier("rel32@hi", amdgpu::R_AMDGPU_REL32_HI, false),
    specifier("rel64", amdgpu::R_AMDGPU_REL64, false),
    specifier("gotpcrel", amdgpu::R_AMDGPU_GOTPCREL, false),
    specifier("gotpcrel32@lo", amdgpu::R_AMDGPU_GOTPCREL32_LO, false),
    specifier("gotpcrel32@hi", amdgpu::R_AMDGPU_GOTPCREL32_HI, false),
    specifier("abs32@lo", amdgpu::R_AMDGPU_ABS32_LO, true),
    specifier("abs32@hi", amdgpu::R_AMDGPU_ABS32_HI, true),
    specifier("abs64", amdgpu::R_AMDGPU_ABS64, true),
];

impl Specifier {
    pub fn named(name: &[u8]) -> Option<&'static Self> {
        SPECIFIERS.iter().find(|specifier| specifier.name.as_bytes().eq_ignore_ascii_case(name))
    }
}

#[derive(Clone, Debug)]
pub enum Node {
    Symbol(SymbolId, Option<&'static Specifier>),
    Unary(Unary, Expr),
    Binary(Binary, Expr, Expr),
    Call(Function, Box<[Expr]>),
}

/// The nodes that a walk from the top down, and from left to right, has yet to visit.
struct Preorder {
    /// Apart from the others, so that a walk over `symbol + 4` allocates nothing.
    next: Option<u32>,
    later: Vec<u32>,
}

impl Preorder {
    fn new(root: Expr) -> Self {
        let mut walk = Self { next: None, later: Vec::new() };
        walk.push(root);
        walk
    }

    fn push(&mut self, expr: Expr) {
        if let Deferred(index) = expr
            && let Some(displaced) = self.next.replace(index)
        {
            self.later.push(displaced);
        }
    }

    fn pop(&mut self) -> Option<u32> {
        self.next.take().or_else(|| self.later.pop())
    }

    /// Has a node's operands visited next.
    fn descend(&mut self, node: &Node) {
        match *node {
            Node::Symbol(..) => {}
            Node::Unary(_, operand) => self.push(operand),
            Node::Binary(_, left, right) => {
                self.push(right);
                self.push(left);
            }
            Node::Call(_, ref arguments) => {
                for &argument in arguments.iter().rev() {
                    self.push(argument);
                }
            }
        }
    }
}

/// The trees of all deferred expressions. Each node has its depth.
#[derive(Default)]
pub struct Nodes(Vec<(Node, u32)>);

impl Nodes {
    pub fn get(&self, index: u32) -> &Node {
        &self.0[index as usize].0
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Drops the newest nodes, which nothing may refer to.
    pub fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    fn depth(&self, expr: Expr) -> u32 {
        if let Deferred(index) = expr { self.0[index as usize].1 } else { 0 }
    }

    fn as_binary(&self, expr: Expr) -> Option<(Expr, Binary, Expr)> {
        let Deferred(index) = expr else { return None };
        let Node::Binary(operator, left, right) = *self.get(index) else { return None };
        Some((left, operator, right))
    }

    pub fn add(&mut self, node: Node) -> Expr {
        let below = match &node {
            Node::Symbol(..) => 0,
            Node::Unary(_, operand) => self.depth(*operand),
            Node::Binary(_, left, right) => self.depth(*left).max(self.depth(*right)),
            Node::Call(_, arguments) => arguments.iter().map(|argument| self.depth(*argument)).max().unwrap_or(0),
        };
        self.0.push((node, below + 1));
        Deferred(self.0.len() as u32 - 1)
    }

    pub fn symbol(&mut self, symbol: SymbolId) -> Expr {
        self.add(Node::Symbol(symbol, None))
    }

    /// The result, as a number if both operands are numbers.
    #[inline]
    pub fn binary(&mut self, left: Expr, operator: Binary, right: Expr) -> Expr {
        if let (Known(left), Known(right)) = (left, right)
            && let Some(value) = operator.apply(left, right)
        {
            return Known(value);
        }
        self.add(Node::Binary(operator, left, right))
    }

    /// Visits an expression's symbols from left to right.
    pub fn visit(&self, expr: Expr, visit: &mut dyn FnMut(SymbolId)) {
        let mut walk = Preorder::new(expr);
        while let Some(index) = walk.pop() {
            match self.get(index) {
                Node::Symbol(id, _) => visit(*id),
                node => walk.descend(node),
            }
        }
    }

    /// Whether an instruction's literal counts from its own place, which is LLVM's reading of a bare symbol.
    pub fn is_relative(&self, index: u32) -> bool {
        let mut walk = Preorder::new(Deferred(index));
        while let Some(index) = walk.pop() {
            match self.get(index) {
                Node::Symbol(_, Some(Specifier { absolute: true, .. })) => {}
                Node::Symbol(..) => return true,
                Node::Binary(Binary::Subtract, ..) | Node::Call(..) => {}
                node => walk.descend(node),
            }
        }
        false
    }

    /// Puts a specifier on each symbol of an expression that has just been read. False if each had one already.
    fn specify(&mut self, expr: Expr, specifier: &'static Specifier) -> bool {
        let (mut walk, mut found_bare) = (Preorder::new(expr), false);
        while let Some(index) = walk.pop() {
            match &mut self.0[index as usize].0 {
                Node::Symbol(_, slot) => found_bare |= slot.replace(specifier).is_none(),
                Node::Call(..) => {}
                node => walk.descend(node),
            }
        }
        found_bare
    }
}
