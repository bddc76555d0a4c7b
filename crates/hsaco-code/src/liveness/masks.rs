//! How masks of lanes flow through an instruction.

use hsaco_isa::{Accesses, Argument, Arithmetic, File, Instruction, Location, Masking, Register};

/// The operand code of EXEC.
pub const EXEC: u8 = 126;

/// What stands for a group of lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    /// A mask in the scalar register with this operand code, and in waves of 64 lanes the next.
    Scalar(u8),
    /// A mask that is kept in a lane of a VGPR.
    Lane { vgpr: u16, lane: u8 },
    /// Lanes of which nothing is known.
    Any,
}

/// A write to something that may hold a mask.
#[derive(Clone, Copy, Debug)]
pub struct MaskWrite {
    pub target: Holder,
    /// How many scalar registers it writes.
    pub count: u8,
    /// Whether lanes of the old mask may be left.
    pub keeps: bool,
    /// Every lane of the result is in one of these.
    pub sources: [Option<Holder>; 2],
    /// The result has every lane if one of these does.
    pub copies: [Option<Operand>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Scalar(u8),
    Zeros,
    Ones,
    Other,
}

impl Operand {
    fn of(argument: Option<Argument>) -> Self {
        match argument {
            Some(Argument::Register(register)) => code_of(register).map_or(Self::Other, Self::Scalar),
            Some(Argument::Inline(0) | Argument::Literal(0)) => Self::Zeros,
            Some(Argument::Inline(bits)) if bits as i32 == -1 => Self::Ones,
            _ => Self::Other,
        }
    }

    fn holder(self) -> Option<Holder> {
        match self {
            Self::Scalar(code) => Some(Holder::Scalar(code)),
            Self::Zeros => None,
            Self::Ones | Self::Other => Some(Holder::Any),
        }
    }
}

fn code_of(register: Register) -> Option<u8> {
    (matches!(register.file, File::Sgpr | File::Named) && register.first < 128).then_some(register.first as u8)
}

fn lane_of(vgpr: Option<Register>, lane: Option<Argument>) -> Option<Holder> {
    match (vgpr?, lane?) {
        (register, Argument::Inline(lane)) => Some(Holder::Lane { vgpr: register.first, lane: lane as u8 }),
        _ => None,
    }
}

/// Appends the instruction's writes to scalar registers and to single lanes. `mask_size` is in registers.
pub fn push_mask_writes(instruction: &Instruction, accesses: &Accesses, mask_size: u8, writes: &mut Vec<MaskWrite>) {
    let registers = accesses.iter().filter_map(|access| match access.location {
        Location::Register(register) => Some((access, register)),
        _ => None,
    });
    let vgpr = registers.clone().map(|(_, register)| register).find(|register| register.file == File::Vgpr);
    if instruction.masking() == Some(Masking::ToLane) {
        let sources = [Operand::of(instruction.arguments().nth(1)).holder(), None];
        let target = lane_of(vgpr, instruction.arguments().nth(2));
        return writes.extend(target.map(|target| MaskWrite {
            target,
            count: 1,
            keeps: false,
            sources,
            copies: [None; 2],
        }));
    }
    for (access, register) in registers.filter(|(access, _)| access.is_write()) {
        let Some(code) = code_of(register) else { continue };
        let (sources, copies) = if instruction.saves_exec() && !access.is_implicit() {
            ([Some(Holder::Scalar(EXEC)), None], [Some(Operand::Scalar(EXEC)), None])
        } else {
            origins(instruction, accesses, vgpr)
        };
        let is_half_of_exec = code >= EXEC && register.count < mask_size;
        let keeps = is_half_of_exec || access.kind == hsaco_isa::AccessKind::PartialWrite;
        writes.push(MaskWrite { target: Holder::Scalar(code), count: register.count, keeps, sources, copies });
    }
}

/// The `sources` and `copies` of an instruction's result.
fn origins(
    instruction: &Instruction,
    accesses: &Accesses,
    vgpr: Option<Register>,
) -> ([Option<Holder>; 2], [Option<Operand>; 2]) {
    const NONE: [Option<Operand>; 2] = [None; 2];
    let exec = Operand::Scalar(EXEC);
    let is_move = matches!(instruction.arithmetic(), Some(Arithmetic::Move | Arithmetic::Move64));
    if instruction.masking().is_none() && !is_move {
        // A comparison or a carry has only active lanes.
        let is_of_lanes =
            instruction.class().is_vector_alu() && accesses.iter().any(|access| access.location.is_exec());
        return ([Some(if is_of_lanes { Holder::Scalar(EXEC) } else { Holder::Any }), None], NONE);
    }
    let mut arguments = instruction.arguments().skip(1);
    let (first, second) = (Operand::of(arguments.next()), arguments.next());
    let other = if second.is_some() { Operand::of(second) } else { exec };
    match instruction.masking() {
        None => ([first.holder(), None], [Some(first), None]),
        // Either would do. EXEC, or a copy of it, which compilers put first, says the most.
        Some(Masking::Both) if other == exec || !matches!(first, Operand::Scalar(_)) => ([other.holder(), None], NONE),
        Some(Masking::Both | Masking::FromFirst) => ([first.holder(), None], NONE),
        Some(Masking::FromSecond) => ([other.holder(), None], NONE),
        Some(Masking::Union) => ([first.holder(), other.holder()], [Some(first), Some(other)]),
        Some(Masking::Either) => ([first.holder(), other.holder()], NONE),
        Some(_) => ([Some(lane_of(vgpr, second).unwrap_or(Holder::Any)), None], NONE),
    }
}

/// The scalar registers that surely have a bit for each lane of the launch, by operand code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FullMasks(pub u128);

impl FullMasks {
    pub const AT_ENTRY: Self = Self(3 << EXEC);

    pub fn has_full_exec(self, mask_size: u8) -> bool {
        (!self.0 >> EXEC) & ((1 << mask_size) - 1) == 0
    }

    /// After the writes of one instruction.
    pub fn after(self, writes: &[MaskWrite]) -> Self {
        let mut after = self.0;
        for write in writes {
            let Holder::Scalar(code) = write.target else { continue };
            let mut full = 0;
            for copy in write.copies.into_iter().flatten() {
                match copy {
                    Operand::Scalar(from) => full |= self.0 >> from,
                    Operand::Ones => full = u128::MAX,
                    Operand::Zeros | Operand::Other => {}
                }
            }
            let written = ((1u128 << write.count) - 1) << code;
            after = after & !written | full << code & written;
        }
        Self(after)
    }
}
