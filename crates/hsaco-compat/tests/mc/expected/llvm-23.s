
	.cfi_sections .debug_frame
f:
	.cfi_startproc
	.amdgcn_target "amdgpu9.42-amd-amdhsa-unknown-gfx942:xnack-"
	s_nop 0
	.cfi_llvm_register_pair 16, 62, 32, 63, 32
	.cfi_llvm_vector_registers 16, 2569, 0, 32, 2569, 1, 32
	.cfi_llvm_vector_registers 65, 2569, 7, 32
	.cfi_llvm_vector_offset 2600, 32, 17, 64, 256
	.cfi_llvm_vector_register_mask 2600, 3072, 32, 17, 64
	s_endpgm
	.cfi_endproc
	.data
	.long	min(3, later, -5)
	.long	3
	.long	63
	.long	6
	.long	3
.set later, 2
	.no_dead_strip	later

	.amdgpu_info f
		.amdgpu_flags 0
		.amdgpu_num_sgpr 0
		.amdgpu_num_vgpr 7
		.amdgpu_private_segment_size 0
		.amdgpu_use table
		.amdgpu_call g
		.amdgpu_indirect_call "vi"
		.amdgpu_indirect_call "v"
		.amdgpu_typeid "vi"
	.end_amdgpu_info

