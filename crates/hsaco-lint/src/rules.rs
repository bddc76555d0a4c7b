//! The rules: their names, kinds and severities.

use std::fmt;

use serde::Serialize;

/// What a rule is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// A register is used while a memory access may still need it.
    Wait,
    /// Two instructions are too close, or lack a dependency wait.
    Hazard,
    /// A register is read that nothing has written.
    Unset,
    /// Execution leaves the function's instructions.
    Flow,
    /// The runtime cannot launch the kernel, or its descriptor, metadata and code disagree.
    Launch,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// How much a finding matters. A greater one matters more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// It departs from LLVM's rules in a way that working kernels show to be harmless.
    Note,
    /// It breaks a rule in a way that usually goes unpunished.
    Warning,
    /// It can give a wrong result or a hang.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// One thing that is checked.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// As `--allow` and `--deny` take it.
    pub name: &'static str,
    /// What it is about.
    pub kind: Kind,
    /// That of its findings, but for those that say why theirs is lower.
    pub severity: Severity,
    /// What it finds, in one line.
    pub summary: &'static str,
}

/// No rule has this name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownRule(String);

impl fmt::Display for UnknownRule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "there is no rule '{}': `hsaco lint --rules` lists them", self.0)
    }
}

impl std::error::Error for UnknownRule {}

impl Rule {
    /// Every rule, by kind.
    pub fn all() -> &'static [&'static Rule] {
        ALL
    }

    /// The rule of this name.
    pub fn named(name: &str) -> Result<&'static Rule, UnknownRule> {
        ALL.iter().copied().find(|rule| rule.name == name).ok_or_else(|| UnknownRule(name.into()))
    }
}

macro_rules! rules {
    ($($id:ident $name:literal $kind:ident $severity:ident $summary:literal,)*) => {
        $(pub static $id: Rule =
            Rule { name: $name, kind: Kind::$kind, severity: Severity::$severity, summary: $summary };)*
        static ALL: &[&Rule] = &[$(&$id),*];
    };
}

