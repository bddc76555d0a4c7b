; One of each kind of section, and pointers of each kind between them.
	.text
	.globl kernel, replaceable, exported
	.protected kernel
	.type kernel, @function
kernel:
	s_getpc_b64 s[0:1]
	s_add_u32 s0, s0, elsewhere@gotpcrel32@lo+4
	s_addc_u32 s1, s1, elsewhere@gotpcrel32@hi+12
	s_add_u32 s0, s0, local@gotpcrel32@lo+4
	s_add_u32 s0, s0, hidden@gotpcrel+4
	s_add_u32 s0, s0, optional@gotpcrel32@lo+4
	s_add_u32 s0, s0, .Lworld@rel32@lo+4
	s_addc_u32 s1, s1, .Lworld@rel32@hi+12
	s_branch far
	.weak optional
	.globl hidden
	.hidden hidden

	.section .text.other, "ax", @progbits
	.p2align 8
	.type replaceable, @function
replaceable:
	.cfi_startproc
	s_nop 0
far:	s_endpgm
	.cfi_endproc

	.section .text.unused, "ax", @progbits
unused:
	.cfi_startproc
	s_nop 1
	.cfi_endproc

	.section own_data, "aw", @progbits
	.quad __start_own_data, __stop_own_data, _end, __ehdr_start
	.section own_zeros, "aw", @nobits
	.long 0
	.section .rodata.str1.1, "aMS", @progbits, 1
	.asciz "hello world"
.Lworld: .asciz "world"
	.asciz "hello world"
	.section .rodata.cst4, "aM", @progbits, 4
	.long 7, 8, 7, 9
	.rodata
	.quad local@rel64
	.section .data.rel.ro, "aw"
	.quad .Lworld + 1
	.section .init_array, "aw", @init_array
	.quad kernel
	.section .init_array.5, "aw", @init_array
	.quad replaceable

	.data
local:	.quad replaceable
hidden:	.quad local
exported: .quad elsewhere + 4
	.bss
	.zero 100
	.comm shared, 40, 3
	.amdgpu_lds tile, 64, 16

	.section .note, "a", @note
	.long 0, 0, 0
	.section .debug_str, "MS", @progbits, 1
	.asciz "first"
.Lsecond: .asciz "second"
	.section .debug_info, "", @progbits
	.quad replaceable + 4, unused + 4, elsewhere
	.long .Lsecond
	.section .debug_ranges, "", @progbits
	.quad unused
