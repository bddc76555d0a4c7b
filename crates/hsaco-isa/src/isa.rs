//! A processor together with the features that change its instruction set.

use hsaco_gpu::{TargetId, WaveSize, target};
use hsaco_table::{Mode, Set};

use crate::Processor;

/// The instruction set of one processor in one mode. Cheap to make and to copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa {
    processor: &'static Processor,
    /// The features `wavefrontsize32` and `wavefrontsize64`, which may be both on or both off.
    waves: [bool; 2],
    true16: bool,
    xnack: Option<bool>,
    sramecc: Option<bool>,
    cumode: bool,
    tgsplit: bool,
}

impl Isa {
    /// The processor with LLVM's default for every feature.
    pub fn new(processor: &'static Processor) -> Self {
        Self {
            processor,
            waves: [processor.set >= Set::Gfx1250, processor.set < Set::Gfx1010],
            true16: processor.version.major == 11,
            xnack: None,
            sramecc: None,
            cumode: (processor.version.major, processor.version.minor) == (12, 5),
            tgsplit: false,
        }
    }

    /// Turns a feature on or off by its name in `-mattr`. False if there is no such feature.
    #[must_use]
    pub fn set_feature(&mut self, name: &str, on: bool) -> bool {
        match name.to_ascii_lowercase().as_str() {
            "wavefrontsize32" => self.waves[0] = on,
            "wavefrontsize64" => self.waves[1] = on,
            "real-true16" => self.true16 = on,
            "xnack" => self.xnack = Some(on),
            "sramecc" => self.sramecc = Some(on),
            "cumode" => self.cumode = on,
            "tgsplit" => self.tgsplit = on,
            _ => return false,
        }
        true
    }

    /// The instructions of a target, with its feature settings; `None` if hsaco does not know its processor.
    pub fn of(target: &TargetId) -> Option<Self> {
        Some(Self { xnack: target.xnack(), sramecc: target.sramecc(), ..Self::new(target::processor(target)?) })
    }

    /// The same instructions in waves of this size, which the processor must have.
    #[must_use]
    pub fn with_wave_size(mut self, size: WaveSize) -> Self {
        self.waves[1] = size == WaveSize::Wave64;
        self
    }

    pub fn processor(&self) -> &'static Processor {
        self.processor
    }

    /// Whether a wave has 32 lanes, which is the default from gfx10 on.
    #[inline]
    pub fn wave32(&self) -> bool {
        match self.waves {
            [true, true] => self.set().within(Set::Gfx1010, Set::Gfx1200),
            [false, false] => self.set() >= Set::Gfx1010,
            [wave32, _] => wave32,
        }
    }

    /// With both sizes of wave on, text may be written for either. This is the one that [`Isa::wave32`] is not.
    pub(crate) fn with_other_wave(&self) -> Option<Self> {
        (self.waves == [true; 2]).then(|| Self { waves: [!self.wave32(), self.wave32()], ..*self })
    }

    pub(crate) fn with_halves(&self) -> Self {
        Self { true16: true, ..*self }
    }

    #[inline]
    pub(crate) fn set(&self) -> Set {
        self.processor.set
    }

    #[inline]
    pub(crate) fn mode(&self) -> Mode {
        let wave = if self.wave32() { Mode::WAVE32 } else { Mode::WAVE64 };
        wave | if self.true16 { Mode::TRUE16 } else { Mode::FAKE16 }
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
