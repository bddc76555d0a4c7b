//! The lines of source between the instructions.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;

use hsaco_code::{Frame, LineTable};
use hsaco_elf::{Elf, Section};
use hsaco_io::text::{printable, printable_bytes};

/// A file's lines, or `None` if it cannot be read.
type Text = Option<Vec<Vec<u8>>>;

pub struct SourceLines {
    table: LineTable,
    /// Each is read when it is first shown.
    texts: HashMap<PathBuf, OnceLock<Text>>,
}

impl SourceLines {
    /// The error says why there are none.
    pub fn new(elf: &Elf) -> Result<Self, String> {
        match LineTable::with_inlining(elf) {
            Ok(table) if table.is_empty() => Err("it has no debug information: compile it with -g".into()),
            Ok(table) => {
                Ok(Self { texts: table.files().iter().map(|it| (it.path.clone(), OnceLock::new())).collect(), table })
            }
            Err(error) => Err(format!("its debug information cannot be read: {error}")),
        }
    }

    /// The files that were asked for and could not be read.
    pub fn missing_files(&self) -> Vec<&PathBuf> {
        let mut missing: Vec<_> =
            self.texts.iter().filter(|(_, text)| text.get() == Some(&None)).map(|it| it.0).collect();
        missing.sort_unstable();
        missing
    }

    pub(crate) fn frames(&self, section: &Section, address: u64) -> Vec<Frame<'_>> {
        self.table.frames(section, address)
    }

    /// Appends a comment such as `; dot.h:4 via gemm.hip:25: sum += a * b;`.
    pub(crate) fn print(&self, frames: &[Frame], out: &mut Vec<u8>) {
        for (index, Frame { file, line, .. }) in frames.iter().enumerate() {
            let name = file.path.file_name().unwrap_or_default().to_string_lossy();
            // Writing to a vector cannot fail.
            let _ = write!(out, "{}{}:{line}", if index == 0 { "  ; " } else { " via " }, printable(&name));
        }
        if let Some(text) = frames.first().and_then(|frame| self.text_of(frame)) {
            let spaced: Vec<u8> =
                text.trim_ascii().iter().map(|&byte| if byte == b'\t' { b' ' } else { byte }).collect();
            let _ = write!(out, ": {}", printable_bytes(&spaced));
        }
    }

    fn text_of(&self, Frame { file, line, .. }: &Frame) -> Option<&[u8]> {
        let lines = self.texts[&file.path].get_or_init(|| file.lines(&file.path)).as_ref()?;
        Some(lines.get((*line as usize).checked_sub(1)?)?)
    }
}
