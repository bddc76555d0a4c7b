//! Which of its format's modifiers an instruction takes.

use hsaco_table::{Modifier, Row, Style, modifier_group, usual_elements};

use super::Subject;
use crate::llvm::Listed;
use crate::probe::facts;
use crate::probe::sample::{Register, Sample, keyword};

impl Subject<'_> {
    /// The words by which the row lists its modifiers.
    pub(super) fn modifiers(&self, row: &Row) -> Vec<String> {
        let mut listed: Vec<(Modifier, String)> = Vec::new();
        let offered = || self.format.modifiers.iter().filter(|entry| !self.format.implied.contains(&entry.0));
        for &(name, modifier) in offered() {
            if facts::may_name(&row.name, name) && listed.iter().all(|entry| entry.0.keyword != modifier.keyword) {
                listed.extend(self.listing(name, &modifier, row).map(|rest| (modifier, format!("{name}{rest}"))));
            }
        }
        let mut words: Vec<String> = listed.into_iter().map(|entry| entry.1).collect();
        for group in ["cache", "addressing", "scales"] {
            let members: Vec<String> =
                offered().filter(|entry| modifier_group(entry.0) == group).map(|entry| entry.0.to_owned()).collect();
            if let Some(at) = words.windows(members.len().max(1)).position(|window| window == members) {
                words.splice(at..at + members.len(), [group.to_owned()]);
            }
        }
        // A select that the text does not show has one value.
        for &(name, modifier) in self.format.modifiers.iter().filter(|entry| entry.0.starts_with("dst_")) {
            if !row.operands.is_empty() && !self.sample.modifiers.iter().any(|text| keyword(text) == name) {
                words.push(format!("{name}={}", self.words().gather(&modifier.bits)));
            }
        }
        // Where registers have halves, `op_sel` goes without saying.
        if self.sample.operands.iter().any(|operand| operand.ends_with(".l")) && self.format.family != "VINTERP" {
            let has_bits = offered().any(|entry| entry.0 == "op_sel");
            if has_bits && !words.iter().any(|word| word.starts_with("op_sel")) {
                words.push("no-op_sel".into());
            }
            words.retain(|word| word != "op_sel");
        }
        words
    }

    /// What follows the modifier's name in the row, if the instruction takes it.
    fn listing(&self, name: &str, modifier: &Modifier, row: &Row) -> Option<String> {
        let word = modifier.keyword.to_string();
        let is_present = self.sample.modifiers.iter().any(|text| keyword(text) == word);
        let has_operand = |field: &str| row.operands.iter().any(|operand| operand.field == field);
        let is_flat_atomic = row.name.contains("_atomic_") && matches!(self.format.family, "FLAT" | "GLOBAL");
        let takes = match modifier.style {
            _ if modifier_group(name) == "addressing" => has_operand("vaddr"),
            _ if modifier_group(name) == "cache" && is_flat_atomic => true,
            Style::List(_) => return self.list(modifier, row),
            Style::Flag if is_present => {
                let printed = self.ask(&self.sample.without_modifier(&word));
                return Some(
                    if printed.is_ok_and(|listed| listed.bits() != self.listed.bits()) { "" } else { "!" }.into(),
                );
            }
            _ if is_present => true,
            Style::Flag if self.shows_without_encoding(modifier) => return Some("?".into()),
            _ => self.takes(modifier),
        };
        takes.then(String::new)
    }

    fn with(&self, sample: &Sample, modifier: &Modifier, text: String) -> Sample {
        sample.with_modifier(text, modifier.rank, self.format)
    }

    fn shows_without_encoding(&self, flag: &Modifier) -> bool {
        let answer = self.ask(&self.with(self.sample, flag, flag.keyword.to_string()));
        answer.is_ok_and(|listed| listed.bytes == self.listed.bytes && listed.text != self.listed.text)
    }

    fn takes(&self, modifier: &Modifier) -> bool {
        let word = modifier.keyword;
        let sets = |sample: &Sample, text: String, value: u32| match self.ask(&self.with(sample, modifier, text)) {
            Ok(listed) => listed.bits() ^ self.listed.bits() == modifier.bits.place(value),
            Err(error) => error.starts_with("image") && error.contains("size does not match"),
        };
        let number = |value: u32| sets(self.sample, format!("{word}:{value}"), value);
        match modifier.style {
            Style::Flag => {
                // With `tfe` a load writes one more register.
                let first = self.sample.operands.first().and_then(|operand| Register::read(operand));
                let wider =
                    first.map(|first| self.sample.with_operand(0, Register { words: first.words + 1, ..first }.text()));
                let wider = wider.filter(|_| word.as_bytes() == b"tfe");
                [Some(self.sample), wider.as_ref()]
                    .into_iter()
                    .flatten()
                    .filter(|sample| sets(sample, word.to_string(), 1))
                    .count()
                    > 0
            }
            Style::Unsigned(0) => number(0),
            Style::Unsigned(bits) => number(1) & number((1 << bits) - 1),
            Style::OutputScale => sets(self.sample, "mul:2".into(), 1),
            Style::Named(names) => sets(self.sample, format!("{word}:{}{}", names.prefix(), names.names()[1]), 1),
            Style::TemporalHint => {
                let hints = [("LOAD_NT", 1), ("STORE_NT", 1), ("ATOMIC_NT", 2)];
                hints.iter().filter(|(hint, value)| sets(self.sample, format!("th:TH_{hint}"), *value)).count() > 0
            }
            _ => number(1),
        }
    }

    /// The elements of a list such as `op_sel`; empty if they are the usual ones.
    fn list(&self, modifier: &Modifier, row: &Row) -> Option<String> {
        let word = modifier.keyword.to_string();
        let default = modifier.default & 1;
        let is_half = |index: &usize| self.sample.operands[*index].ends_with(".l");
        let halves = (0..self.sample.operands.len()).filter(is_half);
        let high_halves =
            halves.map(|index| self.sample.with_operand(index, self.sample.operands[index].replace(".l", ".h")));
        let samples: Vec<Sample> = [self.sample.clone()].into_iter().chain(high_halves).collect();
        let flip = |places: u8| -> Option<Listed> {
            let elements: Vec<String> =
                (0..modifier.bits.width()).map(|at| (default ^ (places >> at & 1)).to_string()).collect();
            let text = format!("{word}:[{}]", elements.join(","));
            let answers: Vec<_> =
                samples.iter().map(|sample| self.ask(&self.with(sample, modifier, text.clone()))).collect();
            answers.into_iter().find_map(Result::ok)
        };
        // A third source that is the destination has the destination's half, so they flip together.
        let tied = |index: u8| {
            if index >= 2 && modifier.bits.width() == 4 && row.name.contains("mac_") { flip(0b1100) } else { None }
        };
        let answers: Vec<Option<Listed>> =
            (0..modifier.bits.width()).map(|index| flip(1 << index).or(tied(index))).collect();
        let printed_length = |listed: &Listed| {
            Some(listed.text.split_once(&format!(" {word}:["))?.1.split(']').next()?.split(',').count())
        };
        let length = answers.iter().flatten().find_map(printed_length)?;
        let mut elements = Vec::new();
        for answer in answers.iter().take(length) {
            elements.push(match answer.as_ref().map(|listed| listed.bits() ^ self.listed.bits()) {
                None => "-".to_owned(),
                Some(0) => "_".to_owned(),
                Some(flipped) => modifier.bits.0.iter().position(|field| field.mask() == flipped)?.to_string(),
            });
        }
        if answers.len() > length && answers[length..].iter().all(Option::is_none) {
            return Some(format!("[{}]!", elements.join(",")));
        }
        Some(if elements == usual_elements(row, self.format, modifier) {
            String::new()
        } else {
            format!("[{}]", elements.join(","))
        })
    }
}
