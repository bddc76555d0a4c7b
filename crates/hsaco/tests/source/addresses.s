; Each way in which a code object holds an address. The tests add code after each line that ends in `; here`.
	.macro address pair, low, high, target, kind
	s_getpc_b64 \pair
.Lbase\@:
	.if .amdgcn.gfx_generation_number >= 12
	s_sext_i32_i16 \high, \high
	.endif
	s_add_u32 \low, \low, \target@\kind@lo-.Lbase\@
	s_addc_u32 \high, \high, \target@\kind@hi-.Lbase\@
	.endm

	.macro descriptor name
	.p2align 6
	.amdhsa_kernel \name
		.amdhsa_next_free_vgpr 8
		.amdhsa_next_free_sgpr 40
		.amdhsa_group_segment_fixed_size 128
	.end_amdhsa_kernel
	.endm

	.text
	.type helper, @function
helper:
	.cfi_startproc
	v_add_f32 v0, 1.0, v0 ; here
	s_setpc_b64 s[30:31]
	.cfi_endproc
	.size helper, .-helper

	.globl first, second
	.protected first, second
	.p2align 8
	.type first, @function
first:
	.cfi_startproc
	s_mov_b32 s8, 0 ; here
.Lloop:
	address s[4:5], s4, s5, helper, rel32
	s_swappc_b64 s[30:31], s[4:5] ; here
	address s[4:5], s4, s5, .Lrow, rel32
	address vcc, vcc_lo, vcc_hi, counter, gotpcrel32
	address s[6:7], s6, s7, elsewhere, gotpcrel32
	address s[6:7], s6, s7, zeros, rel32
	s_cbranch_scc0 .Lloop ; here
	s_cbranch_scc1 .Lend

	; A long branch as LLVM writes it.
	s_getpc_b64 s[0:1]
.Lafter:
	s_add_u32 s0, s0, (.Lend-.Lafter)&4294967295
	s_addc_u32 s1, s1, (.Lend-.Lafter)>>32
	s_setpc_b64 s[0:1] ; here

	; As older versions wrote it, backwards.
	s_getpc_b64 s[0:1]
.Lolder:
	s_sub_u32 s0, s0, .Lolder-.Lback
	s_subb_u32 s1, s1, 0
	s_setpc_b64 s[0:1]

	; As Tensile writes it.
	s_getpc_b64 s[0:1]
.Ltensile:
	s_add_i32 s2, .Lend-.Ltensile-4, 4
	s_add_u32 s0, s0, s2
	s_addc_u32 s1, s1, 0
	s_setpc_b64 s[0:1] ; here
.Lend:
	s_endpgm
	.cfi_endproc
	.size first, .-first
	.set .Lback, .Lloop

	.p2align 8
	.type second, @function
second:
	s_mov_b32 s0, 1 ; here
	s_endpgm
	.size second, .-second

	.rodata
	descriptor first
	.type table, @object
table:	.long 1, 2
.Lrow:	.long 3, 4
	.size table, .-table
message: .asciz "a \"line\" of text\n"
	descriptor second

	.data
	.globl counter, "odd name"
	.p2align 3
counter: .quad 0
"odd name": .quad helper, counter + 8, message + 2, elsewhere
	.bss
s1:
zeros:	.zero 16

	.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: first, .symbol: first.kd, .kernarg_segment_size: 0, .kernarg_segment_align: 8, .group_segment_fixed_size: 128,
      .private_segment_fixed_size: 0, .wavefront_size: 64, .sgpr_count: 40, .vgpr_count: 8, .max_flat_workgroup_size: 64 }
  - { .name: second, .symbol: second.kd, .kernarg_segment_size: 0, .kernarg_segment_align: 8, .group_segment_fixed_size: 128,
      .private_segment_fixed_size: 0, .wavefront_size: 64, .sgpr_count: 40, .vgpr_count: 8, .max_flat_workgroup_size: 64 }
	.end_amdgpu_metadata
