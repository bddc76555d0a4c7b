; mc -triple=amdgcn-mesa-mesa3d -mcpu=gfx900
.amd_amdgpu_isa "amdgcn-mesa-mesa3d--gfx900"
.amdgpu_hsa_kernel main
main:
.amd_kernel_code_t
  compute_pgm_rsrc1_vgprs = 3
  user_sgpr_count = 2
  wavefront_sgpr_count = later
  is_ptr64 = 1
.end_amd_kernel_code_t
.long outside + 12, .option.machine_version_major
later = 18
