//! Pages that carry their style, script and data.

use std::io::{self, Write};

use serde::Serialize;

/// Fills `@@style@@`, `@@script@@` and `@@data@@` in a page.
pub(crate) fn write(
    page: &str,
    style: &str,
    script: &str,
    data: &impl Serialize,
    out: &mut dyn Write,
) -> io::Result<()> {
    // Without `<`, no name can end the element that holds the data.
    let data = serde_json::to_string(data)?.replace('<', "\\u003c");
    for (number, piece) in page.split("@@").enumerate() {
        let text = match piece {
            _ if number % 2 == 0 => piece,
            "style" => style,
            "script" => script,
            _ => &data,
        };
        out.write_all(text.as_bytes())?;
    }
    Ok(())
}
