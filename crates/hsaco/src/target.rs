//! Target IDs such as `gfx90a:sramecc+:xnack-`: a processor, and the settings that code for it needs.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use hsaco_isa::{Isa, Processor, Version};

use crate::object::amdgpu::{EF_AMDGPU_MACH, Feature, NOTE_OWNER_AMD, NT_AMD_HSA_ISA_VERSION};
use crate::object::{Elf, Header};
use crate::product;

/// Processors that shipped libraries hold but LLVM has dropped: name, ELF machine, who has their instructions.
const RETIRED: &[(&str, u8, &str)] = &[("gfx940", 0x40, "gfx942"), ("gfx941", 0x4b, "gfx942")];

/// The processors on which the HIP runtime loads code for each generic target.
const GENERIC: &[(&str, &[&str])] = &[
    ("gfx9-generic", &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    ("gfx9-4-generic", &["gfx942", "gfx950"]),
    ("gfx10-1-generic", &["gfx1010", "gfx1011", "gfx1012", "gfx1013"]),
    ("gfx10-3-generic", &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"]),
    ("gfx11-generic", &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"]),
    ("gfx12-generic", &["gfx1200", "gfx1201"]),
    ("gfx12-5-generic", &["gfx1250"]),
];

/// The ISA versions of code object v2 that say more than their number: it had no feature flags.
const V2_VERSIONS: &[([u32; 3], &str)] = &[
    ([8, 0, 0], "gfx802"),
    ([8, 0, 1], "gfx801:xnack+"),
    ([8, 0, 4], "gfx803"),
    ([8, 1, 0], "gfx810:xnack+"),
    ([9, 0, 0], "gfx900:xnack-"),
    ([9, 0, 1], "gfx900:xnack+"),
    ([9, 0, 2], "gfx902:xnack-"),
    ([9, 0, 3], "gfx902:xnack+"),
    ([9, 0, 4], "gfx904:xnack-"),
    ([9, 0, 5], "gfx904:xnack+"),
    ([9, 0, 6], "gfx906:sramecc-:xnack-"),
    ([9, 0, 7], "gfx906:sramecc-:xnack+"),
    ([9, 0, 12], "gfx90c:xnack-"),
];

/// What code was built for, or what a GPU is. A file may name a processor that hsaco does not know.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetId {
    processor: Cow<'static, str>,
    sramecc: Option<bool>,
    xnack: Option<bool>,
}

/// Why a name is not that of a GPU.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct UnknownTarget(String);

impl TargetId {
    /// The processor's name, such as `gfx90a` or `gfx11-generic`.
    pub fn processor_name(&self) -> &str {
        &self.processor
    }

    /// The setting of `sramecc`; `None` goes with either.
    pub fn sramecc(&self) -> Option<bool> {
        self.sramecc
    }

    /// The setting of `xnack`; `None` goes with either.
    pub fn xnack(&self) -> Option<bool> {
        self.xnack
    }

    /// Whether code for this target loads on `gpu`. A feature that either side leaves unstated is no obstacle.
    pub fn runs_on(&self, gpu: &Self) -> bool {
        let covers = |&(generic, members): &(&str, &[&str])| {
            generic == self.processor && members.contains(&gpu.processor_name())
        };
        let agree = |ours: Option<bool>, theirs: Option<bool>| ours.zip(theirs).is_none_or(|(a, b)| a == b);
        (self.processor == gpu.processor || GENERIC.iter().any(covers))
            && agree(self.sramecc, gpu.sramecc)
            && agree(self.xnack, gpu.xnack)
    }
}

#[doc(hidden)]
impl TargetId {
    pub fn new(processor: &'static Processor, sramecc: Option<bool>, xnack: Option<bool>) -> Self {
        Self { processor: processor.name.into(), sramecc, xnack }
    }

    /// A target ID as a file spells it. Whatever is not a feature setting counts as the processor's name.
    pub fn from_file(text: &str) -> Self {
        let (mut rest, mut sramecc, mut xnack) = (text, None, None);
        while let Some((before, feature)) = rest.rsplit_once(':') {
            match feature {
                "sramecc+" | "sramecc-" if sramecc.is_none() => sramecc = Some(feature.ends_with('+')),
                "xnack+" | "xnack-" if xnack.is_none() => xnack = Some(feature.ends_with('+')),
                _ => break,
            }
            rest = before;
        }
        let processor = Processor::named(rest).map_or_else(|| rest.to_owned().into(), |known| known.name.into());
        Self { processor, sramecc, xnack }
    }

    /// The target of a bundle entry such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`. The host has none.
    pub fn from_bundle_id(id: &str) -> Option<Self> {
        let (kind, rest) = id.split_once('-')?;
        // After the architecture, the vendor and the system.
        let rest = &rest[memchr::memchr_iter(b'-', rest.as_bytes()).nth(2)? + 1..];
        // Old IDs have no environment, and a target can hold dashes of its own.
        let target = match rest.split_once('-') {
            Some((_environment, target)) if !rest.starts_with("gfx") => target,
            _ => rest,
        };
        (kind != "host" && !matches!(target, "" | "unknown")).then(|| Self::from_file(target))
    }

    /// The target that an ELF header names. Code objects before v3 may name theirs only in a note.
    pub fn from_header(header: &Header) -> Option<Self> {
        let retired = || RETIRED.iter().find(|row| u32::from(row.1) == header.flags & EF_AMDGPU_MACH).map(|row| row.0);
        let name = header.processor().map(|processor| processor.name).or_else(retired)?;
        let setting = |feature| matches!(feature, Feature::On | Feature::Off).then_some(feature == Feature::On);
        Some(Self { processor: name.into(), sramecc: setting(header.sramecc()), xnack: setting(header.xnack()) })
    }

    /// The target of a code object of any version.
    pub fn of_object(elf: &Elf) -> Option<Self> {
        let from_note = || {
            // Not `AmdNote`, which is as strict as LLVM: version 1 cuts the names after the numbers short.
            let mut notes = elf.amd_padded_notes().flatten();
            let note = notes.find(|note| note.owner == NOTE_OWNER_AMD && note.kind == NT_AMD_HSA_ISA_VERSION)?;
            let mut fields = elf.encoding.fields(note.data.get(4..16)?);
            Self::from_isa_version([fields.u32(), fields.u32(), fields.u32()])
        };
        Self::from_header(&elf.header).or_else(from_note)
    }

    /// The target that the major, minor and stepping of an `NT_AMD_HSA_ISA_VERSION` note name.
    pub fn from_isa_version(numbers: [u32; 3]) -> Option<Self> {
        if let Some((_, id)) = V2_VERSIONS.iter().find(|(version, _)| *version == numbers) {
            return Some(Self::from_file(id));
        }
        let [major, minor, stepping] = numbers.map(|number| u8::try_from(number).ok());
        let version = Version { major: major?, minor: minor?, stepping: stepping? };
        let processor = Processor::all().iter().find(|known| known.version == version && !known.is_generic())?;
        Some(Self::new(processor, None, None))
    }

    /// The processor whose instructions this target has, if hsaco knows them.
    pub fn processor(&self) -> Option<&'static Processor> {
        let retired = RETIRED.iter().find(|row| row.0 == self.processor);
        Processor::named(retired.map_or(&self.processor, |row| row.2))
    }

    /// The instruction set, with this target's feature settings.
    pub fn isa(&self) -> Option<Isa> {
        let mut isa = Isa::new(self.processor()?);
        for (feature, setting) in self.features() {
            let known = isa.set_feature(feature, setting);
            debug_assert!(known);
        }
        Some(isa)
    }

    /// Each way in which a GPU of this kind can be set: every feature that it has, on and off, unless it is stated.
    pub fn settings(&self) -> Vec<Self> {
        let ways = |stated: Option<bool>, applies: fn(&Processor) -> bool| match stated {
            None if self.processor().is_some_and(applies) => vec![Some(false), Some(true)],
            stated => vec![stated],
        };
        let (sramecc, xnack) = (ways(self.sramecc, |gpu| gpu.has_sramecc), ways(self.xnack, |gpu| gpu.has_xnack));
        let pairs = sramecc.iter().flat_map(|&sramecc| xnack.iter().map(move |&xnack| (sramecc, xnack)));
        pairs.map(|(sramecc, xnack)| self.with_features(sramecc, xnack)).collect()
    }

    pub fn with_features(&self, sramecc: Option<bool>, xnack: Option<bool>) -> Self {
        Self { processor: self.processor.clone(), sramecc, xnack }
    }

    /// A key that puts gfx90a before gfx1030, and generic targets last.
    pub fn listing_order(&self) -> impl Ord + use<> {
        (self.processor.len(), self.clone())
    }

    fn features(&self) -> impl Iterator<Item = (&'static str, bool)> + use<> {
        [("sramecc", self.sramecc), ("xnack", self.xnack)].into_iter().filter_map(|(name, on)| Some((name, on?)))
    }
}

/// Reads a GPU as people type it: a target ID or a product such as `RX 7900 XTX`, in any letter case. The error for
/// an unknown one suggests the nearest name.
impl FromStr for TargetId {
    type Err = UnknownTarget;

    fn from_str(text: &str) -> Result<Self, UnknownTarget> {
        let mut target = Self::from_file(&text.trim().to_ascii_lowercase());
        if let Some((_, feature)) = target.processor.split_once(':') {
            return Err(UnknownTarget(format!(
                "cannot read ':{feature}': a target ID may set 'sramecc' and 'xnack' once each, as in gfx90a:xnack-"
            )));
        }
        if target.processor().is_none()
            && let Some(processor) = product::processor_of(&target.processor)
        {
            target.processor = processor.into();
        }
        let Some(processor) = target.processor().filter(|processor| processor.machine != 0) else {
            let hint = match nearest_name(&target.processor) {
                Some(name) => format!("did you mean {name}?"),
                None => "name one by target ID or product, such as gfx90a:xnack-, MI300X or 'RX 7900 XTX'".to_owned(),
            };
            return Err(UnknownTarget(format!("unknown GPU '{text}'; {hint}")));
        };
        let lacks = |feature| !if feature == "xnack" { processor.has_xnack } else { processor.has_sramecc };
        match target.features().find(|&(feature, _)| lacks(feature)) {
            Some((feature, _)) => Err(UnknownTarget(format!("{} has no '{feature}' setting", target.processor))),
            None => Ok(target),
        }
    }
}

fn nearest_name(name: &str) -> Option<&'static str> {
    let distance = |known: &&str| strsim::damerau_levenshtein(known, name);
    let processor = Processor::all().iter().map(|known| known.name).min_by_key(distance);
    let processor = processor.filter(|known| distance(known) <= 3);
    if name.starts_with('g') { processor } else { product::nearest(name).or(processor) }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.processor)?;
        self.features().try_for_each(|(name, on)| write!(f, ":{name}{}", if on { '+' } else { '-' }))
    }
}

