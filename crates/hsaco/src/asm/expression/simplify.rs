//! Shortens an expression for a listing, as far as LLVM does: by the bits that are known whatever the symbols are.

use super::{Binary, Deferred, Evaluator, Expr, Known, Node};
use crate::asm::unit::Unit;

#[derive(Clone, Copy, Default)]
struct KnownBits {
    zeros: u64,
    ones: u64,
}

impl KnownBits {
    fn of(value: i64) -> Self {
        Self { zeros: !value as u64, ones: value as u64 }
    }

    fn value(self) -> Option<i64> {
        (self.zeros | self.ones == u64::MAX).then_some(self.ones as i64)
    }

    fn apply(self, operator: Binary, right: Self) -> Self {
        let Self { zeros, ones } = self;
        if let Some(value) = self.value().zip(right.value()).and_then(|(left, right)| operator.apply(left, right)) {
            return Self::of(value);
        }
        match (operator, right.value()) {
            (Binary::And, _) => Self { zeros: zeros | right.zeros, ones: ones & right.ones },
            (Binary::Or, _) => Self { zeros: zeros & right.zeros, ones: ones | right.ones },
            (Binary::ShiftLeft, Some(by @ 0..64)) => Self { zeros: !(!zeros << by), ones: ones << by },
            (Binary::ShiftRight, Some(by @ 0..64)) => Self { zeros: !(!zeros >> by), ones: ones >> by },
            _ => Self::default(),
        }
    }
}

impl Unit {
    pub fn simplify(&mut self, expr: Expr) -> Expr {
        self.simplified(expr).0
    }

    fn simplified(&mut self, expr: Expr) -> (Expr, KnownBits) {
        let node = if let Deferred(index) = expr { Some(self.nodes.get(index)) } else { None };
        let Some(&Node::Binary(operator, left, right)) = node else {
            let value = Evaluator::constant(self, expr);
            let expr = if let Some(Node::Unary(..)) = node { expr } else { value.map_or(expr, Known) };
            return (expr, value.map(KnownBits::of).unwrap_or_default());
        };
        let ((left, left_bits), (right, right_bits)) = (self.simplified(left), self.simplified(right));
        let bits = left_bits.apply(operator, right_bits);
        let expr = match (bits.value(), left, operator, right) {
            (Some(value), ..) => Known(value),
            (_, _, Binary::Add | Binary::Subtract | Binary::Or | Binary::ShiftLeft | Binary::ShiftRight, Known(0))
            | (_, _, Binary::Multiply, Known(1)) => left,
            (_, Known(0), Binary::Add | Binary::Or, _) | (_, Known(1), Binary::Multiply, _) => right,
            _ => self.nodes.binary(left, operator, right),
        };
        (expr, bits)
    }
}
