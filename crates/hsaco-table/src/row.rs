//! The text of the table: `name FAMILY operands | traits | opcodes`.

use std::fmt;

use crate::expand::flag;
use crate::{Dialect, Mode, Set};

/// One line of the table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub name: String,
    /// A family of formats, such as `VOP2`.
    pub family: String,
    /// Which of the family's formats it has: all, only these, or all but those with a `-`.
    pub forms: Vec<String>,
    pub operands: Vec<OperandSpec>,
    /// Its modifiers, rules and modes.
    pub traits: Vec<String>,
    pub opcodes: Vec<(Set, u16)>,
}

/// An operand as a row writes it: `field:type/tag,tag`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OperandSpec {
    pub field: String,
    /// Empty where the format leaves no choice.
    pub kind: String,
    pub tags: Vec<String>,
}

/// Another name for an instruction: `alias name sets`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alias {
    pub alias: String,
    pub name: String,
    pub sets: Vec<Set>,
}

/// The low bits of a run in the compiled table, which hold its length. The others say where it starts.
pub const SPAN_LENGTH_BITS: u32 = 8;

/// The hash by which mnemonics are looked up. The build script and the parser must agree on it.
#[inline]
pub fn name_hash(name: &[u8]) -> usize {
    let mix = |hash: u64, word: u64| (hash.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let (words, rest) = name.as_chunks();
    let last = name.last_chunk().map_or_else(
        || rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        |&last| u64::from_le_bytes(last),
    );
    (mix(words.iter().map(|&word| u64::from_le_bytes(word)).fold(0, mix), last) >> 48) as usize
}

/// Reads each line that is not blank or a comment. An error starts with the line's number.
pub(crate) fn read_lines<T>(text: &str, read: fn(&str) -> Option<T>, expected: &str) -> Result<Vec<T>, String> {
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty() && !line.starts_with('#'));
    lines.map(|(line, number)| read(line).ok_or_else(|| format!("{number}: expected `{expected}`"))).collect()
}

/// `text` up to `separator`, and the comma-separated list after it.
fn with_list(text: &str, separator: char) -> (&str, Vec<String>) {
    let (head, list) = text.split_once(separator).unwrap_or((text, ""));
    (head, list.split_terminator(',').map(str::to_owned).collect())
}

fn set_labelled(label: &str) -> Option<usize> {
    Set::ALL.iter().position(|set| set.label() == label)
}

/// Reads `900`, `900-950` or `1010+`, or several with commas between.
pub fn read_sets(text: &str) -> Option<Vec<Set>> {
    let mut sets = Vec::new();
    for range in text.split(',') {
        let (first, last) = match range.strip_suffix('+') {
            Some(first) => (first, Set::LAST.label()),
            None => range.split_once('-').unwrap_or((range, range)),
        };
        sets.extend(Set::ALL.get(set_labelled(first)?..=set_labelled(last)?)?);
    }
    Some(sets)
}

pub(crate) fn show_sets(sets: &[Set]) -> String {
    let runs = sets.chunk_by(|&left, &right| left as usize + 1 == right as usize);
    runs.map(show_run).collect::<Vec<_>>().join(",")
}

fn show_run(run: &[Set]) -> String {
    match (run[0], run[run.len() - 1]) {
        (first, Set::LAST) => format!("{}+", first.label()),
        (first, last) if first == last => first.label().to_owned(),
        (first, last) => format!("{}-{}", first.label(), last.label()),
    }
}

impl Row {
    pub fn read_all(text: &str) -> Result<Vec<Row>, String> {
        read_lines(text, Self::read, "name FAMILY operands | traits | sets=0xOPCODE")
    }

    fn read(line: &str) -> Option<Row> {
        let [head, traits, opcodes] = line.split('|').collect::<Vec<_>>()[..] else { return None };
        let mut words = head.split_whitespace();
        let name = words.next()?.to_owned();
        let (family, forms) = with_list(words.next()?, '/');
        let mut row = Row {
            name,
            family: family.to_owned(),
            forms,
            operands: words.map(OperandSpec::read).collect(),
            traits: traits.split_whitespace().map(str::to_owned).collect(),
            opcodes: Vec::new(),
        };
        for word in opcodes.split_whitespace() {
            let (sets, opcode) = word.split_once("=0x")?;
            let opcode = u16::from_str_radix(opcode, 16).ok()?;
            row.opcodes.extend(read_sets(sets)?.into_iter().map(|set| (set, opcode)));
        }
        Some(row)
    }

