//! How many waves of a kernel fit on a SIMD. `docs/kernels.md` gives the rules, which were learned from clang's output.

use hsaco_isa::{Processor, Version};

use super::{Limit, Resource};

/// The processors whose SIMDs have half as many VGPRs again.
const MORE_VGPRS: &[&str] = &["gfx1100", "gfx1101", "gfx1151", "gfx1200", "gfx1201", "gfx12-generic"];

/// What a compute unit has to share out.
#[derive(Clone, Copy, Debug)]
pub(super) struct Capacity {
    /// For each SIMD.
    pub waves: u32,
    /// For each lane of a SIMD.
    vgprs: u32,
    /// VGPRs are given out in multiples of this.
    vgpr_granule: u32,
    major: u8,
    simds: u32,
    lds_bytes: u32,
    /// A work-group of several waves takes one.
    barriers: u32,
}

/// What a kernel asks for.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Demand {
    pub vgprs: u32,
    pub sgprs: u32,
    /// The fewest VGPRs and SGPRs that would give the descriptor its counts of blocks.
    pub reserved: (u32, u32),
    pub lds_bytes: u32,
    /// The fewest and the most waves in a work-group.
    pub group_waves: [u32; 2],
}

/// How many waves fit if a kernel uses so much of one resource.
type WavesBy<'a> = &'a dyn Fn(u32) -> u32;

impl Capacity {
    /// From gfx10 on, `wgp_mode` joins two compute units into one.
    pub fn of(processor: &Processor, wave_size: u32, wgp_mode: bool) -> Self {
        let Version { major, minor, .. } = processor.version;
        // The VGPRs are those of wave64.
        #[rustfmt::skip]
        let (waves, vgprs, vgpr_granule, simds, lds_kib) = match (major, minor) {
            (..=6, _)                                 => (10, 256,  4, 4,  32),
            (9, 5)                                    => ( 8, 512,  8, 4, 160),
            _ if processor.has_unified_registers()    => ( 8, 512,  8, 4,  64),
            (..=9, _)                                 => (10, 256,  4, 4,  64),
            (10, 1)                                   => (20, 512,  4, 2,  64),
            (12, 5)                                   => (16, 512,  8, 4, 320),
            _ if MORE_VGPRS.contains(&processor.name) => (16, 768, 12, 2,  64),
            _                                         => (16, 512,  8, 2,  64),
        };
        let halves = if major >= 10 && wave_size == 32 { 2 } else { 1 };
        let units = if simds == 2 && wgp_mode { 2 } else { 1 };
        Self {
            waves,
            vgprs: vgprs * halves,
            vgpr_granule: vgpr_granule * halves,
            major,
            simds: simds * units,
            lds_bytes: (lds_kib << 10) * units,
            barriers: 16 * units,
        }
    }

    /// The waves per SIMD, and what keeps them from being more.
    pub fn occupancy(&self, demand: &Demand) -> (u32, Vec<Limit>) {
        let by_lds = |bytes| self.by_groups(bytes, demand.group_waves);
        let resources: [(Resource, u32, WavesBy); 3] = [
            (Resource::Vgprs, demand.vgprs, &|count| self.by_vgprs(count)),
            (Resource::Sgprs, demand.sgprs, &|count| self.by_sgprs(count)),
            (Resource::Lds, demand.lds_bytes, &by_lds),
        ];
        let waves = resources.iter().map(|(_, used, waves_by)| waves_by(*used)).fold(self.waves, u32::min);
        let by_reserved = self.by_vgprs(demand.reserved.0).min(self.by_sgprs(demand.reserved.1));
        if by_reserved < waves {
            return (by_reserved, vec![Limit { resource: Resource::Reserved, excess: None }]);
        }
        let binding =
            resources.into_iter().filter(|(_, used, waves_by)| waves < self.waves && waves_by(*used) == waves);
        let limit = |(resource, used, waves_by): (_, u32, WavesBy)| match waves_by(0) > waves {
            true => Limit { resource, excess: Some(used - last_where(used, |less| waves_by(less) > waves)) },
            false => Limit { resource: Resource::Workgroup, excess: None },
        };
        (waves, binding.map(limit).collect())
    }

    fn by_vgprs(&self, count: u32) -> u32 {
        (self.vgprs / self.vgpr_granule / count.div_ceil(self.vgpr_granule).max(1)).clamp(1, self.waves)
    }

    fn by_sgprs(&self, count: u32) -> u32 {
        waves_by_sgprs(self.major, count.into()).map_or(self.waves, |waves| waves.min(self.waves))
    }

    /// Only whole work-groups fit. clang takes the better of the smallest and the largest that may be launched.
    fn by_groups(&self, lds_bytes: u32, group_waves: [u32; 2]) -> u32 {
        let resident = |waves: u32| {
            let by_barriers = if waves > 1 { self.barriers } else { u32::MAX };
            waves * (self.waves * self.simds / waves.max(1)).min(by_barriers).min(self.lds_bytes / lds_bytes.max(1))
        };
        resident(group_waves[0]).max(resident(group_waves[1])).div_ceil(self.simds).clamp(1, self.waves)
    }
}

/// `None` from gfx10 on, where every wave has all its SGPRs.
pub(crate) fn waves_by_sgprs(major: u8, count: i64) -> Option<u32> {
    // Above each of these, a wave is lost.
    let steps: &[i64] = match major {
        10.. => return None,
        8.. => &[80, 88, 100],
        _ => &[48, 56, 64, 72, 80],
    };
    Some(10 - steps.partition_point(|&step| count > step) as u32)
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
        let (waves, limits) = Capacity::of(Processor::named(gpu).unwrap(), 64, true).occupancy(&demand);
        limits.iter().fold(waves.to_string(), |text, limit| format!("{text}, {limit}"))
    }

    #[test]
    fn names_every_resource_that_binds() {
        let small = Demand { vgprs: 10, sgprs: 20, group_waves: [1, 4], ..Demand::default() };
        assert_eq!(explained("gfx942", small), "8");
        assert_eq!(explained("gfx942", Demand { vgprs: 140, ..small }), "3, vgprs -12");
        assert_eq!(explained("gfx906", Demand { vgprs: 33, sgprs: 104, ..small }), "7, vgprs -1, sgprs -4");
        assert_eq!(explained("gfx942", Demand { lds_bytes: 20_000, ..small }), "3, lds -3616");
        assert_eq!(explained("gfx906", Demand { group_waves: [16, 16], ..small }), "8, workgroup");
        assert_eq!(explained("gfx942", Demand { reserved: (169, 0), ..small }), "2, reserved");
    }

    /// Each line holds what clang 22 printed for a kernel.
    #[test]
    fn agrees_with_clang_on_every_processor() {
        let mut unseen: Vec<_> = Processor::all().iter().collect();
        for line in include_str!("../../tests/analysis/occupancy.txt").lines().filter(|line| !line.starts_with('#')) {
            let (name, numbers) = line.split_once(' ').unwrap();
            let numbers: Vec<u32> = numbers.split_whitespace().map(|word| word.parse().unwrap()).collect();
            let [wave_size, wgp_mode, vgprs, sgprs, lds_bytes, fewest, most, waves] = numbers.try_into().unwrap();
            let demand = Demand { vgprs, sgprs, lds_bytes, group_waves: [fewest, most], reserved: (0, 0) };
            let capacity = Capacity::of(Processor::named(name).unwrap(), wave_size, wgp_mode == 1);
            assert_eq!(capacity.occupancy(&demand).0, waves, "{line}");
            unseen.retain(|processor| processor.name != name);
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
            let capacity = Capacity::of(processor, 64, true);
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
