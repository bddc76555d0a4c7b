//! Finds a function's blocks and entries. It looks only at the steps on which they depend, which are few.

use hsaco_abi::Setup;
use hsaco_code::{Address, ControlFlow, Step, addresses, index_at};
use hsaco_isa::Flow;

use crate::function::Function;
use crate::op::Course;
use crate::relocations::Relocations;
use crate::solver::{Entry, Graph};
use crate::steps::Steps;

pub fn graph(function: &Function, steps: Steps, relocations: &Relocations) -> Graph {
    let mut picked = turns(steps);
    let mut outline: Vec<_> = picked.iter().map(|&step| steps.get(step)).collect();
    let mut addresses = addresses(&outline);
    relocations.apply(function.start, &outline, &mut addresses);
    let second_entry = match function.setup {
        Some(Setup::Descriptor(descriptor)) => descriptor.second_entry(),
        _ => None,
    };
    if picked.len() < steps.len() {
        add_ends_of_blocks(&mut picked, steps, addresses.iter().map(Address::target).chain(second_entry));
        outline = picked.iter().map(|&step| steps.get(step)).collect();
    }

    // One that never returns may be a kernel that has no descriptor yet.
    let is_doubtful = function.entry == Entry::Callee && !outline.iter().rev().any(is_indirect_jump);
    let mut entries = vec![(0, if is_doubtful { Entry::Routine } else { function.entry })];
    entries.extend(second_entry.and_then(|offset| index_at(&outline, offset)).map(|step| (step, Entry::Kernel)));
    let mut flow = flow_with(&outline, &addresses, &entries);
    let routines = routines(&outline, &addresses, &flow);
    if !routines.is_empty() {
        entries.extend(routines.into_iter().map(|step| (step, Entry::Routine)));
        flow = flow_with(&outline, &addresses, &entries);
    }
    let entries = entries.into_iter().map(|(step, entry)| (flow.block_of(step), entry)).collect();

    // From the outline's steps to the function's.
    picked.push(steps.len());
    for block in &mut flow.blocks {
        block.steps = picked[block.steps.start]..picked[block.steps.end];
    }
    for call in &mut flow.calls {
        call.step = picked[call.step];
    }
    Graph::new(flow, entries)
}

/// The steps that do not simply go on. Where an address is worked out, any step may have a part in it.
fn turns(steps: Steps) -> Vec<usize> {
    let mut turns = Vec::new();
    for (step, &id) in steps.decoded.ids.iter().enumerate() {
        match steps.ops[id].course {
            Course::Straight => {}
            Course::Turns => turns.push(step),
            Course::ReadsPc => return (0..steps.len()).collect(),
        }
    }
    turns
}

/// Adds the first and the last step, that after each turn, and those at some offsets.
fn add_ends_of_blocks(turns: &mut Vec<usize>, steps: Steps, targets: impl Iterator<Item = u64>) {
    let last = steps.len() - 1;
    for index in 0..turns.len() {
        turns.push(last.min(turns[index] + 1));
    }
    turns.extend([0, last]);
    turns.extend(targets.filter_map(|offset| steps.index_at(offset)));
    turns.sort();
    turns.dedup();
}

fn is_indirect_jump(step: &Step) -> bool {
    step.instruction.as_ref().is_some_and(|instruction| instruction.flow() == Flow::IndirectJump)
}

fn flow_with(steps: &[Step], addresses: &[Address], entries: &[(usize, Entry)]) -> ControlFlow {
    ControlFlow::with_entries(steps, addresses, &entries.iter().map(|&(step, _)| step).collect::<Vec<_>>())
}

/// The steps inside a function that it calls. A call through registers may go to any address that it works out and
/// that nothing else leads to.
fn routines(steps: &[Step], addresses: &[Address], flow: &ControlFlow) -> Vec<usize> {
    let mut found: Vec<_> = flow.calls.iter().filter_map(|call| index_at(steps, call.target?)).collect();
    if flow.calls.iter().any(|call| call.target.is_none()) {
        let taken = addresses.iter().filter(|it| it.is_complete).filter_map(|it| index_at(steps, it.target()));
        found.extend(taken.filter(|&step| flow.block(flow.block_of(step)).predecessors.is_empty()));
    }
    found.retain(|&step| step != 0);
    found.sort_unstable();
    found.dedup();
    found
}

#[cfg(test)]
mod tests {
    use hsaco_abi::SectionOffset;
    use hsaco_gpu::WaveSize;
    use hsaco_isa::{Isa, Numbers, Processor};

    use super::*;
    use crate::hazards::Table;
    use crate::op::Ops;

    #[test]
    fn the_outline_gives_the_blocks_that_all_steps_do() {
        let isa = Isa::new(Processor::named("gfx942").unwrap());
        let lines =
            ["s_nop 0", "s_mov_b32 s0, 1000", "s_endpgm", "s_branch 2", "s_cbranch_vccz -3", "s_setpc_b64 s[0:1]"];
        let encode = |line: &str| isa.encode(&isa.parse(line.as_bytes(), &mut Numbers).unwrap()).bytes().to_vec();
        let mut pieces = lines.map(encode).to_vec();
        pieces.extend([encode("s_nop 1").repeat(3), vec![0xff; 4]]);
        let mut ops = Ops::new(isa, Table::default(), 0);
        for choice in 0..pieces.len().pow(5) {
            let code: Vec<u8> =
                (0..5).flat_map(|place| &pieces[choice / pieces.len().pow(place) % pieces.len()]).copied().collect();
            let function = Function {
                name: String::new(),
                start: SectionOffset { section: 1, offset: 0 },
                address: 0,
                code: &code,
                entry: Entry::Kernel,
                wave_size: WaveSize::Wave64,
                setup: None,
                metadata: None,
            };
            let decoded = ops.decode(&code);
            let steps = Steps { decoded: &decoded, ops: &ops };
            let all: Vec<_> = (0..steps.len()).map(|step| steps.get(step)).collect();
            let expected = ControlFlow::of(&all, &addresses(&all));
            assert_eq!(graph(&function, steps, &Relocations::default()).flow.blocks, expected.blocks);
        }
    }
}
