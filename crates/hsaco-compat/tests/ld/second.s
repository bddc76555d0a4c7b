; Competes with sections.s and third.s for its symbols.
	.section .text.inline, "axG", @progbits, inline, comdat
	.weak inline
inline:	s_nop 2
	s_add_u32 s0, s0, elsewhere@gotpcrel32@lo+4

	.data
	.globl elsewhere
	.weak exported, contested
elsewhere: .quad from_third
exported: .long 2
contested: .long 2
	.comm shared, 80, 2

	.section .rodata.str1.1, "aMS", @progbits, 1
text:	.asciz "world"
	.section .debug_info, "", @progbits
	.quad inline
