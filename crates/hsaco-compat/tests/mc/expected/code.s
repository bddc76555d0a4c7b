	.amdgcn_target "amdgcn-amd-amdhsa--gfx900"
.set base, 4

	.globl	kernel
kernel:
	v_mov_b32_e32 v8, 0                     ; encoding: [0x80,0x02,0x10,0x7e]
	v_mov_b32_e32 v8, 0                     ; encoding: [0x80,0x02,0x10,0x7e]
	s_load_dwordx2 s[4:5], s[0:1], 0x20     ; encoding: [0x00,0x01,0x06,0xc0,0x20,0x00,0x00,0x00]
.Ltmp0:
	s_cbranch_scc0 .Ltmp1                   ; encoding: [A,A,0x84,0xbf]
                                        ;   fixup A - offset: 0, value: .Ltmp1, kind: fixup_si_sopp_br
	s_branch .Ltmp0                         ; encoding: [A,A,0x82,0xbf]
                                        ;   fixup A - offset: 0, value: .Ltmp0, kind: fixup_si_sopp_br
.Ltmp2:
	s_branch .Ltmp2                         ; encoding: [A,A,0x82,0xbf]
                                        ;   fixup A - offset: 0, value: .Ltmp2, kind: fixup_si_sopp_br
.Ltmp1:
	s_getpc_b64 s[2:3]                      ; encoding: [0x00,0x1c,0x82,0xbe]
	s_add_u32 s2, s2, table@rel32@lo+4      ; encoding: [0x02,0xff,0x02,0x80,A,A,A,A]
                                        ;   fixup A - offset: 4, value: table@rel32@lo+4, kind: FK_PCRel_4
	s_addc_u32 s3, s3, table@rel32@hi+12    ; encoding: [0x03,0xff,0x03,0x82,A,A,A,A]
                                        ;   fixup A - offset: 4, value: table@rel32@hi+12, kind: FK_PCRel_4
	s_mov_b32 s0, .Lend-kernel              ; encoding: [0xff,0x00,0x80,0xbe,A,A,A,A]
                                        ;   fixup A - offset: 4, value: .Lend-kernel, kind: FK_Data_4
	v_add_f32_e32 v0, 0x80000004, v1        ; encoding: [0xff,0x02,0x00,0x02,0x04,0x00,0x00,0x80]
	v_cndmask_b32_e32 v0, v1, v2, vcc       ; encoding: [0x01,0x05,0x00,0x00]
	s_branch kernel                         ; encoding: [A,A,0x82,0xbf]
                                        ;   fixup A - offset: 0, value: kernel, kind: fixup_si_sopp_br
	s_branch cold                           ; encoding: [A,A,0x82,0xbf]
                                        ;   fixup A - offset: 0, value: cold, kind: fixup_si_sopp_br
	.p2align	5
	s_endpgm                                ; encoding: [0x00,0x00,0x81,0xbf]
	s_endpgm                                ; encoding: [0x00,0x00,0x81,0xbf]
.Lend:
	.long	9
	.long	6
	.section	.text.cold,"ax",@progbits
cold:
	s_endpgm                                ; encoding: [0x00,0x00,0x81,0xbf]
