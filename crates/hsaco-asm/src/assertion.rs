//! `.hsaco_assert TO - FROM == 256, "why"`: a distance that the code depends on, and that no expression can keep right.
//!
//! Within a section the assembler knows the distance. Between two, it leaves the check to the linker.

use hsaco_abi::distance::{self, Bound, DistanceCheck, Relation};
use hsaco_lex::{Cursor, Result, SourceLoc};
use object::elf;

use crate::diagnostic::printable;
use crate::expression::Evaluator;
use crate::listing::{Quoted, list};
use crate::parse::Parser;
use crate::source::Sources;
use crate::symbol::SymbolId;
use crate::unit::{Attributes, Unit};

pub struct Assertion {
    ends: [SymbolId; 2],
    bound: Bound,
    reason: String,
    place: SourceLoc,
}

impl Parser<'_> {
    pub fn assertion(&mut self, cursor: &mut Cursor, at: usize) -> Result {
        let to = self.symbol(cursor)?;
        cursor.expect(b'-')?;
        let from = self.symbol(cursor)?;
        let rest = &cursor.text[cursor.start()..];
        let Some(relation) = Relation::ALL.into_iter().find(|it| rest.starts_with(it.sign().as_bytes())) else {
            return Err(cursor.unexpected("'==', '>=' or '<='"));
        };
        cursor.at += relation.sign().len();
        let bound = Bound { relation, bytes: self.number(cursor)? };
        let reason = if cursor.eat(b',') { printable(&cursor.string()?) } else { "the source asserts it".into() };
        let [to_name, from_name] = [to, from].map(|end| self.unit.show_symbol(end).to_string());
        let quoted = Quoted(reason.as_bytes());
        list!(self, "\t.hsaco_assert {to_name} - {from_name} {} {}, {quoted}\n", relation.sign(), bound.bytes);
        let place = self.keep_place(cursor, at);
        self.unit.assertions.push(Assertion { ends: [from, to], bound, reason, place });
        Ok(())
    }
}

/// Reports the first assertion that fails after layout, and writes down those that only the linker can check.
pub fn settle(unit: &mut Unit, sources: &mut Sources) {
    let mut records = Vec::new();
    for Assertion { ends, bound, reason, place } in &unit.assertions {
        let [Some(from), Some(to)] = ends.map(|end| Evaluator::new(unit).position(end)) else {
            return sources.error(*place, "both ends of this distance must be labels of this source");
        };
        let subject = format!("{} - {}", unit.show_symbol(ends[1]), unit.show_symbol(ends[0]));
        if let Some(distance) = unit.distance(from, to) {
            if let Some(message) = bound.complaint(&subject, distance, reason) {
                return sources.error(*place, message);
            }
            continue;
        }
        let location = sources.locate(*place, None);
        let subject = format!("{}:{}: {subject}", location.file, location.line);
        let ends = [from, to]
            .map(|end| (&*unit.sections[unit.section_of(end)].key.name, unit.address(end).unwrap_or_default()));
        DistanceCheck { ends, bound: *bound, subject: &subject, reason }.write(&mut records);
    }
    if !records.is_empty() {
        let section = unit.plain_section(distance::SECTION, Attributes::data(elf::SHF_EXCLUDE));
        unit.within(section, |unit| unit.bytes().append(&mut records));
    }
}
