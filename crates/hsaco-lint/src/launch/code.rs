//! Whether a kernel's code stays within what its descriptor and metadata ask for.

use hsaco_abi::Setup;
use hsaco_abi::descriptor::{self, Descriptor};
use hsaco_abi::metadata::KernelMetadata;
use hsaco_gpu::Set;

use crate::fault::Fault;
use crate::function::Code;
use crate::op::{FIRST_AGPR, FIRST_VGPR, Roles, Span, Traits};
use crate::rules;

const WIDE_SHIFTS: [&str; 3] = ["v_lshlrev_b64", "v_lshrrev_b64", "v_ashrrev_i64"];

/// The first instruction that names the highest register of a file.
#[derive(Clone, Copy)]
struct Highest {
    /// In its file.
    number: u16,
    register: Span,
    step: usize,
}

struct Demand {
    sgpr: Option<Highest>,
    vgpr: Option<Highest>,
    agpr: Option<Highest>,
    /// The first step that uses scratch memory.
    scratch: Option<usize>,
}

pub fn check_code(code: &Code, setup: Setup, metadata: Option<&KernelMetadata>) -> Vec<Fault> {
    let Setup::Descriptor(descriptor) = setup else { return Vec::new() };
    let demand = Demand::of(code);
    let mut faults = demand.shortages(descriptor);
    if faults.is_empty() {
        faults.extend(metadata.and_then(|metadata| demand.understated(metadata)));
    }
    if descriptor.processor.set == Set::Gfx90a {
        faults.extend(shifts_by_last_vgpr(code, descriptor));
    }
    let has_scratch = descriptor.get(descriptor::SCRATCH_BYTES) != 0
        || descriptor.get(descriptor::DYNAMIC_STACK) != 0
        || metadata.is_some_and(|it| it.dynamic_stack || it.scratch_bytes.is_some_and(|bytes| bytes != 0));
    if let Some(step) = demand.scratch.filter(|_| !has_scratch) {
        let message = "the kernel uses scratch memory, and asks for none";
        let help = "set 'private_segment_fixed_size' in the descriptor and in the metadata";
        faults.push(Fault::new(&rules::SCRATCH_SIZE, (step, "used here"), message, help));
    }
    faults
}

/// This hazard depends on the descriptor, and so is no row.
fn shifts_by_last_vgpr(code: &Code, descriptor: Descriptor) -> Vec<Fault> {
    let (last, mut faults) = (Span { first: FIRST_VGPR + descriptor.vgprs() as u16 - 1, count: 1 }, Vec::new());
    for step in (0..code.ids.len()).filter(|&step| code.op(step).ends[1] == last.end()) {
        let is_amount =
            code.ops.uses(code.op(step)).iter().any(|it| it.span == last && it.roles.contains(Roles::FIRST_SOURCE));
        if is_amount && WIDE_SHIFTS.contains(&code.ops.name(code.ids[step])) {
            let message = "{} is the last allocated VGPR, which a 64-bit shift may misread as its amount";
            let help = "take another register, or raise '.amdhsa_next_free_vgpr'";
            faults.push(Fault {
                register: Some(last),
                ..Fault::new(&rules::SHIFT_AMOUNT, (step, "read here"), message, help)
            });
        }
    }
    faults
}

impl Demand {
    fn of(code: &Code) -> Self {
        let (mut ends, mut steps, mut scratch) = ([0; 3], [0; 3], None);
        for step in 0..code.ids.len() {
            let op = code.op(step);
            if op.is(Traits::SCRATCH) {
                scratch.get_or_insert(step);
            }
            for file in 0..ends.len() {
                if op.ends[file] > ends[file] {
                    (ends[file], steps[file]) = (op.ends[file], step);
                }
            }
        }
        let [sgpr, vgpr, agpr] = [(0, 0), (1, FIRST_VGPR), (2, FIRST_AGPR)].map(|(file, first)| {
            let last = ends[file].checked_sub(1)?;
            Some(Highest { number: last - first, register: Span { first: last, count: 1 }, step: steps[file] })
        });
        Self { sgpr, vgpr, agpr, scratch }
    }

    /// The register files of which a kernel names more than its descriptor allocates.
    fn shortages(&self, descriptor: Descriptor) -> Vec<Fault> {
        let (all, first_agpr) = (descriptor.vgprs(), descriptor.accum_offset());
        let vgprs = match first_agpr {
            Some(first) if self.agpr.is_some() && first < all => shortage("VGPRs", self.vgpr, first, "accum_offset"),
            _ => shortage("VGPRs", self.vgpr, all + descriptor.shared_vgprs(), "next_free_vgpr"),
        };
        let agprs = shortage("AGPRs", self.agpr, all.saturating_sub(first_agpr.unwrap_or(0)), "next_free_vgpr");
        let sgprs = descriptor.sgprs().and_then(|count| shortage("SGPRs", self.sgpr, count, "next_free_sgpr"));
        [vgprs, agprs, sgprs].into_iter().flatten().collect()
    }

    /// The runtime works out occupancy and the largest work-group from the metadata's count.
    fn understated(&self, metadata: &KernelMetadata) -> Option<Fault> {
        let (highest, count) = self.vgpr.zip(metadata.vgprs).filter(|(it, count)| u32::from(it.number) >= *count)?;
        let message = format!("the kernel names {{}}, but its metadata counts {count} VGPRs");
        let fault = Fault::new(&rules::METADATA_MISMATCH, (highest.step, "named here"), message, "raise '.vgpr_count'");
        Some(Fault { register: Some(highest.register), ..fault })
    }
}

fn shortage(file: &str, highest: Option<Highest>, count: u32, directive: &str) -> Option<Fault> {
    let highest = highest.filter(|highest| u32::from(highest.number) >= count)?;
    let message = format!("the kernel names {{}}, but its descriptor allocates {count} {file}");
    let help = format!("raise '.amdhsa_{directive}'");
    let fault = Fault::new(&rules::REGISTER_COUNT, (highest.step, "named here"), message, help);
    Some(Fault { register: Some(highest.register), ..fault })
}
