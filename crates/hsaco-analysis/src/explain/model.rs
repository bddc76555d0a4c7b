//! What is said of a kernel. As JSON these types are a promise: fields may be added, never changed.

use std::fmt;

use hsaco_gpu::TargetId;
use serde::Serialize;

use super::Mix;
use crate::Kernel;

/// Where a kernel's instructions and registers go. Every address is one that `hsaco disasm` shows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// Its name and resources.
    #[serde(flatten)]
    pub kernel: Kernel,
    /// What it was built for.
    pub target: Option<TargetId>,
    /// Those that the metadata lists, in order.
    pub arguments: Vec<Argument>,
    /// Of the whole kernel.
    pub mix: Mix,
    /// In the order of the code, so the entry is first.
    pub blocks: Vec<Block>,
    /// Each is followed by those inside it.
    pub loops: Vec<Loop>,
    /// The most VGPRs that are live at once, without AGPRs.
    pub peak_vgprs: u32,
    /// The same for AGPRs.
    pub peak_agprs: u32,
    /// The same for the numbered SGPRs.
    pub peak_sgprs: u32,
    /// Where those are reached, for each file that is used.
    pub peaks: Vec<Peak>,
    /// From the most waves down.
    pub occupancy_steps: Vec<OccupancyStep>,
    /// Every spill and reload, in the order of the code.
    pub spills: Vec<Spill>,
    /// In the order of the code.
    pub early_waits: Vec<EarlyWait>,
    /// What the code does not show, and so the figures lack.
    pub caveats: Vec<String>,
    /// Its instructions, without the padding after them.
    pub instructions: Vec<Operation>,
    /// By register, and then in the order of the code.
    pub live_ranges: Vec<LiveRange>,
    /// The places in the source that [`Operation::source_index`] stands for.
    pub sources: Vec<Vec<Frame>>,
}

/// One of a kernel's arguments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Argument {
    /// In bytes from the first.
    pub offset: u64,
    /// In bytes.
    pub size: u64,
    /// Such as `by_value` or `global_buffer`.
    pub kind: String,
    /// Compilers record it only if they are asked to.
    pub name: Option<String>,
    /// And this too.
    pub type_name: Option<String>,
    /// Whether the runtime passes it, and not the caller.
    pub is_hidden: bool,
}

/// A line of source. In a list, each later one is the call through which the one before was inlined.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Frame {
    /// The path that the compiler recorded.
    pub file: String,
    /// From 1.
    pub line: u64,
    /// The function that the line is in, if that was inlined.
    pub function: Option<String>,
}

/// The file's own name and the line, as in `gemm.hip:40`.
impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file.rsplit(['/', '\\']).next().unwrap_or_default(), self.line)
    }
}

/// Instructions that run one after another: only the first is jumped to, and only the last jumps.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Block {
    /// Of its first instruction.
    pub address: u64,
    /// How many it has.
    pub instructions: usize,
    /// The addresses of the blocks that can run next.
    pub successors: Vec<u64>,
    /// The header of the innermost loop that it is in.
    pub loop_header: Option<u64>,
    /// The most VGPRs that are live in it.
    pub peak_vgprs: u32,
}

/// A cycle of blocks. Its figures include the loops inside it, and count each instruction once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Loop {
    /// The address at which it is entered.
    pub header: u64,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// The header of the loop around it.
    pub parent: Option<u64>,
    /// Whether it can be entered at other blocks too.
    pub is_irreducible: bool,
    /// Its instructions by class.
    pub mix: Mix,
    /// Its memory accesses by width.
    pub accesses: Vec<Accesses>,
    /// How many of its instructions spill.
    pub spills: u32,
    /// How many reload.
    pub reloads: u32,
    /// The most VGPRs that are live in it.
    pub peak_vgprs: u32,
    /// The same for AGPRs.
    pub peak_agprs: u32,
    /// The same for SGPRs.
    pub peak_sgprs: u32,
    /// That of its branch back. Empty without debug information.
    pub source: Vec<Frame>,
}

/// The memory accesses of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Accesses {
    /// `global`, `lds`, `scratch` or `scalar`.
    pub class: &'static str,
    /// `load`, `store` or `atomic`.
    pub operation: &'static str,
    /// For each lane, or each of two addresses. `None` where a descriptor decides.
    pub bytes: Option<u32>,
    /// How many instructions there are.
    pub count: u32,
}

/// The first place at which most registers of a file are live.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Peak {
    /// `vgprs`, `agprs` or `sgprs`, or `vgprs+agprs` where those share a file.
    pub registers: &'static str,
    /// How many.
    pub count: u32,
    /// Where.
    #[serde(flatten)]
    pub place: Place,
    /// What is live there, with the longest lives first.
    pub values: Vec<Value>,
}

/// Where an instruction is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// Its address.
    pub address: u64,
    /// The header of the innermost loop that it is in.
    pub loop_header: Option<u64>,
    /// Its line, if the debug information has one. A peak, spill or wait without one gets the nearest in its block.
    pub source: Vec<Frame>,
}

/// Registers in a row that are live at a peak, and over about the same code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Value {
    /// Such as `v[4:7]`.
    pub registers: String,
    /// For how many instructions in a row the first is live.
    pub length: usize,
    /// The last write before that life starts, in the order of the code. `None` if there is none.
    pub written: Option<Place>,
    /// The read that is the fewest blocks away from the peak.
    pub next_read: Option<Place>,
}

/// So many waves fit, if a kernel has no more VGPRs than this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct OccupancyStep {
    /// For each SIMD.
    pub waves: u32,
    /// As [`Kernel::vgprs`] counts them.
    pub vgprs: u32,
}

/// An instruction that puts a value aside for lack of registers, or fetches it back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Spill {
    /// Where it is.
    #[serde(flatten)]
    pub place: Place,
    /// Whether it fetches.
    pub is_reload: bool,
    /// Where the value is kept: in `scratch`, in an `agpr`, or for an SGPR in a `lane` of a VGPR.
    pub storage: &'static str,
}

/// A wait for every pending load of a kind, right after one was issued. That load has little to overlap with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct EarlyWait {
    /// Where the wait is.
    #[serde(flatten)]
    pub place: Place,
    /// The address of the load.
    pub load_address: u64,
    /// The load's class.
    pub class: &'static str,
}

/// An instruction and what it does to the registers, or a word that is no instruction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Operation {
    /// Where it is loaded.
    pub address: u64,
    /// As LLVM prints it.
    pub text: String,
    /// A field of [`Mix`]; `None` if it is no instruction.
    pub class: Option<&'static str>,
    /// The address to which it branches.
    pub branch_target: Option<u64>,
    /// The registers that it reads, named or not, such as `v[4:7]` and `exec`.
    pub reads: Vec<String>,
    /// Those that it writes, in whole or in part.
    pub writes: Vec<String>,
    /// How many VGPRs are live before it, or else after it with its results, whichever is more.
    pub live_vgprs: u32,
    /// The same for AGPRs.
    pub live_agprs: u32,
    /// The same for SGPRs.
    pub live_sgprs: u32,
    /// An index into [`Explanation::sources`].
    pub source_index: Option<usize>,
}

/// Instructions in a row, before each of which a register is live.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LiveRange {
    /// Such as `v4`.
    pub register: String,
    /// The address of the first.
    pub first: u64,
    /// The address of the last.
    pub last: u64,
}
