//! The counters of each generation: what each counts, what returns in order, and which instructions wait on them.

use hsaco_gpu::Generation;
use hsaco_isa::{Class, Instruction, Memory};

use crate::op::{Traits, immediate};

/// As gfx12 has them. Before that, `vmcnt` is the first, and `lgkmcnt` both `Lds` and `Scalar`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    Load,
    Store,
    Sample,
    Bvh,
    Lds,
    Scalar,
    Export,
    Replay,
    /// `va_vdst`
    ValuResult,
    /// `vm_vsrc`
    MemorySource,
}

const COUNTERS: usize = Counter::MemorySource as usize + 1;
const NO_WAIT: u8 = u8::MAX;

/// For each counter, the count that an instruction waits for.
pub type Limits = [u8; COUNTERS];

impl Counter {
    /// The most that it can count. With that many younger accesses issued, one that is in order is done.
    pub fn capacity(self, generation: Generation) -> u8 {
        match self {
            Self::Load if generation < Generation::Gfx9 => 15,
            Self::Lds | Self::Scalar if generation < Generation::Gfx10 => 15,
            Self::Bvh | Self::Export | Self::MemorySource => 7,
            Self::ValuResult => 15,
            _ => 63,
        }
    }

    /// The mnemonic and the operand that wait until it is at most `count`.
    pub fn wait(self, count: u8, generation: Generation) -> (&'static str, String) {
        let (mnemonic, field) = match self {
            Self::ValuResult => ("s_wait_alu", "depctr_va_vdst"),
            Self::MemorySource => ("s_wait_alu", "depctr_vm_vsrc"),
            _ if generation >= Generation::Gfx12 => {
                let own = WAITS.iter().find(|(name, counters)| name.starts_with("s_wait_") && *counters == [self]);
                return (own.map_or("", |&(name, _)| name), count.to_string());
            }
            Self::Lds | Self::Scalar => ("s_waitcnt", "lgkmcnt"),
            Self::Export => ("s_waitcnt", "expcnt"),
            _ => ("s_waitcnt", "vmcnt"),
        };
        (mnemonic, format!("{field}({count})"))
    }
}

/// The waits whose operand is one count, and the fields of the others.
#[rustfmt::skip]
const WAITS: &[(&str, &[Counter])] = &[
    ("vmcnt",             &[Counter::Load]),
    ("lgkmcnt",           &[Counter::Lds, Counter::Scalar]),
    ("expcnt",            &[Counter::Export]),
    ("depctr_va_vdst",    &[Counter::ValuResult]),
    ("depctr_vm_vsrc",    &[Counter::MemorySource]),
    ("s_waitcnt_vmcnt",   &[Counter::Load]),
    ("s_waitcnt_vscnt",   &[Counter::Store]),
    ("s_waitcnt_lgkmcnt", &[Counter::Lds, Counter::Scalar]),
    ("s_waitcnt_expcnt",  &[Counter::Export]),
    ("s_wait_loadcnt",    &[Counter::Load]),
    ("s_wait_storecnt",   &[Counter::Store]),
    ("s_wait_samplecnt",  &[Counter::Sample]),
    ("s_wait_bvhcnt",     &[Counter::Bvh]),
    ("s_wait_dscnt",      &[Counter::Lds]),
    ("s_wait_kmcnt",      &[Counter::Scalar]),
    ("s_wait_expcnt",     &[Counter::Export]),
    ("s_wait_xcnt",       &[Counter::Replay]),
];

/// What a wait for zero means to the hazards.
#[rustfmt::skip]
const ZEROS: &[(&str, Traits)] = &[
    ("lgkmcnt",           Traits::ZERO_LGKMCNT),
    ("s_waitcnt_lgkmcnt", Traits::ZERO_LGKMCNT),
    ("s_waitcnt_vscnt",   Traits::ZERO_VSCNT),
    ("depctr_va_vdst",    Traits::ZERO_VA_VDST),
    ("depctr_va_sdst",    Traits::ZERO_VA_SDST),
    ("depctr_va_vcc",     Traits::ZERO_VA_VCC),
    ("depctr_sa_sdst",    Traits::ZERO_SA_SDST),
    ("depctr_vm_vsrc",    Traits::ZERO_VM_VSRC),
];

/// Instructions that one counter counts, and that finish in order unless [`Queue::is_ordered`] says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    Load,
    Store,
    Sample,
    Bvh,
    Lds,
    Gds,
    Scalar,
    Export,
    Parameter,
    VectorReplay,
    ScalarReplay,
    Arithmetic,
    Transcendental,
    Double,
    Matrix,
    LdsSource,
    FlatSource,
    VectorSource,
}

impl Queue {
    pub fn counter(self) -> Counter {
        match self {
            Self::Load => Counter::Load,
            Self::Store => Counter::Store,
            Self::Sample => Counter::Sample,
            Self::Bvh => Counter::Bvh,
            Self::Lds | Self::Gds => Counter::Lds,
            Self::Scalar => Counter::Scalar,
            Self::Export | Self::Parameter => Counter::Export,
            Self::VectorReplay | Self::ScalarReplay => Counter::Replay,
            Self::Arithmetic | Self::Transcendental | Self::Double | Self::Matrix => Counter::ValuResult,
            Self::LdsSource | Self::FlatSource | Self::VectorSource => Counter::MemorySource,
        }
    }

    /// The wait states, of 4 cycles each, within which a load is nearly always done. This is an estimate.
    pub fn usual_time(self) -> i32 {
        if self == Self::Lds { 32 } else { 128 }
    }

    /// Those that it seldom takes less than.
    pub fn least_time(self) -> i32 {
        self.usual_time() / 2
    }

