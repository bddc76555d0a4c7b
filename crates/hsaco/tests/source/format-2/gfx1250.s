; hsaco source format 2
	.amdgcn_target "amdgcn-amd-amdhsa--gfx1250"
	.amdhsa_code_object_version 6

; The order of these decides that of the dynamic symbol table.

	.section .rodata, "a", @progbits
other:
	.byte 0x3f, 0x10, 0x00
	.zero 1

	.section .text, "ax", @progbits
	.p2align 2
	.hsaco_wave_size 32

	.type f, @function
f:
	s_get_pc_i64 s[4:5]
.Lpc1250:
	s_add_co_u32 s4, s4, table@rel32@lo-800-.Lpc1250
	s_add_co_ci_u32 s5, s5, table@rel32@hi-800-.Lpc1250
	v_add_f32_e64 v0, v1, v2
	v_add_f16_e32 v0.h, v1.l, v2.h
	s_mov_b64 s[4:5], lit(0x3)
	v_nop odd_bits:[0x100]
	v_pk_mul_f32 v[116:117], v[116:117], s[20:21] op_sel_hi:[1,0] odd_bits:[0x4000,0x12000000]
	s_endpgm
	.size f, .-f
	.hsaco_zero_unused_sources 0

	.type g, @function
g:
	v_add_f32_e64 v0, v1, v2
	s_endpgm
	.size g, .-g

	.section .data, "aw", @progbits
table:
	.long 0x00000001, 0x00000002

; Addresses depend on these distances. Delete a line only after writing its address as an expression.
	.hsaco_assert table - other == 12475, "the address at 0x124c in f points outside its data, which may be any"

; How the original was linked. It is not part of the output.
	.section .hsaco.link, "e", @progbits
	.asciz "section .dynsym"
	.asciz "section .gnu.hash"
	.asciz "section .hash"
	.asciz "section .dynstr"
	.asciz "section .rodata"
	.asciz "section .text"
	.asciz "section .dynamic"
	.asciz "section .relro_padding"
	.asciz "section .data"
