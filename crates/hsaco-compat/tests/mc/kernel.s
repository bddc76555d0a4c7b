; mc -triple=amdgcn-amd-amdhsa -mcpu=gfx90a
.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
.amdhsa_code_object_version 5
.globl plain
.p2align 8
plain: .long 0
.p2align 8
late: .long 0
.rodata
.p2align 6
.amdhsa_kernel plain
  .amdhsa_group_segment_fixed_size 1024
  .amdhsa_kernarg_size 16
  ; A comment.
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_user_sgpr_kernarg_preload_length 4
  .amdhsa_next_free_vgpr 41
  .amdhsa_next_free_sgpr 1
  .amdhsa_accum_offset 24
  .amdhsa_ieee_mode 0
.end_amdhsa_kernel
.amdhsa_kernel late
  .amdhsa_private_segment_fixed_size max(8, late.stack)
  .amdhsa_next_free_vgpr totalnumvgprs(late.agprs, late.vgprs)
  .amdhsa_next_free_sgpr late.sgprs
  .amdhsa_accum_offset 8
  .amdhsa_reserve_vcc late.vcc
  .amdhsa_uses_dynamic_stack late.vcc
.end_amdhsa_kernel
.set late.stack, 48
.set late.vgprs, 7
.set late.agprs, 30
.set late.sgprs, 33
.set late.vcc, 1
.amdgpu_metadata
---
amdhsa.version: [ 1, 2 ]   ; The assembler's comments count too.
amdhsa.printf:
- '1:1:4:it''s %d\n'
- "2:tab\there"
amdhsa.kernels:
  - .name: plain  # And YAML's.
    .symbol: plain.kd
    .language: OpenCL C
    .kernarg_segment_size: 0x10
    .group_segment_fixed_size: 1024
    .private_segment_fixed_size: 0
    .kernarg_segment_align: 8
    .wavefront_size: 64
    .sgpr_count: 20
    .vgpr_count: 41
    .max_flat_workgroup_size: 256
    .args:
    - { .size: 8, .offset: 0, .value_kind: global_buffer, .name: !str n,
    .address_space: global, .is_const: true }
    - .size: 8
      .offset: 8
      .value_kind: by_value
      .type_name: 'float*'
...
.end_amdgpu_metadata
