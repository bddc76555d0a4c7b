//! What an instruction does. Like a shape, [`Effects`] holds no pointers, and the build script writes it as source.

use bitflags::bitflags;

/// An enum whose variants `effects.txt` names in lower case and with dashes.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$variant_doc])* $variant,)* }

        impl $name {
            pub(crate) fn named(word: &str) -> Option<Self> {
                let name = word.replace('-', "");
                $(if name.eq_ignore_ascii_case(stringify!($variant)) { return Some(Self::$variant); })*
                None
            }
        }
    };
}

words! {
    /// The kind of unit that runs an instruction.
    Class {
        ScalarAlu,
        /// Vector arithmetic of none of the next four kinds, and every dual instruction.
        VectorAlu,
        Transcendental,
        Dot,
        /// MFMA, SMFMAC, WMMA and SWMMAC.
        Matrix,
        /// Interpolation that reads its parameters from LDS, before gfx11.
        Interpolation,
        ScalarMemory,
        Lds,
        Gds,
        /// The parameter and direct loads of gfx11 and gfx12.
        LdsDirect,
        Buffer,
        Global,
        Flat,
        Scratch,
        /// An image access without a sampler.
        Image,
        ImageSample,
        ImageBvh,
        /// A copy between global memory and LDS that has a counter of its own.
        AsyncCopy,
        Tensor,
        Export,
        Wait,
        /// `s_nop`. `v_nop` is vector arithmetic.
        Nop,
        /// A jump or a call.
        Branch,
        Message,
        Barrier,
        /// It changes only how fast others run, as `s_delay_alu` and `s_clause` do.
        Hint,
        /// It changes the state of the wave: its priority, its mode, or whether it runs.
        Control,
    }
}

words! {
    /// What an instruction of a memory unit does there.
    Memory {
        Load,
        Store,
        /// An atomic that writes no register.
        Atomic,
        AtomicReturn,
        /// It loads into LDS, and writes no register.
        LoadToLds,
        StoreFromLds,
        /// It prefetches, invalidates or writes back.
        Cache,
        /// It uses the unit and not its memory, as `ds_swizzle_b32` and `s_memtime` do.
        Other,
    }
}

words! {
    /// Where execution goes after an instruction.
    Flow {
        Next,
        /// To its branch offset.
        Jump,
        /// To its branch offset, or on.
        ConditionalJump,
        /// To an address that an operand gives. Returns are among these.
        IndirectJump,
        /// To an address in registers, or on: `s_cbranch_g_fork` and `s_cbranch_join`.
        ConditionalIndirectJump,
        /// To its branch offset, with the next address in its destination.
        Call,
        /// To the address in its source, with the next address in its destination.
        IndirectCall,
        /// To the trap handler, which may come back to the next instruction.
        Trap,
        /// The wave ends.
        End,
        /// It is not meant to run, and faults if it does: `s_code_end` and `v_illegal`.
        Illegal,
    }
}

words! {
    /// An operation that addresses are built with, in terms of its arguments `d`, `a` and `b`.
    Arithmetic {
        /// `d` is the address of the next instruction.
        GetPc,
        /// It jumps to, or calls, the address in its last argument.
        SetPc,
        /// It jumps by its one argument, in bytes from the next instruction.
        AddToPc,
        /// `d = a`.
        Move,
        Move64,
        /// `d = a`, where `a` is an immediate of 16 bits whose sign is to be extended.
        MoveImmediate,
        /// `d = a + b`, with the carry to SCC.
        Add,
        /// `d = a + b + SCC`, with the carry to SCC.
        AddWithCarry,
        /// `d = a - b`, with the borrow to SCC.
        Subtract,
        /// `d = a - b - SCC`, with the borrow to SCC.
        SubtractWithBorrow,
        /// `d = a + b`, with the overflow to SCC.
        AddSigned,
        /// `d = a - b`, with the overflow to SCC.
        SubtractSigned,
        /// `d += a`, where `a` is an immediate of 16 bits whose sign is to be extended. The overflow goes to SCC.
        AddImmediate,
        /// `d = a + b`. SCC stays.
        Add64,
        /// `d = a - b`. SCC stays.
        Subtract64,
        /// `d` is the low 16 bits of `a`, with their sign extended.
        SignExtend16,
        /// `d = |a|`.
        Absolute,
        /// Lane `b` of `d` becomes `a`, which is how an SGPR is spilled.
        WriteLane,
        /// `d` becomes lane `b` of `a`.
        ReadLane,
    }
}

