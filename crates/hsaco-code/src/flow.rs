//! A function's basic blocks, the edges between them, and its calls.

use std::ops::Range;

use hsaco_isa::{AccessKind, Argument, Arithmetic, Flow, Instruction, Location, Register};

use crate::{Address, Step, index_at};

/// An index into [`ControlFlow::blocks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u32);

/// Steps that run one after another: only the first is jumped to, and only the last jumps. Calls end no block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// Indices into the function's steps.
    pub steps: Range<usize>,
    /// The next block comes before the one that is jumped to.
    pub successors: Vec<BlockId>,
    pub predecessors: Vec<BlockId>,
    /// Where else it can go.
    pub exit: Option<Exit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The wave ends.
    End,
    /// To an address that is not known here, as a return does.
    Indirect,
    /// To this offset, at which no instruction of the function starts.
    Outside(u64),
    /// Past the function's last instruction.
    RunsOff,
    /// Its last step is no instruction, or one that faults.
    Illegal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// An index into the function's steps.
    pub step: usize,
    /// As an offset in the function's code, if the code tells it.
    pub target: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct ControlFlow {
    /// In the order of the code, so the entry is first.
    pub blocks: Vec<Block>,
    pub calls: Vec<Call>,
}

impl ControlFlow {
    /// `addresses` are those of `steps`.
    pub fn of(steps: &[Step], addresses: &[Address]) -> Self {
        Self::with_entries(steps, addresses, &[])
    }

    /// The same, where a block also starts at each of the steps `entries`.
    pub fn with_entries(steps: &[Step], addresses: &[Address], entries: &[usize]) -> Self {
        let targets = jump_targets(steps, addresses);
        let mut flow = Self { blocks: split(steps, &targets, entries), calls: Vec::new() };
        for id in 0..flow.blocks.len() {
            let last = flow.blocks[id].steps.end - 1;
            flow.connect(BlockId(id as u32), steps, targets[last]);
        }
        for (index, step) in steps.iter().enumerate() {
            if matches!(flow_of(step), Flow::Call | Flow::IndirectCall) {
                flow.calls.push(Call { step: index, target: targets[index] });
            }
        }
        flow
    }

    pub fn block(&self, id: BlockId) -> &Block {
        &self.blocks[id.0 as usize]
    }

    /// The block that holds the step with this index.
    pub fn block_of(&self, step: usize) -> BlockId {
        BlockId(self.blocks.partition_point(|block| block.steps.end <= step) as u32)
    }

    fn connect(&mut self, from: BlockId, steps: &[Step], target: Option<u64>) {
        let next = self.block(from).steps.end;
        let flow = flow_of(&steps[next - 1]);
        let mut exit = match flow {
            Flow::End => Some(Exit::End),
            Flow::Illegal => Some(Exit::Illegal),
            Flow::Jump | Flow::IndirectJump => None,
            _ if next == steps.len() => Some(Exit::RunsOff),
            _ => {
                self.add_edge(from, BlockId(from.0 + 1));
                None
            }
        };
        if jumps(flow) {
            match target.map(|offset| index_at(steps, offset).ok_or(offset)) {
                Some(Ok(step)) => self.add_edge(from, self.block_of(step)),
                Some(Err(offset)) => exit = Some(Exit::Outside(offset)),
                None => exit = Some(Exit::Indirect),
            }
        }
        self.blocks[from.0 as usize].exit = exit;
    }

    fn add_edge(&mut self, from: BlockId, to: BlockId) {
        if !self.block(from).successors.contains(&to) {
            self.blocks[from.0 as usize].successors.push(to);
            self.blocks[to.0 as usize].predecessors.push(from);
        }
    }
}

fn flow_of(step: &Step) -> Flow {
    step.instruction.as_ref().map_or(Flow::Illegal, Instruction::flow)
}

fn jumps(flow: Flow) -> bool {
    matches!(flow, Flow::Jump | Flow::ConditionalJump | Flow::IndirectJump | Flow::ConditionalIndirectJump)
}

