//! What files are to run on: some GPUs, and a release of ROCm.

use std::path::Path;
use std::{env, fs};

use hsaco_gpu::{TargetId, target};
use hsaco_runtime::Release;
use hsaco_runtime::release::NODE_OVERRIDES;

use super::Error;

/// Has a numbered folder for each CPU and GPU.
pub const TOPOLOGY: &str = "/sys/devices/virtual/kfd/kfd/topology/nodes";
/// Makes the runtime take every GPU for another processor or, with `_N` after it, the GPU of one node.
pub const OVERRIDE_VARIABLE: &str = "HSA_OVERRIDE_GFX_VERSION";
/// Each picks among the GPUs that the one before has left. Of the names in a row, the first that is set counts.
const VISIBLE_VARIABLES: [&[&str]; 2] = [&["ROCR_VISIBLE_DEVICES"], &["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"]];
const CAPABILITY_SRAMECC: u64 = 0x0400_0000;

/// The GPUs and the runtime that [`check_on`](super::check_on) is asked about.
#[derive(Clone, Debug)]
pub struct Machine {
    devices: Vec<Device>,
    /// Whether the GPUs are in one machine, and not each a question of its own.
    pub(crate) is_one: bool,
    pub(crate) asked_release: Option<Release>,
    pub(crate) installed_release: Option<Release>,
    notes: Vec<String>,
}

#[derive(Clone, Debug)]
struct Device {
    /// What the runtime takes it for.
    gpu: TargetId,
    /// The same, for a runtime that knows overrides for one node.
    gpu_by_node: TargetId,
    unique_id: Option<u64>,
    is_overridden: bool,
}

/// The kinds of GPU for which the runtime on this machine would look for code: those of [`Machine::this`].
pub fn machine_gpus() -> Result<Vec<TargetId>, Error> {
    Ok(Machine::this()?.gpus(NODE_OVERRIDES))
}

impl Machine {
    /// Any machine that has one of `gpus`.
    pub fn with_gpus(gpus: &[TargetId]) -> Self {
        let mut devices = Vec::new();
        for gpu in gpus {
            devices.push(Device { gpu: gpu.clone(), gpu_by_node: gpu.clone(), unique_id: None, is_overridden: false });
        }
        Self { devices, is_one: false, asked_release: None, installed_release: None, notes: Vec::new() }
    }

    /// This machine: its runtime, and the GPUs that Linux's driver lists and the environment leaves visible, with
    /// `HSA_OVERRIDE_GFX_VERSION` applied.
    ///
    /// It is an error if there is no such GPU, as on any other system. `xnack` is left unstated: the runtime decides it.
    pub fn this() -> Result<Self, Error> {
        let machine = with_topology(TOPOLOGY.as_ref())?;
        Ok(Self { installed_release: hsaco_runtime::libraries::installed_release(), ..machine })
    }

    /// The same with this release's runtime, whatever is installed and whatever a file is linked to.
    #[must_use]
    pub fn rocm(self, release: Release) -> Self {
        Self { asked_release: Some(release), ..self }
    }

    /// Each kind once, in the runtime's order.
    pub(crate) fn gpus(&self, release: Release) -> Vec<TargetId> {
        let mut gpus = Vec::new();
        for device in &self.devices {
            let gpu = if release >= NODE_OVERRIDES { &device.gpu_by_node } else { &device.gpu };
            if !gpus.contains(gpu) {
                gpus.push(gpu.clone());
            }
        }
        gpus
    }

    /// Those of any release.
    pub(crate) fn possible_gpus(&self) -> Vec<TargetId> {
        self.devices.iter().flat_map(|device| [device.gpu.clone(), device.gpu_by_node.clone()]).collect()
    }
}

/// What the environment has changed about a machine's GPUs.
pub fn machine_notes(machine: &Machine) -> &[String] {
    &machine.notes
}

