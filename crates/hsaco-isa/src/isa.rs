//! A processor together with the features that change its instruction set.

use hsaco_gpu::{TargetId, WaveSize, target};
use hsaco_table::{Dialect, Generation, Habits, Mode, Set};

use crate::{Instruction, Processor, Register};

/// The instruction set of one processor in one mode. Cheap to make and to copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa {
    processor: &'static Processor,
    /// The features `wavefrontsize32` and `wavefrontsize64`, which may be both on or both off.
    waves: [bool; 2],
    /// The feature `real-true16`. Its default depends on the dialect.
    true16: Option<bool>,
    dialect: Dialect,
    zero_sources: Option<bool>,
    is_lenient: bool,
    /// What follows from the fields above, kept because every instruction asks for it.
    mode: Mode,
    xnack: Option<bool>,
    sramecc: Option<bool>,
    cumode: bool,
    tgsplit: bool,
}

impl Isa {
    /// The processor with the default for every feature, in the dialect of LLVM 22.
    pub fn new(processor: &'static Processor) -> Self {
        Self {
            processor,
            waves: [processor.set.generation() == Generation::Gfx125, processor.set < Set::Gfx1010],
            true16: None,
            dialect: Dialect::Llvm22,
            zero_sources: None,
            is_lenient: false,
            mode: Mode::empty(),
            xnack: None,
            sramecc: None,
            cumode: processor.hardware.has_wave32 && !processor.hardware.has_wgp_mode,
            tgsplit: false,
        }
        .settled()
    }

