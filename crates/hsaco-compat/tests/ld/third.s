	.section .text.inline, "axG", @progbits, inline, comdat
	.weak inline
inline:
.Lstart:
	.cfi_startproc
	s_nop 3
	.cfi_endproc

	.data
	.globl from_third, contested
	.protected contested
from_third: .quad inline
contested: .long 3

	.section .debug_info, "", @progbits
	.quad .Lstart + 2
