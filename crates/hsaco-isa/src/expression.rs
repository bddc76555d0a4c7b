//! What the instruction parser asks of the assembler around it.

/// Reads the expressions in operands. The assembler owns the symbols, so it owns this too.
pub trait Expressions {
    /// Reads the expression that starts at `text[at]`, and tells where it ends.
    fn parse(&mut self, text: &[u8], at: usize, extent: Extent) -> Result<(Value, usize), SyntaxError>;
}

/// How much of the text an expression may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// No binary operator outside parentheses: between `|` and `|`, the next `|` is not an "or".
    Primary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Known(i64),
    /// Not known yet, or an address. The number is the assembler's name for the expression.
    Deferred(u32),
}

/// Why a statement is not a legal instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// The offset in the statement.
    pub at: usize,
    pub message: String,
    pub help: Option<String>,
}

/// A place in an instruction's bytes that a deferred expression fills. It holds zeros until then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup {
    pub offset: u8,
    pub kind: FixupKind,
    pub expression: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FixupKind {
    /// 16 bits: the distance in words from the end of this 4-byte instruction.
    Branch,
    Literal32,
    Literal64,
}
