//! Pages that carry their style, script and data.

use std::io::{self, Write};

use serde::Serialize;

/// What one kind of page puts into the frame that all share.
pub(crate) struct Page {
    pub title: &'static str,
    pub body: &'static str,
    pub style: &'static str,
    pub script: &'static str,
}

impl Page {
    pub fn write(&self, data: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
        let data = script_json(data);
        for (number, piece) in include_str!("frame.html").split("@@").enumerate() {
            let text = match piece {
                _ if number % 2 == 0 => piece,
                "title" => self.title,
                "body" => self.body,
                "style" => self.style,
                "script" => self.script,
                _ => &data,
            };
            out.write_all(text.as_bytes())?;
        }
        Ok(())
    }
}

/// Without `<`, no name can end the element that holds the data.
pub(crate) fn script_json(value: &impl Serialize) -> String {
    hsaco_io::text::json(value).replace('<', "\\u003c")
}
