; mc -triple=amdgcn-amd-amdhsa -mcpu=gfx1250 --defsym BARRIERS=0x3
.amdhsa_kernel wide
  .amdhsa_next_free_vgpr 1000
  .amdhsa_next_free_sgpr 100
  .amdhsa_user_sgpr_count 32
  .amdhsa_named_barrier_count BARRIERS
  .amdhsa_inst_pref_size later
  .amdhsa_enable_private_segment 1
  .amdhsa_round_robin_scheduling 1
.end_amdhsa_kernel
later = 200
