	.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
	.text
local:
	.long	0
	.globl	global
global:
	.long	0
	.long	local
	.long	global+4
	.long	.Ltemporary
	.long	.Lstring+1
	.long	.Lstring
	.long	alias
	.long	global_alias
	.long	undefined_alias
	.long	alias_of_global
	.long	undefined-local
	.long	weak_name
	.long	local@rel32@lo+4
	.long	global@rel32@hi+12
	.long	local@gotpcrel32@lo
	.long	global@gotpcrel32@hi
	.long	global@gotpcrel
	.long	undefined@abs32@lo
	.long	undefined@abs32@hi+4
	.long	SCRATCH_RSRC_DWORD0
	.quad	undefined
	.quad	undefined@rel64
	.quad	undefined@abs64
.Ltmp0:
	.quad	undefined-.Ltmp0
	.quad	.data+8
	.quad	"odd name"
.Ltemporary:
	.reloc local+4, R_AMDGPU_NONE, global+1
.set alias, local+4
	.globl	global_alias
.set global_alias, local+4
.set alias_of_global, global+4
.set undefined_alias, elsewhere+4
.weakref weak_name, weak_target

.weakref unused_name, unused_target

	.type	local,@function
	.size	local, 8
	.comm	shared,4,3
	.local	private
	.comm	private,4,3
	.lcomm	small,3
	.hidden	hidden
	.protected	global
	.weak	weak
	.type	typed,@object
	.globl	scratchpad
	.amdgpu_lds scratchpad, 256, 16
	.addrsig
	.addrsig_sym global
	.addrsig_sym never_used
	.data
	.section	.strings,"aMS",@progbits,1
.Lstring:
	.ascii	"abc"
	.byte	0
	.ident	"one"
	.ident	"two"
