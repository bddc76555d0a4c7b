//! Varies one legal line to learn the row that describes it.

mod modifiers;
mod operands;

use hsaco_table::{Expanded, Format, Habits, Mode, Operand, Row, Rules, Set, Spread, Words, expand, formats};

use super::oracle::Oracle;
use super::sample::{Sample, split_suffix};
use super::{Scope, facts};
use crate::llvm::{Answer, Listed};

/// One instruction in one format, set and mode.
pub struct Observation {
    pub set: Set,
    pub mode: Mode,
    pub format: Format,
    pub row: Row,
    pub expanded: Expanded,
}

struct Subject<'a> {
    oracle: &'a Oracle,
    sample: &'a Sample,
    format: &'a Format,
    /// The format's index and the opcode.
    place: (usize, u16),
    listed: Listed,
}

impl Subject<'_> {
    /// The answer to a changed line. Falling back on another encoding counts as a refusal.
    fn ask(&self, changed: &Sample) -> Answer {
        let listed = self.oracle.ask(changed.line())?;
        if self.oracle.classify(&listed) == Some(self.place) { Ok(listed) } else { Err("another encoding".into()) }
    }

    /// The bits that a change flips.
    fn flipped_by(&self, changed: &Sample) -> Option<u128> {
        Some(self.ask(changed).ok()?.bits() ^ self.listed.bits())
    }

    fn words(&self) -> Words {
        Words::from_bits(self.listed.bits())
    }
}

/// What rows say about the sets and dialects that this run does not ask about.
pub fn recall(rows: &[Row], scope: &Scope) -> Result<Vec<Observation>, String> {
    let mut observations = Vec::new();
    for &set in Set::ALL {
        let (formats, mut modes) = (formats(set), set.modes());
        modes.retain(|mode| !scope.covers(set, mode.dialect()));
        for written in rows {
            let Some(opcode) = written.opcode(set) else { continue };
            let mut row = Row { forms: Vec::new(), opcodes: vec![(set, opcode)], ..written.clone() };
            row.traits.retain(|word| Mode::from_name(&word.to_uppercase()).is_none());
            for format in formats.iter().filter(|it| it.family == row.family && written.has_form(it.form)) {
                for &mode in modes.iter().filter(|mode| mode.contains(written.needs())) {
                    let expanded = expand(&row, format, set, mode)?.expect("the row has no conditions left");
                    observations.push(Observation { set, mode, format: format.clone(), row: row.clone(), expanded });
                }
            }
        }
    }
    Ok(observations)
}

pub fn observe(oracle: &Oracle, sample: &Sample) -> Result<Observation, String> {
    let fail = |cause: &str| format!("{}: {cause}", sample.line());
    let listed = oracle.ask(sample.line()).map_err(|error| fail(&error))?;
    let place = oracle.classify(&listed).ok_or_else(|| fail("no format fits"))?;
    let (set, mode, format) = (oracle.set, oracle.mode, &oracle.formats[place.0]);
    let subject = Subject { oracle, sample, format, place, listed };
    let mut row = Row {
        name: sample.name.clone(),
        family: format.family.to_owned(),
        forms: Vec::new(),
        operands: subject.operands().map_err(|cause| fail(&cause))?,
        traits: Vec::new(),
        opcodes: vec![(set, place.1)],
    };
    row.traits = [subject.modifiers(&row), facts::rules(&row.name, format, set), subject.spelling()].concat();
    if row.has_trait("atomic") && row.operands.iter().any(|operand| operand.field == "vdst") {
        row.traits.push("returns".into());
    }
    let expanded = |row: &Row| expand(row, format, set, mode)?.ok_or_else(|| fail("its row does not apply"));
    row.traits.extend(
        subject.constants(&expanded(&row)?).map_err(|bits| fail(&format!("nothing explains the bits {bits:#x}")))?,
    );
    Ok(Observation { set, mode, format: format.clone(), expanded: expanded(&row)?, row })
}

impl Subject<'_> {
    /// How the printed mnemonic departs from the format's habit.
    fn spelling(&self) -> Vec<String> {
        let (mnemonic, rest) = self.listed.text.split_once(' ').unwrap_or((&self.listed.text, ""));
        let suffixed = !split_suffix(mnemonic).1.is_empty();
        let traits = [
            ("suffixed", suffixed && !self.format.suffixed),
            ("bare", !suffixed && self.format.suffixed),
            ("gap", rest.starts_with(' ')),
        ];
        traits.iter().filter(|entry| entry.1).map(|entry| entry.0.to_owned()).collect()
    }

    /// The fields that the text never shows, but that do not have the format's usual value.
    fn constants(&self, expanded: &Expanded) -> Result<Vec<String>, u128> {
        let shape = &expanded.shape;
        let masks =
            shape.operands.iter().map(Operand::mask).chain(shape.modifiers.iter().map(|modifier| modifier.bits.mask()));
        let used = masks.fold(0, |used, mask| used | mask);
        let inside = u128::MAX >> (128 - 8 * u32::from(shape.size.min(16)));
        let has_zeros = Habits::of(self.oracle.mode.dialect()).contains(Habits::ZERO_SOURCES);
        let zeros = if has_zeros && !shape.rules.contains(Rules::NO_ZERO_SOURCES) {
            u128::from(shape.zero_sources) << 32
        } else {
            0
        };
        let mut unexplained = (self.listed.bits() ^ (shape.fixed | expanded.opcode | zeros)) & !used & inside;
        let operands = self.format.operands.iter().filter_map(|&(name, operand)| match operand {
            Operand::Value(value) => Some((name, Spread::from(value.field))),
            _ => None,
        });
        let mut constants = Vec::new();
        let mut fields: Vec<_> =
            self.format.modifiers.iter().map(|entry| (entry.0, entry.1.bits)).chain(operands).collect();
        fields.sort_by_key(|entry| entry.1.mask() & used != 0);
        for (name, bits) in fields {
            if bits.mask() & unexplained != 0 {
                constants.push(format!("{name}={}", self.words().gather(&bits)));
                unexplained &= !bits.mask();
            }
        }
        if unexplained == 0 { Ok(constants) } else { Err(unexplained) }
    }
}