rules! {
    LOAD_USE          "load-use"          Wait   Error   "A register is read while a load into it may be in flight",
    LOAD_OVERWRITE    "load-overwrite"    Wait   Error   "A register is overwritten while a load into it may be in flight",
    LDS_RELOAD        "lds-reload"        Wait   Note    "An LDS load overwrites the result of an earlier one, which returns first",
    FLAT_WAIT         "flat-wait"         Wait   Warning "A wait is enough only if a FLAT address is not in LDS",
    EXPORT_SOURCE     "export-source"     Wait   Error   "A register is overwritten before an export or GDS access has read it",
    REPLAY_SOURCE     "replay-source"     Wait   Error   "A source of an access is overwritten while a page fault may still replay it",
    REPLAY_DRAINED    "replay-drained"    Wait   Note    "A source of an access is overwritten after a branch, barrier or message, and no wait",
    CALL_WAIT         "call-wait"         Wait   Warning "A function does not wait for its caller's loads, or returns before its own",

    SGPR_TO_MEMORY    "sgpr-to-memory"    Hazard Error   "Vector memory reads an SGPR too soon after the vector unit wrote it",
    EXEC_TO_MEMORY    "exec-to-memory"    Hazard Note    "Vector memory runs soon after the vector unit wrote EXEC",
    SGPR_TO_VALU      "sgpr-to-valu"      Hazard Error   "The vector unit reads an SGPR too soon after it wrote it",
    SGPR_TO_MASK      "sgpr-to-mask"      Hazard Note    "A carry or mask is read soon after the vector unit wrote it",
    READLANE_TO_VALU  "readlane-to-valu"  Hazard Note    "The result of a lane read is an operand soon after",
    LANE_SELECT       "lane-select"       Hazard Error   "An SGPR selects a lane too soon after the vector unit wrote it",
    LANE_ACCESS       "lane-access"       Hazard Error   "A lane is read or written too soon after its VGPR or EXEC was written",
    PERMLANE          "permlane"          Hazard Error   "Lanes are permuted too soon after a source or EXEC was written",
    DIV_FMAS          "div-fmas"          Hazard Error   "v_div_fmas reads VCC too soon after the vector unit wrote it",
    ZERO_FLAG         "zero-flag"         Hazard Error   "VCCZ or EXECZ is an operand too soon after the vector unit wrote its register",
    DPP_SOURCE        "dpp-source"        Hazard Error   "DPP crosses lanes too soon after its source or EXEC was written",
    DPP_OPERAND       "dpp-operand"       Hazard Note    "DPP has a fresh operand that crosses no lanes, or that a load wrote",
    SETREG            "setreg"            Hazard Error   "A hardware register is read or set too soon after s_setreg",
    M0_USE            "m0-use"            Hazard Error   "M0 is used at once after the scalar unit wrote it",
    M0_TO_GLOBAL_LDS  "m0-to-global-lds"  Hazard Warning "A global or scratch load into LDS follows the write of M0 at once",
    M0_TO_BUFFER_LDS  "m0-to-buffer-lds"  Hazard Note    "A buffer load into LDS follows the write of M0 at once",
    STORE_DATA        "store-data"        Hazard Error   "The data of a store of over 64 bits is overwritten too soon",
    XNACK_CLAUSE      "xnack-clause"      Hazard Warning "A run of memory instructions cannot be replayed after a page fault",
    TRANS_USE         "trans-use"         Hazard Error   "A transcendental's result is read, or its source overwritten, too soon",
    DOT_USE           "dot-use"           Hazard Warning "A dot product's result is used too soon",
    PARTIAL_WRITE     "partial-write"     Hazard Error   "A register is used at once after a write to a part of it",
    PACKED_USE        "packed-use"        Hazard Note    "The result of packed arithmetic is used at once",
    MFMA_INPUT        "mfma-input"        Hazard Error   "An MFMA runs too soon after an input or EXEC was written",
    MFMA_RESULT       "mfma-result"       Hazard Error   "An MFMA's result is read or overwritten too soon",
    MFMA_ACCUMULATOR  "mfma-accumulator"  Hazard Error   "An MFMA's accumulator is not ready, or is overwritten while it is read",
    MFMA_OVERTAKEN    "mfma-overtaken"    Hazard Note    "An MFMA's result is used before the passes of a later, longer one have gone by on gfx908",
    DOUBLE_MFMA       "double-mfma"       Hazard Error   "An instruction that an f64 MFMA disturbs follows it too soon",
    SHIFT_AMOUNT      "shift-amount"      Hazard Warning "A 64-bit shift takes its amount from the last allocated VGPR on gfx90a",
    ACCVGPR           "accvgpr"           Hazard Error   "A move to or from an AGPR is too close to its neighbour on gfx908",
    WMMA_OVERLAP      "wmma-overlap"      Hazard Error   "A WMMA's result is used, or an input overwritten, too soon",
    EARLY_OVERWRITE   "early-overwrite"   Hazard Warning "A source of a WMMA or transcendental is overwritten too soon, where LLVM 22 does not pad",
    SCALAR_OVERWRITE  "scalar-overwrite"  Hazard Error   "An SGPR or EXEC is overwritten while another unit may still read it on gfx10.1",
    LDS_BRANCH_MEMORY "lds-branch-memory" Hazard Error   "A branch lies between an LDS and a vector memory access on gfx10.1",
    NSA_TO_BUFFER     "nsa-to-buffer"     Hazard Error   "A buffer access follows a long image instruction at once on gfx10.1",
    DENORM_MODE       "denorm-mode"       Hazard Error   "s_denorm_mode follows a float atomic too soon",
    SPLIT_FORWARDING  "split-forwarding"  Hazard Error   "Two operands were written on either side of a change of EXEC",
    MASK_REWRITE      "mask-rewrite"      Hazard Warning "An SGPR that was a mask is written and read without a wait",
    SGPR_REWRITE      "sgpr-rewrite"      Hazard Warning "An SGPR that the vector unit has read is written and read without a wait",
    DEALLOC_NOP       "dealloc-nop"       Hazard Warning "The message that frees the VGPRs has no s_nop before it",
    MODE2_RESULT      "mode2-result"      Hazard Error   "In scheduling mode 2, a memory access uses a vector result without a wait",
    MODE2_SOURCE      "mode2-source"      Hazard Error   "In scheduling mode 2, a source of a memory access is overwritten without a wait",

    UNSET_REGISTER    "unset-register"    Unset  Error   "A register is read that no path has written",
    UNSET_COPY        "unset-copy"        Unset  Note    "A register that no path has written is only passed on, or is part of an operand",

    RUNS_OFF          "runs-off"          Flow   Error   "Execution goes past the function's last instruction",
    BRANCH_TARGET     "branch-target"     Flow   Error   "A branch leaves the function, or lands inside an instruction",

    REGISTER_COUNT    "register-count"    Launch Error   "The code names more registers than the descriptor allocates",
    SCRATCH_SIZE      "scratch-size"      Launch Error   "The code uses scratch memory, and the kernel asks for none",
    LDS_SIZE          "lds-size"          Launch Error   "The kernel asks for more LDS than the GPU has",
    WORKGROUP_SIZE    "workgroup-size"    Launch Error   "The metadata allows no work-group that can be launched",
    ARGUMENTS         "arguments"         Launch Warning "An argument lies outside the kernel's argument segment",
    METADATA_MISMATCH "metadata-mismatch" Launch Warning "The metadata disagrees with the descriptor or the code",
    METADATA_MISSING  "metadata-missing"  Launch Error   "A kernel has no metadata that the runtime will read",
    DESCRIPTOR        "descriptor"        Launch Error   "A descriptor is missing, misaligned or cut short, or leads to no aligned code",
    KERNEL_SYMBOL     "kernel-symbol"     Launch Error   "The runtime will not find a kernel by its name",
    RELOCATION        "relocation"        Launch Error   "The loader cannot apply a relocation",
}
