//! The instructions that have been seen. Most of a code object's are repeats, so each is decoded and worked out once.

use std::ops::Index;

use foldhash::{HashMap, HashMapExt};
use hsaco_code::Step;
use hsaco_gpu::Generation;
use hsaco_isa::{HighVgprs, Instruction, Isa};

use super::{Course, Op, Traits, Use, by_operands, describe_branch, summarise, time, traits, uses};
use crate::counters::Counting;
use crate::hazards::Table;
use crate::steps::Decoded;

/// The table starts again after so many, to stay in the processor's cache.
const MOST_KEPT: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OpId(u32);

impl OpId {
    /// That of bytes that are no instruction, or are never reached.
    pub const NONE: Self = Self(0);
}

/// The instructions of one instruction set that have been seen.
pub struct Ops {
    pub isa: Isa,
    pub hazards: Table,
    ops: Vec<Op>,
    uses: Vec<Use>,
    /// That of each op.
    instructions: Vec<Option<Instruction>>,
    of_one_word: HashMap<u32, OpId>,
    of_two_words: HashMap<u64, OpId>,
    of_three_words: HashMap<[u8; 12], OpId>,
    raised: HashMap<(OpId, HighVgprs), OpId>,
    by_form: HashMap<usize, (Traits, u16)>,
    mnemonics: HashMap<&'static str, u16>,
}

impl Index<OpId> for Ops {
    type Output = Op;

    #[inline]
    fn index(&self, id: OpId) -> &Op {
        &self.ops[id.0 as usize]
    }
}

impl Ops {
    /// With room for the instructions in so many bytes of code.
    pub fn new(isa: Isa, hazards: Table, code_size: usize) -> Self {
        // The last function before a new start goes past the limit, and growing would copy all.
        let (most, room) = ((code_size / 4).min(MOST_KEPT) + 1, (code_size / 4).min(2 * MOST_KEPT) + 1);
        let mut table = Self {
            isa,
            hazards,
            ops: Vec::with_capacity(room),
            uses: Vec::with_capacity(4 * room),
            instructions: Vec::with_capacity(room),
            of_one_word: HashMap::with_capacity(most / 3),
            of_two_words: HashMap::with_capacity(most / 3),
            of_three_words: HashMap::new(),
            raised: HashMap::new(),
            by_form: HashMap::with_capacity(most.min(100)),
            mnemonics: HashMap::with_capacity(most.min(100)),
        };
        table.ops.push(Op::default());
        table.instructions.push(None);
        table
    }

    pub fn generation(&self) -> Generation {
        self.isa.processor().set.generation()
    }

    #[inline]
    pub fn uses(&self, op: &Op) -> &[Use] {
        &self.uses[op.uses.start as usize..op.uses.end as usize]
    }

    pub fn name(&self, id: OpId) -> &'static str {
        self.instruction(id).map_or("", Instruction::name)
    }

    #[inline]
    pub fn instruction(&self, id: OpId) -> Option<&Instruction> {
        self.instructions[id.0 as usize].as_ref()
    }

    /// Makes room for the next function, after which no earlier [`OpId`] holds.
    fn trim(&mut self) {
        if self.ops.len() > MOST_KEPT {
            self.ops.truncate(1);
            self.uses.clear();
            self.instructions.truncate(1);
            self.of_one_word.clear();
            self.of_two_words.clear();
            self.of_three_words.clear();
            self.raised.clear();
        }
    }

    pub fn decode<'a>(&mut self, code: &'a [u8]) -> Decoded<'a> {
        self.trim();
        let (mut offsets, mut ids) = (Vec::with_capacity(code.len() / 4 + 2), Vec::with_capacity(code.len() / 4 + 1));
        let mut offset = 0;
        while offset < code.len() {
            let (id, size) = self.find(&code[offset..]).unwrap_or_else(|| self.learn(code, offset));
            offsets.push(offset);
            ids.push(id);
            offset += size;
        }
        offsets.push(offset);
        Decoded { code, offsets, ids }
    }

    /// The known instruction that `code` starts with, and its size.
    #[inline]
    fn find(&self, code: &[u8]) -> Option<(OpId, usize)> {
        if let Some(&id) = self.of_one_word.get(&u32::from_le_bytes(*code.first_chunk()?)) {
            return Some((id, 4));
        }
        if let Some(&id) = self.of_two_words.get(&u64::from_le_bytes(*code.first_chunk()?)) {
            return Some((id, 8));
        }
        Some((*self.of_three_words.get(code.first_chunk()?)?, 12))
    }

    #[inline(never)]
    fn learn(&mut self, code: &[u8], offset: usize) -> (OpId, usize) {
        let Step { bytes, instruction, .. } = Step::at(&self.isa, code, offset);
        let Some(instruction) = &instruction else { return (OpId::NONE, bytes.len()) };
        let id = self.add(instruction);
        if !instruction.stands_alone() {
            return (id, bytes.len());
        }
        if let Ok(word) = bytes.try_into() {
            self.of_one_word.insert(u32::from_le_bytes(word), id);
        } else if let Ok(words) = bytes.try_into() {
            self.of_two_words.insert(u64::from_le_bytes(words), id);
        } else if let Ok(words) = bytes.try_into() {
            self.of_three_words.insert(words, id);
        }
        (id, bytes.len())
    }

    /// The same instruction where VGPRs have these high bits.
    pub fn with_high_vgprs(&mut self, id: OpId, high_vgprs: HighVgprs) -> OpId {
        if high_vgprs == HighVgprs::default() {
            return id;
        }
        let Some(instruction) = self.instructions[id.0 as usize] else { return id };
        if let Some(&known) = self.raised.get(&(id, high_vgprs)) {
            return known;
        }
        let raised = self.add(&instruction.with_high_vgprs(high_vgprs));
        self.raised.insert((id, high_vgprs), raised);
        raised
    }

    fn add(&mut self, instruction: &Instruction) -> OpId {
        let (named, mnemonic) = self.named(instruction);
        let mut op = Op { traits: named | traits::by_effects(instruction), mnemonic, ..Op::default() };
        op.course = Course::of(instruction);
        op.traits.set(Traits::DPP, instruction.is_dpp());
        let start = self.uses.len();
        uses::add_uses(instruction, op.traits, &mut self.uses);
        op.uses = start as u32..self.uses.len() as u32;
        summarise(&self.uses[start..], &mut op);
        op.traits |= by_operands(instruction, &op, &self.uses[start..], self.generation());
        time(instruction, &mut op, self.generation());
        if op.is(Traits::BRANCH) {
            describe_branch(instruction, &mut op);
        }
        op.counting = Counting::of(instruction, &mut op.traits, self.generation());
        op.hazards = self.hazards.membership(&op, &self.uses[start..]);
        self.ops.push(op);
        self.instructions.push(Some(*instruction));
        OpId(self.ops.len() as u32 - 1)
    }

    fn named(&mut self, instruction: &Instruction) -> (Traits, u16) {
        *self.by_form.entry(instruction.form_index()).or_insert_with(|| {
            let next = self.mnemonics.len() as u16;
            (traits::by_name(instruction.name()), *self.mnemonics.entry(instruction.name()).or_insert(next))
        })
    }
}
