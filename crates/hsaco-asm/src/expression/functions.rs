//! The functions with which compilers count a kernel's resources before they know its callees'.

use hsaco_abi::descriptor;
use hsaco_gpu::{Processor, SgprFile};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Max,
    Min,
    Or,
    AlignTo,
    ExtraSgprs,
    TotalVgprs,
    Occupancy,
    PrefetchSize,
}

/// With the numbers of arguments that each takes. An empty list means any.
static FUNCTIONS: [(Function, &str, &[usize]); 8] = [
    (Function::Max, "max", &[]),
    (Function::Min, "min", &[]),
    (Function::Or, "or", &[]),
    (Function::AlignTo, "alignto", &[2]),
    (Function::ExtraSgprs, "extrasgprs", &[3]),
    (Function::TotalVgprs, "totalnumvgprs", &[2]),
    // LLVM 22 has the first, and 23 the second.
    (Function::Occupancy, "occupancy", &[7, 9]),
    (Function::PrefetchSize, "instprefsize", &[1]),
];

impl Function {
    pub(super) fn named(name: &[u8]) -> Option<Self> {
        FUNCTIONS.iter().find(|row| row.1.as_bytes() == name).map(|row| row.0)
    }

    pub(super) fn name(self) -> &'static str {
        FUNCTIONS[self as usize].1
    }

    pub(super) fn arities(self) -> &'static [usize] {
        FUNCTIONS[self as usize].2
    }

    /// `None` for a division by zero.
    pub(super) fn apply(self, arguments: &[i64], processor: &Processor) -> Option<i64> {
        match (self, arguments) {
            (Self::Max, _) => arguments.iter().copied().max(),
            (Self::Min, _) => arguments.iter().copied().min(),
            (Self::Or, _) => Some(arguments.iter().fold(0, |all, value| all | value)),
            (Self::AlignTo, &[value, align]) => align_to(value, align),
            (Self::ExtraSgprs, &[vcc, flat_scratch, xnack]) => {
                Some(processor.hardware.special_sgprs(vcc != 0, flat_scratch != 0, xnack != 0).into())
            }
            (Self::TotalVgprs, &[agprs, vgprs]) if processor.has_unified_registers() && agprs != 0 => {
                Some(align_to(vgprs, 4)?.wrapping_add(agprs))
            }
            (Self::TotalVgprs, &[agprs, vgprs]) => Some(agprs.max(vgprs)),
            (Self::Occupancy, &[most, granule, all_vgprs, generation, initial, sgprs, vgprs]) => {
                let by_sgprs = if sgprs == 0 { initial } else { waves_by_sgprs(sgprs, generation).unwrap_or(most) };
                Some(initial.min(by_sgprs).min(waves_by_vgprs(vgprs, granule, all_vgprs, most)?))
            }
            (Self::Occupancy, &[most, granule, all_vgprs, initial, all_sgprs, sgpr_granule, trap, sgprs, vgprs]) => {
                let by_sgprs = match sgprs {
                    0 => initial,
                    _ => all_sgprs.checked_div(align_to(sgprs, sgpr_granule)?.wrapping_add(trap))?.max(1).min(most),
                };
                Some(initial.min(by_sgprs).min(waves_by_vgprs(vgprs, granule, all_vgprs, most)?))
            }
            (Self::PrefetchSize, &[bytes]) => Some(descriptor::prefetch_size(processor, bytes as u64) as i64),
            _ => None,
        }
    }
}

fn align_to(value: i64, align: i64) -> Option<i64> {
    (align != 0).then(|| (value as u64).div_ceil(align as u64).wrapping_mul(align as u64) as i64)
}

fn waves_by_vgprs(vgprs: i64, granule: i64, all: i64, most: i64) -> Option<i64> {
    match vgprs {
        0 => Some(i64::MAX),
        _ if vgprs < granule => Some(most),
        _ => Some(all.checked_div(align_to(vgprs, granule)?)?.max(1).min(most)),
    }
}

/// How many waves fit by their SGPRs, where those set a limit. LLVM's generation 7 is gfx8, and 9 is gfx10.
fn waves_by_sgprs(sgprs: i64, generation: i64) -> Option<i64> {
    let file = match generation {
        9.. => return None,
        7.. => SgprFile::GFX8,
        _ => SgprFile::GFX6,
    };
    Some(file.waves(count_of(sgprs)).into())
}

fn count_of(value: i64) -> u32 {
    value.clamp(0, u32::MAX.into()) as u32
}
