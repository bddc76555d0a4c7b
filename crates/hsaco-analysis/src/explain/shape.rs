//! A kernel's blocks, loops, classes and spills: all that needs no liveness.

use std::collections::BTreeMap;

use hsaco_abi::Function;
use hsaco_code::{ControlFlow, FILLERS, Loops, Program, Step, addresses, show_high_vgprs, steps};
use hsaco_isa::{Class, Flow, Isa, Memory};
use object::elf::ET_REL;

use super::mix::{Category, Mix};
use super::spills::{self, Transfer};
use crate::{CodeObject, Error};

/// Decodes the kernels of one code object.
pub(crate) struct Decoder<'a> {
    /// Before linking, for its relocations.
    program: Option<Program<'a>>,
}

pub(crate) struct Shape<'a> {
    pub isa: Isa,
    pub body: Function<'a>,
    pub steps: Vec<Step<'a>>,
    pub flow: ControlFlow,
    pub loops: Loops,
    /// For each step that is an instruction.
    pub categories: Vec<Option<Category>>,
    /// For each step that spills or reloads.
    pub transfers: Vec<Option<Transfer>>,
}

/// What some code is made of.
#[derive(Clone, Default)]
pub(crate) struct Tally {
    pub mix: Mix,
    /// By class, operation and width.
    pub accesses: BTreeMap<(Category, &'static str, Option<u32>), u32>,
    pub spills: u32,
    pub reloads: u32,
}

impl<'a> Decoder<'a> {
    pub fn new(object: &CodeObject<'a>) -> Result<Self, Error> {
        let program = (object.elf.header.kind == ET_REL).then(|| relocations(object));
        Ok(Self { program: program.transpose().map_err(Error::new)? })
    }

    /// Of the kernel with this index. `None` if the object has no code for it.
    pub fn shape(&self, object: &CodeObject<'a>, index: usize) -> Result<Option<Shape<'a>>, Error> {
        let (kernel, site) = (&object.kernels[index], &object.sites[index]);
        let Some(body) = site.body else { return Ok(None) };
        let isa = object.isa(kernel)?;
        let mut steps: Vec<Step> = steps(&isa, body.code, 0..body.code.len()).collect();
        drop_padding(&mut steps);
        show_high_vgprs(&isa, &mut steps);
        let addresses = match &self.program {
            Some(program) => program.sections[body.start.section].settled_addresses(body.start.offset, &steps),
            None => addresses(&steps),
        };
        let flow = ControlFlow::of(&steps, &addresses);
        let mut categories: Vec<_> = steps.iter().map(|step| Some(Category::of(step.instruction?.class()))).collect();
        if site.setup.is_some_and(|setup| setup.initial_registers().has_scratch_descriptor)
            && (kernel.scratch_bytes > 0 || kernel.dynamic_stack)
        {
            spills::mark_scratch_buffers(&steps, &mut categories);
        }
        let transfers = spills::transfers(kernel, &steps, &categories);
        Ok(Some(Shape { isa, body, steps, loops: Loops::of(&flow), flow, categories, transfers }))
    }
}

fn relocations<'a>(object: &CodeObject<'a>) -> hsaco_elf::Result<Program<'a>> {
    let mut program = Program::new(object.elf)?;
    for body in object.sites.iter().filter_map(|site| site.body) {
        program.load(body.start.section)?;
    }
    program.load_references()?;
    Ok(program)
}

/// A kernel without a size goes on to the next one.
fn drop_padding(steps: &mut Vec<Step>) {
    let last = steps.iter().rposition(|step| !FILLERS.iter().any(|word| step.bytes == word.to_le_bytes()));
    if let Some(last) = last
        && steps[last].instruction.is_some_and(|it| matches!(it.flow(), Flow::End | Flow::Jump | Flow::IndirectJump))
    {
        steps.truncate(last + 1);
    }
}

impl Shape<'_> {
    /// The innermost loop around a step.
    pub fn loop_of(&self, step: usize) -> Option<usize> {
        self.loops.innermost(self.flow.block_of(step))
    }

    /// That of the whole kernel, and that of each loop with those inside it.
    pub fn tallies(&self) -> (Tally, Vec<Tally>) {
        let (mut whole, mut by_loop) = (Tally::default(), vec![Tally::default(); self.loops.loops.len()]);
        for block in &self.flow.blocks {
            let tally = self.loop_of(block.steps.start).map_or(&mut whole, |index| &mut by_loop[index]);
            for step in block.steps.clone() {
                self.count(step, tally);
            }
        }
        for (index, inner) in self.loops.loops.iter().enumerate().rev() {
            let (earlier, later) = by_loop.split_at_mut(index);
            inner.parent.map_or(&mut whole, |parent| &mut earlier[parent]).add(&later[0]);
        }
        (whole, by_loop)
    }

    fn count(&self, step: usize, tally: &mut Tally) {
        let Some((instruction, category)) = self.steps[step].instruction.zip(self.categories[step]) else { return };
        *tally.mix.count_of(category) += 1;
        match self.transfers[step] {
            Some(Transfer { is_reload: true, .. }) => tally.reloads += 1,
            Some(_) => tally.spills += 1,
            None => {}
        }
        let operation = match instruction.memory().filter(|_| instruction.class() != Class::LdsDirect) {
            Some(Memory::Load | Memory::LoadToLds) => "load",
            Some(Memory::Store | Memory::StoreFromLds) => "store",
            Some(Memory::Atomic | Memory::AtomicReturn) => "atomic",
            Some(Memory::Cache | Memory::Other) | None => return,
        };
        *tally.accesses.entry((category, operation, instruction.access_bytes())).or_default() += 1;
    }

    /// How many matrix instructions there are, and how many spills and reloads inside loops.
    pub fn matrix_and_loop_spills(&self) -> (u32, u32) {
        let (whole, by_loop) = self.tallies();
        let outermost = by_loop.iter().zip(&self.loops.loops).filter(|(_, found)| found.parent.is_none());
        (whole.mix.matrix, outermost.map(|(tally, _)| tally.spills + tally.reloads).sum())
    }

    /// The code does not show how often a loop runs. Of those with none inside, this takes the one with most matrix
    /// instructions, then the deepest, then the longest.
    pub fn hottest_loop(&self) -> Option<Mix> {
        let (loops, (_, by_loop)) = (&self.loops.loops, self.tallies());
        let innermost =
            (0..loops.len()).filter(|&index| loops.get(index + 1).is_none_or(|next| next.parent != Some(index)));
        let hottest =
            innermost.rev().max_by_key(|&it| (by_loop[it].mix.matrix, loops[it].depth, by_loop[it].mix.total()))?;
        Some(by_loop[hottest].mix)
    }
}

impl Tally {
    fn add(&mut self, other: &Self) {
        self.mix.add(&other.mix);
        for (&kind, count) in &other.accesses {
            *self.accesses.entry(kind).or_default() += count;
        }
        self.spills += other.spills;
        self.reloads += other.reloads;
    }
}