    pub fn opcode(&self, set: Set) -> Option<u16> {
        self.opcodes.iter().find(|entry| entry.0 == set).map(|entry| entry.1)
    }

    pub fn has_form(&self, form: &str) -> bool {
        match self.forms.first() {
            Some(first) if !first.starts_with('-') => self.forms.iter().any(|listed| listed == form),
            _ => !self.forms.iter().any(|listed| listed.strip_prefix('-') == Some(form)),
        }
    }

    pub fn has_trait(&self, name: &str) -> bool {
        self.traits.iter().any(|word| word == name)
    }

    /// The features without which it does not hold.
    pub fn needs(&self) -> Mode {
        self.traits.iter().filter_map(|word| flag(word)).collect()
    }

    pub fn holds_in(&self, dialect: Dialect) -> bool {
        dialect.mode().contains(self.needs() & Mode::DIALECTS)
    }

    /// The columns of its line: name, family, operands, traits and opcodes.
    pub fn columns(&self) -> [String; 5] {
        let mut opcodes: Vec<(u16, Vec<Set>)> = Vec::new();
        for &(set, opcode) in &self.opcodes {
            match opcodes.iter_mut().find(|group| group.0 == opcode) {
                Some(group) => group.1.push(set),
                None => opcodes.push((opcode, vec![set])),
            }
        }
        let opcodes = opcodes.iter().map(|(opcode, sets)| format!("{}={opcode:#04x}", show_sets(sets)));
        let slash = if self.forms.is_empty() { "" } else { "/" };
        [
            self.name.clone(),
            format!("{}{slash}{}", self.family, self.forms.join(",")),
            self.operands.iter().map(OperandSpec::to_string).collect::<Vec<_>>().join(" "),
            format!("| {}", self.traits.join(" ")),
            format!("| {}", opcodes.collect::<Vec<_>>().join(" ")),
        ]
    }
}

impl OperandSpec {
    fn read(word: &str) -> Self {
        let (head, tags) = with_list(word, '/');
        let (field, kind) = head.split_once(':').unwrap_or((head, ""));
        Self { field: field.to_owned(), kind: kind.to_owned(), tags }
    }

    pub fn has_tag(&self, name: &str) -> bool {
        self.tags.iter().any(|tag| tag == name)
    }
}

impl fmt::Display for OperandSpec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let colon = if self.kind.is_empty() { "" } else { ":" };
        let slash = if self.tags.is_empty() { "" } else { "/" };
        write!(f, "{}{colon}{}{slash}{}", self.field, self.kind, self.tags.join(","))
    }
}

impl Alias {
    pub fn read_all(text: &str) -> Result<Vec<Alias>, String> {
        read_lines(text, Self::read, "alias name sets")
    }

    fn read(line: &str) -> Option<Alias> {
        let [alias, name, sets] = line.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        Some(Alias { alias: alias.to_owned(), name: name.to_owned(), sets: read_sets(sets)? })
    }

    pub fn columns(&self) -> [String; 3] {
        [self.alias.clone(), self.name.clone(), show_sets(&self.sets)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_is_written_as_it_is_read() {
        let line = "v_x VOP2/-sdwa vdst:b32 src0:f32/v,neg | clamp omod | 600-700,1010+=0x03 900=0x1a1";
        let row = &Row::read_all(&format!("# a comment\n\n{line}\n")).unwrap()[0];
        assert_eq!(row.columns().join(" "), line);
        assert_eq!(
            [Set::Gfx700, Set::Gfx801, Set::Gfx900, Set::LAST].map(|set| row.opcode(set)),
            [Some(3), None, Some(0x1a1), Some(3)]
        );
        assert!(row.has_form("e32") && !row.has_form("sdwa"));
    }

    #[test]
    fn a_bad_row_is_reported_by_line() {
        assert!(Row::read_all("\nv_x VOP2 | | 999=0x01").unwrap_err().starts_with("2: expected"));
    }
}
