//! How many waves of a kernel fit on a SIMD. `docs/kernels.md` gives the rules and their sources.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Processor, SgprFile, WaveSize};

/// One thing that holds a kernel's occupancy down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Limit {
    /// What the kernel takes too much of.
    pub resource: Resource,
    /// How many registers or bytes fewer would gain a wave.
    pub excess: Option<u32>,
}

/// What can limit occupancy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Resource {
    /// Vector registers, with the accumulation registers.
    Vgprs,
    /// Scalar registers.
    Sgprs,
    /// The local data share.
    Lds,
    /// Work-groups of the required size leave wave slots unused.
    Workgroup,
    /// The descriptor asks for more registers than the code uses, as `amdgpu_waves_per_eu` makes it do.
    Reserved,
}

/// `vgprs -12`, or `workgroup`.
impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.resource.serialize(&mut *f)?;
        self.excess.map_or(Ok(()), |excess| write!(f, " -{excess}"))
    }
}

/// What a compute unit has to share out.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// For each SIMD.
    pub waves: u32,
    /// For each lane of a SIMD.
    vgprs: u32,
    /// VGPRs are given out in multiples of this.
    vgpr_granule: u32,
    sgprs: Option<SgprFile>,
    simds: u32,
    lds_bytes: u32,
    /// LDS is given out in multiples of this.
    lds_block: u32,
    /// The most that one work-group can have.
    group_lds_bytes: u32,
    /// A work-group of several waves takes one.
    barriers: u32,
}

/// What a kernel asks for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demand {
    pub vgprs: u32,
    pub sgprs: u32,
    /// The fewest VGPRs and SGPRs that would give the descriptor its counts of blocks.
    pub reserved: (u32, u32),
    /// Fixed and dynamic together.
    pub lds_bytes: u32,
    /// The fewest and the most waves in a work-group.
    pub group_waves: [u32; 2],
}

impl Capacity {
    /// From gfx10 on, `wgp_mode` joins two compute units into one.
    pub fn of(processor: &Processor, wave_size: WaveSize, wgp_mode: bool) -> Self {
        let hardware = processor.hardware;
        let (halves, units) = (64 / wave_size.lanes(), hardware.units_in(wgp_mode));
        Self {
            waves: hardware.waves_per_simd,
            vgprs: hardware.vgprs * halves,
            vgpr_granule: hardware.vgpr_granule * halves,
            sgprs: hardware.sgprs,
            simds: hardware.simds * units,
            lds_bytes: hardware.lds_bytes_in(wgp_mode),
            lds_block: hardware.lds_block,
            group_lds_bytes: hardware.lds_bytes,
            barriers: 16 * units,
        }
    }

    /// The waves per SIMD, and what keeps them from being more.
    pub fn occupancy(&self, demand: &Demand) -> (u32, Vec<Limit>) {
        let uses =
            [(Resource::Vgprs, demand.vgprs), (Resource::Sgprs, demand.sgprs), (Resource::Lds, demand.lds_bytes)];
        let waves = uses.iter().map(|&(resource, used)| self.by(resource, used, demand)).fold(self.waves, u32::min);
        let by_reserved = self.by_vgprs(demand.reserved.0).min(self.by_sgprs(demand.reserved.1));
        if by_reserved < waves {
            return (by_reserved, vec![Limit { resource: Resource::Reserved, excess: None }]);
        }
        let mut limits = Vec::new();
        for (resource, used) in uses {
            if waves == self.waves || self.by(resource, used, demand) > waves {
                continue;
            }
            limits.push(if self.by(resource, 0, demand) > waves {
                let most = last_where(used, |less| self.by(resource, less, demand) > waves);
                Limit { resource, excess: Some(used - most) }
            } else {
                Limit { resource: Resource::Workgroup, excess: None }
            });
        }
        (waves, limits)
    }

    /// For each number of waves that VGPRs can allow, from the most down, the most VGPRs that do.
    pub fn vgpr_steps(&self) -> Vec<(u32, u32)> {
        let mut steps: Vec<(u32, u32)> = Vec::new();
        for waves in (1..=self.waves).rev() {
            let most = self.vgprs / self.vgpr_granule / waves * self.vgpr_granule;
            if steps.last().is_none_or(|last| last.1 < most) {
                steps.push((waves, most));
            }
        }
        steps
    }

    /// How many waves fit if a kernel uses so much of one resource.
    fn by(&self, resource: Resource, used: u32, demand: &Demand) -> u32 {
        match resource {
            Resource::Vgprs => self.by_vgprs(used),
            Resource::Sgprs => self.by_sgprs(used),
            _ => self.by_groups(used, demand.group_waves),
        }
    }

    fn by_vgprs(&self, count: u32) -> u32 {
        (self.vgprs / self.vgpr_granule / count.div_ceil(self.vgpr_granule).max(1)).clamp(1, self.waves)
    }

    fn by_sgprs(&self, count: u32) -> u32 {
        self.sgprs.map_or(self.waves, |file| file.resident_waves(count).clamp(1, self.waves))
    }

    /// Only whole work-groups fit. This is the better of the smallest and the largest that may be launched.
    fn by_groups(&self, lds_bytes: u32, group_waves: [u32; 2]) -> u32 {
        let [fewest, most] = group_waves.map(|waves| self.resident_waves(lds_bytes, waves));
        fewest.max(most).div_ceil(self.simds).min(self.waves)
    }

