; hsaco source format 1
	.amdgcn_target "amdgcn-amd-amdhsa--gfx900:xnack+"
	.amdhsa_code_object_version 4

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
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_system_sgpr_private_segment_wavefront_offset 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 0
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 0
		.amdhsa_next_free_vgpr 8
		.amdhsa_next_free_sgpr 42
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 0
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_fp16_overflow 0
		.amdhsa_exception_fp_ieee_invalid_op 0
		.amdhsa_exception_fp_denorm_src 0
		.amdhsa_exception_fp_ieee_div_zero 0
		.amdhsa_exception_fp_ieee_overflow 0
		.amdhsa_exception_fp_ieee_underflow 0
		.amdhsa_exception_fp_ieee_inexact 0
		.amdhsa_exception_int_div_zero 0
	.end_amdhsa_kernel
	.protected first.kd

	.p2align 6
	.type table, @object
table:
	.long 0x00000001, 0x00000002
.L5c8:
	.long 0x00000003, 0x00000004
	.size table, .-table
message:
	.byte 0x61, 0x20
.L5d2:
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
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_system_sgpr_private_segment_wavefront_offset 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 0
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 0
		.amdhsa_next_free_vgpr 8
		.amdhsa_next_free_sgpr 42
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 0
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_fp16_overflow 0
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
	.long helper-., .Lend1008-helper
	.long 0x00000000, 0x00000014, 0x0000002c
	.long .L1100-., .Lend11bc-.L1100
	.zero 12

	.section .text, "ax", @progbits
	.p2align 8

	.type helper, @function
helper:
	v_add_f32_e32 v0, 1.0, v0
	s_setpc_b64 s[30:31]
	.size helper, .-helper
.Lend1008:
	.p2align 8

	.protected first
	.type first, @function
first:
.L1100:
	s_mov_b32 s8, 0
.L1104:
	s_getpc_b64 s[4:5]
.Lpc1108:
	s_add_u32 s4, s4, helper@rel32@lo-.Lpc1108
	s_addc_u32 s5, s5, helper@rel32@hi-.Lpc1108
	s_swappc_b64 s[30:31], s[4:5]
	s_getpc_b64 s[4:5]
.Lpc1120:
	s_add_u32 s4, s4, .L5c8@rel32@lo-.Lpc1120
	s_addc_u32 s5, s5, .L5c8@rel32@hi-.Lpc1120
	s_getpc_b64 vcc
.Lpc1134:
	s_add_u32 vcc_lo, vcc_lo, .Lgot.counter@rel32@lo-.Lpc1134
	s_addc_u32 vcc_hi, vcc_hi, .Lgot.counter@rel32@hi-.Lpc1134
	s_getpc_b64 s[6:7]
.Lpc1148:
	s_add_u32 s6, s6, .Lgot.elsewhere@rel32@lo-.Lpc1148
	s_addc_u32 s7, s7, .Lgot.elsewhere@rel32@hi-.Lpc1148
	s_getpc_b64 s[6:7]
.Lpc115c:
	s_add_u32 s6, s6, zeros@rel32@lo-.Lpc115c
	s_addc_u32 s7, s7, zeros@rel32@hi-.Lpc115c
	s_cbranch_scc0 .L1104
	s_cbranch_scc1 .L11b8
	s_getpc_b64 s[0:1]
.Lpc1178:
	s_add_u32 s0, s0, .L11b8@rel32@lo-.Lpc1178
	s_addc_u32 s1, s1, .L11b8@rel32@hi-.Lpc1178
	s_setpc_b64 s[0:1]
	s_getpc_b64 s[0:1]
.Lpc1190:
	s_sub_u32 s0, s0, .Lpc1190-.L1104
	s_subb_u32 s1, s1, 0
	s_setpc_b64 s[0:1]
	s_getpc_b64 s[0:1]
.Lpc11a4:
	s_add_i32 s2, .L11b8-4-.Lpc11a4, 4
	s_add_u32 s0, s0, s2
	s_addc_u32 s1, s1, 0
	s_setpc_b64 s[0:1]
.L11b8:
	s_endpgm
	.size first, .-first
.Lend11bc:
	.p2align 8

	.protected second
	.type second, @function
second:
	s_mov_b32 s0, 1
	s_endpgm
	.size second, .-second

	.section .data, "aw", @progbits
	.p2align 3
counter:
.L2000:
	.zero 8
"odd name":
.L2008:
	.quad helper
	.quad .L2008
	.quad .L5d2
	.quad elsewhere

	.section .got, "aw", @progbits
	.p2align 3
.Lgot.counter:
	.quad .L2000
.Lgot.elsewhere:
	.quad elsewhere

	.section .bss, "aw", @nobits
zeros:
s1:
	.zero 16

; How the original was linked. It is not part of the output.
	.section .hsaco.link, "e", @progbits
	.asciz "header 64 1 0x12c"
	.asciz "symbolic"
	.asciz "bind-now"
	.asciz "allow-undefined"
	.asciz "apply-dynamic-relocs"
	.asciz "no-gnu-hash"
	.asciz "no-relro"
	.asciz "no-relro-padding"
	.asciz "soname x"
	.asciz "entry first"
	.asciz "section-at 0x1c8 .note"
	.asciz "section-at 0x398 .dynsym"
	.asciz "section-at 0x458 .hash"
	.asciz "section-at 0x4a0 .dynstr"
	.asciz "section-at 0x4e0 .rela.dyn"
	.asciz "section-at 0x580 .rodata"
	.asciz "section-at 0x640 .eh_frame"
	.asciz "section-at 0x1000 .text"
	.asciz "section-at 0x2000 .data"
	.asciz "section-at 0x2028 .dynamic"
	.asciz "section-at 0x20f8 .got"
	.asciz "section-at 0x2108 .bss"
