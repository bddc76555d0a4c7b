//! A processor together with the features that change its instruction set.

use hsaco_table::{Mode, Set};

use crate::Processor;

/// The instruction set of one processor in one mode. Cheap to make and to copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa {
    processor: &'static Processor,
    wave64: bool,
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
            wave64: processor.version.major < 10,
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
            // As in LLVM, 32 lanes are what is left when 64 are not asked for.
            "wavefrontsize32" => {}
            "wavefrontsize64" => self.wave64 = on,
            "real-true16" => self.true16 = on,
            "xnack" => self.xnack = Some(on),
            "sramecc" => self.sramecc = Some(on),
            "cumode" => self.cumode = on,
            "tgsplit" => self.tgsplit = on,
            _ => return false,
        }
        true
    }

    pub fn processor(&self) -> &'static Processor {
        self.processor
    }

    /// Whether a wave has 32 lanes, which is the default from gfx10 on.
    pub fn wave32(&self) -> bool {
        !self.wave64
    }

    #[inline]
    pub(crate) fn set(&self) -> Set {
        self.processor.set
    }

    #[inline]
    pub(crate) fn mode(&self) -> Mode {
        let wave = if self.wave64 { Mode::WAVE64 } else { Mode::WAVE32 };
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
