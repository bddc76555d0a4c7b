//! Finds the waits that drain every load of a kind right after one was issued.

use hsaco_isa::{Instruction, Memory};
use hsaco_lint::drains;

use super::mix::Category;
use super::shape::Shape;

/// With more instructions than this in between, a wait is not right after its load. Waits and nops do not count.
const MOST_BETWEEN: usize = 3;

/// The index of each such wait, and of its load.
pub(crate) fn early_waits(shape: &Shape) -> Vec<(usize, usize)> {
    let (mut found, generation) = (Vec::new(), shape.isa.processor().set.generation());
    for block in &shape.flow.blocks {
        // The last few instructions that do any work.
        let mut recent: Vec<(usize, Instruction)> = Vec::new();
        for step in block.steps.clone() {
            let Some(instruction) = shape.steps[step].instruction else { continue };
            match shape.categories[step] {
                Some(Category::Wait) => {
                    let drained =
                        recent.extract_if(.., |(_, load)| is_load(load) && drains(&instruction, load, generation));
                    found.extend(drained.last().map(|(load, _)| (step, load)));
                }
                Some(Category::Nop) => {}
                _ => {
                    recent.drain(..recent.len().saturating_sub(MOST_BETWEEN));
                    recent.push((step, instruction));
                }
            }
        }
    }
    found
}

fn is_load(instruction: &Instruction) -> bool {
    matches!(instruction.memory(), Some(Memory::Load | Memory::LoadToLds))
}
