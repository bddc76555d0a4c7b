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
    let data = script_json(data);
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

/// Without `<`, no name can end the element that holds the data.
pub(crate) fn script_json(value: &impl Serialize) -> String {
    hsaco_io::text::json(value).replace('<', "\\u003c")
}
