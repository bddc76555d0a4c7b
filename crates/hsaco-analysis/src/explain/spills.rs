//! Tells spills and reloads by their form. Nothing in a code object marks them.

use foldhash::HashSet;
use hsaco_code::Step;
use hsaco_isa::{Argument, Arithmetic, Class, File, Instruction, Location, Masking, Memory, Register};

use super::mix::Category;
use crate::Kernel;

/// The word of a buffer descriptor that has its size. Unlike the first two, nothing adds to it.
const SIZE_WORD: u16 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Transfer {
    pub is_reload: bool,
    pub storage: &'static str,
}

/// Finds the buffer accesses that go through the descriptor of scratch memory, which starts in s[0:3] and may be copied.
pub(crate) fn mark_scratch_buffers(steps: &[Step], categories: &mut [Option<Category>]) {
    let mut holders = vec![SIZE_WORD];
    for (step, category) in steps.iter().zip(categories) {
        let Some(instruction) = &step.instruction else { continue };
        let mut sgprs = registers(instruction).filter(|register| register.file == File::Sgpr);
        if instruction.class() == Class::Buffer {
            if sgprs.any(|register| register.count == 4 && holders.contains(&(register.first + SIZE_WORD))) {
                *category = Some(Category::Scratch);
            }
            continue;
        }
        let is_move = matches!(instruction.arithmetic(), Some(Arithmetic::Move | Arithmetic::Move64));
        let copy = sgprs.next().zip(sgprs.next()).filter(|(_, from)| is_move && holders.contains(&from.first));
        for access in instruction.accesses().iter().filter(|access| access.is_write()) {
            if let Location::Register(written) = access.location {
                holders.retain(|&first| !written.overlaps(Register { file: File::Sgpr, first, count: 1 }));
            }
        }
        holders.extend(copy.map(|(to, _)| to.first));
    }
}

/// For each step, whether it is a spill or a reload. There are none of a kind that the metadata counts none of.
pub(crate) fn transfers(kernel: &Kernel, steps: &[Step], categories: &[Option<Category>]) -> Vec<Option<Transfer>> {
    // Handwritten kernels have no counts, and other uses for lanes and AGPRs.
    let (spills_to_scratch, spills_to_lanes) = (kernel.vgpr_spills != Some(0), kernel.sgpr_spills > Some(0));
    // Where there are matrix instructions, AGPRs hold their operands.
    let spills_to_agprs = kernel.vgpr_spills > Some(0) && !categories.contains(&Some(Category::Matrix));
    let instructions = steps.iter().filter_map(|step| step.instruction.as_ref());
    let written_lanes: HashSet<_> =
        instructions.filter(|it| it.masking() == Some(Masking::ToLane)).filter_map(lane).collect();
    let mut transfers = Vec::with_capacity(steps.len());
    for (step, &category) in steps.iter().zip(categories) {
        transfers.push(step.instruction.as_ref().and_then(|instruction| match (category?, instruction.masking()) {
            (Category::Scratch, _) if spills_to_scratch => to_scratch(instruction),
            (_, Some(masking @ (Masking::ToLane | Masking::FromLane))) if spills_to_lanes => {
                let transfer = Transfer { is_reload: masking == Masking::FromLane, storage: "lane" };
                written_lanes.contains(&lane(instruction)?).then_some(transfer)
            }
            (Category::Vector, _) if spills_to_agprs => to_agpr(instruction),
            _ => None,
        }));
    }
    transfers
}

fn registers(instruction: &Instruction) -> impl Iterator<Item = Register> {
    instruction.arguments().filter_map(|it| if let Argument::Register(register) = it { Some(register) } else { None })
}

/// A slot is at the same offset in all lanes, so no VGPR has its address.
fn to_scratch(instruction: &Instruction) -> Option<Transfer> {
    let memory = instruction.memory().filter(|memory| matches!(memory, Memory::Load | Memory::Store))?;
    let is_fixed = registers(instruction).filter(|register| register.is_vector()).count() == 1;
    is_fixed.then_some(Transfer { is_reload: memory == Memory::Load, storage: "scratch" })
}

fn to_agpr(instruction: &Instruction) -> Option<Transfer> {
    let mut files = registers(instruction).map(|register| register.file);
    match (files.next()?, files.next()?) {
        (File::Agpr, File::Vgpr) => Some(Transfer { is_reload: false, storage: "agpr" }),
        (File::Vgpr, File::Agpr) => Some(Transfer { is_reload: true, storage: "agpr" }),
        _ => None,
    }
}

/// The VGPR and the lane, if that is a constant.
fn lane(instruction: &Instruction) -> Option<(u16, u64)> {
    let vgpr = registers(instruction).find(|register| register.file == File::Vgpr)?;
    let Argument::Inline(lane) = instruction.arguments().nth(2)? else { return None };
    Some((vgpr.first, lane))
}
