//! What goes into the holes of stencils: for each kind of operand, a table of texts by the value of its field.

use foldhash::HashMap;
use hsaco_table::{Bit, Coding, Field, Half, Port, Rules, Value, Width};
use wide::u16x8;

use super::Window;
use crate::Instruction;
use crate::instruction::Origin;
use crate::print::{Separator, Text, no_expressions};

pub const HOLES: usize = 4;
pub const LONGEST_FILLING: usize = size_of::<PaddedText>();
/// The cost of a text that no stencil may use. Otherwise the cost is the number of scalar sources.
pub const UNUSABLE: u8 = 0x10;
/// That of a source, with all its codes.
const WIDEST_FIELD: u8 = 9;
const MADE_AT_ONCE: u16 = 8;
const MOST_FILLINGS: usize = 1 << u16::BITS;

/// A field of the instruction, and the table of its texts. The default one is always filled with nothing.
#[derive(Clone, Copy, Default)]
pub struct Hole {
    table: u16,
    largest: u16,
    at: u8,
}

/// Some holes side by side, as vector instructions take them.
#[derive(Clone, Copy, Default)]
pub struct Holes {
    tables: [u16; HOLES],
    largest: [u16; HOLES],
    /// What moves each field to bit 7 of the two bytes that it lies in.
    factors: [u16; HOLES],
    bytes: [u8; HOLES],
}

impl Holes {
    pub fn set(&mut self, index: usize, Hole { table, largest, at }: Hole) {
        (self.tables[index], self.largest[index]) = (table, largest);
        (self.factors[index], self.bytes[index]) = (0x80 >> (at % 8), at / 8);
    }

    /// The numbers of their fillings for these bytes.
    #[inline(always)]
    pub fn fillings_for(&self, window: &Window) -> [u16; HOLES] {
        let pair = |index: usize| {
            let byte = usize::from(self.bytes[index]);
            u16::from_le_bytes([window[byte], window[byte + 1]])
        };
        let lanes = |[a, b, c, d]: [u16; HOLES]| u16x8::from([a, b, c, d, 0, 0, 0, 0]);
        let fields: u16x8 =
            (lanes([pair(0), pair(1), pair(2), pair(3)]) * lanes(self.factors)) >> 7_u16 & lanes(self.largest);
        let [fillings @ .., _, _, _, _] = (fields + lanes(self.tables)).to_array();
        fillings
    }
}

/// An operand's text with the separator before it, and then spaces.
pub type PaddedText = [u8; 16];

/// The length of a filling in the low byte, and above that how much less than `UNUSABLE` it costs. Those of a few
/// fillings are summed at once.
pub type Measure = u16;
const UNKNOWN: Measure = 0;
const REFUSED: Measure = 1;

fn measure_of(length: usize, cost: u8) -> Measure {
    u16::from_le_bytes([length as u8, UNUSABLE - cost])
}

/// The cost of [`HOLES`] fillings, from the sum of their measures.
#[inline(always)]
pub fn cost_in(sum: u32) -> u32 {
    HOLES as u32 * u32::from(UNUSABLE) - (sum >> 8)
}

fn padded(text: &[u8]) -> Option<PaddedText> {
    let mut padded = [b' '; LONGEST_FILLING];
    padded.get_mut(..text.len())?.copy_from_slice(text);
    Some(padded)
}

/// All that an operand's text and its validity depend on, but for the value of its field.
#[derive(PartialEq, Eq, Hash)]
struct Kind {
    /// With the state of each bit in the place of its position, so that all sources can share a table.
    value: Value,
    count: u8,
    rules: Rules,
    separator: Separator,
}

impl Kind {
    fn of(Sample { instruction, value, separator }: &Sample) -> Self {
        let state = |bit: Bit| if bit.exists() { Bit(instruction.words.has(bit).into()) } else { bit };
        let coding = match value.coding {
            Coding::ScalarIf(bit) => Coding::ScalarIf(state(bit)),
            Coding::VccUnless(bit) => Coding::VccUnless(state(bit)),
            Coding::OppositeParity(bit) => Coding::OppositeParity(state(bit)),
            Coding::Direct | Coding::Vector | Coding::Scaled(_) => value.coding,
        };
        let half = if let Half::InBit(bit) = value.half { Half::InBit(state(bit)) } else { value.half };
        let [acc, neg, abs, sext] = [value.acc, value.neg, value.abs, value.sext].map(state);
        let field = Field { at: 0, ..value.field };
        Self {
            value: Value { field, coding, half, acc, neg, abs, sext, port: Port::Low, ..**value },
            count: instruction.count(value),
            rules: instruction.shape().rules,
            separator: *separator,
        }
    }
}

