//! The kernels of one code object, and what each uses.

use hsaco_abi::{Function, Functions, Setup, metadata};
use hsaco_elf::Elf;
use hsaco_gpu::{Processor, TargetId, target};
use hsaco_isa::Isa;

use crate::occupancy::Registers;
use crate::{Error, Kernel};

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
    pub(crate) elf: Elf<'a>,
    target: Option<TargetId>,
    pub(crate) kernels: Vec<Kernel>,
    /// One for each kernel.
    pub(crate) sites: Vec<Site<'a>>,
    /// The functions that are no kernels, in the order of their places.
    pub(crate) callees: Vec<Function<'a>>,
}

/// What a code object holds of a kernel, beyond its figures.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site<'a> {
    /// Metadata can describe a kernel that is not there.
    pub body: Option<Function<'a>>,
    pub setup: Option<Setup<'a>>,
    /// `None` if the processor is not known.
    pub registers: Option<Registers>,
}

impl<'a> CodeObject<'a> {
    /// Reads the symbols, descriptors and metadata. No instruction is decoded yet.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        Self::read(bytes).map_err(Error::new)
    }

    fn read(bytes: &'a [u8]) -> hsaco_elf::Result<Self> {
        let elf = Elf::parse(bytes)?;
        if !elf.is_amdgpu() {
            return Err(hsaco_elf::error!("this ELF file is not for an AMD GPU"));
        }
        let target = hsaco_abi::target_of(&elf);
        let processor = target.as_ref().and_then(target::processor);
        let functions = Functions::read(elf)?;
        let joined = hsaco_abi::Kernel::join(&functions, metadata::kernels(&elf)?);
        let (mut kernels, mut sites) = (Vec::with_capacity(joined.len()), Vec::with_capacity(joined.len()));
        for joined in joined {
            let (body, setup) = (joined.symbol.map_or(Ok(None), |symbol| functions.body(&symbol))?, joined.setup());
            let mut kernel = resources(joined, body, processor);
            let registers = processor.map(|known| Registers::new(&kernel, setup.map(|it| it.allocation()), known));
            if let Some(registers) = &registers {
                registers.set_occupancy(&mut kernel);
            }
            kernels.push(kernel);
            sites.push(Site { body, setup, registers });
        }
        Ok(Self { elf, target, kernels, sites, callees: functions.callees()? })
    }

    /// What it was built for; `None` if hsaco does not know the processor.
    pub fn target(&self) -> Option<&TargetId> {
        self.target.as_ref()
    }

    /// Those that the metadata lists, then any that have only a descriptor.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    pub(crate) fn isa(&self, kernel: &Kernel) -> Result<Isa, Error> {
        let isa = hsaco_abi::isa_of(&self.elf).map_err(Error::new)?;
        Ok(isa.with_wave_size(isa.processor().wave_size(kernel.wave_size == 32)))
    }
}

/// The metadata's figures are exact, so they go before the descriptor's.
fn resources(joined: hsaco_abi::Kernel, body: Option<Function>, processor: Option<&Processor>) -> Kernel {
    let (wave_size, has_metadata) = (joined.wave_size(), joined.metadata.is_some());
    let given = joined.setup().map(|setup| setup.allocation()).unwrap_or_default();
    let stated = joined.metadata.unwrap_or_default();
    let name = joined.symbol.filter(|_| !has_metadata).map_or(stated.name, |symbol| symbol.name.into());
    let vgprs = stated.vgprs.unwrap_or(given.vgprs);
    let beyond_offset = given.accum_offset.map(|offset| vgprs.saturating_sub(offset));
    Kernel {
        name: String::from_utf8(name).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
        vgprs,
        agprs: stated.agprs.or(beyond_offset).or(processor.filter(|known| !known.has_agprs()).map(|_| 0)),
        sgprs: stated.sgprs.or(given.sgprs),
        vgpr_spills: stated.vgpr_spills,
        sgpr_spills: stated.sgpr_spills,
        scratch_bytes: stated.scratch_bytes.unwrap_or(given.scratch_bytes),
        dynamic_stack: stated.dynamic_stack || given.dynamic_stack,
        lds_bytes: stated.lds_bytes.unwrap_or(given.lds_bytes),
        code_bytes: body.map_or(0, |body| body.code.len() as u64),
        wave_size: wave_size.lanes(),
        max_workgroup_size: stated.max_workgroup_size.filter(|&size| size > 0),
        workgroup_size: stated.required_workgroup_size,
        has_metadata,
        ..Kernel::default()
    }
}
