//! `-l` and `-S`: the lines of source between the instructions.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use hsaco_code::{CodeSection, Label, LineTable, SourceFile};
use hsaco_elf::Elf;

use super::options::Settings;

pub struct Source<'a> {
    settings: &'a Settings,
    table: LineTable,
    texts: Texts,
    last_function: Option<Vec<u8>>,
    last_place: Option<(PathBuf, u64)>,
    warnings: Vec<String>,
}

impl<'a> Source<'a> {
    pub fn new(elf: &Elf, settings: &'a Settings) -> Self {
        let (table, warnings) = match LineTable::new(elf) {
            Ok(table) => (table, Vec::new()),
            Err(error) => (LineTable::default(), vec![format!("failed to parse debug information: {error}")]),
        };
        Self { settings, table, texts: Texts::default(), last_function: None, last_place: None, warnings }
    }

    pub fn warnings(self) -> Vec<String> {
        [self.warnings, self.texts.warnings].concat()
    }

    /// Appends what has changed since the last instruction: function, file and line, and the line's text.
    pub fn print(&mut self, section: &CodeSection, address: u64, out: &mut Vec<u8>) {
        let function = function_at(section, address).map(|label| section.names.of(label));
        let function = function.as_deref();
        let in_new_function = function.is_some() && function != self.last_function.as_deref();
        if function != self.last_function.as_deref() {
            self.last_function = function.map(<[u8]>::to_vec);
        }
        if let Some(name) = function.filter(|_| in_new_function && self.settings.line_numbers) {
            let name = self.settings.shown(name);
            let ending: &[u8] = if name.ends_with(b"()") { b":\n" } else { b"():\n" };
            out.extend([b"; ", &*name, ending].concat());
        }
        let found = self.table.find(&section.header, address);
        let has_moved =
            found.map(|(file, line)| (&file.path, line)) != self.last_place.as_ref().map(|(path, line)| (path, *line));
        if has_moved {
            self.last_place = found.map(|(file, line)| (file.path.clone(), line));
        }
        let Some((file, line @ 1..)) = found.filter(|_| has_moved || in_new_function) else { return };
        let path = self.prefixed(&file.path);
        if self.settings.line_numbers {
            let _ = writeln!(out, "; {}:{line}", path.display());
        }
        if self.settings.source && has_moved {
            self.texts.print_line(file, &path, line, out);
        }
    }

    /// Applies `--prefix` and `--prefix-strip`.
    fn prefixed(&self, path: &Path) -> PathBuf {
        let Some(prefix) =
            self.settings.prefix.as_ref().filter(|prefix| !prefix.as_os_str().is_empty() && path.has_root())
        else {
            return path.to_owned();
        };
        let folders = path.iter().count().saturating_sub(2);
        prefix.iter().chain(path.iter().skip(1 + self.settings.prefix_strip.min(folders))).collect()
    }
}

#[derive(Default)]
struct Texts {
    /// The lines of each file that has been asked for; `None` if it cannot be read.
    by_path: HashMap<PathBuf, Option<Vec<Vec<u8>>>>,
    warnings: Vec<String>,
}

impl Texts {
    fn print_line(&mut self, file: &SourceFile, path: &Path, line: u64, out: &mut Vec<u8>) {
        if !self.by_path.contains_key(path) {
            let lines = file.lines(path);
            if lines.is_none() {
                self.warnings.push(format!("failed to find source {}", path.display()));
            }
            self.by_path.insert(path.to_owned(), lines);
        }
        let Some(lines) = &self.by_path[path] else { return };
        match lines.get(line as usize - 1) {
            Some(text) => out.extend([b"; ", &text[..], b"\n"].concat()),
            None => {
                let path = path.display();
                self.warnings.push(format!("debug info line number {line} exceeds the number of lines in {path}"));
            }
        }
    }
}

/// The function whose symbol covers an address. One with no size goes on to the next symbol.
fn function_at<'a>(section: &'a CodeSection, address: u64) -> Option<&'a Label> {
    let label = section
        .labels_before(address)
        .iter()
        .filter(|label| section.names.of(label) != section.name)
        .max_by_key(|label| label.size)?;
    (label.size == 0 || address - label.address < label.size).then_some(label)
}
