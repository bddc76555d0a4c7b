//! Expressions and names as LLVM prints them.

use std::fmt::{self, Display, Formatter};

use super::{Binary, Deferred, Expr, Known, Node, Unary};
use crate::asm::symbol::SymbolId;
use crate::asm::unit::Unit;

struct Shown<F>(F);

impl<F: Fn(&mut Formatter) -> fmt::Result> Display for Shown<F> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0(f)
    }
}

impl Unit {
    pub fn show(&self, expr: Expr) -> impl Display {
        Shown(move |f: &mut Formatter| self.write(f, expr, false))
    }

    /// A symbol's name, in quotes if it needs them.
    pub fn show_symbol(&self, symbol: SymbolId) -> impl Display {
        Shown(move |f: &mut Formatter| {
            let name = String::from_utf8_lossy(self.symbols.name(symbol));
            if !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$.".contains(&byte)) {
                return f.write_str(&name);
            }
            write!(f, "\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))
        })
    }

    /// As an `operand`, a binary expression gets parentheses.
    fn write(&self, f: &mut Formatter, expr: Expr, operand: bool) -> fmt::Result {
        let node = match expr {
            Known(value) => return write!(f, "{value}"),
            Deferred(index) => self.nodes.get(index),
        };
        match *node {
            Node::Symbol(symbol, None) => self.show_symbol(symbol).fmt(f),
            Node::Symbol(symbol, Some(specifier)) => write!(f, "{}@{}", self.show_symbol(symbol), specifier.name),
            Node::Unary(operator, operand) => {
                f.write_str(match operator {
                    Unary::Plus => "+",
                    Unary::Minus => "-",
                    Unary::Not => "~",
                    Unary::LogicalNot => "!",
                })?;
                self.write(f, operand, true)
            }
            Node::Binary(..) if operand => write!(f, "({})", self.show(expr)),
            Node::Binary(operator, left, right) => {
                let is_sum = |operator| matches!(operator, Binary::Add | Binary::Subtract);
                let continues = matches!(left, Deferred(left)
                    if matches!(*self.nodes.get(left), Node::Binary(inner, ..) if is_sum(inner) && is_sum(operator)));
                self.write(f, left, !continues)?;
                if !matches!((operator, right), (Binary::Add, Known(..0))) {
                    f.write_str(operator.syntax().0)?;
                }
                self.write(f, right, true)
            }
            Node::Call(function, ref arguments) => {
                write!(f, "{}(", function.name())?;
                for (index, &argument) in arguments.iter().enumerate() {
                    f.write_str(if index == 0 { "" } else { ", " })?;
                    self.write(f, argument, false)?;
                }
                f.write_str(")")
            }
        }
    }
}
