	.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"

	.amdhsa_code_object_version 5

	.globl	plain
	.p2align	8
plain:
	.long	0
	.p2align	8
late:
	.long	0
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel plain
		.amdhsa_group_segment_fixed_size 1024
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 16
		.amdhsa_user_sgpr_count 6
		.amdhsa_user_sgpr_private_segment_buffer 0
		.amdhsa_user_sgpr_dispatch_ptr 0
		.amdhsa_user_sgpr_queue_ptr 0
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 0
		.amdhsa_user_sgpr_flat_scratch_init 0
		.amdhsa_user_sgpr_kernarg_preload_length 4
		.amdhsa_user_sgpr_kernarg_preload_offset 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_system_sgpr_private_segment_wavefront_offset 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 0
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 0
		.amdhsa_next_free_vgpr 41
		.amdhsa_next_free_sgpr 6
		.amdhsa_accum_offset 24
		.amdhsa_reserve_vcc 1
		.amdhsa_reserve_flat_scratch 1
		.amdhsa_reserve_xnack_mask 1
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 0
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 0
		.amdhsa_fp16_overflow 0
		.amdhsa_tg_split 0
		.amdhsa_exception_fp_ieee_invalid_op 0
		.amdhsa_exception_fp_denorm_src 0
		.amdhsa_exception_fp_ieee_div_zero 0
		.amdhsa_exception_fp_ieee_overflow 0
		.amdhsa_exception_fp_ieee_underflow 0
		.amdhsa_exception_fp_ieee_inexact 0
		.amdhsa_exception_int_div_zero 0
	.end_amdhsa_kernel

	.amdhsa_kernel late
		.amdhsa_group_segment_fixed_size 0
		.amdhsa_private_segment_fixed_size max(8, late.stack)
		.amdhsa_kernarg_size 0
		.amdhsa_user_sgpr_count 0
		.amdhsa_user_sgpr_private_segment_buffer 0
		.amdhsa_user_sgpr_dispatch_ptr 0
		.amdhsa_user_sgpr_queue_ptr 0
		.amdhsa_user_sgpr_kernarg_segment_ptr 0
		.amdhsa_user_sgpr_dispatch_id 0
		.amdhsa_user_sgpr_flat_scratch_init 0
		.amdhsa_user_sgpr_kernarg_preload_length 0
		.amdhsa_user_sgpr_kernarg_preload_offset 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_uses_dynamic_stack ((late.vcc<<11)&2048)>>11
		.amdhsa_system_sgpr_private_segment_wavefront_offset 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 0
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 0
		.amdhsa_next_free_vgpr totalnumvgprs(late.agprs, late.vgprs)
		.amdhsa_next_free_sgpr late.sgprs
		.amdhsa_accum_offset 8
		.amdhsa_reserve_vcc late.vcc
		.amdhsa_reserve_flat_scratch 1
		.amdhsa_reserve_xnack_mask 1
		.amdhsa_float_round_mode_32 ((((11272192|((alignto(max(totalnumvgprs(late.agprs, late.vgprs), 1), 8)/8)-1))&~960)|(((alignto(max(late.sgprs+extrasgprs(late.vcc, 1, 1), 1), 8)/8)-1)<<6))&12288)>>12
		.amdhsa_float_round_mode_16_64 ((((11272192|((alignto(max(totalnumvgprs(late.agprs, late.vgprs), 1), 8)/8)-1))&~960)|(((alignto(max(late.sgprs+extrasgprs(late.vcc, 1, 1), 1), 8)/8)-1)<<6))&49152)>>14
		.amdhsa_float_denorm_mode_32 ((((11272192|((alignto(max(totalnumvgprs(late.agprs, late.vgprs), 1), 8)/8)-1))&~960)|(((alignto(max(late.sgprs+extrasgprs(late.vcc, 1, 1), 1), 8)/8)-1)<<6))&196608)>>16
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_fp16_overflow ((((11272192|((alignto(max(totalnumvgprs(late.agprs, late.vgprs), 1), 8)/8)-1))&~960)|(((alignto(max(late.sgprs+extrasgprs(late.vcc, 1, 1), 1), 8)/8)-1)<<6))&67108864)>>26
		.amdhsa_tg_split 0
		.amdhsa_exception_fp_ieee_invalid_op 0
		.amdhsa_exception_fp_denorm_src 0
		.amdhsa_exception_fp_ieee_div_zero 0
		.amdhsa_exception_fp_ieee_overflow 0
		.amdhsa_exception_fp_ieee_underflow 0
		.amdhsa_exception_fp_ieee_inexact 0
		.amdhsa_exception_int_div_zero 0
	.end_amdhsa_kernel

.set late.stack, 48
	.no_dead_strip	late.stack
.set late.vgprs, 7
	.no_dead_strip	late.vgprs
.set late.agprs, 30
	.no_dead_strip	late.agprs
.set late.sgprs, 33
	.no_dead_strip	late.sgprs
.set late.vcc, 1
	.no_dead_strip	late.vcc
	.amdgpu_metadata
---
amdhsa.kernels:
  - .args:
      - .address_space:  global
        .is_const:       true
        .name:           n
        .offset:         0
        .size:           8
        .value_kind:     global_buffer
      - .offset:         8
        .size:           8
        .type_name:      'float*'
        .value_kind:     by_value
    .group_segment_fixed_size: 1024
    .kernarg_segment_align: 8
    .kernarg_segment_size: 16
    .language:       OpenCL C
    .max_flat_workgroup_size: 256
    .name:           plain
    .private_segment_fixed_size: 0
    .sgpr_count:     20
    .symbol:         plain.kd
    .vgpr_count:     41
    .wavefront_size: 64
amdhsa.printf:
  - '1:1:4:it''s %d\n'
  - '2:tab	here'
amdhsa.version:
  - 1
  - 2
...

	.end_amdgpu_metadata