words! {
    /// What an instruction does with masks of lanes. `a` and `b` are its sources, and `b` is EXEC if it saves that.
    Masking {
        /// Its result has only lanes that are in both.
        Both,
        /// Only lanes of `a`, as in `a & !b`.
        FromFirst,
        /// Only lanes of `b`, as in `!a & b`.
        FromSecond,
        /// Every lane of either.
        Union,
        /// Some lanes of either, as in `a ^ b`.
        Either,
        /// It copies `a` to lane `b` of a VGPR.
        ToLane,
        /// It copies lane `b` of the VGPR `a`, or the first active one, to an SGPR.
        FromLane,
        /// It jumps if no lane is active.
        JumpsIfNone,
        JumpsIfAny,
    }
}

words! {
    /// The bits that a memory access moves for each lane, or at each of its two addresses.
    AccessWidth {
        Bits8,
        Bits16,
        Bits32,
        Bits64,
        Bits96,
        Bits128,
        Bits256,
        Bits512,
    }
}

impl AccessWidth {
    pub fn bytes(self) -> u32 {
        [1, 2, 4, 8, 12, 16, 32, 64][self as usize]
    }
}

bitflags! {
    /// How an instruction uses registers, beyond reading its sources and writing its destinations.
    #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
    pub struct Uses: u32 {
        /// It also reads its first operand.
        const READS_DST = 1 << 0;
        /// It only reads its first operand, though that lies in the field of a destination.
        const NO_DST = 1 << 1;
        /// Its first operand keeps some old bits or lanes.
        const PARTIAL = 1 << 2;
        /// It writes 16 bits of its first operand: the low ones, unless `.h` or `op_sel` picks the others.
        const LOW_HALF = 1 << 3;
        const HIGH_HALF = 1 << 4;
        /// It reads and writes both operands.
        const SWAPS = 1 << 5;
        /// It writes its first operand, which lies in a field that stores read.
        const LOADS_DATA = 1 << 6;
        /// An atomic that, if a bit asks for it, returns the old value in its data.
        const RETURNS_IN_DATA = 1 << 7;
        /// That value fills only the first half of the data.
        const RETURNS_HALF = 1 << 8;
        /// It also writes its second operand.
        const UPDATES_ADDRESS = 1 << 9;
        /// It may also write the origin and the direction in its address.
        const UPDATES_RAY = 1 << 10;
        /// M0 is added to the number of its source, or of its destination.
        const INDEXED_SRC = 1 << 11;
        const INDEXED_DST = 1 << 12;
        /// It changes which registers the operands of later instructions stand for.
        const RENUMBERS = 1 << 13;
        /// It pushes to or pops from the stack of forks.
        const BRANCH_STACK = 1 << 14;
        const READS_EXEC = 1 << 15;
        const WRITES_EXEC = 1 << 16;
        /// It uses as much of EXEC as its first operand is wide, whatever the size of the wave.
        const SIZED_EXEC = 1 << 17;
        /// It uses both halves of EXEC.
        const WIDE_EXEC = 1 << 18;
        const READS_SCC = 1 << 19;
        const WRITES_SCC = 1 << 20;
        const READS_VCC = 1 << 21;
        const READS_M0 = 1 << 22;
        /// It writes some bits of M0.
        const SETS_M0 = 1 << 23;
        const READS_MODE = 1 << 24;
        /// It writes some bits of MODE.
        const SETS_MODE = 1 << 25;
        /// It reads, or writes, what its `hwreg(…)` names.
        const READS_HWREG = 1 << 26;
        const WRITES_HWREG = 1 << 27;
        /// It reads the base of scratch memory, on the sets where a program sets that.
        const READS_FLAT_SCRATCH = 1 << 28;
        /// Its destination gets EXEC as it was, and EXEC gets its result.
        const SAVES_EXEC = 1 << 29;
    }
}

/// The effects of one row on one set.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Effects {
    pub class: Class,
    pub memory: Option<Memory>,
    pub flow: Flow,
    pub arithmetic: Option<Arithmetic>,
    pub masking: Option<Masking>,
    pub width: Option<AccessWidth>,
    pub uses: Uses,
}

impl Class {
    pub fn is_vector_alu(self) -> bool {
        matches!(self, Self::VectorAlu | Self::Transcendental | Self::Dot | Self::Matrix | Self::Interpolation)
    }

    pub fn is_vector_memory(self) -> bool {
        let is_image = matches!(self, Self::Image | Self::ImageSample | Self::ImageBvh);
        is_image || matches!(self, Self::Buffer | Self::Global | Self::Flat | Self::Scratch | Self::AsyncCopy)
    }

    /// Whether its instructions have a [`Memory`].
    pub fn is_memory(self) -> bool {
        self.is_vector_memory()
            || matches!(self, Self::ScalarMemory | Self::Lds | Self::Gds | Self::LdsDirect | Self::Tensor)
    }
}
