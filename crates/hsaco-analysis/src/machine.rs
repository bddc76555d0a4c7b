//! The GPUs of this machine, as Linux's driver lists them.

use std::fs;
use std::path::Path;

use hsaco_gpu::TargetId;

use super::Error;

/// Has a numbered folder for each CPU and GPU.
pub const TOPOLOGY: &str = "/sys/devices/virtual/kfd/kfd/topology/nodes";
/// Makes the runtime take every GPU for another processor.
pub const OVERRIDE_VARIABLE: &str = "HSA_OVERRIDE_GFX_VERSION";
const CAPABILITY_SRAMECC: u64 = 0x0400_0000;

/// The kinds of GPU for which the runtime on this machine would look for code, with `HSA_OVERRIDE_GFX_VERSION` applied.
///
/// It is an error if there is none, as on any system but Linux. `xnack` is left unstated: the runtime decides it.
pub fn machine_gpus() -> Result<Vec<TargetId>, Error> {
    gpus_in(TOPOLOGY.as_ref())
}

/// The same as [`machine_gpus`], from a copy of [`TOPOLOGY`].
pub fn gpus_in(nodes: &Path) -> Result<Vec<TargetId>, Error> {
    let none = |cause: &dyn std::fmt::Display| Error(format!("found no AMD GPU in {}{cause}", nodes.display()));
    let forced = std::env::var_os(OVERRIDE_VARIABLE).filter(|text| !text.is_empty());
    let forced = forced.map(|text| overriding_version(&text.to_string_lossy())).transpose()?;
    let folders = fs::read_dir(nodes).map_err(|error| none(&format_args!(": {error}")))?.flatten();
    let mut numbered: Vec<(u32, _)> =
        folders.filter_map(|node| Some((node.file_name().to_str()?.parse().ok()?, node.path()))).collect();
    numbered.sort();
    let mut gpus = Vec::new();
    // In a container, the GPUs that were not passed in cannot be read.
    for properties in numbered.iter().filter_map(|(_, node)| fs::read_to_string(node.join("properties")).ok()) {
        let property = |name| properties.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<u64>().ok());
        let Some(version @ 1..) = property("gfx_target_version ") else { continue };
        let [major, minor, stepping] = forced.unwrap_or([version / 10_000, version / 100 % 100, version % 100]);
        let gpu = hsaco_gpu::target::from_file(&format!("gfx{major}{minor:x}{stepping:x}"));
        let has_sramecc = hsaco_gpu::target::processor(&gpu).is_some_and(|processor| processor.has_sramecc);
        let sramecc = property("capability ").filter(|_| has_sramecc).map(|bits| bits & CAPABILITY_SRAMECC != 0);
        let gpu = hsaco_gpu::target::with_features(&gpu, sramecc, None);
        if !gpus.contains(&gpu) {
            gpus.push(gpu);
        }
    }
    if gpus.is_empty() { Err(none(&"")) } else { Ok(gpus) }
}

fn overriding_version(text: &str) -> Result<[u64; 3], Error> {
    let numbers: Option<Vec<u64>> = text.trim().split('.').map(|number| number.parse().ok()).collect();
    let version = numbers.and_then(|numbers| numbers.try_into().ok());
    version.ok_or_else(|| Error(format!("{OVERRIDE_VARIABLE} is '{text}', and not three numbers such as 11.0.0")))
}
