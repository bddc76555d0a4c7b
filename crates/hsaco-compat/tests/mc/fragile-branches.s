; mc -triple=amdgcn -mcpu=gfx1010
; Padding the second branch makes the first one's distance 0x3f too.
  s_branch .Lnear
  s_cbranch_scc1 .Lfar
  .fill 61, 4, 0xbf800001
.Lnear:
  v_mov_b32 v7, s9
  s_nop 2
.Lfar:
  s_branch elsewhere
  s_branch 63
.byte .kernel.vgpr_count, .kernel.sgpr_count
.section .text.other, "ax"
elsewhere: s_endpgm
