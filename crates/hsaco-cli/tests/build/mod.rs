//! Builds code objects whose kernels claim whatever a test needs.
#![allow(dead_code, reason = "each test program uses a part")]

use crate::common::Folder;

/// A name with markup for HTML, Markdown and CSV, and a code that would clear a terminal.
pub const HOSTILE_NAME: &str = "=1+1,</script><img src=x>|`**b**`@team\x1b[2J";

#[derive(Clone, Copy)]
pub struct Kernel<'a> {
    pub name: &'a str,
    pub code: &'a str,
    pub vgprs: u32,
    pub sgprs: u32,
    pub lds: u32,
    pub scratch: u32,
    pub spills: u32,
    pub has_metadata: bool,
}

pub const PLAIN: Kernel =
    Kernel { name: "plain", code: "", vgprs: 10, sgprs: 12, lds: 0, scratch: 0, spills: 0, has_metadata: true };

/// `before` is source that goes before the kernels.
pub fn source(gpu: &str, before: &str, kernels: &[Kernel]) -> String {
    let mut source = format!(".amdgcn_target \"amdgcn-amd-amdhsa--{gpu}\"\n{before}\n");
    let mut metadata = String::new();
    let accum_offset =
        if gpu.starts_with("gfx90a") || gpu.starts_with("gfx942") { ".amdhsa_accum_offset 4" } else { "" };
    for &Kernel { name, code, vgprs, sgprs, lds, scratch, spills, has_metadata } in kernels {
        source += &format!(
            r#".text
.globl "{name}"
.protected "{name}"
.type "{name}", @function
.p2align 8
"{name}":
{code}
s_endpgm
.size "{name}", . - "{name}"
.rodata
.p2align 6
.amdhsa_kernel "{name}"
.amdhsa_next_free_vgpr {vgprs}
.amdhsa_next_free_sgpr 1
.amdhsa_group_segment_fixed_size {lds}
.amdhsa_private_segment_fixed_size {scratch}
{accum_offset}
.end_amdhsa_kernel
"#
        );
        if has_metadata {
            metadata += &format!(
                "- {{ .name: '{name}', .symbol: '{name}.kd', .vgpr_count: {vgprs}, .agpr_count: 0, .sgpr_count: {sgprs},
  .vgpr_spill_count: {spills}, .sgpr_spill_count: 0, .group_segment_fixed_size: {lds}, .kernarg_segment_size: 0,
  .private_segment_fixed_size: {scratch}, .kernarg_segment_align: 8, .wavefront_size: 64,
  .max_flat_workgroup_size: 256 }}\n"
            );
        }
    }
    if !metadata.is_empty() {
        source +=
            &format!(".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:\n{metadata}.end_amdgpu_metadata\n");
    }
    source
}

impl Folder {
    /// Assembles and links `kernels` for gfx942.
    pub fn build(&self, output: &str, kernels: &[Kernel]) {
        self.assemble(output, &source("gfx942", "", kernels));
    }

    pub fn assemble(&self, output: &str, source: &str) {
        self.write("source.s", source);
        // This makes the folder.
        self.write(output, "");
        let ran = self.run(&format!("asm source.s -o {output}"));
        assert_eq!(ran.code, 0, "{ran:?}");
    }

    /// The JSON that a command prints, whatever its exit code.
    pub fn json(&self, line: &str) -> serde_json::Value {
        let ran = self.run(&format!("{line} --json"));
        serde_json::from_str(&ran.out).unwrap_or_else(|error| panic!("{error}: {ran:?}"))
    }
}