    /// The waves in all SIMDs together, if each work-group has `group_waves`.
    fn resident_waves(&self, lds_bytes: u32, group_waves: u32) -> u32 {
        if lds_bytes > self.group_lds_bytes {
            return 0;
        }
        let by_lds = self.lds_bytes / lds_bytes.next_multiple_of(self.lds_block).max(1);
        let by_slots = self.waves * self.simds / group_waves.max(1);
        let by_barriers = if group_waves > 1 { self.barriers } else { u32::MAX };
        group_waves * by_slots.min(by_barriers).min(by_lds)
    }
}

/// The largest number below `end` that `holds`. It must hold for 0, and for no number after one for which it fails.
fn last_where(mut end: u32, holds: impl Fn(u32) -> bool) -> u32 {
    let mut last = 0;
    while end - last > 1 {
        let middle = last.midpoint(end);
        *if holds(middle) { &mut last } else { &mut end } = middle;
    }
    last
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn explained(gpu: &str, demand: Demand) -> String {
        let (waves, limits) = Capacity::of(Processor::named(gpu).unwrap(), WaveSize::Wave64, true).occupancy(&demand);
        limits.iter().fold(waves.to_string(), |text, limit| format!("{text}, {limit}"))
    }

    #[test]
    fn names_every_resource_that_binds() {
        let small = Demand { vgprs: 10, sgprs: 20, group_waves: [1, 4], ..Demand::default() };
        assert_eq!(explained("gfx942", small), "8");
        assert_eq!(explained("gfx942", Demand { vgprs: 140, ..small }), "3, vgprs -12");
        assert_eq!(explained("gfx906", Demand { vgprs: 33, sgprs: 84, ..small }), "7, vgprs -1, sgprs -4");
        assert_eq!(explained("gfx942", Demand { lds_bytes: 20_000, ..small }), "3, lds -3616");
        assert_eq!(explained("gfx906", Demand { group_waves: [16, 16], ..small }), "8, workgroup");
        assert_eq!(explained("gfx942", Demand { reserved: (169, 0), ..small }), "2, reserved");
    }

    #[test]
    fn sgprs_and_lds_come_in_blocks() {
        for (gpu, sgprs, lds_bytes, expected) in [
            ("gfx906", 64, 0, "10"),
            ("gfx906", 65, 0, "8, sgprs -1"),
            ("gfx942", 96, 0, "7, sgprs -16"),
            ("gfx942", 102, 0, "6, sgprs -6"),
            ("gfx700", 33, 0, "9, sgprs -1"),
            ("gfx1100", 106, 0, "16"),
            ("gfx942", 0, 12_800, "5, lds -2048"),
            ("gfx942", 0, 12_801, "4, lds -1"),
            ("gfx950", 0, 32_001, "4, lds -1"),
            ("gfx1100", 0, 25_601, "4, lds -1"),
            ("gfx1100", 0, 65_537, "0, lds -1"),
        ] {
            let demand = Demand { sgprs, lds_bytes, group_waves: [1, 4], ..Demand::default() };
            assert_eq!(explained(gpu, demand), expected, "{gpu}");
        }
    }

    /// Each line holds what clang 22 printed for a kernel. It counts LDS by the byte, and SGPRs in a way of its own.
    #[test]
    fn agrees_with_clang_but_for_those_blocks() {
        let mut unseen: Vec<_> = Processor::all().iter().collect();
        for line in include_str!("../tests/occupancy.txt").lines().filter(|line| !line.starts_with('#')) {
            let (name, numbers) = line.split_once(' ').unwrap();
            let numbers: Vec<u32> = numbers.split_whitespace().map(|word| word.parse().unwrap()).collect();
            let [wave_size, wgp_mode, vgprs, sgprs, lds_bytes, fewest, most, waves] = numbers.try_into().unwrap();
            let demand = Demand { vgprs, sgprs, lds_bytes, group_waves: [fewest, most], reserved: (0, 0) };
            let known = Processor::named(name).unwrap();
            let capacity = Capacity::of(known, known.wave_size(wave_size == 32), wgp_mode == 1);
            let by_the_rest = Capacity { sgprs: None, lds_block: 1, ..capacity }.occupancy(&demand).0;
            let by_sgprs = capacity.sgprs.map_or(u32::MAX, |file| file.waves(sgprs));
            assert_eq!(by_the_rest.min(by_sgprs), waves, "{line}");
            assert!(capacity.occupancy(&demand).0 <= waves, "{line}");
            unseen.retain(|processor| processor.hardware != known.hardware);
        }
        assert_eq!(unseen, [] as [&Processor; 0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn giving_up_the_excess_and_no_less_gains_a_wave(
            processor in prop::sample::select(Processor::all().iter().collect::<Vec<_>>()),
            (vgprs, sgprs, lds_bytes, most) in (0..300u32, 0..110u32, 0..40_000u32, 1..=16u32),
        ) {
            let capacity = Capacity::of(processor, WaveSize::Wave64, true);
            let demand = Demand { vgprs, sgprs, lds_bytes, group_waves: [1, most], reserved: (0, 0) };
            let (waves, limits) = capacity.occupancy(&demand);
            let after = |short_by: u32| {
                let limit = |resource| limits.iter().find(|limit| limit.resource == resource);
                let less = |used, resource| used - limit(resource).map_or(0, |limit| limit.excess.unwrap() - short_by);
                let (vgprs, sgprs) = (less(vgprs, Resource::Vgprs), less(sgprs, Resource::Sgprs));
                capacity.occupancy(&Demand { vgprs, sgprs, lds_bytes: less(lds_bytes, Resource::Lds), ..demand }).0
            };
            prop_assert_eq!(after(1), waves);
            prop_assert_eq!(after(0) > waves, waves < capacity.waves);
        }
    }
}
