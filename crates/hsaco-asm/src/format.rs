//! The formats of the source that `disasm --source` writes. People keep such sources, so each format keeps its bytes.

use hsaco_isa::Dialect;

/// How the first line of such a source starts. The number of its format follows.
pub const FIRST_LINE: &str = "; hsaco source format ";
/// The dialect of each format, from 1.
const DIALECTS: [Dialect; 2] = [Dialect::Llvm22, Dialect::Llvm23];
pub const NEWEST: usize = DIALECTS.len();
pub const NEWEST_DIALECT: Dialect = DIALECTS[NEWEST - 1];

/// The dialect that a source's first line asks for, if it names a format.
pub(crate) fn dialect_of(source: &[u8]) -> Result<Option<Dialect>, String> {
    let Some(rest) = source.strip_prefix(FIRST_LINE.as_bytes()) else { return Ok(None) };
    let digits = String::from_utf8_lossy(&rest[..rest.iter().take_while(|byte| byte.is_ascii_digit()).count()]);
    match digits.parse() {
        Ok(format @ 1..=NEWEST) => Ok(Some(DIALECTS[format - 1])),
        _ => Err(format!("it is in source format '{digits}', and this hsaco reads formats up to {NEWEST}")),
    }
}