    pub fn is_ordered(self) -> bool {
        !matches!(self, Self::Scalar | Self::ScalarReplay)
    }
}

/// Which of the vector loads return in order with one another even in their writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fetch {
    #[default]
    Plain,
    Sample,
    Bvh,
}

/// What one instruction has to do with the counters.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counting {
    /// The queue that tells when it is done.
    pub access: Option<Queue>,
    /// The queue that tells when it can no longer be replayed.
    pub replay: Option<Queue>,
    /// In scheduling mode 2, the queue that tells when its result is written or its sources are read.
    pub interlock: Option<Queue>,
    pub fetch: Fetch,
    pub limits: Option<Limits>,
}

/// Whether `wait` lets nothing be pending on the counter that counts `access`.
pub fn drains(wait: &Instruction, access: &Instruction, generation: Generation) -> bool {
    let [wait, access] = [wait, access].map(|it| Counting::of(it, &mut Traits::empty(), generation));
    wait.limits.zip(access.access).is_some_and(|(limits, queue)| limits[queue.counter() as usize] == 0)
}

impl Counting {
    /// Adds to `traits` what it waits for.
    pub fn of(instruction: &Instruction, traits: &mut Traits, generation: Generation) -> Self {
        let class = instruction.class();
        let mut counting = Self { access: access_queue(instruction, traits, generation), ..Self::default() };
        counting.fetch = match class {
            Class::ImageSample => Fetch::Sample,
            Class::ImageBvh => Fetch::Bvh,
            _ => Fetch::Plain,
        };
        if generation == Generation::Gfx125 && traits.intersects(Traits::VMEM | Traits::SMEM) {
            counting.replay =
                Some(if class == Class::ScalarMemory { Queue::ScalarReplay } else { Queue::VectorReplay });
        }
        if generation >= Generation::Gfx12 {
            counting.interlock = interlock_queue(*traits);
        }
        if class == Class::Wait {
            counting.read_wait(instruction, traits);
        } else if generation >= Generation::Gfx11
            && traits.contains(Traits::INDEXES_BY_M0)
            && let Some(count @ ..7) = instruction.optional_modifier("wait_exp")
        {
            counting.limit(Counter::Export, count);
        }
        counting
    }

    fn read_wait(&mut self, instruction: &Instruction, traits: &mut Traits) {
        let (name, value) = (instruction.name(), immediate(instruction));
        match name {
            "s_wait_idle" => self.limits = Some([0; COUNTERS]),
            "s_wait_loadcnt_dscnt" | "s_wait_storecnt_dscnt" => {
                self.limit(if name.contains("load") { Counter::Load } else { Counter::Store }, value >> 8 & 63);
                self.limit(Counter::Lds, value & 63);
            }
            "s_waitcnt" | "s_waitcnt_depctr" | "s_wait_alu" => {
                for (field, count) in instruction.waited_counters() {
                    self.wait_on(field, count, traits);
                }
                traits.set(Traits::ZERO_ALL, name == "s_waitcnt" && value == 0);
            }
            // An SGPR adds to the count, by an amount that is not known here.
            _ if instruction.accesses().is_empty() => self.wait_on(name, value, traits),
            _ => {}
        }
        traits.set(Traits::COUNTER_WAIT, !matches!(name, "s_waitcnt_depctr" | "s_wait_alu"));
    }

    fn wait_on(&mut self, name: &str, count: u32, traits: &mut Traits) {
        for &counter in WAITS.iter().find(|row| row.0 == name).map_or(&[][..], |row| row.1) {
            self.limit(counter, count);
        }
        if count == 0 {
            *traits |= ZEROS.iter().find(|row| row.0 == name).map_or(Traits::empty(), |row| row.1);
        }
    }

    fn limit(&mut self, counter: Counter, count: u32) {
        self.limits.get_or_insert([NO_WAIT; COUNTERS])[counter as usize] = count.try_into().unwrap_or(NO_WAIT);
    }
}

fn access_queue(instruction: &Instruction, traits: &Traits, generation: Generation) -> Option<Queue> {
    let class = instruction.class();
    Some(match class {
        Class::ScalarMemory => Queue::Scalar,
        Class::Message if !traits.contains(Traits::SENDS_M0) => Queue::Scalar,
        Class::Barrier if instruction.name() == "s_get_barrier_state" => Queue::Scalar,
        Class::Lds => Queue::Lds,
        Class::Gds => Queue::Gds,
        Class::LdsDirect => Queue::Parameter,
        Class::Export => Queue::Export,
        Class::AsyncCopy => return None,
        _ if !class.is_vector_memory() => return None,
        _ if generation < Generation::Gfx10 => Queue::Load,
        Class::ImageSample if generation >= Generation::Gfx12 => Queue::Sample,
        Class::ImageBvh if generation >= Generation::Gfx12 => Queue::Bvh,
        _ => match instruction.memory()? {
            Memory::Load | Memory::AtomicReturn | Memory::LoadToLds => Queue::Load,
            Memory::Cache if instruction.name() == "global_inv" => Queue::Load,
            Memory::Cache | Memory::Other => return None,
            Memory::Store | Memory::Atomic | Memory::StoreFromLds => Queue::Store,
        },
    })
}

fn interlock_queue(traits: Traits) -> Option<Queue> {
    let queues = [
        (Traits::MATRIX, Queue::Matrix),
        (Traits::TRANS, Queue::Transcendental),
        (Traits::DOUBLE, Queue::Double),
        (Traits::VALU, Queue::Arithmetic),
        (Traits::FLAT, Queue::FlatSource),
        (Traits::LDS, Queue::LdsSource),
        (Traits::VMEM, Queue::VectorSource),
    ];
    queues.into_iter().find(|&(flag, _)| traits.contains(flag)).map(|(_, queue)| queue)
}
