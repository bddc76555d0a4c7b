	.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
	.file	0 "/root" "main.c" md5 0x00112233445566778899aabbccddeeff source "int x;"
	.file	1 "near.h" md5 0x10112233445566778899aabbccddeeff source ""
	.file	2 "/far" "far.h" md5 0x20112233445566778899aabbccddeeff source "y"
	.loc	0 1 1                           ; :1:1
	.long	0
	.loc	2 9 0                           ; :9:0
	.long	0
	.section	.debug_line,"",@progbits
.Lline_table_start0:
