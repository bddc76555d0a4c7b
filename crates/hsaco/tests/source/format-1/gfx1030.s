; hsaco source format 1
	.amdgcn_target "amdgcn-amd-amdhsa--gfx1030"
	.amdhsa_code_object_version 6

; The order of these decides that of the dynamic symbol table.
	.globl first
	.globl second
	.globl counter
	.globl elsewhere
	.globl first.kd
	.globl second.kd
	.globl "odd name"

	.section .note, "a", @note
	.p2align 2
	.amdgpu_metadata
---
amdhsa.kernels:
  - .group_segment_fixed_size: 128
    .kernarg_segment_align: 8
    .kernarg_segment_size: 0
    .max_flat_workgroup_size: 64
    .name:           first
    .private_segment_fixed_size: 0
    .sgpr_count:     40
    .symbol:         first.kd
    .vgpr_count:     8
    .wavefront_size: 64
  - .group_segment_fixed_size: 128
    .kernarg_segment_align: 8
    .kernarg_segment_size: 0
    .max_flat_workgroup_size: 64
    .name:           second
    .private_segment_fixed_size: 0
    .sgpr_count:     40
    .symbol:         second.kd
    .vgpr_count:     8
    .wavefront_size: 64
amdhsa.version:
  - 1
  - 2
...
	.end_amdgpu_metadata

	.section .rodata, "a", @progbits
	.p2align 6

	.p2align 6
	.amdhsa_kernel first
		.amdhsa_group_segment_fixed_size 128
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 0
		.amdhsa_user_sgpr_count 0
		.amdhsa_user_sgpr_private_segment_buffer 0
		.amdhsa_user_sgpr_dispatch_ptr 0
		.amdhsa_user_sgpr_queue_ptr 0
		.amdhsa_user_sgpr_kernarg_segment_ptr 0
		.amdhsa_user_sgpr_dispatch_id 0
		.amdhsa_user_sgpr_flat_scratch_init 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_wavefront_size32 0
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_system_sgpr_private_segment_wavefront_offset 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 0
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 0
		.amdhsa_next_free_vgpr 8
		.amdhsa_next_free_sgpr 0 ; has no effect on this GPU
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 0
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_fp16_overflow 0
		.amdhsa_workgroup_processor_mode 1
		.amdhsa_memory_ordered 1
		.amdhsa_forward_progress 1
		.amdhsa_shared_vgpr_count 0
		.amdhsa_exception_fp_ieee_invalid_op 0
		.amdhsa_exception_fp_denorm_src 0
		.amdhsa_exception_fp_ieee_div_zero 0
		.amdhsa_exception_fp_ieee_overflow 0
		.amdhsa_exception_fp_ieee_underflow 0
		.amdhsa_exception_fp_ieee_inexact 0
		.amdhsa_exception_int_div_zero 0
		.hsaco_reserved_bits 48, 0xc0
	.end_amdhsa_kernel
	.protected first.kd

	.p2align 6
	.type table, @object
table:
	.long 0x00000001, 0x00000002
.L688:
	.long 0x00000003, 0x00000004
	.size table, .-table
message:
	.byte 0x61, 0x20
.L692:
	.asciz "\"line\" of text\n"
	.zero 30

	.p2align 6
	.amdhsa_kernel second
		.amdhsa_group_segment_fixed_size 128
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 0
		.amdhsa_user_sgpr_count 0
		.amdhsa_user_sgpr_private_segment_buffer 0
		.amdhsa_user_sgpr_dispatch_ptr 0
		.amdhsa_user_sgpr_queue_ptr 0
		.amdhsa_user_sgpr_kernarg_segment_ptr 0
		.amdhsa_user_sgpr_dispatch_id 0
		.amdhsa_user_sgpr_flat_scratch_init 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_wavefront_size32 0
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_system_sgpr_private_segment_wavefront_offset 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 0
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 0
		.amdhsa_next_free_vgpr 8
		.amdhsa_next_free_sgpr 0 ; has no effect on this GPU
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 0
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_fp16_overflow 0
		.amdhsa_workgroup_processor_mode 1
		.amdhsa_memory_ordered 1
		.amdhsa_forward_progress 1
		.amdhsa_shared_vgpr_count 0
		.amdhsa_exception_fp_ieee_invalid_op 0
		.amdhsa_exception_fp_denorm_src 0
		.amdhsa_exception_fp_ieee_div_zero 0
		.amdhsa_exception_fp_ieee_overflow 0
		.amdhsa_exception_fp_ieee_underflow 0
		.amdhsa_exception_fp_ieee_inexact 0
		.amdhsa_exception_int_div_zero 0
	.end_amdhsa_kernel
	.protected second.kd

	.section .eh_frame, "a", @progbits
	.p2align 3
	.long 0x00000010, 0x00000000, 0x00527a01, 0x01100404, 0x0000001b, 0x00000010, 0x00000018
	.long helper-., .Lend1808-helper
	.long 0x00000000, 0x00000014, 0x0000002c
	.long .L1900-., .Lend19bc-.L1900
	.zero 12

	.section .text, "ax", @progbits
	.p2align 8
	.hsaco_wave_size 64

	.type helper, @function