/// An operand of some instruction, in which other values of the field are tried.
pub struct Sample {
    pub instruction: Instruction,
    pub value: &'static Value,
    pub separator: Separator,
}

impl Sample {
    /// `None` if it is not a regular operand that its field alone tells, such as a literal.
    fn filling(&self, field: u16, only_canonical: bool, text: &mut Vec<u8>) -> Option<(PaddedText, Measure)> {
        let mut trial = Instruction { literal: Default::default(), is_doubtful: false, scalars: 0, ..self.instruction };
        trial.words.set(self.value.field, field.into());
        trial.read_value(self.value)?;
        if trial.origin != Origin::Decoded || trial.literal.size != 0 || (only_canonical && trial.is_doubtful) {
            return None;
        }
        text.clear();
        text.leading(self.separator.0, self.separator.1);
        trial.print_value(self.value, text, &no_expressions);
        Some((padded(text)?, measure_of(text.len(), trial.scalars)))
    }
}

/// The tables, one after another.
pub struct Fillings {
    texts: Vec<PaddedText>,
    measures: Box<[Measure; MOST_FILLINGS]>,
    starts: HashMap<Kind, u16>,
    /// The tables that have one text.
    constants: HashMap<Vec<u8>, u16>,
    /// For each other table, with its start.
    samples: Vec<(u16, Sample)>,
    only_canonical: bool,
    scratch: Vec<u8>,
}

impl Fillings {
    pub fn new(only_canonical: bool) -> Self {
        let measures = vec![UNKNOWN; MOST_FILLINGS].try_into().expect("it has that length");
        let texts = Vec::with_capacity(MOST_FILLINGS / 2);
        let (starts, constants, samples, scratch) = Default::default();
        let mut fillings = Self { texts, measures, starts, constants, samples, only_canonical, scratch };
        // The default hole.
        fillings.hole_with(b"");
        fillings
    }

    pub fn is_full(&self) -> bool {
        self.texts.len() + (1 << WIDEST_FIELD) > MOST_FILLINGS
    }

    #[inline(always)]
    pub fn texts(&self) -> &[PaddedText] {
        &self.texts
    }

    #[inline(always)]
    pub fn measure(&self, number: u16) -> Measure {
        self.measures[usize::from(number)]
    }

    fn new_table(&mut self, length: usize) -> Option<u16> {
        let start = u16::try_from(self.texts.len()).ok().filter(|_| !self.is_full())?;
        self.texts.resize(self.texts.len() + length, PaddedText::default());
        Some(start)
    }

    /// A hole that is always filled with this text, if that is short enough.
    pub fn hole_with(&mut self, text: &[u8]) -> Option<Hole> {
        if !self.constants.contains_key(text) {
            let (padded, table) = (padded(text)?, self.new_table(1)?);
            (self.texts[usize::from(table)], self.measures[usize::from(table)]) = (padded, measure_of(text.len(), 0));
            self.constants.insert(text.to_owned(), table);
        }
        Some(Hole { table: self.constants[text], ..Hole::default() })
    }

    /// A hole for an operand, with the cost of the operand's own filling, if it can have one.
    pub fn hole_for(&mut self, sample: Sample) -> Option<(Hole, u8)> {
        let (field, kind) = (sample.value.field, Kind::of(&sample));
        let own = sample.instruction.words.get(field) as u16;
        // The size of an image's data depends on where it starts.
        if field.width > WIDEST_FIELD || field.mask() >> 96 != 0 || sample.value.width == Width::ImageData {
            return None;
        }
        let table = match self.starts.get(&kind) {
            Some(&table) => table,
            None => {
                let table = self.new_table(1 << field.width)?;
                self.starts.insert(kind, table);
                self.samples.push((table, sample));
                table
            }
        };
        let hole = Hole { table, largest: field.largest() as u16, at: field.at };
        Some((hole, self.cost_of(table + own))).filter(|&(_, cost)| cost < UNUSABLE)
    }

    /// The filling is made if it is unknown.
    pub fn cost_of(&mut self, number: u16) -> u8 {
        let index = usize::from(number);
        if self.measures[index] == UNKNOWN {
            let (start, sample) = &self.samples[self.samples.partition_point(|&(start, _)| start <= number) - 1];
            // Code that has one register soon has its neighbours, and they are quicker to make now.
            let first = (number - start) / MADE_AT_ONCE * MADE_AT_ONCE;
            for field in (first..first + MADE_AT_ONCE).filter(|&it| u32::from(it) <= sample.value.field.largest()) {
                let (index, made) =
                    (usize::from(start + field), sample.filling(field, self.only_canonical, &mut self.scratch));
                (self.texts[index], self.measures[index]) = made.unwrap_or((PaddedText::default(), REFUSED));
            }
        }
        UNUSABLE - (self.measures[index] >> 8) as u8
    }
}
