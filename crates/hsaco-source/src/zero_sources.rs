//! What each piece of code has in the sources that its instructions do not read. Compilers differ in that.

use hsaco_code::Step;
use hsaco_isa::Isa;

/// The settings of `.hsaco_zero_unused_sources`, the plainest first.
const SETTINGS: [Option<bool>; 3] = [None, Some(false), Some(true)];

/// Which of the settings give a piece's bytes.
#[derive(Clone, Copy)]
pub struct Fitting([bool; 3]);

impl Default for Fitting {
    fn default() -> Self {
        Self([true; 3])
    }
}

impl Fitting {
    /// The first instructions that tell the settings apart decide. Any other has its odd bits spelled out.
    pub fn of(isa: &Isa, steps: &[Step]) -> Self {
        let mut fitting = Self::default();
        for step in steps {
            let Some(instruction) = step.instruction.as_ref().filter(|it| it.has_unused_sources()) else { continue };
            let fits = std::array::from_fn(|index| {
                fitting.0[index] && isa.with_zero_sources(SETTINGS[index]).encode(instruction).bytes() == step.bytes
            });
            match fits.iter().filter(|&&fits| fits).count() {
                0 => {}
                1 => return Self(fits),
                _ => fitting = Self(fits),
            }
        }
        fitting
    }
}

/// A setting for each piece, which changes only where it must.
pub fn settings(pieces: impl Iterator<Item = Fitting>) -> Vec<Option<bool>> {
    let (mut settings, mut current) = (Vec::new(), 0);
    for Fitting(fits) in pieces {
        if !fits[current] {
            current = fits.iter().position(|&fits| fits).unwrap_or(current);
        }
        settings.push(SETTINGS[current]);
    }
    settings
}
