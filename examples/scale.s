; Multiplies each float of a buffer by FACTOR. Build it with: hsaco asm examples/scale.s -o scale.co
	.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"

	.ifndef FACTOR
	.set FACTOR, 2
	.endif

	.text
	.globl scale
	.p2align 8
	.type scale, @function
scale:
	s_load_dwordx2 s[0:1], s[0:1], 0x0
	v_lshl_add_u32 v0, s2, 8, v0
	v_lshlrev_b32 v0, 2, v0
	v_cvt_f32_i32 v2, FACTOR
	s_waitcnt lgkmcnt(0)
	global_load_dword v1, v0, s[0:1]
	s_waitcnt vmcnt(0)
	v_mul_f32 v1, v1, v2
	global_store_dword v0, v1, s[0:1]
	s_endpgm
	.size scale, .-scale

	.rodata
	.p2align 6
	.amdhsa_kernel scale
		.amdhsa_kernarg_size 8
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_next_free_vgpr 3
		.amdhsa_next_free_sgpr 3
		.amdhsa_accum_offset 4
	.end_amdhsa_kernel

	.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: scale
    .symbol: scale.kd
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 9
    .vgpr_count: 3
    .reqd_workgroup_size: [256, 1, 1]
    .max_flat_workgroup_size: 256
    .args:
      - { .size: 8, .offset: 0, .value_kind: global_buffer, .address_space: global }
	.end_amdgpu_metadata