    /// Reads and writes as that release of LLVM. Features that were set stay as they are.
    ///
    /// An instruction set that the release does not know is read and written as by the first one that does.
    #[must_use]
    pub fn with_dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }.settled()
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Whether the sources that a long vector instruction does not read get the constant 0 or `s0`, whatever the dialect.
    /// Unlike any dialect, this puts the constant into every form with DPP too. `None` leaves it to the dialect.
    #[must_use]
    pub fn with_zero_sources(self, zero_sources: Option<bool>) -> Self {
        Self { zero_sources, ..self }
    }

    /// The bits of the second word that [`Isa::encode`] sets in the unused sources of an instruction.
    #[inline]
    pub(crate) fn zero_source_bits(&self, instruction: &Instruction) -> u32 {
        let shape = instruction.shape();
        match self.zero_sources {
            Some(true) => shape.zero_sources,
            None if self.has(Habits::ZERO_SOURCES) => shape.usual_zero_sources(),
            _ => 0,
        }
    }

    /// Whether [`Isa::parse`] also reads what only another dialect accepts, and 16-bit operands in either spelling.
    /// Text that is read without this keeps its bytes.
    #[must_use]
    pub fn with_leniency(self, on: bool) -> Self {
        Self { is_lenient: on, ..self }
    }

    pub fn is_lenient(&self) -> bool {
        self.is_lenient
    }

    /// What reads any text, and writes just as `dialect` does.
    pub(crate) fn as_reader_of(self, dialect: Dialect) -> Self {
        Self { zero_sources: None, is_lenient: true, ..self }.with_dialect(dialect)
    }

    fn settled(self) -> Self {
        let (set, dialect) = (self.set(), self.dialect.max(self.set().first_dialect()));
        let wave32 = match self.waves {
            [true, true] => set >= Set::Gfx1010 && set.generation() != Generation::Gfx125,
            [false, false] => set >= Set::Gfx1010,
            [wave32, _] => wave32,
        };
        let true16 = self.true16.unwrap_or(match set.generation() {
            Generation::Gfx11 => true,
            Generation::Gfx12 | Generation::Gfx125 => Habits::of(dialect).contains(Habits::HALVES_ON_GFX12),
            _ => false,
        });
        let wave = if wave32 { Mode::WAVE32 } else { Mode::WAVE64 };
        let halves = if true16 { Mode::TRUE16 } else { Mode::FAKE16 };
        Self { mode: wave | halves | dialect.mode(), ..self }
    }

    /// Turns a feature on or off by its name in `-mattr`. False if there is no such feature.
    #[must_use]
    pub fn set_feature(&mut self, name: &str, on: bool) -> bool {
        match name.to_ascii_lowercase().as_str() {
            "wavefrontsize32" => self.waves[0] = on,
            "wavefrontsize64" => self.waves[1] = on,
            "real-true16" => self.true16 = Some(on),
            "xnack" => self.xnack = Some(on),
            "sramecc" => self.sramecc = Some(on),
            "cumode" => self.cumode = on,
            "tgsplit" => self.tgsplit = on,
            _ => return false,
        }
        *self = self.settled();
        true
    }

    /// The instructions of a target as the native commands know them: written as by the newest dialect, and read
    /// [with leniency](Isa::with_leniency). `None` if hsaco does not know its processor.
    pub fn of(target: &TargetId) -> Option<Self> {
        let isa = Self::new(target::processor(target)?).with_dialect(Dialect::NEWEST).with_leniency(true);
        Some(isa.with_features_of(target))
    }

    /// With a target's settings of `xnack` and `sramecc` in place of its own.
    #[must_use]
    pub fn with_features_of(self, target: &TargetId) -> Self {
        Self { xnack: target.xnack(), sramecc: target.sramecc(), ..self }
    }

    /// Whether both make the same of every text.
    pub fn assembles_like(&self, other: &Self) -> bool {
        Self { xnack: other.xnack, sramecc: other.sramecc, ..*self } == *other
    }

    /// The same instructions in waves of this size, which the processor must have.
    #[must_use]
    pub fn with_wave_size(self, size: WaveSize) -> Self {
        Self { waves: [size == WaveSize::Wave32, size == WaveSize::Wave64], ..self }.settled()
    }

    pub fn processor(&self) -> &'static Processor {
        self.processor
    }

    /// How text names a register.
    pub fn register_name(&self, register: Register) -> String {
        let mut name = Vec::new();
        crate::print::print_register(register, self.set(), &mut name);
        String::from_utf8_lossy(&name).into_owned()
    }

    /// Whether a wave has 32 lanes, which is the default from gfx10 on.
    #[inline]
    pub fn wave32(&self) -> bool {
        self.mode.contains(Mode::WAVE32)
    }

    /// With both sizes of wave on, text may be written for either. This is the one that [`Isa::wave32`] is not.
    pub(crate) fn with_other_wave(&self) -> Option<Self> {
        (self.waves == [true; 2]).then(|| Self { waves: [!self.wave32(), self.wave32()], ..*self }.settled())
    }

    /// The modes with this size of wave: its own, then the rest of its dialect, then those of the others.
    pub(crate) fn related_modes(&self) -> impl Iterator<Item = Mode> + use<> {
        let (set, own) = (self.set(), self.mode);
        let others = Dialect::ALL.into_iter().rev().filter(move |&it| it != own.dialect() && it >= set.first_dialect());
        let spellings =
            [own, own ^ (Mode::TRUE16 | Mode::FAKE16)].into_iter().take(1 + usize::from(set >= Set::Gfx1100));
        let dialects = [own.dialect()].into_iter().chain(others);
        dialects.flat_map(move |dialect| spellings.clone().map(move |mode| (mode - Mode::DIALECTS) | dialect.mode()))
    }

    /// Whether its dialect has a habit.
    #[inline]
    pub fn has(&self, habit: Habits) -> bool {
        Habits::of(self.mode.dialect()).contains(habit)
    }

    /// Whether text that needs this habit is read.
    #[inline]
    pub fn reads(&self, habit: Habits) -> bool {
        self.is_lenient || self.has(habit)
    }

    #[inline]
    pub(crate) fn set(&self) -> Set {
        self.processor.set
    }

    #[inline]
    pub(crate) fn mode(&self) -> Mode {
        self.mode
    }

    /// The setting of `xnack`, if one was made.
    pub fn xnack(&self) -> Option<bool> {
        self.xnack
    }

    /// The setting of `sramecc`, if one was made.
    pub fn sramecc(&self) -> Option<bool> {
        self.sramecc
    }

    pub fn cumode(&self) -> bool {
        self.cumode
    }

    pub fn tgsplit(&self) -> bool {
        self.tgsplit
    }
}
