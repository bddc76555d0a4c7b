	.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
	.byte	1
	.byte	2
	.byte	3
	.byte	4
	.p2align	4
	.text	2
second:
	.long	second-first
	.p2align	3
	.text	1
first:
	.long	elsewhere
	.text
	.long	0
	.long	there
	.section	.text.hot,"axG",@progbits,hot,comdat
hot:
	.quad	elsewhere
	.section	.rodata.hot,"aG",@progbits,hot,comdat
	.byte	1
	.section	.cold,"axG",@progbits,signature
	.section	.twin,"a",@nobits,unique,1
	.section	.twin,"a",@nobits,unique,2
	.zero	8
	.section	.tied,"aoR",@progbits,hot
	.section	".a b","",@note
	.byte	2
	.section	.tied,"aoR",@progbits,hot

	.byte	3
	.section	.rodata,"a",@progbits
	.section	.tied,"aoR",@progbits,hot

	.byte	4
	.section	.init_array.5,"aw",@init_array
	.section	.debug_str,"MS",@progbits,1
	.section	.numbered,"aw",@0x1234
	.section	.tdata,"awT",@progbits
thread:
	.long	thread
