; mc -triple=amdgcn-amd-amdhsa -mcpu=gfx90a
.text
local: .long 0
.globl global
global: .long 0
.long local, global + 4, .Ltemporary, .Lstring + 1, .Lstring
.long alias, global_alias, undefined_alias, alias_of_global, undefined - local, weak_name
.long local@rel32@lo + 4, global@rel32@hi + 12, local@gotpcrel32@lo, global@gotpcrel32@hi, global@GOTPCREL
.long undefined@abs32@lo, (undefined + 4)@abs32@hi, SCRATCH_RSRC_DWORD0
.quad undefined, undefined@rel64, undefined@abs64, undefined - ., .data + 8, "odd name"
.Ltemporary:
.reloc local + 4, R_AMDGPU_NONE, global + 1
alias = local + 4
.globl global_alias
global_alias = local + 4
alias_of_global = global + 4
undefined_alias = elsewhere + 4
.weakref weak_name, weak_target
.weakref unused_name, unused_target
.type local, @function
.size local, 8
.comm shared, 4, 3
.local private
.comm private, 4, 3
.lcomm small, 3
.hidden hidden
.protected global
.weak weak
.type typed, @object
.globl scratchpad
.amdgpu_lds scratchpad, 256, 16
.addrsig
.addrsig_sym global
.addrsig_sym never_used
.data
.section .strings, "aMS", @progbits, 1
.Lstring: .asciz "abc"
.ident "one"
.ident "two"
