//! The expressions of linker scripts.

use crate::Plan;
use crate::layout::Layout;
use crate::locate::SectionedAddress;
use crate::program::Program;

/// The parser's limit on operands bounds the depth. Walks recurse, and so keep their frames small.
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
    pub(crate) plan: Plan<'a>,
    pub layout: &'a Layout,
    pub here: SectionedAddress,
    pub headers_size: u64,
}

impl Context<'_> {
    fn section(&self, name: &str) -> Result<usize, String> {
        self.plan.outline.named(name.as_bytes()).ok_or_else(|| format!("there is no section {name}"))
    }

    fn symbol(&self, name: &str) -> Option<SectionedAddress> {
        let program = self.plan.program;
        self.layout.locate_symbol(self.plan, &program.symbols[program.global(name)?], 0)
    }
}

impl Operator {
    fn evaluate(&self, left: SectionedAddress, right: SectionedAddress) -> Result<SectionedAddress, String> {
        match (self.apply)(left.address, right.address) {
            Some(address) => Ok(SectionedAddress { section: left.section.or(right.section), address }),
            None => Err(format!("{:#x} {} {:#x} has no value", left.address, self.name, right.address)),
        }
    }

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
        for operand in self.operands() {
            operand.collect_symbols(names);
        }
    }

    /// Whether the value moves with the image, which must be known before the value is.
    pub fn is_address(&self, program: &Program) -> bool {
        match self {
            Self::Here | Self::AddressOf(_) => true,
            Self::Symbol(name) => program
                .global(name)
                .is_some_and(|id| !program.symbols[id].is_defined() || !program.is_absolute(&program.symbols[id])),
            Self::Binary(operator, it) => operator.is_address(it[0].is_address(program), it[1].is_address(program)),
            Self::Choice(operands) => operands[1].is_address(program) || operands[2].is_address(program),
            _ => false,
        }
    }

    pub fn evaluate(&self, context: &Context) -> Result<SectionedAddress, String> {
        match self {
            Self::Absolute(inner) => Ok(SectionedAddress { section: None, ..inner.evaluate(context)? }),
            Self::Binary(operator, operands) => {
                operator.evaluate(operands[0].evaluate(context)?, operands[1].evaluate(context)?)
            }
            Self::Choice(operands) => {
                let [condition, chosen, otherwise] = &**operands;
                if condition.evaluate(context)?.address != 0 { chosen } else { otherwise }.evaluate(context)
            }
            leaf => leaf.evaluate_leaf(context),
        }
    }

    #[inline(never)]
    fn evaluate_leaf(&self, context: &Context) -> Result<SectionedAddress, String> {
        let (options, headers) = (context.plan.options, &context.layout.headers);
        let number = match self {
            Self::Here => return Ok(context.here),
            Self::Symbol(name) => return context.symbol(name).ok_or_else(|| format!("undefined symbol: {name}")),
            Self::AddressOf(name) => {
                let index = context.section(name)?;
                return Ok(SectionedAddress { section: Some(index), address: headers[index].address });
            }
            Self::Number(number) => *number,
            Self::HeadersSize => context.headers_size,
            Self::MaxPageSize => options.max_page_size,
            Self::CommonPageSize => options.common_page_size,
            Self::SizeOf(name) => context.section(name).map_or(0, |index| headers[index].size),
            Self::AlignmentOf(name) => headers[context.section(name)?].align,
            Self::Absolute(_) | Self::Binary(..) | Self::Choice(_) => return self.evaluate(context),
        };
        Ok(SectionedAddress { section: None, address: number })
    }
}
