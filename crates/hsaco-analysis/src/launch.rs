//! What a launch adds to a kernel, and what Triton has recorded of that beside its code objects.

use std::path::Path;

use hsaco_container::Origin;
use hsaco_io::Region;
use hsaco_io::text::decode;
use serde::Deserialize;

use crate::{CodeObject, Error, Kernel};

/// Triton's files have about a kilobyte.
const LARGEST_TRITON_FILE: u64 = 1 << 20;

/// What is known of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Launch {
    pub dynamic_lds_bytes: Option<u32>,
    pub workgroup_size: Option<u32>,
}

/// The fields of `NAME.json` that tell how Triton launches the kernel in `NAME.hsaco`.
#[derive(Deserialize)]
struct TritonLaunch {
    name: Option<String>,
    shared: u32,
    num_warps: u32,
    warp_size: Option<u32>,
}

impl TritonLaunch {
    /// `None` if there is no such file, or if it is not Triton's.
    fn read(path: &Path) -> Result<Option<Self>, Box<dyn std::error::Error>> {
        if !path.is_file() {
            return Ok(None);
        }
        let bytes = Region::open(path)?.window(0, LARGEST_TRITON_FILE).load()?;
        let text = decode(&bytes);
        let is_tritons = String::from_utf8_lossy(&text).contains("\"num_warps\":");
        let is_json = serde_json::from_slice::<serde::de::IgnoredAny>(&text).is_ok();
        // Any JSON beside a file with Triton's extension may be a damaged one of Triton's.
        if !is_tritons && (is_json || !path.with_extension("hsaco").is_file()) {
            return Ok(None);
        }
        Ok(Some(serde_json::from_slice(&text)?))
    }

    fn of(&self, kernel: &Kernel) -> Option<Launch> {
        let workgroup_size = self.num_warps.saturating_mul(self.warp_size.unwrap_or(kernel.wave_size));
        let launch = Launch { dynamic_lds_bytes: Some(self.shared), workgroup_size: Some(workgroup_size.max(1)) };
        self.name.as_ref().is_none_or(|name| *name == kernel.name).then_some(launch)
    }
}

impl CodeObject<'_> {
    /// Takes the launch that Triton has recorded beside the file, which must be this code object and no more.
    pub(crate) fn read_triton_launch(&mut self, file: &Origin) -> Result<(), Error> {
        if !file.members.is_empty() {
            return Ok(());
        }
        let path = file.path.with_extension("json");
        let triton = TritonLaunch::read(&path)
            .map_err(|cause| Error(format!("the LDS of its launch cannot be read from {}: {cause}", path.display())))?;
        for index in 0..self.kernels.len() {
            if let Some(launch) = triton.as_ref().and_then(|triton| triton.of(&self.kernels[index])) {
                self.launch(index, launch);
            }
        }
        Ok(())
    }

    /// Works a kernel's occupancy out again. What `launch` leaves open stays as it was.
    pub(crate) fn launch(&mut self, index: usize, launch: Launch) {
        let kernel = &mut self.kernels[index];
        kernel.dynamic_lds_bytes = launch.dynamic_lds_bytes.or(kernel.dynamic_lds_bytes);
        kernel.workgroup_size = launch.workgroup_size.or(kernel.workgroup_size);
        if let Some(registers) = &self.sites[index].registers {
            registers.set_occupancy(kernel);
        }
    }
}

/// Parses a code object that is a whole file on disk, with the launch that Triton has recorded for it.
pub fn parse_file<'a>(bytes: &'a [u8], file: &Origin) -> Result<CodeObject<'a>, Error> {
    let mut object = CodeObject::parse(bytes)?;
    object.read_triton_launch(file)?;
    Ok(object)
}
