//! What goes into the holes of stencils: for each kind of operand, a table of texts by the value of its field.

use foldhash::HashMap;
use hsaco_table::{Bit, Coding, Field, Half, Port, Rules, Value, Width};

use super::WINDOW;
use crate::Instruction;
use crate::instruction::Origin;
use crate::print::{Separator, Text, no_expressions};

pub const LONGEST_FILLING: usize = 14;
/// The cost of a text that no stencil may use. Otherwise the cost is the number of scalar sources.
pub const UNUSABLE: u8 = 0x40;
const UNKNOWN: u8 = 0x80;
/// That of a source, with all its codes.
const WIDEST_FIELD: u8 = 9;
const MOST_FILLINGS: usize = 1 << 18;

/// A field of the instruction, and the table of its texts. The default one is always filled with nothing.
#[derive(Clone, Copy, Default)]
pub struct Hole {
    table: u32,
    largest: u16,
    byte: u8,
    shift: u8,
}

impl Hole {
    #[inline(always)]
    fn field_in(&self, window: &[u8; WINDOW]) -> u16 {
        let byte = usize::from(self.byte % 16);
        u16::from_le_bytes([window[byte], window[byte + 1]]) >> (self.shift % 8) & self.largest
    }

    #[inline(always)]
    fn index_for(&self, window: &[u8; WINDOW]) -> usize {
        self.table as usize + usize::from(self.field_in(window))
    }
}

/// An operand's text with the separator before it, then its length and its cost.
#[derive(Clone, Copy)]
#[repr(align(16))]
pub struct Filling([u8; LONGEST_FILLING + 2]);

impl Filling {
    fn new(text: &[u8], cost: u8) -> Self {
        let mut bytes = [0; LONGEST_FILLING + 2];
        bytes[..text.len()].copy_from_slice(text);
        bytes[LONGEST_FILLING..].copy_from_slice(&[text.len() as u8, cost]);
        Self(bytes)
    }

    #[inline(always)]
    pub fn padded_text(&self) -> &[u8; LONGEST_FILLING + 2] {
        &self.0
    }

    #[inline(always)]
    pub fn length(&self) -> u8 {
        self.0[LONGEST_FILLING]
    }

    #[inline(always)]
    pub fn cost(&self) -> u8 {
        self.0[LONGEST_FILLING + 1]
    }

    pub fn is_unknown(&self) -> bool {
        self.cost() == UNKNOWN
    }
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
    fn filling(&self, field: u16, only_canonical: bool, text: &mut Vec<u8>) -> Option<Filling> {
        let mut trial = Instruction { literal: Default::default(), is_doubtful: false, scalars: 0, ..self.instruction };
        trial.words.set(self.value.field, field.into());
        trial.read_value(self.value)?;
        if trial.origin != Origin::Decoded || trial.literal.size != 0 || (only_canonical && trial.is_doubtful) {
            return None;
        }
        text.clear();
        text.leading(self.separator.0, self.separator.1);
        trial.print_value(self.value, text, &no_expressions);
        (text.len() <= LONGEST_FILLING).then(|| Filling::new(text, trial.scalars))
    }
}

pub struct Fillings {
    /// The tables, one after another.
    all: Vec<Filling>,
    starts: HashMap<Kind, u32>,
    /// For each table, with its start.
    samples: Vec<(u32, Sample)>,
    text: Vec<u8>,
}

impl Fillings {
    pub fn new() -> Self {
        Self { all: vec![Filling::new(b"", 0)], starts: HashMap::default(), samples: Vec::new(), text: Vec::new() }
    }

    pub fn is_full(&self) -> bool {
        self.all.len() >= MOST_FILLINGS
    }

    #[inline(always)]
    pub fn get(&self, hole: &Hole, window: &[u8; WINDOW]) -> &Filling {
        &self.all[hole.index_for(window)]
    }

    /// A hole for an operand, if it can have one.
    pub fn hole_for(&mut self, sample: Sample) -> Option<Hole> {
        let field = sample.value.field;
        // The size of an image's data depends on where it starts.
        if field.width > WIDEST_FIELD || field.at >= 128 || sample.value.width == Width::ImageData {
            return None;
        }
        let table = *self.starts.entry(Kind::of(&sample)).or_insert_with(|| {
            let start = self.all.len();
            self.all.resize(start + (1 << field.width), Filling::new(b"", UNKNOWN));
            self.samples.push((start as u32, sample));
            start as u32
        });
        Some(Hole { table, largest: field.largest() as u16, byte: field.at / 8, shift: field.at % 8 })
    }

    /// The filling of a hole for these bytes, made now if it is unknown.
    pub fn learn(&mut self, hole: &Hole, window: &[u8; WINDOW], only_canonical: bool) -> Filling {
        let filling = &mut self.all[hole.index_for(window)];
        if filling.is_unknown() {
            let (_, sample) = &self.samples[self.samples.partition_point(|&(start, _)| start < hole.table)];
            let made = sample.filling(hole.field_in(window), only_canonical, &mut self.text);
            *filling = made.unwrap_or(Filling::new(b"", UNUSABLE));
        }
        *filling
    }
}