helper:
	v_add_f32_e32 v0, 1.0, v0
	s_setpc_b64 s[30:31]
	.size helper, .-helper
.Lend1808:
	.p2align 8

	.protected first
	.type first, @function
first:
.L1900:
	s_mov_b32 s8, 0
.L1904:
	s_getpc_b64 s[4:5]
.Lpc1908:
	s_add_u32 s4, s4, helper@rel32@lo-.Lpc1908
	s_addc_u32 s5, s5, helper@rel32@hi-.Lpc1908
	s_swappc_b64 s[30:31], s[4:5]
	s_getpc_b64 s[4:5]
.Lpc1920:
	s_add_u32 s4, s4, .L688@rel32@lo-.Lpc1920
	s_addc_u32 s5, s5, .L688@rel32@hi-.Lpc1920
	s_getpc_b64 vcc
.Lpc1934:
	s_add_u32 vcc_lo, vcc_lo, .Lgot.counter@rel32@lo-.Lpc1934
	s_addc_u32 vcc_hi, vcc_hi, .Lgot.counter@rel32@hi-.Lpc1934
	s_getpc_b64 s[6:7]
.Lpc1948:
	s_add_u32 s6, s6, .Lgot.elsewhere@rel32@lo-.Lpc1948
	s_addc_u32 s7, s7, .Lgot.elsewhere@rel32@hi-.Lpc1948
	s_getpc_b64 s[6:7]
.Lpc195c:
	s_add_u32 s6, s6, zeros@rel32@lo-.Lpc195c
	s_addc_u32 s7, s7, zeros@rel32@hi-.Lpc195c
	s_cbranch_scc0 .L1904
	s_cbranch_scc1 .L19b8
	s_getpc_b64 s[0:1]
.Lpc1978:
	s_add_u32 s0, s0, .L19b8@rel32@lo-.Lpc1978
	s_addc_u32 s1, s1, .L19b8@rel32@hi-.Lpc1978
	s_setpc_b64 s[0:1]
	s_getpc_b64 s[0:1]
.Lpc1990:
	s_sub_u32 s0, s0, .Lpc1990-.L1904
	s_subb_u32 s1, s1, 0
	s_setpc_b64 s[0:1]
	s_getpc_b64 s[0:1]
.Lpc19a4:
	s_add_i32 s2, .L19b8-4-.Lpc19a4, 4
	s_add_u32 s0, s0, s2
	s_addc_u32 s1, s1, 0
	s_setpc_b64 s[0:1]
.L19b8:
	s_endpgm
	.size first, .-first
.Lend19bc:
	.p2align 8
	.hsaco_zero_unused_sources 1

	.protected second
	.type second, @function
second:
	v_cmp_eq_u32_e64 vcc, 0, v0
	v_mul_lo_u32 v0, s7, v8
	.long 0xd5690001, 0x00021007 ; v_mul_lo_u32 v1, s7, v8
	s_endpgm
	.size second, .-second

	.section .got, "aw", @progbits
	.p2align 3
.Lgot.counter:
	.quad counter
.Lgot.elsewhere:
	.quad elsewhere

	.section .data, "aw", @progbits
	.p2align 3
counter:
	.zero 8
"odd name":
	.quad helper
	.quad counter+8
	.quad .L692
	.quad elsewhere

	.section .bss, "aw", @nobits
zeros:
s1:
	.zero 16

; How the original was linked. It is not part of the output.
	.section .hsaco.link, "e", @progbits
	.asciz "allow-undefined"
	.asciz "build-id 0123456789abcdef"
	.asciz "section .note"
	.asciz "section .note.gnu.build-id"
	.asciz "section .dynsym"
	.asciz "section .gnu.hash"
	.asciz "section .hash"
	.asciz "section .dynstr"
	.asciz "section .rela.dyn"
	.asciz "section .rodata"
	.asciz "section .eh_frame"
	.asciz "section .text"
	.asciz "section .dynamic"
	.asciz "section .got"
	.asciz "section .relro_padding"
	.asciz "section .data"
	.asciz "section .bss"
