//! The instructions that have been seen. Most of a code object's are repeats, so each is decoded and worked out once.

use std::ops::Index;

use foldhash::HashMap;
use hsaco_code::Step;
use hsaco_gpu::Generation;
use hsaco_isa::{HighVgprs, Instruction, Isa};

use super::{Op, Traits, Use, by_operands, describe_branch, summarise, time, traits, uses};
use crate::counters::Counting;
use crate::hazards::Table;

/// The table starts again after so many, to stay in the processor's cache.
const MOST_KEPT: usize = 1 << 15;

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
    pub fn new(isa: Isa, hazards: Table) -> Self {
        let (uses, of_one_word, of_two_words, of_three_words, raised, by_form, mnemonics) = Default::default();
        let (ops, instructions) = (vec![Op::default()], vec![None]);
        Self {
            isa,
            hazards,
            ops,
            uses,
            instructions,
            of_one_word,
            of_two_words,
            of_three_words,
            raised,
            by_form,
            mnemonics,
        }
    }

    pub fn generation(&self) -> Generation {
        self.isa.processor().set.generation()
    }

    #[inline]
    pub fn uses(&self, op: &Op) -> &[Use] {
        &self.uses[op.uses.start as usize..op.uses.end as usize]
    }

    pub fn name(&self, id: OpId) -> &'static str {
        self.instructions[id.0 as usize].as_ref().map_or("", Instruction::name)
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

    /// The steps of a function, and the op of each where VGPRs have no high bits.
    pub fn decode<'a>(&mut self, code: &'a [u8]) -> (Vec<Step<'a>>, Vec<OpId>) {
        self.trim();
        let (mut steps, mut ids) = (Vec::with_capacity(code.len() / 4), Vec::with_capacity(code.len() / 4));
        let mut offset = 0;
        while offset < code.len() {
            let (id, size) = self.find(&code[offset..]).unwrap_or_else(|| self.learn(code, offset));
            steps.push(Step { offset, bytes: &code[offset..][..size], instruction: self.instructions[id.0 as usize] });
            ids.push(id);
            offset += size;
        }
        (steps, ids)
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
        let Some(instruction) = self.instructions[id.0 as usize].filter(|_| high_vgprs != HighVgprs::default()) else {
            return id;
        };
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