/// The GPUs of [`Machine::this`], but from a copy of [`TOPOLOGY`].
pub fn with_topology(nodes: &Path) -> Result<Machine, Error> {
    let (mut devices, mut notes) = (devices_in(nodes)?, Vec::new());
    for names in VISIBLE_VARIABLES {
        let Some((name, list)) = names.iter().find_map(|name| Some((name, env::var_os(name)?))) else { continue };
        let (list, count) = (list.to_string_lossy(), devices.len());
        devices = visible(&devices, &list);
        match devices.len() {
            0 => return Err(Error(format!("{name} is '{list}', which leaves no GPU visible"))),
            left if left < count => notes.push(format!("{name} leaves {left} of {count} GPUs visible")),
            _ => {}
        }
    }
    let overridden = devices.iter().filter(|device| device.is_overridden);
    let mut overridden: Vec<_> = overridden.map(|device| device.gpu_by_node.to_string()).collect();
    overridden.dedup();
    if !overridden.is_empty() {
        notes.push(format!("{OVERRIDE_VARIABLE} makes the runtime look for {}", overridden.join(", ")));
    }
    Ok(Machine { devices, is_one: true, asked_release: None, installed_release: None, notes })
}

fn devices_in(nodes: &Path) -> Result<Vec<Device>, Error> {
    let none = format!("found no AMD GPU in {}", nodes.display());
    let folders = fs::read_dir(nodes).map_err(|error| Error(format!("{none}: {error}")))?.flatten();
    let mut numbered: Vec<(u32, _)> =
        folders.filter_map(|node| Some((node.file_name().to_str()?.parse().ok()?, node.path()))).collect();
    numbered.sort();
    let for_all = overriding_version(OVERRIDE_VARIABLE)?;
    let mut devices = Vec::new();
    for (number, node) in numbered {
        // In a container, the GPUs that were not passed in cannot be read.
        let Ok(properties) = fs::read_to_string(node.join("properties")) else { continue };
        let Some(version @ 1..) = property(&properties, "gfx_target_version") else { continue };
        let version = for_all.unwrap_or([version / 10_000, version / 100 % 100, version % 100]);
        let for_node = overriding_version(&format!("{OVERRIDE_VARIABLE}_{number}"))?;
        let sramecc = property(&properties, "capability").map(|bits| bits & CAPABILITY_SRAMECC != 0);
        devices.push(Device {
            gpu: gpu_with_version(version, sramecc),
            gpu_by_node: gpu_with_version(for_node.unwrap_or(version), sramecc),
            unique_id: property(&properties, "unique_id"),
            is_overridden: for_node.or(for_all).is_some(),
        });
    }
    if devices.is_empty() { Err(Error(none)) } else { Ok(devices) }
}

fn property(properties: &str, name: &str) -> Option<u64> {
    properties.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.trim().parse().ok())
}

fn gpu_with_version([major, minor, stepping]: [u64; 3], sramecc: Option<bool>) -> TargetId {
    let gpu = target::from_file(&format!("gfx{major}{minor:x}{stepping:x}"));
    let has_sramecc = target::processor(&gpu).is_some_and(|processor| processor.has_sramecc);
    target::with_features(&gpu, sramecc.filter(|_| has_sramecc), None)
}

fn overriding_version(variable: &str) -> Result<Option<[u64; 3]>, Error> {
    let Some(text) = env::var_os(variable).filter(|text| !text.is_empty()) else { return Ok(None) };
    let text = text.to_string_lossy();
    let numbers: Option<Vec<u64>> = text.trim().split('.').map(|number| number.parse().ok()).collect();
    let version = numbers.and_then(|numbers| numbers.try_into().ok());
    version.map(Some).ok_or_else(|| Error(format!("{variable} is '{text}', and not three numbers such as 11.0.0")))
}

/// The devices that a list names, by index or as `GPU-` and the start of a unique ID. A bad word ends it.
fn visible(devices: &[Device], list: &str) -> Vec<Device> {
    let mut indices = Vec::new();
    for word in list.split(',').map(|word| word.trim().to_ascii_lowercase()) {
        let index = match word.strip_prefix("gpu-") {
            Some(start) => devices.iter().position(|it| it.unique_id.is_some_and(|id| is_id_start(start, id))),
            None => word.parse().ok().filter(|&index| index < devices.len()),
        };
        match index {
            Some(index) if !indices.contains(&index) => indices.push(index),
            Some(_) => {}
            None => break,
        }
    }
    indices.into_iter().map(|index| devices[index].clone()).collect()
}

fn is_id_start(start: &str, id: u64) -> bool {
    !start.is_empty() && format!("{id:016x}").starts_with(start)
}
