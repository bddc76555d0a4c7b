	s_branch .Lnear
	s_cbranch_scc1 .Lfar
	.fill	61, 4, 0xbf800001
.Lnear:
	v_mov_b32_e32 v7, s9
	s_nop 2
.Lfar:
	s_branch elsewhere
	s_branch 63
	.byte	8
	.byte	10
	.section	.text.other,"ax",@progbits
elsewhere:
	s_endpgm
