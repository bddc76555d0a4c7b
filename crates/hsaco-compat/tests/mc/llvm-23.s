; mc-23 -triple=amdgpu9.42-amd-amdhsa
.amdgcn_target "amdgpu9.42-amd-amdhsa--gfx942:xnack-"
.cfi_sections .debug_frame
f:
.cfi_startproc
s_nop 0
.cfi_llvm_register_pair 16, 62, 32, 63, 32
.cfi_llvm_vector_registers 16, 2569, 0, 32, 2569, 1, 32
.cfi_llvm_vector_registers 65, 2569, 7, 32
.cfi_llvm_vector_offset 2600, 32, 17, 64, 256
.cfi_llvm_vector_register_mask 2600, 3072, 32, 17, 64
s_endpgm
.cfi_endproc
.data
.long min(3, later, -5), instprefsize(129), instprefsize(100000)
.long occupancy(8, 8, 512, 8, 800, 16, 16, 100, 4), occupancy(8, 8, 512, 8, 800, 16, 16, 0, 130)
.set later, 2
.amdgpu_info f
.amdgpu_typeid "vi"
.amdgpu_call g
.amdgpu_num_vgpr 7
.amdgpu_indirect_call "vi"
.amdgpu_indirect_call "v"
.amdgpu_use table
.end_amdgpu_info
