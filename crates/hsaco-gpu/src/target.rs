//! Target IDs such as `gfx90a:sramecc+:xnack-`: a processor, and the settings that code for it needs.
//!
//! The methods of [`TargetId`] are public API. What only hsaco itself needs is in the functions beside it.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use crate::table::RETIRED;
use crate::{Processor, product};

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
        let is_in_family =
            processor(gpu).is_some_and(|it| it.name == gpu.processor && it.family == Some(&self.processor));
        (self.processor == gpu.processor || is_in_family)
            && agree(self.sramecc, gpu.sramecc)
            && agree(self.xnack, gpu.xnack)
    }
}

fn agree(ours: Option<bool>, theirs: Option<bool>) -> bool {
    ours.is_none() || theirs.is_none() || ours == theirs
}

pub fn new(processor: impl Into<Cow<'static, str>>, sramecc: Option<bool>, xnack: Option<bool>) -> TargetId {
    TargetId { processor: processor.into(), sramecc, xnack }
}

pub fn with_features(target: &TargetId, sramecc: Option<bool>, xnack: Option<bool>) -> TargetId {
    new(target.processor.clone(), sramecc, xnack)
}

/// A target ID as a file spells it. Whatever is not a feature setting counts as the processor's name.
pub fn from_file(text: &str) -> TargetId {
    let (mut rest, mut sramecc, mut xnack) = (text, None, None);
    while let Some((before, feature)) = rest.rsplit_once(':') {
        match feature {
            "sramecc+" | "sramecc-" if sramecc.is_none() => sramecc = Some(feature.ends_with('+')),
            "xnack+" | "xnack-" if xnack.is_none() => xnack = Some(feature.ends_with('+')),
            _ => break,
        }
        rest = before;
    }
    match Processor::named(rest) {
        Some(known) => new(known.name, sramecc, xnack),
        None => new(rest.to_owned(), sramecc, xnack),
    }
}

/// The target of a bundle entry such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`. The host has none.
pub fn from_bundle_id(id: &str) -> Option<TargetId> {
    let (kind, rest) = id.split_once('-')?;
    // After the architecture, the vendor and the system.
    let rest = &rest[rest.bytes().enumerate().filter(|&(_, byte)| byte == b'-').nth(2)?.0 + 1..];
    // Old IDs have no environment, and a target can hold dashes of its own.
    let target = match rest.split_once('-') {
        Some((_environment, target)) if !rest.starts_with("gfx") => target,
        _ => rest,
    };
    (kind != "host" && !matches!(target, "" | "unknown")).then(|| from_file(target))
}

/// The triple, with its four parts, and the target ID in a text such as `amdgcn-amd-amdhsa--gfx942:xnack-`.
pub fn split_triple(text: &str) -> Option<(&str, &str)> {
    let (end, _) = text.match_indices('-').nth(3)?;
    Some((&text[..end], &text[end + 1..]))
}

/// Whether the first part of a triple is AMD's GPUs: `amdgcn`, or from LLVM 23 on `amdgpu` with any version.
pub fn is_gpu_architecture(name: &str) -> bool {
    name == "amdgcn" || name.strip_prefix("amdgpu").is_some_and(|rest| rest.is_empty() || implied_by(name).is_some())
}

/// The processor that an architecture with a version stands for: `amdgpu9.42` for gfx942, and `amdgpu9.4` for its family.
pub fn implied_by(architecture: &str) -> Option<&'static Processor> {
    let version = architecture.strip_prefix("amdgpu")?;
    let family = Processor::named(&format!("gfx{}-generic", version.replace('.', "-")));
    match version.split_once('.') {
        Some((major, rest)) => family.or_else(|| Processor::named(&format!("gfx{major}{rest}"))),
        None => family.or_else(|| Processor::all().iter().find(|it| it.version.major.to_string() == version)),
    }
}

/// Reads a GPU as [`TargetId::from_str`] does, and also a target ID whose processor hsaco does not know.
/// Such a one may be a typing slip, unless a file has it.
pub fn parse_any(text: &str) -> Result<TargetId, UnknownTarget> {
    let target = from_file(&text.trim().to_ascii_lowercase());
    let is_new = processor(&target).is_none()
        && target.processor.strip_prefix("gfx").is_some_and(|rest| {
            rest.starts_with(|first: char| first.is_ascii_digit())
                && rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        });
    if is_new { Ok(target) } else { text.parse() }
}

/// Reads GPUs with commas between them, each as [`parse_any`] does.
pub fn parse_list(text: &str) -> Result<Vec<TargetId>, UnknownTarget> {
    // The one comma in a name is in what `lspci` calls the vendor.
    text.replace(", Inc.", " Inc.").split(',').map(parse_any).collect()
}

/// The name of the processor with this number in an ELF header, a retired one too.
pub fn name_of_machine(machine: u8) -> Option<&'static str> {
    match Processor::with_machine(machine) {
        Some(processor) => Some(processor.name),
        None => RETIRED.iter().find(|row| row.1 == machine).map(|row| row.0),
    }
}

/// The row that describes a target's processor, if there is one.
pub fn processor(target: &TargetId) -> Option<&'static Processor> {
    let retired = RETIRED.iter().find(|row| row.0 == target.processor);
    Processor::named(retired.map_or(&target.processor, |row| row.2))
}

pub fn is_generic(target: &TargetId) -> bool {
    target.processor.ends_with("-generic")
}

