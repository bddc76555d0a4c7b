; mc -triple=amdgcn-amd-amdhsa -mcpu=gfx900 -show-encoding
base = 4
.macro clear first, count
.rept \count
  v_mov_b32 v[\first + \+], 0
.endr
.endm
.globl kernel
kernel:
  clear base * 2, 2
  s_load_dwordx2 s[base:base + 1], /* the arguments */ s[0:1], 8 * base // and a comment
1:
  s_cbranch_scc0 1f
  s_branch 1b
  s_branch .
1: s_getpc_b64 s[2:3]
  s_add_u32 s2, s2, table@rel32@lo + 4
  s_addc_u32 s3, s3, table@rel32@hi + 12
  s_mov_b32 s0, .Lend - kernel
  v_add_f32 v0, -|base|, v1
  v_cndmask_b32 v0, v1, v2, vcc
  s_branch kernel
  s_branch cold
  .p2align 5
  s_endpgm
  s_endpgm
.Lend:
.long .amdgcn.next_free_vgpr, .amdgcn.next_free_sgpr
.section .text.cold, "ax"
cold: s_endpgm
