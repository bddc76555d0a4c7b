//! The kernels of one code object: their symbols, descriptors and metadata, joined.

use foldhash::HashMap;
use hsaco_isa::Processor;

use super::functions::{self, Function, Launch, Record};
use super::metadata::{self, Stated};
use super::occupancy::{Capacity, Demand};
use super::{Error, Kernel};
use crate::TargetId;
use crate::object::{Elf, descriptor, kernel_header};

/// What may be launched where the metadata sets no bound.
const LARGEST_WORKGROUP: u32 = 1024;

/// An AMD GPU ELF file, linked or not, of code object version 1 to 6.
///
/// ```no_run
/// let bytes = std::fs::read("saxpy.co")?;
/// let object = hsaco::analysis::CodeObject::parse(&bytes)?;
/// for kernel in object.kernels() {
///     let instructions = object.instructions(&kernel.name)?;
///     println!("{}: {} VGPRs, {} instructions", kernel.demangled(), kernel.vgprs, instructions.len());
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct CodeObject<'a> {
    pub(super) elf: Elf<'a>,
    target: Option<TargetId>,
    pub(super) kernels: Vec<Kernel>,
    /// The code of each kernel. Metadata can describe one that is not there.
    pub(super) bodies: Vec<Option<Function<'a>>>,
    /// The functions that are no kernels, in the order of their places.
    pub(super) callees: Vec<Function<'a>>,
}

impl<'a> CodeObject<'a> {
    /// Reads the symbols, descriptors and metadata. No instruction is decoded yet.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let elf = Elf::parse(bytes).map_err(Error::new)?;
        if !elf.is_amdgpu() {
            return Err(Error::new("this ELF file is not for an AMD GPU"));
        }
        let target = TargetId::of_object(&elf);
        let processor = target.as_ref().and_then(TargetId::processor);
        let (launches, callees) = functions::find(elf)?;
        let by_name: HashMap<_, _> = launches.iter().map(|launch| launch.name).zip(0..).collect();
        let mut launches: Vec<_> = launches.into_iter().map(Some).collect();
        let mut pairs = Vec::with_capacity(launches.len());
        for stated in metadata::read(&elf)? {
            let launch = by_name.get(stated.symbol()).and_then(|&index: &usize| launches[index].take());
            pairs.push((Some(stated), launch));
        }
        pairs.extend(launches.into_iter().flatten().map(|launch| (None, Some(launch))));
        let bodies = pairs.iter().map(|(_, launch)| launch.as_ref()?.body).collect();
        let kernels = pairs.into_iter().map(|(stated, launch)| kernel(stated, launch, processor)).collect();
        Ok(Self { elf, target, kernels, bodies, callees })
    }

    /// What it was built for; `None` if hsaco does not know the processor.
    pub fn target(&self) -> Option<&TargetId> {
        self.target.as_ref()
    }

    /// Those that the metadata lists, then any that have only a descriptor.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// Those that have code.
    pub(crate) fn launchable_kernels(&self) -> impl Iterator<Item = &Kernel> {
        self.kernels.iter().zip(&self.bodies).filter(|(_, body)| body.is_some()).map(|(kernel, _)| kernel)
    }
}

/// What a descriptor or a header says.
#[derive(Default)]
struct Configured {
    vgprs: u32,
    sgprs: Option<u32>,
    /// See [`Demand::reserved`].
    reserved: (u32, u32),
    /// The number of the first VGPR that is an AGPR.
    accum_offset: Option<u32>,
    scratch_bytes: u32,
    dynamic_stack: bool,
    lds_bytes: u32,
    wave32: bool,
    wgp_mode: bool,
}

