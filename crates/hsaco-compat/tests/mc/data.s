; mc -triple=amdgcn-amd-amdhsa -mcpu=gfx90a
.data
.byte 1, -1, 255, 'a', '\n', 0b101, 017, 0x1F
.short 1, -2
.long 0xffffffff, 10ULL
.quad -1, 0x8000000000000000, 1.5
.octa 0x112233445566778899aabbccddeeff00
.float 1.5, -inf, nan, 0.1, 3, 0x1.8p1
.double 0.1, -2e-3, .5
.ascii "a\n\001\xff\"\\;", "b" "c"
.asciz "text // kept"
.string ""
.zero 3
.space 2, 7
.fill 2, 4, 0x1234
.fill 2
.fill 1, 8, 5
.fill 2, 3, 0x10203
.uleb128 0, 127, 300, -1
.sleb128 63, 64, -64, -65, -300
.p2align 4
.byte 1
.p2align 3, 0xee
.byte 1
.p2align 4,,3
.balign 4
.p2alignl 5, 0x01020304
.balignw 64, 0x0506
.org 300, 9
. = . + 4
.bss
.zero 100000
.p2align 8
.long 0
