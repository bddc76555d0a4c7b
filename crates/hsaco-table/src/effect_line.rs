//! The text of `effects.txt`: `FAMILIES patterns | sets | words`.

use crate::expand::flag;
use crate::row::{read_lines, read_sets};
use crate::{AccessWidth, Arithmetic, Class, Effects, Flow, Masking, Memory, Row, Set, Uses};

/// What one line says of the rows that it matches.
#[derive(Clone, Default)]
pub struct EffectLine {
    families: Vec<String>,
    /// With their braces multiplied out.
    patterns: Vec<String>,
    sets: Vec<Set>,
    class: Option<Class>,
    memory: Option<Memory>,
    flow: Option<Flow>,
    arithmetic: Option<Arithmetic>,
    masking: Option<Masking>,
    width: Option<AccessWidth>,
    added: Uses,
    removed: Uses,
}

impl EffectLine {
    pub fn read_all(text: &str) -> Result<Vec<Self>, String> {
        read_lines(text, Self::read, "FAMILIES patterns | sets | words of effects.rs")
    }

    fn read(text: &str) -> Option<Self> {
        let [head, sets, words] = text.split('|').map(str::trim).collect::<Vec<_>>()[..] else { return None };
        let (families, patterns) = head.split_once(' ')?;
        let mut line = Self {
            families: families.split(',').map(str::to_owned).collect(),
            sets: if sets.is_empty() { Set::ALL.to_vec() } else { read_sets(sets)? },
            ..Self::default()
        };
        for pattern in patterns.split_whitespace() {
            expand_braces(pattern, &mut line.patterns)?;
        }
        for word in words.split_whitespace() {
            line.read_word(word)?;
        }
        Some(line)
    }

    fn read_word(&mut self, word: &str) -> Option<()> {
        if let Some(name) = word.strip_prefix('-') {
            self.removed |= flag(name)?;
        } else if let Some(class) = Class::named(word) {
            self.class = Some(class);
        } else if let Some(memory) = Memory::named(word) {
            self.memory = Some(memory);
        } else if let Some(flow) = Flow::named(word) {
            self.flow = Some(flow);
        } else if let Some(arithmetic) = Arithmetic::named(word) {
            self.arithmetic = Some(arithmetic);
        } else if let Some(masking) = Masking::named(word) {
            self.masking = Some(masking);
        } else if let Some(width) = AccessWidth::named(word) {
            self.width = Some(width);
        } else {
            self.added |= flag(word)?;
        }
        Some(())
    }

    /// Whether it speaks of the row, on those of its sets that have the row.
    pub fn matches(&self, row: &Row) -> bool {
        self.families.contains(&row.family) && self.patterns.iter().any(|pattern| matches_row(pattern, row))
    }
}

impl Effects {
    /// The effects of a row on each set that has it. It is an error if the lines leave them open.
    pub fn of(row: &Row, lines: &[EffectLine]) -> Result<Vec<(Set, Self)>, String> {
        let lines: Vec<&EffectLine> = lines.iter().filter(|line| line.matches(row)).collect();
        let mut effects = Vec::new();
        for &(set, _) in &row.opcodes {
            match Self::on_set(set, &lines) {
                Ok(found) => effects.push((set, found)),
                Err(fault) => return Err(format!("{} {} on {}: {fault}", row.family, row.name, set.processor())),
            }
        }
        Ok(effects)
    }

    fn on_set(set: Set, lines: &[&EffectLine]) -> Result<Self, &'static str> {
        let (mut class, mut memory, mut flow, mut arithmetic, mut uses) = (None, None, Flow::Next, None, Uses::empty());
        let (mut masking, mut width) = (None, None);
        for line in lines.iter().filter(|line| line.sets.contains(&set)) {
            class = line.class.or(class);
            memory = line.memory.or(memory);
            flow = line.flow.unwrap_or(flow);
            arithmetic = line.arithmetic.or(arithmetic);
            masking = line.masking.or(masking);
            width = line.width.or(width);
            uses = (uses | line.added) - line.removed;
        }
        match class {
            None => Err("no line gives it a class"),
            Some(class) if class.is_memory() && memory.is_none() => Err("no line says what it does with memory"),
            Some(class) if !class.is_memory() && memory.is_some() => Err("its class has no memory to use"),
            Some(Class::Branch) if flow == Flow::Next => Err("no line says where it branches"),
            Some(class) => Ok(Self { class, memory, flow, arithmetic, masking, width, uses }),
        }
    }
}

/// Appends `a_b` and `a_c` for `a_{b,c}`. None if a brace is not closed.
fn expand_braces(pattern: &str, patterns: &mut Vec<String>) -> Option<()> {
    let Some((before, rest)) = pattern.split_once('{') else {
        patterns.push(pattern.to_owned());
        return Some(());
    };
    let (choices, after) = rest.split_once('}')?;
    for choice in choices.split(',') {
        expand_braces(&format!("{before}{choice}{after}"), patterns)?;
    }
    Some(())
}

/// A pattern is for the row's name or, as `vdst:b16`, for one of its operands.
fn matches_row(pattern: &str, row: &Row) -> bool {
    match pattern.split_once(':') {
        Some((field, kind)) => row.operands.iter().any(|operand| operand.field == field && operand.kind == kind),
        None => matches_name(pattern, &row.name),
    }
}

/// A `*` stands for any text.
fn matches_name(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let Some(name) = name.strip_prefix(start) else { return false };
    (0..=name.len()).any(|skipped| name.get(skipped..).is_some_and(|tail| matches_name(rest, tail)))
}
