//! Shortens an expression for a listing, as far as LLVM does: by the bits that are known whatever the symbols are.

use super::{Binary, Evaluator, Expr, Known};
use crate::unit::Unit;

/// How many levels down LLVM looks for known bits.
const DEPTH: usize = 16;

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

/// A binary node that waits for one of its operands to be simplified.
enum Pending {
    Left { operator: Binary, right: Expr },
    Right { operator: Binary, left: Expr },
}

impl Unit {
    pub fn simplify(&mut self, expr: Expr) -> Expr {
        if let Some(value) = Evaluator::constant(self, expr) {
            return Known(value);
        }
        let mut pending = Vec::new();
        let mut simple = self.leftmost_operand(expr, &mut pending);
        while let Some(node) = pending.pop() {
            simple = match node {
                Pending::Left { operator, right } => {
                    pending.push(Pending::Right { operator, left: simple });
                    self.leftmost_operand(right, &mut pending)
                }
                Pending::Right { operator, left } => self.without_identity(left, operator, simple),
            };
        }
        simple
    }

    /// Goes down the left side of an expression, to the first part that is a number or has no two operands.
    fn leftmost_operand(&self, mut expr: Expr, pending: &mut Vec<Pending>) -> Expr {
        while let Some((left, operator, right)) = self.nodes.as_binary(expr) {
            if let Some(value) = Evaluator::constant(self, expr).or_else(|| self.known_bits(expr, 0).value()) {
                return Known(value);
            }
            pending.push(Pending::Left { operator, right });
            expr = left;
        }
        expr
    }

    fn known_bits(&self, expr: Expr, depth: usize) -> KnownBits {
        match (expr, self.nodes.as_binary(expr)) {
            _ if depth == DEPTH => KnownBits::default(),
            (_, Some((left, operator, right))) => {
                self.known_bits(left, depth + 1).apply(operator, self.known_bits(right, depth + 1))
            }
            (leaf, None) => Evaluator::constant(self, leaf).map(KnownBits::of).unwrap_or_default(),
        }
    }

    /// `left operator right`, or only one operand if the other changes nothing.
    fn without_identity(&mut self, left: Expr, operator: Binary, right: Expr) -> Expr {
        match (left, operator, right) {
            (left, Binary::Add | Binary::Subtract | Binary::Or | Binary::ShiftLeft | Binary::ShiftRight, Known(0))
            | (left, Binary::Multiply, Known(1)) => left,
            (Known(0), Binary::Add | Binary::Or, right) | (Known(1), Binary::Multiply, right) => right,
            (left, _, right) => self.nodes.binary(left, operator, right),
        }
    }
}
