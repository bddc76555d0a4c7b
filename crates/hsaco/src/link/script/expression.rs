//! The expressions of linker scripts.

use crate::link::Plan;
use crate::link::layout::Layout;
use crate::link::locate::Spot;
use crate::link::program::Program;

#[derive(Clone, Debug)]
pub enum Expression {
    Number(u64),
    Here,
    Symbol(String),
    HeadersSize,
    MaxPageSize,
    CommonPageSize,
    AddressOf(String),
    SizeOf(String),
    AlignmentOf(String),
    Absolute(Box<Expression>),
    Binary(&'static Operator, Box<[Expression; 2]>),
    /// `A ? B : C`.
    Choice(Box<[Expression; 3]>),
}

#[derive(Debug)]
pub struct Operator {
    pub name: &'static str,
    /// 0 for those that are written as functions.
    pub precedence: u8,
    apply: fn(u64, u64) -> Option<u64>,
}

const fn operator(name: &'static str, precedence: u8, apply: fn(u64, u64) -> Option<u64>) -> Operator {
    Operator { name, precedence, apply }
}

/// One that starts another comes after it.
pub static OPERATORS: &[Operator] = &[
    operator("*", 10, |a, b| Some(a.wrapping_mul(b))),
    operator("/", 10, u64::checked_div),
    operator("%", 10, u64::checked_rem),
    operator("+", 9, |a, b| Some(a.wrapping_add(b))),
    operator("-", 9, |a, b| Some(a.wrapping_sub(b))),
    operator("<<", 8, |a, b| Some(a << (b % 64))),
    operator(">>", 8, |a, b| Some(a >> (b % 64))),
    operator("<=", 7, |a, b| Some((a <= b).into())),
    operator(">=", 7, |a, b| Some((a >= b).into())),
    operator("<", 7, |a, b| Some((a < b).into())),
    operator(">", 7, |a, b| Some((a > b).into())),
    operator("==", 6, |a, b| Some((a == b).into())),
    operator("!=", 6, |a, b| Some((a != b).into())),
    operator("&&", 2, |a, b| Some((a != 0 && b != 0).into())),
    operator("||", 1, |a, b| Some((a != 0 || b != 0).into())),
    operator("&", 5, |a, b| Some(a & b)),
    operator("^", 4, |a, b| Some(a ^ b)),
    operator("|", 3, |a, b| Some(a | b)),
    operator("ALIGN", 0, |a, b| a.checked_next_multiple_of(b.max(1))),
    operator("MAX", 0, |a, b| Some(a.max(b))),
    operator("MIN", 0, |a, b| Some(a.min(b))),
];

/// What an expression can see.
pub struct Context<'a> {
    pub(in crate::link) plan: Plan<'a>,
    pub layout: &'a Layout,
    pub here: Spot,
    pub headers_size: u64,
}

impl Operator {
    /// Whether the result moves with the image, given whether the operands do.
    fn is_address(&self, left: bool, right: bool) -> bool {
        match self.name {
            "+" | "&" | "|" | "^" | "MAX" | "MIN" => left || right,
            "-" => left && !right,
            "ALIGN" => left,
            _ => false,
        }
    }
}

impl Expression {
    fn operands(&self) -> &[Self] {
        match self {
            Self::Absolute(inner) => std::slice::from_ref(inner),
            Self::Binary(_, operands) => &**operands,
            Self::Choice(operands) => &**operands,
            _ => &[],
        }
    }

    pub fn collect_symbols<'a>(&'a self, names: &mut Vec<&'a str>) {
        if let Self::Symbol(name) = self {
            names.push(name);
        }
        self.operands().iter().for_each(|operand| operand.collect_symbols(names));
    }

    /// Whether the value moves with the image, which must be known before the value is.
    pub fn is_address(&self, program: &Program) -> bool {
        match self {
            Self::Here | Self::AddressOf(_) => true,
            Self::Symbol(name) => program
                .global(name)
                .is_some_and(|id| !program.symbols[id].is_defined() || !program.is_absolute(&program.symbols[id])),
            Self::Binary(operator, it) => operator.is_address(it[0].is_address(program), it[1].is_address(program)),
            Self::Choice(operands) => operands[1..].iter().any(|operand| operand.is_address(program)),
            _ => false,
        }
    }

    pub fn evaluate(&self, context: &Context) -> Result<Spot, String> {
        let Context { plan, layout, .. } = *context;
        let section = |name: &str| plan.outline.named(name.as_bytes());
        let existing = |name: &str| section(name).ok_or_else(|| format!("there is no section {name}"));
        let (section, address) = match self {
            Self::Number(number) => (None, *number),
            Self::Here => return Ok(context.here),
            Self::Symbol(name) => {
                let spot = plan.program.global(name).and_then(|id| layout.spot_of(plan, &plan.program.symbols[id], 0));
                return spot.ok_or_else(|| format!("undefined symbol: {name}"));
            }
            Self::HeadersSize => (None, context.headers_size),
            Self::MaxPageSize => (None, plan.options.max_page_size),
            Self::CommonPageSize => (None, plan.options.common_page_size),
            Self::AddressOf(name) => (section(name), layout.headers[existing(name)?].address),
            Self::SizeOf(name) => (None, section(name).map_or(0, |index| layout.headers[index].size)),
            Self::AlignmentOf(name) => (None, layout.headers[existing(name)?].align),
            Self::Absolute(inner) => (None, inner.evaluate(context)?.address),
            Self::Binary(operator, operands) => {
                let (left, right) = (operands[0].evaluate(context)?, operands[1].evaluate(context)?);
                let value = (operator.apply)(left.address, right.address);
                let undefined = || format!("{:#x} {} {:#x} has no value", left.address, operator.name, right.address);
                (left.section.or(right.section), value.ok_or_else(undefined)?)
            }
            Self::Choice(it) => return it[if it[0].evaluate(context)?.address != 0 { 1 } else { 2 }].evaluate(context),
        };
        Ok(Spot { section, address })
    }
}