/// The blocks, without edges.
fn split(steps: &[Step], targets: &[Option<u64>], entries: &[usize]) -> Vec<Block> {
    let mut is_start = vec![false; steps.len() + 1];
    for &start in [0, steps.len()].iter().chain(entries) {
        is_start[start] = true;
    }
    for (index, step) in steps.iter().enumerate() {
        let flow = flow_of(step);
        if let Some(target) = targets[index].filter(|_| jumps(flow)).and_then(|offset| index_at(steps, offset)) {
            is_start[target] = true;
        }
        is_start[index + 1] |= jumps(flow) || matches!(flow, Flow::End | Flow::Illegal);
    }
    let starts: Vec<_> = (0..=steps.len()).filter(|&index| is_start[index]).collect();
    let mut blocks = Vec::with_capacity(starts.len());
    for ends in starts.windows(2) {
        blocks.push(Block { steps: ends[0]..ends[1], successors: Vec::new(), predecessors: Vec::new(), exit: None });
    }
    blocks
}

/// For each step that jumps or calls, where to, if the code tells it.
fn jump_targets(steps: &[Step], addresses: &[Address]) -> Vec<Option<u64>> {
    let mut targets = vec![None; steps.len()];
    for address in addresses.iter().filter(|address| address.is_complete) {
        let Some(last) = address.parts().last().and_then(|part| index_at(steps, part.offset as u64)) else { continue };
        if steps[last].offset == address.origin {
            targets[last] = Some(address.target());
        } else if let Some(origin) = index_at(steps, address.origin as u64) {
            for user in users_of_pair(steps, origin, last) {
                targets[user] = Some(address.target());
            }
        }
    }
    targets
}

/// How far after an address its jump or call is looked for. Compilers set up a call's arguments in between.
const REACH: usize = 512;

/// The steps that jump to or call the pair that step `origin` has filled, and whose distance step `last` completes.
///
/// An address that is worked out in other registers than those of the program counter has none.
fn users_of_pair(steps: &[Step], origin: usize, last: usize) -> Vec<usize> {
    let mut users = Vec::new();
    let Some(Argument::Register(pair)) = first_argument(&steps[origin]) else { return users };
    // Tensile puts the distance into a register, and then has one arm for each sign, which adds it and jumps.
    let distance = match first_argument(&steps[last]) {
        Some(Argument::Register(written)) if written.overlaps(pair) => None,
        Some(Argument::Register(written)) if arithmetic_of(&steps[last]) == Some(Arithmetic::AddSigned) => {
            Some(written)
        }
        _ => return users,
    };
    for (index, step) in steps.iter().enumerate().skip(last + 1).take(REACH) {
        let Some(instruction) = &step.instruction else { break };
        if instruction.arithmetic() == Some(Arithmetic::SetPc) {
            if instruction.arguments().last() != Some(Argument::Register(pair)) {
                break;
            }
            users.push(index);
            let has_other_arm = steps.get(index + 1).is_some_and(|next| adds_distance(next, pair, distance));
            if has_other_arm { continue } else { break }
        }
        let is_step_of_arm = adds_distance(step, pair, distance) || adds_distance(&steps[index - 1], pair, distance);
        if writes(instruction, pair) && !is_step_of_arm || matches!(instruction.flow(), Flow::Jump | Flow::End) {
            break;
        }
    }
    users
}

/// Whether a step applies the register `distance` to the low half of `pair`.
fn adds_distance(step: &Step, pair: Register, distance: Option<Register>) -> bool {
    let Some((instruction, distance)) = step.instruction.as_ref().zip(distance) else { return false };
    matches!(instruction.arithmetic(), Some(Arithmetic::Add | Arithmetic::Subtract))
        && instruction.arguments().any(|argument| argument == Argument::Register(distance))
        && writes(instruction, pair)
}

fn first_argument(step: &Step) -> Option<Argument> {
    step.instruction.as_ref()?.arguments().next()
}

fn arithmetic_of(step: &Step) -> Option<Arithmetic> {
    step.instruction.as_ref()?.arithmetic()
}

