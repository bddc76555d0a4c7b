//! From a kernel's figures to its occupancy.

use hsaco_abi::Allocation;
use hsaco_gpu::Processor;
use hsaco_gpu::occupancy::{Capacity, Demand};

use crate::Kernel;

/// What may be launched where the metadata sets no bound.
const LARGEST_WORKGROUP: u32 = 1024;

/// The registers that a kernel's waves get, and the unit that they share. No launch changes these.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Registers {
    pub capacity: Capacity,
    demand: Demand,
}

impl Registers {
    /// The hardware goes by the descriptor, whatever the metadata says.
    pub fn new(kernel: &Kernel, given: Option<Allocation>, processor: &Processor) -> Self {
        let mut demand = Demand { vgprs: kernel.vgprs, sgprs: kernel.sgprs.unwrap_or_default(), ..Demand::default() };
        if let Some(given) = given {
            demand.vgprs = demand.vgprs.min(given.vgprs);
            demand.sgprs = demand.sgprs.min(given.sgprs.unwrap_or(u32::MAX));
            demand.reserved = given.fewest_registers;
        }
        let wave_size = processor.wave_size(kernel.wave_size == 32);
        Self { capacity: Capacity::of(processor, wave_size, given.is_none_or(|given| given.wgp_mode)), demand }
    }

    pub fn demand(&self, kernel: &Kernel) -> Demand {
        let any_size = [1, kernel.max_workgroup_size.unwrap_or(LARGEST_WORKGROUP)];
        let sizes = kernel.workgroup_size.map_or(any_size, |size| [size; 2]);
        let group_waves = sizes.map(|size| size.div_ceil(kernel.wave_size.max(1)));
        Demand { lds_bytes: kernel.all_lds_bytes(), group_waves, ..self.demand }
    }

    pub fn set_occupancy(&self, kernel: &mut Kernel) {
        let (waves, limits) = self.capacity.occupancy(&self.demand(kernel));
        (kernel.occupancy, kernel.max_occupancy, kernel.limits) = (Some(waves), Some(self.capacity.waves), limits);
    }
}
