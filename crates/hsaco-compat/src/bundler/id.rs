//! The IDs of entries: `kind-arch-vendor-os-environment-target`.

use std::fmt;

use hsaco_gpu::TargetId;

const KINDS: [&str; 4] = ["host", "hip", "hipv4", "openmp"];
/// How the architectures of hosts and devices start.
const ARCHITECTURES: [&str; 18] = [
    "amdgcn",
    "r600",
    "spir",
    "nvptx",
    "x86_64",
    "amd64",
    "i386",
    "i486",
    "i586",
    "i686",
    "aarch64",
    "arm",
    "powerpc",
    "ppc",
    "riscv",
    "loongarch",
    "s390x",
    "systemz",
];

/// In the form that the bundler writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Id {
    kind: String,
    /// With four parts.
    triple: String,
    /// As it was given; empty for a host.
    target: String,
}

impl Id {
    /// An ID in a file, which may have been written by any version.
    pub fn from_file(text: &str) -> Self {
        let mut parts: Vec<&str> = text.splitn(5, '-').collect();
        parts.resize(5, "");
        // Old IDs have no environment.
        let rest = parts[4];
        let (environment, target) =
            if rest.starts_with("gfx") { ("", rest) } else { rest.split_once('-').unwrap_or((rest, "")) };
        let environment = match (parts[3], or_unknown(environment)) {
            ("amdhsa", "unknown") => "",
            (_, environment) => environment,
        };
        let triple = [parts[1], or_unknown(parts[2]), or_unknown(parts[3]), environment].join("-");
        Self { kind: parts[0].to_owned(), triple, target: target.to_owned() }
    }

    /// An ID on the command line.
    pub fn parse(text: &str) -> Result<Self, String> {
        let id = Self::from_file(text);
        if text.split('-').count() < 5 {
            Err(format!("target '{text}' does not have the form <kind>-<arch>-<vendor>-<os>-<env>[-<target id>]"))
        } else if !KINDS.contains(&&*id.kind) {
            Err(format!("invalid target '{text}', unknown offloading kind '{}'", id.kind))
        } else if !ARCHITECTURES.iter().any(|known| id.triple.starts_with(known)) {
            Err(format!("invalid target '{text}', unknown target triple '{}'", id.triple))
        } else {
            Ok(id)
        }
    }

    pub fn is_host(&self) -> bool {
        self.kind == "host"
    }

    pub fn is_hip(&self) -> bool {
        self.kind.starts_with("hip")
    }

    pub fn architecture(&self) -> &str {
        self.triple.split('-').next().unwrap_or_default()
    }

    /// Whether this entry will do for `wanted`, which must state every feature that the entry does.
    pub fn serves(&self, wanted: &Self, hip_is_openmp: bool) -> bool {
        let (ours, theirs) = (hsaco_gpu::target::from_file(&self.target), hsaco_gpu::target::from_file(&wanted.target));
        (self.kind == wanted.kind || self.is_like_hip(hip_is_openmp) && wanted.is_like_hip(hip_is_openmp))
            && self.triple == wanted.triple
            && ours.processor_name() == theirs.processor_name()
            && (ours.xnack().is_none() || ours.xnack() == theirs.xnack())
            && (ours.sramecc().is_none() || ours.sramecc() == theirs.sramecc())
    }

    fn is_like_hip(&self, hip_is_openmp: bool) -> bool {
        self.is_hip() || hip_is_openmp && self.kind == "openmp"
    }

    /// Two entries for one processor must state the same features, or a GPU could match both.
    pub fn first_conflict(ids: &[Self]) -> Option<(&Self, &Self)> {
        for (at, first) in ids.iter().enumerate() {
            if let Some(second) = ids[at + 1..].iter().find(|second| first.conflicts_with(second)) {
                return Some((first, second));
            }
        }
        None
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        let (ours, theirs) = (hsaco_gpu::target::from_file(&self.target), hsaco_gpu::target::from_file(&other.target));
        (&self.kind, &self.triple, ours.processor_name()) == (&other.kind, &other.triple, theirs.processor_name())
            && stated_features(&ours) != stated_features(&theirs)
    }
}

fn stated_features(target: &TargetId) -> (bool, bool) {
    (target.xnack().is_some(), target.sramecc().is_some())
}

fn or_unknown(part: &str) -> &str {
    if part.is_empty() { "unknown" } else { part }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}-{}-{}", self.kind, self.triple, self.target)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A slash stands for AMD's triple.
    fn id(text: &str) -> Id {
        Id::from_file(&text.replace('/', "-amdgcn-amd-amdhsa--"))
    }

    fn serves(entry: &str, wanted: &str) -> bool {
        id(entry).serves(&id(wanted), false)
    }

    #[test]
    fn writes_one_spelling() {
        for (given, written) in [
            ("host-x86_64-unknown-linux-gnu", "host-x86_64-unknown-linux-gnu-"),
            ("host-x86_64-unknown-linux--", "host-x86_64-unknown-linux-unknown-"),
            ("hipv4-amdgcn-amd-amdhsa-unknown-gfx11-generic", "hipv4-amdgcn-amd-amdhsa--gfx11-generic"),
            ("hip-amdgcn-amd-amdhsa-gfx906:xnack-", "hip-amdgcn-amd-amdhsa--gfx906:xnack-"),
        ] {
            assert_eq!(Id::parse(given).unwrap().to_string(), written);
        }
    }

    #[test]
    fn an_entry_serves_requests_that_say_as_much() {
        assert!(
            serves("hip/gfx90a", "hipv4/gfx90a:xnack-") && serves("hip/gfx90a:xnack+", "hip/gfx90a:sramecc-:xnack+")
        );
        assert!(!serves("hip/gfx90a:xnack+", "hip/gfx90a") && !serves("hip/gfx90a", "hip/gfx908"));
        assert!(!serves("hip/gfx90a", "openmp/gfx90a") && id("hip/gfx90a").serves(&id("openmp/gfx90a"), true));
    }
}
