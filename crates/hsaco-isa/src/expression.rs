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

/// Expressions for text that has no symbols, such as a printed instruction.
///
/// The parser reads plain integers itself; this adds only the parentheses and the `|` that the
/// printer writes, and the names in `s_version`.
pub struct Numbers;

impl Expressions for Numbers {
    fn parse(&mut self, text: &[u8], at: usize, extent: Extent) -> Result<(Value, usize), SyntaxError> {
        let is_part = |byte: &&u8| {
            byte.is_ascii_alphanumeric() || b"_-".contains(byte) || (extent == Extent::Whole && b"|(".contains(byte))
        };
        let mut end = at + text[at..].iter().take_while(is_part).count();
        // Each closing parenthesis that this expression opened, and whatever follows it.
        for _ in 0..text[at..end].iter().filter(|&&byte| byte == b'(').count() {
            end = (end + 1).min(text.len());
            end += text[end..].iter().take_while(is_part).count();
        }
        let mut terms = text[at..end].split(|byte| b"|()".contains(byte)).filter(|term| !term.is_empty()).peekable();
        let value = |term: &[u8]| match crate::parse::plain_integer(term) {
            Some((value, length)) if length == term.len() => Some(value),
            _ => crate::symbolic::version::value_of(term),
        };
        match terms.peek().is_some().then(|| terms.try_fold(0, |bits, term| Some(bits | value(term)?))).flatten() {
            Some(bits) => Ok((Value::Known(bits), end)),
            None => Err(SyntaxError { at, message: "expected a number".into(), help: None }),
        }
    }
}