/// Each way in which a GPU of this kind can be set: every feature that it has, on and off, unless it is stated.
pub fn settings(gpu: &TargetId) -> Vec<TargetId> {
    let (has_sramecc, has_xnack) = processor(gpu).map_or((false, false), |it| (it.has_sramecc, it.has_xnack));
    let mut settings = Vec::new();
    for sramecc in ways(gpu.sramecc, has_sramecc) {
        for xnack in ways(gpu.xnack, has_xnack) {
            settings.push(with_features(gpu, sramecc, xnack));
        }
    }
    settings
}

fn ways(stated: Option<bool>, applies: bool) -> Vec<Option<bool>> {
    if stated.is_none() && applies { vec![Some(false), Some(true)] } else { vec![stated] }
}

/// A key that puts gfx90a before gfx1030, and generic targets last.
pub fn listing_order(target: &TargetId) -> impl Ord + use<> {
    (target.processor.len(), target.clone())
}

/// The features that a target states, by their names.
pub fn features(target: &TargetId) -> impl Iterator<Item = (&'static str, bool)> + use<> {
    [("sramecc", target.sramecc), ("xnack", target.xnack)].into_iter().filter_map(|(name, on)| Some((name, on?)))
}

/// Reads a GPU as people type it: a target ID or a product such as `RX 7900 XTX`, in any letter case. The error for
/// an unknown one suggests the nearest name.
impl FromStr for TargetId {
    type Err = UnknownTarget;

    fn from_str(text: &str) -> Result<Self, UnknownTarget> {
        let mut target = from_file(&text.trim().to_ascii_lowercase());
        // `rocminfo` also prints a target ID after its triple.
        if let Some((_, id)) = split_triple(&target.processor).filter(|(triple, _)| triple.starts_with("amdgcn-")) {
            target = with_features(&from_file(id), target.sramecc, target.xnack);
        }
        if processor(&target).is_none() {
            match Vec::from_iter(product::processors_of(&target.processor))[..] {
                [] => {}
                [only] => target.processor = only.into(),
                ref several => {
                    return Err(UnknownTarget(format!("'{text}' can be {}; name one", several.join(" or "))));
                }
            }
        }
        if let Some((_, feature)) = target.processor.split_once(':').filter(|_| !text.contains('[')) {
            return Err(UnknownTarget(format!(
                "cannot read ':{feature}': a target ID may set 'sramecc' and 'xnack' once each, as in gfx90a:xnack-"
            )));
        }
        let Some(processor) = processor(&target).filter(|processor| processor.machine != 0) else {
            let hint = match nearest_name(&target.processor) {
                Some(name) => format!("did you mean {name}?"),
                None => "name one by target ID or product, such as gfx90a:xnack-, MI300X or 'RX 7900 XTX'".to_owned(),
            };
            return Err(UnknownTarget(format!("unknown GPU '{text}'; {hint}")));
        };
        for (feature, _) in features(&target) {
            if !(if feature == "xnack" { processor.has_xnack } else { processor.has_sramecc }) {
                return Err(UnknownTarget(format!("{} has no '{feature}' setting", target.processor)));
            }
        }
        Ok(target)
    }
}

fn nearest_name(name: &str) -> Option<&'static str> {
    let distance = |known: &&str| strsim::damerau_levenshtein(known, name);
    let processor = Processor::all().iter().map(|known| known.name).min_by_key(distance);
    let processor = processor.filter(|known| distance(known) <= 3);
    if name.starts_with('g') {
        processor
    } else {
        product::nearest(name).or(processor.filter(|known| distance(known) <= 1 || known.ends_with(name)))
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.processor)?;
        features(self).try_for_each(|(name, on)| write!(f, ":{name}{}", if on { '+' } else { '-' }))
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
            assert_eq!(shown(from_bundle_id(id)), target, "{id}");
        }
    }

    #[test]
    fn explains_a_mistyped_gpu() {
        let error = |text: &str| text.parse::<TargetId>().unwrap_err().to_string();
        assert_eq!(shown("GFX90A:XNACK-".parse().ok()), "gfx90a:xnack-");
        assert_eq!(shown("fiji".parse().ok()), "gfx803");
        assert!(error("gxf942").ends_with("did you mean gfx942?"));
        assert_eq!(shown("AMD Instinct MI300X:xnack+".parse().ok()), "gfx942:xnack+");
        assert_eq!(shown("amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-".parse().ok()), "gfx90a:sramecc+:xnack-");
        assert_eq!(error("840M"), "'840M' can be gfx1152 or gfx1153; name one");
        let list =
            parse_list("03:00.0 Display controller: Advanced Micro Devices, Inc. [AMD/ATI] Navi 31,MI210").unwrap();
        assert_eq!(list, ["gfx1100", "gfx90a"].map(from_file));
        assert!(error("RX 7900 XXT").contains("did you mean RX 7900 XT"));
        assert!(error("mi301x").ends_with("did you mean MI300X?"));
        assert!(error("GeForce RTX 4090").contains("by target ID or product"));
        assert!(error("gfx90a:xnack").starts_with("cannot read ':xnack'"));
        assert_eq!(error("gfx1100:xnack+"), "gfx1100 has no 'xnack' setting");
    }

    #[test]
    fn code_runs_where_processor_and_features_allow() {
        let runs = |code, gpu| from_file(code).runs_on(&from_file(gpu));
        assert!(runs("gfx90a", "gfx90a:xnack+") && runs("gfx90a:xnack-", "gfx90a") && runs("gfx11-generic", "gfx1151"));
        assert!(!runs("gfx90a:xnack-", "gfx90a:xnack+") && !runs("gfx9-generic", "gfx90a"));
        assert!(!runs("gfx1100", "gfx11-generic"));
    }
}