/// As its text.
impl serde::Serialize for TargetId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(target: Option<TargetId>) -> String {
        target.map(|target| target.to_string()).unwrap_or_default()
    }

    #[test]
    fn reads_bundle_ids_of_every_age() {
        for (id, target) in [
            ("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-", "gfx90a:xnack-"),
            ("hipv4-amdgcn-amd-amdhsa-unknown-gfx942:xnack+:sramecc-", "gfx942:sramecc-:xnack+"),
            ("hip-amdgcn-amd-amdhsa-gfx906:xnack-", "gfx906:xnack-"),
            ("hip-amdgcn-amd-amdhsa-gfx10-3-generic", "gfx10-3-generic"),
            ("hipv4-amdgcn-amd-amdhsa--gfx9999", "gfx9999"),
            ("hip-spirv64-amd-amdhsa--amdgcnspirv", "amdgcnspirv"),
            ("host-x86_64-unknown-linux-gnu-", ""),
            ("openmp-amdgcn-amd-amdhsa--", ""),
            ("", ""),
        ] {
            assert_eq!(shown(TargetId::from_bundle_id(id)), target, "{id}");
        }
    }

    #[test]
    fn reads_flags_by_code_object_version() {
        let from_header = |abi_version, flags| {
            let mut header = Header { flags, ..Header::default() };
            header.ident[7..9].copy_from_slice(&[64, abi_version]);
            TargetId::from_header(&header)
        };
        assert_eq!(shown(from_header(1, 0x22f)), "gfx906:sramecc+:xnack-");
        assert_eq!(shown(from_header(2, 0x63f)), "gfx90a:xnack-");
        assert_eq!(shown(from_header(3, 0xf40)), "gfx940:sramecc+:xnack+");
        assert_eq!(shown(from_header(4, 0x100_0054)), "gfx11-generic");
        assert_eq!(shown(from_header(0, 0)), "");
        assert_eq!(shown(TargetId::from_isa_version([9, 0, 1])), "gfx900:xnack+");
        assert_eq!(shown(TargetId::from_isa_version([7, 0, 1])), "gfx701");
        assert_eq!(shown(TargetId::from_isa_version([7, 0, 257])), "");
    }

    #[test]
    fn explains_a_mistyped_gpu() {
        let error = |text: &str| text.parse::<TargetId>().unwrap_err().to_string();
        assert_eq!(shown("GFX90A:XNACK-".parse().ok()), "gfx90a:xnack-");
        assert_eq!(shown("fiji".parse().ok()), "gfx803");
        assert!(error("gxf942").ends_with("did you mean gfx942?"));
        assert_eq!(shown("AMD Instinct MI300X:xnack+".parse().ok()), "gfx942:xnack+");
        assert!(error("RX 7900 XXT").contains("did you mean RX 7900 XT"));
        assert!(error("mi301x").ends_with("did you mean MI300X?"));
        assert!(error("GeForce RTX 4090").contains("by target ID or product"));
        assert!(error("gfx90a:xnack").starts_with("cannot read ':xnack'"));
        assert_eq!(error("gfx1100:xnack+"), "gfx1100 has no 'xnack' setting");
    }

    #[test]
    fn code_runs_where_processor_and_features_allow() {
        let runs = |code, gpu| TargetId::from_file(code).runs_on(&TargetId::from_file(gpu));
        assert!(runs("gfx90a", "gfx90a:xnack+") && runs("gfx90a:xnack-", "gfx90a") && runs("gfx11-generic", "gfx1151"));
        assert!(!runs("gfx90a:xnack-", "gfx90a:xnack+") && !runs("gfx9-generic", "gfx90a"));
        assert!(!runs("gfx1100", "gfx11-generic"));
    }
}
