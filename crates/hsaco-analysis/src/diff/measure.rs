//! The ways in which a kernel can get worse.

use super::{Change, Pairing};

/// What [`Change::is_worse`] looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Measure {
    /// More VGPRs or more AGPRs.
    Vgprs,
    /// More SGPRs.
    Sgprs,
    /// More LDS, fixed or at launch.
    Lds,
    /// More scratch, or a dynamic stack where there was none.
    Scratch,
    /// More spills of either kind.
    Spills,
    /// Fewer waves.
    Occupancy,
    /// More bytes of code.
    Size,
    /// The kernel is gone, or has another name, by more than a build hash.
    Missing,
}

impl Measure {
    /// Every measure. A later release may add to them.
    pub const ALL: &[Self] =
        &[Self::Vgprs, Self::Sgprs, Self::Lds, Self::Scratch, Self::Spills, Self::Occupancy, Self::Size, Self::Missing];

    /// What `hsaco diff --fail-on` calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vgprs => "vgprs",
            Self::Sgprs => "sgprs",
            Self::Lds => "lds",
            Self::Scratch => "scratch",
            Self::Spills => "spills",
            Self::Occupancy => "occupancy",
            Self::Size => "size",
            Self::Missing => "missing",
        }
    }
}

impl Change {
    /// Whether this is a change for the worse. A kernel that was added never is, nor a figure that a side lacks.
    pub fn is_worse(&self, measure: Measure) -> bool {
        let (Some(old), Some(new)) = (&self.old, &self.new) else {
            return measure == Measure::Missing && self.new.is_none();
        };
        match measure {
            Measure::Vgprs => new.vgprs > old.vgprs || is_less(old.agprs, new.agprs),
            Measure::Sgprs => is_less(old.sgprs, new.sgprs),
            Measure::Lds => new.lds_bytes > old.lds_bytes || is_less(old.dynamic_lds_bytes, new.dynamic_lds_bytes),
            Measure::Scratch => new.scratch_bytes > old.scratch_bytes || new.dynamic_stack && !old.dynamic_stack,
            Measure::Spills => is_less(old.vgpr_spills, new.vgpr_spills) || is_less(old.sgpr_spills, new.sgpr_spills),
            Measure::Occupancy => is_less(new.occupancy, old.occupancy),
            Measure::Size => new.code_bytes > old.code_bytes,
            Measure::Missing => self.paired_by.is_some_and(|by| by != Pairing::BuildHash),
        }
    }
}

/// False if either is not known.
fn is_less(left: Option<u32>, right: Option<u32>) -> bool {
    matches!((left, right), (Some(left), Some(right)) if left < right)
}
