//! Expressions and names as LLVM prints them.

use std::fmt::{self, Display, Formatter};

use super::{Binary, Deferred, Expr, Known, Node};
use crate::symbol::SymbolId;
use crate::unit::Unit;

struct Shown<F>(F);

impl<F: Fn(&mut Formatter) -> fmt::Result> Display for Shown<F> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0(f)
    }
}

/// Something that is yet to be printed.
enum Piece {
    Text(&'static str),
    Whole(Expr),
    /// It gets parentheses if it is a binary expression.
    Operand(Expr),
}

impl Unit {
    pub fn show(&self, expr: Expr) -> impl Display {
        Shown(move |f: &mut Formatter| self.write(f, expr))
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

    fn write(&self, f: &mut Formatter, expr: Expr) -> fmt::Result {
        let mut later = Vec::new();
        self.write_piece(f, Piece::Whole(expr), &mut later)?;
        while let Some(piece) = later.pop() {
            self.write_piece(f, piece, &mut later)?;
        }
        Ok(())
    }

    /// Prints the start of a piece, and pushes the rest of it onto `later`, last part first.
    fn write_piece(&self, f: &mut Formatter, piece: Piece, later: &mut Vec<Piece>) -> fmt::Result {
        let index = match piece {
            Piece::Text(text) => return f.write_str(text),
            Piece::Whole(Known(value)) | Piece::Operand(Known(value)) => return write!(f, "{value}"),
            Piece::Whole(Deferred(index)) | Piece::Operand(Deferred(index)) => index,
        };
        match *self.nodes.get(index) {
            Node::Symbol(symbol, None) => self.show_symbol(symbol).fmt(f),
            Node::Symbol(symbol, Some(specifier)) => write!(f, "{}@{}", self.show_symbol(symbol), specifier.name),
            Node::Unary(operator, operand) => {
                later.push(Piece::Operand(operand));
                f.write_str(operator.sign())
            }
            Node::Binary(..) if matches!(piece, Piece::Operand(_)) => {
                later.extend([Piece::Text(")"), Piece::Whole(Deferred(index))]);
                f.write_str("(")
            }
            Node::Binary(operator, left, right) => {
                later.push(Piece::Operand(right));
                if !matches!((operator, right), (Binary::Add, Known(..0))) {
                    later.push(Piece::Text(operator.syntax().0));
                }
                let continues_sum = self.is_sum(Deferred(index)) && self.is_sum(left);
                later.push(if continues_sum { Piece::Whole(left) } else { Piece::Operand(left) });
                Ok(())
            }
            Node::Call(function, ref arguments) => {
                later.push(Piece::Text(")"));
                for (position, &argument) in arguments.iter().enumerate().rev() {
                    later.push(Piece::Whole(argument));
                    if position > 0 {
                        later.push(Piece::Text(", "));
                    }
                }
                write!(f, "{}(", function.name())
            }
        }
    }

    fn is_sum(&self, expr: Expr) -> bool {
        matches!(self.nodes.as_binary(expr), Some((_, Binary::Add | Binary::Subtract, _)))
    }
}
