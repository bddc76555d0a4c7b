//! Files and folders that are named for GPUs, among which a program chooses by name.

use std::path::Path;

use hsaco_container::Origin;
use hsaco_gpu::{Processor, TargetId, target};

/// After a processor's name, this makes it another target.
const STRICT: &str = "-strict";

/// The GPUs in a file's name: processors, generic targets, and families such as `gfx11xx`, where `x` is any digit.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct GpuNames(Vec<String>);

impl GpuNames {
    pub fn in_name(name: &str) -> Self {
        let name = name.to_ascii_lowercase().replace('_', "-");
        let mut names: Vec<_> = name.split("gfx").skip(1).filter_map(name_at).map(|it| format!("gfx{it}")).collect();
        names.sort();
        names.dedup();
        Self(names)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one of them stands for `gpu`, or for a part of it if that is a generic target.
    pub fn cover(&self, gpu: &TargetId) -> bool {
        let name = gpu.processor_name();
        let family = target::processor(gpu).and_then(|processor| processor.family);
        let members = Processor::all().iter().filter(|member| member.family == Some(name)).map(|member| member.name);
        members.chain([name]).chain(family).any(|name| self.0.iter().any(|pattern| matches(pattern, name)))
    }

    /// Whether a GPU that the other names as it is, is among these.
    pub fn overlap(&self, other: &Self) -> bool {
        other.0.iter().any(|name| self.0.iter().any(|pattern| matches(pattern, name)))
    }
}

/// What follows `gfx` at the start of `text`, if it names GPUs.
fn name_at(text: &str) -> Option<String> {
    if let Some((version, _)) = text.split_once("-generic")
        && (1..=4).contains(&version.len())
        && version.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
    {
        return Some(format!("{version}-generic"));
    }
    let major_size = match text.as_bytes() {
        [b'1', b'0'..=b'9', ..] => 2,
        [b'6'..=b'9', ..] => 1,
        _ => return None,
    };
    // More may follow at once, as the count of compute units does in MIOpen's `gfx90a68`.
    match text.as_bytes()[major_size..] {
        [b'0'..=b'9' | b'x', b'0'..=b'9' | b'a'..=b'f' | b'x', ..] => {
            let (name, rest) = text.split_at(major_size + 2);
            Some(if rest.starts_with(STRICT) { format!("{name}{STRICT}") } else { name.to_owned() })
        }
        // Inside a kernel's name, a generation only says where its source came from.
        [] | [b'.', ..] => Some(format!("{}xx", &text[..major_size])),
        _ => None,
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern.len() == name.len()
        && pattern.bytes().zip(name.bytes()).all(|(ours, theirs)| ours == b'x' || ours == theirs)
}

/// A part of a path that names GPUs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label {
    /// All that lies beside that part: the path up to it, with `*` in its place.
    pub set: Origin,
    pub names: GpuNames,
}

/// The labels on the way from `root` to a file, outermost first.
pub fn labels(file: &Origin, root: &Path) -> Vec<Label> {
    let mut labels = Vec::new();
    let mut folder = root.to_owned();
    for part in file.path.strip_prefix(root).into_iter().flatten() {
        add(&mut labels, &part.to_string_lossy(), || Origin::new(&folder.join("*")));
        folder.push(part);
    }
    let mut package = Origin::new(&file.path);
    for member in file.members.iter() {
        let mut start = 0;
        for part in member.split('/') {
            add(&mut labels, part, || package.member(&format!("{}*", &member[..start])));
            start += part.len() + 1;
        }
        package = package.member(member);
    }
    labels
}

/// Leaves out each that repeats the one before: in `gfx942/gemm_gfx942.co`, the choice is among the folders.
pub fn drop_repeated(labels: &mut Vec<Label>) {
    labels.dedup_by(|inner, outer| inner.names == outer.names);
}

fn add(labels: &mut Vec<Label>, name: &str, set: impl FnOnce() -> Origin) {
    let names = GpuNames::in_name(name);
    if !names.is_empty() {
        labels.push(Label { set: set(), names });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_covers_its_processors() {
        for (name, covered, other) in [
            ("Kernels.so-000-gfx90a-xnack+.hsaco", "gfx90a", "gfx908"),
            ("gfx90a68.kdb", "gfx90a", "gfx906"),
            ("amd-gfx11xx", "gfx1151", "gfx1200"),
            ("blas_gfx110X.kpack", "gfx1103", "gfx1150"),
            ("a_gfx10_3_generic.co", "gfx1036", "gfx1010"),
            ("gfx9-4-generic", "gfx950", "gfx90a"),
            ("k_gfx1250-strict.co", "gfx1250-strict", "gfx1250"),
            ("gfx12", "gfx1201", "gfx1100"),
            ("gfx942_gfx950", "gfx950", "gfx90a"),
            ("gfx11xx", "gfx11-generic", "gfx12-generic"),
        ] {
            let names = GpuNames::in_name(name);
            assert!(names.cover(&target::from_file(covered)) && !names.cover(&target::from_file(other)), "{name}");
        }
        for name in ["libSDL2_gfx.so", "gfx", "gfx1", "gfx2d", "gfx9é-generic", "gemm_gfx9_f16.co"] {
            assert!(GpuNames::in_name(name).is_empty(), "{name}");
        }
    }

    #[test]
    fn labels_start_below_the_root() {
        let file = Origin::new("gfx90a/lib/gfx11xx/a_gfx11xx.zip".as_ref()).member("k/b_gfx1100.co");
        let mut labels = labels(&file, "gfx90a".as_ref());
        drop_repeated(&mut labels);
        let sets: Vec<_> = labels.iter().map(|label| label.set.to_string()).collect();
        assert_eq!(sets, ["gfx90a/lib/*", "gfx90a/lib/gfx11xx/a_gfx11xx.zip(k/*)"]);
    }
}
