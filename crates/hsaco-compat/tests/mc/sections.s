; mc -triple=amdgcn-amd-amdhsa -mcpu=gfx90a
.byte 1, 2, 3, 4
.p2align 4
.subsection 2
second: .long second - first
.p2align 3
.subsection 1
first: .long elsewhere
.text
.long 0, there
.section .text.hot, "axG", @progbits, hot, comdat
hot: .quad elsewhere
.section .rodata.hot, "a?", @progbits
.byte 1
.section .cold, "axG", @progbits, signature
.section .twin, "a", @nobits, unique, 1
.section .twin, "a", @nobits, unique, 2
.zero 8
.section .tied, "aoR", @progbits, hot
.pushsection ".a b", "", @note
.byte 2
.popsection
.byte 3
.section .rodata, #alloc
.previous
.byte 4
.section .init_array.5
.section .debug_str
.section .numbered, "3", @0x1234
.section .tdata
thread: .long thread