fn writes(instruction: &Instruction, register: Register) -> bool {
    let accesses = instruction.accesses();
    let mut written = accesses.iter().filter(|access| access.kind != AccessKind::Read);
    written.any(|access| matches!(access.location, Location::Register(other) if other.overlaps(register)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::addresses;
    use crate::step::tests::with_steps;

    fn flow(lines: &str) -> ControlFlow {
        with_steps("gfx942", lines, |steps| ControlFlow::of(steps, &addresses(steps)))
    }

    /// Each block's first step, its successors and its exit.
    fn shown(lines: &str) -> Vec<String> {
        let show = |block: &Block| {
            let successors: Vec<_> = block.successors.iter().map(|id| id.0).collect();
            format!("{} {successors:?}{}", block.steps.start, block.exit.map_or(String::new(), |it| format!(" {it:?}")))
        };
        flow(lines).blocks.iter().map(show).collect()
    }

    #[test]
    fn a_loop_has_an_edge_back() {
        let lines = "s_nop 0; s_add_u32 s0, s0, 1; s_cbranch_scc0 -2; s_endpgm; s_nop 0";
        assert_eq!(shown(lines), ["0 [1]", "1 [2, 1]", "3 [] End", "4 [] RunsOff"]);
        assert_eq!(flow(lines).blocks[1].predecessors, [BlockId(0), BlockId(1)]);
    }

    #[test]
    fn a_jump_that_leads_to_no_instruction_is_an_exit() {
        let lines = "s_cbranch_scc0 1; s_mov_b32 s0, 1000; s_branch 9; s_setpc_b64 s[30:31]";
        assert_eq!(shown(lines), ["0 [1] Outside(8)", "1 [] Outside(52)", "3 [] Indirect"]);
    }

    #[test]
    fn long_branches_are_edges() {
        let compiled = "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, 16; s_addc_u32 s5, s5, 0; s_setpc_b64 s[4:5]";
        assert_eq!(shown(&format!("{compiled}; s_nop 0; s_endpgm")), ["0 [2]", "4 [2]", "5 [] End"]);
        let tensile = "s_getpc_b64 s[4:5]; s_add_i32 s6, lit(40), 4; s_cmp_ge_i32 s6, 0; s_cbranch_scc1 4; \
            s_abs_i32 s6, s6; s_sub_u32 s4, s4, s6; s_subb_u32 s5, s5, 0; s_setpc_b64 s[4:5]; \
            s_add_u32 s4, s4, s6; s_addc_u32 s5, s5, 0; s_setpc_b64 s[4:5]; s_endpgm";
        assert_eq!(shown(tensile), ["0 [1, 2]", "4 [3]", "8 [3]", "11 [] End"]);
    }

    #[test]
    fn a_call_has_its_target_unless_that_is_loaded() {
        let address = "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, 1000; s_addc_u32 s5, s5, 0";
        for (between, target) in [("v_mov_b32 v0, 1", Some(1004)), ("s_load_dwordx2 s[4:5], s[4:5], 0", None)] {
            let flow = flow(&format!("{address}; {between}; s_swappc_b64 s[30:31], s[4:5]; s_endpgm"));
            assert_eq!((flow.blocks.len(), &flow.calls[..]), (1, &[Call { step: 4, target }][..]));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(3), ..Default::default() })]

        #[test]
        fn every_move_of_a_walk_is_inside_a_block_or_an_edge(code in prop::collection::vec((0..4, -9..9i64), 1..20)) {
            let names = ["s_nop 0", "s_endpgm", "s_branch", "s_cbranch_vccz"];
            let lines = code.iter().map(|&(kind, to)| if kind < 2 { names[kind as usize].into() } else { format!("{} {to}", names[kind as usize]) });
            let flow = flow(&lines.collect::<Vec<_>>().join(";"));
            for (at, &(kind, to)) in code.iter().enumerate() {
                let moves = [(kind % 3 == 0).then_some(0), (kind >= 2).then_some(to)].into_iter().flatten();
                let mut wanted: Vec<_> = moves.map(|by| at as i64 + 1 + by).filter(|&to| (0..code.len() as i64).contains(&to)).collect();
                wanted.dedup();
                let block = flow.block(flow.block_of(at));
                let found: Vec<_> = match at + 1 == block.steps.end {
                    true => block.successors.iter().map(|&id| flow.block(id).steps.start as i64).collect(),
                    false => vec![at as i64 + 1],
                };
                prop_assert_eq!(found, wanted);
            }
        }
    }
}
