//! The ways out of a function: which are faults, and which cannot be followed.

use hsaco_code::{Block, Exit};
use hsaco_isa::{Flow, Instruction};

use crate::fault::Fault;
use crate::function::Function;
use crate::rules;
use crate::solver::{Entry, Graph, reverse_postorder};
use crate::steps::Steps;

#[derive(Default)]
pub struct Exits {
    pub faults: Vec<Fault>,
    /// Why some path could not be followed to its end.
    pub lost: Option<String>,
    /// The offsets outside the function that it calls, or goes on at as a callee may.
    pub callees: Vec<u64>,
}

pub fn exits(function: &Function, steps: Steps, graph: &Graph) -> Exits {
    let mut exits = Exits::default();
    // Anywhere else, a jump to an address in registers is a return.
    let is_all_kernel = graph.entries.iter().all(|it| it.1 == Entry::Kernel);
    let mut is_in_kernel = vec![is_all_kernel; graph.flow.blocks.len()];
    let kernel_entries = graph.entries.iter().filter(|it| !is_all_kernel && it.1 == Entry::Kernel).map(|it| it.0);
    for block in reverse_postorder(&graph.flow, kernel_entries) {
        is_in_kernel[block.0 as usize] = true;
    }
    for &id in &graph.order {
        exits.add(function, steps, graph.flow.block(id), is_in_kernel[id.0 as usize]);
    }
    for call in graph.flow.calls.iter().filter(|call| graph.reaches(graph.flow.block_of(call.step))) {
        match call.target {
            Some(offset) if offset >= function.code.len() as u64 => exits.callees.push(offset),
            Some(offset) if steps.index_at(offset).is_none() => {
                exits.faults.push(stray_branch(function, call.step, offset));
            }
            _ => {}
        }
    }
    exits
}

impl Exits {
    fn add(&mut self, function: &Function, steps: Steps, block: &Block, is_in_kernel: bool) {
        let last = block.steps.end - 1;
        let address = function.address_of(steps.offset(last));
        let flow = steps.instruction(last).map(Instruction::flow);
        match block.exit {
            Some(Exit::Indirect) if is_in_kernel || flow != Some(Flow::IndirectJump) => {
                self.lost.get_or_insert(format!("it jumps at {address:#x} to an address that the code does not tell"));
            }
            Some(Exit::Illegal) if flow.is_none() => {
                self.lost.get_or_insert(format!("the bytes at {address:#x} are no instruction that hsaco knows"));
            }
            Some(Exit::Outside(offset))
                if !is_in_kernel && flow != Some(Flow::ConditionalJump) && offset >= function.code.len() as u64 =>
            {
                self.callees.push(offset);
            }
            Some(Exit::Outside(offset)) => self.faults.push(stray_branch(function, last, offset)),
            Some(Exit::Illegal | Exit::RunsOff) => self.faults.extend(runs_off(function, steps, block)),
            _ => {}
        }
    }
}

fn stray_branch(function: &Function, step: usize, offset: u64) -> Fault {
    let place = if offset < function.code.len() as u64 { "inside an instruction" } else { "outside the function" };
    let message = format!("the branch goes to {:#x}, which is {place}", function.address_of(offset));
    Fault::new(&rules::BRANCH_TARGET, (step, "branches here"), message, "branch to a label in this function")
}

fn runs_off(function: &Function, steps: Steps, block: &Block) -> Option<Fault> {
    let is_padding = |step| {
        steps.instruction(step).is_some_and(|it| it.flow() == Flow::Illegal || it.class() == hsaco_isa::Class::Nop)
    };
    let last = block.steps.clone().rev().find(|&step| !is_padding(step)).unwrap_or(block.steps.start);
    // Compilers put nothing after a trap, or after a call that does not return.
    let may_not_return = matches!(steps.instruction(last)?.flow(), Flow::Trap | Flow::Call | Flow::IndirectCall);
    let help = if function.entry == Entry::Callee { "return with `s_setpc_b64 s[30:31]`" } else { "add `s_endpgm`" };
    let message = "execution runs off the end of the function";
    (!may_not_return && function.entry != Entry::Routine)
        .then(|| Fault::new(&rules::RUNS_OFF, (last, "the last instruction"), message, help))
}
