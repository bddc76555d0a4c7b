//! Builds a kernel at run time, as a JIT compiler does: `cargo run -p hsaco --example build_kernel`.

use std::error::Error;

use hsaco::analysis::CodeObject;
use hsaco::asm::Assembler;
use hsaco::link::Linker;

/// Each work-item of one work-group stores `VALUE` in its own word of a buffer.
const SOURCE: &str = "
    .text
    .globl fill
    .p2align 8
    .type fill, @function
fill:
    s_load_dwordx2 s[0:1], s[0:1], 0
    v_lshlrev_b32 v0, 2, v0
    v_mov_b32 v1, VALUE
    s_waitcnt lgkmcnt(0)
    global_store_dword v0, v1, s[0:1]
    s_endpgm
    .size fill, . - fill

    .rodata
    .p2align 6
    .amdhsa_kernel fill
        .amdhsa_kernarg_size 8
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_next_free_vgpr 2
        .amdhsa_next_free_sgpr 3
        .amdhsa_accum_offset 4
    .end_amdhsa_kernel

    .amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: fill
    .symbol: fill.kd
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 9
    .vgpr_count: 2
    .max_flat_workgroup_size: 256
    .args:
      - { .size: 8, .offset: 0, .value_kind: global_buffer, .address_space: global }
    .end_amdgpu_metadata
";

fn main() -> Result<(), Box<dyn Error>> {
    let assembler = Assembler::new().target("MI300X".parse()?).define("VALUE", 42);
    let linked = Linker::new().build(&assembler, &[("fill.s", SOURCE.as_bytes())])?;
    linked.diagnostics.iter().for_each(|diagnostic| eprintln!("{diagnostic}"));
    linked.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));

    // These are the bytes for `hipModuleLoadData`. Here they are only read back.
    for instruction in CodeObject::parse(&linked.code_object)?.instructions("fill")? {
        println!("{:#06x}  {}", instruction.address, instruction.text);
    }
    Ok(())
}
