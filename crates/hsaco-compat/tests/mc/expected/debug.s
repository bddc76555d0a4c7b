	.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
	.cfi_sections .eh_frame, .debug_frame
	.file	1 "folder" "a.c"
	.file	2 "/other" "b.c"
first:
	.cfi_startproc
	.loc	1 5 2 prologue_end              ; :5:2
	.long	0
	.cfi_def_cfa 64, 16
	.cfi_offset 70, -8
	.cfi_offset 33, 8
	.cfi_offset 2561, 8
	.loc	2 500 2 is_stmt 0 isa 1 discriminator 300 ; :500:2
	.long	0
	.fill	20, 4, 0x0
	.cfi_remember_state
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset 3, 32
	.cfi_val_offset 3, 32
	.loc	2 501 0                         ; :501:0
	.loc	1 3 7 basic_block epilogue_begin is_stmt 1 ; :3:7
	.long	0
	.fill	300, 4, 0x0
	.cfi_restore_state
	.cfi_restore 3
	.cfi_restore 2560
	.cfi_register 1, 2
	.cfi_undefined 4
	.cfi_same_value 5
	.cfi_llvm_def_aspace_cfa 64, 0, 6
	.cfi_escape 0x00, 0x00

	.loc	1 4 0                           ; :4:0
	.long	0
	.cfi_endproc
	.section	.text.second,"ax",@progbits
	.cfi_startproc
	.loc	1 90 1                          ; :90:1
	.long	0
	.fill	16, 4, 0x0
	.cfi_endproc
