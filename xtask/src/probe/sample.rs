//! A line of assembly, taken apart so that its pieces can be varied.

use hsaco_table::{Format, Variant};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sample {
    /// The mnemonic without a suffix.
    pub name: String,
    /// The suffix that asks for its encoding.
    pub suffix: &'static str,
    pub operands: Vec<String>,
    pub modifiers: Vec<String>,
}

/// A numbered register or tuple: `v8.l`, `s[8:11]`.
#[derive(Clone, Copy)]
pub struct Register {
    pub file: char,
    pub first: u16,
    pub words: u8,
    pub is_half: bool,
}

impl Register {
    pub fn read(text: &str) -> Option<Self> {
        let file = text.chars().next().filter(|file| "vas".contains(*file))?;
        let (numbers, is_half) = text[1..].strip_suffix(".l").map_or((&text[1..], false), |rest| (rest, true));
        let (first, last) = numbers.trim_matches(['[', ']']).split_once(':').unwrap_or((numbers, numbers));
        let (first, last): (u16, u16) = (first.parse().ok()?, last.parse().ok()?);
        Some(Self { file, first, words: (last - first + 1) as u8, is_half })
    }

    pub fn text(self) -> String {
        match self.words {
            1 => format!("{}{}{}", self.file, self.first, if self.is_half && self.file == 'v' { ".l" } else { "" }),
            words => format!("{}[{}:{}]", self.file, self.first, self.first + u16::from(words) - 1),
        }
    }

    /// Its operand code.
    pub fn code(self) -> u16 {
        if self.file == 's' { self.first } else { 256 + self.first }
    }
}

/// A mnemonic without its suffix, and the suffix.
pub fn split_suffix(mnemonic: &str) -> (&str, &'static str) {
    let mut suffixes = Variant::ALL.into_iter().map(Variant::suffix);
    suffixes.find_map(|suffix| Some((mnemonic.strip_suffix(suffix)?, suffix))).unwrap_or((mnemonic, ""))
}

/// The keyword of a modifier as it is written.
pub fn keyword(modifier: &str) -> &str {
    match modifier.split(':').next().unwrap_or(modifier) {
        "quad_perm" | "row_newbcast" | "row_share" => "dpp_ctrl",
        "mul" => "omod",
        other => other,
    }
}

/// Splits at `separator`, but not inside brackets.
fn split_outside_brackets(text: &str, separator: char) -> Vec<String> {
    let mut depth = 0;
    let parts = text.split(|letter| {
        depth += i32::from("([".contains(letter)) - i32::from(")]".contains(letter));
        letter == separator && depth == 0
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

impl Sample {
    /// Takes apart what LLVM printed for an instruction of `format`.
    pub fn read(text: &str, format: &Format) -> Self {
        let (mnemonic, rest) = text.split_once(' ').unwrap_or((text, ""));
        let is_modifier =
            |word: &String| format.modifiers.iter().any(|entry| entry.1.keyword.to_string() == keyword(word));
        let (modifiers, operands): (Vec<_>, Vec<_>) =
            split_outside_brackets(rest, ' ').into_iter().partition(is_modifier);
        let suffix = if mnemonic.starts_with("v_") { format.variant.suffix() } else { "" };
        Self {
            name: split_suffix(mnemonic).0.to_owned(),
            suffix,
            operands: split_outside_brackets(&operands.join(" "), ','),
            modifiers,
        }
    }

    pub fn line(&self) -> String {
        format!("{}{} {} {}", self.name, self.suffix, self.operands.join(", "), self.modifiers.join(" "))
    }

    /// Gives each register operand a number of its own, far enough from the others for any tuple.
    pub fn renumbered(mut self) -> Self {
        let (mut scalar, mut vector) = (16, 8);
        for operand in &mut self.operands {
            if let Some(register) = Register::read(operand) {
                let (next, step) = if register.file == 's' { (&mut scalar, 16) } else { (&mut vector, 32) };
                *operand = Register { first: *next, ..register }.text();
                *next += step;
            }
        }
        self
    }

    pub fn with_operand(&self, index: usize, text: impl Into<String>) -> Self {
        let mut changed = self.clone();
        changed.operands[index] = text.into();
        changed
    }

    /// Adds or replaces a modifier, at the place that `rank` has among those of `format`.
    pub fn with_modifier(&self, text: String, rank: u8, format: &Format) -> Self {
        let mut changed = self.without_modifier(keyword(&text));
        let rank_of = |word: &str| {
            format
                .modifiers
                .iter()
                .rfind(|entry| entry.1.keyword.to_string() == keyword(word))
                .map_or(0, |entry| entry.1.rank)
        };
        // `lds` has two places, and an instruction's is where LLVM printed it.
        let at = changed
            .modifiers
            .iter()
            .take_while(|word| rank_of(word) <= rank || (*word == "lds" && self.is_from_lds(rank, format)))
            .count();
        changed.modifiers.insert(at, text);
        changed
    }

    fn is_from_lds(&self, rank: u8, format: &Format) -> bool {
        self.name.contains("store_lds")
            && format.modifiers.iter().any(|entry| entry.0 == "from-lds" && entry.1.rank < rank)
    }

    pub fn without_modifier(&self, unwanted: &str) -> Self {
        let mut changed = self.clone();
        changed.modifiers.retain(|word| keyword(word) != unwanted);
        changed
    }
}
