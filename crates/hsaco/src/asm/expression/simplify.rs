//! Shortens an expression for a listing, as far as LLVM does: by the bits that are known whatever the symbols are.

use super::{Binary, Deferred, Evaluator, Expr, Known, Node};
use crate::asm::unit::Unit;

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

impl Unit {
    pub fn simplify(&mut self, expr: Expr) -> Expr {
        Evaluator::constant(self, expr).map_or_else(|| self.simplified(expr), Known)
    }

    fn known_bits(&self, expr: Expr, depth: usize) -> KnownBits {
        match (expr, self.as_binary(expr)) {
            _ if depth == DEPTH => KnownBits::default(),
            (_, Some((left, operator, right))) => {
                self.known_bits(left, depth + 1).apply(operator, self.known_bits(right, depth + 1))
            }
            (leaf, None) => Evaluator::constant(self, leaf).map(KnownBits::of).unwrap_or_default(),
        }
    }

    fn as_binary(&self, expr: Expr) -> Option<(Expr, Binary, Expr)> {
        let Deferred(index) = expr else { return None };
        if let Node::Binary(operator, left, right) = *self.nodes.get(index) {
            Some((left, operator, right))
        } else {
            None
        }
    }

    fn simplified(&mut self, expr: Expr) -> Expr {
        let Some((left, operator, right)) = self.as_binary(expr) else { return expr };
        if let Some(value) = Evaluator::constant(self, expr).or_else(|| self.known_bits(expr, 0).value()) {
            return Known(value);
        }
        match (self.simplified(left), operator, self.simplified(right)) {
            (left, Binary::Add | Binary::Subtract | Binary::Or | Binary::ShiftLeft | Binary::ShiftRight, Known(0))
            | (left, Binary::Multiply, Known(1)) => left,
            (Known(0), Binary::Add | Binary::Or, right) | (Known(1), Binary::Multiply, right) => right,
            (left, _, right) => self.nodes.binary(left, operator, right),
        }
    }
}