impl Record<'_> {
    fn read(self, processor: Option<&Processor>) -> Configured {
        match self {
            Self::Header(header) => {
                let field = |name| kernel_header::Field::named(name).map_or(0, |field| field.value(header) as u32);
                Configured {
                    vgprs: field("workitem_vgpr_count"),
                    sgprs: Some(field("wavefront_sgpr_count")),
                    scratch_bytes: field("workitem_private_segment_byte_size"),
                    dynamic_stack: field("is_dynamic_callstack") != 0,
                    lds_bytes: field("workgroup_group_segment_byte_size"),
                    wave32: field("enable_wavefront_size32") != 0,
                    wgp_mode: field("enable_wgp_mode") != 0,
                    ..Configured::default()
                }
            }
            Self::Descriptor(record) => {
                use descriptor::*;
                let get = |bits: Bits| bits.get(record) as u32;
                let wave32 = get(WAVE32) != 0;
                let granule = processor.map_or(if wave32 { 8 } else { 4 }, |known| vgpr_granule(known, wave32));
                let (vgprs, sgprs) = (get(VGPR_BLOCKS) * granule, get(SGPR_BLOCKS) * SGPR_GRANULE);
                Configured {
                    vgprs: vgprs + granule,
                    sgprs: processor.filter(|known| known.version.major < 10).map(|_| sgprs + SGPR_GRANULE),
                    reserved: (vgprs + 1, sgprs + 1),
                    accum_offset: processor.filter(|it| it.has_unified_registers()).map(|_| 4 * get(ACCUM_OFFSET) + 4),
                    scratch_bytes: get(SCRATCH_BYTES),
                    dynamic_stack: get(DYNAMIC_STACK) != 0,
                    lds_bytes: get(LDS_BYTES),
                    wave32,
                    wgp_mode: get(WGP_MODE) != 0,
                }
            }
        }
    }
}

/// The metadata's figures are exact, so they go before the descriptor's.
fn kernel(stated: Option<Stated>, launch: Option<Launch>, processor: Option<&Processor>) -> Kernel {
    let has_metadata = stated.is_some();
    let stated = stated.unwrap_or_default();
    let configured = launch.as_ref().map(|launch| launch.record.read(processor)).unwrap_or_default();
    let name = launch.as_ref().filter(|_| !has_metadata).map_or(stated.name, |launch| launch.name.into());
    let vgprs = stated.vgprs.unwrap_or(configured.vgprs);
    let beyond_offset = configured.accum_offset.map(|offset| vgprs.saturating_sub(offset));
    let mut kernel = Kernel {
        name: String::from_utf8(name).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
        vgprs,
        agprs: stated.agprs.or(beyond_offset).or(processor.filter(|known| !known.has_agprs()).map(|_| 0)),
        sgprs: stated.sgprs.or(configured.sgprs),
        vgpr_spills: stated.vgpr_spills,
        sgpr_spills: stated.sgpr_spills,
        scratch_bytes: stated.scratch_bytes.unwrap_or(configured.scratch_bytes),
        dynamic_stack: stated.dynamic_stack || configured.dynamic_stack,
        lds_bytes: stated.lds_bytes.unwrap_or(configured.lds_bytes),
        code_bytes: launch.as_ref().and_then(|launch| launch.body).map_or(0, |body| body.code.len() as u64),
        wave_size: if launch.map_or(stated.wave_size == Some(32), |_| configured.wave32) { 32 } else { 64 },
        max_workgroup_size: stated.max_workgroup_size.filter(|&size| size > 0),
        has_metadata,
        ..Kernel::default()
    };
    if let Some(processor) = processor {
        let any_size = [1, kernel.max_workgroup_size.unwrap_or(LARGEST_WORKGROUP)];
        let sizes = stated.required_workgroup_size.map_or(any_size, |size| [size; 2]);
        let demand = Demand {
            vgprs,
            sgprs: kernel.sgprs.unwrap_or_default(),
            reserved: configured.reserved,
            lds_bytes: kernel.lds_bytes,
            group_waves: sizes.map(|size| size.div_ceil(kernel.wave_size)),
        };
        let capacity = Capacity::of(processor, kernel.wave_size, configured.wgp_mode);
        let (waves, limits) = capacity.occupancy(&demand);
        (kernel.occupancy, kernel.max_occupancy, kernel.limits) = (Some(waves), Some(capacity.waves), limits);
    }
    kernel
}
